package envelope

import (
	"encoding/json"
	"strings"

	"github.com/mcpcordon/mcpcordon/internal/call"
	"github.com/mcpcordon/mcpcordon/internal/jsonwalk"
	"github.com/mcpcordon/mcpcordon/provenance"
)

// member is the name under which an object in structuredContent is labelled.
const member = "_provenance"

// A payload's own member of that name, at any depth, gains shift as a prefix.
// So does a name that has been shifted before, which makes the change reversible.
const shift = "_payload"

// memberSchema declares the member. Users pin digests over it.
const memberSchema = `{"type":"object","properties":{"content_provenance":{"type":"string"},"notice":{"type":"string"}},` +
	`"required":["content_provenance","notice"]}`

func reserved(name string) bool {
	rest, ok := strings.CutSuffix(name, member)
	return ok && strings.Count(rest, shift)*len(shift) == len(rest)
}

func shiftKey(name string) string {
	if reserved(name) {
		return shift + name
	}
	return name
}

func unshiftKey(name string) string {
	if reserved(name) {
		return strings.TrimPrefix(name, shift)
	}
	return name
}

// withMember returns doc, an object, with the label as its first member.
func withMember(doc string, label provenance.Label, notice string) json.RawMessage {
	head, rest, _ := strings.Cut(doc, "{")
	comma := ","
	if jsonwalk.First(rest) == '}' {
		comma = ""
	}
	first := `{"` + member + `":{"` + call.LabelKey + `":"` + string(label) + `","notice":` + jsonwalk.Quote(notice) + "}" + comma
	out := make([]byte, 0, len(doc)+len(first))
	return append(append(append(out, head...), first...), rest...)
}

// isMember reports whether value, found in arguments, is one that withMember wrote.
func isMember(value string) bool {
	object, _ := jsonwalk.ParseObject(value)
	return len(object) == 2 && jsonwalk.First(object.Get("notice")) == '"' &&
		provenance.Label(jsonwalk.Unquote(object.Get(call.LabelKey))).Valid()
}
