package main

import (
	"context"
	"database/sql"
	"io"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/unicode"

	"github.com/mcpcordon/mcpcordon/examples/internal/exampletest"
	"github.com/mcpcordon/mcpcordon/internal/mcptest"
)

func TestPagesAreFoundHoweverTheyWereSaved(t *testing.T) {
	encode := func(e encoding.Encoding, text string) string {
		encoded, err := e.NewEncoder().String(text)
		require.NoError(t, err)
		return encoded
	}
	ascii := strings.Repeat("one, two\n", 500)
	files := map[string]string{
		"declared.html":   `<meta charset="utf-8"><p>café`,
		"undeclared.html": "<p>" + ascii + "café",
		"like-csv.txt":    ascii + "café, three\n",
		"control.txt":     "\v" + ascii + "café",
		"bom.md":          "\ufeff---\r\ntitle: Front\r\nauthor: [Kitchen, Garden]\r\n---\r\n# café\r\n",
		"cr.md":           "---\rtitle: Front\r---\r# café\r",
		"broken.md":       "---\ntitle: [café\n---\n",
		"UPPER.HTM":       "<P>CAFÉ",
		"little.html":     encode(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), "<title>Front</title><p>café"),
		"big.TXT":         encode(unicode.UTF16(unicode.BigEndian, unicode.UseBOM), "café\r\n"),
		"gbk.html":        encode(simplifiedchinese.GBK, `<meta http-equiv="Content-Type" content="text/html; charset=gbk"><p>绿茶 café`),
		"1252.html":       encode(charmap.Windows1252, `<meta charset="windows-1252"><p>“café” €5`),
		"late-1252.txt":   encode(charmap.Windows1252, ascii+"café"),
	}
	var names []string
	for name := range files {
		names = append(names, name)
	}
	files["empty.txt"] = ""
	c := start(t, "-docs", folder(t, files))
	assert.ElementsMatch(t, urls(names...), c.find("café"))
	assert.Equal(t, urls("gbk.html"), c.find("绿茶"))
	assert.Equal(t, "“café” €5", c.preview("1252.html").Text)
	for _, name := range []string{"bom.md", "cr.md", "little.html"} {
		p := c.preview(name)
		assert.Equal(t, []string{"Front", "café"}, []string{p.Title, p.Text}, name)
	}
	assert.Equal(t, "Kitchen, Garden", c.preview("bom.md").Author)
	assert.Equal(t, "empty.txt", c.preview("empty.txt").Title)
	assert.Contains(t, c.Stderr(), `"late-1252.txt" is read as Windows-1252`)
}

func TestATextFileStaysText(t *testing.T) {
	const text = `List<int> &amp; </pre><p hidden>more <a href="https://a.example/">words`
	p := start(t, "-docs", folder(t, map[string]string{"a.txt": text})).preview("a.txt")
	assert.Equal(t, text, p.Text)
	assert.NotContains(t, p.HTML, "<a")
}

func TestLongFrontMatterIsNotParsed(t *testing.T) {
	source := "---\ntitle: " + strings.Repeat("a", 64<<10) + "\n---\n"
	assert.Len(t, metadata{}.readFrontMatter(source), len(source))
}

func FuzzAnyFile(f *testing.F) {
	for _, seed := range []string{
		"---\ntitle: &a [x, *a]\ndate: 2024-3-4 9:00\n---\n# a", "\xff\xfea\x00", "<meta charset=gbk><title>\xb2\xe8</title>",
		"<!-- saved from url=(0018)https://a.example/ --><meta name=date content='4 Mar 2024'>",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for _, name := range []string{"a.html", "a.md", "a.txt"} {
			p, err := parsePage(name, data, time.Time{})
			if err != nil {
				continue
			}
			require.Equal(t, pageURL(name), p.URL)
			require.NoError(t, checkDay("date", p.Date))
			require.Regexp(t, `(?i)^(https?://|$)`, p.SourceURL)
			_, err = p.previewItem()
			require.NoError(t, err, "a page that is indexed must open")
		}
	})
}

func TestBadFilesAreNamedAndSkipped(t *testing.T) {
	dir := folder(t, map[string]string{
		"good.txt": "soup", "huge.txt": "soup", "huge.md": "soup", "deep.html": strings.Repeat("<div>", 600) + "soup",
		".git/notes.txt": "soup", "._good.txt": "soup", "soup.png": "soup",
	})
	require.NoError(t, os.Truncate(filepath.Join(dir, "huge.txt"), maxFileSize+1))
	require.NoError(t, os.Truncate(filepath.Join(dir, "huge.md"), maxMarkdownSize+1))
	c := start(t, "-docs", dir)
	assert.Equal(t, urls("good.txt"), c.find("soup"))
	for _, line := range []string{`skipped "huge.txt": larger than 32 MiB`, `skipped "huge.md": larger than 2 MiB`, `skipped "deep.html"`, "3 skipped"} {
		assert.Contains(t, c.Stderr(), line)
	}
}

