package toolregistry_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/mcpcordon/mcpcordon/internal/bench"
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
	against := func(name string, list func()) {
		b.Run(name, func(b *testing.B) {
			ratio, _ := bench.Compare(b, list, func() { seenBy(b, session).Digest() })
			b.ReportMetric(ratio, "x-listing")
		})
	}
	against("ListTools", func() { require.Len(b, must(session.ListTools(b.Context(), nil)).Tools, 1000) })
	against("wire", func() {
		must(mcp.CallCustomMethod[*mcp.ListToolsParams, *mcp.ListToolsResult](b.Context(), session, "tools/list", &mcp.ListToolsParams{}))
	})
}

// BenchmarkPinnedCall compares a pinned client's call with a plain one, on a
// server of 20 tools.
func BenchmarkPinnedCall(b *testing.B) {
	server := benchServer(20)
	call := func(session *mcp.ClientSession) func() {
		return func() { mcptest.Call(b, session, "search_0", `{"query":"x"}`) }
	}
	ratio, bare := bench.Compare(b, call(mcptest.Connect(b, server, mcptest.Modern, nil)),
		call(pinned(b, toolregistry.PinOnFirstUse(nil), server, mcptest.Modern)))
	b.ReportMetric((ratio-1)*bare*1e6, "µs/call")
}
