package sanitize

import (
	"strings"
	"unicode/utf8"
)

// Text returns s as plain prose, for text that is only read. It
//
//   - turns CRLF, CR, VT, FF, U+0085, U+2028 and U+2029 into LF, and every
//     Unicode space into U+0020;
//   - removes whole terminal escape sequences, and all other hidden characters;
//   - turns each byte that is not UTF-8 into U+FFFD;
//   - applies NFC, and drops the marks after the 30th in a pile.
//
// It neither trims nor collapses, and Text(Text(s)) is Text(s). The changes
// cannot be undone: use [Mark] for text that may be written back. Text leaves
// markers and placeholders as they are, and removal can assemble one, so mark
// its result if that may ever reach [Restore].
func Text(s string) string {
	// Removing and composing can take away the context that kept a character.
	for range maxRounds {
		t := normalize(strip(s, true))
		if t == s {
			return s
		}
		s = t
	}
	return normalize(strip(s, false))
}

// maxRounds bounds the work on text that is built so that each removal causes
// another. Such text loses all its invisible characters instead.
const maxRounds = 4

// strip does all that Text does but normalize. It applies the context rules
// only if keep is set.
func strip(s string, keep bool) string {
	var b strings.Builder
	done := 0
	for i := 0; i < len(s); {
		p, n := first(s[i:])
		with := ""
		switch {
		case p&(invisible|oddSpace|malformed) == 0:
			i += n
			continue
		case p == malformed:
			with = replacement
		case p&oddSpace != 0:
			with = " "
		case p&lineBreak != 0:
			if !strings.HasPrefix(s[i:], "\r\n") {
				with = "\n"
			}
		case p&control != 0:
			n = max(n, escapeSize(s[i:]))
		case keep:
			if k := kept(s, i, n, p); k > 0 {
				i += k
				continue
			}
		}
		if done == 0 {
			b.Grow(i + repairedSize(s[i:]))
		}
		b.WriteString(s[done:i])
		b.WriteString(with)
		i += n
		done = i
	}
	if done == 0 {
		return s
	}
	b.WriteString(s[done:])
	return b.String()
}

// repairedSize returns the size of s with U+FFFD for each malformed byte.
func repairedSize(s string) int {
	if utf8.ValidString(s) {
		return len(s)
	}
	size := 0
	for _, r := range s {
		size += utf8.RuneLen(r)
	}
	return size
}
