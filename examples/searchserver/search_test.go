package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpcordon/mcpcordon/internal/mcptest"
)

func TestWordsMatchInEveryScript(t *testing.T) {
	c := start(t, "-docs", folder(t, map[string]string{
		"zh.txt": "我喜欢北京的绿茶。山，水。用Go语言",
		"ja.txt": "東京でコーヒーを飲む。ガス",
		"ko.txt": "서울에서 녹차를 마셨다",
		"th.txt": "ฉันชอบกาแฟมาก",
		"ii.txt": "ꊿꂷꃅꄿꐨꐥ",
		"rt.htm": "<ruby>漢<rt>かん</rt>字<rt>じ</rt></ruby>",
		"eu.txt": "Crème BRÛLÉE, Straße, Łódź, İstanbul, ΟΔΌΣ, Ёлка, hy\u00adphen, ﬁne, Việt",
		"ar.txt": "كِتَاب",
		"hi.txt": "किताब",
	}))
	for name, queries := range map[string][]string{
		"zh.txt": {"北京", "茶", "我", "喜欢北京", "北京 绿茶", "go", "Go语言", "语言"},
		"ja.txt": {"東京", "飲", "コーヒー", "ｺｰﾋｰ", "カ\u3099ス"},
		"ko.txt": {"서울", "차", "녹차", "\u1109\u1165\u110b\u116e\u11af"},
		"th.txt": {"กาแฟ"},
		"ii.txt": {"ꊿꂷ"},
		"rt.htm": {"漢字"},
		"eu.txt": {"creme brulee", "CRE\u0300ME", "strasse", "lodz", "istanbul", "οδος", "елка", "hyphen", "hy\u00adphen", "fine", "ＦＩＮＥ", "viet"},
		"ar.txt": {"كتاب"},
		"hi.txt": {"किताब"},
	} {
		for _, query := range queries {
			assert.Equal(t, urls(name), c.find(query), query)
		}
	}
	for _, query := range []string{"京北", "山水", "カス", "서녹", "crem", "कताब", "北京 東京"} {
		assert.Empty(t, c.find(query), query)
	}
}

func TestAQueryIsText(t *testing.T) {
	c := start(t, "-docs", folder(t, map[string]string{"a.txt": "salt or pepper, not near the title", "b.txt": "salt", "c.txt": "pepper salty"}))
	for _, query := range []string{"salt OR pepper", "salt NOT pepper", "NEAR(salt pepper)", "title:salt", "salt -pepper", `"salt" "or`, "^pepper + salt*", "salt' OR '"} {
		assert.Equal(t, urls("a.txt"), c.find(query), query)
	}
	for _, query := range []string{`"`, "*", "'; DROP TABLE pages; --", "\x00", "sal*", "%"} {
		assert.Empty(t, c.find(query), query)
	}
	a := c.call("search", args{"query": "salt' --"})
	assert.Equal(t, "salt' --", a.Request["query"])
	assert.Equal(t, 2, a.Trusted.Count)
}

// A search must find exactly the pages that a plain scan finds.
func TestSearchAgreesWithAScan(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func(alphabet string, n int) string {
		letters, text := []rune(alphabet), ""
		for range n {
			text += string(letters[random.IntN(len(letters))])
		}
		return text
	}
	files := map[string]string{}
	for i := range 40 {
		files[fmt.Sprint(i, ".txt")] = draw("山水かカ한글。 a", 30)
	}
	c := client{t: t, session: mcptest.Connect(t, inProcess(t, memory(files)), mcptest.Modern, nil)}
	for range 60 {
		query, want := draw("山水かカ한글", 1+random.IntN(4)), []string{}
		for name, text := range files {
			if strings.Contains(text, query) {
				want = append(want, pageURL(name))
			}
		}
		require.ElementsMatch(t, want, c.find(query), query)
	}
}

func TestEveryTermHoldsSomethingToMatch(t *testing.T) {
	const separators = " !\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~" // for SQLite's ascii tokenizer
	for r := range rune(0x20000) {
		for _, term := range queryTerms(string(r)) {
			require.NotEmpty(t, strings.Trim(term.text, separators), "%U", r)
		}
	}
}

