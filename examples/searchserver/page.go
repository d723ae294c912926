package main

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"log"
	"net/url"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/gabriel-vasile/mimetype"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	markdownhtml "github.com/yuin/goldmark/renderer/html"
	"go.yaml.in/yaml/v3"
	"golang.org/x/net/html"
	"golang.org/x/net/html/charset"

	"github.com/mcpcordon/mcpcordon/contrib/htmltext"
	"github.com/mcpcordon/mcpcordon/sanitize"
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

// The first character that tells encodings apart can be anywhere in a file.
func init() { mimetype.SetLimit(0) }

func decode(data []byte) (string, error) {
	if len(data) == 0 {
		return "", nil
	}
	r, err := charset.NewReader(bytes.NewReader(data), mimetype.Detect(data).String())
	if err != nil {
		return "", err
	}
	data, err = io.ReadAll(r)
	return strings.TrimPrefix(string(data), "\ufeff"), err
}

// HTML inside Markdown is let through, for htmltext to judge what it hides.
var markdown = goldmark.New(goldmark.WithExtensions(extension.Table), goldmark.WithRendererOptions(markdownhtml.WithUnsafe()))

func parsePage(name string, data []byte, modified time.Time) (page, error) {
	source, err := decode(data)
	if err != nil {
		return page{}, err
	}
	p, meta := page{URL: pageURL(name), Type: pageType(name), HTML: source}, metadata{}
	switch p.Type {
	case "text":
		p.HTML = "<pre>" + html.EscapeString(source) + "</pre>"
	case "markdown":
		var rendered strings.Builder
		if err := markdown.Convert([]byte(meta.readFrontMatter(source)), &rendered); err != nil {
			return page{}, err
		}
		p.HTML = rendered.String()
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
	if claim := meta.get("article:published_time", "date", "dc.date", "published"); claim != "" {
		if p.Date, err = parseDay(claim, p.Date); err != nil {
			log.Printf("%q keeps the date of its file: %v", name, err)
		}
	}
	return p, nil
}

var (
	webAddress  = regexp.MustCompile(`(?i)^https?://`)
	savedFrom   = regexp.MustCompile(`^\s*saved from url=\(\d+\)(\S+)`)
	frontMatter = regexp.MustCompile(`(?s)^\s*---[ \t]*\r?\n(.*?\n)---[ \t]*(?:\r?\n|$)`)
	clock       = regexp.MustCompile(`[T ]\d\d?:\d\d.*`)
)

// parseDay takes only spellings that have one meaning, which 01/02/2024 has not.
func parseDay(claim, otherwise string) (string, error) {
	for _, layout := range []string{
		"2006-1-2", "2006/1/2", "2006.1.2", "20060102", "2006年1月2日", "2.1.2006",
		"January 2, 2006", "Jan 2, 2006", "2 January 2006", "2 Jan 2006", "2-Jan-2006", "Mon, 2 Jan 2006",
	} {
		if day, err := time.Parse(layout, clock.ReplaceAllString(claim, "")); err == nil {
			return day.Format(time.DateOnly), nil
		}
	}
	return otherwise, fmt.Errorf("its date %q is not YYYY-MM-DD or another spelling with one meaning", claim)
}

// metadata holds the first value that a page gives for each lower-case name.
type metadata map[string]string

func (m metadata) set(name, value string) {
	name = strings.ToLower(strings.TrimSpace(name))
	m[name] = cmp.Or(m[name], value)
}

func (m metadata) get(names ...string) string {
	for _, name := range names {
		if value := oneLine(sanitize.Text(m[name]), 500); value != "" {
			return value
		}
	}
	return ""
}

// readFrontMatter returns the rest of source. A block that is not a YAML mapping
// stays in it, as text.
func (m metadata) readFrontMatter(source string) string {
	block := frontMatter.FindStringSubmatch(source)
	var values map[string]yaml.Node
	if block == nil || yaml.Unmarshal([]byte(block[1]), &values) != nil || len(values) == 0 {
		return source
	}
	for name, node := range values {
		var list []string
		for _, element := range node.Content {
			list = append(list, element.Value)
		}
		m.set(name, cmp.Or(node.Value, strings.Join(list, ", ")))
	}
	return source[len(block[0]):]
}

func (m metadata) readHTML(doc *html.Node) {
	for n := range doc.Descendants() {
		attr := func(key string) string {
			for _, a := range n.Attr {
				if a.Key == key {
					return a.Val
				}
			}
			return ""
		}
		switch {
		case n.Type == html.CommentNode:
			if match := savedFrom.FindStringSubmatch(n.Data); match != nil {
				m.set("saved from", match[1])
			}
		case n.Type != html.ElementNode || n.Namespace != "":
		case n.Data == "html":
			m.set("lang", attr("lang"))
		case n.Data == "title" && n.FirstChild != nil:
			m.set("title", n.FirstChild.Data)
		case n.Data == "meta":
			m.set(cmp.Or(attr("name"), attr("property")), attr("content"))
		case n.Data == "link" && strings.EqualFold(attr("rel"), "canonical"):
			m.set("canonical", attr("href"))
		}
	}
}
