// Package taint records who has received untrusted content, so that package
// confirm can hold back their writes.
//
// A caller is tainted once it has been sent an untrusted tool result, resource or
// prompt, or an error in place of one. The record is made before the content is
// sent; if it cannot be made, the content is withheld. Listings and the library's
// own refusals do not taint.
//
// The protocol has no conversations, so the caller is the principal: all its
// connections share one record, and all anonymous callers are one. The server
// cannot see what an agent read elsewhere, nor, with the in-memory store, what it
// read before a restart. An untainted caller is not known to be clean.
package taint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpcordon/mcpcordon/internal/call"
	"github.com/mcpcordon/mcpcordon/provenance"
)

// A Mode says what the guard does with a tainted caller's writes. In every mode
// a destructive call needs a person.
type Mode int

const (
	// Ask makes its outward writes wait for a person. It is the default.
	Ask Mode = iota
	// Refuse lets it write nothing at all, so writing takes a second principal.
	Refuse
	// RecordOnly lets its outward writes run, and logs that it was tainted.
	RecordOnly
)

// Options configures a [Tracker]. The zero value is ready for one process.
type Options struct {
	Mode Mode
	// TTL is how long taint lasts after the latest untrusted content. The
	// default is 24 hours.
	TTL time.Duration
	// Store is shared between replicas. The default is [NewMemoryStore].
	Store Store
	// Principal names the caller, by default with its token's UserID. The name
	// must be one that the caller cannot choose, and no secret, since it is
	// logged. "" means anonymous; for a request with a token it means that
	// guarded calls are refused.
	Principal func(context.Context, mcp.Request) string
}

// A Record describes the latest untrusted content that a caller received.
type Record struct {
	// Source is "tool NAME", "resource URI" or "prompt NAME", cut to about 200
	// bytes. The caller chose the name, so it is untrusted text. Anonymous callers
	// may be different people, so their record says only "a resource" or "a prompt".
	Source string           `json:"source"`
	Label  provenance.Label `json:"label"`
	At     time.Time        `json:"at"`
}

// Status is what the server has observed about a caller.
type Status struct {
	// Principal is empty for an anonymous caller.
	Principal string `json:"principal,omitempty"`
	Tainted   bool   `json:"tainted"`
	// Latest is zero if the caller is untainted, or counts as tainted only
	// because the server cannot tell.
	Latest Record `json:"latest,omitzero"`
}

// A Tracker records taint. One serves any number of servers.
type Tracker struct{ opts Options }

// New returns a Tracker. opts may be nil.
func New(opts *Options) (*Tracker, error) {
	t := &Tracker{}
	if opts != nil {
		t.opts = *opts
	}
	if t.opts.Mode < Ask || t.opts.Mode > RecordOnly {
		return nil, errors.New("taint: Mode must be Ask, Refuse or RecordOnly")
	}
	if t.opts.TTL < 0 {
		return nil, errors.New("taint: TTL must not be negative")
	}
	t.opts.TTL = cmp.Or(t.opts.TTL, 24*time.Hour)
	if t.opts.Store == nil {
		t.opts.Store = NewMemoryStore()
	}
	return t, nil
}

// Clear forgets the taint of a principal. It is for the operator, who knows
// that the agent has started afresh. Never offer it as a tool.
func (t *Tracker) Clear(ctx context.Context, principal string) error {
	return t.opts.Store.Delete(ctx, principal)
}

// storeKey holds the Store that tracks one request.
type storeKey struct{ state *call.State }

// Of returns the status of the caller whose request ctx belongs to. A caller
// counts as tainted whenever the server cannot tell: without the middleware,
// with a token that names no one, and along with an error.
func Of(ctx context.Context) (Status, error) {
	state := call.From(ctx)
	if state == nil {
		return Status{Tainted: true}, nil
	}
	status := Status{Principal: state.Caller.Principal, Tainted: true}
	store, ok := ctx.Value(storeKey{state}).(Store)
	if !ok || state.Caller.Nameless {
		return status, nil
	}
	latest, tainted, err := store.Get(ctx, status.Principal)
	if err != nil {
		return status, fmt.Errorf("taint: %w", err)
	}
	status.Tainted, status.Latest = tainted, latest
	return status, nil
}

// Middleware is receiving middleware. Put it outside the envelope's, from which
// it learns each label; without that, every result is untrusted.
func (t *Tracker) Middleware(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		if method != call.CallTool && method != call.ReadResource && method != call.GetPrompt {
			return next(ctx, method, req)
		}
		ctx, state := call.Enter(ctx, method, req)
		state.TaintMode = int(t.opts.Mode)
		if err := t.identify(ctx, state, req); err != nil {
			if res, err := state.Refuse(ctx, err); !state.ObserveOnly {
				return res, err
			}
		}
		res, err := next(context.WithValue(ctx, storeKey{state}, t.opts.Store), method, req)
		if state.Sent == call.Trusted || state.Caller.Nameless || state.IsOwn(res, err) || err == nil && call.AsksForInput(res) {
			return res, err
		}
		if cause := t.record(ctx, state, req); cause != nil {
			refusal := &call.Refusal{Reason: "taint_not_recorded", Cause: cause,
				Message: "the request was handled, but its untrusted result was withheld, because the server could not record who received it."}
			if res, err := state.Refuse(ctx, refusal); !state.ObserveOnly {
				return res, err
			}
		}
		return res, err
	}
}

func (t *Tracker) identify(ctx context.Context, state *call.State, req mcp.Request) (err error) {
	defer call.Recover(&err)
	if t.opts.Principal != nil {
		state.Caller = call.NewCaller(req, t.opts.Principal(ctx, req))
	}
	return nil
}

func (t *Tracker) record(ctx context.Context, state *call.State, req mcp.Request) (err error) {
	defer call.Recover(&err)
	source := sourceOf(req, state.Caller.Principal == "")
	label := cmp.Or(provenance.Label(state.Sent), provenance.Unclassified)
	return t.opts.Store.Put(ctx, state.Caller.Principal, Record{Source: source, Label: label, At: time.Now().UTC()}, t.opts.TTL)
}

func sourceOf(req mcp.Request, anonymous bool) string {
	var kind, name string
	switch r := req.(type) {
	case *mcp.CallToolRequest:
		kind, name = "tool ", r.Params.Name
	case *mcp.ReadResourceRequest:
		kind, name = "resource ", r.Params.URI
	case *mcp.GetPromptRequest:
		kind, name = "prompt ", r.Params.Name
	}
	if anonymous && kind != "tool " {
		return "a " + strings.TrimSpace(kind)
	}
	const limit = 190
	if len(name) > limit {
		name = strings.ToValidUTF8(name[:limit], "") + "…"
	}
	return kind + name
}
