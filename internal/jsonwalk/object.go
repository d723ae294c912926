package jsonwalk

import (
	"encoding/json"
	"encoding/json/jsontext"
	"slices"
	"strings"
)

// A Member is a name and the JSON text of its value.
type Member struct{ Name, Value string }

// An Object is the members of a JSON object, in order.
type Object []Member

// ParseObject splits doc into members. It returns false if doc is no object.
func ParseObject(doc string) (Object, bool) {
	values, ok := split(doc, '{')
	object := make(Object, 0, len(values)/2)
	for pair := range slices.Chunk(values, 2) {
		object = append(object, Member{Unquote(pair[0]), pair[1]})
	}
	return object, ok
}

// ParseArray splits doc into elements. It returns false if doc is no array.
func ParseArray(doc string) ([]string, bool) { return split(doc, '[') }

func split(doc string, open byte) (values []string, ok bool) {
	if First(doc) != open {
		return nil, false
	}
	dec := lenientDecoder(doc)
	if _, err := dec.ReadToken(); err != nil {
		return nil, false
	}
	for byte(dec.PeekKind()) != open+2 { // '}' and ']' are two past their openers
		value, err := dec.ReadValue()
		if err != nil {
			return nil, false
		}
		end := int(dec.InputOffset())
		values = append(values, doc[end-len(value):end])
	}
	_, err := dec.ReadToken()
	if err != nil {
		return nil, false
	}
	return values, true
}

// lenient accepts what encoding/json and JSON.parse accept.
var lenient = []jsontext.Options{jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)}

func lenientDecoder(doc string) *jsontext.Decoder {
	return jsontext.NewDecoder(strings.NewReader(doc), lenient...)
}

// Valid reports whether a client would parse doc as JSON.
func Valid(doc string) bool { return jsontext.Value(doc).IsValid(lenient...) }

// Canonical returns doc with members sorted and spacing and escapes made
// uniform. Unlike RFC 8785 it leaves numbers as written, since that standard
// rounds them. Duplicate names and invalid Unicode are errors.
func Canonical(doc string) (string, error) {
	value := jsontext.Value(doc)
	err := value.Canonicalize(jsontext.CanonicalizeRawInts(false), jsontext.CanonicalizeRawFloats(false))
	return string(value), err
}

// Marshal returns v as the SDK would send it.
func Marshal(v any) (string, error) {
	if raw, ok := v.(json.RawMessage); ok && raw != nil {
		return string(raw), nil
	}
	data, err := json.Marshal(v)
	return string(data), err
}

// Get returns the value of the named member, or "".
func (o Object) Get(name string) string {
	for _, m := range slices.Backward(o) { // parsers keep the last duplicate
		if m.Name == name {
			return m.Value
		}
	}
	return ""
}

// Set replaces the value of the named member, or appends the member.
func (o *Object) Set(name, value string) {
	for i, m := range slices.Backward(*o) {
		if m.Name == name {
			(*o)[i].Value = value
			return
		}
	}
	*o = append(*o, Member{name, value})
}

// Delete removes the named members and reports whether there were any.
func (o *Object) Delete(names ...string) bool {
	before := len(*o)
	*o = slices.DeleteFunc(*o, func(m Member) bool { return slices.Contains(names, m.Name) })
	return len(*o) < before
}

// String returns the object as JSON.
func (o Object) String() string {
	parts := make([]string, 0, 4*len(o)+2)
	parts = append(parts, "{")
	for i, m := range o {
		if i > 0 {
			parts = append(parts, ",")
		}
		parts = append(parts, Quote(m.Name), ":", m.Value)
	}
	return strings.Join(append(parts, "}"), "")
}

// Array returns elements as a JSON array.
func Array(elements ...string) string { return "[" + strings.Join(elements, ",") + "]" }
