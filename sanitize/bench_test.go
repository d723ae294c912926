package sanitize

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/mcpcordon/mcpcordon/internal/bench"
	"github.com/mcpcordon/mcpcordon/internal/corpus"
)

var sink int

// benchLanguages maps the name of a row to a language of the corpus.
var benchLanguages = [][2]string{
	{"ascii", corpus.ASCII}, {"ascii-crlf", corpus.ASCII}, {"code", corpus.Code}, {"code-crlf", corpus.Code},
	{"english", "eng"}, {"french", "fra"}, {"german", "deu_1996"}, {"spanish", "spa"}, {"polish", "pol"}, {"turkish", "tur"},
	{"vietnamese", "vie"}, {"yoruba", "yor"}, {"persian", "pes_1"}, {"emoji", corpus.EmojiDense},
	{"russian", "rus"}, {"greek", "ell_monotonic"}, {"arabic", "arb"}, {"hebrew", "heb"},
	{"chinese", "cmn_hans"}, {"japanese", "jpn"}, {"korean", "kor"},
	{"hindi", "hin"}, {"bengali", "ben"}, {"tamil", "tam"}, {"malayalam", "mal"}, {"sinhala", "sin"},
	{"thai", "tha"}, {"burmese", "mya"}, {"amharic", "amh"},
}

func BenchmarkMark(b *testing.B) { benchClean(b, Mark, false) }
func BenchmarkText(b *testing.B) { benchClean(b, Text, true) }

// BenchmarkPerRuneFilter is the baseline for Text.
func BenchmarkPerRuneFilter(b *testing.B) { benchClean(b, perRuneFilter, true) }

// perRuneFilter is what servers commonly write. It has no context rules and
// does not normalize.
func perRuneFilter(s string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && unicode.IsControl(r) || r >= utf8.RuneSelf && unicode.In(r, unicode.Cf, unicode.Co) {
			return -1
		}
		return r
	}, s)
}

// benchClean times clean on text that needs no change, and reports its speed as
// a multiple of the speed of utf8.ValidString. A round is 1 MiB: one text, or 256
// different ones of 4 KiB, so that no branch predictor learns them.
func benchClean(b *testing.B, clean func(string) string, asProse bool) {
	for _, lang := range benchLanguages {
		crlf := strings.HasSuffix(lang[0], "-crlf")
		if crlf && asProse {
			continue
		}
		for _, size := range []struct {
			name  string
			bytes int
		}{{"4KiB", 4 << 10}, {"1MiB", 1 << 20}} {
			b.Run(lang[0]+"/"+size.name, func(b *testing.B) {
				all := corpus.Shuffled(b, lang[1], 2<<20, 1)
				if crlf {
					all = strings.ReplaceAll(all, "\n", "\r\n")
				}
				if asProse {
					all = Text(all)
				}
				texts := make([]string, 1<<20/size.bytes)
				for i := range texts {
					n := strings.LastIndexByte(all[:size.bytes], ' ')
					texts[i], all = all[:n]+strings.Repeat(" ", size.bytes-n), all[n:]
				}
				alternate(b, texts, clean)
			})
		}
	}
}

// alternate reports medians over rounds of clean and of utf8.ValidString, in turn.
func alternate(b *testing.B, texts []string, clean func(string) string) {
	round := func(f func(string) string) func() {
		return func() {
			for _, s := range texts {
				sink += len(f(s))
			}
		}
	}
	validate := func(s string) string {
		if !utf8.ValidString(s) {
			b.Fatal("the input is not UTF-8")
		}
		return s
	}
	ratio, base := bench.Compare(b, round(validate), round(clean))
	b.ReportMetric(1/ratio, "x-ValidString")
	b.ReportMetric(float64(len(texts)*len(texts[0]))/1e6/(ratio*base), "MB/s")
	b.ReportMetric(testing.AllocsPerRun(3, round(clean))/float64(len(texts)), "allocs/text")
}

// BenchmarkShort shows the fixed cost, on strings such as JSON holds.
func BenchmarkShort(b *testing.B) {
	for _, row := range [][2]string{
		{"5B", "title"},
		{"20B", "2027-01-02T18:03:33Z"},
		{"60B", "https://example.com/docs/getting-started/installation?v=1.20"},
		{"accented", "Déclaration universelle"},
		{"cjk", "世界人権宣言の前文"},
	} {
		b.Run("Mark/"+row[0], func(b *testing.B) {
			for b.Loop() {
				Mark(row[1])
			}
		})
		b.Run("Restore/"+row[0], func(b *testing.B) {
			for b.Loop() {
				_, _ = Restore(row[1])
			}
		})
	}
}

