package main

import (
	"os"
	"os/exec"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpcordon/mcpcordon/examples/hugoserver/internal/site"
	"github.com/mcpcordon/mcpcordon/examples/internal/exampletest"
	"github.com/mcpcordon/mcpcordon/internal/mcptest"
	"github.com/mcpcordon/mcpcordon/provenance"
)

func TestReadEditPublishDelete(t *testing.T) {
	needHugo(t)
	for _, via := range []string{mcptest.Modern, mcptest.Legacy, "HTTP"} {
		t.Run(via, func(t *testing.T) {
			user, a := &person{yes: true}, agent{t: t}
			var process *exampletest.Process
			if via == "HTTP" {
				process = exampletest.Start(t, nil, "-http", "127.0.0.1:0")
				a.ClientSession = mcptest.Dial(t, mcptest.HTTP(process.Endpoint(t)), mcptest.Modern, user.options())
			} else {
				process = exampletest.Start(t, nil)
				a.ClientSession = process.Stdio(t, via, user.options())
			}
			dir := folder(process.Await(t, `sample site in (.+)\n`)[1])

			set := get[changeSet](a, "create_change_set", args{"title": "Summer"})
			for i, slug := range []string{"posts/hello", "posts/compost", "about", "posts/tomatoes", "posts/guest-tips"} {
				if page := a.page(slug); i < 3 {
					a.do("update_page", args{"slug": slug, "expected_revision": page.Revision, "body": page.Body + "\nSummer hours.\n", "change_set_id": set.ID})
				}
			}
			assert.Contains(t, a.refused("get_rendered_page", args{"slug": "about"}), "not_built")
			a.do("publish_changes", nil)
			require.Len(t, user.shown(), 1)
			for _, shown := range []string{"has read untrusted content", "0 removed, 3 changed, 0 added", "was read: 3", `changed "posts/compost.md"`} {
				assert.Contains(t, user.shown()[0], shown)
			}
			built := respond[pageText](a, "get_rendered_page", args{"slug": "posts/hello"})
			assert.Equal(t, provenance.SiteRenderedPublicUntrusted, built.Meta.ContentProvenance)
			assert.Equal(t, "https://garden.example/2026/hello/", built.Data.URL)
			assert.Contains(t, built.Data.Text, "Summer hours.")
			assert.NotContains(t, built.Data.Text, "<")

			assert.Contains(t, a.refused("delete_page", a.on("posts/guest-tips", args{})), "confirm_delete_of_published_page")
			text := dir.read(t, "content/posts/guest-tips.md")
			gone := get[site.Deletion](a, "delete_page", a.on("posts/guest-tips", confirmed()))
			assert.Equal(t, text, dir.read(t, gone.TrashedIn+"/posts/guest-tips.md"))
			assert.DirExists(t, dir.path("public/2026/guest-tips"))
			again := get[site.Publication](a, "publish_changes", nil)
			assert.Equal(t, []string{"posts/guest-tips.md"}, again.Removed)
			assert.Empty(t, again.Changed)
			assert.NoDirExists(t, dir.path("public/2026/guest-tips"))
			assert.Len(t, user.shown(), 3)

			assert.Zero(t, process.Stop(t))
			assert.NoDirExists(t, string(dir))
		})
	}
}

func TestFailedBuildLeavesThePublishedSite(t *testing.T) {
	needHugo(t)
	dir := newSite(t)
	a := start(t, dir, &person{yes: true})
	a.do("publish_changes", nil)
	before := dir.tree(t, "public")
	a.do("update_page", a.on("about", args{"body": `New. {{< ref "no-such-page" >}}`}))
	res := a.call("publish_changes", nil)
	assert.True(t, res.IsError)
	assert.Contains(t, mcptest.Text(t, res), "no-such-page")
	assert.Equal(t, provenance.SiteSourceUntrusted, provenance.Of(res.Meta))
	assert.Equal(t, before, dir.tree(t, "public"))
}

func TestPublishOverASiteBuiltByHand(t *testing.T) {
	needHugo(t)
	dir, out := newSite(t), folder(t.TempDir())
	dir.put(t, "hugo.toml", "publishDir = '"+string(out)+"'\n"+dir.read(t, "hugo.toml"))
	require.NoError(t, exec.Command("hugo", "--source", string(dir)).Run())
	out.put(t, "CNAME", "garden.example", ".git/x.html", "git's", "api/index.html", "by hand")
	want := out.tree(t, ".")

	a := start(t, dir, &person{yes: true})
	assert.Contains(t, get[pageText](a, "get_rendered_page", args{"slug": "about"}).Text, "Twelve beds")
	a.do("update_page", a.on("about", args{"draft": true}))
	a.do("publish_changes", nil)
	assert.NoDirExists(t, out.path("about"))
	for _, file := range []string{"CNAME", ".git/x.html", "api/index.html", "2026/hello/index.html"} {
		assert.Equal(t, want[file], out.read(t, file))
	}
}

func TestContentOutsideTheServedFolderIsShownAndApproved(t *testing.T) {
	needHugo(t)
	dir := newSite(t, "hugo.toml", "languages.en.weight = 1\nlanguages.fr.contentDir = 'content.fr'\nlanguages.de.contentDir = 'not/yet'\n", "content.fr/a.md", "un")
	user := &person{yes: true, meanwhile: func() { dir.put(t, "content.fr/a.md", "deux") }}
	a := start(t, dir, user)
	assert.Contains(t, a.refused("publish_changes", nil), "changed since")
	assert.Contains(t, get[site.Publication](a, "publish_changes", nil).Added, "../content.fr/a.md")
	assert.Contains(t, user.shown()[0], `added "../content.fr/a.md"`)
}

