package site

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mcpcordon/mcpcordon/examples/hugoserver/internal/frontmatter"
	"github.com/mcpcordon/mcpcordon/sanitize"
	"github.com/mcpcordon/mcpcordon/taint"
)

// A Write says who writes, and how.
type Write struct {
	Caller    taint.Status // is recorded, and decides nothing here
	ChangeSet string       // optional
	DryRun    bool
}

// An Edit is what to change in a page.
type Edit struct {
	Body   *string        // nil keeps the body
	Fields map[string]any // a nil value removes the key
}

// Written describes a write that was done or, in a dry run, would be.
type Written struct {
	Revision string `json:"revision"`
	Changed  bool   `json:"changed"`
	DryRun   bool   `json:"dry_run"`
	KeptIn   string `json:"previous_version_kept_in,omitempty"`
}

func (e Edit) apply(doc frontmatter.Document) (text string, err error) {
	if len(e.Fields) > 100 {
		return "", fail("invalid_argument", "front_matter", "one edit can set at most 100 fields")
	}
	for _, key := range slices.Sorted(maps.Keys(e.Fields)) {
		if date, ok := e.Fields[key].(string); ok && key == "date" && date != doc.Text(key) && !isDate(date) {
			return "", fail("invalid_argument", key, "write a date as 2026-03-14 or 2026-03-14T09:00:00Z")
		}
		if doc, err = doc.With(key, e.Fields[key]); err != nil {
			return "", fail("edit_refused", key, "%v", err)
		}
	}
	if e.Body != nil {
		if doc, err = doc.WithBody(*e.Body); err != nil {
			return "", fail("edit_refused", "body", "%v", err)
		}
	}
	if text = doc.String(); len(text) > maxPageSize {
		return "", fail("edit_refused", "body", "the page would be larger than 4 MiB")
	}
	return text, nil
}

// isDate reports whether text is a date in a usual form. One that Hugo cannot
// read would stop every build.
func isDate(text string) bool {
	return slices.ContainsFunc([]string{time.DateOnly, time.RFC3339, "2006-01-02T15:04:05", time.DateTime}, func(layout string) bool {
		_, err := time.Parse(layout, text)
		return err == nil
	})
}

// Create writes a new Markdown page. If it is test content, deleting it takes no
// approval for as long as only this server has written to it.
func (s *Site) Create(ctx context.Context, slug string, edit Edit, testContent bool, by Write) (Written, error) {
	unlock, err := s.lock(ctx, by.DryRun)
	if err != nil {
		return Written{}, err
	}
	defer unlock()
	if err := s.checkNew(slug); err != nil {
		return Written{}, err
	}
	empty, _ := frontmatter.Parse("---\n---\n")
	return s.write(ctx, &Page{File: slug + ".md", Document: empty}, edit, testContent, by)
}

// checkNew refuses a slug that is no plain path, or whose file would take the
// place of another page or turn other pages into its resources.
func (s *Site) checkNew(slug string) error {
	file, parts := slug+".md", strings.Split(slug, "/")
	if !fs.ValidPath(slug) || !filepath.IsLocal(file) || len(slug) > 200 || isPage(slug) || slices.ContainsFunc(parts, ignored) ||
		strings.ContainsAny(slug, "\\:*?\"<>|\t\r\n") || sanitize.Find(slug) != nil {
		return fail("invalid_slug", "slug", "a slug is a path under the content folder, such as posts/hello: at most 200 bytes, "+
			"with no extension, no part that starts with a dot, and no character that is hidden or that a file name cannot have")
	}
	ix, at := s.current(), s.config.placeOf(file)
	if at.kind == "" {
		return fail("invalid_slug", "slug", "Hugo would not read %s: it is outside the folders of the site's languages, or in ignoreFiles; "+
			"list_pages shows where pages go", file)
	}
	unnamed := s.config.DefaultContentLanguage // with no Hugo, only a file's name gives it a language
	for _, p := range ix.pages {
		switch {
		case p.path == at.path && cmp.Or(p.lang, unnamed) == cmp.Or(at.lang, unnamed), p.File == file:
			return fail("already_exists", "slug", "%s is already there; use update_page, or another slug", p.File)
		case p.kind == Bundle && strings.HasPrefix(strings.ToLower(file), strings.ToLower(path.Dir(p.File))+"/") && (at.kind != Bundle || at.path != p.path):
			return fail("invalid_slug", "slug", "it is inside the bundle %s, where Hugo would not build it as a page", p.Slug)
		case at.kind == Bundle && p.kind == Section && p.path == at.path,
			at.kind == Bundle && strings.HasPrefix(p.path, at.path+"/"),
			at.path == "/" && !strings.HasPrefix(path.Base(slug), "_"):
			return fail("invalid_slug", "slug", "an index page there would hide %s from Hugo; name it _index", p.Slug)
		}
	}
	for i := range parts[1:] {
		if info, err := s.content.Lstat(path.Join(parts[:i+1]...)); err == nil && !info.IsDir() {
			return fail("invalid_slug", "slug", "%s is a link or a file, not a folder", path.Join(parts[:i+1]...))
		}
	}
	if _, err := s.content.Lstat(file); !errors.Is(err, fs.ErrNotExist) {
		return fail("already_exists", "slug", "%s is already there, and is not a page", file)
	}
	return nil
}

