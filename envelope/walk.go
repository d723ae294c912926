package envelope

import (
	"encoding/json"
	"reflect"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpcordon/mcpcordon/internal/jsonwalk"
)

// A rewriter changes text in one direction: a cleaner outwards, a restorer
// inwards. It keeps its first error.
type rewriter interface {
	name(s string) string     // an identifier, or any other short text
	block(s string) string    // the body of a content block or resource
	openJSON(s string) string // a value that the protocol leaves open
	binary(size int)
	fail(err error)
}

// opaque lists the fields that one side must get back exactly as it sent them,
// and that no model reads.
var opaque = map[string]bool{
	"RequestState": true, "NextCursor": true, "ProgressToken": true, "ElicitationID": true, "RequestID": true,
}

// rewrite returns a copy of v, a value of the SDK, with all its text rewritten.
// It goes by reflection so that a field which the SDK adds later is covered too.
func rewrite[T any](r rewriter, v T) T {
	w := walker{rewriter: r}
	w.walk(reflect.ValueOf(&v).Elem(), "")
	return v
}

type walker struct {
	rewriter
	depth int
}

// walk rewrites v in place, after copying whatever v shares with the original.
func (w *walker) walk(v reflect.Value, field string) {
	switch v.Kind() {
	case reflect.String:
		if field == "Text" {
			v.SetString(w.block(v.String()))
		} else {
			v.SetString(w.name(v.String()))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if !v.Field(i).CanSet() {
				continue
			}
			if name := v.Type().Field(i).Name; !opaque[name] {
				w.walk(v.Field(i), name)
			}
		}
	case reflect.Pointer, reflect.Interface, reflect.Slice, reflect.Map:
		if v.IsNil() {
			return
		}
		if w.depth++; w.depth > jsonwalk.MaxDepth {
			w.fail(jsonwalk.ErrDepth)
			return // with depth left high, which ends a cycle of any width
		}
		w.reference(v)
		if w.depth <= jsonwalk.MaxDepth {
			w.depth--
		}
	}
}

func (w *walker) reference(v reflect.Value) {
	switch value := v.Addr().Interface().(type) {
	case *[]byte:
		w.binary(len(*value))
	case *any:
		if doc, changed := w.open(*value); changed {
			*value = json.RawMessage(doc)
		}
	case *json.RawMessage:
		if doc, changed := w.open(*value); changed {
			*value = json.RawMessage(doc)
		}
	case *mcp.Meta:
		*value = w.members(*value)
	case *map[string]any:
		*value = w.members(*value)
	case *map[string]string:
		if doc, changed := w.open(*value); changed {
			*value = nil
			w.fail(json.Unmarshal([]byte(doc), value))
		}
	default:
		w.container(v)
	}
}

func (w *walker) container(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(w.copyOf(v.Elem()).Addr())
	case reflect.Interface:
		v.Set(w.copyOf(v.Elem()))
	case reflect.Slice:
		out := reflect.MakeSlice(v.Type(), v.Len(), v.Len())
		reflect.Copy(out, v)
		for i := range out.Len() {
			w.walk(out.Index(i), "")
		}
		v.Set(out)
	case reflect.Map: // input requests and responses, whose keys are opaque
		out := reflect.MakeMapWithSize(v.Type(), v.Len())
		for key, value := range v.Seq2() {
			out.SetMapIndex(key, w.copyOf(value))
		}
		v.Set(out)
	}
}

func (w *walker) copyOf(v reflect.Value) reflect.Value {
	out := reflect.New(v.Type()).Elem()
	out.Set(v)
	w.walk(out, "")
	return out
}

func (w *walker) open(v any) (doc string, changed bool) {
	before, err := jsonwalk.Marshal(v)
	if err != nil {
		w.fail(errNotJSON)
		return "", false
	}
	doc = w.openJSON(before)
	return doc, doc != before
}

func (w *walker) members(m map[string]any) map[string]any {
	doc, changed := w.open(m)
	if !changed {
		return m
	}
	members, _ := jsonwalk.ParseObject(doc)
	out := make(map[string]any, len(members))
	for _, member := range members {
		value, ok := m[member.Name]
		if before, _ := jsonwalk.Marshal(value); !ok || before != member.Value {
			dec := json.NewDecoder(strings.NewReader(member.Value))
			dec.UseNumber()
			value = nil
			w.fail(dec.Decode(&value))
		}
		out[member.Name] = value
	}
	return out
}
