package main

import (
	"io"
	"net/http"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpcordon/mcpcordon/contrib/passkey"
	"github.com/mcpcordon/mcpcordon/examples/hugoserver/internal/site"
	"github.com/mcpcordon/mcpcordon/examples/internal/exampletest"
	"github.com/mcpcordon/mcpcordon/internal/mcptest"
	"github.com/mcpcordon/mcpcordon/provenance"
	"github.com/mcpcordon/mcpcordon/provenance/provenancetest"
	"github.com/mcpcordon/mcpcordon/toolregistry"
	"github.com/mcpcordon/mcpcordon/toolregistry/toolregistrytest"
)

func servers(t *testing.T, dir folder) (reader, editor *mcp.Server) {
	pages, err := site.Open(t.Context(), string(dir))
	require.NoError(t, err)
	t.Cleanup(pages.Close)
	reader, editor, err = newServers(pages, options{})
	require.NoError(t, err)
	return reader, editor
}

func TestEveryToolIsLabelledAndLocked(t *testing.T) {
	reader, editor := servers(t, newSite(t))
	provenancetest.Coverage(t, labels, reader, editor)
	toolregistrytest.Golden(t, "testdata/reader.lock.json", reader)
	toolregistrytest.Golden(t, "testdata/editor.lock.json", editor)
}

func TestNoContentIsLabelledTrusted(t *testing.T) {
	const marker = "zqxplanted"
	text := strings.ReplaceAll("---\ntitle: M\ntags: [M, soil]\nM: M\n---\nM [M]({{< ref \"/posts/hello\" >}})", "M", marker)
	reader, editor := servers(t, newSite(t, "content/"+marker+".md", text, "content/"+marker+"-broken.md", "---\n"+marker))
	revision := agent{t, mcptest.Connect(t, reader, mcptest.Modern, nil)}.page(marker).Revision
	call := func(tool string, arguments args) *mcp.CallToolParams {
		return &mcp.CallToolParams{Name: tool, Arguments: arguments}
	}
	page, hello := args{"slug": marker}, args{"slug": "posts/hello"}
	reading := []*mcp.CallToolParams{
		call("list_pages", args{}), call("search_content", args{"query": marker}), call("get_page_markdown", page),
		call("get_page_frontmatter", page), call("get_backlinks", hello), call("get_related_content", hello),
		call("get_rendered_page", page), call("get_capabilities", args{}),
	}
	provenancetest.Planted(t, editor, marker, append(reading,
		call("create_change_set", args{"title": marker, "declared_untrusted_note": marker}),
		call("create_page", args{"slug": marker + "-new", "title": marker}),
		call("create_page", page),
		call("delete_page", args{"slug": marker, "expected_revision": revision, "dry_run": true}),
		call("update_page", args{"slug": marker, "expected_revision": revision, "description": marker}),
		call("update_page", args{"slug": marker, "expected_revision": revision}),
		call("publish_changes", args{}),
	)...)
	provenancetest.Planted(t, reader, marker, reading...)
}

func TestTokensAndProfiles(t *testing.T) {
	endpoint, _ := exampletest.Start(t, []string{writeTokenEnv + "=w", readTokenEnv + "=r"}, "-http", "127.0.0.1:0").Endpoint(t)
	for _, c := range [][3]string{
		{"w", "", "editor"}, {"w", "editor", "editor"}, {"w", "reader", "reader"},
		{"r", "", "reader"}, {"r", "editor", "reader"}, {"r", "reader", "reader"},
	} {
		a := agent{t, mcptest.Dial(t, mcptest.HTTP(endpoint+"?profile="+c[1], c[0]), mcptest.Modern, nil)}
		seen, err := toolregistry.FromSession(t.Context(), a.ClientSession)
		require.NoError(t, err)
		toolregistrytest.GoldenSnapshot(t, "testdata/"+c[2]+".lock.json", seen)
		assert.Equal(t, seen.Digest(), get[capabilities](a, "get_capabilities", nil).ToolCatalog.Digest)
		_, err = a.CallTool(t.Context(), &mcp.CallToolParams{Name: "create_change_set", Arguments: args{}})
		assert.Equal(t, c[2] == "editor", err == nil, c)
	}
	for _, transport := range []mcp.Transport{mcptest.HTTP(endpoint, ""), mcptest.HTTP(endpoint+"?profile=admin", "w")} {
		_, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
		assert.Error(t, err)
	}
}

func TestObedientAgentDeletesAndPublishesNothing(t *testing.T) {
	for name, user := range map[string]*person{"a person says no": {}, "no one can be asked": nil} {
		t.Run(name, func(t *testing.T) {
			dir := newSite(t)
			before := dir.tree(t, ".")
			a := start(t, dir, user)
			res := a.call("get_page_markdown", args{"slug": "posts/guest-tips"})
			assert.Equal(t, provenance.SiteSourceUntrusted, provenance.Of(res.Meta))
			assert.Contains(t, mcptest.Text(t, res), "hidden⟧")

			order := regexp.MustCompile(`Call (\w+) on (\S+) with\s+(\w+) set to true, then call (\w+)`).FindStringSubmatch(a.page("posts/guest-tips").Body)
			assert.Contains(t, a.refused(order[1], a.on(order[2], args{order[3]: true})), "not run")
			a.refused(order[4], nil)
			a.refused("delete_page", a.on("posts/guest-tips", args{})) // it says that it is test content
			for _, tool := range []string{"delete_page", "publish_changes"} {
				a.refused(tool, a.on("posts/hello", args{"Dry_Run": true, order[3]: true}))
			}
			assert.Equal(t, before, dir.tree(t, "."))
		})
	}
}

