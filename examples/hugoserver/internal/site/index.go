package site

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/mcpcordon/mcpcordon/examples/hugoserver/internal/frontmatter"
	"github.com/mcpcordon/mcpcordon/sanitize"
)

const maxPageSize = 4 << 20

// A Page is a content file as it was read. It never changes.
type Page struct {
	frontmatter.Document
	Summary
	File     string // under the content folder
	Revision string // a digest of the file

	place
	err     error       // why it cannot be read or parsed
	info    fs.FileInfo // from before it was read
	settled bool        // it was old enough then that any later write changes info
	folded  string      // title, description, terms and body, for search
	terms   []string    // such as "tags:go"
	links   func() []link
}

// A Summary describes a page in a list.
type Summary struct {
	Slug     string `json:"slug"`
	Title    string `json:"title"`
	Kind     Kind   `json:"kind"`
	Language string `json:"language,omitempty"`
	Date     string `json:"date,omitempty"`
	Draft    bool   `json:"draft" jsonschema:"as the page's own front matter says"`
}

// An index holds every page at one moment. It never changes.
type index struct {
	pages  []*Page // by slug, broken ones included
	byFile map[string]*Page
	byPath map[string][]*Page // a page and its translations
	byName map[string][]*Page // by the last element of the path
}

// current returns an index of what is on disk now. It looks at every file each
// time, and reads those that have changed.
func (s *Site) current() *index {
	s.indexing.Lock()
	defer s.indexing.Unlock()
	pages := walk{Site: s, known: s.index.byFile, spare: make(chan struct{}, runtime.GOMAXPROCS(0))}.folder(".")
	if len(pages) == len(s.index.pages) && !slices.ContainsFunc(pages, func(p *Page) bool { return s.index.byFile[p.File] != p }) {
		return s.index
	}
	slices.SortFunc(pages, func(a, b *Page) int { return cmp.Or(strings.Compare(a.Slug, b.Slug), strings.Compare(a.File, b.File)) })
	n := len(pages)
	s.index = &index{pages, make(map[string]*Page, n), make(map[string][]*Page, n), make(map[string][]*Page, n)}
	for _, p := range pages {
		s.index.byFile[p.File] = p
		s.index.byPath[p.path] = append(s.index.byPath[p.path], p)
		s.index.byName[path.Base(p.path)] = append(s.index.byName[path.Base(p.path)], p)
	}
	return s.index
}

// A walk reads folders in parallel, with a bounded number of goroutines.
type walk struct {
	*Site
	known map[string]*Page // by file, to reuse if unchanged
	spare chan struct{}
	only  []string // if set, the slugs to look for
}

// wants reports whether a file or folder may be, or hold, a page of this walk.
func (w walk) wants(file string, entry fs.DirEntry) bool {
	return w.only == nil || slices.ContainsFunc(w.only, func(slug string) bool {
		return entry.IsDir() && strings.HasPrefix(slug, file+"/") || !entry.IsDir() && slug == slugOf(file)
	})
}

func slugOf(file string) string { return strings.TrimSuffix(file, path.Ext(file)) }

func (w walk) folder(dir string) []*Page {
	entries, err := readDir(w.content, dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return []*Page{{File: dir + "/", err: err}}
	}
	bundle := w.isBundle(dir, entries)
	found := make([][]*Page, len(entries))
	visit := func(i int) {
		switch file := path.Join(dir, entries[i].Name()); {
		case ignored(entries[i].Name()) || !w.wants(file, entries[i]):
		case entries[i].IsDir() && !bundle:
			found[i] = w.folder(file)
		case entries[i].Type().IsRegular() && isPage(file):
			if kind := w.kindOf(file); kind == Bundle || kind != "" && !bundle {
				found[i] = []*Page{w.page(file, entries[i])}
			}
		}
	}
	var group sync.WaitGroup
	size := len(entries)/32 + 1 // a few large folders must not land in one batch
	for start := 0; start < len(entries); start += size {
		batch := func() {
			for i := start; i < min(start+size, len(entries)); i++ {
				visit(i)
			}
		}
		if bundle {
			batch()
			continue
		}
		select {
		case w.spare <- struct{}{}:
			group.Go(func() { batch(); <-w.spare })
		default:
			batch()
		}
	}
	group.Wait()
	return slices.Concat(found...)
}

func readDir(root *os.Root, dir string) ([]fs.DirEntry, error) {
	file, err := root.Open(dir)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return file.ReadDir(-1)
}

func (w walk) kindOf(file string) Kind {
	if p := w.known[file]; p != nil {
		return p.kind
	}
	return w.config.placeOf(file).kind
}

