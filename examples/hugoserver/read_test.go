package main

import (
	"fmt"
	"net/url"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpcordon/mcpcordon/examples/hugoserver/internal/site"
	"github.com/mcpcordon/mcpcordon/internal/mcptest"
)

func TestListSearchAndRelated(t *testing.T) {
	a := start(t, newSite(t, "content/soft.md", "İİİ a com\u00adpost\u00a0heap", "content/.draft.md", "", "content/posts/tomatoes/part.md", ""), nil)
	assert.Equal(t, []string{"_index", "about", "posts/_index", "posts/compost", "posts/guest-tips", "posts/hello", "posts/hello.fr", "posts/tomatoes/index", "soft"},
		a.slugs("list_pages", nil))
	window := get[site.Results](a, "list_pages", args{"section": "posts", "offset": 1, "limit": 1})
	assert.Equal(t, site.Results{Total: 6, NextOffset: 2, Pages: []site.Result{{
		Slug: "posts/compost", Title: "Compost in three bins", Kind: site.Single, Language: window.Pages[0].Language, Date: "2026-03-14"}}}, window)
	assert.Empty(t, a.slugs("list_pages", args{"offset": 1000}))

	assert.Equal(t, []string{"posts/compost", "posts/hello", "posts/tomatoes/index", "soft"}, a.slugs("search_content", args{"query": "COMPOST"}))
	assert.Equal(t, "İİİ a compost heap", get[site.Results](a, "search_content", args{"query": "heap compost"}).Pages[0].Snippet)
	a.refused("search_content", args{"query": " "})

	assert.Equal(t, []string{"posts/tomatoes/index", "posts/guest-tips", "posts/hello"}, a.slugs("get_related_content", args{"slug": "posts/compost"}))
	assert.JSONEq(t, `{"title": "Compost in three bins", "date": "2026-03-14", "tags": ["soil", "how-to"], "params": {"season": "spring"}}`,
		mcptest.JSON(t, get[pageFields](a, "get_page_frontmatter", args{"slug": "posts/compost"}).FrontMatter))
}

func TestBrokenPageDoesNotStopTheRest(t *testing.T) {
	needHugo(t)
	dir := newSite(t)
	start(t, dir, &person{yes: true}).do("publish_changes", nil)
	dir.put(t, "content/posts/bad one.md", "---\ntitle: [\n---\n")
	a := start(t, dir, nil)
	list := respond[site.Results](a, "list_pages", nil)
	assert.Equal(t, 8, list.Data.Total)
	require.Len(t, list.Warnings, 1)
	assert.Contains(t, list.Warnings[0], "posts/bad one.md")
	assert.Contains(t, a.refused("get_page_markdown", args{"slug": "posts/bad one"}), "posts/bad one.md")
	assert.Contains(t, get[pageText](a, "get_rendered_page", args{"slug": "posts/hello"}).Text, "gate is open")

	a.do("update_page", a.on("posts/hello", args{"front_matter": args{"lastmod": "no date"}})) // it parses, and only Hugo objects
	built := respond[pageText](a, "get_rendered_page", args{"slug": "posts/hello"})
	assert.Contains(t, built.Data.Text, "gate is open")
	require.Len(t, built.Warnings, 1)
	assert.Contains(t, built.Warnings[0], "hello.md")
}

func TestOnlyWhatHugoReadsIsAPage(t *testing.T) {
	needHugo(t)
	dir := newSite(t, "hugo.toml", "ignoreFiles = ['\\.old\\.md$', '/attic$']\nlanguages.en.contentDir = 'content/en'\nlanguages.fr.contentDir = 'content/fr'\n",
		"content/en/a.md", "", "content/fr/a.md", "", "content/en/a.old.md", "", "content/en/attic/b.md", "")
	a := start(t, dir, nil)
	assert.Equal(t, []string{"en/a", "fr/a"}, a.slugs("list_pages", nil))
	for _, slug := range []string{"posts/new", "en/attic/new"} {
		assert.Contains(t, a.refused("create_page", args{"slug": slug}), "Hugo would not read")
	}
	a.do("create_page", args{"slug": "fr/posts/new"})
}

func TestBacklinks(t *testing.T) {
	needHugo(t)
	dir := newSite(t, "content/posts/target.md", "---\ndate: 2025-01-01\nslug: été\naliases: [/old/]\n---\n[self](#top)", "content/raw.html", "<div>\n\n    <a href='/2026/hello/'>indented</a></div>",
		"content/posts/from.md", `---
date: 2025-02-02
---
[*ref*]({{< ref "target#part" >}}) [named]({{% relref path="/posts/target.md" %}} "title") [by reference][1]
[file](target.md) [relative](../été/) [absolute](https://garden.example/2025/%C3%A9t%C3%A9/index.html?x#y) [![picture](a.png)](/old)
<a href="{{< relref target >}}">HTML &amp; more</a> bare: {{< ref "TARGET" >}} and https://garden.example/old/, with a note[^n]

[^n]: [footnote](/old/)

[other host](https://other.example/2025/été/) [no such address](/2024/target/) [escaped]({{</* ref "target" */>}}) `+"`[code](/old/)`"+`

[1]: {{< ref "target" >}}
`)
	dir.put(t, "hugo.toml", "security.allowContent = ['.*']\n"+dir.read(t, "hugo.toml")) // or Hugo refuses HTML pages
	a := start(t, dir, nil)
	found := get[site.Results](a, "get_backlinks", args{"slug": "posts/target"})
	require.Len(t, found.Pages, 1)
	assert.ElementsMatch(t, []string{"ref", "named", "by reference", "file", "relative", "absolute", "picture", "HTML & more", "",
		"https://garden.example/old/", "footnote"}, found.Pages[0].AnchorTexts)
	assert.Equal(t, []string{"_index", "about", "raw"}, a.slugs("get_backlinks", args{"slug": "posts/hello"}))
}

