package sanitize

import (
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf8"
)

// The syntax of markers and placeholders.
const (
	opening     = "⟦"
	closing     = "⟧"
	codePrefix  = "U+"
	countSuffix = " hidden"
	hexDigits   = "0123456789ABCDEF"
	replacement = "\uFFFD"
)

// Mark makes the hidden characters in s visible, and changes nothing else. Use
// it for identifiers, and for text that may be edited and written back.
//
//   - A run of hidden characters becomes a marker, such as ⟦U+200B U+00AD⟧.
//   - A run that is a [Payload] becomes a placeholder, such as ⟦17 hidden⟧.
//   - Text that already reads as either has its bracket marked: ⟦U+27E6⟧U+200B⟧.
//   - Each byte that is not UTF-8 becomes U+FFFD.
//
// For valid UTF-8, [Restore] gives s back, or an error if Mark wrote a
// placeholder. Mark a text once only: marking it again marks its markers.
func Mark(s string) string {
	sc := newScanner(s, &marking)
	if !sc.next() {
		return s
	}
	var b strings.Builder
	b.Grow(len(s) + growth(sc.finding()) + len(s)/16 + 32)
	done, measured := 0, false
	for more := true; more; more = sc.next() {
		// If the guess above falls short, measure the rest and grow only once more.
		if !measured && b.Cap()-b.Len() < len(s)-done+growth(sc.finding()) {
			size := b.Len() + len(s) - done + growth(sc.finding())
			for ahead := sc; ahead.next(); {
				size += growth(ahead.finding())
			}
			marked := b.String()
			b.Reset()
			b.Grow(size)
			b.WriteString(marked)
			measured = true
		}
		b.WriteString(s[done:sc.start])
		writeMarker(&b, sc.finding())
		done = sc.end
	}
	b.WriteString(s[done:])
	return b.String()
}

func writeMarker(b *strings.Builder, f Finding) {
	switch f.Class {
	case InvalidUTF8:
		for range len(f.Text) {
			b.WriteString(replacement)
		}
		return
	case Payload:
		var buf [maxCountDigits]byte
		b.WriteString(opening)
		b.Write(strconv.AppendInt(buf[:0], int64(utf8.RuneCountInString(f.Text)), 10))
		b.WriteString(countSuffix)
	default:
		b.WriteString(opening)
		for i, r := range f.Text {
			if i > 0 {
				b.WriteByte(' ')
			}
			b.WriteString(codePrefix)
			for d := hexWidth(r) - 1; d >= 0; d-- {
				b.WriteByte(hexDigits[r>>(4*d)&0xF])
			}
		}
	}
	b.WriteString(closing)
}

const maxCountDigits = 19

// growth returns an upper bound on the bytes that marking f adds.
func growth(f Finding) int {
	size := len(opening) + len(closing)
	switch f.Class {
	case InvalidUTF8:
		size = len(f.Text) * len(replacement)
	case Payload:
		size += min(len(f.Text), maxCountDigits) + len(countSuffix)
	default:
		for _, r := range f.Text {
			size += len(codePrefix) + hexWidth(r) + len(" ")
		}
	}
	return max(0, size-len(f.Text))
}

func hexWidth(r rune) int { return max(4, (bits.Len32(uint32(r))+3)/4) }

// readMarker returns the text between the brackets, and the whole size, of the
// marker or placeholder that starts s. The size is zero if s, which starts with
// an opening bracket, reads as neither. Mark and Restore both rely on it, so
// Restore acts on nothing that Mark would let through.
func readMarker(s string) (body string, size int) {
	s = s[len(opening):]
	n := 0
	for n < len(s) && '0' <= s[n] && s[n] <= '9' {
		n++
	}
	if n > 0 {
		if !strings.HasPrefix(s[n:], countSuffix) {
			return "", 0
		}
		n += len(countSuffix)
	} else {
		for {
			_, width := readCode(s[n:])
			if width == 0 {
				return "", 0
			}
			if n += width; n == len(s) || s[n] != ' ' {
				break
			}
			n++
		}
	}
	if !strings.HasPrefix(s[n:], closing) {
		return "", 0
	}
	return s[:n], len(opening) + n + len(closing)
}

// readCode reads "U+" and four to six upper-case hexadecimal digits. The size
// is zero if s starts otherwise.
func readCode(s string) (r rune, size int) {
	if !strings.HasPrefix(s, codePrefix) {
		return 0, 0
	}
	for size = len(codePrefix); size < min(len(s), len(codePrefix)+6); size++ {
		if c := rune(s[size]); '0' <= c && c <= '9' {
			r = r<<4 | (c - '0')
		} else if 'A' <= c && c <= 'F' {
			r = r<<4 | (c - 'A' + 10)
		} else {
			break
		}
	}
	if size < len(codePrefix)+4 {
		return 0, 0
	}
	return r, size
}
