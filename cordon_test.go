package mcpcordon

import (
	"context"
	"encoding/json"
	"log/slog"
	"runtime"
	"strings"
	"testing"
	"time"
	"weak"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpcordon/mcpcordon/confirm"
	"github.com/mcpcordon/mcpcordon/internal/mcptest"
	"github.com/mcpcordon/mcpcordon/provenance"
)

type note struct {
	Text    string `json:"text"`
	Derived bool   `json:"declared_untrusted_derivation,omitempty"`
}

// echoServer's tools return their argument with a smuggled payload.
func echoServer() *mcp.Server {
	server := mcptest.NewServer(nil)
	for name, hints := range map[string]*mcp.ToolAnnotations{"read": {ReadOnlyHint: true}, "delete": nil} {
		mcp.AddTool(server, &mcp.Tool{Name: name, Annotations: hints}, func(_ context.Context, _ *mcp.CallToolRequest, in note) (*mcp.CallToolResult, note, error) {
			return nil, note{Text: in.Text + "\U000E0041"}, nil
		})
	}
	return server
}

// audited returns a protected server, and a function that returns its log so far.
func audited(t *testing.T, policy Policy) (*mcp.Server, func() []map[string]any) {
	var log strings.Builder // the handler locks around writes
	policy.Logger = slog.New(slog.NewJSONHandler(&log, nil))
	cordon, err := New(policy)
	require.NoError(t, err)
	server := echoServer()
	cordon.Protect(server)
	return server, func() (events []map[string]any) {
		assert.NotContains(t, log.String(), "SECRET")
		for line := range strings.Lines(log.String()) {
			var event map[string]any
			require.NoError(t, json.Unmarshal([]byte(line), &event))
			events = append(events, event)
		}
		return events
	}
}

func names(events []map[string]any) (names []any) {
	for _, event := range events {
		names = append(names, event["event"])
	}
	return names
}

func approving() *mcp.ClientOptions {
	return &mcp.ClientOptions{ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"confirm": true}}, nil
	}}
}

func TestZeroPolicyIsSafe(t *testing.T) {
	server, _ := audited(t, Policy{})
	session := mcptest.Connect(t, server, mcptest.Modern, nil)
	res := mcptest.Call(t, session, "read", `{"text":"a"}`)
	assert.EqualValues(t, provenance.Unclassified, res.Meta["content_provenance"])
	assert.Equal(t, `{"text":"a⟦1 hidden⟧"}`, mcptest.Text(t, res))
	assert.True(t, mcptest.Call(t, session, "delete", `{"text":"a"}`).IsError)
}

func TestNewNamesAMalformedEntry(t *testing.T) {
	_, err := New(Policy{Provenance: provenance.Table{"search": {Label: "web"}}})
	assert.ErrorContains(t, err, `entry "search"`)
}

func TestSecondProtectDoesNothing(t *testing.T) {
	server, _ := audited(t, Policy{})
	other, err := New(Policy{ObserveOnly: true})
	require.NoError(t, err)
	other.Protect(server)
	other.Protect(server)
	res := mcptest.Call(t, mcptest.Connect(t, server, mcptest.Modern, approving()), "delete", `{"text":"a"}`)
	assert.Equal(t, `{"text":"a⟦1 hidden⟧"}`, mcptest.Text(t, res))
	assert.Len(t, res.Content, 2)
}

func TestProtectKeepsNoServerAlive(t *testing.T) {
	server, _ := audited(t, Policy{})
	key := weak.Make(server)
	require.Eventually(t, func() bool {
		runtime.GC()
		_, ok := protected.Load(key)
		return !ok
	}, 10*time.Second, time.Millisecond)
}

func TestAuditHasOneEventForEachAndNoContent(t *testing.T) {
	for _, version := range mcptest.Versions {
		server, log := audited(t, Policy{Provenance: provenance.Table{"delete": {Label: provenance.SiteSourceUntrusted}}})
		session := mcptest.Connect(t, server, version, approving())
		mcptest.Call(t, session, "read", `{"text":"SECRET"}`)
		mcptest.Call(t, session, "read", `{"text":"SECRET⟦1 hidden⟧"}`)
		mcptest.Call(t, session, "delete", `{"text":"SECRET","declared_untrusted_derivation":false}`)
		_, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "SECRET"})
		require.Error(t, err)

		events := log()
		require.Equal(t, []any{"unclassified_tool", "payload_withheld", "refusal", "prompt", "answer", "write", "payload_withheld", "refusal"}, names(events))
		assert.Equal(t, true, events[4]["approved"])
		assert.Subset(t, events[5], map[string]any{"tool": "delete", "effect": "destructive", "tainted": true, "declared_untrusted_derivation": false})
	}
}

