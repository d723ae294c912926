package site

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	goldhtml "github.com/yuin/goldmark/v2/renderer/html"
	goldtext "github.com/yuin/goldmark/v2/text"
	"golang.org/x/net/html"
)

// A link leads out of a page.
type link struct {
	url  *url.URL
	ref  bool   // Hugo resolves it to a page, as for ref and relref
	hook bool   // Hugo resolves it to a page if it can, and otherwise leaves it
	lang string // the language that a ref asks for
	name string // the last element of its path, to rule most links out quickly
	text string
}

var (
	refShortcode = regexp.MustCompile(`\{\{[<%]\s*(?:rel)?ref\s+(.*?)\s*/?[>%]\}\}`)
	refArgument  = regexp.MustCompile("(?:(\\w+)\\s*=\\s*)?(\"[^\"]*\"|`[^`]*`|\\S+)")

	// These are the extensions of Hugo's that affect links. The HTML is only tokenized.
	markdown = parser.New(parser.WithExtensions(extension.NewLinkifyParser(), extension.NewFootnoteParser(), extension.NewDefinitionListParser()))
	renderer = goldhtml.New(goldhtml.WithUnsafe(), goldhtml.WithExtensions(extension.NewFootnoteHTMLRenderer(), extension.NewDefinitionListHTMLRenderer()))
)

// linksIn finds the links in the body of a file. A shortcode is no valid destination to a
// Markdown parser, so each ref is first swapped for one that is.
func (c *config) linksIn(file, body string) (links []link) {
	add := func(l link, destination string) {
		var err error
		if l.url, err = url.Parse(destination); err == nil && l.url.Opaque == "" && l.url.Host+l.url.Path != "" {
			l.name = path.Base(c.parsePath(l.url.Path).path)
			links = append(links, l)
		}
	}
	body = refShortcode.ReplaceAllStringFunc(body, func(shortcode string) string {
		args := map[string]string{}
		for _, arg := range refArgument.FindAllStringSubmatch(refShortcode.FindStringSubmatch(shortcode)[1], -1) {
			name := strings.ToLower(cmp.Or(arg[1], "path"))
			args[name] = cmp.Or(args[name], strings.Trim(arg[2], "\"`"))
		}
		n := len(links)
		if add(link{ref: true, lang: strings.ToLower(args["lang"])}, args["path"]); len(links) == n {
			return "#"
		}
		return fmt.Sprintf("hugo-ref:%d#", n)
	})
	refs := len(links)

	var href, text string
	var hook bool
	for tokens := html.NewTokenizer(toHTML(file, []byte(body))); tokens.Next() != html.ErrorToken; {
		token := tokens.Token()
		if href != "" && token.Type == html.TextToken && len(text) < 1000 {
			text += token.Data
		}
		for _, attr := range token.Attr {
			if token.Data == "a" && attr.Key == "href" {
				href, text, hook = attr.Val, "", false
			} else if attr.Key == fromMarkdown {
				hook = c.Markup.Goldmark.RenderHooks.Link.on()
			} else if token.Data == "img" && attr.Key == "alt" && text == "" {
				text = attr.Val
			}
		}
		if token.Type == html.EndTagToken && token.Data == "a" {
			text = shorten(strings.Join(strings.Fields(text), " "), 200)
			destination, _, _ := strings.Cut(href, "#")
			if number, ok := strings.CutPrefix(destination, "hugo-ref:"); !ok {
				add(link{text: text, hook: hook}, destination)
			} else if n, err := strconv.Atoi(number); err == nil && n >= 0 && n < refs {
				links[n].text = text
			}
			href, text = "", ""
		}
	}
	return links
}

// fromMarkdown is the attribute that tells a Markdown link from one in raw HTML.
const fromMarkdown = "data-markdown"

