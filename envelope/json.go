package envelope

import (
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/mcpcordon/mcpcordon/internal/jsonwalk"
	"github.com/mcpcordon/mcpcordon/provenance"
	"github.com/mcpcordon/mcpcordon/sanitize"
)

// A jsonRole is how a piece of JSON reaches its reader.
type jsonRole int

const (
	// asData is parsed by the client, so its strings are cleaned as decoded.
	asData jsonRole = iota
	// asStructured is asData that may gain a _provenance member.
	asStructured
	// asText is read as written, and may be a file that will be written back.
	// Its escapes are visible already.
	asText
)

// json cleans the strings of doc, whose length has been counted.
func (c *cleaner) json(doc string, p *policy, role jsonRole) string {
	keys := keyNamer{doc: doc}
	out, err := jsonwalk.Rewrite(doc, func(at *jsonwalk.Cursor) error {
		if c.trusted {
			return nil
		}
		how := provenance.Mark
		if !at.IsKey {
			how = p.cleaningAt(at)
		}
		if role == asText && how == provenance.Mark && len(at.Raw) != len(at.Value) {
			raw := c.record(at.Raw, markEscaped(at.Raw, at.Value))
			if at.IsKey && raw != at.Raw {
				raw += keys.suffix(at.Value, jsonwalk.Unquote(`"`+raw+`"`))
			}
			at.SetRaw(raw)
			return c.err
		}
		if !at.IsKey {
			at.Set(c.apply(how, at.Value))
			return c.err
		}
		name := c.record(at.Value, markKey(at.Value))
		if name != at.Value {
			name += keys.suffix(at.Value, name)
		}
		if role == asStructured {
			name = shiftKey(name)
		}
		at.Set(name)
		return c.err
	})
	if err != nil {
		c.fail(err)
		return "null"
	}
	return out
}

// markEscaped is sanitize.Mark for the text of a JSON string that has escapes.
// It judges the decoded value, and leaves each escape in place unless it is
// part of a plane 14 payload or opens a look-alike.
func markEscaped(raw, value string) string {
	findings := sanitize.Find(value)
	if findings == nil {
		return raw
	}
	var b strings.Builder
	b.Grow(len(raw))
	done := 0
	for _, f := range findings {
		before := jsonwalk.RawLen(raw, f.Offset-done)
		end := before + jsonwalk.RawLen(raw[before:], len(f.Text))
		b.WriteString(raw[:before])
		switch {
		case f.Class == sanitize.LookAlike:
			b.WriteString("⟦U+27E6⟧")
		case strings.ContainsFunc(f.Text, func(r rune) bool { return r>>16 == 14 }):
			b.WriteString(markRun(f.Text))
		default:
			markLiterals(&b, raw[before:end])
		}
		raw, done = raw[end:], f.Offset+len(f.Text)
	}
	b.WriteString(raw)
	return b.String()
}

// markLiterals marks the characters of a hidden run that are not escapes.
func markLiterals(b *strings.Builder, run string) {
	for run != "" {
		_, width := jsonwalk.Escape(run)
		if width > 0 {
			b.WriteString(run[:width])
		} else {
			literal, _, _ := strings.Cut(run, `\`)
			b.WriteString(markRun(literal))
			width = len(literal)
		}
		run = run[width:]
	}
}

// markRun marks hidden characters with no context that could keep them.
func markRun(run string) string { return sanitize.Mark(" " + run)[1:] }

// markKey marks a member's name, where a BOM could only disguise another name.
func markKey(name string) string {
	if strings.HasPrefix(name, bom) {
		return markRun(name)
	}
	return sanitize.Mark(name)
}

// A keyNamer keeps names distinct where marking loses what told them apart:
// two payloads of one length, or two invalid bytes.
type keyNamer struct {
	doc      string
	taken    map[string]bool   // every name that the document will hold
	suffixes map[string]string // by original name
	counts   map[string]int    // by marked name
}

// suffix returns what to append to marked, the new form of name: "", " (2)"...
func (k *keyNamer) suffix(name, marked string) string {
	if !lossy(name, marked) {
		return ""
	}
	if k.taken == nil {
		k.taken, k.suffixes, k.counts = map[string]bool{}, map[string]string{}, map[string]int{}
		_, _ = jsonwalk.Rewrite(k.doc, func(at *jsonwalk.Cursor) error { // the caller's walk reports errors
			if at.IsKey {
				if marked := markKey(at.Value); !lossy(at.Value, marked) {
					k.taken[marked] = true
				}
			}
			return nil
		})
	}
	suffix, seen := k.suffixes[name]
	if !seen {
		for k.taken[marked+suffix] {
			k.counts[marked]++
			suffix = " (" + strconv.Itoa(k.counts[marked]+1) + ")"
		}
		k.taken[marked+suffix], k.suffixes[name] = true, suffix
	}
	return suffix
}

func lossy(name, marked string) bool {
	return placeholders(marked) > placeholders(name) || !utf8.ValidString(name)
}
