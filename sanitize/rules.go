package sanitize

import (
	"strings"
	"unicode/utf8"
)

// This file holds every reason for keeping an invisible character. No rule
// rests on text that Mark replaces, so what is kept in Mark's input is also
// kept in its output.

// A neighbourRule keeps a character with a property in char when the previous
// one has a property in after and the next has one in before. Zero asks nothing.
type neighbourRule struct{ char, after, before props }

// neighbourRules are read by the scanner and compiled into the fast path.
var neighbourRules = [...]neighbourRule{
	{char: carriageReturn, before: lineFeed},
	{char: zwj | zwnj, after: joining},
	{char: zwj, after: pictograph | emojiTail, before: pictograph},
	{char: emojiSelector, after: pictograph},
	{char: emojiSelector, after: keycapBase, before: keycap},
	{char: ideographSelector, after: ideograph},
	{char: zwsp, after: unspaced},
	{char: mongolianSelector, after: mongolian},
	{char: cgj, after: ltrLetter | rtlLetter | mark, before: mark},
	{char: leadFiller, before: vowelJamo},
	{char: vowelFiller, after: leadJamo},
	{char: hieroglyphControl, after: hieroglyph},
	{char: hieroglyphControl, before: hieroglyph},
}

// contextual are the characters that some rule can keep, flags aside.
const contextual = carriageReturn | zwj | zwnj | selector | ideographSelector | zwsp |
	mongolianSelector | cgj | leadFiller | vowelFiller | hieroglyphControl | bidiMark

// opens reports whether the rule covers cur after prev, whatever comes next.
func (r neighbourRule) opens(prev, cur props) bool {
	return cur&r.char != 0 && satisfies(prev, r.after)
}

func satisfies(p, want props) bool { return want == 0 || p&want != 0 }

// following returns the properties that cur has when it comes after prev.
func following(prev, cur props) props {
	if prev&pictograph != 0 && cur&(emojiSelector|skinTone) != 0 {
		return cur | emojiTail
	}
	return cur
}

// previous returns the properties of the character that ends s.
func previous(s string) props {
	p, n := last(s)
	if p&(emojiSelector|skinTone) == 0 {
		return p
	}
	earlier, _ := last(s[:len(s)-n])
	return following(earlier, p)
}

// kept returns how many bytes are kept at s[i], where there is an invisible
// character of n bytes with the properties p. Zero means that it is hidden.
func (sc *scanner) kept(i, n int, p props) int {
	if p&(contextual|plane14) == 0 {
		return 0
	}
	return sc.keptInContext(i, n, p)
}

func (sc *scanner) keptInContext(i, n int, p props) int {
	switch {
	case p&contextual == 0:
		return flagTags(sc.s, i)
	case fitsNeighbours(sc.s, i, n, p) && (p&bidiMark == 0 || sc.rtl.near(sc.s, i)):
		return n
	}
	return 0
}

// fitsNeighbours is the part of kept that looks only at adjacent characters.
func fitsNeighbours(s string, i, n int, p props) bool {
	prev := previous(s[:i])
	next, _ := first(s[i+n:])
	if p&bidiMark != 0 {
		alone := prev&invisible == 0 || prev&emojiTail != 0
		return alone && prev&next&(ltrLetter|rtlLetter) == 0
	}
	for _, rule := range &neighbourRules {
		if rule.opens(prev, p) && satisfies(next, rule.before) {
			return true
		}
	}
	return p&selector != 0 && prev&invisible == 0 && registered(s, i)
}

// registered reports whether the selector at s[i] ends a registered variation
// sequence.
func registered(s string, i int) bool {
	base, _ := utf8.DecodeLastRuneInString(s[:i])
	sel, _ := utf8.DecodeRuneInString(s[i:])
	return variations[base]>>(sel-0xFE00)&1 != 0
}

const blackFlag = "\U0001F3F4"

var flags = [...]string{
	"\U000E0067\U000E0062\U000E0065\U000E006E\U000E0067\U000E007F", // gbeng
	"\U000E0067\U000E0062\U000E0073\U000E0063\U000E0074\U000E007F", // gbsct
	"\U000E0067\U000E0062\U000E0077\U000E006C\U000E0073\U000E007F", // gbwls
}

// flagTags returns the size of the tags at s[i] if they complete the flag of
// England, Scotland or Wales.
func flagTags(s string, i int) int {
	if strings.HasSuffix(s[:i], blackFlag) {
		for _, tags := range &flags {
			if strings.HasPrefix(s[i:], tags) {
				return len(tags)
			}
		}
	}
	return 0
}

// bidiReach is how many characters away a right-to-left letter may be from the
// directional mark that it justifies.
const bidiReach = 16

// An rtlSearch looks for right-to-left letters around the directional marks of
// one string, in order. It remembers where it has been, so that a crowd of
// marks costs no more than one pass.
type rtlSearch struct {
	behind int // the text before this offset has been read
	reach  int // characters from behind on that an earlier letter reaches
	ahead  int // no letter or barrier lies between behind and this offset
	gap    int // characters from behind to ahead
}

// near reports whether a right-to-left letter is within reach of the mark at
// s[i], with no barrier between them.
func (r *rtlSearch) near(s string, i int) bool {
	if from := i - (bidiReach+1)*utf8.UTFMax; from > r.behind {
		from = charStart(s, from)
		*r = rtlSearch{behind: from, ahead: from}
	}
	for r.behind < i {
		p, n := first(s[r.behind:])
		switch r.reach--; {
		case r.gap > 0:
			r.gap--
		case p&rtlLetter != 0:
			r.reach = bidiReach
		case r.reach > 0 && barrier(s, r.behind, n, p):
			r.reach = 0
		}
		r.behind += n
	}
	if r.reach > 0 {
		return true
	}
	for r.ahead = max(r.ahead, i); r.gap <= bidiReach && r.ahead < len(s); r.gap++ {
		p, n := first(s[r.ahead:])
		if p&rtlLetter != 0 {
			return true
		}
		if r.gap > 0 && barrier(s, r.ahead, n, p) {
			break
		}
		r.ahead += n
	}
	return false
}

// barrier reports whether the character at s[i] ends the reach of a
// right-to-left letter: a line end does, and so does whatever Mark may replace
// with longer text. A directional mark that fits its neighbours does not,
// because the same letter keeps it.
func barrier(s string, i, n int, p props) bool {
	if p&invisible == 0 {
		return p&(lineFeed|bracket) != 0
	}
	return p&contextual == 0 || !fitsNeighbours(s, i, n, p)
}