// worstInputs are built to hit the slowest paths. Each is made of its pieces,
// drawn at random.
var worstInputs = []struct {
	name   string
	pieces []string
}{
	{"short-runs", []string{"a\x00"}},
	{"mixed-runs", []string{"a", "\x00", "\xff", "\r", "\n"}},
	{"one-run", []string{"\x00"}},
	{"payloads", []string{"a\U000E0041"}},
	{"malformed", []string{"a\xff"}},
	{"joiners", []string{"\u200d", "❤\ufe0f", "ب"}},
	{"selectors", []string{"∩\ufe00", "漢\ufe00", "é\ufe01"}},
	{"flags", []string{"🏴" + tags("gbwls\x7f"), "🏴" + tags("gbwl")}},
	{"bidi-marks", []string{".\u061c", "\u061c", "a"}},
	{"bidi-marks-kept", []string{"א.\u061c.\u061c.\u061c.\u061c.\u061c.\u061c.\u061c"}},
	{"bidi-marks-apart", []string{strings.Repeat(".", 18) + "\u061c"}},
	{"look-alikes", []string{"⟦1 hidden⟧", "⟦U+200B⟧", "⟦"}},
	{"open-markers", []string{"⟦" + strings.Repeat("U+200B ", 100)}},
	{"open-escapes", []string{"\x1b]", "\x1b[1;", "\x1b("}},
	{"scattered", []string{strings.Repeat("é", 20), strings.Repeat("é", 7) + "\x00"}},
	{"overlooked", []string{"\r\n" + strings.Repeat("a", 18) + "\x7f", strings.Repeat("a", 18) + "\x1f"}},
	{"nfc-decomposed", []string{"e\u0301", "a\u0300", "o\u0323\u0302"}},
	{"nfc-unsettled", []string{"a\u0305\u0305", "ẹ\u0300"}},
	{"nfc-varied", everyAccented()},
	{"nfc-piles", []string{"a" + strings.Repeat("\u0301", 15) + strings.Repeat("\u0323", 15)}},
	{"nfc-one-pile", []string{"\u0301", "\u0323"}},
	{"nfc-cascade", []string{draw(everyAccented(), 2000) + cascade(5)}},
}

// everyAccented returns more different segments than a memo holds.
func everyAccented() (segments []string) {
	for letter := 'A'; letter <= 'z'; letter++ {
		for m := '\u0300'; m < '\u0340'; m++ {
			segments = append(segments, string([]rune{letter, '\u0301', m}))
		}
	}
	return segments
}

// cascade returns text in which each joiner loses its context only once the one
// before it is removed and the marks are put in order.
func cascade(joiners int) string {
	return "x\u0345" + strings.Repeat("\u064e\u200c", joiners)
}

func draw(pieces []string, size int) string {
	rng := rand.New(rand.NewPCG(1, 2))
	var b strings.Builder
	for b.Len() < size {
		b.WriteString(pieces[rng.IntN(len(pieces))])
	}
	return b.String()
}

// BenchmarkWorst reports MB/s at two sizes: equal figures mean linear time.
func BenchmarkWorst(b *testing.B) {
	for _, input := range worstInputs {
		for _, op := range []struct {
			name    string
			prepare func(string) string
			run     func(string)
		}{
			{"Mark", strings.Clone, func(s string) { Mark(s) }},
			{"Text", strings.Clone, func(s string) { Text(s) }},
			{"Restore", Mark, func(s string) { _, _ = Restore(s) }},
		} {
			for i, size := range []string{"64KiB", "1MiB"} {
				b.Run(op.name+"/"+input.name+"/"+size, func(b *testing.B) {
					s := op.prepare(draw(input.pieces, 64<<10<<(4*i)))
					b.SetBytes(int64(len(s)))
					b.ReportAllocs()
					op.run(s) // compiles the automaton
					for b.Loop() {
						op.run(s)
					}
				})
			}
		}
	}
}

// BenchmarkNormAlone is the ceiling for Text on input that norm must see whole.
func BenchmarkNormAlone(b *testing.B) {
	s := draw(everyAccented(), 1<<20)
	b.SetBytes(int64(len(s)))
	for b.Loop() {
		norm.NFC.String(s)
	}
}

// BenchmarkCompile is the cost of the first call on text that is not plain ASCII.
func BenchmarkCompile(b *testing.B) {
	for name, like := range map[string]*automaton{"Mark": &marking, "Text": &prose} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				(&automaton{table: new(table), stops: like.stops, nfc: like.nfc}).compile()
			}
		})
	}
}
