package main

import (
	"context"

	"github.com/mcpcordon/mcpcordon/contrib/htmltext"
	"github.com/mcpcordon/mcpcordon/examples/hugoserver/internal/frontmatter"
	"github.com/mcpcordon/mcpcordon/examples/hugoserver/internal/site"
	"github.com/mcpcordon/mcpcordon/toolregistry"
)

type slugArg struct {
	Slug string `json:"slug" jsonschema:"the path under content/ without its extension, such as posts/hello"`
}

type listArgs struct {
	Section string `json:"section,omitempty" jsonschema:"list only this folder, such as posts"`
	site.Window
}

func (t *tools) listPages(_ context.Context, in listArgs) (site.Results, error) {
	return t.pages.List(in.Section, in.Window), nil
}

type searchArgs struct {
	Query string `json:"query" jsonschema:"words to find, in any order and letter case"`
	site.Window
}

func (t *tools) search(_ context.Context, in searchArgs) (site.Results, error) {
	return t.pages.Search(in.Query, in.Window)
}

type aroundArgs struct {
	slugArg
	site.Window
}

func (t *tools) backlinks(ctx context.Context, in aroundArgs) (site.Results, error) {
	return t.pages.Backlinks(ctx, in.Slug, in.Window)
}

func (t *tools) related(_ context.Context, in aroundArgs) (site.Results, error) {
	return t.pages.Related(in.Slug, in.Window)
}

type pageBody struct {
	site.Summary
	Body     string `json:"body"`
	Revision string `json:"revision"`
}

func (t *tools) markdown(_ context.Context, in slugArg) (pageBody, error) {
	page, err := t.pages.Page(in.Slug)
	if err != nil {
		return pageBody{}, err
	}
	return pageBody{page.Summary, page.Body, page.Revision}, nil
}

type pageFields struct {
	Slug        string             `json:"slug"`
	Format      frontmatter.Format `json:"format"`
	FrontMatter map[string]any     `json:"front_matter"`
	Revision    string             `json:"revision"`
}

func (t *tools) frontMatter(_ context.Context, in slugArg) (pageFields, error) {
	page, err := t.pages.Page(in.Slug)
	if err != nil {
		return pageFields{}, err
	}
	return pageFields{page.Slug, page.Format, page.Fields, page.Revision}, nil
}

type pageText struct {
	site.Built
	Text string `json:"text"`
}

func (t *tools) renderedPage(ctx context.Context, in slugArg) (out pageText, err error) {
	if out.Built, err = t.pages.Rendered(ctx, in.Slug); err == nil {
		out.Text, err = htmltext.Text(out.HTML)
	}
	return out, err
}

type capabilities struct {
	ToolCatalog struct {
		Tools  []string `json:"tools"`
		Digest string   `json:"tool_registry_digest"`
	} `json:"tool_catalog"`
	Confirmation string `json:"confirmation" jsonschema:"elicited, signed or declared"`
	DryRunOnly   bool   `json:"dry_run_only"`
}

func (t *tools) capabilities(ctx context.Context, _ struct{}) (capabilities, error) {
	shown, err := toolregistry.ForCaller(ctx)
	if err != nil {
		return capabilities{}, err
	}
	out := capabilities{Confirmation: "elicited", DryRunOnly: t.dryRun}
	if t.approver != nil {
		out.Confirmation = "signed"
	} else if t.declaredOnly {
		out.Confirmation = "declared"
	}
	out.ToolCatalog.Digest = shown.Digest()
	for _, tool := range shown.Tools() {
		out.ToolCatalog.Tools = append(out.ToolCatalog.Tools, tool.Name)
	}
	return out, nil
}
