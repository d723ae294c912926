package main

import (
	"context"
	"fmt"
	"html"

	"github.com/mcpcordon/mcpcordon"
	"github.com/mcpcordon/mcpcordon/confirm"
	"github.com/mcpcordon/mcpcordon/examples/hugoserver/internal/site"
	"github.com/mcpcordon/mcpcordon/provenance"
	"github.com/mcpcordon/mcpcordon/sanitize"
)

const (
	source   = provenance.SiteSourceUntrusted
	rendered = provenance.SiteRenderedPublicUntrusted
	trusted  = provenance.ServerGeneratedTrusted
)

// labels says whose text each tool returns. File names are the authors' text too.
var labels = provenance.Table{
	"list_pages":           {Label: source, Reason: "titles and file names"},
	"search_content":       {Label: source, Reason: "titles and snippets"},
	"get_page_markdown":    {Label: source, Reason: "a page's body"},
	"get_page_frontmatter": {Label: source, Reason: "a page's front matter"},
	"get_backlinks":        {Label: source, Reason: "titles and anchor text"},
	"get_related_content":  {Label: source, Reason: "titles and tags"},
	"get_rendered_page":    {Label: rendered, Reason: "the text of a built page"},
	"get_capabilities":     {Label: trusted, Reason: "the operator's flags and a digest"},
	"create_change_set":    {Label: trusted, Reason: "a random ID and booleans; the note is not echoed"},
	"create_page":          {Label: trusted, Reason: "a digest and booleans; the slug is not echoed"},
	"update_page":          {Label: trusted, Reason: "a digest, booleans and a folder named by the time"},
	"delete_page":          {Label: source, Reason: "a title and file names"},
	"publish_changes":      {Label: source, Reason: "file names, and Hugo's output, which quotes pages"},
}

// policy says which calls wait for a person. The annotations in server.go do most
// of that: only publish_changes and delete_page are destructive.
func (t *tools) policy() mcpcordon.Policy {
	publish := confirm.Rule{EffectFor: t.effect, Preview: t.previewPublish, Signed: t.approver != nil}
	remove := confirm.Rule{
		EffectFor:  t.effect,
		Declared:   "confirm_delete_of_published_page",
		AsksItself: true, // only the handler knows whether the page is test content
		Signed:     t.approver != nil,
	}
	if t.declaredOnly {
		publish.Declared = "confirm_publish"
		publish.InsecureDeclaredOnly, remove.InsecureDeclaredOnly = true, true
	}
	return mcpcordon.Policy{
		Provenance: labels,
		Confirm: confirm.Options{
			Approver: t.approver,
			Rules: map[string]confirm.Rule{
				"create_change_set": {EffectFor: t.effect},
				"create_page":       {EffectFor: t.effect},
				"update_page":       {EffectFor: t.effect},
				"delete_page":       remove,
				"publish_changes":   publish,
			},
		},
	}
}

// effect makes a dry run a read, and leaves other calls to their annotations.
func (t *tools) effect(_ context.Context, call confirm.Call) (confirm.Effect, error) {
	var in dryRunArg
	if err := call.Decode(&in); err != nil || !t.isDry(in) {
		return 0, err
	}
	return confirm.ReadOnly, nil
}

// isDry is the one test for a dry run, so the guard and the handlers agree.
func (t *tools) isDry(in dryRunArg) bool { return in.DryRun || t.dryRun }

func (t *tools) previewPublish(ctx context.Context, _ confirm.Call) (confirm.Preview, error) {
	plan, err := t.pages.PlanPublish(ctx)
	return confirm.Preview{Text: plan.String(), Fingerprint: plan.Fingerprint}, err
}

// refuseSmuggled fails if after has a hidden payload that before does not. Hugo
// turns character references into characters, so they count.
func refuseSmuggled(field string, before, after any) error {
	if sanitize.AddsPayload(html.UnescapeString(fmt.Sprint(before)), html.UnescapeString(fmt.Sprint(after))) {
		return &site.Error{Code: "hidden_text", Field: field, Message: "it has a run of invisible characters that can carry a message; remove it"}
	}
	return nil
}
