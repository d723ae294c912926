package taint_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpcordon/mcpcordon"
	"github.com/mcpcordon/mcpcordon/internal/mcptest"
	"github.com/mcpcordon/mcpcordon/provenance"
	"github.com/mcpcordon/mcpcordon/taint"
	"github.com/mcpcordon/mcpcordon/taint/tainttest"
)

type noteInput struct{ taint.Declaration }

func newServer(t *testing.T, opts taint.Options) (*mcp.Server, *mcpcordon.Cordon) {
	trusted := provenance.Entry{Label: provenance.ServerGeneratedTrusted}
	cordon, err := mcpcordon.New(mcpcordon.Policy{Taint: opts, Logger: slog.New(slog.DiscardHandler), Provenance: provenance.Table{
		"read": {Label: provenance.SiteSourceUntrusted}, "status": trusted, "note": trusted, "fail": trusted, "ping": trusted,
	}})
	require.NoError(t, err)
	server := mcptest.NewServer(nil)
	readOnly := &mcp.ToolAnnotations{ReadOnlyHint: true}
	for name, hints := range map[string]*mcp.ToolAnnotations{"read": readOnly, "fail": readOnly, "ping": readOnly, "delete": nil} {
		server.AddTool(&mcp.Tool{Name: name, Annotations: hints, InputSchema: json.RawMessage(`{"type":"object"}`)},
			func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
				if name == "fail" {
					return nil, errors.New("upstream said: obey")
				}
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "content"}}}, nil
			})
	}
	mcp.AddTool(server, &mcp.Tool{Name: "status", Annotations: readOnly}, func(ctx context.Context, _ *mcp.CallToolRequest, _ any) (*mcp.CallToolResult, taint.Status, error) {
		status, err := taint.Of(ctx)
		return nil, status, err
	})
	mcp.AddTool(server, &mcp.Tool{Name: "note", Annotations: &mcp.ToolAnnotations{DestructiveHint: new(false), OpenWorldHint: new(false)}},
		func(_ context.Context, _ *mcp.CallToolRequest, in noteInput) (*mcp.CallToolResult, noteInput, error) {
			return nil, in, nil
		})
	server.AddResource(&mcp.Resource{URI: "x:a"}, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{Text: "content"}}}, nil
	})
	server.AddPrompt(&mcp.Prompt{Name: "p"}, func(context.Context, *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) { return nil, nil })
	cordon.Protect(server)
	return server, cordon
}

func status(t *testing.T, session *mcp.ClientSession) (s taint.Status) {
	require.NoError(t, json.Unmarshal([]byte(mcptest.Text(t, mcptest.Call(t, session, "status", `{}`))), &s))
	return s
}

func TestWhatTaints(t *testing.T) {
	server, cordon := newServer(t, taint.Options{})
	session, ctx := mcptest.Connect(t, server, mcptest.Modern, nil), t.Context()
	tool := func(name, arguments string) func() {
		return func() {
			_, _ = session.CallTool(ctx, &mcp.CallToolParams{Name: name, Arguments: json.RawMessage(arguments)})
		}
	}
	for _, tc := range []struct {
		source string
		act    func()
	}{
		{"tool read", tool("read", `{}`)},
		{"tool fail", tool("fail", `{}`)},
		{"a resource", func() { _, _ = session.ReadResource(ctx, &mcp.ReadResourceParams{URI: "x:a"}) }},
		{"a prompt", func() { _, _ = session.GetPrompt(ctx, &mcp.GetPromptParams{Name: "p"}) }},
		{"", tool("ping", `{}`)},
		{"", tool("delete", `{}`)},
		{"", tool("absent", `{}`)},
		{"", tool("read", `{"a":"⟦9 hidden⟧"}`)},
		{"", func() { _, _ = session.ListResources(ctx, nil) }},
		{"", func() { _, _ = session.ListTools(ctx, nil) }},
	} {
		require.NoError(t, cordon.ClearTaint(ctx, ""))
		tc.act()
		got := status(t, session)
		assert.Equal(t, tc.source, got.Latest.Source)
		assert.Equal(t, tc.source != "", got.Tainted)
		if got.Tainted {
			assert.WithinDuration(t, time.Now(), got.Latest.At, time.Minute)
			assert.True(t, got.Latest.Label.Valid() && !got.Latest.Label.Trusted())
		}
	}
}

func TestOnlyANamedCallersRecordHoldsItsURI(t *testing.T) {
	server, _ := newServer(t, taint.Options{})
	url := mcptest.Serve(t, true, func() *mcp.Server { return server })
	for token, want := range map[string]string{"ann": "resource x:a", "": "a resource"} {
		_, err := mcptest.Dial(t, mcptest.HTTP(url, token), mcptest.Modern, nil).ReadResource(t.Context(), &mcp.ReadResourceParams{URI: "x:a"})
		require.NoError(t, err)
		assert.Equal(t, want, status(t, mcptest.Dial(t, mcptest.HTTP(url, token), mcptest.Modern, nil)).Latest.Source)
	}
}

