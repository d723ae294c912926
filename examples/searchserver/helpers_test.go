package main

import (
	"encoding/json"
	"io"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/mcpcordon/mcpcordon/envelope"
	"github.com/mcpcordon/mcpcordon/examples/internal/exampletest"
	"github.com/mcpcordon/mcpcordon/internal/mcptest"
)

func TestMain(m *testing.M) {
	log.SetOutput(io.Discard)
	exampletest.Main(m)
}

// folder writes files, keyed by name, to a new folder.
func folder(t testing.TB, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, memory(files)))
	return dir
}

func memory(files map[string]string) fs.FS {
	all := fstest.MapFS{}
	for name, content := range files {
		all[name] = &fstest.MapFile{Data: []byte(content)}
	}
	return all
}

func indexFile(t testing.TB) string { return filepath.Join(t.TempDir(), "index #1?.db") }

// A client talks to the built program.
type client struct {
	*exampletest.Process
	t       *testing.T
	session *mcp.ClientSession
}

func start(t *testing.T, args ...string) client {
	t.Helper()
	p := exampletest.Start(t, nil, args...)
	return client{p, t, p.Stdio(t, mcptest.Modern, nil)}
}

// inProcess is for the helpers that take a server, and for tests of many inputs.
func inProcess(t testing.TB, files fs.FS) *mcp.Server {
	t.Helper()
	idx, err := openIndex("", "")
	require.NoError(t, err)
	t.Cleanup(func() { _ = idx.db.Close() })
	require.NoError(t, idx.crawl(t.Context(), files))
	server, err := newServer(idx)
	require.NoError(t, err)
	return server
}

type (
	args   map[string]any
	answer envelope.Partitioned[facts, args, item]
)

func (a answer) urls() []string {
	urls := []string{}
	for _, content := range a.UntrustedContent {
		urls = append(urls, content.Fields.URL)
	}
	return urls
}

func (c client) raw(tool string, arguments args) *mcp.CallToolResult {
	c.t.Helper()
	return mcptest.Call(c.t, c.session, tool, mcptest.JSON(c.t, arguments))
}

func (c client) call(tool string, arguments args) (a answer) {
	c.t.Helper()
	res := c.raw(tool, arguments)
	require.False(c.t, res.IsError, mcptest.Text(c.t, res))
	require.NoError(c.t, json.Unmarshal([]byte(mcptest.JSON(c.t, res.StructuredContent)), &a))
	return a
}

// refusal returns the message of a call that must fail.
func (c client) refusal(tool string, arguments args) string {
	c.t.Helper()
	res := c.raw(tool, arguments)
	require.True(c.t, res.IsError, "%s %v succeeded", tool, arguments)
	return mcptest.Text(c.t, res)
}

func (c client) one(tool string, arguments args) item {
	c.t.Helper()
	a := c.call(tool, arguments)
	require.Len(c.t, a.UntrustedContent, 1)
	return a.UntrustedContent[0].Fields
}

func (c client) find(query string) []string {
	c.t.Helper()
	return c.call("search", args{"query": query, "limit": 50}).urls()
}

func (c client) preview(name string) item {
	c.t.Helper()
	return c.one("get_preview", args{"url": pageURL(name)})
}

func urls(names ...string) []string {
	all := []string{}
	for _, name := range names {
		all = append(all, pageURL(name))
	}
	return all
}
