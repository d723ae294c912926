package sanitize

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// This file is a plain, slow reading of the rules in docs/sanitize.md. It shares
// with the package only the properties of characters and escapeSize.

// bad stands for a byte that is not UTF-8.
const bad = -1

type refText []rune

func decode(s string) refText {
	var rs refText
	for i, r := range s {
		if r == utf8.RuneError && !strings.HasPrefix(s[i:], "\uFFFD") {
			r = bad
		}
		rs = append(rs, r)
	}
	return rs
}

func (rs refText) at(i int) rune {
	if i < 0 || i >= len(rs) {
		return bad
	}
	return rs[i]
}

func (rs refText) is(i int, p props) bool { return rs.at(i) != bad && propsOf(rs[i])&p != 0 }

func (rs refText) hidden(i int) bool {
	if !rs.is(i, invisible) {
		return false
	}
	if r := rs[i]; r == 0x200E || r == 0x200F || r == 0x061C {
		return !rs.markFits(i) || !rs.reaches(i, -1) && !rs.reaches(i, 1)
	}
	return !rs.serves(i) && !rs.inFlag(i)
}

func (rs refText) serves(i int) bool {
	r, prev, next := rs[i], rs.at(i-1), rs.at(i+1)
	switch {
	case r == '\r':
		return next == '\n'
	case r == 0x200C:
		return rs.is(i-1, joining)
	case r == 0x200D:
		base := i - 1
		if prev == 0xFE0F || 0x1F3FB <= prev && prev <= 0x1F3FF {
			base--
		}
		return rs.is(i-1, joining) || rs.is(base, pictograph) && rs.is(i+1, pictograph)
	case 0xFE00 <= r && r <= 0xFE0F:
		if prev < 0x80 {
			return r == 0xFE0F && strings.ContainsRune("0123456789#*", prev) && next == 0x20E3
		}
		return r == 0xFE0F && rs.is(i-1, pictograph) || variations[prev]&(1<<(r-0xFE00)) != 0
	case 0xE0100 <= r && r <= 0xE011F:
		return rs.is(i-1, ideograph)
	case r == 0x200B:
		return rs.is(i-1, unspaced)
	case 0x180B <= r && r <= 0x180F:
		return rs.is(i-1, mongolian)
	case r == 0x034F:
		return rs.is(i-1, ltrLetter|rtlLetter|mark) && rs.is(i+1, mark)
	case r == 0x115F:
		return rs.is(i+1, vowelJamo)
	case r == 0x1160:
		return rs.is(i-1, leadJamo)
	case 0x13430 <= r && r <= 0x1343F:
		return rs.is(i-1, hieroglyph) || rs.is(i+1, hieroglyph)
	}
	return false
}

func tags(s string) string { return strings.Map(func(r rune) rune { return 0xE0000 + r }, s) }

func (rs refText) inFlag(i int) bool {
	for start := max(0, i-6); start < i && start+7 <= len(rs); start++ {
		for _, region := range []string{"gbeng", "gbsct", "gbwls"} {
			if rs[start] == 0x1F3F4 && string(rs[start+1:start+7]) == tags(region+"\x7f") {
				return true
			}
		}
	}
	return false
}

func (rs refText) markFits(i int) bool {
	if rs.is(i-1, invisible) && (rs[i-1] != 0xFE0F || !rs.is(i-2, pictograph)) {
		return false
	}
	both := func(p props) bool { return rs.is(i-1, p) && rs.is(i+1, p) }
	return !both(ltrLetter) && !both(rtlLetter)
}

func (rs refText) reaches(i, direction int) bool {
	for d := 1; d <= 16; d++ {
		switch j := i + d*direction; {
		case rs.is(j, rtlLetter):
			return true
		case rs.at(j) == '\n', rs.at(j) == '⟦':
			return false
		case rs.is(j, bidiMark):
			if !rs.markFits(j) {
				return false
			}
		case rs.is(j, invisible) && !rs.serves(j):
			return false
		}
	}
	return false
}

var lookAlike = regexp.MustCompile(`^⟦(\d+ hidden|U\+[0-9A-F]{4,6}( U\+[0-9A-F]{4,6})*)⟧`)

func refMark(s string) string {
	rs := decode(s)
	var b strings.Builder
	for i := 0; i < len(rs); i++ {
		switch {
		case rs[i] == '⟦' && lookAlike.MatchString(string(rs[i:])):
			b.WriteString("⟦U+27E6⟧")
		case !rs.hidden(i), i == 0 && rs[i] == 0xFEFF:
			b.WriteRune(rs[i]) // U+FFFD for bad
		default:
			var codes []string
			carried, smuggled := 0, false
			for ; rs.hidden(i); i++ {
				codes = append(codes, fmt.Sprintf("U+%04X", rs[i]))
				smuggled = smuggled || rs[i]>>16 == 14
				if !rs.is(i, control|privateUse) {
					carried++
				}
			}
			i--
			if smuggled || carried > 8 {
				fmt.Fprintf(&b, "⟦%d hidden⟧", len(codes))
			} else {
				fmt.Fprintf(&b, "⟦%s⟧", strings.Join(codes, " "))
			}
		}
	}
	return b.String()
}

func refStrip(s string, keep bool) string {
	rs := decode(s)
	var b strings.Builder
	for i := 0; i < len(rs); i++ {
		switch r := rs[i]; {
		case r == '\r' && rs.at(i+1) == '\n':
		case strings.ContainsRune("\r\v\f\u0085\u2028\u2029", r):
			b.WriteByte('\n')
		case rs.is(i, oddSpace):
			b.WriteByte(' ')
		case rs.is(i, control):
			rest := string(rs[i:])
			i += max(0, utf8.RuneCountInString(rest[:escapeSize(rest)])-1)
		case !rs.is(i, invisible), keep && !rs.hidden(i):
			b.WriteRune(r)
		}
	}
	return b.String()
}

// refTextOf returns what Text should. It has no answer if s holds a pile of
// marks, or anything else that makes norm insert U+034F.
func refTextOf(s string) (_ string, ok bool) {
	for round := 0; ; round++ {
		stripped := refStrip(s, true)
		if round == maxRounds && stripped != s {
			stripped = refStrip(stripped, false)
		}
		t := norm.NFC.String(stripped)
		if strings.Count(t, "\u034f") > strings.Count(stripped, "\u034f") {
			return "", false
		}
		if t == s {
			return s, true
		}
		s = t
	}
}