func toHTML(file string, body []byte) *bytes.Buffer {
	if strings.HasPrefix(strings.ToLower(path.Ext(file)), ".htm") {
		return bytes.NewBuffer(body)
	}
	var page bytes.Buffer
	tree := markdown.Parse(body)
	_ = ast.Walk(tree, func(node ast.Node, _ bool) (ast.WalkStatus, error) {
		if node.Kind() == ast.KindLink {
			node.SetAttribute(fromMarkdown, goldtext.NewMultiLineValue("", goldtext.IdentityDecoder))
		}
		return ast.WalkContinue, nil
	})
	_ = renderer.Render(&page, body, tree) // only the writer could fail
	return &page
}

// resolve finds the page that a link names, in Hugo's order: beside the page that
// holds it, from the top of the site and, for a ref, by a name that only one page has.
func (s *Site) resolve(ix *index, from *Page, l link) *Page {
	only := func(pages []*Page) (found *Page) {
		for _, p := range pages {
			if p.lang == cmp.Or(l.lang, from.lang) {
				if found != nil {
					return nil
				}
				found = p
			}
		}
		return found
	}
	at := func(name string) *Page { return only(ix.byPath[s.config.parsePath(name).path]) }
	ref, folder := l.url.Path, from.path
	if from.kind == Single {
		folder = path.Dir(folder)
	}
	if l.hook {
		ref = strings.TrimPrefix(ref, "./")
	}
	if !strings.HasPrefix(ref, "/") {
		base := path.Dir(from.path)
		if from.kind == Section || isPage(ref) && strings.HasPrefix(ref, "../") {
			base = folder
		}
		p := at(path.Join(base, ref))
		if p == nil && isPage(ref) {
			p = at(path.Join(folder, ref))
		}
		if p != nil || strings.HasPrefix(ref, ".") {
			return p
		}
	}
	if p := at(ref); p != nil || !l.ref || strings.Contains(strings.TrimSuffix(ref, "/"), "/") {
		return p
	}
	return only(ix.byName[l.name])
}

// Backlinks returns the pages that link to a page: by ref or relref, by its
// source file, or by its address or one of its aliases.
func (s *Site) Backlinks(ctx context.Context, slug string, w Window) (Results, error) {
	target, err := s.Page(slug)
	if err != nil {
		return Results{}, err
	}
	ix, addresses := s.current(), s.addressesFor(ctx, target)
	home, base := addresses.of(target), addresses.base(target)
	urls := []*url.URL{home}
	for _, alias := range target.Strings("aliases") {
		if strings.HasPrefix(alias, "/") {
			urls = append(urls, base.JoinPath(alias))
		} else {
			urls = append(urls, home.JoinPath("..", alias))
		}
	}
	names, keys := map[string]bool{"/": true, path.Base(target.path): true}, map[string]bool{}
	for _, u := range urls {
		names[path.Base(s.config.parsePath(u.Path).path)], keys[urlKey(u)] = true, true
	}
	leadsThere := func(from *Page, l link) bool {
		if l.ref || l.url.Host == "" && (l.hook || isPage(l.url.Path)) {
			if p := s.resolve(ix, from, l); p != nil || l.ref || l.url.Path == "/" { // each language has a home page
				return p != nil && p.File == target.File
			}
		}
		return keys[urlKey(addresses.of(from).ResolveReference(l.url))] ||
			l.url.Host == "" && path.IsAbs(l.url.Path) && keys[urlKey(addresses.base(from).JoinPath(l.url.EscapedPath()))]
	}
	anchors := func(p *Page, most int) (texts []string) {
		for _, l := range p.links() {
			if len(texts) < most && names[l.name] && p.File != target.File && leadsThere(p, l) {
				texts = append(texts, l.text)
			}
		}
		return texts
	}
	out := ix.query(w, func(p *Page) int { return len(anchors(p, 1)) }, func(p *Page, r *Result) { r.AnchorTexts = anchors(p, 20) })
	out.warnings = append(out.warnings, addresses.warnings()...)
	return out, nil
}

// urlKey is equal for the spellings of one address.
func urlKey(u *url.URL) string {
	return strings.ToLower(u.Host) + path.Join("/", strings.TrimSuffix(u.Path, "index.html"))
}
