package sanitize

import "strconv"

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
	sc := newScanner(s, &marking)
	ahead, n := sc, 0
	for ahead.next() {
		n++
	}
	if n == 0 {
		return nil
	}
	found := make([]Finding, 0, n)
	for sc.next() {
		found = append(found, sc.finding())
	}
	return found
}

// AddsPayload reports whether after holds a [Payload] that before does not, or
// holds one more often. A tool that stores text can refuse such an edit, and
// still accept one that leaves an old payload where it was.
func AddsPayload(before, after string) bool {
	count := map[string]int{}
	for sc := newScanner(before, &marking); sc.next(); {
		if sc.class == Payload {
			count[sc.text()]++
		}
	}
	for sc := newScanner(after, &marking); sc.next(); {
		if sc.class == Payload {
			if count[sc.text()]--; count[sc.text()] < 0 {
				return true
			}
		}
	}
	return false
}

const bom = "\uFEFF"

// A scanner walks a string, and passes over what its automaton vouches for.
type scanner struct {
	s      string
	fast   *automaton
	slow   int // the automaton is not asked again before this offset
	linger int // how far past the latest stop that is
	rtl    rtlSearch

	// The latest finding is s[start:end].
	start, end int
	class      Class
}

func newScanner(s string, fast *automaton) scanner { return scanner{s: s, fast: fast} }

// skip returns the offset of the next character, from s[i] on, that needs a
// closer look.
func (sc *scanner) skip(i int) int {
	if i < sc.slow {
		return i
	}
	return sc.leap(i)
}

func (sc *scanner) text() string { return sc.s[sc.start:sc.end] }

func (sc *scanner) finding() Finding { return Finding{sc.start, sc.text(), sc.class} }

// next moves to the next finding, and reports whether there is one.
func (sc *scanner) next() bool {
	s := sc.s
	for i := sc.skip(sc.end); i < len(s); i = sc.skip(i) {
		p, n := first(s[i:])
		switch {
		case p&invisible != 0:
			if k := sc.kept(i, n, p); k > 0 {
				n = k
			} else if i > 0 || s[:n] != bom {
				sc.readRun(i, n, p)
				return true
			}
		case p == malformed:
			end := i
			for ; p == malformed; p, _ = first(s[end:]) {
				end++
			}
			sc.start, sc.end, sc.class = i, end, InvalidUTF8
			return true
		case p&bracket != 0:
			if _, size := readMarker(s[i:]); size > 0 {
				sc.start, sc.end, sc.class = i, i+n, LookAlike
				return true
			}
		}
		i += n
	}
	return false
}

// readRun makes a finding of the run that starts with the hidden character at
// s[start].
func (sc *scanner) readRun(start, n int, p props) {
	var t tally
	for end := start; ; {
		t.add(p)
		end += n
		if p, n = first(sc.s[end:]); p&invisible == 0 || sc.kept(end, n, p) > 0 {
			sc.start, sc.end, sc.class = start, end, t.class()
			return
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
