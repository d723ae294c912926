package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpcordon/mcpcordon"
	"github.com/mcpcordon/mcpcordon/envelope"
	"github.com/mcpcordon/mcpcordon/provenance"
)

const label = provenance.SiteRenderedPublicUntrusted

// cleaning normalizes what is only read. A url comes back as an argument and
// HTML is markup, so those two keep their characters, as the echoed request does.
var cleaning = map[string]provenance.Cleaning{
	"/untrusted_content/*/fields":      provenance.Text,
	"/untrusted_content/*/fields/url":  provenance.Mark,
	"/untrusted_content/*/fields/html": provenance.Mark,
}

var tools = provenance.Table{
	"search":      {Label: label, Fields: cleaning, Reason: "titles, snippets and bodies of saved pages"},
	"get_preview": {Label: label, Fields: cleaning, Reason: "the body of a saved page"},
	"get_history": {Label: label, Fields: cleaning, Reason: "titles and file names of saved pages"},
}

// Where text and HTML are cut, in characters.
const (
	searchChars  = 10_000
	previewChars = 50_000
)

func newServer(idx *index) (*mcp.Server, error) {
	cordon, err := mcpcordon.New(mcpcordon.Policy{Provenance: tools})
	if err != nil {
		return nil, err
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "searchserver", Version: "1"}, nil)
	mcp.AddTool(server, readTool[searchArgs]("search", fmt.Sprintf(
		"Search the user's saved pages, best match first. Text and HTML are cut at %d characters. "+
			"The html field is the raw page, hidden text and scripts included.", searchChars),
		func(args map[string]*jsonschema.Schema) {
			args["query"].MinLength, args["query"].MaxLength = new(1), new(500)
			args["fields"].Items.Enum = []any{"text", "html", "language", "label", "domain", "score", "type"}
			bound(args["limit"], 10, 50)
		}), idx.search)
	mcp.AddTool(server, readTool[previewArgs]("get_preview", fmt.Sprintf(
		"Read one saved page, as its visible text and as a simple HTML fragment. Each is cut at %d characters.", previewChars),
		func(map[string]*jsonschema.Schema) {}), idx.preview)
	mcp.AddTool(server, readTool[historyArgs]("get_history", "List the pages most recently indexed or previewed, newest first.",
		func(args map[string]*jsonschema.Schema) {
			args["kind"].Enum, args["kind"].Default = []any{"indexed", "previewed"}, []byte(`"indexed"`)
			bound(args["limit"], 20, 100)
		}), idx.history)
	cordon.Protect(server)
	return server, nil
}

// readTool describes a tool that returns pages. The SDK enforces what constrain
// adds to the schemas of its arguments.
func readTool[Args any](name, description string, constrain func(map[string]*jsonschema.Schema)) *mcp.Tool {
	schema, err := jsonschema.For[Args](nil)
	if err != nil {
		panic(err) // as mcp.AddTool does for such a type
	}
	constrain(schema.Properties)
	return &mcp.Tool{
		Name:        name,
		Description: description + " " + envelope.Instruction + " Sanitize any HTML before rendering it.",
		InputSchema: schema,
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(false)},
	}
}

func bound(limit *jsonschema.Schema, usual int, most float64) {
	limit.Default, limit.Minimum, limit.Maximum = []byte(strconv.Itoa(usual)), new(1.0), &most
}

// facts is the trusted part of every result. Nothing in it comes from a page.
type facts struct {
	Count      int                 `json:"count"`
	Total      *int                `json:"total,omitempty" jsonschema:"how many pages match the search"`
	ElapsedMS  float64             `json:"elapsed_ms"`
	NextCursor envelope.ServerText `json:"next_cursor,omitempty" jsonschema:"present while there is more history"`
}

// A result echoes Args, and keeps the server's facts apart from the pages.
type result[Args any] = envelope.Partitioned[facts, Args, item]

