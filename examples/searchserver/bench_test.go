package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/mcpcordon/mcpcordon/examples/internal/exampletest"
	"github.com/mcpcordon/mcpcordon/internal/bench"
	"github.com/mcpcordon/mcpcordon/internal/mcptest"
)

// An author draws words and Chinese characters with the skew of real text: the
// commonest are in nearly every page.
type author struct{ words, characters *rand.Zipf }

func newAuthor(seed uint64) author {
	random := rand.New(rand.NewPCG(seed, seed))
	return author{rand.NewZipf(random, 1.1, 2, 50_000), rand.NewZipf(random, 1.1, 2, 3000)}
}

func (a author) word() string { return fmt.Sprint("word", a.words.Uint64()) }

func (a author) chinese() string {
	return string([]rune{0x4E00 + rune(a.characters.Uint64()), 0x4E00 + rune(a.characters.Uint64())})
}

// corpus writes n pages of 500 words, of which one in five is Chinese.
func corpus(b *testing.B, n int) string {
	a, files := newAuthor(1), map[string]string{}
	for i := range n {
		var page strings.Builder
		fmt.Fprintf(&page, `<!doctype html><title>%s</title><meta name="date" content="%d-01-01">`, a.word(), 2000+i%25)
		for j := range 500 {
			if j%50 == 0 {
				page.WriteString(`<p style="color: #333">`)
			}
			if i%5 == 0 {
				page.WriteString(a.chinese())
			} else {
				page.WriteString(a.word() + " ")
			}
		}
		files[fmt.Sprintf("%d/%d.html", i/100, i)] = page.String()
	}
	return folder(b, files)
}

// BenchmarkIndex compares indexing 10,000 pages with indexing 1,000.
func BenchmarkIndex(b *testing.B) {
	crawl := func(dir string) func() {
		return func() {
			idx, err := openIndex(indexFile(b), dir)
			require.NoError(b, err)
			require.NoError(b, idx.crawl(b.Context(), os.DirFS(dir)))
			require.NoError(b, idx.db.Close())
		}
	}
	ratio, small := bench.Compare(b, crawl(corpus(b, 1000)), crawl(corpus(b, 10_000)))
	b.ReportMetric(ratio, "x-1000-pages")
	b.ReportMetric(ratio*small, "seconds")
}

// BenchmarkSearch times whole calls to the built program, on 10,000 pages.
func BenchmarkSearch(b *testing.B) {
	p := exampletest.Start(b, nil, "-docs", corpus(b, 10_000), "-db", indexFile(b))
	session := p.Stdio(b, mcptest.Modern, nil)
	mcptest.Call(b, session, "get_history", `{}`) // waits for the index
	a := newAuthor(2)
	for _, kind := range []struct {
		name      string
		arguments func() args
	}{
		{"one_word", func() args { return args{"query": a.word()} }},
		{"two_words", func() args { return args{"query": a.word() + " " + a.word()} }},
		{"chinese", func() args { return args{"query": a.chinese()} }},
		{"dated", func() args { return args{"query": a.word(), "date_from": "2020-01-01"} }},
		{"rare_word", func() args { return args{"query": "word9000"} }},
		{"commonest_chinese", func() args { return args{"query": "\u4e00\u4e01"} }},
		{"commonest_character", func() args { return args{"query": "\u4e00"} }},
		{"commonest_word", func() args { return args{"query": "word0"} }},
	} {
		b.Run(kind.name, func(b *testing.B) {
			var times []time.Duration
			for b.Loop() {
				began := time.Now()
				require.False(b, mcptest.Call(b, session, "search", mcptest.JSON(b, kind.arguments())).IsError)
				times = append(times, time.Since(began))
			}
			slices.Sort(times)
			b.ReportMetric(times[len(times)/2].Seconds()*1000, "median-ms")
		})
	}
}
