package envelope

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpcordon/mcpcordon/internal/call"
	"github.com/mcpcordon/mcpcordon/internal/jsonwalk"
	"github.com/mcpcordon/mcpcordon/provenance"
)

// built is how the middleware knows a constructor's result: by the Go type of
// its label, which no payload can forge. It changes only where the label goes.
// The middleware cleans these results like any other, and the constructors
// clean only where no middleware will.
type built struct {
	label provenance.Label
	kind  resultKind
}

func (b built) MarshalJSON() ([]byte, error) { return json.Marshal(b.label) }

type resultKind int

const (
	plain resultKind = iota
	response
	partitioned
)

// explainMarkers puts the note on markers into a constructor's JSON, for
// clients that show nothing else.
func (k resultKind) explainMarkers(doc string) string {
	if k == plain {
		return doc
	}
	object, ok := jsonwalk.ParseObject(doc)
	if !ok {
		return doc
	}
	if k == response {
		warnings, _ := jsonwalk.ParseArray(object.Get("warnings"))
		object.Set("warnings", jsonwalk.Array(append(warnings, jsonwalk.Quote(markerNote))...))
	} else {
		security, _ := jsonwalk.ParseObject(object.Get("security"))
		security.Set("instruction", jsonwalk.Quote(instruction(true)))
		object.Set("security", security.String())
	}
	return object.String()
}

// settle returns the label that holds for a constructor's result, which is
// stricter if the handler has set an untrusted one before. An untrusted label
// also covers the call. A trusted one neither does that nor overrules the table:
// the handler may put this result into another.
func settle(ctx context.Context, label provenance.Label) (provenance.Label, error) {
	if !label.Valid() {
		return "", fmt.Errorf("envelope: %q is not a valid provenance label", label)
	}
	if state := call.From(ctx); state != nil {
		if !label.Trusted() {
			state.SetLabel(string(label))
		}
		label = provenance.Label(cmp.Or(state.Label(), state.Classified, string(label)))
	}
	return label, nil
}

// build returns the result that goes with a constructor's value. If no
// middleware will clean it, build does, and also returns the cleaned JSON.
func build(ctx context.Context, form built, value any, isError bool) (*mcp.CallToolResult, json.RawMessage, error) {
	res := &mcp.CallToolResult{Meta: mcp.Meta{call.LabelKey: form}, IsError: isError}
	state := call.From(ctx)
	enveloped := state != nil && state.Enveloped && !state.ObserveOnly
	if enveloped && !isError { // the SDK fills in the rest, but not for an error
		return res, nil, nil
	}
	doc, err := json.Marshal(value)
	if err != nil {
		return nil, nil, fmt.Errorf("envelope: %w", err)
	}
	res.StructuredContent, res.Content = json.RawMessage(doc), []mcp.Content{&mcp.TextContent{Text: string(doc)}}
	if enveloped {
		return res, nil, nil
	}
	c := &cleaner{policy: unclassified}
	res = c.toolResult(res, verdict{label: form.label}, false)
	if c.err != nil {
		return nil, nil, c.err
	}
	cleaned, _ := res.StructuredContent.(json.RawMessage)
	return res, cleaned, nil
}
