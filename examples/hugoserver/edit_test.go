package main

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpcordon/mcpcordon/examples/hugoserver/internal/site"
	"github.com/mcpcordon/mcpcordon/examples/internal/exampletest"
	"github.com/mcpcordon/mcpcordon/internal/mcptest"
)

func TestEditIsByteForByte(t *testing.T) {
	const file = "content/odd.md"
	const text = "\ufeff---\r\n# note\r\nz: 1\r\nTitle: \"Be\u00adfore --- \ue0a0\" # why\r\na: 2\r\n---\r\n\r\nA co\u00adop \uf09b, ⟦U+200B⟧ and a typo.\r\n"
	dir := newSite(t, file, text)
	require.NoError(t, os.Chmod(dir.path(file), 0o600))
	mode, err := os.Stat(dir.path(file))
	require.NoError(t, err)
	a := start(t, dir, nil)

	page := a.page("odd")
	assert.Contains(t, page.Body, "co⟦U+00AD⟧op")
	assert.False(t, get[site.Written](a, "update_page", a.on("odd", args{"body": page.Body, "title": page.Title})).Changed)
	done := get[site.Written](a, "update_page", a.on("odd", args{"body": strings.Replace(page.Body, "typo", "fix", 1), "title": page.Title + "!"}))
	assert.Equal(t, strings.NewReplacer("typo", "fix", "\ue0a0", "\ue0a0!").Replace(text), dir.read(t, file))
	assert.Equal(t, a.page("odd").Revision, done.Revision)
	assert.Equal(t, text, dir.read(t, done.KeptIn+"/odd.md"))
	after, err := os.Stat(dir.path(file))
	require.NoError(t, err)
	assert.Equal(t, mode.Mode(), after.Mode())
}

func TestCreate(t *testing.T) {
	dir := newSite(t, "content/notes/one.md", "")
	a := start(t, dir, nil)
	a.do("create_page", args{"slug": "new/été", "title": "Summer: a plan", "draft": true, "tags": []string{"a"}, "front_matter": args{"weight": 3}, "body": "Text\n"})
	assert.Equal(t, "---\ndraft: true\ntags: [\"a\"]\ntitle: \"Summer: a plan\"\nweight: 3\n---\nText\n", dir.read(t, "content/new/été.md"))
	a.do("create_page", args{"slug": "posts/tomatoes/index.fr"})
	a.do("create_page", args{"slug": "notes/_index"})
	before := dir.tree(t, "content")
	for _, slug := range []string{
		"about", "About", "about.en", "about/index", "posts", "posts/tomatoes", "posts/tomatoes/more", "posts/tomatoes/_index.de",
		"notes/index", "new/index", "posts/index.fr", "index.fr", "new.md", ".hidden", "a//b", "a/", "",
	} {
		a.refused("create_page", args{"slug": slug})
	}
	assert.Contains(t, a.refused("create_page", args{"slug": "dated", "date": "01/02/2026"}), "2026-03-14")
	assert.Equal(t, before, dir.tree(t, "content"))
}

func TestNothingOutsideContentIsReached(t *testing.T) {
	dir, outside := newSite(t, "secret.md", "classified", "private/secret.md", "classified"), folder(t.TempDir())
	outside.put(t, "secret.md", "classified")
	for name, target := range map[string]string{
		"link.md": "../secret.md", "up": "../private", "far": string(outside), "dangling.md": outside.path("new.md"),
		"inside": "posts", "posts/tomatoes/far": string(outside),
	} {
		if err := os.Symlink(target, dir.path("content/"+name)); err != nil {
			t.Skip(err)
		}
	}
	a, before := start(t, dir, &person{yes: true}), dir.tree(t, "content")
	revision := get[site.Written](a, "create_page", args{"slug": "probe", "dry_run": true}).Revision
	for _, slug := range []string{
		"../secret", "posts/../../secret", `..\secret`, dir.path("secret"), outside.path("secret"), "/about",
		"link", "dangling", "up/secret", "far/secret", "far/new", "inside/new", "a\x00b",
	} {
		for _, tool := range []string{"get_page_markdown", "get_page_frontmatter", "get_rendered_page", "get_backlinks", "get_related_content"} {
			assert.Contains(t, a.refused(tool, args{"slug": slug}), "not_found")
		}
		a.refused("create_page", args{"slug": slug})
		assert.Contains(t, a.refused("update_page", args{"slug": slug, "expected_revision": revision, "body": "x"}), "not_found")
		assert.Contains(t, a.refused("delete_page", args{"slug": slug, "expected_revision": revision}), "not_found")
	}
	assert.Empty(t, a.slugs("search_content", args{"query": "classified"}))
	assert.Equal(t, before, dir.tree(t, "content"))
	a.do("delete_page", a.on("posts/tomatoes", confirmed()))
	assert.Equal(t, map[string]string{"secret.md": "classified"}, outside.tree(t, "."))
	assert.Equal(t, "classified", dir.read(t, "secret.md"))

	dir.put(t, "content/peek.md", "---\nurl: /peek.html\n---\n", "public/index.html", "")
	require.NoError(t, os.Symlink("../secret.md", dir.path("public/peek.html")))
	assert.NotContains(t, a.refused("get_rendered_page", args{"slug": "peek"}), "classified")
}