func TestHandlerThatIsRefusedLogsNoWrite(t *testing.T) {
	server, log := audited(t, Policy{Confirm: confirm.Options{Rules: map[string]confirm.Rule{"purge": {AsksItself: true}}}})
	mcp.AddTool(server, &mcp.Tool{Name: "purge"}, func(ctx context.Context, _ *mcp.CallToolRequest, _ any) (*mcp.CallToolResult, any, error) {
		return nil, nil, confirm.Ask(ctx, confirm.Preview{})
	})
	mcptest.Call(t, mcptest.Connect(t, server, mcptest.Modern, nil), "purge", `{}`)
	mcptest.Call(t, mcptest.Connect(t, server, mcptest.Modern, approving()), "purge", `{}`)
	assert.Equal(t, []any{"unclassified_tool", "refusal", "prompt", "answer", "write"}, names(log()))
}

func TestMisspeltRuleIsLogged(t *testing.T) {
	_, log := audited(t, Policy{
		Provenance: provenance.Table{"read": {Label: provenance.SiteSourceUntrusted}},
		Confirm:    confirm.Options{Rules: map[string]confirm.Rule{"read": {}, "raed": {}}},
	})
	events := log()
	require.Len(t, events, 1)
	assert.Subset(t, events[0], map[string]any{"event": "rule_without_entry", "tool": "raed"})
}

func TestObserveOnlyLogsAndChangesNothing(t *testing.T) {
	for _, version := range mcptest.Versions {
		server, log := audited(t, Policy{ObserveOnly: true, Confirm: confirm.Options{Rules: map[string]confirm.Rule{"read": {Declared: "sure"}}}})
		transcript := func(server *mcp.Server) string {
			asks, mute := mcptest.Connect(t, server, version, approving()), mcptest.Connect(t, server, version, nil)
			list, err := asks.ListTools(t.Context(), nil)
			require.NoError(t, err)
			return mcptest.JSON(t, []any{list,
				mcptest.Call(t, asks, "read", `{"text":"⟦U+200B⟧ ⟦1 hidden⟧"}`),
				mcptest.Call(t, asks, "delete", `{"text":"⟦U+200B⟧"}`),
				mcptest.Call(t, mute, "delete", `{"text":""}`)})
		}
		assert.Equal(t, transcript(echoServer()), transcript(server))
		assert.Equal(t, []any{"unclassified_tool", "refusal", "payload_withheld", "unclassified_tool", "prompt", "write", "payload_withheld", "refusal", "payload_withheld"}, names(log()))
		for _, event := range log() {
			assert.Equal(t, true, event["observe_only"])
		}
	}
}

// A gateway's handler hands its context to the server behind it.
func TestNestedServerHasItsOwnState(t *testing.T) {
	inner, _ := audited(t, Policy{Provenance: provenance.Table{"read": {Label: provenance.SiteSourceUntrusted}}})
	outer, _ := audited(t, Policy{ObserveOnly: true})
	mcp.AddTool(outer, &mcp.Tool{Name: "read"}, func(ctx context.Context, _ *mcp.CallToolRequest, in note) (*mcp.CallToolResult, any, error) {
		provenance.Set(ctx, provenance.ServerGeneratedTrusted)
		serverEnd, clientEnd := mcp.NewInMemoryTransports()
		if _, err := inner.Connect(ctx, serverEnd, nil); err != nil {
			return nil, nil, err
		}
		res, err := mcptest.Dial(t, clientEnd, mcptest.Modern, nil).CallTool(ctx, &mcp.CallToolParams{Name: "read", Arguments: in})
		return res, nil, err
	})
	res := mcptest.Call(t, mcptest.Connect(t, outer, mcptest.Modern, nil), "read", `{"text":"a"}`)
	assert.Equal(t, provenance.SiteSourceUntrusted, provenance.Of(res.Meta))
	assert.Equal(t, `{"text":"a⟦1 hidden⟧"}`, mcptest.Text(t, res))
}
