package main

import (
	"cmp"
	"context"
	"maps"
	"strings"

	"github.com/mcpcordon/mcpcordon/confirm"
	"github.com/mcpcordon/mcpcordon/examples/hugoserver/internal/site"
	"github.com/mcpcordon/mcpcordon/taint"
)

type dryRunArg struct {
	DryRun bool `json:"dry_run,omitempty" jsonschema:"check the call and report on it, but change nothing"`
}

type revisionArg struct {
	ExpectedRevision string `json:"expected_revision" jsonschema:"the revision that was read; the call fails if the page has changed since"`
}

// by describes the write that this call makes.
func (t *tools) by(ctx context.Context, changeSet string, in dryRunArg) (site.Write, error) {
	caller, err := taint.Of(ctx)
	return site.Write{Caller: caller, ChangeSet: changeSet, DryRun: t.isDry(in)}, err
}

type changeSetArgs struct {
	Title string `json:"title,omitempty" jsonschema:"what the edits are for"`
	taint.Declaration
	dryRunArg
}

type changeSet struct {
	ID       string `json:"change_set_id,omitempty"`
	Declared bool   `json:"declared_untrusted_derivation"`
	Tainted  bool   `json:"observed_tainted" jsonschema:"whether this server has sent the caller untrusted content"`
	DryRun   bool   `json:"dry_run"`
}

func (t *tools) createChangeSet(ctx context.Context, in changeSetArgs) (changeSet, error) {
	by, err := t.by(ctx, "", in.dryRunArg)
	if err = cmp.Or(err, refuseSmuggled("title", "", in.Title), refuseSmuggled("declared_untrusted_note", "", in.DeclaredUntrustedNote)); err != nil {
		return changeSet{}, err
	}
	id, err := t.pages.NewChangeSet(ctx, in.Title, in.Declaration, by)
	return changeSet{id, in.DeclaredUntrustedDerivation, by.Caller.Tainted, by.DryRun}, err
}

type editArgs struct {
	slugArg
	Body        *string        `json:"body,omitempty" jsonschema:"the whole body, without front matter"`
	Title       *string        `json:"title,omitempty"`
	Description *string        `json:"description,omitempty"`
	Date        *string        `json:"date,omitempty" jsonschema:"such as 2026-03-14 or 2026-03-14T09:00:00Z"`
	Draft       *bool          `json:"draft,omitempty"`
	Tags        *[]string      `json:"tags,omitempty"`
	FrontMatter map[string]any `json:"front_matter,omitempty" jsonschema:"any other top-level fields to set; null removes one"`
	ChangeSetID string         `json:"change_set_id,omitempty" jsonschema:"from create_change_set"`
	dryRunArg
}

// edit gathers the arguments, and checks them against the page that they change.
func (in editArgs) edit(old *site.Page) (site.Edit, error) {
	fields := map[string]any{}
	maps.Copy(fields, in.FrontMatter)
	set(fields, "title", in.Title)
	set(fields, "description", in.Description)
	set(fields, "date", in.Date)
	set(fields, "draft", in.Draft)
	set(fields, "tags", in.Tags)
	for key, value := range fields {
		if err := refuseSmuggled(key, old.Fields[strings.ToLower(key)], []any{key, value}); err != nil {
			return site.Edit{}, err
		}
	}
	if in.Body == nil {
		return site.Edit{Fields: fields}, nil
	}
	return site.Edit{Fields: fields, Body: in.Body}, refuseSmuggled("body", old.Body, *in.Body)
}

func set[T any](fields map[string]any, key string, value *T) {
	if value != nil {
		fields[key] = *value
	}
}

type createArgs struct {
	editArgs
	TestContent bool `json:"test_content,omitempty" jsonschema:"a throwaway page, which delete_page removes without approval"`
}

func (t *tools) createPage(ctx context.Context, in createArgs) (site.Written, error) {
	by, err := t.by(ctx, in.ChangeSetID, in.dryRunArg)
	edit, editErr := in.edit(&site.Page{})
	if err = cmp.Or(err, editErr); err != nil {
		return site.Written{}, err
	}
	return t.pages.Create(ctx, in.Slug, edit, in.TestContent, by)
}

type updateArgs struct {
	editArgs
	revisionArg
}

func (t *tools) updatePage(ctx context.Context, in updateArgs) (site.Written, error) {
	old, err := t.pages.Page(in.Slug)
	if err != nil {
		return site.Written{}, err
	}
	by, err := t.by(ctx, in.ChangeSetID, in.dryRunArg)
	edit, editErr := in.edit(old)
	if err = cmp.Or(err, editErr); err != nil {
		return site.Written{}, err
	}
	return t.pages.Update(ctx, in.Slug, in.ExpectedRevision, edit, by)
}

type deleteArgs struct {
	slugArg
	revisionArg
	dryRunArg
}

// deletePage asks from the handler, once it knows what would go.
func (t *tools) deletePage(ctx context.Context, in deleteArgs) (site.Deletion, error) {
	plan, err := t.pages.PlanDelete(ctx, in.Slug, in.ExpectedRevision)
	if err != nil || t.isDry(in.dryRunArg) {
		return plan, err
	}
	if !plan.TestContent {
		if err := confirm.Ask(ctx, confirm.Preview{Text: plan.String(), Fingerprint: plan.Fingerprint}); err != nil {
			return site.Deletion{}, err
		}
	}
	return t.pages.Delete(ctx, plan)
}

// publish runs only after the guard has asked, with previewPublish.
func (t *tools) publish(ctx context.Context, in dryRunArg) (site.Publication, error) {
	if t.isDry(in) {
		return t.pages.PlanPublish(ctx)
	}
	approved, _ := confirm.Approved(ctx) // with no approval, no fingerprint matches
	return t.pages.Publish(ctx, approved.Fingerprint)
}