func TestOneOfManyEditsWins(t *testing.T) {
	dir := newSite(t)
	processes := []agent{start(t, dir, nil), start(t, dir, nil)}
	for round := range 10 {
		revision, winners := processes[0].page("about").Revision, make(chan string, 6)
		var group sync.WaitGroup
		for i := range cap(winners) {
			group.Go(func() {
				body := fmt.Sprint(round, i)
				res, err := processes[i%2].CallTool(t.Context(), &mcp.CallToolParams{Name: "update_page", Arguments: args{"slug": "about", "expected_revision": revision, "body": body}})
				if assert.NoError(t, err) && !res.IsError {
					winners <- body
				} else if err == nil {
					assert.Contains(t, mcptest.Text(t, res), "revision_conflict")
				}
			})
		}
		group.Wait()
		require.Len(t, winners, 1)
		assert.Equal(t, <-winners, processes[1].page("about").Body)
	}
}

func TestKillInMidWrite(t *testing.T) {
	bodies := []string{strings.Repeat("old ", 1<<18), strings.Repeat("new ", 1<<18)}
	dir := newSite(t)
	for range 3 {
		dir.put(t, "content/big/page.md", bodies[0])
		process := exampletest.Start(t, nil, "-site", string(dir))
		a := agent{t, process.Stdio(t, mcptest.Modern, nil)}
		assert.Equal(t, []string{"big/page"}, a.slugs("list_pages", args{"section": "big"}))
		_ = os.Remove(dir.path("content/big/.hugoserver.tmp"))
		params := &mcp.CallToolParams{Name: "update_page", Arguments: a.on("big/page", args{"body": bodies[1]})}
		old, err := os.Stat(dir.path("content/big/page.md"))
		require.NoError(t, err)
		go func() { _, _ = a.CallTool(t.Context(), params) }()
		for deadline := time.Now().Add(time.Minute); ; { // until the first sign of the write
			entries, _ := os.ReadDir(dir.path("content/big"))
			if now, err := os.Stat(dir.path("content/big/page.md")); err != nil || len(entries) > 1 || now.Size() != old.Size() || now.ModTime() != old.ModTime() {
				break
			}
			require.True(t, time.Now().Before(deadline))
		}
		process.Kill()
		text := dir.read(t, "content/big/page.md")
		require.True(t, text == bodies[0] || text == bodies[1], "the page has %d bytes", len(text))
	}
	a := start(t, dir, nil)
	a.do("update_page", a.on("big/page", args{"body": "the lock and the scratch file are no obstacle"}))
}

func TestEditsOnDiskAreSeen(t *testing.T) {
	dir := newSite(t, "content/a.md", "apple")
	long := time.Now().Add(-time.Hour)
	require.NoError(t, os.Chtimes(dir.path("content/a.md"), long, long))
	a := start(t, dir, nil)
	stale := a.on("a", args{"body": "mine"})
	for _, word := range []string{"lemon", "melon"} { // of one size, and within one tick of a coarse clock
		dir.put(t, "content/a.md", word, "content/new/b.md", word)
		now := time.Now().Truncate(time.Second)
		require.NoError(t, os.Chtimes(dir.path("content/a.md"), now, now))
		assert.Equal(t, []string{"a", "new/b"}, a.slugs("search_content", args{"query": word}))
	}
	assert.Contains(t, a.refused("update_page", stale), "revision_conflict")
	require.NoError(t, os.Remove(dir.path("content/a.md")))
	assert.Equal(t, []string{"new/b"}, a.slugs("search_content", args{"query": "melon"}))
}