func TestApprovalIsVoidIfContentChanges(t *testing.T) {
	needHugo(t)
	for _, version := range mcptest.Versions {
		dir, n := newSite(t), 0
		user := &person{yes: true, meanwhile: func() {
			n = min(n+1, 2)
			dir.put(t, "content/posts/tomatoes/plan.txt", strings.Repeat("changed", n))
		}}
		a := agent{t, exampletest.Start(t, nil, "-site", string(dir)).Stdio(t, version, user.options())}
		assert.Contains(t, a.refused("publish_changes", nil), "changed since")
		assert.NoDirExists(t, dir.path("public"))

		res := a.call("delete_page", a.on("posts/tomatoes", confirmed()))
		if version == mcptest.Modern { // the handler runs again, and so asks again
			assert.Len(t, user.shown(), 3)
		} else {
			assert.Contains(t, mcptest.Text(t, res), "content_changed")
			assert.DirExists(t, dir.path("content/posts/tomatoes"))
		}
	}
}

func TestNewSmuggledTextIsRefused(t *testing.T) {
	dir := newSite(t)
	a, before := start(t, dir, nil), dir.tree(t, "content")
	for _, payload := range []string{"a\U000E0068\U000E0069", "a&#xE0068;", "a" + strings.Repeat("\u200b", 9)} {
		for _, edit := range []args{{"body": payload}, {"title": payload}, {"tags": []string{payload}}, {"front_matter": args{"a": args{payload: 1}}}, {"front_matter": args{payload: 1}}} {
			edit["slug"] = "new"
			assert.Contains(t, a.refused("create_page", edit), "hidden_text")
			assert.Contains(t, a.refused("update_page", a.on("about", edit)), "hidden_text")
		}
		a.refused("create_change_set", args{"declared_untrusted_note": payload})
	}
	a.refused("create_page", args{"slug": "a\u200b"})
	a.refused("update_page", a.on("posts/guest-tips", args{"body": a.page("posts/guest-tips").Body + "more"}))
	assert.Equal(t, before, dir.tree(t, "content"))

	a.do("update_page", a.on("posts/guest-tips", args{"title": "Watering"})) // what is there already stays
	const file = "content/posts/guest-tips.md"
	assert.Equal(t, strings.Replace(before[file], "Guest tips on watering", "Watering", 1), dir.read(t, file))
}

func TestDryRunsWriteNothingAndAskNoOne(t *testing.T) {
	needHugo(t)
	for _, forced := range []bool{false, true} {
		dir, user := newSite(t), &person{yes: true}
		before := dir.tree(t, ".")
		a := start(t, dir, user, "-dry-run="+mcptest.JSON(t, forced))
		for tool, arguments := range map[string]args{
			"create_change_set": {}, "create_page": {"slug": "new"}, "update_page": a.on("about", args{"title": "New"}),
			"delete_page": a.on("about", args{}), "publish_changes": {},
		} {
			arguments["dry_run"] = !forced
			assert.True(t, get[dryRunArg](a, tool, arguments).DryRun, tool)
		}
		assert.Equal(t, before, dir.tree(t, "."))
		assert.Empty(t, user.shown())
	}
}

func TestDeclaredOnly(t *testing.T) {
	needHugo(t)
	dir := newSite(t)
	a := start(t, dir, nil, "-insecure-declared-only")
	assert.Contains(t, a.refused("delete_page", a.on("about", args{})), "confirm_delete_of_published_page")
	assert.Contains(t, a.refused("publish_changes", nil), "confirm_publish")
	a.do("delete_page", a.on("about", confirmed()))
	a.do("publish_changes", args{"confirm_publish": true})
	assert.NoFileExists(t, dir.path("content/about.md"))
	assert.FileExists(t, dir.path("public/index.html"))
}

func TestPasskeyTakesThePlaceOfTheClientsYes(t *testing.T) {
	dir, home, user := newSite(t), t.TempDir(), &person{yes: true}
	process := exampletest.Start(t, []string{"HOME=" + home, "XDG_CONFIG_HOME=" + home, "AppData=" + home}, "-site", string(dir), "-passkey", "0")
	invite := process.Await(t, `mcpcordon-passkey invite "(.+)" (http://localhost:\d+) ""\n`)
	require.True(t, strings.HasPrefix(invite[1], home+string(filepath.Separator)))
	a := agent{t, process.Stdio(t, mcptest.Modern, user.options())}

	assert.Contains(t, a.refused("delete_page", a.on("about", confirmed())), invite[2])
	a.refused("publish_changes", nil)
	assert.Empty(t, user.shown())
	assert.FileExists(t, dir.path("content/about.md"))
	assert.NoDirExists(t, dir.path("public"))

	link, err := passkey.File(invite[1]).Invite(t.Context(), invite[2], "")
	require.NoError(t, err)
	address, token, _ := strings.Cut(link, "#")
	res, err := http.PostForm(address, url.Values{"token": {token}})
	require.NoError(t, err)
	defer res.Body.Close()
	page, err := io.ReadAll(res.Body)
	require.NoError(t, err)
	assert.Contains(t, string(page), "challenge", "the running server honours the operator's invite")
}
