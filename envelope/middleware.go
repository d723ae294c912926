package envelope

import (
	"context"
	"log/slog"
	"reflect"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpcordon/mcpcordon/internal/call"
	"github.com/mcpcordon/mcpcordon/provenance"
	"github.com/mcpcordon/mcpcordon/sanitize"
)

// Middleware returns the two halves of the envelope, for a server's
// AddReceivingMiddleware and AddSendingMiddleware. Install both. It copies table,
// and rejects a malformed one.
//
// A result over 64 MiB, or nested over 1,000 deep, is refused.
func Middleware(table provenance.Table) (receiving, sending mcp.Middleware, err error) {
	if err := table.Validate(); err != nil {
		return nil, nil, err
	}
	l := &layer{policies: map[string]*policy{}, reported: map[string]bool{}, known: map[provenance.Label]bool{
		provenance.SiteSourceUntrusted: true, provenance.SiteRenderedPublicUntrusted: true,
	}}
	for name, entry := range table {
		l.policies[name] = newPolicy(entry)
		l.known[entry.Label] = true
	}
	return l.receiving, sendingMiddleware, nil
}

type layer struct {
	policies map[string]*policy
	known    map[provenance.Label]bool // the labels that the programmer wrote

	mu       sync.Mutex
	reported map[string]bool // the unclassified tools that have been logged
}

// maxReported bounds the memory of a server that makes up tools without end.
// Past it, an unclassified tool is logged on every call.
const maxReported = 10_000

func (l *layer) policy(tool string) *policy {
	if p := l.policies[tool]; p != nil {
		return p
	}
	return unclassified
}

func (l *layer) receiving(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		ctx, state := call.Enter(ctx, method, req)
		if state.Enveloped { // marking twice would corrupt the text
			return next(ctx, method, req)
		}
		state.Enveloped = true

		x := &exchange{layer: l, state: state, policy: unclassified}
		restored, err := x.inbound(ctx, next, req)
		if err != nil {
			if res, err := state.Refuse(ctx, err); !state.ObserveOnly {
				return res, err
			}
		}
		if !state.ObserveOnly {
			req = restored
		}

		res, handlerErr := next(ctx, method, req)
		if state.IsOwn(res, handlerErr) {
			return res, handlerErr
		}

		out, err := x.outbound(ctx, res, handlerErr)
		if err != nil {
			out.res, out.err = state.Refuse(ctx, err)
		}
		if state.ObserveOnly {
			return res, handlerErr
		}
		return out.res, out.err
	}
}

// An exchange is one request on its way through the layer.
type exchange struct {
	*layer
	state  *call.State
	policy *policy
	tool   *mcp.Tool // nil unless a listed tool is being called
}

// An answer is what a method handler returns.
type answer struct {
	res mcp.Result
	err error
}

func (x *exchange) inbound(ctx context.Context, next mcp.MethodHandler, req mcp.Request) (_ mcp.Request, err error) {
	if r, ok := req.(*mcp.CallToolRequest); ok {
		if name, err := sanitize.Restore(r.Params.Name); err == nil && name != r.Params.Name && !x.state.ObserveOnly {
			named, params := *r, *r.Params
			params.Name, named.Params = name, &params
			r, req = &named, &named
		}
		if x.policy = x.layer.policy(r.Params.Name); x.policy != unclassified {
			x.state.Classified = string(x.policy.label)
		}
		if x.tool, err = x.state.Tool(ctx, next, r); err != nil {
			return nil, err
		}
		if x.tool != nil && x.policy.label == provenance.Unclassified && x.firstSight(x.tool.Name) {
			x.state.Audit(ctx, slog.LevelWarn, "unclassified_tool")
		}
	}
	defer call.Recover(&err)
	return restoreRequest(req)
}

func (l *layer) firstSight(tool string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.reported[tool] {
		return false
	}
	if len(l.reported) < maxReported {
		l.reported[tool] = true
	}
	return true
}

func (x *exchange) outbound(ctx context.Context, res mcp.Result, handlerErr error) (out answer, err error) {
	defer call.Recover(&err)
	c := &cleaner{policy: x.policy}
	defer c.report(ctx, x.state)

	if handlerErr != nil {
		x.state.Sent = string(errorLabel(x.label()))
		out.err = c.protocolError(handlerErr)
		return out, c.err
	}
	if res == nil || reflect.ValueOf(res).IsNil() {
		return answer{res: res}, nil
	}
	switch r := res.(type) {
	case *mcp.CallToolResult:
		res = x.toolResult(c, r)
	case *mcp.ListToolsResult:
		res = x.toolList(c, r)
	case *mcp.ReadResourceResult, *mcp.GetPromptResult, *mcp.CompleteResult,
		*mcp.ListResourcesResult, *mcp.ListResourceTemplatesResult, *mcp.ListPromptsResult:
		res = x.otherResult(c, res)
	}
	return answer{res: res}, c.err
}

// sendingMiddleware marks the requests and notifications that handlers send, on
// every call: a handler may send them before it has set its label.
func sendingMiddleware(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		out, ok := req.(*mcp.ServerRequest[mcp.Params])
		if !ok { // notifications to many sessions keep the type of their params
			session, _ := req.GetSession().(*mcp.ServerSession)
			out = &mcp.ServerRequest[mcp.Params]{Session: session, Params: req.GetParams()}
		}
		if !mcp.HasParams(out) || call.IsOwnParams(ctx, out.Params) {
			return next(ctx, method, req)
		}
		ctx, state := call.Enter(ctx, method, req)
		params, err := cleanParams(ctx, state, out.Params)
		if err != nil {
			if _, err := state.Refuse(ctx, err); !state.ObserveOnly {
				return nil, err
			}
		}
		if state.ObserveOnly {
			return next(ctx, method, req)
		}
		res, err := next(call.WithOwnParams(ctx, params), method,
			&mcp.ServerRequest[mcp.Params]{Session: out.Session, Params: params, Extra: out.Extra, ID: out.ID})
		if err != nil || res == nil {
			return res, err
		}
		return restoreResponse(res)
	}
}

func cleanParams(ctx context.Context, state *call.State, params mcp.Params) (_ mcp.Params, err error) {
	defer call.Recover(&err)
	c := &cleaner{policy: unclassified}
	defer c.report(ctx, state)
	params = rewrite(c, params)
	return params, c.err
}
