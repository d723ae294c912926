package toolregistry_test

import (
	"context"
	"encoding/json"
	"slices"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpcordon/mcpcordon"
	"github.com/mcpcordon/mcpcordon/internal/mcptest"
	"github.com/mcpcordon/mcpcordon/toolregistry"
)

// addDigestTool adds a tool that returns the digest, or the text of the error.
func addDigestTool(server *mcp.Server, take func(context.Context) (*toolregistry.Snapshot, error)) {
	tool := plain("digest")
	tool.Annotations = &mcp.ToolAnnotations{ReadOnlyHint: true}
	server.AddTool(tool, func(ctx context.Context, _ *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		text := &mcp.TextContent{}
		if snapshot, err := take(ctx); err != nil {
			text.Text = err.Error()
		} else {
			text.Text = snapshot.Digest()
		}
		return &mcp.CallToolResult{Content: []mcp.Content{text}}, nil
	})
}

func reported(t *testing.T, session *mcp.ClientSession) string {
	t.Helper()
	return mcptest.Text(t, mcptest.Call(t, session, "digest", "{}"))
}

func hide(page *mcp.ListToolsResult, name string) {
	page.Tools = slices.DeleteFunc(page.Tools, func(tool *mcp.Tool) bool { return tool.Name == name })
}

// scoped shows "by_token" to the user admin and "by_header" to the token auditor.
var scoped = afterList(func(_ context.Context, req mcp.Request, page *mcp.ListToolsResult) {
	extra := req.GetExtra()
	if extra == nil || extra.TokenInfo == nil || extra.TokenInfo.UserID != "admin" {
		hide(page, "by_token")
	}
	if extra == nil || extra.Header.Get("Authorization") != "Bearer auditor" {
		hide(page, "by_header")
	}
})

func scopedServer() *mcp.Server {
	// These values have other Go types here than after the trip to a client.
	odd := complete("odd")
	odd.Description = "bad \xff\xfe bytes"
	odd.OutputSchema = json.RawMessage("null")
	odd.Meta["raw"] = json.RawMessage(`{"z":1.0,"a":"\ud800","n":-0}`)
	server := serverOf(&mcp.ServerOptions{Instructions: "Hello \xff.", PageSize: 1}, plain("by_token"), plain("by_header"), odd)
	addDigestTool(server, toolregistry.ForCaller)
	server.AddReceivingMiddleware(scoped)
	return server
}

// requireEachCallersOwnDigest checks every kind of HTTP session.
func requireEachCallersOwnDigest(t *testing.T, stateless bool, server, full *mcp.Server) {
	url := mcptest.Serve(t, stateless, func() *mcp.Server { return server })
	fullURL := mcptest.Serve(t, stateless, func() *mcp.Server { return full })
	for _, version := range mcptest.Versions {
		digests := map[string]bool{}
		for _, token := range []string{"", "admin", "auditor"} {
			digest := reported(t, mcptest.Dial(t, mcptest.HTTP(url, token), version, nil))
			require.Equal(t, seenBy(t, mcptest.Dial(t, mcptest.HTTP(fullURL, token), version, nil)).Digest(), digest, "%s %q", version, token)
			digests[digest] = true
		}
		require.Len(t, digests, 3)
	}
}

func TestForCallerIsWhatTheCallerSees(t *testing.T) {
	server := scopedServer()
	server.AddReceivingMiddleware(toolregistry.Middleware)
	requireEachCallersOwnDigest(t, true, server, server)
	requireEachCallersOwnDigest(t, false, server, server)
}

func TestForCallerOnUsesTheFullServer(t *testing.T) {
	full, partial := scopedServer(), mcptest.NewServer(nil)
	addDigestTool(partial, func(ctx context.Context) (*toolregistry.Snapshot, error) { return toolregistry.ForCallerOn(ctx, full) })
	partial.AddReceivingMiddleware(toolregistry.Middleware)
	requireEachCallersOwnDigest(t, true, partial, full)
	requireEachCallersOwnDigest(t, false, partial, full)
}

func TestForCallerIsNeverStale(t *testing.T) {
	for _, version := range mcptest.Versions {
		server := serverOf(&mcp.ServerOptions{SetCacheable: cacheForAnHour})
		addDigestTool(server, toolregistry.ForCaller)
		server.AddReceivingMiddleware(toolregistry.Middleware)
		session := mcptest.Connect(t, server, version, nil)
		previous := reported(t, session)
		for _, change := range []func(){
			func() { server.AddTool(plain("a"), ran) },
			func() { server.AddTool(described("a", "changed"), ran) },
			func() { server.RemoveTools("a") },
		} {
			change()
			digest := reported(t, session)
			assert.NotEqual(t, previous, digest)
			assert.Equal(t, snap(t, server).Digest(), digest)
			previous = digest
		}
	}
}

