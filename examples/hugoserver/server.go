package main

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpcordon/mcpcordon"
	"github.com/mcpcordon/mcpcordon/envelope"
	"github.com/mcpcordon/mcpcordon/examples/hugoserver/internal/site"
	"github.com/mcpcordon/mcpcordon/examples/internal/serve"
)

// tools holds what the handlers share.
type tools struct {
	options
	pages *site.Site
}

// newServers returns a server for each profile. One cordon protects both, so
// what a caller reads at one still counts at the other.
func newServers(pages *site.Site, opts options) (reader, editor *mcp.Server, err error) {
	t := &tools{opts, pages}
	cordon, err := mcpcordon.New(t.policy())
	if err != nil {
		return nil, nil, err
	}
	reader, editor = t.newReader(), t.newReader()
	t.addWriters(editor)
	cordon.Protect(reader)
	cordon.Protect(editor)
	return reader, editor, nil
}

var (
	reads    = &mcp.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(false)}
	edits    = &mcp.ToolAnnotations{DestructiveHint: new(false), OpenWorldHint: new(false)} // what they replace is kept
	deletes  = &mcp.ToolAnnotations{DestructiveHint: new(true), OpenWorldHint: new(false)}
	goesLive = &mcp.ToolAnnotations{DestructiveHint: new(true), OpenWorldHint: new(true)}
)

func (t *tools) newReader() *mcp.Server {
	s := mcp.NewServer(&mcp.Implementation{Name: "hugoserver", Version: "0.1.0"}, &mcp.ServerOptions{
		Instructions: "Tools for one Hugo site. A slug is a page's path under content/ without its extension, such as posts/hello.",
	})
	add(s, "list_pages", reads, t.listPages, "List pages by slug. Pages that cannot be read are named in the warnings.")
	add(s, "search_content", reads, t.search, "Find the pages that have every word of a query in their title, description, tags or body.")
	add(s, "get_page_markdown", reads, t.markdown, "Get a page's body, without its front matter, and its revision.")
	add(s, "get_page_frontmatter", reads, t.frontMatter, "Get a page's front matter and its revision.")
	add(s, "get_backlinks", reads, t.backlinks, "List the pages that link to a page, with the text of their links.")
	add(s, "get_related_content", reads, t.related, "List the pages that share tags, categories or keywords with a page.")
	add(s, "get_rendered_page", reads, t.renderedPage, "Get the visible text of a page as it was last published.")
	add(s, "get_capabilities", reads, t.capabilities, "Get this caller's tools, their digest, and how writes are approved.")
	return s
}

func (t *tools) addWriters(s *mcp.Server) {
	add(s, "create_change_set", edits, t.createChangeSet, "Start a record that groups edits, and say whether they derive from untrusted content.")
	add(s, "create_page", edits, t.createPage, "Create a Markdown page. It is not public until publish_changes.")
	add(s, "update_page", edits, t.updatePage, "Change a page's body or front matter fields. All else stays, and the previous version is kept.")
	add(s, "delete_page", deletes, t.deletePage, "Move one page or leaf bundle to the trash. It needs approval unless the page was created as test_content.")
	add(s, "publish_changes", goesLive, t.publish, "Build the whole site with Hugo and replace the published one. It needs approval.")
}

// add registers a handler. Its data or its error goes out in a response envelope,
// with the tool's label from the table.
func add[In, Out any](s *mcp.Server, name string, effect *mcp.ToolAnnotations, handle func(context.Context, In) (Out, error), description string) {
	tool := &mcp.Tool{Name: name, Description: description, Annotations: effect}
	mcp.AddTool(s, tool, func(ctx context.Context, _ *mcp.CallToolRequest, in In) (*mcp.CallToolResult, envelope.Response[Out], error) {
		out, err := handle(ctx, in)
		if err != nil {
			failure := envelope.Error{Code: "failed", Message: err.Error()}
			if known, ok := errors.AsType[*site.Error](err); ok {
				failure.Code, failure.Field = known.Code, known.Field
			}
			return envelope.Fail[Out](ctx, labels[name].Label, failure)
		}
		var warnings []string
		if partial, ok := any(out).(interface{ Warnings() []string }); ok {
			warnings = partial.Warnings()
		}
		return envelope.Respond(ctx, labels[name].Label, out, warnings...)
	})
}

// Hugo takes any variable that starts with HUGO for a setting, and lets templates
// read it, so these do not.
const (
	writeTokenEnv = "MCP_WRITE_TOKEN"
	readTokenEnv  = "MCP_READ_TOKEN"
)

const writer = "editor" // the principal of the write token

var tokens = []serve.Token{
	{Env: writeTokenEnv, UserID: writer, Scopes: []string{"read", "write"}},
	{Env: readTokenEnv, UserID: "reader", Scopes: []string{"read"}},
}

// byProfile picks a request's server. The token sets the most that a caller gets,
// and ?profile= can only ask for less.
func byProfile(reader, editor *mcp.Server) func(*http.Request) (*mcp.Server, error) {
	return func(r *http.Request) (*mcp.Server, error) {
		profile := r.URL.Query().Get("profile")
		if profile != "" && profile != "reader" && profile != "editor" {
			return nil, errors.New("profile must be reader or editor")
		}
		if token := auth.TokenInfoFromContext(r.Context()); token != nil && slices.Contains(token.Scopes, "write") && profile != "reader" {
			return editor, nil
		}
		return reader, nil
	}
}
