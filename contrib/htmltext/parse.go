package htmltext

import (
	"errors"
	"fmt"
	"io"
	"runtime/metrics"
	"strings"
	"time"

	"golang.org/x/net/html"
)

var errTooComplex = errors.New("the page is too complex to parse")

// Parse parses a page as a browser does, for callers that want more than its text.
//
// It refuses a page that is nested more than 512 deep. HTML's rules for broken
// markup can also make a small page very costly, so Parse gives up after 10
// seconds, or when the process's heap has grown by 512 MiB, and refuses a page
// whose attributes those rules multiply.
func Parse(source string) (*html.Node, error) {
	return parse(source, 10*time.Second, 512<<20)
}

func parse(source string, patience time.Duration, memory uint64) (*html.Node, error) {
	r := &budgetReader{rest: strings.TrimPrefix(source, "\ufeff"), deadline: time.Now().Add(patience)}
	r.heap[0].Name = "/memory/classes/heap/objects:bytes"
	r.maxHeap = r.heapSize() + memory
	doc, err := html.Parse(r)
	if err != nil {
		return nil, fmt.Errorf("htmltext: %w", err)
	}
	// An unclosed element such as b is copied into every later paragraph.
	room := 4*len(source) + 1<<20
	for n := range doc.Descendants() {
		for _, a := range n.Attr {
			room -= len(a.Key) + len(a.Val)
		}
	}
	if room < 0 {
		return nil, fmt.Errorf("htmltext: %w", errTooComplex)
	}
	return doc, nil
}

// A budgetReader feeds the parser in small pieces, which is the only way to stop it.
type budgetReader struct {
	rest     string
	deadline time.Time
	maxHeap  uint64
	heap     [1]metrics.Sample
}

func (r *budgetReader) heapSize() uint64 {
	metrics.Read(r.heap[:])
	return r.heap[0].Value.Uint64()
}

func (r *budgetReader) Read(p []byte) (int, error) {
	if r.rest == "" {
		return 0, io.EOF
	}
	if time.Now().After(r.deadline) || r.heapSize() > r.maxHeap {
		return 0, errTooComplex
	}
	n := copy(p[:min(len(p), 256)], r.rest)
	r.rest = r.rest[n:]
	return n, nil
}
