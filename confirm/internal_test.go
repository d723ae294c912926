package confirm

import (
	"context"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpcordon/mcpcordon/internal/call"
	"github.com/mcpcordon/mcpcordon/internal/mcptest"
)

func TestCallsHeldOpenAreBounded(t *testing.T) {
	guard, err := New(nil)
	require.NoError(t, err)
	guard.waiting.Store(maxWaiting - 1)
	server := mcptest.NewServer(nil)
	mcp.AddTool(server, &mcp.Tool{Name: "delete"}, func(context.Context, *mcp.CallToolRequest, any) (*mcp.CallToolResult, any, error) {
		return nil, nil, nil
	})
	server.AddReceivingMiddleware(guard.Middleware)

	var session *mcp.ClientSession
	session = mcptest.Connect(t, server, mcptest.Legacy, &mcp.ClientOptions{
		ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			assert.Contains(t, mcptest.Text(t, mcptest.Call(t, session, "delete", `{}`)), "too many")
			return &mcp.ElicitResult{Action: "decline"}, nil
		},
	})
	for range 2 { // the place is free again after an answer
		assert.Contains(t, mcptest.Text(t, mcptest.Call(t, session, "delete", `{}`)), "did not approve")
	}
}

func FuzzUnseal(f *testing.F) {
	guard, err := New(&Options{Key: make([]byte, 32), Store: NewMemoryStore()})
	require.NoError(f, err)
	a := &attempt{Guard: guard, state: &call.State{}}
	f.Add("", "a.b")
	f.Add("state", ".")
	f.Fuzz(func(t *testing.T, state, edit string) {
		sealed, err := a.seal(ticket{Pending: "q", State: state})
		require.NoError(t, err)
		opened, ok := a.unseal(sealed)
		require.True(t, ok)
		require.Equal(t, string([]rune(state)), opened.State)
		at := len(edit) % len(sealed)
		for _, forged := range []string{edit, ticketPrefix + edit, sealed + edit, sealed[:at] + edit + sealed[at:]} {
			_, ok := a.unseal(forged)
			require.Equal(t, forged == sealed, ok)
		}
	})
}
