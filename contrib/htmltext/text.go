package htmltext

import (
	"strings"

	"golang.org/x/net/html"
)

// A gap is the white space between two pieces of text. The widest one asked for wins.
type gap int

const (
	none gap = iota
	space
	tab
	line
	paragraph
)

var gapText = [...]string{space: " ", tab: "\t", line: "\n", paragraph: "\n\n"}

// gapAround gives the gap before and after each element that is not inline.
var gapAround = func() map[string]gap {
	gaps := map[string]gap{}
	for g, names := range map[gap]string{
		space:     "button input select",
		tab:       "td th",
		line:      "br div li ul ol dl dt dd tr caption figcaption",
		paragraph: "p h1 h2 h3 h4 h5 h6 hr pre blockquote table figure",
	} {
		for name := range strings.FieldsSeq(names) {
			gaps[name] = g
		}
	}
	return gaps
}()

// A textWriter lays out a visible tree as plain text.
type textWriter struct {
	out     strings.Builder
	pending gap
	cells   int // the cells that have started since the last text, in this row
}

func (w *textWriter) children(n *html.Node, preformatted bool) {
	for child := range n.ChildNodes() {
		switch {
		case child.Type == html.ElementNode && child.Data == "rt": // a reading aid, which would split its word
		case child.Type == html.ElementNode:
			w.open(child.Data)
			around := gapAround[child.Data]
			w.widen(around)
			w.children(child, preformatted || child.Data == "pre")
			w.widen(around)
			if child.Data == "tr" {
				w.cells = 0
			}
		case preformatted:
			w.write(child.Data)
		default:
			w.collapse(child.Data)
		}
	}
}

// open notes the elements whose gaps add up.
func (w *textWriter) open(element string) {
	switch {
	case element == "br" && w.pending == line:
		w.pending = paragraph
	case element == "tr":
		w.cells = -1 // no tab comes before the first
	case element == "td" || element == "th":
		w.cells++
	}
}

func (w *textWriter) collapse(text string) {
	for {
		end := strings.IndexAny(text, " \t\n")
		if end < 0 {
			w.write(text)
			return
		}
		w.write(text[:end])
		w.widen(space)
		text = text[end+1:]
	}
}

func (w *textWriter) widen(g gap) { w.pending = max(w.pending, g) }

func (w *textWriter) write(text string) {
	if text == "" {
		return
	}
	if w.out.Len() > 0 {
		w.out.WriteString(gapText[w.pending])
	}
	if w.pending == tab {
		w.cells--
	}
	w.out.WriteString(strings.Repeat("\t", max(0, w.cells)))
	w.pending, w.cells = none, 0
	w.out.WriteString(text)
}
