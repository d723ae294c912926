package confirm

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpcordon/mcpcordon/internal/call"
)

// Options configures a [Guard]. The zero value is the strictest.
type Options struct {
	// Rules holds a rule for each tool, by name, that needs one.
	Rules map[string]Rule
	// Unannotated is the effect of a tool that has no Annotations at all. The
	// default is Destructive.
	Unannotated Effect
	// TTL is how long a person has to answer. The default is 10 minutes.
	TTL time.Duration
	// Approver gets approval outside the client: for Signed rules, and for
	// clients that cannot be asked.
	Approver Approver
	// Key seals approvals. It is random unless replicas must share it; then it
	// takes at least 32 secret bytes, and a Store that they share too.
	Key []byte
	// Store remembers used approvals. The default is [NewMemoryStore].
	Store Store
}

// A Guard decides which tool calls run. One serves any number of servers, and an
// approval holds at all of them.
type Guard struct {
	opts    Options
	waiting atomic.Int64 // calls that are held open for an answer
}

// New returns a Guard. opts may be nil.
func New(opts *Options) (*Guard, error) {
	var o Options
	if opts != nil {
		o = *opts
	}
	switch {
	case !o.Unannotated.valid():
		return nil, errors.New("confirm: Unannotated must be ReadOnly, Additive, Outward or Destructive")
	case o.TTL < 0:
		return nil, errors.New("confirm: TTL must not be negative")
	case o.Key != nil && len(o.Key) < 32:
		return nil, errors.New("confirm: Key must have at least 32 bytes")
	case o.Key != nil && o.Store == nil:
		return nil, errors.New("confirm: a Key without a Store lets an approval be replayed at another replica or after a restart; set Store too")
	}
	for _, name := range slices.Sorted(maps.Keys(o.Rules)) {
		if err := o.Rules[name].validate(o.Approver != nil); err != nil {
			return nil, fmt.Errorf("confirm: rule %q: %w", name, err)
		}
	}
	o.Rules, o.Key, o.TTL = maps.Clone(o.Rules), bytes.Clone(o.Key), cmp.Or(o.TTL, 10*time.Minute)
	if o.Key == nil {
		o.Key = make([]byte, 32)
		rand.Read(o.Key)
	}
	if o.Store == nil {
		o.Store = NewMemoryStore()
	}
	return &Guard{opts: o}, nil
}

// Middleware is receiving middleware. Put it outside any that filters tools, and
// inside the taint middleware; without that, every caller counts as tainted.
func (g *Guard) Middleware(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		switch r := req.(type) {
		case *mcp.CallToolRequest:
			return g.callTool(ctx, next, r)
		case *mcp.ListToolsRequest:
			if !call.IsLookup(ctx, req) {
				return g.listTools(ctx, next, r)
			}
		}
		return next(ctx, method, req)
	}
}

func (g *Guard) callTool(ctx context.Context, next mcp.MethodHandler, req *mcp.CallToolRequest) (mcp.Result, error) {
	ctx, state := call.Enter(ctx, call.CallTool, req)
	a := &attempt{Guard: g, state: state, req: req, params: *req.Params, rule: g.opts.Rules[req.Params.Name]}
	var err error
	if a.tool, err = state.Tool(ctx, next, req); err == nil {
		err = a.admit(ctx)
	}
	if err != nil {
		if res, err := a.stop(ctx, err); !state.ObserveOnly {
			return res, err
		}
	}

	ctx = context.WithValue(ctx, attemptKey{state}, a)
	if state.ObserveOnly {
		return next(ctx, call.CallTool, req)
	}
	admitted, params := *req, a.params
	admitted.Params = &params
	res, err := next(ctx, call.CallTool, &admitted)

	a.mu.Lock()
	defer a.mu.Unlock()
	if a.halted != nil {
		return a.stop(ctx, a.halted)
	}
	if a.rule.AsksItself && !call.AsksForInput(res) { // only now is it known to have got its yes
		a.logWrite(ctx)
	}
	if result, ok := res.(*mcp.CallToolResult); ok && err == nil && call.AsksForInput(res) && len(a.granted) > 0 {
		// The handler has questions of its own, and the yes must outlive them.
		out := *result
		if out.RequestState, err = a.seal(ticket{State: result.RequestState}); err != nil {
			return a.stop(ctx, err)
		}
		return &out, nil
	}
	return res, err
}

// Ask lets a tool's handler ask a person once it knows what the call will do.
// Call it before any side effect, and on an error return that error at once: the
// guard sends the prompt or refusal in its place. After a yes the handler may be
// run again from the start, and then Ask returns nil for the same preview.
//
// The tool's [Rule] sets how the person is asked. Without the middleware Ask
// always fails, and in observe-only mode it never does.
func Ask(ctx context.Context, preview Preview) error {
	a := attemptOf(ctx)
	if a == nil {
		return errors.New("confirm: Ask needs a tool call on a server with the guard; call cordon.Protect(server)")
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.halted == nil {
		a.halted = a.askForHandler(ctx, preview)
	}
	if a.state.ObserveOnly && a.halted != nil {
		_, _ = a.stop(ctx, a.halted) // for the log
		a.halted = nil
	}
	return a.halted
}

// Approved returns the preview that the tool's [Rule] gave when this call was
// approved. The state can still change before the handler acts, so a handler that
// holds a lock compares the fingerprint once more under it. In observe-only mode
// every call that would have been put to a person counts as approved.
func Approved(ctx context.Context) (Preview, bool) {
	if a := attemptOf(ctx); a != nil && a.approved != nil {
		return *a.approved, true
	}
	return Preview{}, false
}

type attemptKey struct{ state *call.State }

func attemptOf(ctx context.Context) *attempt {
	a, _ := ctx.Value(attemptKey{call.From(ctx)}).(*attempt)
	return a
}
