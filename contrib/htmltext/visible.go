package htmltext

import (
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
	copyVisible(doc, n, look{})
	return doc
}

func copyVisible(parent, n *html.Node, inherited look) {
	switch n.Type {
	case html.TextNode:
		if inherited.showsText() {
			parent.AppendChild(&html.Node{Type: html.TextNode, Data: sanitize.Text(n.Data)})
		}
		return
	case html.ElementNode:
		if inherited = lookOf(n, inherited); inherited.gone {
			return
		}
		element := &html.Node{Type: html.ElementNode, Data: n.Data}
		if name, ok := plain[n.Data]; ok {
			element.Data = name
		}
		for _, a := range n.Attr {
			if sanitize.Text(a.Val) == a.Val {
				element.Attr = append(element.Attr, a)
			}
		}
		parent.AppendChild(element)
		parent = element
	}
	for child := range n.ChildNodes() {
		copyVisible(parent, child, inherited)
	}
}

// lookOf returns the look of an element whose parent has the given one.
func lookOf(element *html.Node, l look) look {
	closed := element.Data == "dialog"
	for _, a := range element.Attr {
		switch a.Key {
		case "hidden", "popover":
			l.gone = true
		case "open":
			closed = false
		case "style":
			l = l.styled(a.Val)
		}
	}
	l.gone = l.gone || closed || unseen[element.Data]
	return l
}
