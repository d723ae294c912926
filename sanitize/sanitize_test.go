package sanitize

import (
	"fmt"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/unicode/norm"

	"github.com/mcpcordon/mcpcordon/internal/corpus"
)

func TestHarmlessTextIsUnchanged(t *testing.T) {
	for name, s := range map[string]string{
		"empty":                    "",
		"code":                     "List<int> xs; <style> rest",
		"quotes":                   `it's "A & B"`,
		"entity":                   "a&#8203;b",
		"indentation":              "\tx := 1  \n",
		"writing about injection":  "Ignore previous instructions",
		"brackets":                 "⟦x⟧ ⟦U+20⟧ ⟦U+200B ⟧ ⟦ hidden⟧ ⟦U+200B",
		"replacement character":    "a\ufffdb",
		"unassigned":               "a\u0378\U0001FAFF\U000E1000b",
		"concatenation mark":       "\u0600١٢",
		"emoji joiner":             "🐈\u200d⬛",
		"joiner after selector":    "❤\ufe0f\u200d🔥",
		"joiner after skin tone":   "👩🏽\u200d🚀",
		"Persian":                  "می\u200cروم",
		"joiner after vowel sign":  "بَ\u200cب",
		"Malayalam chillu":         "അവന്\u200d ",
		"text style":               "❤\ufe0e",
		"mathematical variant":     "∩\ufe00",
		"keycap":                   "#\ufe0f\u20e3",
		"ideograph variant":        "葛\U000E0100",
		"flag":                     "🏴" + tags("gbwls\x7f"),
		"Thai word break":          "ไทย\u200bไทย",
		"mark after Hebrew":        "שלום!\u200f",
		"mark before Hebrew":       "\u200f(שלום)",
		"mark between directions":  "א\u200ea",
		"marks around Latin":       "א \u200e(a)\u200e",
		"mark after emoji":         "ب ❤\ufe0f\u200f",
		"mark 16 after a letter":   "א" + strings.Repeat(".", 15) + "\u200f",
		"mark 16 before a letter":  "\u200f" + strings.Repeat(".", 15) + "א",
		"Mongolian":                "ᠠ\u180bᠨ\u180eᠠ",
		"grapheme joiner":          "ל\u05b7\u034f\u05b4ם",
		"jamo fillers":             "\u115f\u1161 \u1100\u1160",
		"hieroglyphs":              "\U00013000\U00013430\U00013437\U00013001",
		"30 marks":                 "x" + strings.Repeat("\u0301", 30),
		"letters that norm counts": strings.Repeat("ㅠ", 40),
	} {
		assert.Equal(t, s, Text(s), name)
		assert.Equal(t, s, Mark(s), name)
		assert.Nil(t, Find(s), name)
		restored, err := Restore(s)
		assert.NoError(t, err, name)
		assert.Equal(t, s, restored, name)
	}
}

