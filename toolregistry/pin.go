package toolregistry

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// ErrNotApproved is matched by the error for a call that a [Pin] refuses
// because the tool is new, has changed or is no longer listed.
var ErrNotApproved = errors.New("toolregistry: tool not approved")

// A Pin holds a client to the tools and instructions that were approved for one
// server. Give each server a client and a Pin of its own, and add the
// middleware before connecting:
//
//	client.AddSendingMiddleware(pin.Middleware)
//
// A new or changed tool is left out of tools/list, calls to it are refused, and
// changed instructions are withheld, until [Pin.Renew]. Other tools keep
// working. A Pin is safe for concurrent use. The zero Pin approves nothing.
type Pin struct {
	onChange func(context.Context, *Snapshot, Diff)

	mu       sync.Mutex
	approved *Snapshot
	firstUse bool   // the next listing is to be approved
	reported string // the digest that was last listed under this approval
}

// PinOptions are the options of a [Pin].
type PinOptions struct {
	// OnChange is called when a listing differs from what is approved, and not
	// again until the listing or the approval changes. It runs before the request
	// is decided, so it can show diff to a person and pass current to [Pin.Renew].
	// If it is nil, the change is logged with [slog.Default].
	OnChange func(ctx context.Context, current *Snapshot, diff Diff)
}

// NewPin returns a Pin that approves a snapshot, such as one from [ReadLock].
// A nil snapshot approves nothing. The options may be nil.
func NewPin(approved *Snapshot, opts *PinOptions) *Pin {
	pin := &Pin{approved: approved}
	if opts != nil {
		pin.onChange = opts.OnChange
	}
	return pin
}

// PinOnFirstUse returns a Pin that approves whatever the server offers when the
// client first lists or calls a tool. It forgets that when the process ends,
// unless [Pin.Approved] is written to a lock file. The options may be nil.
func PinOnFirstUse(opts *PinOptions) *Pin {
	pin := NewPin(nil, opts)
	pin.firstUse = true
	return pin
}

// Approved returns the approved snapshot, or nil if there is none yet.
func (p *Pin) Approved() *Snapshot {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.approved
}

// Renew replaces the approval. Pass the very snapshot that was reviewed: by the
// time a second one is taken, the server may have changed again. Instructions
// that were withheld from a session stay withheld until it reconnects.
func (p *Pin) Renew(reviewed *Snapshot) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.approved, p.firstUse, p.reported = reviewed, false, ""
}

// Middleware is the sending middleware that enforces the pin.
//
// A server need not announce a change, so the whole list is read before every
// call, and a call is refused if that fails. For the same reason tools/list is
// never cached. It is answered as a single page.
func (p *Pin) Middleware(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		session, ok := req.GetSession().(*mcp.ClientSession)
		if !ok {
			return nil, errors.New("toolregistry: a Pin belongs on a client: use client.AddSendingMiddleware(pin.Middleware)")
		}
		if ctx.Value(unpinnedKey{}) != nil {
			return next(ctx, method, req)
		}
		switch method {
		case methodList:
			if params, _ := req.GetParams().(*mcp.ListToolsParams); params != nil && params.Cursor != "" {
				return nil, errors.New("toolregistry: a pinned list has one page, so it takes no cursor")
			}
			_, tools, err := p.check(ctx, next, session, req)
			if err != nil {
				return nil, err
			}
			return &mcp.ListToolsResult{Tools: tools, CacheScope: "private"}, nil
		case methodCall:
			if err := p.checkCall(ctx, next, session, req); err != nil {
				return nil, err
			}
		}
		res, err := next(ctx, method, req)
		if err != nil {
			return nil, err
		}
		switch res := res.(type) {
		case *mcp.InitializeResult:
			res.Instructions = p.checkInstructions(session, res.Instructions)
		case *mcp.DiscoverResult:
			res.Instructions = p.checkInstructions(session, res.Instructions)
		}
		return res, nil
	}
}

// checkInstructions returns the instructions that the client may see.
func (p *Pin) checkInstructions(session *mcp.ClientSession, instructions string) string {
	received.store(session, instructions)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.firstUse || p.approved != nil && p.approved.instructions == instructions {
		return instructions
	}
	return ""
}

func (p *Pin) checkCall(ctx context.Context, next mcp.MethodHandler, session *mcp.ClientSession, req mcp.Request) error {
	params, _ := req.GetParams().(*mcp.CallToolParams)
	if params == nil {
		return fmt.Errorf("%w: the call has no *mcp.CallToolParams", ErrNotApproved)
	}
	current, tools, err := p.check(ctx, next, session, req)
	switch {
	case err != nil:
		return err
	case slices.ContainsFunc(tools, func(tool *mcp.Tool) bool { return tool.Name == params.Name }):
		return nil
	case current.ToolDigest(params.Name) == "":
		return fmt.Errorf("%w: the server does not list %+.100q", ErrNotApproved, params.Name)
	}
	return fmt.Errorf("%w: %+.100q is new or has changed since it was pinned", ErrNotApproved, params.Name)
}

// check lists the server's tools, and returns those that are approved.
func (p *Pin) check(ctx context.Context, next mcp.MethodHandler, session *mcp.ClientSession, req mcp.Request) (*Snapshot, []*mcp.Tool, error) {
	page := func(cursor string) (*mcp.ListToolsResult, error) {
		params := &mcp.ListToolsParams{Meta: metaOf(req), Cursor: cursor}
		return resultAs[mcp.ListToolsResult](next(ctx, methodList, &mcp.ClientRequest[*mcp.ListToolsParams]{Session: session, Params: params}))
	}
	current, tools, err := list(ctx, receivedInstructions(session), page)
	if err == nil && p.observe(ctx, current) {
		// OnChange may have waited for a person, and the server has had that time too.
		current, tools, err = list(ctx, receivedInstructions(session), page)
	}
	if err != nil {
		return nil, nil, err
	}
	approved := orEmpty(p.Approved())
	return current, slices.DeleteFunc(tools, func(tool *mcp.Tool) bool {
		digest := approved.ToolDigest(tool.Name)
		return digest == "" || digest != current.ToolDigest(tool.Name)
	}), nil
}

// observe approves the first listing if it should, and announces a change. It
// reports whether OnChange ran.
func (p *Pin) observe(ctx context.Context, current *Snapshot) bool {
	p.mu.Lock()
	if p.firstUse {
		p.approved, p.firstUse = current, false
	}
	approved := orEmpty(p.approved)
	news := current.digest != approved.digest && current.digest != p.reported
	p.reported = current.digest
	p.mu.Unlock()

	switch {
	case news && p.onChange != nil:
		p.onChange(ctx, current, Compare(approved, current))
		return true
	case news:
		slog.WarnContext(ctx, "toolregistry: the server differs from its pin; what is new or changed is withheld",
			"approved", approved.digest, "current", current.digest)
	}
	return false
}
