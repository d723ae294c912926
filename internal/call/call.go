// Package call holds what the layers know about the request in flight. They
// share it through the context, where no payload can reach it.
package call

import (
	"context"
	"log/slog"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// The methods that more than one layer acts on.
const (
	CallTool     = "tools/call"
	ListTools    = "tools/list"
	ReadResource = "resources/read"
	GetPrompt    = "prompts/get"
)

// State belongs to one request. Handlers may call SetLabel and Label from any
// goroutine. The rest is for middleware.
type State struct {
	// Logger receives audit events. Nil means slog.Default.
	Logger *slog.Logger
	// ObserveOnly makes every layer log what it would do, and change nothing.
	ObserveOnly bool
	// Enveloped is set once the envelope middleware has taken the request.
	Enveloped bool
	// Classified is the label of the tool's entry in the table, if it has one.
	Classified string
	// Sent is the label that the envelope gave the result, if it gave one.
	Sent string
	// Caller is named by the token, unless the taint middleware renames it.
	Caller Caller
	// TaintMode is the taint.Mode of the taint middleware.
	TaintMode int

	session mcp.Session
	id      jsonrpc.ID
	method  string

	own      mcp.Result
	ownErr   error
	tool     *mcp.Tool
	lookedUp bool

	mu    sync.Mutex
	label string
}

type stateKey struct{}

// Enter returns the state of req, which the outermost layer creates.
//
// A handler that connects to another server in memory hands that server its
// context, so a state found there may belong to some other request.
func Enter(ctx context.Context, method string, req mcp.Request) (context.Context, *State) {
	if s := From(ctx); s != nil && s.method == method && s.session == req.GetSession() && s.id == req.GetID() {
		return ctx, s
	}
	s := &State{session: req.GetSession(), id: req.GetID(), method: method, Caller: NewCaller(req, UserID(req))}
	return context.WithValue(ctx, stateKey{}, s), s
}

// From returns the state in ctx, or nil.
func From(ctx context.Context) *State {
	s, _ := ctx.Value(stateKey{}).(*State)
	return s
}

// SetLabel records a handler's label. The first untrusted one stays.
func (s *State) SetLabel(label string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.label == "" || s.label == Trusted {
		s.label = label
	}
}

// Label returns the label that a handler set, or "".
func (s *State) Label() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.label
}

// Audit logs one event. Attributes must hold no content, arguments or secrets.
func (s *State) Audit(ctx context.Context, level slog.Level, event string, attrs ...slog.Attr) {
	logger := s.Logger
	if logger == nil {
		logger = slog.Default()
	}
	if !logger.Enabled(ctx, level) {
		return
	}
	all := []slog.Attr{slog.String("event", event), slog.String("method", s.method)}
	if s.tool != nil { // a name that is not listed is the caller's own text
		all = append(all, slog.String("tool", s.tool.Name))
	}
	if s.Caller.Principal != "" {
		all = append(all, slog.String("principal", s.Caller.Principal))
	}
	if s.ObserveOnly {
		all = append(all, slog.Bool("observe_only", true))
	}
	logger.LogAttrs(ctx, level, "mcpcordon", append(all, attrs...)...)
}
