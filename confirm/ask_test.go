package confirm_test

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpcordon/mcpcordon/confirm"
	"github.com/mcpcordon/mcpcordon/internal/mcptest"
)

// interview is a handler with two rounds of its own questions, and then as many
// through the library as there are targets.
func interview(t *testing.T, s *site, targets *[]string) func(*mcp.Server) {
	return func(server *mcp.Server) {
		server.AddTool(&mcp.Tool{Name: "delete", InputSchema: anyObject}, func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			state := req.Params.RequestState
			if state == "" {
				assert.Empty(t, req.Params.InputResponses)
			} else {
				assert.Contains(t, req.Params.InputResponses, "own"+state)
			}
			if len(state) < 2 {
				form := &mcp.ElicitParams{Message: "own", RequestedSchema: json.RawMessage(`{"type":"object"}`)}
				return &mcp.CallToolResult{RequestState: state + "x", InputRequests: mcp.InputRequestMap{"own" + state + "x": form}}, nil
			}
			for _, target := range *targets {
				if err := confirm.Ask(ctx, confirm.Preview{Text: target}); err != nil {
					return nil, fmt.Errorf("wrapped: %w", err)
				}
			}
			return s.run(ctx, req)
		})
	}
}

func TestHandlersOwnQuestionsKeepWorking(t *testing.T) {
	eachVersion(t, func(t *testing.T, version string) {
		for _, tc := range []struct {
			asksItself bool
			targets    []string
			prompts    int
		}{{true, nil, 2}, {false, nil, 3}, {true, []string{"a", "b"}, 4}, {false, []string{"a"}, 4}} {
			s, p := ruled(map[string]confirm.Rule{"delete": {AsksItself: tc.asksItself}}), &person{answer: yes}
			s.extend = interview(t, s, &tc.targets)
			requireRan(t, mcptest.Call(t, mcptest.Connect(t, s.server(), version, p.client()), "delete", `{}`))
			assert.Len(t, p.asked(), tc.prompts, tc)
			assert.Len(t, s.ran(), 1)
		}
	})
}

func TestAskStopsTheHandler(t *testing.T) {
	eachVersion(t, func(t *testing.T, version string) {
		s, p := ruled(map[string]confirm.Rule{"delete": {AsksItself: true}}), &person{answer: no}
		s.extend = interview(t, s, &[]string{"deletes posts/a"})
		requireRefused(t, mcptest.Call(t, mcptest.Connect(t, s.server(), version, p.client()), "delete", `{}`), "did not approve")
		assert.Contains(t, p.asked()[2].Message, "deletes posts/a")
		assert.Empty(t, s.ran())
	})
	assert.ErrorContains(t, confirm.Ask(t.Context(), confirm.Preview{}), "Protect")
}

func TestYesToAskCoversOnlyItsTarget(t *testing.T) {
	targets := []string{"a"}
	s := ruled(map[string]confirm.Rule{"delete": {AsksItself: true}})
	s.extend = interview(t, s, &targets)
	session := mcptest.Connect(t, s.server(), mcptest.Modern, byHand())
	res := send(t, session, &mcp.CallToolParams{Name: "delete", RequestState: "xx", InputResponses: mcp.InputResponseMap{"ownxx": yes}})
	targets[0] = "everything"
	res = send(t, session, &mcp.CallToolParams{Name: "delete", RequestState: res.RequestState, InputResponses: mcp.InputResponseMap{"mcpcordon_confirm": yes}})
	require.True(t, res.NeedsInput())
	assert.Contains(t, mcptest.JSON(t, res.InputRequests), "everything")
	assert.Empty(t, s.ran())
}

func TestLaterRoundsCannotBeReplayedOrForged(t *testing.T) {
	s := ruled(nil)
	s.extend = interview(t, s, new([]string))
	session := mcptest.Connect(t, s.server(), mcptest.Modern, byHand())
	params := prompt(t, session, "delete", `{}`, yes)
	for _, key := range []string{"ownx", "ownxx"} {
		params.RequestState, params.InputResponses = send(t, session, params).RequestState, mcp.InputResponseMap{key: yes}
	}
	requireRan(t, send(t, session, params))
	requireRefused(t, send(t, session, params), "used already")
	params.RequestState = "xx" // the handler's own state, with the guard's round skipped
	assert.True(t, send(t, session, params).NeedsInput())
	assert.Len(t, s.ran(), 1)
}