func TestAnUnreadableFileIsNamedAndSkipped(t *testing.T) {
	dir := folder(t, map[string]string{"good.txt": "soup", "locked.txt": "soup", "locked/a.txt": "soup"})
	for _, name := range []string{"locked.txt", "locked"} {
		require.NoError(t, os.Chmod(filepath.Join(dir, name), 0))
		t.Cleanup(func() { _ = os.Chmod(filepath.Join(dir, name), 0o700) })
	}
	if _, err := os.ReadFile(filepath.Join(dir, "locked.txt")); err == nil {
		t.Skip("this user can read any file")
	}
	c := start(t, "-docs", dir)
	assert.Equal(t, urls("good.txt"), c.find("soup"))
	assert.Contains(t, c.Stderr(), `skipped "locked.txt": permission denied`)
	assert.Contains(t, c.Stderr(), `skipped "locked": permission denied`)
}

func TestLinksOutOfTheFolderAreNotFollowed(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("making links needs a privilege")
	}
	top := folder(t, map[string]string{"docs/good.txt": "soup", "private/secret.txt": "soup"})
	for name, target := range map[string]string{
		"inside.txt": "good.txt", "loop.txt": ".", "folder": "../private", "relative.txt": "../private/secret.txt",
		"absolute.txt": filepath.Join(top, "private/secret.txt"), "\x1b[2J.txt": "missing",
	} {
		require.NoError(t, os.Symlink(target, filepath.Join(top, "docs", name)))
	}
	c := start(t, "-docs", filepath.Join(top, "docs"))
	assert.ElementsMatch(t, urls("good.txt", "inside.txt"), c.find("soup"))
	for _, name := range []string{"folder", "relative.txt", "absolute.txt", `\x1b[2J.txt`} {
		assert.Contains(t, c.Stderr(), `skipped "`+name+`"`)
	}
	assert.Contains(t, c.Stderr(), `skipped "loop.txt": not a page`, "only regular files are opened, since a pipe would block")
	assert.NotContains(t, c.Stderr(), "\x1b")
}

func TestCraftedMarkdownIsGivenUpOn(t *testing.T) {
	_, err := render(strings.Repeat("[a](", 500_000), time.Millisecond)
	assert.ErrorContains(t, err, "too complex")
	assert.Eventually(t, func() bool {
		stacks := make([]byte, 1<<20)
		return !strings.Contains(string(stacks[:runtime.Stack(stacks, true)]), "goldmark/v2/parser")
	}, time.Minute, 50*time.Millisecond, "the parser must stop too")
	if !testing.Short() {
		_, err = render("[a]: x '"+strings.Repeat("x", 100_000)+"'\n\n"+strings.Repeat("[a] ", 340), time.Minute)
		assert.ErrorContains(t, err, "too complex")
	}
}

