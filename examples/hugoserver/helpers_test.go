package main

import (
	"context"
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/mcpcordon/mcpcordon/envelope"
	"github.com/mcpcordon/mcpcordon/examples/hugoserver/internal/site"
	"github.com/mcpcordon/mcpcordon/examples/internal/exampletest"
	"github.com/mcpcordon/mcpcordon/internal/mcptest"
)

func TestMain(m *testing.M) { exampletest.Main(m) }

type args = map[string]any

func needHugo(t testing.TB) {
	t.Helper()
	if _, err := exec.LookPath("hugo"); err != nil {
		require.Empty(t, os.Getenv("CI"), "hugo is not installed")
		t.Skip("hugo is not installed")
	}
}

// A folder holds a site.
type folder string

// newSite returns a copy of the sample, with more files given as name and text.
func newSite(t testing.TB, files ...string) folder {
	dir := folder(t.TempDir())
	require.NoError(t, copySample(string(dir)))
	dir.put(t, files...)
	return dir
}

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

func (f folder) put(t testing.TB, files ...string) {
	for i := 0; i < len(files); i += 2 {
		require.NoError(t, os.MkdirAll(filepath.Dir(f.path(files[i])), 0o777))
		require.NoError(t, os.WriteFile(f.path(files[i]), []byte(files[i+1]), 0o666))
	}
}

func (f folder) read(t testing.TB, name string) string {
	t.Helper()
	data, err := os.ReadFile(f.path(name))
	require.NoError(t, err)
	return string(data)
}

// tree returns the text of every file under dir.
func (f folder) tree(t testing.TB, dir string) map[string]string {
	files := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(string(f)), dir, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			files[name] = f.read(t, name)
		}
		return err
	}))
	return files
}

// A person answers the prompts of a client.
type person struct {
	yes       bool
	meanwhile func() // happens while they read

	mu      sync.Mutex
	prompts []string
}

func (p *person) shown() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.prompts)
}

func (p *person) options() *mcp.ClientOptions {
	if p == nil {
		return nil
	}
	return &mcp.ClientOptions{ElicitationHandler: func(_ context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		p.mu.Lock()
		defer p.mu.Unlock()
		if p.prompts = append(p.prompts, req.Params.Message); p.meanwhile != nil {
			p.meanwhile()
		}
		if !p.yes {
			return &mcp.ElicitResult{Action: "decline"}, nil
		}
		return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"confirm": true}}, nil
	}}
}

// An agent calls the tools.
type agent struct {
	t testing.TB
	*mcp.ClientSession
}

// start runs the built program on dir. With no person, the client cannot be asked.
func start(t testing.TB, dir folder, user *person, flags ...string) agent {
	return agent{t, exampletest.Start(t, nil, append(flags, "-site", string(dir))...).Stdio(t, mcptest.Modern, user.options())}
}

func (a agent) call(tool string, arguments args) *mcp.CallToolResult {
	a.t.Helper()
	if arguments == nil {
		arguments = args{}
	}
	return mcptest.Call(a.t, a.ClientSession, tool, mcptest.JSON(a.t, arguments))
}

func respond[T any](a agent, tool string, arguments args) (out envelope.Response[T]) {
	a.t.Helper()
	res := a.call(tool, arguments)
	require.False(a.t, res.IsError, mcptest.Text(a.t, res))
	require.NoError(a.t, json.Unmarshal([]byte(mcptest.Text(a.t, res)), &out))
	return out
}

// get returns the data of a call that must succeed.
func get[T any](a agent, tool string, arguments args) T {
	a.t.Helper()
	return *respond[T](a, tool, arguments).Data
}

func (a agent) do(tool string, arguments args) { a.t.Helper(); get[struct{}](a, tool, arguments) }

// refused returns the text of a call that must fail.
func (a agent) refused(tool string, arguments args) string {
	a.t.Helper()
	res := a.call(tool, arguments)
	require.True(a.t, res.IsError, "%s %v: %s", tool, arguments, mcptest.Text(a.t, res))
	return mcptest.Text(a.t, res)
}

func (a agent) page(slug string) pageBody {
	a.t.Helper()
	return get[pageBody](a, "get_page_markdown", args{"slug": slug})
}

// on adds a page's slug and its present revision to arguments.
func (a agent) on(slug string, arguments args) args {
	a.t.Helper()
	arguments["slug"], arguments["expected_revision"] = slug, a.page(slug).Revision
	return arguments
}

func (a agent) slugs(tool string, arguments args) (slugs []string) {
	a.t.Helper()
	for _, page := range get[site.Results](a, tool, arguments).Pages {
		slugs = append(slugs, page.Slug)
	}
	return slugs
}

func confirmed() args { return args{"confirm_delete_of_published_page": true} }
