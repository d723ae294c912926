package sanitize

import (
	"errors"
	"strings"
	"unicode/utf8"
)

// These messages reach models, and must not themselves read as markers.
var (
	errPlaceholder = errors.New(`sanitize: the text holds a placeholder ("N hidden" in double brackets) for hidden text that was withheld and cannot be restored; deleting the placeholder discards the hidden text`)
	errPayload     = errors.New("sanitize: markers in the text would restore to a hidden payload; remove them")
	errForeign     = errors.New("sanitize: a marker in the text does not name a hidden character; write the character itself, or write the opening bracket as a marker for U+27E6 to keep the text as it stands")
)

// markedBracket is the body of the marker that disarms a look-alike.
const markedBracket = codePrefix + "27E6"

// Restore undoes [Mark]: it turns each marker in s back into the characters that
// it names, and leaves the rest as it is. Text with no marker is returned with
// no allocation.
//
// It yields only what Mark spells out, and returns an error for
//
//   - a placeholder, since the text that it stands for was withheld;
//   - a marker that Mark never writes, such as one for a visible character;
//   - markers that would make a [Payload], whether alone, side by side, or next
//     to hidden characters that s holds unmarked.
//
// The errors quote nothing from s.
func Restore(s string) (string, error) {
	at, body, size := nextMarker(s, 0)
	if size == 0 {
		return s, nil
	}
	var b strings.Builder
	b.Grow(len(s))
	var chain tally // the markers since the last other text
	done, touches := 0, false
	for ; size > 0; at, body, size = nextMarker(s, done) {
		if at > done || body == markedBracket {
			chain = tally{}
		}
		b.WriteString(s[done:at])
		if err := writeRestored(&b, body, &chain); err != nil {
			return "", err
		}
		done = at + size
		prev, _ := last(s[:at])
		next, _ := first(s[done:])
		touches = touches || (prev|next)&invisible != 0
	}
	b.WriteString(s[done:])
	if touches && joinsPayload(s, b.String()) {
		return "", errPayload
	}
	return b.String(), nil
}

// nextMarker finds the first marker or placeholder at or after s[i]. The size
// is zero if there is none.
func nextMarker(s string, i int) (at int, body string, size int) {
	for {
		n := strings.Index(s[i:], opening)
		if n < 0 {
			return 0, "", 0
		}
		i += n
		if body, size = readMarker(s[i:]); size > 0 {
			return i, body, size
		}
		i += len(opening)
	}
}

// writeRestored writes the characters that the body of a marker names.
func writeRestored(b *strings.Builder, body string, chain *tally) error {
	if body == markedBracket {
		b.WriteString(opening)
		return nil
	}
	if strings.HasSuffix(body, countSuffix) {
		return errPlaceholder
	}
	for body != "" {
		r, n := readCode(body)
		if r > utf8.MaxRune || propsOf(r)&invisible == 0 || n != len(codePrefix)+hexWidth(r) {
			return errForeign
		}
		chain.add(propsOf(r))
		b.WriteRune(r)
		body = strings.TrimPrefix(body[n:], " ")
	}
	if chain.class() == Payload {
		return errPayload
	}
	return nil
}

// joinsPayload reports whether a marker of s became part of a payload in
// restored. A payload that s spells out by itself is none of Restore's doing.
func joinsPayload(s, restored string) bool {
	read, written := 0, 0 // corresponding offsets in s and restored
	at, body, size := nextMarker(s, 0)
	for sc := newScanner(restored, &marking); sc.next(); {
		if sc.class != Payload {
			continue
		}
		for size > 0 && written+at-read < sc.end {
			written += at - read + restoredSize(body)
			if written > sc.start {
				return true
			}
			read = at + size
			at, body, size = nextMarker(s, read)
		}
	}
	return false
}

func restoredSize(body string) (size int) {
	for code := range strings.SplitSeq(body, " ") {
		r, _ := readCode(code)
		size += utf8.RuneLen(r)
	}
	return size
}