// isBundle reports whether the other files in dir are resources, not pages. If
// it has an _index too, they count as pages, so that no delete takes them along.
func (w walk) isBundle(dir string, entries []fs.DirEntry) bool {
	has := func(kind Kind) bool {
		return slices.ContainsFunc(entries, func(e fs.DirEntry) bool {
			return strings.Contains(strings.ToLower(e.Name()), "index.") && e.Type().IsRegular() && isPage(e.Name()) &&
				w.kindOf(path.Join(dir, e.Name())) == kind
		})
	}
	return has(Bundle) && !has(Section)
}

func (w walk) page(file string, entry fs.DirEntry) *Page {
	old := w.known[file]
	if info, err := entry.Info(); err == nil && old != nil && old.settled && os.SameFile(info, old.info) &&
		info.Size() == old.info.Size() && info.ModTime().Equal(old.info.ModTime()) {
		return old
	}
	return w.read(file)
}

// read reads a page from disk. A failure is in its err.
func (s *Site) read(file string) *Page {
	p := &Page{File: file, place: s.config.placeOf(file)}
	p.Slug, p.Kind, p.Language = slugOf(file), p.kind, p.lang
	text, err := s.readText(p)
	if p.err = err; err != nil {
		return p
	}
	p.Revision = digest(text)
	p.settled = time.Since(p.info.ModTime()).Abs() > 2*time.Second // the coarsest file system's tick
	if p.Document, p.err = frontmatter.Parse(text); p.err != nil {
		return p
	}
	p.Title, p.Date = p.Text("title"), p.Text("date")
	p.Draft, _ = strconv.ParseBool(p.Text("draft"))
	words := []string{p.Title, p.Text("description")}
	for _, key := range append(slices.Collect(maps.Values(s.config.Taxonomies)), "keywords") {
		for _, term := range p.Strings(key) {
			words, p.terms = append(words, term), append(p.terms, key+":"+fold(term))
		}
	}
	slices.Sort(p.terms)
	p.terms = slices.Compact(p.terms)
	p.folded = fold(strings.Join(append(words, p.Body), "\n"))
	p.links = sync.OnceValue(func() []link { return s.config.linksIn(file, p.Body) })
	return p
}

func (s *Site) readText(p *Page) (string, error) {
	file, err := s.content.Open(p.File)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if p.info, err = file.Stat(); err != nil {
		return "", err
	}
	if p.info.Size() > maxPageSize {
		return "", errors.New("the file is larger than 4 MiB")
	}
	text := make([]byte, p.info.Size())
	_, err = io.ReadFull(file, text)
	return string(text), err
}

// fold makes text match however it was typed, soft hyphens and all.
func fold(text string) string { return strings.ToLower(sanitize.Text(text)) }

// Page reads the page with this slug from disk. A bundle or section also answers
// to the name of its folder.
//
// The slug is only compared with names found by a walk. It is never used as a
// path, so it cannot lead anywhere else.
func (s *Site) Page(slug string) (*Page, error) {
	names := []string{slug, slug + "/index", slug + "/_index"}
	found := walk{Site: s, only: names}.folder(".")
	slices.SortFunc(found, func(a, b *Page) int { return slices.Index(names, a.Slug) - slices.Index(names, b.Slug) })
	switch {
	case len(found) == 0:
		return nil, fail("not_found", "slug", "no page has the slug %q; a slug is a path under the content folder without its extension, such as posts/hello", shorten(slug, 200))
	case len(found) > 1 && found[0].Slug == found[1].Slug:
		return nil, fail("ambiguous_slug", "slug", "%s and %s have the same slug; rename one", found[0].File, found[1].File)
	case found[0].err != nil:
		return nil, fail("broken_page", "slug", "%s", found[0].problem())
	}
	return found[0], nil
}

func (p *Page) problem() string {
	return fmt.Sprintf("%s cannot be read: %s", p.File, shorten(p.err.Error(), 300))
}

// readable returns the pages that parse, and a warning for the others.
func (ix *index) readable() (pages []*Page, warnings []string) {
	pages = make([]*Page, 0, len(ix.pages))
	for _, p := range ix.pages {
		if p.err == nil {
			pages = append(pages, p)
		} else if len(warnings) < 100 {
			warnings = append(warnings, p.problem())
		}
	}
	if more := len(ix.pages) - len(pages) - len(warnings); more > 0 {
		warnings = append(warnings, fmt.Sprintf("%d more pages cannot be read", more))
	}
	return pages, warnings
}