// The real Hugo runs behind a script that writes a file, as an editor might just then.
func TestChangeAfterTheYesStopsThePublish(t *testing.T) {
	needHugo(t)
	if runtime.GOOS == "windows" {
		t.Skip("needs a shell")
	}
	hugo, err := exec.LookPath("hugo")
	require.NoError(t, err)
	dir, bin := newSite(t), folder(t.TempDir())
	script := "#!/bin/sh\nif [ \"$1\" = --destination ]; then echo late >content/late.md; fi\nexec \"$REAL_HUGO\" \"$@\"\n"
	require.NoError(t, os.WriteFile(bin.path("hugo"), []byte(script), 0o777))
	process := exampletest.Start(t, []string{"PATH=" + string(bin), "REAL_HUGO=" + hugo}, "-site", string(dir))
	a := agent{t, process.Stdio(t, mcptest.Modern, (&person{yes: true}).options())}
	assert.Contains(t, a.refused("publish_changes", nil), "content_changed")

	dir.put(t, "hugo.toml", "publishDir = 'elsewhere'\n"+dir.read(t, "hugo.toml"))
	assert.Contains(t, a.refused("publish_changes", nil), "config_changed")
	assert.NoDirExists(t, dir.path("public"))
}

func TestSiteWithFewSettings(t *testing.T) {
	needHugo(t)
	for config, language := range map[string]string{"title = 'One language'\n": "en", "[languages.en]\nweight = 1\n[languages.fr]\n": "fr"} {
		a := start(t, newSite(t, "hugo.toml", config), &person{yes: true})
		a.do("publish_changes", nil)
		assert.Equal(t, language, a.page("posts/hello.fr").Language)
	}
}

func TestWithoutHugo(t *testing.T) {
	a := agent{t, exampletest.Start(t, []string{"PATH=" + t.TempDir()}).Stdio(t, mcptest.Modern, (&person{yes: true}).options())}
	a.do("update_page", a.on("posts/hello.fr", args{"title": "Salut"}))
	assert.Equal(t, "fr", a.page("posts/hello.fr").Language)
	assert.Contains(t, a.refused("create_page", args{"slug": "about.en"}), "already_exists")
	assert.Contains(t, a.refused("publish_changes", nil), "conda install")
}

func TestDeleteTakesExactlyOnePage(t *testing.T) {
	dir := newSite(t, "content/trip/index.md", "en", "content/trip/index.fr.md", "fr", "content/trip/notes/day.md", "a resource",
		"content/both/index.md", "", "content/both/_index.md", "", "content/both/child.md", "",
		"content/empty/_index.md", "", "content/empty/logo.png", "", "content/old/_index.md", "", "content/old/a/broken.html", "---")
	a := start(t, dir, &person{yes: true})
	for _, section := range []string{"_index", "posts", "posts/_index", "old", "both/_index"} {
		assert.Contains(t, a.refused("delete_page", a.on(section, confirmed())), "section_not_empty")
	}
	assert.Contains(t, a.refused("delete_page", args{"slug": "about", "expected_revision": "old"}), "revision_conflict")
	for _, step := range [][]string{
		{"posts/hello", "posts/hello.md"}, {"trip/index", "trip/index.md"}, {"trip/index.fr", "trip/index.fr.md", "trip/notes/day.md"},
		{"both/index", "both/index.md"}, {"empty", "empty/_index.md"},
	} {
		want := dir.tree(t, "content")
		gone := get[site.Deletion](a, "delete_page", a.on(step[0], confirmed()))
		assert.Equal(t, step[1:], gone.Files)
		for _, file := range step[1:] {
			assert.Equal(t, want["content/"+file], dir.read(t, gone.TrashedIn+"/"+file))
			delete(want, "content/"+file)
		}
		assert.Equal(t, want, dir.tree(t, "content"))
	}
}

func TestOnlyTheServersOwnTestContentIsExempt(t *testing.T) {
	dir := newSite(t)
	first := start(t, dir, nil)
	for _, slug := range []string{"scratch", "adopted", "rewritten", "grown/index", "reused"} {
		first.do("create_page", args{"slug": slug, "title": "Test", "test_content": true})
	}
	first.do("update_page", first.on("scratch", args{"body": "edited"}))
	first.do("create_page", args{"slug": "claims", "front_matter": args{"test_content": true}})
	dir.put(t, "content/adopted.md", "Now a real page.", "content/rewritten.md", "This too.", "content/grown/photo.jpg", "someone's photo")
	first.do("update_page", first.on("adopted", args{"body": "edited"}))
	require.NoError(t, os.Remove(dir.path("content/reused.md")))
	first.do("create_page", args{"slug": "reused", "title": "Test"})
	require.NoError(t, first.Close())

	a := start(t, dir, nil)
	gone := get[site.Deletion](a, "delete_page", a.on("scratch", args{}))
	assert.NoFileExists(t, dir.path("content/scratch.md"))
	dir.put(t, "content/scratch.md", dir.read(t, gone.TrashedIn+"/scratch.md")) // someone wants it after all
	for _, slug := range []string{"scratch", "rewritten", "adopted", "grown", "reused", "claims"} {
		assert.Contains(t, a.refused("delete_page", a.on(slug, confirmed())), "cannot be asked", slug)
	}
}
