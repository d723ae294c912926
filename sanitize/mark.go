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
	if plainASCII(s[:min(len(s), short)]) == len(s) {
		return s
	}
	sc := newScanner(s, &marking)
	if !sc.next() {
		return s
	}
	// Most text has few findings, and fits in the first buffer. The second has
	// room for the worst that the rest can do.
	var usual, ample strings.Builder
	b := &usual
	b.Grow(len(s) + len(s)/8 + 4*maxGrowth)
	var buf [256]byte // gathers small pieces, which are slow to write one by one
	out, done := buf[:0], 0
	for more := true; more; more = sc.next() {
		if b == &usual {
			if size := b.Len() + len(out) + len(s) - done; size+growthBound(sc.text()) > b.Cap() {
				b = &ample
				b.Grow(size + growthBound(s[sc.start:]))
				b.WriteString(usual.String())
			}
		}
		if gap := s[done:sc.start]; len(out)+len(gap) < len(buf)/2 {
			out = append(out, gap...)
		} else {
			out = flush(b, out)
			b.WriteString(gap)
		}
		out = appendMarker(b, out, sc.text(), sc.class)
		done = sc.end
	}
	b.Write(out)
	b.WriteString(s[done:])
	return b.String()
}

// short is the size up to which setting up a scanner costs more than the scan.
const short = 128

// maxGrowth is the most bytes that marking adds for one character.
const maxGrowth = len("⟦U+0000⟧") - 1

// growthBound returns the most bytes that marking can add to s.
func growthBound(s string) (n int) {
	for i := range len(s) {
		if c := s[i]; c >= utf8.RuneSelf {
			n += maxGrowth / 2 // a character takes two such bytes, or more
		} else {
			n += maxGrowth * int(asciiProps[c]&invisible/invisible)
		}
	}
	return n
}

func flush(b *strings.Builder, out []byte) []byte {
	b.Write(out)
	return out[:0]
}

// appendMarker appends the replacement for text to out, which must be under half
// full. It flushes out to b rather than let it grow.
func appendMarker(b *strings.Builder, out []byte, text string, class Class) []byte {
	if class == Payload {
		out = append(out, opening...)
		out = strconv.AppendInt(out, int64(utf8.RuneCountInString(text)), 10)
		return append(out, countSuffix+closing...)
	}
	for i, r := range text {
		if cap(out)-len(out) < len("⟦U+10FFFF⟧") {
			out = flush(b, out)
		}
		switch {
		case class == InvalidUTF8:
			out = append(out, replacement...)
			continue
		case i == 0:
			out = append(out, opening+codePrefix...)
		default:
			out = append(out, " "+codePrefix...)
		}
		for d := hexWidth(r) - 1; d >= 4; d-- {
			out = append(out, hexDigits[r>>(4*d)&0xF])
		}
		out = append(out, hexDigits[r>>12&0xF], hexDigits[r>>8&0xF], hexDigits[r>>4&0xF], hexDigits[r&0xF])
	}
	if class == InvalidUTF8 {
		return out
	}
	return append(out, closing...)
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
