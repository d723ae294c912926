package toolregistry

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	methodInitialize = "initialize"
	methodDiscover   = "server/discover"
	methodList       = "tools/list"
	methodCall       = "tools/call"

	// discoverSince is the first protocol version that has server/discover.
	discoverSince = "2026-07-28"
	// lastHandshake is the last one that opens with initialize.
	lastHandshake = "2025-11-25"
)

// FromServer connects a client to server in memory and returns what it is
// shown, through all of the server's middleware. The client has no token. It
// declares roots, sampling and elicitation, so that it is also shown the tools
// that depend on them, but it grants no request for them.
//
// A server may keep a tool for one generation of the protocol, so FromServer
// lists as both and returns the [Fuller] listing. It fails if there is none.
func FromServer(ctx context.Context, server *mcp.Server) (*Snapshot, error) {
	var everything mcp.ClientCapabilities
	everything.RootsV2 = &mcp.RootCapabilities{}      //nolint:staticcheck // Clients in use still declare it.
	everything.Sampling = &mcp.SamplingCapabilities{} //nolint:staticcheck // Likewise.
	everything.Elicitation = &mcp.ElicitationCapabilities{Form: &mcp.FormElicitationCapabilities{}, URL: &mcp.URLElicitationCapabilities{}}
	newer, err := visitor{capabilities: &everything}.visit(ctx, server)
	if err != nil {
		return nil, err
	}
	older, err := visitor{capabilities: &everything, version: lastHandshake}.visit(ctx, server)
	switch {
	case errors.Is(err, errConnecting) && ctx.Err() == nil: // it speaks only the newer
		return newer, nil
	case err != nil:
		return nil, err
	}
	if fuller := Fuller(newer, older); fuller != nil {
		return fuller, nil
	}
	return nil, errors.New("toolregistry: the server shows different definitions to a client of " + lastHandshake +
		" and to the newest: connect as each, and use FromSession")
}

var errConnecting = errors.New("toolregistry: connecting")

// FromSession returns what the server at the other end of session offers now.
//
// It asks the server even when the session has a cached list, and includes the
// tools that [mcp.ClientSession.ListTools] drops as invalid and those that a
// [Pin] hides. A server that does not answer is waited for until ctx ends.
func FromSession(ctx context.Context, session *mcp.ClientSession) (*Snapshot, error) {
	return fromSession(ctx, session, nil)
}

// unpinnedKey marks the requests whose answers a Pin leaves whole.
type unpinnedKey struct{}

func fromSession(ctx context.Context, session *mcp.ClientSession, meta mcp.Meta) (*Snapshot, error) {
	ctx = context.WithValue(ctx, unpinnedKey{}, true)
	instructions := receivedInstructions(session)
	if session.InitializeResult().ProtocolVersion >= discoverSince {
		res, err := session.Discover(ctx, &mcp.DiscoverParams{Meta: meta})
		if err != nil {
			return nil, fmt.Errorf("toolregistry: reading the instructions: %w", err)
		}
		instructions = res.Instructions
	}
	snapshot, _, err := list(ctx, instructions, func(cursor string) (*mcp.ListToolsResult, error) {
		// Unlike ListTools, this has no cache and drops no tool.
		res, err := mcp.CallCustomMethod[*mcp.ListToolsParams, *mcp.ListToolsResult](
			ctx, session, methodList, &mcp.ListToolsParams{Meta: meta, Cursor: cursor})
		if cursor == "" && hasNoTools(session, err) {
			return &mcp.ListToolsResult{}, nil
		}
		return res, err
	})
	return snapshot, err
}

// hasNoTools reports whether err is how a server that declares no tools
// answers tools/list. The declaration alone proves nothing.
func hasNoTools(session *mcp.ClientSession, err error) bool {
	declared := session.InitializeResult().Capabilities
	wire, ok := errors.AsType[*jsonrpc.Error](err)
	return ok && wire.Code == jsonrpc.CodeMethodNotFound && (declared == nil || declared.Tools == nil)
}