// Hugo builds each destination as a ref, a Markdown link and raw HTML, from each
// kind of page, and the server must find the same target, or none.
func TestRefsResolveAsInHugo(t *testing.T) {
	needHugo(t)
	targets := []string{"_index", "a", "s/_index", "s/a", "s/a.fr", "s/only", "s/b/index", "s/t/_index", "s/t/a", "u/twice", "s/t/twice", "u/My Page", "u/v1.2"}
	sources := []string{"from", "s/from", "s/from.fr", "s/leaf/index", "s/branch/_index"}
	body := ""
	for i, ref := range []string{
		`"a"`, `"a.md"`, `"/a"`, `"./a"`, `"../a"`, `"../a.md"`, `"s/a"`, `"/s/a.fr.md"`, `"/S/A/"`, `"only"`, `"only.md#x"`, `"./only"`, `"/only"`, `"b"`, `"b/index.md"`,
		`"/s/b/"`, `"t"`, `"t/a"`, `"/s/_index.md"`, `"/"`, `".."`, `"twice"`, `"my page"`, `"/u/my-page"`, `"v1.2.md"`, `"missing"`, `path="/s/a" lang="fr"`,
	} {
		body += fmt.Sprintf("[r%d]({{< relref %s >}})\n", i, ref)
		if !strings.ContainsAny(ref, " .") || strings.HasPrefix(ref, `".`) && !strings.Contains(ref, ".md") { // a source file counts where Hugo leaves it
			body += fmt.Sprintf("[m%d](%s) <a href=%s>h%[1]d</a>\n", i, strings.Trim(ref, `"`), ref)
		}
	}
	dir := newSite(t)
	require.NoError(t, os.RemoveAll(dir.path("content")))
	dir.put(t, "hugo.toml", "refLinksErrorLevel = 'warning'\nrefLinksNotFoundURL = '/none/'\nmarkup.goldmark.renderer.unsafe = true\n"+dir.read(t, "hugo.toml"))
	for _, slug := range targets {
		dir.put(t, "content/"+slug+".md", "text")
	}
	for _, slug := range sources {
		dir.put(t, "content/"+slug+".md", "---\n---\n"+body)
	}
	a := start(t, dir, &person{yes: true})
	a.do("publish_changes", nil)
	address := func(slug string) *url.URL {
		u, err := url.Parse(get[pageText](a, "get_rendered_page", args{"slug": slug}).URL)
		require.NoError(t, err)
		return u
	}
	anchor := regexp.MustCompile(`href="([^"#]*)[^"]*">([rmh]\d+)<`)
	var want, got []string
	for _, target := range targets {
		to := path.Clean(address(target).Path)
		for _, from := range sources {
			at := address(from)
			for _, match := range anchor.FindAllStringSubmatch(dir.read(t, "public"+at.Path+"index.html"), -1) {
				if path.Clean(at.ResolveReference(&url.URL{Path: match[1]}).Path) == to {
					want = append(want, from+" "+match[2]+" "+target)
				}
			}
		}
		for _, page := range get[site.Results](a, "get_backlinks", args{"slug": target}).Pages {
			for _, text := range page.AnchorTexts {
				got = append(got, page.Slug+" "+text+" "+target)
			}
		}
	}
	require.Greater(t, len(want), 50)
	assert.ElementsMatch(t, want, got)
}

func TestRenderedPageIsFoundWhereHugoPutsIt(t *testing.T) {
	needHugo(t)
	const languages = "[languages.en]\nweight = 1\ncontentDir = 'content/en'\n%s\n[languages.fr]\nweight = 2\ncontentDir = 'content/fr'\n%s\n"
	for name, config := range map[string]string{
		"subfolder": "baseURL = 'https://x.example/blog/'\npublishDir = 'out/www'\ndefaultContentLanguageInSubdir = true\n" + fmt.Sprintf(languages, "", ""),
		"ugly":      "uglyURLs = true\ndisablePathToLower = true\n[permalinks]\ns = '/:title/'\n" + fmt.Sprintf(languages, "", ""),
		"multihost": fmt.Sprintf(languages, "baseURL = 'https://en.example/a/'", "baseURL = 'https://fr.example/'"),
	} {
		t.Run(name, func(t *testing.T) {
			dir := newSite(t, "hugo.toml", config)
			require.NoError(t, os.RemoveAll(dir.path("content")))
			pages := map[string]string{
				"en/_index": "", "fr/_index": "", "en/s/_index": "", "en/s/My Page": "title: Ça va?", "fr/s/My Page": "title: Oui",
				"en/s/b/index": "title: B\nSlug: other", "en/u": "url: /x/y.html", "fr/u": "url: z/",
			}
			for slug, matter := range pages {
				dir.put(t, "content/"+slug+".md", "---\n"+matter+"\n---\nThis is `"+slug+"`.")
			}
			a := start(t, dir, &person{yes: true})
			a.do("publish_changes", nil)
			for slug := range pages {
				assert.Contains(t, get[pageText](a, "get_rendered_page", args{"slug": slug}).Text, "This is "+slug+".")
			}
			a.do("update_page", a.on("en/u", args{"front_matter": args{"url": "/moved/"}}))
			a.do("publish_changes", nil)
			assert.Contains(t, get[pageText](a, "get_rendered_page", args{"slug": "en/u"}).URL, "/moved")
			assert.Equal(t, "fr", a.page("fr/u").Language)
		})
	}
}
