package main

import (
	"cmp"
	"log"
	"net/url"
	"path"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/charset"

	"github.com/mcpcordon/mcpcordon/contrib/htmltext"
)

// A page is one saved file.
type page struct {
	URL, Type                                string
	Title, Author, Date, Language, SourceURL string // the page's own claims
	Text                                     string // what a reader sees
	HTML                                     string // the source, or the rendering of Markdown or text
	Stamp                                    string // changes when the file does

	Score float64 // in a search
	At    string  // in a history
	Row   int64   // in a history
}

// pageURL names a page by its place in the folder, which the page cannot choose.
// It is escaped down to ASCII, so it comes back intact from any client.
func pageURL(name string) string {
	return (&url.URL{Scheme: "saved", Path: "/" + name}).String()
}

var types = map[string]string{
	".html": "html", ".htm": "html", ".xhtml": "html", ".md": "markdown", ".markdown": "markdown", ".txt": "text", ".text": "text",
}

// pageType returns "" for a file that is not a page.
func pageType(name string) string { return types[strings.ToLower(path.Ext(name))] }

// decode reads a file as a browser would. Left to itself, package charset judges
// by the first kilobyte, and misreads UTF-8 that starts as ASCII.
func decode(name string, data []byte) (string, error) {
	contentType := ""
	if utf8.Valid(data) {
		contentType = "text/plain; charset=utf-8"
	}
	encoding, used, _ := charset.DetermineEncoding(data, contentType)
	if used == "windows-1252" {
		log.Printf("%q is read as Windows-1252: if that is wrong, save it as UTF-8", name)
	}
	data, err := encoding.NewDecoder().Bytes(data)
	return newlines.Replace(strings.TrimPrefix(string(data), "\ufeff")), err
}

var newlines = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func parsePage(name string, data []byte, modified time.Time) (page, error) {
	source, err := decode(name, data)
	if err != nil {
		return page{}, err
	}
	p, meta := page{URL: pageURL(name), Type: pageType(name), HTML: source}, metadata{}
	switch p.Type {
	case "text":
		p.HTML = "<pre>" + html.EscapeString(strings.TrimRight(source, " \t\n")) + "</pre>"
	case "markdown":
		if p.HTML, err = render(meta.readFrontMatter(source), 10*time.Second); err != nil {
			return page{}, err
		}
	}
	doc, err := htmltext.Parse(p.HTML)
	if err != nil {
		return page{}, err
	}
	meta.readHTML(doc)
	p.Text = htmltext.NodeText(doc)

	firstLine, _, _ := strings.Cut(strings.TrimSpace(p.Text), "\n")
	p.Title = cmp.Or(meta.get("title", "og:title"), oneLine(firstLine, 100), path.Base(name))
	p.Author = meta.get("author", "article:author", "dc.creator")
	p.Language = meta.get("lang", "language")
	if claim := meta.get("saved from", "canonical", "og:url", "url", "source"); webAddress.MatchString(claim) {
		p.SourceURL = claim
	}
	if !modified.IsZero() {
		p.Date = modified.Format(time.DateOnly)
	}
	if claim := meta.get("article:published_time", "datepublished", "date", "dc.date", "published"); claim != "" {
		if p.Date, err = parseDay(claim, p.Date); err != nil {
			log.Printf("%q keeps the date of its file: %v", name, err)
		}
	}
	return p, nil
}
