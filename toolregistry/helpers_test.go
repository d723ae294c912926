package toolregistry_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/mcpcordon/mcpcordon/internal/mcptest"
	"github.com/mcpcordon/mcpcordon/toolregistry"
)

func plain(name string) *mcp.Tool {
	return &mcp.Tool{Name: name, InputSchema: map[string]any{"type": "object"}}
}

func described(name, description string) *mcp.Tool {
	tool := plain(name)
	tool.Description = description
	return tool
}

func ran(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "ran"}}}, nil
}

func serverOf(opts *mcp.ServerOptions, tools ...*mcp.Tool) *mcp.Server {
	server := mcptest.NewServer(opts)
	for _, tool := range tools {
		server.AddTool(tool, ran)
	}
	return server
}

func snap(t testing.TB, server *mcp.Server) *toolregistry.Snapshot {
	t.Helper()
	snapshot, err := toolregistry.FromServer(t.Context(), server)
	require.NoError(t, err)
	return snapshot
}

func seenBy(t testing.TB, session *mcp.ClientSession) *toolregistry.Snapshot {
	t.Helper()
	snapshot, err := toolregistry.FromSession(t.Context(), session)
	require.NoError(t, err)
	return snapshot
}

// afterList lets edit change a copy of each page of tools/list.
func afterList(edit func(context.Context, mcp.Request, *mcp.ListToolsResult)) mcp.Middleware {
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			res, err := next(ctx, method, req)
			if page, ok := res.(*mcp.ListToolsResult); ok && err == nil {
				edit(ctx, req, page)
			}
			return res, err
		}
	}
}

// listing returns a server whose nth answer to tools/list is page(n).
func listing(page func(n int) *mcp.ListToolsResult) *mcp.Server {
	server, n := mcptest.NewServer(nil), 0
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if method != "tools/list" {
				return next(ctx, method, req)
			}
			n++
			return page(n), nil
		}
	})
	return server
}

// offering returns a server that lists tools without AddTool's checks.
func offering(tools ...*mcp.Tool) *mcp.Server {
	return listing(func(int) *mcp.ListToolsResult { return &mcp.ListToolsResult{Tools: tools} })
}

// verbatim connects to a server that sends these JSON texts byte for byte.
// With no pages, it does not know tools/list.
func verbatim(t testing.TB, capabilities string, instructions json.RawMessage, pages []json.RawMessage) *mcp.ClientSession {
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var req struct {
			ID     json.RawMessage
			Method string
			Params struct{ Cursor string }
		}
		if json.NewDecoder(r.Body).Decode(&req) != nil || req.ID == nil {
			w.WriteHeader(http.StatusAccepted)
			return
		}
		answer := `"error":{"code":-32601,"message":"no such method"}`
		if req.Method == "initialize" {
			answer = `"result":{"protocolVersion":"2025-11-25","serverInfo":{"name":"v","version":"1"},"capabilities":` + capabilities
			if instructions != nil {
				answer += `,"instructions":` + string(instructions)
			}
			answer += "}"
		} else if n, _ := strconv.Atoi(req.Params.Cursor); n < len(pages)-1 {
			answer = fmt.Sprintf(`"result":{"tools":%s,"nextCursor":"%d"}`, pages[n], n+1)
		} else if n < len(pages) {
			answer = fmt.Sprintf(`"result":{"tools":%s}`, pages[n])
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,%s}`, req.ID, answer)
	}))
	t.Cleanup(web.Close)
	return mcptest.Dial(t, &mcp.StreamableClientTransport{Endpoint: web.URL, DisableStandaloneSSE: true}, mcptest.Legacy, nil)
}

func cacheForAnHour(_ context.Context, _ mcp.Request, c *mcp.Cacheable) { c.TTLMs = 3_600_000 }
