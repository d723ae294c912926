package main

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// BenchmarkLargeSite drives the built program on 10,000 pages of 2 kB, of which
// every fifth is a bundle.
func BenchmarkLargeSite(b *testing.B) {
	needHugo(b)
	dir := newSite(b)
	prose := strings.Repeat("Sow the beans *after* the last frost, and water them well until they climb the poles.\n\n", 22)
	for i := range 10_000 {
		name := fmt.Sprintf("content/s%d/page-%d", i%20, i)
		if i%5 == 0 {
			name += "/index"
		}
		next := (i + 1) % 10_000
		dir.put(b, name+".md", fmt.Sprintf("---\ntitle: Page %d\ndate: 2026-01-02\ntags: [t%d, u%d]\n---\n%s[next](/s%d/page-%d/) [first]({{< ref \"/s1/page-1\" >}})\n",
			i, i%50, i%7, prose, next%20, next))
	}
	require.NoError(b, exec.Command("hugo", "--source", string(dir)).Run())
	time.Sleep(2 * time.Second) // pages newer than that are read again on every call
	require.NoError(b, start(b, newSite(b), nil).Close())

	page := args{"slug": "s1/page-1"}
	for name, first := range map[string]string{"start": "get_page_markdown", "start and first backlinks": "get_backlinks"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				a := start(b, dir, nil)
				a.do(first, page)
				require.NoError(b, a.Close())
			}
		})
	}
	running := start(b, dir, nil)
	running.do("get_backlinks", page)
	for _, call := range []struct {
		tool      string
		arguments args
	}{
		{"list_pages", nil}, {"search_content", args{"query": "beans first"}}, {"get_page_markdown", page}, {"get_page_frontmatter", page},
		{"get_backlinks", page}, {"get_related_content", page}, {"get_rendered_page", page}, {"get_capabilities", nil},
	} {
		b.Run(call.tool, func(b *testing.B) {
			for b.Loop() {
				agent{b, running.ClientSession}.do(call.tool, call.arguments)
			}
		})
	}
}
