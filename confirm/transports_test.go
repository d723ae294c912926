package confirm_test

import (
	"context"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpcordon/mcpcordon"
	"github.com/mcpcordon/mcpcordon/confirm"
	"github.com/mcpcordon/mcpcordon/internal/mcptest"
)

func dial(t *testing.T, transport, version string, ttl time.Duration, opts *mcp.ClientOptions) *mcp.ClientSession {
	s := newSite(mcpcordon.Policy{Confirm: confirm.Options{TTL: ttl}})
	switch transport {
	case "memory":
		return mcptest.Connect(t, s.server(), version, opts)
	case "stdio":
		cmd := exec.Command(os.Args[0])
		cmd.Env = append(os.Environ(), stdioTTL+"="+ttl.String(), "GORACE=atexit_sleep_ms=0")
		return mcptest.Dial(t, &mcp.CommandTransport{Command: cmd}, version, opts)
	}
	// Over stateless HTTP this builds one server for each request.
	return mcptest.Dial(t, mcptest.HTTP(mcptest.Serve(t, transport == "stateless", s.server), "ann"), version, opts)
}

func TestOnlyAYesRunsTheTool(t *testing.T) {
	accept := func(content map[string]any) *mcp.ElicitResult {
		return &mcp.ElicitResult{Action: "accept", Content: content}
	}
	for _, transport := range []string{"memory", "stdio", "stateful", "stateless"} {
		for name, tc := range map[string]struct {
			answer *mcp.ElicitResult
			ttl    time.Duration
			why    string
		}{
			"yes":             {answer: yes},
			"decline":         {answer: &mcp.ElicitResult{Action: "decline", Content: yes.Content}, why: "did not approve"},
			"cancel":          {answer: &mcp.ElicitResult{Action: "cancel"}, why: "dismissed"},
			"empty accept":    {answer: accept(nil), why: `did not set "confirm"`},
			"unticked":        {answer: accept(map[string]any{"confirm": false}), why: `did not set "confirm"`},
			"late yes":        {answer: yes, ttl: 30 * time.Millisecond, why: "in time"},
			"cannot be asked": {why: "cannot be asked"},
		} {
			t.Run(transport+"/"+name, func(t *testing.T) {
				eachVersion(t, func(t *testing.T, version string) {
					var opts *mcp.ClientOptions
					if tc.answer != nil {
						opts = (&person{answer: tc.answer, meanwhile: func() { time.Sleep(4 * tc.ttl) }}).client()
					}
					why := tc.why
					if transport == "stateless" && version == mcptest.Legacy {
						why = "cannot be asked"
					}
					session := dial(t, transport, version, tc.ttl, opts)
					res := mcptest.Call(t, session, "unknown", `{"a":1}`)
					runs := mcptest.Call(t, session, "runs", `{}`)
					if why == "" {
						requireRan(t, res)
						assert.Equal(t, `["unknown{\"a\":1}"]`, mcptest.Text(t, runs))
						return
					}
					requireRefused(t, res, why)
					assert.Contains(t, mcptest.Text(t, res), "ReadOnlyHint: true")
					assert.Equal(t, "null", mcptest.Text(t, runs))
				})
			})
		}
	}
}

// The Go client checks an answer before sending it, and other clients do not.
func TestMalformedAnswersAreNoYes(t *testing.T) {
	for _, content := range []map[string]any{{}, {"confirm": "true"}, {"confirm": 1}, {"Confirm": true}} {
		eachVersion(t, func(t *testing.T, version string) {
			s := ruled(nil)
			client := mcp.NewClient(&mcp.Implementation{Name: "lax"}, (&person{answer: no}).client())
			client.AddReceivingMiddleware(func(mcp.MethodHandler) mcp.MethodHandler {
				return func(context.Context, string, mcp.Request) (mcp.Result, error) {
					return &mcp.ElicitResult{Action: "accept", Content: content}, nil
				}
			})
			serverEnd, clientEnd := mcp.NewInMemoryTransports()
			_, err := s.server().Connect(t.Context(), serverEnd, nil)
			require.NoError(t, err)
			session, err := client.Connect(t.Context(), clientEnd, &mcp.ClientSessionOptions{ProtocolVersion: version})
			require.NoError(t, err)
			defer session.Close()
			res := mcptest.Call(t, session, "delete", `{}`)
			requireRefused(t, res, "not run")
			assert.NotContains(t, mcptest.Text(t, res), "ReadOnlyHint", "this tool is annotated")
			assert.Empty(t, s.ran())
		})
	}
}

func TestTokenThatNamesNoOneIsRefused(t *testing.T) {
	s, p := ruled(nil), &person{answer: yes}
	session := mcptest.Dial(t, mcptest.HTTP(mcptest.Serve(t, true, s.server), mcptest.Nameless), mcptest.Modern, p.client())
	requireRan(t, mcptest.Call(t, session, "read", `{}`))
	requireRefused(t, mcptest.Call(t, session, "delete", `{}`), "UserID")
	requireRefused(t, mcptest.Call(t, session, "post", `{}`), "UserID")
	assert.Empty(t, p.asked())
}
