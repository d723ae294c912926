package envelope

import (
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/mcpcordon/mcpcordon/internal/jsonwalk"
	"github.com/mcpcordon/mcpcordon/sanitize"
)

// What this file does to a schema is a stored format: users pin digests over it.

// blockers are the keywords that could reject an object for one more member,
// even though "properties" declares it.
var blockers = []string{
	"$ref", "$dynamicRef", "allOf", "anyOf", "oneOf", "not", "if", "const", "enum",
	"maxProperties", "propertyNames", "patternProperties", "dependentSchemas", "dependencies",
}

// admitsMember reports whether the _provenance member can be declared in schema.
func admitsMember(schema any) bool {
	if schema == nil {
		return true
	}
	// This runs on every call, so the SDK's own type is read without marshalling.
	if s, ok := schema.(*jsonschema.Schema); ok && s != nil && s.Type == "object" && s.Extra == nil &&
		s.Ref == "" && s.DynamicRef == "" && s.AllOf == nil && s.AnyOf == nil && s.OneOf == nil && s.Not == nil &&
		s.If == nil && s.Const == nil && s.Enum == nil && s.MaxProperties == nil && s.PropertyNames == nil &&
		s.PatternProperties == nil && s.DependentSchemas == nil && s.DependencySchemas == nil && s.DependencyStrings == nil {
		return true
	}
	doc, _ := jsonwalk.Marshal(schema)
	root, ok := jsonwalk.ParseObject(doc)
	if kind := root.Get("type"); !ok || kind != "" && !strings.Contains(kind, `"object"`) {
		return false
	}
	return !slices.ContainsFunc(root, func(m jsonwalk.Member) bool { return slices.Contains(blockers, m.Name) })
}

// advertise returns a schema that accepts whatever schema accepts, both as it
// is and once it has been cleaned and labelled.
func advertise(schema string, usesText, declareMember bool) string {
	r := relaxer{usesText: usesText, moved: map[string]bool{}}
	out := r.schema(schema)
	if r.exact && (r.relaxed || usesText) {
		// A looser subschema is a stricter one under "not", "if" and "oneOf".
		r = relaxer{usesText: usesText, dropExact: true, moved: map[string]bool{}}
		out = r.schema(schema)
	}
	root, ok := jsonwalk.ParseObject(out)
	if !ok {
		return out
	}
	if r.brokeRef() {
		root = slices.DeleteFunc(root, func(m jsonwalk.Member) bool { return m.Name != "type" })
	}
	if declareMember {
		properties, _ := jsonwalk.ParseObject(root.Get("properties"))
		declared := memberSchema
		if own := properties.Get(member); own != "" { // as a trusted result still has it
			declared = `{"anyOf":` + jsonwalk.Array(memberSchema, own) + "}"
		}
		properties.Set(member, declared)
		root.Set("properties", properties.String())
	}
	return root.String()
}

// A relaxer drops the constraints that cleaning can break.
type relaxer struct {
	usesText  bool
	dropExact bool

	relaxed bool            // a constraint was dropped
	exact   bool            // a keyword depends on a subschema failing
	moved   map[string]bool // the names whose subschemas are gone from their place
	refs    []string
}

func (r *relaxer) schema(doc string) string {
	s, ok := jsonwalk.ParseObject(doc)
	if !ok {
		return doc
	}
	r.dropStringConstraints(&s)
	r.dropExactKeywords(&s)
	for i, m := range s {
		switch m.Name {
		case "$ref", "$dynamicRef":
			r.refs = append(r.refs, jsonwalk.Unquote(m.Value))
		case "properties", "$defs", "definitions", "dependentSchemas", "dependencies":
			if children, ok := jsonwalk.ParseObject(m.Value); ok {
				for j := range children {
					children[j].Value = r.schema(children[j].Value)
					if name := children[j].Name; markKey(name) != name {
						r.moved[name] = true
					}
				}
				s[i].Value = children.String()
			}
		case "allOf", "anyOf", "oneOf", "not", "if", "then", "else", "items", "prefixItems", "additionalItems",
			"unevaluatedItems", "contains", "additionalProperties", "unevaluatedProperties", "propertyNames":
			if children, ok := jsonwalk.ParseArray(m.Value); ok {
				for j := range children {
					children[j] = r.schema(children[j])
				}
				s[i].Value = jsonwalk.Array(children...)
			} else {
				s[i].Value = r.schema(m.Value)
			}
		}
	}
	r.followRenames(&s)
	return s.String()
}

