package sanitize

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/unicode/norm"
)

// harmless are pieces that no function changes, in any order, when spaces part them.
var harmless = []string{
	"a", "word", "1", "#", "\t", "\n", "é", "ж", "漢字", "한", "😀", "א", "ب",
	"می\u200cروم", "ന്\u200d", "ที่\u200b", "ผู้", "கா", "ज़", "🐈\u200d⬛", "❤\ufe0f\u200d🔥", "👩🏽\u200d🚀", "1\ufe0f\u20e3",
	"葛\U000E0100", "ᠠ\u180b", "\U00013000\U00013430\U00013001", "the quick brown fox jumps over the lazy dog",
}

// tricky are pieces of every rule, and of every syntax that the package reads.
var tricky = []string{
	"a", "e", "1", " ", ".", "\n", "\r", "\r\n", "\v", "\x00", "\x7f", "\u0085", "\u2028", "\u00a0", "\u2000",
	"\u200b", "\u200c", "\u200d", "\u200e", "\u200f", "\u061c", "\u202e", "\u00ad", "\ufeff", "\ue000", "\U0010FFFF",
	"\u2060\u2060\u2060\u2060", "\ufe00", "\ufe0e", "\ufe0f", "\u20e3", "\U000E0100", "\U000E0120", "\U000E0041",
	"א", "ب", "\u064e", "\u0654", "ا", "क", "\u094d", "\u093c", "न", "\u0958", "ก", "\u0e39", "\u0e49", "\u09c7", "\u09be",
	"❤", "🏽", "🏴", tags("gbsct\x7f"), "∩", "\u0338", "葛", "\uf900", "ᠠ", "\u180b", "\u180e",
	"\u034f", "\u0301", "\u0323", "\u0344", "\u0f73", "ậ", "\u1100", "\u1161", "\u11a8", "가", "\u115f", "\u1160", "\uff9e", "ㅠ",
	"\U00013000", "\U00013430", "\U0001D160", strings.Repeat("\u0301", 14), ".......",
	"⟦", "⟧", "U+", "200B", "27E6", " U+00AD", "3 hidden", "⟦U+200B⟧", "⟦U+200D⟧", "⟦U+27E6⟧", "⟦2 hidden⟧",
	"\x1b", "\x1b[", "31m", "\x1b]", "\a", "\\", "\u009b", "\u009c",
	"\xff", "\x80", "\xe2\x80", "\xf0\x9f", "\xc0\x80", "\xed\xa0\x80", "\ufffd",
}

// compose builds a text from a few kinds of tricky pieces, among harmless ones
// that are sometimes many enough to fill the lanes of the fast path.
func compose(rng *rand.Rand) string {
	palette := make([]string, 1+rng.IntN(8))
	for i := range palette {
		palette[i] = tricky[rng.IntN(len(tricky))]
	}
	if rng.IntN(4) == 0 {
		palette = append(palette, "\u200f", "א", ".......")
	}
	var b strings.Builder
	for range 1 + rng.IntN(3) {
		if rng.IntN(8) == 0 {
			for range rng.IntN(1 << rng.IntN(9)) {
				b.WriteString(harmless[rng.IntN(len(harmless))] + " ")
			}
		}
		for range rng.IntN(16) {
			b.WriteString(palette[rng.IntN(len(palette))])
		}
	}
	return b.String()
}

func checkReference(t *testing.T, s string) {
	require.Equal(t, refMark(s), Mark(s), "Mark(%+q)", s)
	if want, ok := refTextOf(s); ok {
		require.Equal(t, want, Text(s), "Text(%+q)", s)
	}
}

func requireOnlyLookAlikes(t *testing.T, out, in string) {
	for _, f := range Find(out) {
		require.Equal(t, LookAlike, f.Class, "%+q is left from %+q", f.Text, in)
	}
}

func checkMark(t *testing.T, s string) {
	marked := Mark(s)
	requireOnlyLookAlikes(t, marked, s)

	var rebuilt strings.Builder
	done, withheld := 0, false
	found := Find(s)
	require.Equal(t, marked == s, found == nil, "%+q", s)
	for _, f := range found {
		require.Equal(t, s[f.Offset:f.Offset+len(f.Text)], f.Text)
		rebuilt.WriteString(s[done:f.Offset])
		if f.Class == LookAlike {
			rebuilt.WriteString("⟦U+27E6⟧")
		} else {
			rebuilt.WriteString(Mark(" " + f.Text)[1:])
		}
		done = f.Offset + len(f.Text)
		withheld = withheld || f.Class == Payload
	}
	require.Equal(t, marked, rebuilt.String()+s[done:], "findings of %+q", s)

	for _, added := range []string{"", "\nmore"} {
		restored, err := Restore(marked + added)
		if withheld {
			require.ErrorIs(t, err, errPlaceholder, "%+q", s)
			continue
		}
		require.NoError(t, err, "%+q", s)
		require.Equal(t, string([]rune(s))+added, restored)
	}
}

func checkText(t *testing.T, s string) {
	text := Text(s)
	require.True(t, utf8.ValidString(text), "%+q", s)
	require.Equal(t, text, Text(text), "not idempotent on %+q", s)
	requireOnlyLookAlikes(t, text, s)
	require.LessOrEqual(t, strings.Count(text, "\u034f"), strings.Count(s, "\u034f"), "%+q", s)
	if normal := norm.NFC.String(text); strings.Count(normal, "\u034f") == strings.Count(text, "\u034f") {
		require.Equal(t, normal, text, "not NFC: %+q", s)
	}
}

// checkRestore treats s as written by an attacker.
func checkRestore(t *testing.T, s string) {
	restored, err := Restore(s)
	if err != nil {
		require.Empty(t, restored)
		return
	}
	inPlane14 := func(s string) int { return strings.Count(s, "\xf3\xa0") }
	require.Equal(t, inPlane14(s), inPlane14(restored), "%+q", s)
	if !strings.Contains(Mark(s), " hidden⟧") {
		require.NotContains(t, Mark(restored), " hidden⟧", "%+q", s)
	}
}

func TestProperties(t *testing.T) {
	for name, check := range map[string]func(*testing.T, string){
		"FastPathAgreesWithReference": checkReference,
		"MarkRoundTrips":              checkMark,
		"TextIsIdempotent":            checkText,
		"RestoreMakesNoPayload":       checkRestore,
	} {
		t.Run(name, func(t *testing.T) {
			rng := rand.New(rand.NewPCG(1, 2))
			for range 4000 {
				check(t, compose(rng))
			}
		})
	}
}

// fuzz checks each input as it is, and again as a list of pieces, which reaches
// the rules far sooner than mutating UTF-8 does.
func fuzz(f *testing.F, check func(*testing.T, string)) {
	rng := rand.New(rand.NewPCG(3, 4))
	for range 40 {
		f.Add(compose(rng))
	}
	f.Fuzz(func(t *testing.T, s string) {
		check(t, s)
		var b strings.Builder
		for _, c := range []byte(s[:min(len(s), 400)]) {
			if int(c) < len(tricky) {
				b.WriteString(tricky[c])
			} else {
				b.WriteString(harmless[int(c)%len(harmless)])
			}
		}
		check(t, b.String())
	})
}

func FuzzFastPath(f *testing.F) { fuzz(f, checkReference) }
func FuzzMark(f *testing.F)     { fuzz(f, checkMark) }
func FuzzText(f *testing.F)     { fuzz(f, checkText) }
func FuzzRestore(f *testing.F)  { fuzz(f, checkRestore) }