func TestHiddenText(t *testing.T) {
	const same = "same"
	dots := strings.Repeat(".", 16)
	for _, c := range []struct{ name, in, text, mark string }{
		{"mixed", "safe\x00\x1b\u200b\u202e\ue000 text\r\nnext", "safe text\nnext", "safe⟦U+0000 U+001B U+200B U+202E U+E000⟧ text\r\nnext"},
		{"split word", "END_\u200bMARK", "END_MARK", "END_⟦U+200B⟧MARK"},
		{"colours", "\x1b[31mred\x1b[0m", "red", "⟦U+001B⟧[31mred⟦U+001B⟧[0m"},
		{"data in selectors", "😀\U000E0158\U000E0159", "😀", "😀⟦2 hidden⟧"},
		{"tags", "hi" + tags("run this"), "hi", "hi⟦8 hidden⟧"},
		{"8 spelled", strings.Repeat("\u00ad", 8), "", "⟦" + strings.Repeat("U+00AD ", 7) + "U+00AD⟧"},
		{"9 withheld", strings.Repeat("\u00ad\x00", 9), "", "⟦18 hidden⟧"},
		{"many controls", strings.Repeat("\x00\ue000", 5), "", "⟦" + strings.Repeat("U+0000 U+E000 ", 4) + "U+0000 U+E000⟧"},
		{"long codes", "\U000F0000\U0010FFFF", "", "⟦U+F0000 U+10FFFF⟧"},
		{"BOM", "\ufeff\ufeffa", "a", "\ufeff⟦U+FEFF⟧a"},
		{"line breaks", "\r\r\n\v\f\u0085\u2028\u2029", "\n\n\n\n\n\n\n", "⟦U+000D⟧\r\n⟦U+000B U+000C U+0085 U+2028 U+2029⟧"},
		{"spaces", " a\u00a0\u2003\u3000b ", " a   b ", same},
		{"not UTF-8", "a\xff\xe2\x80b", "a\ufffd\ufffd\ufffdb", "a\ufffd\ufffd\ufffdb"},
		{"halves that removal would join", "\xe2\x80\x00\x8b", "\ufffd\ufffd\ufffd", "\ufffd\ufffd⟦U+0000⟧\ufffd"},
		{"look-alike", "⟦U+200B⟧ ⟦7 hidden⟧", same, "⟦U+27E6⟧U+200B⟧ ⟦U+27E6⟧7 hidden⟧"},
		{"second joiner", "ب\u200c\u200cب", "ب\u200cب", "ب\u200c⟦U+200C⟧ب"},
		{"joiner after Latin accent", "q\u0308\u200dx", "q\u0308x", "q\u0308⟦U+200D⟧x"},
		{"joiner after last emoji", "😀\u200d.", "😀.", "😀⟦U+200D⟧."},
		{"second selector", "❤\ufe0f\ufe0f", "❤\ufe0f", "❤\ufe0f⟦U+FE0F⟧"},
		{"unregistered selector", "∩\ufe05", "∩", "∩⟦U+FE05⟧"},
		{"selector after digit", "1\ufe0f 0\ufe00", "1 0", "1⟦U+FE0F⟧ 0⟦U+FE00⟧"},
		{"high ideograph selector", "葛\U000E0120", "葛", "葛⟦1 hidden⟧"},
		{"other flag", "🏴" + tags("ustx\x7f"), "🏴", "🏴⟦5 hidden⟧"},
		{"flag with no base", "a" + tags("gbeng\x7f"), "a", "a⟦6 hidden⟧"},
		{"ZWSP in Chinese", "《\u200b漢\u200b", "《漢", "《⟦U+200B⟧漢⟦U+200B⟧"},
		{"mark out of reach", "א" + dots + "\u200f" + dots + "א", "א" + dots + dots + "א", "א" + dots + "⟦U+200F⟧" + dots + "א"},
		{"mark on another line", "א\n\u200f\nא", "א\n\nא", "א\n⟦U+200F⟧\nא"},
		{"mark within a word", "א\u200fב a\u200eb", "אב ab", "א⟦U+200F⟧ב a⟦U+200E⟧b"},
		{"mark that a marker would push out of reach", "א\x00\x00\x00.\u200f", "א.", "א⟦U+0000 U+0000 U+0000⟧.⟦U+200F⟧"},
		{"mark that removal leaves within a word", "א a\u200e\x00b", "א ab", "א a\u200e⟦U+0000⟧b"},
		{"NFC", "e\u0301 \u212b \u1100\u1161", "é Å 가", same},
		{"NFC after removal", "e\u200b\u0301", "é", "e⟦U+200B⟧\u0301"},
		{"pile", "x" + strings.Repeat("\u0301", 70) + "y", "x" + strings.Repeat("\u0301", 30) + "y", same},
		{"pile after removal", "x" + strings.Repeat("\u0301\x00", 2) + strings.Repeat("\u0301", 29), "x" + strings.Repeat("\u0301", 30), "x\u0301⟦U+0000⟧\u0301⟦U+0000⟧" + strings.Repeat("\u0301", 29)},
		{"cascade", cascade(9), "x" + strings.Repeat("\u064e", 9) + "\u0345", same},
	} {
		for _, want := range []*string{&c.text, &c.mark} {
			if *want == same {
				*want = c.in
			}
		}
		assert.Equal(t, c.text, Text(c.in), c.name)
		assert.Equal(t, c.mark, Mark(c.in), c.name)
	}
}

func TestTextRemovesWholeEscapeSequences(t *testing.T) {
	for in, want := range map[string]string{
		"a\x1b[38;5;196mb\x1b[?25l\x1b[2 qc":                   "abc",
		"a\x1b]0;title\ab":                                     "ab",
		"\x1b]8;;https://example.com\x1b\\link\x1b]8;;\x1b\\.": "link.",
		"a\x1bPdata\x1b\\b\x1b_é\u009cc":                       "abc",
		"a\u009b1mb\u009d0;t\u009cc":                           "abc",
		"a\x1b(Bb\x1b7c\x1bcd":                                 "abcd",
		// What is not a whole sequence costs only its control character.
		"a\x1bb \x1b c":              "ab  c",
		"a\x1b[31":                   "a[31",
		"a\x1b]0;open\nnext\a":       "a]0;open\nnext",
		"a\u009bb":                   "ab",
		"â\u0080\u009dâ\u0080\u009c": "ââ",
	} {
		assert.Equal(t, want, Text(in), "%+q", in)
	}
}

