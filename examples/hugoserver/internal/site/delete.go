package site

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// A Deletion is the plan to remove one page.
type Deletion struct {
	Slug        string   `json:"slug"`
	Title       string   `json:"title"`
	Files       []string `json:"files"`
	TestContent bool     `json:"test_content"`
	DryRun      bool     `json:"dry_run"`
	TrashedIn   string   `json:"trashed_in,omitempty"`
	// Fingerprint changes with anything that the plan would remove.
	Fingerprint string `json:"-"`

	revision string
	target   string // the file or folder to move
}

// String describes the plan to a person.
func (d Deletion) String() string {
	return fmt.Sprintf("Delete the page %q, titled %q.\nFiles that go to the trash: %d\n%s",
		d.Slug, shorten(d.Title, 100), len(d.Files), lines("  %q\n", d.Files))
}

// PlanDelete says what deleting a page would remove, and changes nothing. A
// bundle's folder goes with it, unless a translation still needs it.
func (s *Site) PlanDelete(ctx context.Context, slug, revision string) (Deletion, error) {
	page, err := s.pageAt(slug, revision)
	if err != nil {
		return Deletion{}, err
	}
	d := Deletion{Slug: page.Slug, Title: page.Title, DryRun: true, revision: revision, target: page.File}
	folder, alone := path.Dir(page.File), true
	for _, p := range s.current().pages {
		if p.File == page.File || folder != "." && !strings.HasPrefix(p.File, folder+"/") {
			continue
		}
		if alone = false; page.kind == Section && p.path != page.path {
			return Deletion{}, fail("section_not_empty", "slug", "%s is a section with pages under it, such as %s", page.Slug, p.File)
		}
	}
	files := map[string]string{page.File: page.Revision}
	if page.kind == Bundle && alone && folder != "." {
		d.target = folder
		if files, err = digests(ctx, s.content, folder, nil); err != nil {
			return Deletion{}, err
		}
	}
	records, err := s.readEdits()
	if err != nil {
		return Deletion{}, err
	}
	d.Files = slices.Sorted(maps.Keys(files))
	d.TestContent = len(files) == 1 && records.TestContent[page.File] == page.Revision
	d.Fingerprint = digest(fmt.Sprintf("%q %t", files, d.TestContent))
	return d, nil
}

// Delete carries out a plan, if it still holds, by moving the page to the trash.
func (s *Site) Delete(ctx context.Context, plan Deletion) (Deletion, error) {
	unlock, err := s.lock(ctx, false)
	if err != nil {
		return Deletion{}, err
	}
	defer unlock()
	d, err := s.PlanDelete(ctx, plan.Slug, plan.revision)
	if err != nil {
		return Deletion{}, err
	}
	if d.Fingerprint != plan.Fingerprint {
		return Deletion{}, errChanged
	}
	records, err := s.readEdits()
	if err != nil {
		return Deletion{}, err
	}
	for _, file := range d.Files {
		delete(records.TestContent, file)
	}
	if err := s.record(ctx, records); err != nil {
		return Deletion{}, err
	}
	d.DryRun, d.TrashedIn = false, keepIn("trash")
	to := path.Join(d.TrashedIn, d.target)
	if err := s.root.MkdirAll(path.Dir(to), 0o777); err != nil {
		return Deletion{}, err
	}
	return d, s.root.Rename(path.Join(s.config.ContentDir, d.target), to)
}
