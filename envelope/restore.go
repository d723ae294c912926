package envelope

import (
	"encoding/json"
	"errors"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpcordon/mcpcordon/internal/call"
	"github.com/mcpcordon/mcpcordon/internal/jsonwalk"
	"github.com/mcpcordon/mcpcordon/sanitize"
)

var errCollision = errors.New("two members of an object have the same name once markers are restored; send one of them")

// A restorer undoes cleaning in what the client sends.
type restorer struct{ err error }

func (r *restorer) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *restorer) binary(int) {}

func (r *restorer) block(s string) string { return r.name(s) }

func (r *restorer) name(s string) string {
	restored, err := sanitize.Restore(s)
	if err != nil {
		r.fail(err)
		return s
	}
	return restored
}

func (r *restorer) openJSON(doc string) string {
	renamed := false
	out, err := jsonwalk.Rewrite(doc, func(at *jsonwalk.Cursor) error {
		if at.IsKey && at.Value == member && at.DropMember(isMember) {
			return nil
		}
		restored := r.name(at.Value)
		if at.IsKey {
			restored = unshiftKey(restored)
			renamed = renamed || restored != at.Value
		}
		at.Set(restored)
		return r.err
	})
	if err != nil {
		r.fail(err)
		return doc
	}
	if renamed {
		if _, err := jsonwalk.Canonical(out); err != nil {
			r.fail(errCollision)
		}
	}
	return out
}

func (r *restorer) refusal() error {
	if r.err == nil {
		return nil
	}
	return &call.Refusal{Reason: "not_restorable", Message: "the request was not run: " + r.err.Error()}
}

// restoreRequest returns req with its arguments as they were before cleaning.
func restoreRequest(req mcp.Request) (mcp.Request, error) {
	r := &restorer{}
	switch in := req.(type) {
	case *mcp.CallToolRequest:
		out, params := *in, *in.Params
		arguments := string(params.Arguments)
		if restored := r.openJSON(arguments); restored != arguments {
			params.Arguments = json.RawMessage(restored)
		}
		if params.InputResponses != nil {
			params.InputResponses = rewrite(r, params.InputResponses)
		}
		out.Params = &params
		req = &out
	case *mcp.GetPromptRequest:
		req = restoreParams(r, in)
	case *mcp.ReadResourceRequest:
		req = restoreParams(r, in)
	case *mcp.CompleteRequest:
		req = restoreParams(r, in)
	case *mcp.SubscribeRequest:
		req = restoreParams(r, in)
	case *mcp.UnsubscribeRequest:
		req = restoreParams(r, in)
	case *mcp.SubscriptionsListenRequest:
		req = restoreParams(r, in)
	}
	return req, r.refusal()
}

// restoreParams restores all of a request but its _meta, which is the client's own.
func restoreParams[T any, P interface {
	*T
	mcp.Params
}](r *restorer, req *mcp.ServerRequest[P]) mcp.Request {
	out, params := *req, *req.Params
	P(&params).SetMeta(nil)
	params = rewrite(r, params)
	out.Params = &params
	out.Params.SetMeta(req.Params.GetMeta())
	return &out
}

// restoreResponse restores a client's answer to a handler, which may repeat
// marked text: a chosen option, an edited default, a model's rewrite.
func restoreResponse(res mcp.Result) (mcp.Result, error) {
	r := &restorer{}
	if _, ok := res.(mcp.InputResponse); ok {
		res = rewrite(r, res)
	}
	if r.err != nil {
		return nil, r.err
	}
	return res, nil
}
