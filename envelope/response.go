package envelope

import (
	"context"
	"encoding/json"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpcordon/mcpcordon/provenance"
)

// Response is the output of a tool that returns one kind of data. Name it as the
// handler's output type, and return what [Respond] or [Fail] returns, unchanged.
// Clients can decode into it.
type Response[T any] struct {
	Success  bool         `json:"success"`
	Data     *T           `json:"data"` // nil on failure
	Errors   []Error      `json:"errors"`
	Warnings []string     `json:"warnings"`
	Meta     ResponseMeta `json:"meta"`

	cleaned json.RawMessage
}

// ResponseMeta says where and when a [Response] came from.
type ResponseMeta struct {
	ContentProvenance provenance.Label `json:"content_provenance"`
	GeneratedAt       time.Time        `json:"generated_at"`
}

// An Error is one reason why a call failed.
type Error struct {
	Code    string `json:"code"` // stable, for programs
	Message string `json:"message"`
	Field   string `json:"field,omitempty"` // the argument at fault, if any
}

// MarshalJSON implements [json.Marshaler].
func (r Response[T]) MarshalJSON() ([]byte, error) {
	if r.cleaned != nil {
		return r.cleaned, nil
	}
	return json.Marshal(responseFields[T](r))
}

type responseFields[T any] Response[T]

// Respond returns data as a successful result with the given label. An untrusted
// label also covers the call, as with [provenance.Set]. A trusted one holds only
// for this result, and gives way to an untrusted one in the table.
//
// Without the middleware nothing restores arguments, so a handler that stores
// text must call sanitize.Restore on it.
func Respond[T any](ctx context.Context, label provenance.Label, data T, warnings ...string) (*mcp.CallToolResult, Response[T], error) {
	return respond(ctx, label, Response[T]{Success: true, Data: &data, Errors: []Error{}, Warnings: append([]string{}, warnings...)})
}

// Fail returns an error result in the same format. Errors tend to quote their
// cause, so a trusted label becomes [provenance.Unclassified].
func Fail[T any](ctx context.Context, label provenance.Label, first Error, more ...Error) (*mcp.CallToolResult, Response[T], error) {
	return respond(ctx, errorLabel(label), Response[T]{Errors: append([]Error{first}, more...), Warnings: []string{}})
}

func respond[T any](ctx context.Context, label provenance.Label, out Response[T]) (*mcp.CallToolResult, Response[T], error) {
	label, err := settle(ctx, label)
	if err != nil {
		return nil, Response[T]{}, err
	}
	out.Meta = ResponseMeta{ContentProvenance: label, GeneratedAt: time.Now().UTC().Truncate(time.Second)}
	var res *mcp.CallToolResult
	res, out.cleaned, err = build(ctx, built{label, response}, out, !out.Success)
	return res, out, err
}
