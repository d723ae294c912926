package toolregistry

import (
	"cmp"
	"encoding/json"
	"encoding/json/jsontext"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/mcpcordon/mcpcordon/sanitize"
)

// A Kind says what happened to a tool, or to the instructions.
type Kind string

// The kinds of [Change].
const (
	Added   Kind = "added"
	Removed Kind = "removed"
	Changed Kind = "changed"
)

// A Change is one added tool, one removed tool or one changed field. Its text
// is the server's, unaltered: show it to a person through its String method.
type Change struct {
	Kind Kind `json:"kind"`
	// Tool is empty for a change to the instructions.
	Tool string `json:"tool,omitempty"`
	// Field is a JSON Pointer into a changed tool's definition, such as
	// "/annotations/readOnlyHint", or else "/instructions".
	Field string `json:"field,omitempty"`
	// Old and New are the values of the field, or the definition of an added or
	// removed tool. Each is nil on the side that has none.
	Old json.RawMessage `json:"old,omitempty"`
	New json.RawMessage `json:"new,omitempty"`
}

// A Diff lists changed annotations first, then the instructions and other
// changed fields, then added tools, then removed ones.
type Diff []Change

// Compare returns what changed from before to after. It is empty exactly when
// their digests are equal. A nil snapshot has no tools and no instructions.
func Compare(before, after *Snapshot) Diff {
	before, after = orEmpty(before), orEmpty(after)
	var diff Diff
	if before.instructions != after.instructions {
		diff = append(diff, Change{Changed, "", "/instructions", encode(before.instructions), encode(after.instructions)})
	}
	for _, name := range after.names {
		was, existed := before.tools[name]
		switch is := after.tools[name]; {
		case !existed:
			diff = append(diff, Change{Kind: Added, Tool: name, New: slices.Clone(is.definition)})
		case was.digest != is.digest:
			diff = append(diff, compareTool(name, was.definition, is.definition)...)
		}
	}
	for _, name := range before.names {
		if _, exists := after.tools[name]; !exists {
			diff = append(diff, Change{Kind: Removed, Tool: name, Old: slices.Clone(before.tools[name].definition)})
		}
	}
	slices.SortStableFunc(diff, func(a, b Change) int { return cmp.Compare(a.rank(), b.rank()) })
	return diff
}

// Fuller returns whichever of two listings of one server has all that the other
// has, unchanged, or nil if neither does.
func Fuller(a, b *Snapshot) *Snapshot {
	only := func(kind Kind) bool {
		return !slices.ContainsFunc(Compare(a, b), func(c Change) bool { return c.Kind != kind })
	}
	switch {
	case only(Removed):
		return a
	case only(Added):
		return b
	}
	return nil
}

func (c Change) rank() int {
	if strings.HasPrefix(c.Field, "/annotations/") {
		return -1
	}
	return slices.Index([]Kind{Changed, Added, Removed}, c.Kind)
}

// String returns the changes, one after another.
func (d Diff) String() string {
	var text strings.Builder
	for _, change := range d {
		text.WriteString(change.String())
	}
	return text.String()
}

// String returns a heading, then a line for the old value and one for the new.
// It is safe for a terminal: text from the server is quoted as JSON, with its
// hidden characters marked by [sanitize.Mark].
func (c Change) String() string {
	text := fmt.Sprintf("%s tool %s", c.Kind, encode(c.Tool))
	if c.Tool == "" {
		text = string(c.Kind) + " instructions"
	} else if c.Field != "" {
		text += fmt.Sprintf(" at %s", encode(c.Field))
	}
	text += "\n"
	if c.Old != nil || c.Kind == Changed {
		text += "  - " + cmp.Or(string(c.Old), "(absent)") + "\n"
	}
	if c.New != nil || c.Kind == Changed {
		text += "  + " + cmp.Or(string(c.New), "(absent)") + "\n"
	}
	return sanitize.Mark(text)
}

// absent stands for a member that one side lacks, where nil stands for null.
type absent struct{}

// encode returns the canonical form of a decoded JSON value.
func encode(v any) json.RawMessage {
	if v == (absent{}) {
		return nil
	}
	data, _ := canonical(v) // What was decoded from JSON can be encoded.
	return data
}

func compareTool(name string, before, after []byte) Diff {
	var was, is map[string]any
	// Definitions are JSON objects.
	_ = json.Unmarshal(before, &was)
	_ = json.Unmarshal(after, &is)
	var diff Diff
	for _, key := range keysOf(was, is) {
		d := differ{tool: name, path: []string{key}}
		d.walk(member(was, key), member(is, key))
		if d.spent > maxPathBytes {
			d = differ{tool: name, path: []string{key}}
			d.report(member(was, key), member(is, key))
		}
		diff = append(diff, d.changes...)
	}
	return diff
}

// maxPathBytes bounds the paths reported within one member of a definition.
// Past it the member is reported whole, since every path repeats its prefix.
const maxPathBytes = 64 << 10

type differ struct {
	tool    string
	path    []string
	spent   int
	changes Diff
}

func (d *differ) walk(was, is any) {
	if d.spent > maxPathBytes {
		return
	}
	descend := func(token string, was, is any) {
		d.path = append(d.path, token)
		d.walk(was, is)
		d.path = d.path[:len(d.path)-1]
	}
	wasObject, _ := was.(map[string]any)
	isObject, _ := is.(map[string]any)
	wasArray, _ := was.([]any)
	isArray, _ := is.([]any)
	switch {
	case wasObject != nil && isObject != nil:
		for _, key := range keysOf(wasObject, isObject) {
			descend(key, member(wasObject, key), member(isObject, key))
		}
	case len(wasArray) > 0 && len(wasArray) == len(isArray):
		for i := range wasArray {
			descend(strconv.Itoa(i), wasArray[i], isArray[i])
		}
	case !reflect.DeepEqual(was, is):
		d.report(was, is)
	}
}

func (d *differ) report(was, is any) {
	var field jsontext.Pointer
	for _, token := range d.path {
		field = field.AppendToken(token)
	}
	d.spent += len(field)
	d.changes = append(d.changes, Change{Changed, d.tool, string(field), encode(was), encode(is)})
}

func keysOf(a, b map[string]any) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

func member(object map[string]any, key string) any {
	if value, ok := object[key]; ok {
		return value
	}
	return absent{}
}
