// Package htmltext reduces untrusted HTML to what a person would see of it: as
// plain text, or as a fragment that is safe to put in a page.
//
// Both forms leave out the head, scripts, style sheets, comments, templates,
// images, frames, SVG, fallback content and hidden characters. They also leave
// out elements hidden by an attribute (hidden, popover, a dialog that is not
// open) or by an inline style: display, visibility, no size, no opacity,
// transparent text, clipping, or a place off the screen. Nothing is fetched.
//
// This is not a browser, and an author who knows that can still hide text. It
// does not see style sheets, classes, scripts, shadow trees, values computed with
// var() or calc(), a colour that matches the background, another element on top,
// a short shift past the edge, or rare means such as a collapsed table column. It
// keeps closed details, which a reader can open, and aria-hidden elements, which
// are on the screen. Visible instructions pass through whole, so the result is
// still untrusted.
//
// Where a style may or may not hide text, the text is dropped: a box with no size
// goes although its text could overflow, and so does one that is shifted far.
//
// Input is UTF-8; golang.org/x/net/html/charset decodes other encodings.
package htmltext

import (
	"fmt"
	"strings"
	"sync"

	"github.com/microcosm-cc/bluemonday"
	"golang.org/x/net/html"

	"github.com/mcpcordon/mcpcordon/sanitize"
)

// Text returns the visible text of a page or a part of one. Blocks are on lines
// of their own, and white space is collapsed except in preformatted text. Table
// cells are separated by tabs, and ruby annotations are left out. It fails only
// where [Parse] does.
func Text(source string) (string, error) {
	doc, err := Parse(source)
	if err != nil {
		return "", err
	}
	return NodeText(doc), nil
}

// NodeText is [Text] for a tree from [Parse], which it does not change. It looks
// at n and what is under it, not at its ancestors.
func NodeText(n *html.Node) string {
	var w textWriter
	w.children(visibleTree(n), false)
	return strings.TrimRight(sanitize.Text(w.out.String()), " \t\n")
}

// Fragment returns the visible part of a page as HTML with only headings,
// paragraphs, lists, tables, quotes, code, emphasis and absolute http, https and
// mailto links. It has no script, style or image, and loads nothing when shown.
// The address of a link is the only text in it that a reader does not see.
//
// It stays safe under [sanitize.Text] and [sanitize.Mark].
func Fragment(source string) (string, error) {
	doc, err := Parse(source)
	if err != nil {
		return "", err
	}
	var out strings.Builder
	if err := html.Render(&out, visibleTree(doc)); err != nil {
		return "", fmt.Errorf("htmltext: %w", err)
	}
	// Unicode normalization would merge this mark with the ">" of a tag, and so
	// turn the text after it into attributes.
	safe := strings.ReplaceAll(policy().Sanitize(out.String()), "\u0338", "&#x338;")
	return strings.TrimSpace(safe), nil
}

var policy = sync.OnceValue(func() *bluemonday.Policy {
	p := bluemonday.NewPolicy()
	p.AllowElements(strings.Fields(`h1 h2 h3 h4 h5 h6 p div br hr blockquote pre code kbd samp
		ul ol li dl dt dd table caption thead tbody tfoot tr th td figure figcaption
		b strong i em u s del ins mark small sub sup q cite ruby rt`)...)
	p.AllowAttrs("colspan", "rowspan").Matching(bluemonday.Integer).OnElements("td", "th")
	p.AllowAttrs("start").Matching(bluemonday.Integer).OnElements("ol")
	p.AllowAttrs("href").OnElements("a")
	p.AllowURLSchemes("http", "https", "mailto")
	p.RequireNoFollowOnLinks(true)
	p.RequireNoReferrerOnLinks(true)
	return p
})