func (r *relaxer) drop(s *jsonwalk.Object, keywords ...string) {
	r.relaxed = s.Delete(keywords...) || r.relaxed
}

// move drops keywords that hold subschemas, at which a $ref may point.
func (r *relaxer) move(s *jsonwalk.Object, keywords ...string) {
	for _, keyword := range keywords {
		if s.Delete(keyword) {
			r.relaxed, r.moved[keyword] = true, true
		}
	}
}

func (r *relaxer) dropStringConstraints(s *jsonwalk.Object) {
	// Two strings that differ only in hidden text can come out the same.
	r.drop(s, "minLength", "maxLength", "pattern", "uniqueItems")
	if kind := s.Get("type"); kind == "" || strings.Contains(kind, `"string"`) {
		r.drop(s, "format")
	}
	for _, keyword := range []string{"enum", "const", "dependentRequired"} {
		if r.affected(s.Get(keyword)) {
			r.drop(s, keyword)
		}
	}
	if r.affected(s.Get("dependencies")) {
		r.move(s, "dependencies")
	}
	if s.Get("patternProperties") != "" { // a marked name may match no pattern
		r.move(s, "patternProperties", "additionalProperties")
		r.exact = true
	}
	if s.Get("propertyNames") != "" {
		r.move(s, "propertyNames")
	}
}

// affected reports whether cleaning could change any string in doc.
func (r *relaxer) affected(doc string) (found bool) {
	if doc == "" {
		return false
	}
	_, err := jsonwalk.Rewrite(doc, func(at *jsonwalk.Cursor) error {
		found = found || sanitize.Mark(at.Value) != at.Value || at.IsKey && renamed(at.Value) ||
			r.usesText && sanitize.Text(at.Value) != at.Value
		return nil
	})
	return found || err != nil
}

func (r *relaxer) dropExactKeywords(s *jsonwalk.Object) {
	if !r.dropExact {
		r.exact = r.exact || s.Get("oneOf") != "" || s.Get("not") != "" || s.Get("if") != "" || s.Get("maxContains") != ""
		return
	}
	if branches := s.Get("oneOf"); branches != "" && s.Get("anyOf") == "" {
		s.Set("anyOf", branches)
	}
	r.move(s, "oneOf", "not", "if", "then", "else", "maxContains", "unevaluatedProperties", "unevaluatedItems")
}

// renamed reports whether cleaning changes the name of a member.
func renamed(name string) bool { return reserved(name) || markKey(name) != name }

// followRenames admits each property under the name that cleaning gives it too,
// and requires neither name. A name with hidden characters cannot be listed, so
// there the object is left open.
func (r *relaxer) followRenames(s *jsonwalk.Object) {
	properties, _ := jsonwalk.ParseObject(s.Get("properties"))
	if slices.ContainsFunc(properties, func(m jsonwalk.Member) bool { return renamed(m.Name) }) {
		listed := slices.DeleteFunc(slices.Clone(properties), func(m jsonwalk.Member) bool { return markKey(m.Name) != m.Name })
		if len(listed) < len(properties) {
			r.move(s, "additionalProperties")
			r.exact = true
		}
		for _, m := range properties {
			if name := shiftKey(m.Name); name != m.Name {
				if other := properties.Get(name); other != "" {
					m.Value = `{"anyOf":` + jsonwalk.Array(m.Value, other) + "}"
				}
				listed.Set(name, m.Value)
			}
		}
		s.Set("properties", listed.String())
		r.relaxed = true
	}
	required, _ := jsonwalk.ParseArray(s.Get("required"))
	kept := slices.DeleteFunc(slices.Clone(required), func(name string) bool { return renamed(jsonwalk.Unquote(name)) })
	if len(kept) < len(required) {
		s.Set("required", jsonwalk.Array(kept...))
		r.relaxed = true
	}
}

// brokeRef reports whether a reference may point at a subschema that is gone.
func (r *relaxer) brokeRef() bool {
	return len(r.moved) > 0 && slices.ContainsFunc(r.refs, func(ref string) bool {
		pointer, local := strings.CutPrefix(ref, "#")
		if !local || pointer != "" && pointer[0] != '/' || strings.Contains(pointer, "%") {
			return true // an anchor, $id or escaped name could be anywhere
		}
		return slices.ContainsFunc(jsonwalk.SplitPointer(pointer), func(step string) bool { return r.moved[step] })
	})
}