// Update edits a page, if it still has the given revision.
func (s *Site) Update(ctx context.Context, slug, revision string, edit Edit, by Write) (Written, error) {
	unlock, err := s.lock(ctx, by.DryRun)
	if err != nil {
		return Written{}, err
	}
	defer unlock()
	page, err := s.pageAt(slug, revision)
	if err != nil {
		return Written{}, err
	}
	return s.write(ctx, page, edit, false, by)
}

func (s *Site) pageAt(slug, revision string) (*Page, error) {
	page, err := s.Page(slug)
	if err == nil && page.Revision != revision {
		return nil, fail("revision_conflict", "expected_revision", "%s does not have that revision; read it again", page.Slug)
	}
	return page, err
}

// write stores an edit of old, which has no revision if the page is new. The
// records go first: after a kill they may name a write that never came, but no
// write is without its record.
func (s *Site) write(ctx context.Context, old *Page, edit Edit, testContent bool, by Write) (Written, error) {
	text, err := edit.apply(old.Document)
	if err != nil {
		return Written{}, err
	}
	records, err := s.readEdits()
	if err != nil {
		return Written{}, err
	}
	set := records.ChangeSets[by.ChangeSet]
	if set == nil && by.ChangeSet != "" {
		return Written{}, fail("not_found", "change_set_id", "there is no such change set; make one with create_change_set")
	}
	out := Written{Revision: digest(text), Changed: digest(text) != old.Revision, DryRun: by.DryRun}
	if by.DryRun || !out.Changed {
		return out, nil
	}
	if set != nil {
		set.Changes = append(set.Changes, change{old.File, out.Revision, by.Caller, time.Now().UTC()})
	}
	if testContent || old.Revision != "" && records.TestContent[old.File] == old.Revision {
		records.TestContent[old.File] = out.Revision
	} else {
		delete(records.TestContent, old.File)
	}
	records.Unpublished[old.File] = records.Unpublished[old.File] || by.Caller.Tainted || set != nil && set.DeclaredUntrustedDerivation
	if err := s.record(ctx, records); err != nil {
		return Written{}, err
	}
	if old.Revision != "" {
		out.KeptIn = keepIn("versions")
		if err := writeFile(s.root, path.Join(out.KeptIn, old.File), []byte(old.String()), true); err != nil {
			return Written{}, err
		}
		if s.read(old.File).Revision != old.Revision { // an editor takes no lock
			return Written{}, fail("revision_conflict", "expected_revision", "%s has just been changed on disk; read it again", old.Slug)
		}
	}
	return out, writeFile(s.content, old.File, []byte(text), true)
}

// record saves the records of a write that is about to happen. Before the first,
// it notes the site as it is, so that a publish can say what has changed, and
// take a deleted page off a site that was built by hand.
func (s *Site) record(ctx context.Context, records *edits) error {
	last, err := s.readPublished()
	if err != nil {
		return err
	}
	if last.Content == nil {
		addresses := s.addressesFor(ctx, nil)
		for _, p := range s.current().pages {
			last.Built = append(last.Built, addresses.file(p))
		}
		if last.Content, err = s.contentDigests(ctx); err != nil {
			return err
		}
		if err := s.save(publishedFile, last); err != nil {
			return err
		}
	}
	return s.save(editsFile, records)
}
