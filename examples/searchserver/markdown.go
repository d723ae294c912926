package main

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"time"

	"github.com/yuin/goldmark/v2/parser"
	"github.com/yuin/goldmark/v2/renderer/html"
)

// HTML inside Markdown is let through, for htmltext to judge what it hides. Tables
// stay as lines of text: a few kilobytes can describe millions of cells.
var markdown, toHTML = parser.New(), html.New(html.WithUnsafe(), html.WithHardWraps())

// render turns Markdown into HTML. Crafted Markdown takes quadratic time or
// space, so it runs apart and both are bounded.
func render(source string, patience time.Duration) (string, error) {
	if len(source) > maxMarkdownSize {
		return "", fmt.Errorf("larger than %d MiB of Markdown", maxMarkdownSize>>20)
	}
	tooComplex := errors.New("the Markdown is too complex to render")
	r, w := io.Pipe()
	defer r.Close()
	state := stoppable{parser.NewContext(), make(chan struct{})}
	defer close(state.stop)
	go func() {
		text := []byte(source)
		w.CloseWithError(toHTML.Render(w, text, markdown.Parse(text, parser.WithContext(state))))
	}()
	defer time.AfterFunc(patience, func() { w.CloseWithError(tooComplex) }).Stop()
	rendered, err := io.ReadAll(io.LimitReader(r, maxFileSize))
	if len(rendered) == maxFileSize {
		return "", tooComplex
	}
	return string(rendered), err
}

// stoppable ends a parse the next time it looks at its state. Goldmark takes no
// context.Context.
type stoppable struct {
	parser.Context
	stop chan struct{}
}

func (s stoppable) Get(key parser.ContextKey) any       { return s.running().Get(key) }
func (s stoppable) RemoveDelimiter(d *parser.Delimiter) { s.running().RemoveDelimiter(d) }

func (s stoppable) running() parser.Context {
	select {
	case <-s.stop:
		runtime.Goexit()
	default:
	}
	return s.Context
}