func partition[Args any](ctx context.Context, req *mcp.CallToolRequest, start time.Time, args Args, f facts, items []item) (*mcp.CallToolResult, result[Args], error) {
	f.Count, f.ElapsedMS = len(items), float64(time.Since(start).Microseconds())/1000
	return envelope.Partition(ctx, req, label, envelope.Parts[facts, Args, item]{
		Trusted: f, Request: args, SourceType: "saved_page", Untrusted: items,
	})
}

type searchArgs struct {
	Query    string   `json:"query" jsonschema:"words that must all be in the page; plain text with no operators"`
	Limit    int      `json:"limit,omitempty"`
	DateFrom string   `json:"date_from,omitempty" jsonschema:"the earliest date of a page, as YYYY-MM-DD"`
	DateTo   string   `json:"date_to,omitempty" jsonschema:"the latest date of a page, as YYYY-MM-DD"`
	Fields   []string `json:"fields,omitempty" jsonschema:"more fields to return; label is the page's folder"`
}

func (idx *index) search(ctx context.Context, req *mcp.CallToolRequest, args searchArgs) (_ *mcp.CallToolResult, none result[searchArgs], _ error) {
	start := time.Now()
	if err := errors.Join(checkDay("date_from", args.DateFrom), checkDay("date_to", args.DateTo)); err != nil {
		return nil, none, err
	}
	if args.DateTo != "" && args.DateFrom > args.DateTo {
		return nil, none, errors.New("date_from is after date_to")
	}
	terms := queryTerms(args.Query)
	hits, total, err := idx.match(ctx, terms, args.DateFrom, args.DateTo, args.Limit)
	if err != nil {
		return nil, none, err
	}
	fields := slices.Compact(slices.Sorted(slices.Values(args.Fields)))
	var items []item
	for _, hit := range hits {
		it := hit.item()
		it.Snippet = snippet(hit.Text, terms)
		for _, field := range fields {
			if err := idx.addField(ctx, &it, hit, field); err != nil {
				return nil, none, err
			}
		}
		items = append(items, it)
	}
	return partition(ctx, req, start, args, facts{Total: &total}, items)
}

func checkDay(name, value string) error {
	if _, err := time.Parse(time.DateOnly, value); value != "" && err != nil {
		return fmt.Errorf("%s must be a date written as YYYY-MM-DD", name)
	}
	return nil
}

type previewArgs struct {
	URL string `json:"url" jsonschema:"the url of a page, exactly as search or get_history gave it"`
}

func (idx *index) preview(ctx context.Context, req *mcp.CallToolRequest, args previewArgs) (_ *mcp.CallToolResult, none result[previewArgs], _ error) {
	start := time.Now()
	p, err := idx.page(ctx, args.URL)
	if err != nil {
		return nil, none, err
	}
	it, err := p.previewItem()
	if err != nil {
		return nil, none, err
	}
	if err := idx.recordPreview(p.URL); err != nil {
		return nil, none, err
	}
	return partition(ctx, req, start, args, facts{}, []item{it})
}

type historyArgs struct {
	Kind   string `json:"kind,omitempty"`
	Limit  int    `json:"limit,omitempty"`
	Cursor string `json:"cursor,omitempty" jsonschema:"trusted.next_cursor of the last call, with the same kind"`
}

func (idx *index) history(ctx context.Context, req *mcp.CallToolRequest, args historyArgs) (_ *mcp.CallToolResult, none result[historyArgs], _ error) {
	start := time.Now()
	events, next, err := idx.recent(ctx, args.Kind, args.Cursor, args.Limit)
	if err != nil {
		return nil, none, err
	}
	var items []item
	for _, event := range events {
		it := event.item()
		it.At = event.At
		items = append(items, it)
	}
	// The cursor is a row number, so the server can vouch for it.
	return partition(ctx, req, start, args, facts{NextCursor: envelope.ServerText(next)}, items)
}