func FuzzAPageIsFoundByItsOwnText(f *testing.F) {
	for _, seed := range []string{"a OR b", `"x`, "ﷺ ½ ㈱", "東京タワー", "e\u0301\u3099", "ﾞ", "\ufe7a", strings.Repeat("㌀", 40) + "山"} {
		f.Add(seed)
	}
	idx, err := openIndex("", "")
	require.NoError(f, err)
	f.Cleanup(func() { _ = idx.db.Close() })
	close(idx.ready)
	f.Fuzz(func(t *testing.T, query string) {
		terms := queryTerms(query)
		if len(terms) == 0 || len(query) > 500 || !utf8.ValidString(query) || strings.ContainsAny(query, "\x00\r") {
			t.Skip() // HTML parsing changes NUL and CR before the sanitizer sees them
		}
		p, err := parsePage("a.txt", []byte(query), time.Time{})
		require.NoError(t, err)
		require.NoError(t, idx.save([]page{p}, nil))
		hits, _, err := idx.match(t.Context(), terms, "", "", 1)
		require.NoError(t, err)
		require.Len(t, hits, 1)
		require.True(t, utf8.ValidString(snippet(p.Text, terms)))
	})
}

func TestResultsAreRankedWithSnippets(t *testing.T) {
	filler := strings.Repeat("other words here ", 100)
	c := start(t, "-docs", folder(t, map[string]string{
		"once.html":  "<title>x</title>" + filler + "a pinch of Sáffron in it " + filler,
		"title.html": "<title>Saffron</title>saffron, more saffron",
		"zh.txt":     strings.Repeat("山水", 500) + "绿茶" + strings.Repeat("山水", 500),
		"apart.txt":  "a channel " + filler + "close it " + filler + "so close the channel now " + filler,
		"none.txt":   filler, "none2.txt": filler,
	}))
	a := c.call("search", args{"query": "saffron", "fields": []string{"score"}})
	require.Equal(t, urls("title.html", "once.html"), a.urls())
	first, second := a.UntrustedContent[0].Fields, a.UntrustedContent[1].Fields
	assert.Greater(t, *first.Score, *second.Score)
	assert.Regexp(t, `^…(other|words|here) .*a pinch of Sáffron in it.*…$`, second.Snippet)
	assert.Less(t, len(second.Snippet), 300)
	assert.Contains(t, c.one("search", args{"query": "绿茶"}).Snippet, "山水绿茶山水")
	assert.Contains(t, c.one("search", args{"query": "close channel"}).Snippet, "close the channel")
}

func TestFields(t *testing.T) {
	c := start(t)
	plain := c.one("search", args{"query": "carrots"})
	assert.Equal(t, item{URL: "saved:///kitchen/lentil-soup.html", Title: "Red lentil soup", Author: "The Sample Kitchen",
		Date: "2025-03-14", SourceURL: "https://kitchen.example/lentil-soup", Snippet: plain.Snippet}, plain)
	full := c.one("search", args{"query": "carrots", "fields": everyField})
	assert.Equal(t, []string{"en", "kitchen", "kitchen.example", "html"}, []string{full.Language, full.Label, full.Domain, full.Type})
	assert.Contains(t, full.Text, "feeds four")
	assert.Contains(t, c.refusal("search", args{"query": "soup", "fields": []string{"stamp"}}), strings.Join(everyField, " "))
}

func TestBadArgumentsAreNamed(t *testing.T) {
	c := start(t)
	for _, bad := range []struct {
		tool, message string
		arguments     args
	}{
		{"search", "query", args{}},
		{"search", "query", args{"query": ""}},
		{"search", "query", args{"query": strings.Repeat("a", 501)}},
		{"search", "limit", args{"query": "a", "limit": 51}},
		{"search", "limit", args{"query": "a", "limit": -1}},
		{"search", "date_from must be", args{"query": "a", "date_from": "01/02/2025"}},
		{"search", "date_to must be", args{"query": "a", "date_to": "2025-02-30"}},
		{"search", "after", args{"query": "a", "date_from": "2025-02-02", "date_to": "2025-02-01"}},
		{"get_preview", "no page", args{"url": "saved:///../main.go"}},
		{"get_history", "limit", args{"limit": 101}},
		{"get_history", "kind", args{"kind": "deleted"}},
		{"get_history", "cursor", args{"cursor": "indexed-x"}},
		{"get_history", "cursor", args{"cursor": "indexed-3", "kind": "previewed"}},
	} {
		assert.Contains(t, c.refusal(bad.tool, bad.arguments), bad.message)
	}
}