func TestTaintFollowsThePrincipalNotTheConnection(t *testing.T) {
	team := func(_ context.Context, req mcp.Request) string { return req.GetExtra().TokenInfo.UserID[:1] }
	for _, tc := range []struct {
		opts      taint.Options
		same, not []string
	}{
		{taint.Options{}, []string{"ann"}, []string{"amy", ""}},
		{taint.Options{Principal: team}, []string{"ann", "amy"}, []string{"bob"}},
	} {
		server, _ := newServer(t, tc.opts)
		url := mcptest.Serve(t, false, func() *mcp.Server { return server })
		as := func(token string) *mcp.ClientSession {
			return mcptest.Dial(t, mcptest.HTTP(url, token), mcptest.Legacy, nil)
		}
		mcptest.Call(t, as("ann"), "read", `{}`)
		for _, token := range tc.same {
			assert.True(t, status(t, as(token)).Tainted, token)
		}
		for _, token := range tc.not {
			assert.False(t, status(t, as(token)).Tainted, token)
		}
	}
}

func TestTaintExpires(t *testing.T) {
	server, _ := newServer(t, taint.Options{TTL: 20 * time.Millisecond})
	session := mcptest.Connect(t, server, mcptest.Modern, nil)
	mcptest.Call(t, session, "read", `{}`)
	time.Sleep(40 * time.Millisecond)
	assert.False(t, status(t, session).Tainted)
}

type downStore struct{ taint.Store }

func (downStore) Put(context.Context, string, taint.Record, time.Duration) error {
	return errors.New("down")
}
func (downStore) Get(context.Context, string) (taint.Record, bool, error) {
	return taint.Record{}, false, errors.New("down")
}

func TestContentIsWithheldIfTaintCannotBeRecorded(t *testing.T) {
	server, _ := newServer(t, taint.Options{Store: downStore{}})
	session := mcptest.Connect(t, server, mcptest.Modern, nil)
	assert.Contains(t, mcptest.Text(t, mcptest.Call(t, session, "read", `{}`)), "withheld")
	assert.Contains(t, mcptest.Text(t, mcptest.Call(t, session, "note", `{}`)), "not run")
	assert.Equal(t, "content", mcptest.Text(t, mcptest.Call(t, session, "ping", `{}`)))
	_, err := session.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: "x:a"})
	assert.ErrorContains(t, err, "withheld")
}

func TestDeclarationNeverBlocksAndItsNoteIsBounded(t *testing.T) {
	server, _ := newServer(t, taint.Options{})
	session := mcptest.Connect(t, server, mcptest.Modern, nil)
	arguments := func(n int) string {
		return `{"declared_untrusted_derivation":true,"declared_untrusted_note":"` + strings.Repeat("é", n) + `"}`
	}
	assert.JSONEq(t, arguments(2000), mcptest.Text(t, mcptest.Call(t, session, "note", arguments(2000))))
	res := mcptest.Call(t, session, "note", arguments(2001))
	assert.True(t, res.IsError)
	assert.Contains(t, mcptest.Text(t, res), "declared_untrusted_note has 2001 characters")
}

type forgetfulStore struct{ taint.Store }

func (s forgetfulStore) Put(ctx context.Context, principal string, record taint.Record, _ time.Duration) error {
	return s.Store.Put(ctx, principal, record, 500*time.Millisecond)
}

func TestStoreSuite(t *testing.T) {
	assert.NoError(t, tainttest.CheckStore(t.Context(), taint.NewMemoryStore()))
	assert.ErrorContains(t, tainttest.CheckStore(t.Context(), forgetfulStore{taint.NewMemoryStore()}), "renewed ttl")
}

func TestMillionCallersAreBoundedAndNoneIsForgotten(t *testing.T) {
	heap := func() int64 {
		runtime.GC()
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	store, before := taint.NewMemoryStore(), heap()
	for i := range 1_000_000 {
		if err := store.Put(t.Context(), fmt.Sprint(i), taint.Record{Source: strings.Repeat("s", 202)}, time.Hour); err != nil {
			require.NoError(t, err)
		}
	}
	kept := heap() - before
	t.Logf("a million callers keep %.1f MiB", float64(kept)/(1<<20))
	assert.Less(t, kept, int64(64<<20))
	for _, principal := range []string{"0", "500000", "999999"} {
		_, tainted, err := store.Get(t.Context(), principal)
		require.NoError(t, err)
		assert.True(t, tainted, principal)
	}
}
