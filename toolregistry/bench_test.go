package toolregistry_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/mcpcordon/mcpcordon/internal/mcptest"
	"github.com/mcpcordon/mcpcordon/toolregistry"
)

func benchServer(tools int) *mcp.Server {
	type input struct {
		Query string   `json:"query" jsonschema:"the words to look for"`
		Limit int      `json:"limit,omitempty" jsonschema:"the most results to return"`
		Tags  []string `json:"tags,omitempty" jsonschema:"only notes with all of these tags"`
	}
	type output struct {
		Titles []string `json:"titles"`
	}
	server := mcptest.NewServer(nil)
	for i := range tools {
		mcp.AddTool(server, &mcp.Tool{
			Name:        fmt.Sprint("search_", i),
			Description: "Search the notes of one workspace by keyword and tag, and return the titles of the best matches.",
			Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true},
		}, func(context.Context, *mcp.CallToolRequest, input) (*mcp.CallToolResult, output, error) {
			return nil, output{}, nil
		})
	}
	return server
}

// BenchmarkDigest compares a digest of 1,000 tools, its own listing included,
// with listing them. ListTools also validates each tool; "wire" leaves that out.
func BenchmarkDigest(b *testing.B) {
	session := mcptest.Connect(b, benchServer(1000), mcptest.Modern, nil)
	b.Run("ListTools", func(b *testing.B) {
		for b.Loop() {
			require.Len(b, must(session.ListTools(b.Context(), nil)).Tools, 1000)
		}
	})
	b.Run("wire", func(b *testing.B) {
		for b.Loop() {
			must(mcp.CallCustomMethod[*mcp.ListToolsParams, *mcp.ListToolsResult](b.Context(), session, "tools/list", &mcp.ListToolsParams{}))
		}
	})
	b.Run("FromSession", func(b *testing.B) {
		for b.Loop() {
			seenBy(b, session)
		}
	})
}

// BenchmarkCall shows what each middleware adds to a call on a server of 20 tools.
func BenchmarkCall(b *testing.B) {
	server, withMiddleware := benchServer(20), benchServer(20)
	withMiddleware.AddReceivingMiddleware(toolregistry.Middleware)
	for _, c := range []struct {
		name    string
		session *mcp.ClientSession
	}{
		{"bare", mcptest.Connect(b, server, mcptest.Modern, nil)},
		{"Middleware", mcptest.Connect(b, withMiddleware, mcptest.Modern, nil)},
		{"Pin", pinned(b, toolregistry.PinOnFirstUse(nil), server, mcptest.Modern)},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				mcptest.Call(b, c.session, "search_0", `{"query":"x"}`)
			}
		})
	}
}
