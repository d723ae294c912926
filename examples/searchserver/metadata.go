package main

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"
	"golang.org/x/net/html"

	"github.com/mcpcordon/mcpcordon/sanitize"
)

var (
	webAddress  = regexp.MustCompile(`(?i)^https?://`)
	savedFrom   = regexp.MustCompile(`^\s*saved from url=\(\d+\)(\S+)`)
	frontMatter = regexp.MustCompile(`(?s)^\s*---[ \t]*\n(.*?\n)---[ \t]*(?:\n|$)`)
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
// of at most 64 KiB stays in it, as text.
func (m metadata) readFrontMatter(source string) string {
	block := frontMatter.FindStringSubmatch(source)
	var values map[string]yaml.Node
	if block == nil || len(block[1]) > 64<<10 || yaml.Unmarshal([]byte(block[1]), &values) != nil || len(values) == 0 {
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
			m.set(cmp.Or(attr("name"), attr("property"), attr("itemprop")), attr("content"))
		case n.Data == "link" && strings.EqualFold(attr("rel"), "canonical"):
			m.set("canonical", attr("href"))
		}
	}
}
