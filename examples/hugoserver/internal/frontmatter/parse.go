// Package frontmatter reads a Hugo page as Hugo does, and edits it in place.
//
// An edit is spliced into the original bytes and parsed again. Comments, key
// order, line ends and a byte order mark stay, or the edit is refused.
//
// It edits top-level keys only, and takes Org mode front matter for body text.
package frontmatter

import (
	"bytes"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v4"
)

const maxSize = 128 << 10 // of the front matter alone

// A Format is the syntax of front matter.
type Format string

// The formats.
const (
	None Format = "none"
	YAML Format = "yaml"
	TOML Format = "toml"
	JSON Format = "json"
)

// A Document is a parsed page.
type Document struct {
	Format Format
	// Fields holds JSON values. Its keys are in lower case, since Hugo ignores case.
	Fields map[string]any
	Body   string

	opening, matter, closing string // with Body, the whole file
}

// Parse splits a page and decodes its front matter.
func Parse(text string) (Document, error) {
	if !utf8.ValidString(text) {
		return Document{}, errors.New("the file is not UTF-8; save it with that encoding")
	}
	d, err := split(text)
	if err != nil {
		return Document{}, err
	}
	if len(d.matter) > maxSize {
		return Document{}, errors.New("the front matter is larger than 128 KiB")
	}
	if d.Fields, err = decode(d.Format, d.matter); err != nil {
		return Document{}, fmt.Errorf("%s front matter: %w", strings.ToUpper(string(d.Format)), err)
	}
	return d, nil
}

// String returns the whole file.
func (d Document) String() string { return d.opening + d.matter + d.closing + d.Body }

// SameMatter reports whether two documents have the same front matter text.
func (d Document) SameMatter(other Document) bool { return d.matter == other.matter }

// Strings returns a field that is one value or a list of them, as text.
func (d Document) Strings(key string) (values []string) {
	list, ok := d.Fields[key].([]any)
	if !ok {
		list = []any{d.Fields[key]}
	}
	for _, v := range list {
		if v != nil {
			values = append(values, fmt.Sprint(v))
		}
	}
	return values
}

// Text returns a field as text, or "" if the page does not have it.
func (d Document) Text(key string) string { return strings.Join(d.Strings(key), ", ") }

// split follows Hugo's lexer: the first character that is not blank decides the
// format, and the first line that starts with the delimiter closes it.
func split(text string) (Document, error) {
	start := len(text) - len(strings.TrimLeft(text, "\ufeff \t\r\n"))
	var format Format
	var end, body int
	switch rest := text[start:]; {
	case strings.HasPrefix(rest, "{"):
		decoder := json.NewDecoder(strings.NewReader(rest))
		if err := decoder.Decode(new(json.RawMessage)); err != nil {
			return Document{}, fmt.Errorf("JSON front matter: %w", err)
		}
		format, end = JSON, start+int(decoder.InputOffset())
		body = pastLineEnd(text, end)
	case strings.HasPrefix(rest, "---"), strings.HasPrefix(rest, "+++"):
		delimiter := rest[:3]
		length := strings.Index(strings.ReplaceAll(rest, "\r", "\n"), "\n"+delimiter)
		if length < 0 {
			return Document{}, fmt.Errorf("the front matter has no closing %s", delimiter)
		}
		format, end = map[string]Format{"---": YAML, "+++": TOML}[delimiter], start+length+1
		start, body = pastLineEnd(text, start+3), pastLineEnd(text, end+3)
	case strings.HasPrefix(rest, "-"), strings.HasPrefix(rest, "+"):
		return Document{}, errors.New("front matter must open with --- or +++")
	default:
		rest = strings.TrimPrefix(text, "\ufeff")
		return Document{Format: None, opening: text[:len(text)-len(rest)], Body: rest}, nil
	}
	return Document{Format: format, opening: text[:start], matter: text[start:end], closing: text[end:body], Body: text[body:]}, nil
}

func pastLineEnd(text string, at int) int {
	return len(text) - len(strings.TrimPrefix(strings.TrimPrefix(text[at:], "\r"), "\n"))
}

func decode(format Format, matter string) (map[string]any, error) {
	var raw map[string]any
	var err error
	switch format {
	case YAML:
		var root yaml.Node
		if err = yaml.Unmarshal([]byte(matter), &root); err == nil {
			keepDatesAsWritten(&root)
			err = root.Decode(&raw)
		}
	case TOML:
		err = toml.Unmarshal([]byte(matter), &raw)
		if at, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := at.Position()
			err = fmt.Errorf("line %d: %w", line, err)
		}
	case JSON:
		decoder := json.NewDecoder(strings.NewReader(matter))
		decoder.UseNumber()
		err = decoder.Decode(&raw)
	}
	if err != nil {
		return nil, err
	}
	fields, budget := make(map[string]any, len(raw)), 8*maxSize
	for key, value := range raw {
		lower := strings.ToLower(key)
		if _, taken := fields[lower]; !taken || key != lower { // in Hugo, Title beats title
			fields[lower] = plain(value, 0, &budget)
		}
	}
	if budget < 0 {
		return nil, errors.New("it is nested over 100 deep, or its aliases expand to over 1 MiB")
	}
	return fields, nil
}

func keepDatesAsWritten(node *yaml.Node) {
	if node.Tag == "!!timestamp" {
		node.Tag = "!!str"
	}
	for _, child := range node.Content {
		keepDatesAsWritten(child)
	}
}

// plain returns value in types that JSON can hold, and takes its size off budget.
func plain(value any, depth int, budget *int) any {
	if *budget--; depth > 100 || *budget < 0 {
		*budget = -1
		return nil
	}
	switch v := value.(type) {
	case string:
		*budget -= len(v)
	case []any:
		for i := range v {
			v[i] = plain(v[i], depth+1, budget)
		}
	case map[string]any:
		for key := range v {
			*budget -= len(key)
			v[key] = plain(v[key], depth+1, budget)
		}
	case map[any]any:
		object := make(map[string]any, len(v))
		for key := range v {
			object[fmt.Sprint(key)] = v[key]
		}
		return plain(object, depth, budget)
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return fmt.Sprint(v)
		}
	case encoding.TextMarshaler: // TOML's dates and times
		text, _ := v.MarshalText()
		return string(text)
	}
	return value
}

// asJSON spells a decoded value. Equal values have equal spellings.
func asJSON(value any) string {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // an empty spelling fails the check after the edit
	return strings.TrimSpace(b.String())
}