// list reads every page. It also returns the tools as they were received.
func list(ctx context.Context, instructions string, page func(cursor string) (*mcp.ListToolsResult, error)) (_ *Snapshot, received []*mcp.Tool, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("toolregistry: listing tools: %w", err)
		}
	}()
	var b builder
	seen := make(map[string]bool)
	for cursor, empty := "", 0; ; {
		if err := ctx.Err(); err != nil {
			return nil, nil, err
		}
		res, err := page(cursor)
		if err != nil {
			return nil, nil, err
		}
		cursor = res.NextCursor
		if seen[cursor] {
			return nil, nil, errors.New("the pages never end: a cursor came twice")
		}
		seen[cursor] = true
		for _, tool := range res.Tools {
			if err := b.add(tool); err != nil {
				return nil, nil, err
			}
		}
		received = append(received, res.Tools...)
		if cursor == "" {
			snapshot, err := b.finish(instructions)
			return snapshot, received, err
		}
		if len(res.Tools) == 0 {
			empty++
		}
		if empty > maxEmptyPages {
			return nil, nil, fmt.Errorf("the pages never end: more than %d had no tools", maxEmptyPages)
		}
		if err := b.spend(len(cursor)); err != nil {
			return nil, nil, err
		}
	}
}

// resultAs checks the type of a result that came through middleware.
func resultAs[T any](res mcp.Result, err error) (*T, error) {
	if err != nil {
		return nil, err
	}
	typed, _ := any(res).(*T)
	if typed == nil {
		return nil, fmt.Errorf("middleware returned no %T", typed)
	}
	return typed, nil
}

// metaOf returns a copy of req's _meta, for a request made on its behalf.
func metaOf(req mcp.Request) mcp.Meta {
	meta := mcp.Meta{}
	if mcp.HasParams(req) {
		maps.Copy(meta, req.GetParams().GetMeta())
	}
	delete(meta, "progressToken")
	return meta
}

// A visitor is the identity under which a client connects in memory.
type visitor struct {
	info         *mcp.Implementation
	capabilities *mcp.ClientCapabilities
	version      string
	meta         mcp.Meta
	extra        *mcp.RequestExtra
}

func (v visitor) visit(ctx context.Context, server *mcp.Server) (*Snapshot, error) {
	if server == nil {
		return nil, errors.New("toolregistry: the server is nil")
	}
	serverEnd, clientEnd := mcp.NewInMemoryTransports()
	served, err := server.Connect(ctx, extraTransport{serverEnd, v.extra}, nil)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errConnecting, err)
	}
	defer func() {
		// Close waits for handlers, and one that hangs must not outlast ctx.
		closed := make(chan struct{})
		go func() {
			defer close(closed)
			_ = served.Close() // the listing is already in hand, or has failed
		}()
		select {
		case <-closed:
		case <-ctx.Done():
		}
	}()
	if v.info == nil {
		v.info = &mcp.Implementation{Name: "mcpcordon", Version: "1"}
	}
	client := mcp.NewClient(v.info, &mcp.ClientOptions{Capabilities: v.capabilities})
	session, err := client.Connect(ctx, clientEnd, &mcp.ClientSessionOptions{ProtocolVersion: v.version})
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errConnecting, err)
	}
	defer session.Close()
	return fromSession(ctx, session, v.meta)
}

// extraTransport attaches a token and headers to each request that a server
// reads, as the HTTP transports do.
type extraTransport struct {
	mcp.Transport
	extra *mcp.RequestExtra
}

func (t extraTransport) Connect(ctx context.Context) (mcp.Connection, error) {
	conn, err := t.Transport.Connect(ctx)
	if err != nil || t.extra == nil {
		return conn, err
	}
	return extraConn{conn, t.extra}, nil
}

type extraConn struct {
	mcp.Connection
	extra *mcp.RequestExtra
}

func (c extraConn) Read(ctx context.Context) (jsonrpc.Message, error) {
	msg, err := c.Connection.Read(ctx)
	if req, ok := msg.(*jsonrpc.Request); ok {
		req.Extra = c.extra
	}
	return msg, err
}
