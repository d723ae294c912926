package main

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpcordon/mcpcordon"
	"github.com/mcpcordon/mcpcordon/provenance"
)

// A wiki is an ordinary MCP server, which knows nothing of the cordon.
type wiki struct {
	*mcp.Server
	pages sync.Map
}

type pageName struct {
	Name string `json:"name"`
}

func newWiki(pages map[string]string) *wiki {
	w := &wiki{Server: mcp.NewServer(&mcp.Implementation{Name: "wiki", Version: "1"}, nil)}
	for name, text := range pages {
		w.pages.Store(name, text)
	}
	mcp.AddTool(w.Server, &mcp.Tool{Name: "read_page", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
		func(_ context.Context, _ *mcp.CallToolRequest, in pageName) (*mcp.CallToolResult, any, error) {
			text, ok := w.pages.Load(in.Name)
			if !ok {
				return nil, nil, errors.New("no such page")
			}
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text.(string)}}}, nil, nil
		})
	mcp.AddTool(w.Server, &mcp.Tool{Name: "delete_page", Annotations: &mcp.ToolAnnotations{DestructiveHint: new(true)}},
		func(_ context.Context, _ *mcp.CallToolRequest, in pageName) (*mcp.CallToolResult, any, error) {
			w.pages.Delete(in.Name)
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "deleted"}}}, nil, nil
		})
	return w
}

// protect is all that an adopter adds.
func (w *wiki) protect(clean provenance.Cleaning) error {
	cordon, err := mcpcordon.New(mcpcordon.Policy{
		Provenance: provenance.Table{
			"read_page":   {Label: provenance.SiteSourceUntrusted, Reason: "anyone can edit a page", Clean: clean},
			"delete_page": {Label: provenance.ServerGeneratedTrusted, Reason: "a fixed word"},
		},
		Logger: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		return err
	}
	cordon.Protect(w.Server)
	return nil
}

func (w *wiki) connect(ctx context.Context, opts *mcp.ClientOptions) (*mcp.ClientSession, error) {
	serverEnd, clientEnd := mcp.NewInMemoryTransports()
	if _, err := w.Connect(ctx, serverEnd, nil); err != nil {
		return nil, err
	}
	return mcp.NewClient(&mcp.Implementation{Name: "agent", Version: "1"}, opts).Connect(ctx, clientEnd, nil)
}

// callOnPage returns the text that a model gets from calling tool on a page.
func callOnPage(ctx context.Context, session *mcp.ClientSession, tool, page string) (string, error) {
	res, err := session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: pageName{page}})
	if err != nil {
		return "", err
	}
	var blocks []string
	for _, block := range res.Content {
		if text, ok := block.(*mcp.TextContent); ok {
			blocks = append(blocks, text.Text)
		}
	}
	return strings.Join(blocks, "\n\n"), nil
}