func TestDates(t *testing.T) {
	files := map[string]string{"undated.txt": "soup", "ambiguous.html": `<meta name="date" content="03/04/2024">soup`}
	files["microdata.html"] = `<meta itemprop="datePublished" content="2024-03-04">soup`
	dated := []string{"microdata.html"}
	for i, spelling := range []string{"2024-03-04", "2024-03-04T23:30:00-08:00", "2024/3/4 9:00", "March 4, 2024", "4 MAR 2024", "Mon, 04 Mar 2024 10:00:00 GMT"} {
		files[fmt.Sprint(i, ".html")] = `<meta name="Date" content="` + spelling + `">soup`
		files[fmt.Sprint(i, ".md")] = "---\nDate: " + spelling + "\n---\nsoup"
		dated = append(dated, fmt.Sprint(i, ".html"), fmt.Sprint(i, ".md"))
	}
	dir, saved := folder(t, files), time.Date(2020, 5, 6, 12, 0, 0, 0, time.Local)
	for _, name := range []string{"undated.txt", "ambiguous.html"} {
		require.NoError(t, os.Chtimes(filepath.Join(dir, name), saved, saved))
	}
	c := start(t, "-docs", dir)
	a := c.call("search", args{"query": "soup", "limit": 50, "date_from": "2024-03-04", "date_to": "2024-03-04"})
	assert.ElementsMatch(t, urls(dated...), a.urls())
	assert.Equal(t, len(dated), *a.Trusted.Total)
	assert.ElementsMatch(t, urls("undated.txt", "ambiguous.html"), c.call("search", args{"query": "soup", "date_to": "2020-05-06"}).urls())
	assert.Empty(t, c.call("search", args{"query": "soup", "date_from": "2024-03-05"}).urls())
	assert.Contains(t, c.Stderr(), `"ambiguous.html" keeps the date of its file`)
}

func TestLimitsAndHistory(t *testing.T) {
	files := map[string]string{}
	var newestFirst []string
	for i := range 60 {
		files[fmt.Sprintf("%02d.txt", i)] = "soup"
		newestFirst = append(newestFirst, fmt.Sprintf("%02d.txt", 59-i))
	}
	c := start(t, "-docs", folder(t, files))
	found := c.call("search", args{"query": "soup"})
	assert.Equal(t, []int{10, 10, 60}, []int{len(found.urls()), found.Trusted.Count, *found.Trusted.Total})
	assert.Len(t, c.find("soup"), 50)

	a := c.call("get_history", args{})
	assert.Len(t, a.urls(), 20)
	all := a.urls()
	for a.Trusted.NextCursor != "" {
		a = c.call("get_history", args{"cursor": a.Trusted.NextCursor})
		require.NotEmpty(t, a.urls())
		all = append(all, a.urls()...)
	}
	assert.Equal(t, urls(newestFirst...), all)

	assert.Empty(t, c.call("get_history", args{"kind": "previewed"}).urls())
	for _, name := range []string{"01.txt", "02.txt", "03.txt", "01.txt"} {
		c.preview(name)
	}
	a = c.call("get_history", args{"kind": "previewed", "limit": 2})
	assert.Equal(t, urls("01.txt", "03.txt"), a.urls())
	_, err := time.Parse(time.RFC3339, a.UntrustedContent[0].Fields.At)
	assert.NoError(t, err)
	c.preview("04.txt")
	assert.Equal(t, urls("02.txt"), c.call("get_history", args{"kind": "previewed", "cursor": a.Trusted.NextCursor}).urls())
}

func TestLongTextIsCutAndSaysSo(t *testing.T) {
	c := start(t, "-docs", folder(t, map[string]string{
		"long.html": "<title>" + strings.Repeat("é", 600) + "</title><p><b>" + strings.Repeat("茶", previewChars) + " last",
		"fits.txt":  strings.Repeat("水", searchChars),
	}))
	hit := c.one("search", args{"query": "last", "fields": []string{"text", "html"}})
	assert.Equal(t, strings.Repeat("茶", searchChars), hit.Text)
	assert.Equal(t, searchChars, utf8.RuneCountInString(hit.HTML))
	assert.Equal(t, strings.Repeat("é", 500)+"…", hit.Title)
	whole := c.preview("long.html")
	assert.Equal(t, strings.Repeat("茶", previewChars), whole.Text)
	assert.Equal(t, "<p><b>"+strings.Repeat("茶", previewChars-6)+"</b></p>", whole.HTML)
	assert.True(t, hit.TextTruncated && hit.HTMLTruncated && whole.TextTruncated && whole.HTMLTruncated)
	assert.False(t, c.one("search", args{"query": "水", "fields": []string{"text"}}).TextTruncated)
}
