package confirm

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/mcpcordon/mcpcordon/internal/jsonwalk"
)

// prepare settles the arguments, so that the rule, the person and the handler
// all see the same ones. The SDK matches names exactly and applies defaults for
// a typed handler; a raw handler gets no defaults, and encoding/json ignores
// letter case. So unclear names are refused, and for a rule that reads the
// arguments, and only then, the defaults are written in.
func (a *attempt) prepare() (err error) {
	if a.canonical != "" {
		return nil
	}
	text := string(a.params.Arguments)
	if first := jsonwalk.First(text); first == 0 || first == 'n' {
		text = "{}"
	}
	object, ok := jsonwalk.ParseObject(text)
	if _, err := jsonwalk.Canonical(text); !ok || err != nil {
		return errNotObject
	}
	schema := a.inputSchema()
	a.schema = schema
	if name := a.rule.Declared; name != "" {
		a.declared = object.Get(name) == "true" // before defaults, which are no decision
		if schema.Properties[name] == nil && object.Delete(name) {
			text = object.String()
		}
	}

	var values map[string]any
	if err := decode([]byte(text), &values); err != nil {
		return errNotObject
	}
	// A person is shown both of two undeclared names, unless there are too many.
	if unclearNames(values, schema, a.rule.readsArguments() || len(values) > extraLimit) {
		return errNameCase
	}
	if a.rule.readsArguments() {
		if text, err = withDefaults(text, schema); err != nil {
			return err
		}
	}
	a.params.Arguments = json.RawMessage(text)
	a.canonical, err = jsonwalk.Canonical(text)
	return err
}

// inputSchema returns the tool's schema as the SDK reads it. One that the SDK
// cannot read belongs to a raw handler, and counts as empty.
func (a *attempt) inputSchema() *jsonschema.Schema {
	if a.tool == nil {
		return &jsonschema.Schema{}
	}
	if schema, ok := a.tool.InputSchema.(*jsonschema.Schema); ok && schema != nil {
		return schema
	}
	var schema jsonschema.Schema
	if doc, err := jsonwalk.Marshal(a.tool.InputSchema); err != nil || json.Unmarshal([]byte(doc), &schema) != nil {
		return &jsonschema.Schema{}
	}
	return &schema
}

// withDefaults returns text, an object, with defaults written in.
func withDefaults(text string, schema *jsonschema.Schema) (string, error) {
	var values map[string]any
	if err := decode([]byte(text), &values); err != nil {
		return "", errNotObject
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return text, nil // the SDK accepts such a schema only for a raw handler
	}
	before := count(values)
	if err := resolved.ApplyDefaults(&values); err != nil {
		return "", fmt.Errorf("applying schema defaults: %w", err)
	}
	if count(values) == before {
		return text, nil
	}
	return jsonwalk.Marshal(values)
}

// count returns the number of members in value and in the objects nested in it.
func count(value any) int {
	object, _ := value.(map[string]any)
	n := len(object)
	for _, member := range object {
		n += count(member)
	}
	return n
}

// unclearNames reports whether a decoder that ignores letter case would read
// value differently: a name differs only by case from a declared one or, if
// undeclared is set, from any other. The keys of a declared map are data.
func unclearNames(value any, schema *jsonschema.Schema, undeclared bool) bool {
	if schema == nil {
		schema = &jsonschema.Schema{}
	}
	switch value := value.(type) {
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return unclearNames(item, schema.Items, undeclared) })
	case map[string]any:
		fold := func(name string) string { return strings.ToUpper(strings.ToLower(name)) }
		isMap := schema.Properties == nil && schema.AdditionalProperties != nil
		seen := map[string]bool{}
		for name := range schema.Properties {
			seen[fold(name)] = true
		}
		for name, member := range value {
			child := schema.Properties[name]
			if child == nil {
				if seen[fold(name)] && !isMap {
					return true
				}
				seen[fold(name)], child = undeclared, schema.AdditionalProperties
			}
			if unclearNames(member, child, undeclared) {
				return true
			}
		}
	}
	return false
}

// Decode stores the arguments in the value that v points to, as encoding/json
// does, with numbers of unknown type as [json.Number]. It fails if an argument
// matches a field of v only when letter case is ignored.
func (c Call) Decode(v any) error {
	if err := decode(c.Arguments, v); err != nil {
		return fmt.Errorf("invalid arguments: %w", err)
	}
	fields, err := jsonschema.ForType(reflect.TypeOf(v).Elem(), &jsonschema.ForOptions{IgnoreInvalidTypes: true})
	if err != nil {
		return fmt.Errorf("confirm: decode into a struct with only the fields that the rule needs: %w", err)
	}
	var values any
	if err := decode(c.Arguments, &values); err != nil {
		return fmt.Errorf("invalid arguments: %w", err)
	}
	if unclearNames(values, fields, false) {
		return errNameCase
	}
	return nil
}

func decode(data []byte, v any) error {
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.UseNumber()
	return dec.Decode(v)
}
