package mcpcordon

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"runtime"
	"sync"
	"weak"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpcordon/mcpcordon/confirm"
	"github.com/mcpcordon/mcpcordon/envelope"
	"github.com/mcpcordon/mcpcordon/internal/call"
	"github.com/mcpcordon/mcpcordon/provenance"
	"github.com/mcpcordon/mcpcordon/taint"
	"github.com/mcpcordon/mcpcordon/toolregistry"
)

// A Policy configures a [Cordon]. The zero Policy is valid and safe: every
// result is untrusted, and every tool is as dangerous as its annotations say.
type Policy struct {
	// Provenance says where each tool's text comes from.
	Provenance provenance.Table
	// Confirm says which calls need a person, and how one is asked.
	Confirm confirm.Options
	// Taint says who a caller is, and what reading untrusted content costs it.
	Taint taint.Options
	// Logger receives the audit events, which hold no content, arguments or
	// secrets. The default is [slog.Default].
	Logger *slog.Logger
	// ObserveOnly logs what would have happened and changes nothing, so it
	// protects nothing. It is for a first roll-out.
	ObserveOnly bool
}

// A Cordon protects servers. It holds their taint and approvals, so make one for
// the whole process. It is safe for concurrent use.
type Cordon struct {
	tracker            *taint.Tracker
	receiving, sending []mcp.Middleware // outermost first
}

// New returns a Cordon, or an error that names what is wrong in policy.
func New(policy Policy) (*Cordon, error) {
	clean, cleanSent, tableErr := envelope.Middleware(policy.Provenance)
	tracker, taintErr := taint.New(&policy.Taint)
	guard, confirmErr := confirm.New(&policy.Confirm)
	if err := errors.Join(tableErr, taintErr, confirmErr); err != nil {
		return nil, err
	}
	for tool := range policy.Confirm.Rules {
		if _, ok := policy.Provenance[tool]; !ok && len(policy.Provenance) > 0 { // probably misspelt
			cmp.Or(policy.Logger, slog.Default()).Warn("mcpcordon", "event", "rule_without_entry", "tool", tool)
		}
	}
	begin := func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			ctx, state := call.Enter(ctx, method, req)
			state.Logger, state.ObserveOnly = policy.Logger, policy.ObserveOnly
			return next(ctx, method, req)
		}
	}
	return &Cordon{
		tracker:   tracker,
		receiving: []mcp.Middleware{toolregistry.Middleware, begin, tracker.Middleware, clean, guard.Middleware},
		sending:   []mcp.Middleware{begin, cleanSent},
	}, nil
}

// protected holds the servers that any Cordon protects, without keeping them alive.
var protected sync.Map // of weak.Pointer[mcp.Server]

// Protect installs the cordon on server, for its present and future tools. Call
// it before the server runs, and after adding any middleware of your own: what is
// added later sits outside the cordon.
//
// It is cheap enough for a server built per request. A second call on one server
// does nothing, even from another Cordon.
func (c *Cordon) Protect(server *mcp.Server) {
	key := weak.Make(server)
	if _, done := protected.LoadOrStore(key, nil); done {
		return
	}
	runtime.AddCleanup(server, func(key weak.Pointer[mcp.Server]) { protected.Delete(key) }, key)
	server.AddReceivingMiddleware(c.receiving...)
	server.AddSendingMiddleware(c.sending...)
}

// ClearTaint forgets that a principal has received untrusted content. The
// anonymous principal is "". See [taint.Tracker.Clear].
func (c *Cordon) ClearTaint(ctx context.Context, principal string) error {
	return c.tracker.Clear(ctx, principal)
}
