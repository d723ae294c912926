package envelope_test

import (
	"context"
	"fmt"
	"log"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpcordon/mcpcordon/envelope"
	"github.com/mcpcordon/mcpcordon/internal/mcptest"
	"github.com/mcpcordon/mcpcordon/provenance"
)

type (
	Query struct {
		Slug string `json:"slug"`
	}
	Page struct {
		Slug  string `json:"slug"`
		Title string `json:"title"`
	}
)

var pages = map[string]Page{"hello": {"hel\u200blo", "Hel\u200blo"}}

func ExampleMiddleware() {
	server := mcp.NewServer(&mcp.Implementation{Name: "site", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "list_pages"}, func(context.Context, *mcp.CallToolRequest, any) (*mcp.CallToolResult, map[string][]Page, error) {
		return nil, map[string][]Page{"pages": {pages["hello"]}}, nil
	})

	table := provenance.Table{"list_pages": {
		Label:  provenance.SiteSourceUntrusted,
		Reason: "slugs and titles that authors chose",
		Fields: map[string]provenance.Cleaning{"/pages/*/title": provenance.Text}, // only ever read
	}}
	receiving, sending, err := envelope.Middleware(table)
	if err != nil {
		log.Fatal(err)
	}
	server.AddReceivingMiddleware(receiving)
	server.AddSendingMiddleware(sending)

	fmt.Println(mcptest.Once(server, "list_pages", `{}`, nil).Content[0].(*mcp.TextContent).Text)
	// Output: {"pages":[{"slug":"hel⟦U+200B⟧lo","title":"Hello"}]}
}

func getPage(ctx context.Context, _ *mcp.CallToolRequest, in Query) (*mcp.CallToolResult, envelope.Response[Page], error) {
	page, ok := pages[in.Slug]
	if !ok {
		return envelope.Fail[Page](ctx, provenance.SiteSourceUntrusted, envelope.Error{Code: "not_found", Message: "no such page", Field: "slug"})
	}
	return envelope.Respond(ctx, provenance.SiteSourceUntrusted, page)
}

func ExampleRespond() {
	server := mcp.NewServer(&mcp.Implementation{Name: "site", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "get_page"}, getPage)

	for _, arguments := range []string{`{"slug":"hello"}`, `{"slug":"gone"}`} {
		out := mcptest.Once(server, "get_page", arguments, nil).StructuredContent.(map[string]any)
		fmt.Println(out["success"], out["data"], out["errors"])
	}
	// Output:
	// true map[slug:hel⟦U+200B⟧lo title:Hel⟦U+200B⟧lo] []
	// false <nil> [map[code:not_found field:slug message:no such page]]
}

type Counts struct {
	Total int                 `json:"total"`
	Next  envelope.ServerText `json:"next"` // a plain string here is an error
}

func search(ctx context.Context, req *mcp.CallToolRequest, in Query) (*mcp.CallToolResult, envelope.Partitioned[Counts, Query, Page], error) {
	return envelope.Partition(ctx, req, provenance.SiteRenderedPublicUntrusted, envelope.Parts[Counts, Query, Page]{
		Trusted:    Counts{Total: 1, Next: "page-2"},
		Request:    in,
		SourceType: "web_page",
		Untrusted:  []Page{pages[in.Slug]},
	})
}

func ExamplePartition() {
	server := mcp.NewServer(&mcp.Implementation{Name: "search", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "search", Description: "Finds pages. " + envelope.Instruction}, search)

	result := mcptest.Once(server, "search", `{"slug":"hello"}`, nil)
	fmt.Println(result.Content[0].(*mcp.TextContent).Text[:52])
	fmt.Println(result.StructuredContent.(map[string]any)["trusted"])
	// Output:
	// SECURITY NOTICE: Every value under untrusted_content
	// map[next:page-2 total:1]
}
