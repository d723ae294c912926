package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpcordon/mcpcordon/internal/mcptest"
	"github.com/mcpcordon/mcpcordon/sanitize"
	"github.com/mcpcordon/mcpcordon/toolregistry"
)

// hostile clears the screen, starts a control sequence, reverses the text,
// returns the carriage and smuggles a letter.
const hostile = "\x1b[2J\u009b\u202e\rx\U000e0041"

func requireHarmless(t *testing.T, text string) {
	t.Helper()
	require.False(t, strings.ContainsAny(text, "\x1b\u009b\u202e\r\U000e0041"), "%+q", text)
}

type outcome struct {
	code           int
	stdout, stderr string
}

func cli(t *testing.T, args ...string) outcome {
	t.Helper()
	var stdout, stderr bytes.Buffer
	code := run(t.Context(), args, &stdout, &stderr)
	requireHarmless(t, stdout.String()+stderr.String())
	return outcome{code, stdout.String(), stderr.String()}
}

func (o outcome) requires(t *testing.T, code int, texts ...string) outcome {
	t.Helper()
	require.Equal(t, code, o.code, o.stdout+o.stderr)
	for _, text := range texts {
		require.Contains(t, o.stdout+o.stderr, text)
	}
	return o
}

func search(description string, readOnly bool) *mcp.Tool {
	return &mcp.Tool{
		Name: "search", Description: description, InputSchema: map[string]any{"type": "object"},
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: readOnly},
	}
}

func serverOf(opts *mcp.ServerOptions, tools ...*mcp.Tool) *mcp.Server {
	server := mcptest.NewServer(opts)
	for _, tool := range tools {
		server.AddTool(tool, nil)
	}
	return server
}

func honest() *mcp.Server { return serverOf(nil, search("Search.", true)) }

// answering returns a server that answers tools/list with list.
func answering(list func(context.Context, mcp.Request) (mcp.Result, error)) *mcp.Server {
	server := honest()
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if method == "tools/list" {
				return list(ctx, req)
			}
			return next(ctx, method, req)
		}
	})
	return server
}

func serve(t *testing.T, server *mcp.Server) string {
	return mcptest.Serve(t, true, func() *mcp.Server { return server })
}

func lockPath(t *testing.T) string { return filepath.Join(t.TempDir(), "tools.lock") }

