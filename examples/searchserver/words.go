package main

import (
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/mcpcordon/mcpcordon/sanitize"
)

// SQLite's tokenizers cannot find a short word in a script that has no spaces,
// so pages and queries are split here, and SQLite only splits at the spaces.

// A word is a run of letters and digits, without case or accents.
type word struct {
	text     string
	unspaced bool // the run may hold many words, so any part of it can match
}

// words yields each word of text with its offset.
func words(text string) iter.Seq2[int, word] {
	return func(yield func(int, word) bool) {
		start, unspaced := -1, false
		for i, r := range text {
			if start >= 0 && r >= utf8.RuneSelf && unicode.IsMark(r) {
				continue
			}
			letter, dense := unicode.IsLetter(r) || unicode.IsNumber(r), isUnspaced(r)
			if start >= 0 && (!letter || dense != unspaced) {
				if !yield(start, word{fold(text[start:i]), unspaced}) {
					return
				}
				start = -1
			}
			if start < 0 && letter {
				start, unspaced = i, dense
			}
		}
		if start >= 0 {
			yield(start, word{fold(text[start:]), unspaced})
		}
	}
}

func isUnspaced(r rune) bool {
	return r >= 0xE00 && (strings.ContainsRune("ー〆ｰﾞﾟ", r) || unicode.In(r,
		unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Yi,
		unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar, unicode.Tai_Tham, unicode.Javanese, unicode.Balinese))
}

var (
	foldCase = cases.Fold()
	// strokes holds the accented letters that Unicode does not decompose.
	strokes = strings.NewReplacer("ø", "o", "ł", "l", "đ", "d", "ħ", "h", "ı", "i", "æ", "ae", "œ", "oe")
)

func fold(s string) string {
	if utf8.RuneCountInString(s) == len(s) {
		return strings.ToLower(s)
	}
	// Only the marks that writers leave out go: Latin, Greek and Cyrillic accents,
	// and Hebrew and Arabic vowels. A Japanese or Hindi mark makes another word.
	s = strings.Map(func(r rune) rune {
		if r < 0x700 && unicode.Is(unicode.Mn, r) || unicode.Is(unicode.Variation_Selector, r) {
			return -1
		}
		return r
	}, foldCase.String(norm.NFKD.String(s)))
	return strokes.Replace(norm.NFC.String(s))
}

// tokens spells an unspaced run ABC as A, AB, B, BC, C. Any part of it is then a
// phrase, which cannot match across two runs.
func (w word) tokens() []string {
	if !w.unspaced {
		return []string{w.text}
	}
	var tokens []string
	for c := range strings.SplitSeq(w.text, "") {
		if len(tokens) > 0 {
			tokens = append(tokens, tokens[len(tokens)-1]+c)
		}
		tokens = append(tokens, c)
	}
	return tokens
}

// indexed returns text as the full-text table stores it.
func indexed(text string) string {
	var out strings.Builder
	for _, w := range words(text) {
		for _, token := range w.tokens() {
			out.WriteString(token)
			out.WriteByte(' ')
		}
	}
	return out.String()
}

func queryTerms(query string) (terms []word) {
	for _, w := range words(sanitize.Text(query)) {
		if strings.TrimSpace(w.text) != "" && !slices.Contains(terms, w) { // a lone Arabic vowel sign folds to a space
			terms = append(terms, w)
		}
	}
	return terms
}

// matchAll returns an FTS5 query in which every term is a quoted string, so that
// none can be an operator.
func matchAll(terms []word) string {
	var quoted []string
	for _, term := range terms {
		tokens := term.tokens()
		if len(tokens) > 1 {
			tokens = tokens[1 : len(tokens)-1] // the pairs imply them, and are quicker to find
		}
		quoted = append(quoted, `"`+strings.ReplaceAll(strings.Join(tokens, " "), `"`, `""`)+`"`)
	}
	return strings.Join(quoted, " ")
}

// densest returns the offset of the first passage that holds the most of the
// terms, where a longer term counts for more. It is 0 if none is in text.
func densest(text string, terms []word) (at int) {
	const passage, enough = 150, 64 << 10              // bytes; past enough, any passage will do
	last := slices.Repeat([]int{-passage}, len(terms)) // where each term last stood
	best := 0
	for offset, w := range words(text) {
		start, weight, found := len(text), 0, 0
		for i, term := range terms {
			if w == term || w.unspaced && strings.Contains(w.text, term.text) {
				last[i] = offset + strings.Index(w.text, term.text)
			}
			if offset-last[i] < passage {
				start, weight, found = min(start, last[i]), weight+len(term.text), found+1
			}
		}
		if weight > best {
			at, best = start, weight
		}
		if found == len(terms) || best > 0 && offset > enough {
			break
		}
	}
	return at
}

func snippet(text string, terms []word) string {
	const lead, length = 80, 240 // bytes before the passage; characters in all
	at := densest(text, terms)
	if at <= lead {
		return oneLine(text, length)
	}
	start := at - lead
	start += strings.IndexAny(text[start:at-lead/2], " \n") + 1
	for start < len(text) && !utf8.RuneStart(text[start]) {
		start++
	}
	return "…" + oneLine(text[start:], length)
}
