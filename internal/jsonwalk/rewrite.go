// Package jsonwalk edits JSON text in place, so that numbers, order and
// spacing stay as they were written.
package jsonwalk

import (
	"errors"
	"strconv"
	"strings"
)

// MaxDepth is the deepest nesting that Rewrite accepts.
const MaxDepth = 1000

// The errors of Rewrite.
var (
	ErrDepth  = errors.New("JSON is nested too deep")
	ErrSyntax = errors.New("malformed JSON")
)

// A Cursor stands on one string of a document.
type Cursor struct {
	// Raw is the text between the quotes, escapes included.
	Raw string
	// Value is the string that Raw spells. A lone surrogate is one invalid byte.
	Value string
	// IsKey tells a member's name from a value.
	IsKey bool

	doc        string
	start, end int // the string with its quotes; the walk resumes at end
	comma      int // the comma just before the current member, or -1
	path       []step
	out        strings.Builder
	copied     int // doc[:copied] is accounted for in out
}

type step struct {
	key    string
	index  int
	object bool
}

// Rewrite calls visit for each string in doc, names included, and returns doc
// with the edits that visit made. Without edits it returns doc itself.
//
// It is no validator: malformed JSON gives ErrSyntax or stays malformed.
func Rewrite(doc string, visit func(*Cursor) error) (string, error) {
	c := &Cursor{doc: doc, path: make([]step, 0, 4)}
	for i := 0; i < len(doc); i++ {
		switch doc[i] {
		case '{', '[':
			if len(c.path) == MaxDepth {
				return "", ErrDepth
			}
			c.IsKey, c.comma = doc[i] == '{', -1
			c.path = append(c.path, step{object: c.IsKey})
		case '}', ']':
			if len(c.path) == 0 {
				return "", ErrSyntax
			}
			c.path, c.IsKey = c.path[:len(c.path)-1], false
		case ',':
			if len(c.path) == 0 {
				return "", ErrSyntax
			}
			top := &c.path[len(c.path)-1]
			top.index++
			c.IsKey, c.comma = top.object, i
		case ':':
			c.IsKey = false
		case '"':
			if err := c.read(i); err != nil {
				return "", err
			}
			if err := visit(c); err != nil {
				return "", err
			}
			i = c.end - 1
		}
	}
	if c.copied == 0 {
		return doc, nil
	}
	c.out.WriteString(doc[c.copied:])
	return c.out.String(), nil
}

func (c *Cursor) read(start int) (err error) {
	c.start, c.end = start, stringEnd(c.doc, start)
	if c.end < 0 {
		return ErrSyntax
	}
	c.Raw = c.doc[start+1 : c.end-1]
	if c.Value, err = unescape(c.Raw); err != nil {
		return err
	}
	if c.IsKey {
		c.path[len(c.path)-1].key = c.Value
	}
	return nil
}

// Set replaces the string with value, if that differs.
func (c *Cursor) Set(value string) {
	if value != c.Value {
		c.cut(c.start+1, c.end-1, len(value)+len(c.Raw)-len(c.Value))
		writeEscaped(&c.out, value)
	}
}

// SetRaw replaces the text between the quotes, if it differs.
func (c *Cursor) SetRaw(raw string) {
	if raw != c.Raw {
		c.cut(c.start+1, c.end-1, len(raw))
		c.out.WriteString(raw)
	}
}

// cut copies the document up to from and skips to to. About n bytes will take
// the place of what was skipped.
func (c *Cursor) cut(from, to, n int) {
	if c.copied == 0 {
		c.out.Grow(len(c.doc) - (to - from) + n + len(c.doc)/32)
	}
	c.out.WriteString(c.doc[c.copied:from])
	c.copied = to
}

// DropMember removes the member whose name the cursor is on, if drop accepts
// its value. Only an object with no brace inside it is offered, which keeps a
// walk linear.
func (c *Cursor) DropMember(drop func(value string) bool) bool {
	rest, ok := strings.CutPrefix(trimLeft(c.doc[c.end:]), ":")
	if rest = trimLeft(rest); !ok || First(rest) != '{' {
		return false
	}
	n := strings.IndexAny(rest[1:], "{}") + 2
	if rest[n-1] != '}' || !Valid(rest[:n]) || !drop(rest[:n]) {
		return false
	}
	from, to := c.start, len(c.doc)-len(rest)+n
	if c.comma >= c.copied {
		from = c.comma
	} else if after, ok := strings.CutPrefix(trimLeft(c.doc[to:]), ","); ok {
		to = len(c.doc) - len(after)
	}
	c.cut(from, to, 0)
	c.end = to
	return true
}

// Within reports whether the current value is at or under the given path, in
// which "*" stands for any name or index.
func (c *Cursor) Within(path []string) bool {
	if len(path) > len(c.path) {
		return false
	}
	for i, want := range path {
		switch at := &c.path[i]; {
		case want == "*":
		case at.object && at.key != want, !at.object && strconv.Itoa(at.index) != want:
			return false
		}
	}
	return true
}

// SplitPointer returns the steps of a JSON Pointer (RFC 6901).
func SplitPointer(pointer string) []string {
	steps := strings.Split(pointer, "/")[1:]
	for i, s := range steps {
		steps[i] = strings.ReplaceAll(strings.ReplaceAll(s, "~1", "/"), "~0", "~")
	}
	return steps
}

// First returns the first byte of the value in doc, or 0.
func First(doc string) byte {
	if doc = trimLeft(doc); doc != "" {
		return doc[0]
	}
	return 0
}

func trimLeft(s string) string { return strings.TrimLeft(s, " \t\r\n") }
