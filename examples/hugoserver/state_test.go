package main

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpcordon/mcpcordon/examples/hugoserver/internal/site"
	"github.com/mcpcordon/mcpcordon/examples/internal/exampletest"
	"github.com/mcpcordon/mcpcordon/internal/mcptest"
)

// testdata/state-v1 is a site with every stored field in use. Never write it
// again: each later release must open it, and a new version gets its own.
func TestVersion1StateOpens(t *testing.T) {
	needHugo(t)
	dir := folder(t.TempDir())
	require.NoError(t, os.CopyFS(string(dir), os.DirFS("testdata/state-v1")))
	require.NoError(t, os.Rename(dir.path("state"), dir.path(".hugoserver")))
	dir.put(t, "public/gone/index.html", "")
	stored := dir.read(t, ".hugoserver/edits.json")
	a := start(t, dir, &person{yes: true})

	a.do("create_page", args{"slug": "brief", "test_content": true})
	a.do("delete_page", a.on("brief", args{}))
	sets := func(text string) string {
		var file struct {
			ChangeSets json.RawMessage `json:"change_sets"`
		}
		require.NoError(t, json.Unmarshal([]byte(text), &file))
		return string(file.ChangeSets)
	}
	assert.JSONEq(t, sets(stored), sets(dir.read(t, ".hugoserver/edits.json")), "saving loses nothing")

	a.do("delete_page", a.on("scratch", args{}))
	a.do("create_page", args{"slug": "new", "change_set_id": "cs_jydj5v6ewkf4klmm"})
	done := get[site.Publication](a, "publish_changes", nil)
	done.HugoOutput = ""
	assert.JSONEq(t, `{"added": ["new.md"], "changed": ["about.md"], "removed": ["gone.md"], "written_after_untrusted_content": ["about.md", "new.md"],
		"first_publish": false, "dry_run": false}`, mcptest.JSON(t, done))
	assert.NoDirExists(t, dir.path("public/gone"))
}

func TestChangeSetsAreKept(t *testing.T) {
	dir := newSite(t)
	first := start(t, dir, nil)
	assert.False(t, get[changeSet](first, "create_change_set", nil).Tainted)
	first.page("about")
	set := get[changeSet](first, "create_change_set", args{"declared_untrusted_derivation": true, "declared_untrusted_note": "from the tips"})
	assert.True(t, set.Tainted && set.Declared)
	require.NoError(t, first.Close())

	a := start(t, dir, nil)
	a.do("create_page", args{"slug": "new", "change_set_id": set.ID})
	a.refused("create_page", args{"slug": "other", "change_set_id": "cs_unknown"})
	assert.Regexp(t, `(?s)"version": 1.*"declared_untrusted_note": "from the tips",\s+"observed": \{\s+"tainted": true.*get_page_markdown.*"file": "new.md".*"new.md": true`,
		dir.read(t, ".hugoserver/edits.json"))
}

func TestNewerOrDamagedStateIsRefusedAndKept(t *testing.T) {
	dir := newSite(t)
	running := start(t, dir, nil)
	for _, file := range []string{".hugoserver/edits.json", ".hugoserver/published.json"} {
		for text, cause := range map[string]string{`{"version": 2}`: "upgrade", `{"version": 1, "cha`: "damaged", "": "damaged", "{}": "damaged", `{"version": 1, "x": 1}`: "damaged"} {
			dir.put(t, file, text)
			assert.Contains(t, running.refused("create_page", args{"slug": "new"}), cause)
			assert.Equal(t, text, dir.read(t, file))
		}
		process := exampletest.Start(t, nil, "-site", string(dir))
		assert.Equal(t, 1, process.Wait(t))
		assert.Contains(t, process.Stderr(), strings.TrimPrefix(file, ".hugoserver/"))
		require.NoError(t, os.Remove(dir.path(file)))
	}
	assert.NoFileExists(t, dir.path("content/new.md"))
}
