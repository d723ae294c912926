package site

import (
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path"
	"regexp"
	"strings"
	"sync"
)

// addresses holds where Hugo puts each page. That depends on permalinks, url,
// slug, languages, cascades and more, so Hugo is asked, with "hugo list all".
type addresses struct {
	config *config
	asOf   *index
	urls   map[string]*url.URL // by file
	hosts  map[string]*url.URL // by language, if each has a baseURL of its own
	err    error               // why Hugo gave no answer
}

// Warm starts the slow work that Backlinks and Rendered need, ahead of their
// first call. stop ends it.
func (s *Site) Warm(ctx context.Context) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var work sync.WaitGroup
	work.Go(func() { s.addressesFor(ctx, nil) })
	work.Go(func() {
		for _, p := range s.current().pages {
			if p.err == nil && ctx.Err() == nil {
				p.links()
			}
		}
	})
	return func() { cancel(); work.Wait() }
}

// addressesFor returns addresses that are right for page. Hugo takes seconds on
// a large site, so it is asked again only if that page's front matter has changed.
func (s *Site) addressesFor(ctx context.Context, page *Page) *addresses {
	s.listing.Lock()
	defer s.listing.Unlock()
	if a := s.addresses; a != nil {
		if page == nil {
			return a
		}
		was := a.asOf.byFile[page.File]
		if a.err == nil && was != nil && was.err == nil && was.SameMatter(page.Document) || a.asOf == s.current() {
			return a
		}
	}
	a := &addresses{config: &s.config, asOf: s.current(), urls: map[string]*url.URL{}, hosts: map[string]*url.URL{}}
	if a.err = s.list(ctx, a); a.err != nil && s.addresses != nil { // its last answer beats a guess
		a.urls, a.hosts = s.addresses.urls, s.addresses.hosts
	}
	if ctx.Err() == nil {
		s.addresses = a
	}
	return a
}

func (s *Site) list(ctx context.Context, a *addresses) error {
	var broken, env []string
	for _, p := range a.asOf.pages {
		if p.err != nil { // one such page would stop Hugo
			broken = append(broken, regexp.QuoteMeta("/"+path.Join(s.config.ContentDir, p.File))+"$")
		}
	}
	if broken != nil {
		env = []string{"HUGO_IGNOREFILES=" + strings.ReplaceAll(strings.Join(append(broken, s.config.IgnoreFiles...), "|"), " ", `\x20`)}
	}
	out, _, err := s.hugo(ctx, env, "list", "all")
	if err != nil {
		return err
	}
	rows, err := csv.NewReader(strings.NewReader(out[max(0, strings.Index(out, "path,slug,")):])).ReadAll()
	if err != nil {
		return err
	}
	multihost := false
	for _, row := range rows {
		const fileColumn, permalinkColumn = 0, 7
		if len(row) <= permalinkColumn {
			return errors.New("hugo list all printed too few columns; upgrade Hugo")
		}
		file, ok := strings.CutPrefix(row[fileColumn], s.config.ContentDir+"/")
		if u, err := url.Parse(row[permalinkColumn]); ok && err == nil && u.Path != "" {
			a.urls[file] = u
			multihost = multihost || len(s.config.Languages) > 1 && !strings.HasPrefix(row[permalinkColumn], s.config.BaseURL)
		}
	}
	for lang := range s.config.Languages {
		if !multihost {
			break
		}
		if c, err := s.readConfig(ctx, "--lang", lang); err == nil { // it fails for a disabled language
			a.hosts[lang] = parseBase(c.BaseURL)
		}
	}
	return nil
}

func parseBase(baseURL string) *url.URL {
	if u, err := url.Parse(strings.TrimSuffix(baseURL, "/") + "/"); err == nil {
		return u
	}
	return &url.URL{Path: "/"}
}

// base returns the address of the top of the site that p is in.
func (a *addresses) base(p *Page) *url.URL {
	if u := a.hosts[p.lang]; u != nil {
		return u
	}
	return parseBase(a.config.BaseURL)
}

// of returns the address of p, or Hugo's default for a page that it did not list.
func (a *addresses) of(p *Page) *url.URL {
	if u := a.urls[p.File]; u != nil {
		return u
	}
	base, name := a.base(p), p.path
	if own := p.Text("url"); own != "" {
		return base.JoinPath(own)
	}
	if p.lang != a.config.DefaultContentLanguage && len(a.hosts) == 0 {
		base = base.JoinPath(p.lang)
	}
	if p.kind != Section {
		name = path.Join(path.Dir(name), strings.ToLower(cmp.Or(p.Text("slug"), path.Base(name))))
	}
	return base.JoinPath(name, "/")
}

// file returns where in publishDir Hugo writes p.
func (a *addresses) file(p *Page) string {
	address := a.of(p).Path
	file := strings.TrimPrefix(address, a.base(p).Path)
	if len(a.hosts) > 0 {
		file = p.lang + "/" + file
	}
	if strings.HasSuffix(address, "/") {
		file += "index.html"
	}
	return file
}

func (a *addresses) warnings() []string {
	if a.err == nil {
		return nil
	}
	return []string{"the addresses of pages may be wrong, because " + a.err.Error()}
}

// Built is a page as it was last published.
type Built struct {
	Slug string `json:"slug"`
	URL  string `json:"url"`
	HTML string `json:"-"`

	warnings []string
}

// Warnings says why the address is in doubt, if it is.
func (b Built) Warnings() []string { return b.warnings }

// Rendered returns the file that Hugo built from a page.
func (s *Site) Rendered(ctx context.Context, slug string) (Built, error) {
	page, err := s.Page(slug)
	if err != nil {
		return Built{}, err
	}
	a := s.addressesFor(ctx, page)
	address := a.of(page)
	var html []byte
	public, err := os.OpenRoot(s.abs(s.config.PublishDir))
	if err == nil {
		defer public.Close()
		html, err = public.ReadFile(a.file(page))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return Built{}, fail("not_built", "slug", "%s has no built page at %s: it has not been published, or Hugo leaves it out, as it does drafts and future or expired pages. %s",
			page.Slug, address, strings.Join(a.warnings(), ""))
	}
	return Built{page.Slug, address.String(), string(html), a.warnings()}, err
}
