package site

import (
	"cmp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/mcpcordon/mcpcordon/sanitize"
)

// A Window selects part of a long list.
type Window struct {
	Offset uint `json:"offset,omitempty" jsonschema:"how many results to skip"`
	Limit  uint `json:"limit,omitempty" jsonschema:"how many results to return: 50 by default, 500 at most"`
}

// Results is a window on the pages that answer a query.
type Results struct {
	Pages      []Result `json:"pages"`
	Total      int      `json:"total"`
	NextOffset int      `json:"next_offset,omitempty"`

	warnings []string
}

// Warnings names what could not be looked at, such as broken pages.
func (r Results) Warnings() []string { return r.warnings }

// A Result is a page, and why it answers the query.
type Result struct {
	Summary
	Snippet     string   `json:"snippet,omitempty"`
	AnchorTexts []string `json:"anchor_texts,omitempty"`
	SharedTerms []string `json:"shared_terms,omitempty"`
}

// query ranks pages by score, leaves out those that score 0, and lets explain
// fill in the results that are in the window. It calls score in parallel.
func (ix *index) query(w Window, score func(*Page) int, explain func(*Page, *Result)) Results {
	type hit struct {
		page  *Page
		score int
	}
	pages, warnings := ix.readable()
	hits := make([]hit, len(pages))
	var group sync.WaitGroup
	for start, size := 0, len(pages)/runtime.GOMAXPROCS(0)+1; start < len(pages); start += size {
		group.Go(func() {
			for i := start; i < min(start+size, len(pages)); i++ {
				hits[i] = hit{pages[i], score(pages[i])}
			}
		})
	}
	group.Wait()
	hits = slices.DeleteFunc(hits, func(h hit) bool { return h.score == 0 })
	slices.SortStableFunc(hits, func(a, b hit) int { return b.score - a.score })
	out := Results{Pages: []Result{}, Total: len(hits), warnings: warnings}
	from := int(min(w.Offset, uint(len(hits))))
	to := min(from+int(min(cmp.Or(w.Limit, 50), 500)), len(hits))
	for _, h := range hits[from:to] {
		result := Result{Summary: h.page.Summary}
		explain(h.page, &result)
		out.Pages = append(out.Pages, result)
	}
	if to < len(hits) {
		out.NextOffset = to
	}
	return out
}

// List returns the pages in a folder and below it, by slug. "" is the whole site.
func (s *Site) List(section string, w Window) Results {
	prefix := strings.TrimPrefix(strings.Trim(section, "/")+"/", "/")
	return s.current().query(w, func(p *Page) int {
		if strings.HasPrefix(p.Slug, prefix) {
			return 1
		}
		return 0
	}, func(*Page, *Result) {})
}

// Search returns the pages that have every word of query. Those with the words
// in their title come first.
func (s *Site) Search(query string, w Window) (Results, error) {
	words := strings.Fields(fold(query))
	if len(words) == 0 || len(words) > 32 {
		return Results{}, fail("invalid_argument", "query", "the query must have 1 to 32 words")
	}
	return s.current().query(w, func(p *Page) int {
		title, _, _ := strings.Cut(p.folded, "\n")
		score := 1
		for _, word := range words {
			if strings.Contains(title, word) {
				score++
			} else if !strings.Contains(p.folded, word) {
				return 0
			}
		}
		return score
	}, func(p *Page, r *Result) { r.Snippet = snippet(p.Body, words[0]) }), nil
}

func snippet(body, word string) string {
	text := sanitize.Text(body)
	lower := strings.ToLower(text) // has as many characters, though not as many bytes
	start := max(0, utf8.RuneCountInString(lower[:max(0, strings.Index(lower, word))])-60)
	text = string([]rune(shorten(text, start+200))[start:])
	if start > 0 {
		text = "…" + text
	}
	return strings.Join(strings.Fields(text), " ")
}

// Related returns the pages in the same language that share the most taxonomy
// terms and keywords with a page.
func (s *Site) Related(slug string, w Window) (Results, error) {
	page, err := s.Page(slug)
	if err != nil {
		return Results{}, err
	}
	shared := func(p *Page) (terms []string) {
		for _, term := range p.terms {
			if _, ok := slices.BinarySearch(page.terms, term); ok && p.lang == page.lang && p.File != page.File {
				terms = append(terms, term)
			}
		}
		return terms
	}
	return s.current().query(w, func(p *Page) int { return len(shared(p)) }, func(p *Page, r *Result) { r.SharedTerms = shared(p) }), nil
}