func TestForCallerLeavesTheSessionAlone(t *testing.T) {
	for _, version := range mcptest.Versions {
		server := mcptest.NewServer(nil)
		addDigestTool(server, toolregistry.ForCaller)
		server.AddReceivingMiddleware(toolregistry.Middleware)
		session := mcptest.Connect(t, server, version, nil)
		served := slices.Collect(server.Sessions())[0]
		before := served.InitializeParams()
		require.Contains(t, reported(t, session), "sha256:")
		assert.Same(t, before, served.InitializeParams(), version)
	}
}

func TestForCallerSeesRewrittenInstructions(t *testing.T) {
	server := mcptest.NewServer(nil)
	addDigestTool(server, toolregistry.ForCaller)
	server.AddReceivingMiddleware(toolregistry.Middleware, func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			res, err := next(ctx, method, req)
			switch res := res.(type) {
			case *mcp.InitializeResult:
				res.Instructions = "For older clients."
			case *mcp.DiscoverResult:
				res.Instructions = "For newer clients."
			}
			return res, err
		}
	})
	for _, version := range mcptest.Versions {
		session := mcptest.Connect(t, server, version, nil)
		assert.Equal(t, seenBy(t, session).Digest(), reported(t, session), version)
	}
}

func TestOutermostMiddlewareCounts(t *testing.T) {
	server := serverOf(nil, plain("by_token"))
	addDigestTool(server, toolregistry.ForCaller)
	server.AddReceivingMiddleware(toolregistry.Middleware, scoped, toolregistry.Middleware)
	session := mcptest.Connect(t, server, mcptest.Modern, nil)
	assert.Equal(t, seenBy(t, session).Digest(), reported(t, session))
}

func TestForCallerIgnoresWhatWasGrantedToTheCall(t *testing.T) {
	type grant struct{}
	server := serverOf(nil, plain("internal"))
	addDigestTool(server, func(ctx context.Context) (*toolregistry.Snapshot, error) {
		return toolregistry.ForCaller(context.WithValue(ctx, grant{}, true))
	})
	server.AddReceivingMiddleware(toolregistry.Middleware, afterList(func(ctx context.Context, _ mcp.Request, page *mcp.ListToolsResult) {
		if ctx.Value(grant{}) == nil {
			hide(page, "internal")
		}
	}))
	session := mcptest.Connect(t, server, mcptest.Modern, nil)
	assert.Equal(t, seenBy(t, session).Digest(), reported(t, session))
}

func TestForCallerMisuse(t *testing.T) {
	server := mcptest.NewServer(nil)
	addDigestTool(server, toolregistry.ForCaller)
	assert.Contains(t, reported(t, mcptest.Connect(t, server, mcptest.Modern, nil)), "AddReceivingMiddleware(toolregistry.Middleware)")

	var inner error
	server.AddReceivingMiddleware(toolregistry.Middleware, afterList(func(ctx context.Context, _ mcp.Request, _ *mcp.ListToolsResult) {
		_, inner = toolregistry.ForCaller(ctx)
	}))
	assert.Contains(t, reported(t, mcptest.Connect(t, server, mcptest.Modern, nil)), "sha256:")
	assert.ErrorContains(t, inner, "while answering")
}

func TestMiddlewareAllocatesOnce(t *testing.T) {
	handle := toolregistry.Middleware(func(context.Context, string, mcp.Request) (mcp.Result, error) { return nil, nil })
	req := &mcp.CallToolRequest{Session: &mcp.ServerSession{}}
	assert.LessOrEqual(t, testing.AllocsPerRun(100, func() { _, _ = handle(context.Background(), "tools/call", req) }), 1.0)
}

func TestProtectedServerReportsItsAdditions(t *testing.T) {
	server := serverOf(&mcp.ServerOptions{Instructions: "Hello.", PageSize: 1}, complete("a"), plain("by_token"), plain("by_header"))
	addDigestTool(server, toolregistry.ForCaller)
	server.AddReceivingMiddleware(scoped)
	bare := snap(t, server)
	must(mcpcordon.New(mcpcordon.Policy{})).Protect(server)

	assert.NotEqual(t, bare.Digest(), snap(t, server).Digest())
	requireEachCallersOwnDigest(t, true, server, server)
	requireEachCallersOwnDigest(t, false, server, server)
}
