package main

import (
	"context"
	"net/url"
	"path"
	"strings"

	"github.com/mcpcordon/mcpcordon/contrib/htmltext"
)

// An item is a page as a client gets it. All of it is untrusted.
type item struct {
	URL           string   `json:"url" jsonschema:"names the saved file; pass it to get_preview"`
	Title         string   `json:"title"`
	Author        string   `json:"author,omitempty"`
	Date          string   `json:"date,omitempty" jsonschema:"the page's own date, or else the day on which the file was last changed"`
	SourceURL     string   `json:"source_url,omitempty" jsonschema:"where the page claims to be from"`
	At            string   `json:"at,omitempty" jsonschema:"when the page was indexed or previewed"`
	Snippet       string   `json:"snippet,omitempty"`
	Text          string   `json:"text,omitempty"`
	TextTruncated bool     `json:"text_truncated,omitempty"`
	HTML          string   `json:"html,omitempty"`
	HTMLFormat    string   `json:"html_format,omitempty" jsonschema:"raw_html or rendered_html_fragment"`
	HTMLTruncated bool     `json:"html_truncated,omitempty"`
	Language      string   `json:"language,omitempty"`
	Label         string   `json:"label,omitempty"`
	Domain        string   `json:"domain,omitempty" jsonschema:"the host of source_url"`
	Score         *float64 `json:"score,omitempty"`
	Type          string   `json:"type,omitempty" jsonschema:"html, markdown or text"`
}

func (p page) item() item {
	return item{URL: p.URL, Title: p.Title, Author: p.Author, Date: p.Date, SourceURL: p.SourceURL}
}

// addField fills in one optional field of a search result, if the page has it.
func (idx *index) addField(ctx context.Context, it *item, hit page, field string) error {
	switch field {
	case "text":
		it.Text, it.TextTruncated = cut(hit.Text, searchChars)
	case "html":
		if hit.Type != "html" {
			break
		}
		whole, err := idx.page(ctx, hit.URL)
		if err != nil {
			return err
		}
		it.HTMLFormat = "raw_html"
		it.HTML, it.HTMLTruncated = cut(whole.HTML, searchChars)
	case "language":
		it.Language = hit.Language
	case "label":
		if u, err := url.Parse(hit.URL); err == nil {
			it.Label = strings.TrimPrefix(path.Dir(u.Path), "/")
		}
	case "domain":
		if u, err := url.Parse(hit.SourceURL); err == nil {
			it.Domain = strings.ToLower(u.Hostname())
		}
	case "score":
		it.Score = &hit.Score
	case "type":
		it.Type = hit.Type
	}
	return nil
}

func (p page) previewItem() (item, error) {
	it := p.item()
	it.Text, it.TextTruncated = cut(p.Text, previewChars)
	fragment, err := htmltext.Fragment(p.HTML)
	if err != nil {
		return item{}, err
	}
	it.HTMLFormat = "rendered_html_fragment"
	if it.HTML, it.HTMLTruncated = cut(fragment, previewChars); it.HTMLTruncated {
		it.HTML, err = htmltext.Fragment(it.HTML) // closes the elements that the cut left open
	}
	return it, err
}

// cut returns the first n characters of s, and whether there were more.
func cut(s string, n int) (string, bool) {
	for i := range s {
		if n--; n < 0 {
			return s[:i], true
		}
	}
	return s, false
}

// oneLine returns at most n characters of s on one line, and "…" if there were more.
func oneLine(s string, n int) string {
	s, more := cut(strings.TrimSpace(s), n)
	if more {
		s += "…"
	}
	return strings.Join(strings.Fields(s), " ")
}