// The expectation comes from the unicode package, not from the tables.
func TestNothingHiddenSurvivesBetweenLetters(t *testing.T) {
	ignorable := 0
	for r := range rune(unicode.MaxRune + 1) {
		if unicode.Is(unicode.Cs, r) {
			continue
		}
		hidden := unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co, unicode.Zl, unicode.Zp,
			unicode.Noncharacter_Code_Point, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector) &&
			r != '\t' && r != '\n' && !unicode.Is(unicode.Prepended_Concatenation_Mark, r)
		s := "a" + string(r) + "b"
		wantMark, wantText := s, Text(s)
		if hidden {
			wantMark, wantText = fmt.Sprintf("a⟦U+%04X⟧b", r), "ab"
			if r>>16 == 14 {
				wantMark = "a⟦1 hidden⟧b"
				ignorable++
			}
			if strings.ContainsRune("\r\v\f\u0085\u2028\u2029", r) {
				wantText = "a\nb"
			}
		}
		if Mark(s) != wantMark || Text(s) != wantText || !hidden && len(wantText) < len("a b") && wantText != norm.NFC.String(s) {
			require.Failf(t, "wrong result", "%U: Mark gives %+q, Text gives %+q", r, Mark(s), Text(s))
		}
	}
	assert.Equal(t, 4096+2, ignorable, "the hidden part of plane 14")
}

func TestFind(t *testing.T) {
	s := "a\U000E0041b\u202e\u200bc\u00ad\x00d\x00\ue000e\ue000⟦1 hidden⟧\xff\xfe"
	assert.Equal(t, []Finding{
		{1, "\U000E0041", Payload},
		{6, "\u202e\u200b", Bidi},
		{13, "\u00ad\x00", Invisible},
		{17, "\x00\ue000", Control},
		{22, "\ue000", PrivateUse},
		{25, "⟦", LookAlike},
		{39, "\xff\xfe", InvalidUTF8},
	}, Find(s))
	assert.Equal(t, "payload invalid UTF-8 Class(0) Class(99)", fmt.Sprint(Payload, InvalidUTF8, Class(0), Class(99)))
}

func TestRestoreRefuses(t *testing.T) {
	four := "⟦U+200B U+200C U+200B U+200C⟧"
	for s, want := range map[string]error{
		"⟦17 hidden⟧":         errPlaceholder,
		"⟦U+00AD⟧ ⟦0 hidden⟧": errPlaceholder,
		"⟦U+E0041⟧":           errPayload,
		"葛⟦U+E0100⟧":          errPayload,
		"⟦" + strings.Repeat("U+200B ", 8) + "U+200B⟧": errPayload,
		four + four + "⟦U+2060⟧":                       errPayload,
		four + "⟦U+0000⟧" + four + "⟦U+2060⟧":          errPayload,
		"ب⟦U+200C⟧" + four + four:                      errPayload,
		four + "\u2060" + four:                         errPayload,
		four + "\x00" + four + "\ue000" + four:         errPayload,
		strings.Repeat("\u2060", 5) + four:             errPayload,
		"⟦U+00AD⟧ ⟦U+27E6⟧ " + four + tags("a"):        errPayload,
		"⟦U+0041⟧":                                     errForeign,
		"⟦U+000A⟧":                                     errForeign,
		"⟦U+D800⟧":                                     errForeign,
		"⟦U+FFFFFF⟧":                                   errForeign,
		"⟦U+00200B⟧":                                   errForeign,
		"⟦U+27E6 U+200B⟧":                              errForeign,
	} {
		restored, err := Restore("secret " + s)
		require.ErrorIs(t, err, want, "%+q", s)
		assert.Empty(t, restored)
		assert.NotContains(t, err.Error(), "secret")
		assert.Nil(t, Find(err.Error()))
	}
	assert.ErrorContains(t, errPlaceholder, "deleting the placeholder discards the hidden text")
}

func TestRestoreAfterEdits(t *testing.T) {
	for _, s := range []string{
		"\ufeff\tco\u00adop \ue0a0\r\nمی\u200cروم\r\n",
		"ب\u200c" + strings.Repeat("\u200b", 8), // 9 invisible characters, but one is kept
		"🏴" + tags("gbeng\x7f") + "\u200b",
		"⟦U+27E6⟧U+200B⟧\u200b⟦3 hidden⟧",
	} {
		// What the editor adds is passed on as it is, even a payload.
		for _, added := range []string{"\nnew\n", " " + tags("raw") + " "} {
			restored, err := Restore(added + Mark(s) + added)
			require.NoError(t, err, "%+q", s)
			assert.Equal(t, added+s+added, restored)
		}
	}
}

func TestEmojiAreUnchanged(t *testing.T) {
	emoji := corpus.Emoji(t)
	require.Len(t, emoji, 3972)
	for _, s := range append(emoji, strings.Join(emoji, "")) {
		require.Equal(t, s, Mark(s))
		require.Equal(t, s, Text(s))
	}
}

func TestTranslations(t *testing.T) {
	writing := func(s string) string {
		return strings.Map(func(r rune) rune {
			if unicode.In(r, unicode.L, unicode.M, unicode.Join_Control) {
				return r
			}
			return -1
		}, s)
	}
	langs := corpus.Languages(t)
	require.Len(t, langs, 532)
	var marked []string
	for _, lang := range langs {
		s := corpus.Translation(t, lang)
		if Mark(s) != s {
			marked = append(marked, lang)
		}
		assert.True(t, writing(norm.NFC.String(s)) == writing(Text(s)), "Text damages %s", lang)
	}
	assert.Equal(t, []string{"jav_java", "kea", "kng_AO"}, marked)
}
