package toolregistry

import (
	"context"
	"errors"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Middleware is the receiving middleware that lets a server's handlers call
// [ForCaller] and [ForCallerOn]. Cordon.Protect installs it. Otherwise add it
// after every middleware that filters or rewrites tools or instructions:
//
//	server.AddReceivingMiddleware(toolregistry.Middleware)
//
// If it is installed more than once, the outermost one counts.
func Middleware(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		session, ok := req.GetSession().(*mcp.ServerSession)
		if !ok {
			return next(ctx, method, req)
		}
		if outer, ok := ctx.Value(callerKey{}).(*caller); !ok || outer.session != session {
			ctx = &caller{ctx, next, session, req}
		}
		res, err := next(ctx, method, req)
		if handshake, ok := res.(*mcp.InitializeResult); ok && handshake != nil && err == nil {
			sent.store(session, handshake.Instructions)
		}
		return res, err
	}
}

// ForCaller returns what the caller of the request being handled would be shown
// now. It lists the tools through the middleware inside [Middleware], with the
// caller's session, token, headers and _meta, and keeps nothing between calls.
//
// The instructions are those that the session was sent in answer to initialize.
// If it sent no such request, they come from a server/discover request that
// names no protocol version, which leaves the session's state as it was.
func ForCaller(ctx context.Context) (*Snapshot, error) {
	c, ctx, err := callerOf(ctx)
	if err != nil {
		return nil, err
	}
	instructions, ok := sent.load(c.session)
	if !ok {
		// The SDK records the client of a discover request in the session,
		// unless it does not support the version that the request names.
		meta := metaOf(c.req)
		meta[mcp.MetaKeyProtocolVersion] = ""
		res, err := resultAs[mcp.DiscoverResult](c.next(ctx, methodDiscover, onBehalf(c, &mcp.DiscoverParams{Meta: meta})))
		if err != nil {
			return nil, fmt.Errorf("toolregistry: reading the instructions: %w", err)
		}
		instructions = res.Instructions
	}
	snapshot, _, err := list(ctx, instructions, func(cursor string) (*mcp.ListToolsResult, error) {
		params := &mcp.ListToolsParams{Meta: metaOf(c.req), Cursor: cursor}
		return resultAs[mcp.ListToolsResult](c.next(ctx, methodList, onBehalf(c, params)))
	})
	return snapshot, err
}

// ForCallerOn is [ForCaller] for a server that is built per request and holds
// only the tool being called. It returns what the same caller would be shown by
// full, the server that would answer its tools/list, middleware included.
//
// It opens a session of its own on full, with the caller's token, headers,
// protocol version, client information and capabilities.
func ForCallerOn(ctx context.Context, full *mcp.Server) (*Snapshot, error) {
	c, ctx, err := callerOf(ctx)
	if err != nil {
		return nil, err
	}
	req := onBehalf(c, &mcp.ListToolsParams{Meta: metaOf(c.req)})
	return visitor{req.ClientInfo(), req.ClientCapabilities(), req.ProtocolVersion(), req.Params.Meta, req.Extra}.visit(ctx, full)
}

type (
	callerKey  struct{}
	listingKey struct{}
)

// A caller is the context of a request as it entered Middleware. Being the
// context itself, it costs one allocation.
type caller struct {
	context.Context
	next    mcp.MethodHandler
	session *mcp.ServerSession
	req     mcp.Request
}

func (c *caller) Value(key any) any {
	if key == (callerKey{}) {
		return c
	}
	return c.Context.Value(key)
}

// callerOf returns the caller, and the context for requests on its behalf.
func callerOf(ctx context.Context) (*caller, context.Context, error) {
	c, ok := ctx.Value(callerKey{}).(*caller)
	if !ok {
		return nil, nil, errors.New("toolregistry: the context has no caller: pass the handler's context, " +
			"and add cordon.Protect(server) or server.AddReceivingMiddleware(toolregistry.Middleware)")
	}
	if ctx.Value(listingKey{}) != nil {
		return nil, nil, errors.New("toolregistry: a snapshot was asked for while answering the requests that make one")
	}
	return c, listingContext{ctx, c}, nil
}

// A listingContext ends with the handler's context, but has the values that the
// request arrived with. What inner middleware granted to a tool call would not
// be there for the caller's own tools/list.
type listingContext struct {
	context.Context
	arrival context.Context
}

func (c listingContext) Value(key any) any {
	if key == (listingKey{}) {
		return true
	}
	return c.arrival.Value(key)
}

func onBehalf[P mcp.Params](c *caller, params P) *mcp.ServerRequest[P] {
	req := &mcp.ServerRequest[P]{Session: c.session, Params: params}
	if extra := c.req.GetExtra(); extra != nil {
		own := *extra
		own.CloseSSEStream = nil // That stream belongs to the request being handled.
		req.Extra = &own
	}
	return req
}
