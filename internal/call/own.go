package call

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// The wire names of labels.
const (
	LabelKey = "content_provenance"
	IFCKey   = "ifc"
	Trusted  = "server_generated_trusted"
)

// IFC is the value of _meta.ifc.
type IFC struct {
	Integrity       string `json:"integrity"`
	Confidentiality string `json:"confidentiality"`
}

// Stamp writes a label into meta.
func Stamp(meta mcp.Meta, label string, public bool) mcp.Meta {
	ifc := IFC{Integrity: "untrusted", Confidentiality: "private"}
	if label == Trusted {
		ifc.Integrity = "trusted"
	}
	if public {
		ifc.Confidentiality = "public"
	}
	meta[LabelKey], meta[IFCKey] = label, ifc
	return meta
}

// A Refusal is the library's own no. Its message reaches the caller as trusted
// text, so it must echo nothing.
type Refusal struct {
	Reason  string // for the audit log
	Message string
	Cause   error // for the audit log; a store's failure, never content
}

func (r *Refusal) Error() string { return "mcpcordon: " + r.Message }

// Refuse logs err as a refusal and returns the answer to send: an error result
// for a tool call, and a protocol error otherwise. An error that is no Refusal
// is a failure of the library, and its text stays on the server.
func (s *State) Refuse(ctx context.Context, err error, attrs ...slog.Attr) (mcp.Result, error) {
	refusal, ok := errors.AsType[*Refusal](err)
	if !ok {
		refusal = &Refusal{Reason: "internal", Message: "the request could not be checked, so it was refused.", Cause: err}
	}
	attrs = append(attrs, slog.String("reason", refusal.Reason))
	if refusal.Cause != nil {
		attrs = append(attrs, slog.String("cause", refusal.Cause.Error()))
	}
	s.Audit(ctx, slog.LevelWarn, "refusal", attrs...)
	if s.method != CallTool {
		return nil, s.OwnError(&jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: refusal.Error()})
	}
	return s.Own(&mcp.CallToolResult{
		Meta:    Stamp(mcp.Meta{}, Trusted, false),
		Content: []mcp.Content{&mcp.TextContent{Text: refusal.Error()}},
		IsError: true,
	}), nil
}

// Own marks res as written by the library: it is not cleaned and does not taint.
func (s *State) Own(res mcp.Result) mcp.Result {
	s.own = res
	return res
}

// OwnError is Own for a protocol error.
func (s *State) OwnError(err *jsonrpc.Error) error {
	s.ownErr = err
	return err
}

// IsOwn reports whether the answer is the very value given to Own or OwnError.
func (s *State) IsOwn(res mcp.Result, err error) bool {
	if err != nil {
		return err == s.ownErr //nolint:errorlint // a wrapper may add untrusted text
	}
	return res != nil && res == s.own
}

type ownParamsKey struct{}

// WithOwnParams marks params, about to be sent with ctx, as cleaned already.
func WithOwnParams(ctx context.Context, params mcp.Params) context.Context {
	return context.WithValue(ctx, ownParamsKey{}, params)
}

// IsOwnParams reports whether params was given to WithOwnParams.
func IsOwnParams(ctx context.Context, params mcp.Params) bool {
	return ctx.Value(ownParamsKey{}) == params
}

// Recover is deferred to turn a panic into an error, since the SDK recovers from
// none. Only the type of the value is kept: the value may hold content.
func Recover(err *error) {
	if v := recover(); v != nil {
		*err = fmt.Errorf("panic with a %T", v)
	}
}

// AsksForInput reports whether res is an input-required result, which carries
// no content.
func AsksForInput(res mcp.Result) bool {
	switch r := res.(type) {
	case *mcp.CallToolResult:
		return r != nil && (r.InputRequests != nil || r.RequestState != "")
	case *mcp.ReadResourceResult:
		return r != nil && (r.InputRequests != nil || r.RequestState != "")
	case *mcp.GetPromptResult:
		return r != nil && (r.InputRequests != nil || r.RequestState != "")
	}
	return false
}