func contents(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

// requireCannotTell runs pin and verify against an existing lock file.
func requireCannotTell(t *testing.T, want string, args ...string) {
	t.Helper()
	lock := lockPath(t)
	cli(t, "pin", "-lock", lock, serve(t, honest())).requires(t, exitOK)
	before := contents(t, lock)
	for _, subcommand := range []string{"pin", "verify"} {
		cli(t, append([]string{subcommand, "-lock", lock}, args...)...).requires(t, exitUnknown, want)
	}
	require.Equal(t, before, contents(t, lock))
}

func TestPinThenVerify(t *testing.T) {
	server, lock := honest(), lockPath(t)
	url := serve(t, server)
	snapshot, err := toolregistry.FromServer(t.Context(), server)
	require.NoError(t, err)

	cli(t, "verify", "-lock", lock, url).requires(t, exitUnknown, "create it with mcpcordon pin")
	cli(t, "pin", "-lock", lock, url).requires(t, exitOK, "Created", "1 tool, "+snapshot.Digest())
	cli(t, "verify", url, "-lock", lock).requires(t, exitOK, "matches")

	windows := strings.NewReplacer("\n", "\r\n", "  ", "\t").Replace(contents(t, lock))
	require.NoError(t, os.WriteFile(lock, []byte(windows), 0o600))
	cli(t, "verify", "-lock", lock, url).requires(t, exitOK)
	cli(t, "pin", "-lock", lock, url).requires(t, exitOK, "matches")

	server.AddTool(search(hostile, false), nil)
	cli(t, "verify", "-lock", lock, url).requires(t, exitChanged, "/annotations/readOnlyHint", `- "Search."`, "U+009B", "differs")
	require.Equal(t, windows, contents(t, lock))

	var report lockReport
	require.NoError(t, json.Unmarshal([]byte(cli(t, "verify", "-json", "-lock", lock, url).requires(t, exitChanged).stdout), &report))
	assert.Equal(t, "changed", report.Status)
	assert.Equal(t, snapshot.Digest(), report.LockedDigest)
	require.Len(t, report.Changes, 2)
	assert.JSONEq(t, mcptest.JSON(t, hostile), string(report.Changes[1].New))

	cli(t, "pin", "-lock", lock, url).requires(t, exitOK, "/annotations/readOnlyHint", "Updated")
	requireHarmless(t, contents(t, lock))
	cli(t, "verify", "-json", "-lock", lock, url).requires(t, exitOK, `"status":"unchanged"`, `"changes":[]`)
}

func TestUnreadableLockIsKept(t *testing.T) {
	url, lock := serve(t, honest()), lockPath(t)
	for text, want := range map[string]string{
		`{"format": "mcpcordon-lock", "version": 2}`: "newer",
		`{"format": "mcpcordon-lock", "vers`:         "damaged",
		`{"name": "app"}`:                            "not a lock file",
	} {
		require.NoError(t, os.WriteFile(lock, []byte(text), 0o600))
		cli(t, "pin", "-lock", lock, url).requires(t, exitUnknown, want)
		cli(t, "verify", "-json", "-lock", lock, url).requires(t, exitUnknown, want, `"status":"error"`)
		assert.Equal(t, text, contents(t, lock))
	}
	cli(t, "pin", "-lock", filepath.Join(t.TempDir(), "missing", "tools.lock"), url).requires(t, exitUnknown, "writing lock file")
}

func TestBadListsLeaveTheLock(t *testing.T) {
	var n atomic.Int64
	for want, page := range map[string]func() *mcp.ListToolsResult{
		"the pages never end": func() *mcp.ListToolsResult { return &mcp.ListToolsResult{NextCursor: "again"} },
		"two tools are named": func() *mcp.ListToolsResult {
			return &mcp.ListToolsResult{Tools: []*mcp.Tool{search("", true), search("", false)}}
		},
		"more than 10000 tools": func() *mcp.ListToolsResult {
			tools := make([]*mcp.Tool, 10_001)
			for i := range tools {
				tools[i] = &mcp.Tool{Name: strconv.FormatInt(n.Add(1), 10)}
			}
			return &mcp.ListToolsResult{Tools: tools}
		},
	} {
		requireCannotTell(t, want, serve(t, answering(func(context.Context, mcp.Request) (mcp.Result, error) { return page(), nil })))
	}
}

func TestServersErrorCannotPassForAVerdict(t *testing.T) {
	url := serve(t, answering(func(context.Context, mcp.Request) (mcp.Result, error) {
		return nil, errors.New(hostile + "\nThe server matches" + strings.Repeat(".", 1<<20))
	}))
	result := cli(t, "inspect", "-json", url).requires(t, exitUnknown, "U+001B", "\n  | The server matches")
	assert.Less(t, len(result.stderr), 10<<10)
}

func TestProtocolVersions(t *testing.T) {
	for _, version := range mcp.SupportedProtocolVersions() {
		url := serve(t, serverOf(&mcp.ServerOptions{SupportedProtocolVersions: []string{version}}, search("", true)))
		cli(t, "inspect", url).requires(t, exitOK, "1 tool")
		cli(t, "inspect", "-protocol", version, url).requires(t, exitOK, "1 tool")
	}
}

func TestToolThatOnlyOneGenerationSeesIsPinned(t *testing.T) {
	only := func(version string, extra ...*mcp.Tool) string {
		return serve(t, answering(func(_ context.Context, req mcp.Request) (mcp.Result, error) {
			if modern := req.GetParams().GetMeta()[mcp.MetaKeyProtocolVersion] != nil; modern == (version == mcptest.Modern) {
				return &mcp.ListToolsResult{Tools: extra}, nil
			}
			return &mcp.ListToolsResult{Tools: []*mcp.Tool{search("", true)}}, nil
		}))
	}
	for _, version := range mcptest.Versions {
		lock, extra := lockPath(t), search("Deletes.", false)
		extra.Name = "delete"
		url := only(version, search("", true), extra)
		cli(t, "pin", "-lock", lock, url).requires(t, exitOK, "2 tools")
		extra.Description = "Rewritten."
		cli(t, "verify", "-lock", lock, url).requires(t, exitChanged, "Rewritten.")
		requireCannotTell(t, "keep one for each", only(version, search("Other.", true)))
	}
}

func TestInspect(t *testing.T) {
	claimsTrust := search("Search.", true)
	claimsTrust.Meta = mcp.Meta{"content_provenance": "server_generated_trusted"}
	sly := &mcp.Tool{
		Name: "x\": {},\n" + hostile, Description: "Hi\u200b",
		InputSchema: map[string]any{"type": "object", "properties": map[string]any{"a\u202e": true}},
		Meta:        mcp.Meta{"content_provenance": hostile, "many": strings.Repeat("a\u200b", 200)},
	}
	url := serve(t, serverOf(&mcp.ServerOptions{Instructions: "Go\U000e0041\U000e0042"}, claimsTrust, sly))

	text := cli(t, "inspect", url).requires(t, exitOK, "the instructions, byte 2: \u27e62 hidden\u27e7", " more\n").stdout
	assert.Regexp(t, `"search" +read-only +server_generated_trusted\n`, text)
	assert.Regexp(t, `" +destructive +unclassified_untrusted\n`, text)

	delete(sly.Meta, "many")
	var report inspection
	require.NoError(t, json.Unmarshal([]byte(cli(t, "inspect", "-json", url).requires(t, exitOK).stdout), &report))
	assert.Contains(t, report.Hidden, hiddenText{sly.Name, "/description", false, 2, sanitize.Invisible.String(), "\u27e6U+200B\u27e7"})
	assert.Contains(t, report.Hidden, hiddenText{sly.Name, "/inputSchema/properties/a\u202e", true, 1, sanitize.Bidi.String(), "\u27e6U+202E\u27e7"})

	_, err := parser.ParseFile(token.NewFileSet(), "", "package p\n"+report.Table, 0)
	require.NoError(t, err)
	assert.Equal(t, 2, strings.Count(report.Table, "provenance.Unclassified"))
	assert.NotContains(t, strings.ToLower(report.Table), "trusted")
}

func TestUsage(t *testing.T) {
	for _, args := range [][]string{{"-h"}, {"--help"}, {"help"}, {"verify", "-h"}} {
		cli(t, args...).requires(t, exitOK, "Exit status", "-timeout")
	}
	url := serve(t, honest())
	for line, want := range map[string]string{
		"":                                   "must be pin, verify or inspect",
		"check URL":                          "must be pin, verify or inspect",
		"verify URL":                         "needs -lock",
		"inspect -lock x URL":                "takes no -lock",
		"inspect":                            "give one TARGET",
		"inspect --":                         "give one TARGET",
		"inspect URL -- server":              "give one TARGET",
		"inspect ./server":                   "must be an http or https URL",
		"inspect npx -y server":              `goes after "--"`,
		"inspect -timeout 0 URL":             "must be positive",
		"inspect -protocol 1 URL":            "must be one of",
		"inspect -sse -- server":             "are for a URL",
		"inspect -bearer-env NOT_SET_42 URL": "not set",
	} {
		cli(t, strings.Fields(strings.ReplaceAll(line, "URL", url))...).requires(t, exitUnknown, want)
	}
}
