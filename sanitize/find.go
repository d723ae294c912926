package sanitize

import (
	"strconv"
	"strings"
)

// A Finding is one stretch of text that [Mark] replaces.
type Finding struct {
	// Offset is the position of the stretch, in bytes.
	Offset int
	// Text is the stretch itself. It is hostile: print it with %+q.
	Text  string
	Class Class
}

// A Class says what a [Finding] holds. A run of mixed characters has the first
// class in this list that fits any of them.
type Class uint8

const (
	// Payload is a run that can carry a message, and that Mark withholds: it
	// has a character of plane 14, or more than 8 characters that are neither
	// controls nor private use.
	Payload Class = iota + 1
	// Bidi is a run with a character that changes the direction of text.
	Bidi
	// Invisible is a run with any other hidden character that is neither a
	// control nor private use, such as a zero-width space or a soft hyphen.
	Invisible
	// Control is a run with a control character, such as NUL, ESC or a lone CR.
	Control
	// PrivateUse is a run of private-use characters, as icon fonts have.
	PrivateUse
	// LookAlike is the opening bracket of text that reads as a marker or a
	// placeholder.
	LookAlike
	// InvalidUTF8 is a stretch of bytes that are not UTF-8.
	InvalidUTF8
)

var classNames = [...]string{
	Payload:     "payload",
	Bidi:        "bidi control",
	Invisible:   "invisible",
	Control:     "control",
	PrivateUse:  "private use",
	LookAlike:   "marker look-alike",
	InvalidUTF8: "invalid UTF-8",
}

// String returns a short name for people to read, such as "private use".
func (c Class) String() string {
	if c == 0 || int(c) >= len(classNames) {
		return "Class(" + strconv.Itoa(int(c)) + ")"
	}
	return classNames[c]
}

// Find lists the stretches of s that [Mark] replaces, in order. It returns nil
// if Mark leaves s as it is.
func Find(s string) []Finding {
	var found []Finding
	for f := next(s, 0); f.Class != 0; f = next(s, f.end()) {
		found = append(found, f)
	}
	return found
}

func (f Finding) end() int { return f.Offset + len(f.Text) }

const bom = "\uFEFF"

// next returns the first finding at or after s[i], or the zero Finding.
func next(s string, i int) Finding {
	if i == 0 && strings.HasPrefix(s, bom) {
		i = len(bom)
	}
	for i < len(s) {
		p, n := first(s[i:])
		switch {
		case p&invisible != 0:
			if k := kept(s, i, n, p); k > 0 {
				n = k
				break
			}
			return hiddenRun(s, i, n, p)
		case p == malformed:
			end := i
			for ; p == malformed; p, _ = first(s[end:]) {
				end++
			}
			return Finding{i, s[i:end], InvalidUTF8}
		case p&bracket != 0:
			if _, size := readMarker(s[i:]); size > 0 {
				return Finding{i, s[i : i+n], LookAlike}
			}
		}
		i += n
	}
	return Finding{}
}

// hiddenRun returns the run that starts with the hidden character at s[start].
func hiddenRun(s string, start, n int, p props) Finding {
	var t tally
	for end := start; ; {
		t.add(p)
		end += n
		if p, n = first(s[end:]); p&invisible == 0 || kept(s, end, n, p) > 0 {
			return Finding{start, s[start:end], t.class()}
		}
	}
}

// maxSpelled is the most characters, other than controls and private use, that
// a run can have without being a payload.
const maxSpelled = 8

// A tally classifies a run of hidden characters.
type tally struct {
	seen    props
	carried int // characters that count towards maxSpelled
}

func (t *tally) add(p props) {
	t.seen |= p
	if p&(control|privateUse) == 0 {
		t.carried++
	}
}

func (t tally) class() Class {
	switch {
	case t.seen&plane14 != 0 || t.carried > maxSpelled:
		return Payload
	case t.seen&bidiControl != 0:
		return Bidi
	case t.carried > 0:
		return Invisible
	case t.seen&control != 0:
		return Control
	}
	return PrivateUse
}
