package htmltext

import (
	"cmp"
	"strings"

	"golang.org/x/net/html"

	"github.com/mcpcordon/mcpcordon/sanitize"
)

func set(names string) map[string]bool {
	members := map[string]bool{}
	for name := range strings.FieldsSeq(names) {
		members[name] = true
	}
	return members
}

// unseen holds the elements whose content is not shown as text of the page.
var unseen = set(`head title script style template noscript noembed noframes iframe frameset object
	canvas audio video img svg datalist rp meter progress annotation annotation-xml mphantom`)

// plain maps elements that a fragment may not hold to ones with the same layout.
var plain = func() map[string]string {
	names := map[string]string{"textarea": "pre", "xmp": "pre", "listing": "pre", "plaintext": "pre", "menu": "ul", "dir": "ul"}
	for name := range set(`address article aside center details dialog fieldset footer form header
		hgroup legend main nav option search section summary`) {
		names[name] = "div"
	}
	return names
}()

// visibleTree returns a document that holds a copy of the visible part of n.
func visibleTree(n *html.Node) *html.Node {
	doc := &html.Node{Type: html.DocumentNode}
	copyVisible(doc, n, look{}, false)
	return doc
}

func copyVisible(parent, n *html.Node, inherited look, inPre bool) {
	switch n.Type {
	case html.TextNode:
		if inherited.showsText() {
			appendText(parent, sanitize.Text(n.Data))
		}
	case html.ElementNode:
		copyElement(parent, n, inherited, inPre)
	case html.DocumentNode:
		for child := range n.ChildNodes() {
			copyVisible(parent, child, inherited, inPre)
		}
	}
}

func copyElement(parent, n *html.Node, inherited look, inPre bool) {
	element := &html.Node{Type: html.ElementNode, Data: cmp.Or(plain[n.Data], n.Data)}
	var style []declaration
	closed := n.Data == "dialog"
	for _, a := range n.Attr {
		switch a.Key {
		case "hidden", "popover":
			return
		case "open":
			closed = false
		case "style":
			style = append(style, declarations(a.Val)...)
		default:
			if sanitize.Text(a.Val) == a.Val {
				element.Attr = append(element.Attr, a)
			}
		}
	}
	if inherited = inherited.styled(style); inherited.gone || closed || unseen[n.Data] {
		return
	}
	// The style is not copied, so spaces keep apart the words that it did.
	var around, between string
	for _, d := range style {
		switch d.name + ":" + d.value {
		case "display:block", "display:list-item", "display:table-cell":
			around = " "
		case "display:flex", "display:grid", "display:inline-flex", "display:inline-grid":
			around, between = " ", " "
		case "white-space:pre", "white-space:pre-wrap", "white-space:pre-line":
			if element.Data == "div" || element.Data == "p" {
				element.Data = "pre"
			}
		}
	}
	if inPre = inPre || element.Data == "pre"; inPre {
		around, between = "", ""
	}
	appendText(parent, around)
	parent.AppendChild(element)
	appendText(parent, around)
	for child := range n.ChildNodes() {
		copyVisible(element, child, inherited, inPre)
		appendText(element, between)
	}
}

func appendText(parent *html.Node, text string) {
	if text != "" {
		parent.AppendChild(&html.Node{Type: html.TextNode, Data: text})
	}
}
