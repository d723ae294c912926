package sanitize

import (
	"unicode/utf8"
)

//go:generate npm install --prefix gen --no-package-lock --ignore-scripts --no-audit --no-fund
//go:generate node gen/tables.js

// props is a set of character properties. gen/tables.js defines each of them.
type props uint64

// Properties of invisible characters. Such a character is hidden unless a rule
// in rules.go keeps it.
const (
	invisible         props = 1 << iota // every one of them
	control                             // C0, DEL and C1, but not TAB or LF
	privateUse                          // general category Co
	plane14                             // tags, supplementary selectors and their reserve
	bidiControl                         // marks, embeddings, overrides and isolates
	bidiMark                            // LRM, RLM, ALM
	lineBreak                           // CR, VT, FF, U+0085, U+2028, U+2029
	carriageReturn                      // U+000D
	zwsp                                // U+200B
	zwnj                                // U+200C
	zwj                                 // U+200D
	cgj                                 // U+034F
	selector                            // U+FE00 to U+FE0F
	emojiSelector                       // U+FE0F
	ideographSelector                   // U+E0100 to U+E011F
	mongolianSelector                   // U+180B to U+180F
	leadFiller                          // U+115F
	vowelFiller                         // U+1160
	hieroglyphControl                   // U+13430 to U+1343F

	// Properties of visible characters. No invisible one has any of them, so
	// it cannot be the reason for keeping another.

	lineFeed   // U+000A
	oddSpace   // a space other than U+0020
	bracket    // the opening bracket of markers
	ltrLetter  // a left-to-right letter
	rtlLetter  // a right-to-left letter
	mark       // a combining mark
	joining    // a letter or mark of a script that joins or has a virama
	unspaced   // any character of a script that parts words with ZWSP
	pictograph // Extended_Pictographic
	skinTone   // Emoji_Modifier
	keycapBase // a digit, # or *
	keycap     // U+20E3
	ideograph  // Unified_Ideograph
	mongolian  // a Mongolian letter or mark
	leadJamo   // a Hangul leading consonant
	vowelJamo  // a Hangul vowel
	hieroglyph // an Egyptian hieroglyph
	nfcNo      // never occurs in NFC, or is a mark that only norm can judge
	nfcMaybe   // may compose with an earlier character
	nfcBase    // may compose with a later character, or has a decomposition
	accent     // U+0300 and U+0301, which often stay apart from their letter
	accentBase // composes with an accent, or ends in a mark that sorts after one

	// The ranks of what attaches to a letter, in rising order.

	nukta     // combining class 1 to 7
	vowelPart // nfcMaybe with combining class 0
	lowMark   // combining class 8 to 103
	midMark   // combining class 104 to 220
	highMark  // combining class 221 and above

	// Properties that come from the text and not from the tables.

	emojiTail // U+FE0F or a skin tone, straight after a pictograph
	malformed // a byte that is not UTF-8
)

type propRun struct {
	first rune
	props props
}

// blockSize is the number of code points that differ only in their last byte
// of UTF-8.
const blockSize = 64

// propRuns, indexed. Code points with the same properties share a kind, and
// equal blocks of kinds are stored once.
var (
	blockOf [(utf8.MaxRune + 1) / blockSize]uint16
	blocks  [][blockSize]uint8
	kinds   []props

	asciiProps [utf8.RuneSelf]props
)

func init() {
	numbered := map[props]uint8{}
	seen := map[[blockSize]uint8]uint16{}
	var block [blockSize]uint8
	for i, run := range propRuns {
		kind, ok := numbered[run.props]
		if !ok {
			kind = uint8(len(kinds))
			numbered[run.props] = kind
			kinds = append(kinds, run.props)
		}
		end := rune(utf8.MaxRune + 1)
		if i+1 < len(propRuns) {
			end = propRuns[i+1].first
		}
		for r := run.first; r < end; r++ {
			block[r%blockSize] = kind
			if r%blockSize < blockSize-1 {
				continue
			}
			id, ok := seen[block]
			if !ok {
				id = uint16(len(blocks))
				seen[block] = id
				blocks = append(blocks, block)
			}
			blockOf[r/blockSize] = id
			for r-run.first >= blockSize && r+blockSize < end { // a long run repeats its block
				r += blockSize
				blockOf[r/blockSize] = id
			}
		}
	}
	for r := range asciiProps {
		asciiProps[r] = propsOf(rune(r))
	}
}

func kindOf(r rune) uint8 { return blocks[blockOf[uint32(r)/blockSize]][uint32(r)%blockSize] }

func propsOf(r rune) props { return kinds[kindOf(r)] }

// first returns the properties and size of the first character of s. The empty
// string has neither.
func first(s string) (props, int) {
	if s != "" && s[0] < utf8.RuneSelf {
		return asciiProps[s[0]], 1
	}
	r, n := utf8.DecodeRuneInString(s)
	if n == 1 {
		return malformed, 1
	}
	return propsOf(r), n
}

// last is like first, for the last character. It reports a malformed byte as
// the U+FFFD that will replace it.
func last(s string) (props, int) {
	if s != "" && s[len(s)-1] < utf8.RuneSelf {
		return asciiProps[s[len(s)-1]], 1
	}
	r, n := utf8.DecodeLastRuneInString(s)
	return propsOf(r), n
}

// charStart backs up from s[i] to the byte that starts its character.
func charStart(s string, i int) int {
	for j := i; j >= 0 && j > i-utf8.UTFMax; j-- {
		if utf8.RuneStart(s[j]) {
			return j
		}
	}
	return i
}
