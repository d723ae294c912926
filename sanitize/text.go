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
// its result if that may ever reach [Restore]. Parse markup first: NFC can merge
// the ">" of a tag with a mark that follows it.
func Text(s string) string {
	if plainASCII(s[:min(len(s), short)]) == len(s) {
		return s
	}
	t, unsettled := strip(s, true)
	if !unsettled && t == s {
		return s
	}
	// Removing and composing can take away the context that kept a character.
	for range maxRounds {
		normal := normalize(t)
		if normal == s {
			return s
		}
		if t, _ = strip(normal, true); t == normal {
			return t
		}
	}
	t, _ = strip(t, false)
	return normalize(t)
}

// maxRounds bounds the work on text that is built so that each removal causes
// another. Such text loses all its invisible characters instead.
const maxRounds = 2

// strip does all that Text does but normalize, and reports whether s may be in
// need of that too. It applies the context rules only if keep is set.
func strip(s string, keep bool) (_ string, unsettled bool) {
	var b strings.Builder
	sc := newScanner(s, &prose)
	if !keep {
		sc.slow = len(s) + 1 // the automaton has the rules built in
	}
	done := 0
	for i := sc.skip(0); i < len(s); i = sc.skip(i) {
		p, n := first(s[i:])
		with := ""
		switch {
		case p&(invisible|oddSpace|malformed) == 0:
			unsettled = unsettled || p&joinsSegment != 0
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
			if k := sc.kept(i, n, p); k > 0 {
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
		return s, unsettled
	}
	b.WriteString(s[done:])
	return b.String(), unsettled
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
