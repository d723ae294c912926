package sanitize

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/unicode/norm"
)

// Every pair of bytes is tried across the edges of words and blocks, and at the end.
func TestASCIISkipAgreesWithTables(t *testing.T) {
	plain := func(b byte) bool { return b < utf8.RuneSelf && propsOf(rune(b))&invisible == 0 }
	for _, at := range []int{2, 9, 63, 127, 129, 511, 513, 640, 641, 650, 658} { // edges of words, blocks and chunks
		buf := []byte(strings.Repeat("x", 660))
		for pair := range 1 << 16 {
			x, y := byte(pair>>8), byte(pair)
			buf[at], buf[at+1] = x, y
			s := string(buf)
			wantASCII, wantLines := len(s), len(s)
			if !plain(y) {
				wantASCII, wantLines = at+1, at+1
			}
			if !plain(x) {
				wantASCII = at
				if x != '\r' || y != '\n' {
					wantLines = at
				}
			}
			if plainASCII(s) != wantASCII || plainLines("\r\n"+s[2:]) != wantLines {
				require.Failf(t, "wrong size", "%+q", s)
			}
		}
	}
}

func TestAutomataAcceptOnlyUTF8(t *testing.T) {
	edges := []byte{0x00, 'a', 0x7F, 0x80, 0x8F, 0x90, 0x9F, 0xA0, 0xBF, 0xC0, 0xFF}
	for _, a := range []*automaton{&marking, &prose} {
		for lead := 0x80; lead <= 0xFF; lead++ {
			for n := range len(edges) * len(edges) * len(edges) {
				s := string([]byte{byte(lead), edges[n%11], edges[n/11%11], edges[n/121]})[:1+n%4]
				if from, _ := a.skip(s, 0); !utf8.ValidString(s[:from]) {
					require.Failf(t, "passed over", "%+q", s[:from])
				}
			}
		}
	}
}

// What is hidden, or depends on its neighbours, slides over every edge of every lane.
func TestEveryOffsetInLongText(t *testing.T) {
	stride := 1
	if raceEnabled {
		stride = 17
	}
	for _, filler := range []string{"é", "漢", "🐈\u200d⬛", "a\r\n"} {
		text := strings.Repeat(filler, (lanes*maxLane+200)/len(filler))
		for _, piece := range []string{" \u200d", "😀\u200d ", "\xe2\x80 ", "\r ", " \r ", " e\u0301"} {
			marked, cleaned := refMark(piece), norm.NFC.String(refStrip(piece, true))
			for at := 0; at <= len(text); at += len(filler) * stride {
				s := text[:at] + piece + text[at:]
				if Mark(s) != text[:at]+marked+text[at:] || Text(s) != strings.ReplaceAll(text[:at]+cleaned+text[at:], "\r", "") {
					require.Failf(t, "wrong result", "%+q at %d among %+q", piece, at, filler)
				}
			}
		}
	}
}

// An automaton that never forgets an "x" makes every guess wrong.
func TestWrongGuessCannotHideAStop(t *testing.T) {
	const before, after = 256 / stateScale, 512 / stateScale
	a := automaton{table: new(table), guess: before}
	for _, b := range " y" {
		a.table[before*stateScale+b] = before
	}
	a.table[before*stateScale+'x'] = after
	a.table[after*stateScale+' '] = after
	s := "x" + strings.Repeat(" ", lanes*20-2) + "y"
	stop, _ := a.runLanes(s, 0, 20, before)
	assert.Equal(t, len(s)-1, stop)
}

func TestSettledAgreesWithNorm(t *testing.T) {
	var bases, marks []rune
	for r := range rune(0x30000) {
		p, theirs := propsOf(r), norm.NFC.PropertiesString(string(r))
		if p&joinsSegment == 0 && (!theirs.BoundaryBefore() || norm.NFC.QuickSpanString(string(r)) == 0) {
			require.Failf(t, "norm knows more than the tables", "%U", r)
		}
		if p&attaches != 0 {
			marks = append(marks, r)
		}
		if !theirs.BoundaryAfter() && p&nfcNo == 0 && (r < 0xAC40 || r > 0xD7A3) {
			bases = append(bases, r)
		}
	}
	pairs := 0
	for _, base := range bases {
		for i, m := range marks {
			if propsOf(m)&nfcMaybe == 0 && i%16 != int(base)%16 || !settled(propsOf(base), propsOf(m)) {
				continue
			}
			if pairs++; !norm.NFC.IsNormalString(string([]rune{base, m})) {
				require.Failf(t, "not settled", "%U %U", base, m)
			}
		}
	}
	assert.Greater(t, pairs, 10000)
}

func TestEveryMarkIsPutInOrder(t *testing.T) {
	for r := range rune(0x30000) {
		if propsOf(r)&mark == 0 {
			continue
		}
		for _, s := range []string{"a" + string(r) + "\u0323", "a\u0345" + string(r)} {
			require.Equal(t, norm.NFC.String(s), Text(s), "%U", r)
		}
	}
}

func TestIndexAgreesWithRuns(t *testing.T) {
	run := 0
	for r := range rune(utf8.MaxRune + 1) {
		if run+1 < len(propRuns) && propRuns[run+1].first == r {
			run++
		}
		if propsOf(r) != propRuns[run].props {
			require.Failf(t, "wrong properties", "%U", r)
		}
	}
	for _, rule := range neighbourRules {
		assert.NotZero(t, rule.char&(contextual|emojiSelector), "a rule that the scanner never reads")
	}
}

func TestAllocations(t *testing.T) {
	clean := strings.Join(harmless, " ") + " ẹ\u0300 a\u0305\u0305 ∩\ufe00 א \u200f 🏴" + tags("gbsct\x7f") + " ⟦x⟧ "
	for _, s := range []string{"", "id", clean, strings.Repeat(clean, 50)} {
		require.Equal(t, s, Text(s))
		assert.Zero(t, testing.AllocsPerRun(5, func() { Mark(s) }))
		assert.Zero(t, testing.AllocsPerRun(5, func() { Find(s) }))
		assert.Zero(t, testing.AllocsPerRun(5, func() { _, _ = Restore(s) }))
		if !raceEnabled { // which makes sync.Pool drop things
			assert.Zero(t, testing.AllocsPerRun(5, func() { Text(s) }))
		}
	}
	for _, input := range worstInputs {
		s := draw(input.pieces, 8<<10)
		marked := Mark(s)
		assert.LessOrEqual(t, testing.AllocsPerRun(2, func() { Mark(s) }), 2.0, input.name)
		assert.LessOrEqual(t, testing.AllocsPerRun(2, func() { Find(s) }), 1.0, input.name)
		assert.LessOrEqual(t, testing.AllocsPerRun(2, func() { _, _ = Restore(marked) }), 1.0, input.name)
		if !strings.HasPrefix(input.name, "nfc-") {
			assert.LessOrEqual(t, testing.AllocsPerRun(2, func() { Text(s) }), 2.0, input.name)
		}
	}
}

func TestWorstInputsAreHandledRightly(t *testing.T) {
	for _, input := range worstInputs {
		s := draw(input.pieces, 3<<10)
		for _, check := range []func(*testing.T, string){checkReference, checkMark, checkText, checkRestore} {
			check(t, s)
		}
	}
}