func TestARestartReadsOnlyChangedFiles(t *testing.T) {
	dir := folder(t, map[string]string{"same.txt": "steady", "edited.txt": "before", "removed.txt": "removed"})
	flags := []string{"-docs", dir, "-db", indexFile(t)}
	c := start(t, flags...)
	for _, name := range []string{"same.txt", "edited.txt", "removed.txt"} {
		c.preview(name)
	}
	c.Kill()

	// New words under the old size and time show whether the file is read again.
	info, err := os.Stat(filepath.Join(dir, "same.txt"))
	require.NoError(t, err)
	for name, text := range map[string]string{"same.txt": "unread", "edited.txt": "after", "added.txt": "added"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	require.NoError(t, os.Chtimes(filepath.Join(dir, "same.txt"), info.ModTime(), info.ModTime()))
	require.NoError(t, os.Remove(filepath.Join(dir, "removed.txt")))

	c = start(t, flags...)
	for query, want := range map[string][]string{
		"steady": urls("same.txt"), "after": urls("edited.txt"), "added": urls("added.txt"), "unread": {}, "before": {}, "removed": {},
	} {
		a := c.call("search", args{"query": query})
		assert.Equal(t, want, a.urls(), query)
		assert.Equal(t, len(want), *a.Trusted.Total, query)
	}
	assert.Contains(t, c.Stderr(), "3 pages: 2 read, 1 unchanged, 1 removed")
	assert.Equal(t, urls("edited.txt", "same.txt"), c.call("get_history", args{"kind": "previewed"}).urls())
	if info, err := os.Stat(flags[3]); assert.NoError(t, err) && runtime.GOOS != "windows" {
		assert.Equal(t, fs.FileMode(0o600), info.Mode())
	}
}

func TestTwoProgramsShareAnIndex(t *testing.T) {
	flags := []string{"-docs", folder(t, map[string]string{"a.txt": "soup"}), "-db", indexFile(t)}
	one, other := exampletest.Start(t, nil, flags...), exampletest.Start(t, nil, flags...)
	for _, p := range []*exampletest.Process{one, other} {
		assert.Equal(t, urls("a.txt"), client{p, t, p.Stdio(t, mcptest.Modern, nil)}.find("soup"))
	}
}

func TestAFileThatIsNotThisIndexIsLeftAlone(t *testing.T) {
	docs := folder(t, map[string]string{"a.txt": "soup"})
	made := func(folder, statement string) string {
		file := filepath.Join(t.TempDir(), "index.db")
		if folder != "" {
			c := start(t, "-docs", folder, "-db", file)
			c.find("soup")
			c.Stop(t)
		}
		db, err := sql.Open("sqlite", file)
		require.NoError(t, err)
		defer db.Close()
		_, err = db.Exec(statement)
		require.NoError(t, err)
		return file
	}
	for file, message := range map[string]string{
		filepath.Join(docs, "a.txt"):                               "not a searchserver index",
		made("", "PRAGMA user_version = 1; CREATE TABLE mine (x)"): "not a searchserver index",
		made(docs, "PRAGMA user_version = 2"):                      "has format 2",
		made(t.TempDir(), "SELECT 1"):                              "this is the index of",
	} {
		before, err := os.ReadFile(file)
		require.NoError(t, err)
		p := exampletest.Start(t, nil, "-docs", docs, "-db", file)
		p.Await(t, message)
		assert.Equal(t, 1, p.Wait(t))
		after, err := os.ReadFile(file)
		require.NoError(t, err)
		assert.Equal(t, before, after, message)
	}
}

func TestBadFlagsAreNamed(t *testing.T) {
	for message, flags := range map[string][]string{
		"-docs: ":             {"-docs", "missing"},
		"-db needs -docs":     {"-db", "index.db"},
		"-db missing":         {"-docs", ".", "-db", "missing/index.db"},
		"-http: ":             {"-http", "99999"},
		"unexpected argument": {"pages"},
	} {
		p := exampletest.Start(t, nil, flags...)
		assert.Equal(t, 1, p.Wait(t))
		assert.Contains(t, p.Stderr(), message)
	}
}

func TestCallsWaitForTheIndexAndTheHandshakeDoesNot(t *testing.T) {
	idx, err := openIndex("", "")
	require.NoError(t, err)
	defer idx.db.Close()
	server, err := newServer(idx)
	require.NoError(t, err)
	c := client{t: t, session: mcptest.Connect(t, server, mcptest.Modern, nil)}
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err = c.session.CallTool(ctx, &mcp.CallToolParams{Name: "search", Arguments: args{"query": "soup"}})
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.NoError(t, idx.crawl(t.Context(), memory(map[string]string{"a.txt": "soup"})))
	assert.Equal(t, urls("a.txt"), c.find("soup"))
}

// slowFS takes three seconds over each page, and refuses one as it would to
// another user.
type slowFS struct{ fs.FS }

func (s slowFS) Open(name string) (fs.File, error) {
	if name == "locked.txt" {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrPermission}
	}
	time.Sleep(3 * time.Second)
	return s.FS.Open(name)
}

func TestALongCrawlReportsProgressAndKeepsItsWork(t *testing.T) {
	var stderr strings.Builder
	log.SetOutput(&stderr)
	defer log.SetOutput(io.Discard)
	synctest.Test(t, func(t *testing.T) {
		idx, err := openIndex("", "")
		require.NoError(t, err)
		defer idx.db.Close()
		files := slowFS{memory(map[string]string{"a.txt": "a", "b.txt": "b", "c.txt": "c", "locked.txt": "d"})}
		ctx, cancel := context.WithTimeout(t.Context(), 7*time.Second)
		defer cancel()
		require.ErrorIs(t, idx.crawl(ctx, files), context.DeadlineExceeded)
		require.NoError(t, idx.crawl(t.Context(), files))
	})
	for _, line := range []string{"indexing: 1 pages so far", `skipped "locked.txt": permission denied`, "3 pages: 2 read, 1 unchanged"} {
		assert.Contains(t, stderr.String(), line)
	}
}
