package confirm_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpcordon/mcpcordon"
	"github.com/mcpcordon/mcpcordon/confirm"
	"github.com/mcpcordon/mcpcordon/confirm/confirmtest"
	"github.com/mcpcordon/mcpcordon/internal/mcptest"
)

func TestApprovalIsBoundToItsCall(t *testing.T) {
	s := ruled(nil)
	url := mcptest.Serve(t, true, s.server)
	as := func(token string) *mcp.ClientSession {
		return mcptest.Dial(t, mcptest.HTTP(url, token), mcptest.Modern, byHand())
	}
	ann := as("ann")
	approved := prompt(t, ann, "delete", `{"id":9007199254740992,"b":"é"}`, yes)
	with := func(edit func(*mcp.CallToolParams)) *mcp.CallToolParams {
		params := *approved
		edit(&params)
		return &params
	}

	for _, other := range []string{"bob", "", mcptest.Nameless} {
		requireRefused(t, send(t, as(other), approved), "not valid")
	}
	requireRefused(t, send(t, as(mcptest.Nameless), prompt(t, as(""), "delete", `{}`, yes)), "not valid")
	requireRefused(t, send(t, ann, with(func(p *mcp.CallToolParams) { p.Name = "unknown" })), "not valid")
	for _, arguments := range []string{`{"id":9007199254740993,"b":"é"}`, `{"id":9007199254740992}`, `{"id":9007199254740992,"b":"é","c":1}`} {
		requireRefused(t, send(t, ann, with(func(p *mcp.CallToolParams) { p.Arguments = json.RawMessage(arguments) })), "not valid")
	}
	local := mcptest.Connect(t, s.server(), mcptest.Modern, byHand())
	sealed := prompt(t, local, "delete", `{}`, yes)
	for i := range len(sealed.RequestState) {
		altered, state := *sealed, []byte(sealed.RequestState)
		state[i] ^= 1
		for _, altered.RequestState = range []string{string(state), sealed.RequestState[:i]} {
			res := send(t, local, &altered)
			require.True(t, res.IsError || res.NeedsInput())
		}
	}
	requireRefused(t, send(t, mcptest.Connect(t, ruled(nil).server(), mcptest.Modern, byHand()), sealed), "not valid")
	require.Empty(t, s.ran())

	requireRan(t, send(t, ann, with(func(p *mcp.CallToolParams) { p.Arguments = json.RawMessage(`{"b":"\u00e9", "id":9007199254740992}`) })))
}

func TestApprovalRunsAtMostOnce(t *testing.T) {
	s := ruled(nil)
	session := mcptest.Connect(t, s.server(), mcptest.Modern, byHand())
	approved := prompt(t, session, "delete", `{}`, yes)
	var wg sync.WaitGroup
	for range 100 {
		wg.Go(func() {
			_, err := session.CallTool(t.Context(), approved)
			assert.NoError(t, err)
		})
	}
	wg.Wait()
	requireRefused(t, send(t, session, approved), "used already")
	assert.Len(t, s.ran(), 1)
}

func TestANoCannotBeResentAsAYes(t *testing.T) {
	s := ruled(nil)
	session := mcptest.Connect(t, s.server(), mcptest.Modern, byHand())
	params := prompt(t, session, "delete", `{}`, no)
	requireRefused(t, send(t, session, params), "did not approve")
	for key := range params.InputResponses {
		params.InputResponses[key] = yes
	}
	requireRefused(t, send(t, session, params), "used already")

	params = prompt(t, session, "delete", `{}`, yes)
	params.InputResponses = nil
	requireRefused(t, send(t, session, params), "no valid answer")
	assert.Empty(t, s.ran())
}

func TestChangedStateVoidsTheApproval(t *testing.T) {
	for name, preview := range map[string]func(string) confirm.Preview{
		"fingerprint": func(revision string) confirm.Preview {
			return confirm.Preview{Text: time.Now().String(), Fingerprint: revision}
		},
		"text alone": func(revision string) confirm.Preview { return confirm.Preview{Text: revision} },
	} {
		t.Run(name, func(t *testing.T) {
			eachVersion(t, func(t *testing.T, version string) {
				var revision atomic.Value
				revision.Store("r1")
				s := ruled(map[string]confirm.Rule{"delete": {Preview: func(context.Context, confirm.Call) (confirm.Preview, error) {
					return preview(revision.Load().(string)), nil
				}}})
				s.extend = func(server *mcp.Server) {
					server.AddTool(&mcp.Tool{Name: "delete", InputSchema: anyObject}, func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
						approved, ok := confirm.Approved(ctx)
						assert.True(t, ok)
						assert.Contains(t, approved.Text+approved.Fingerprint, "r2")
						return s.run(ctx, req)
					})
				}
				session := mcptest.Connect(t, s.server(), version, (&person{answer: yes, meanwhile: func() { revision.Store("r2") }}).client())
				requireRefused(t, mcptest.Call(t, session, "delete", `{}`), "has changed")
				assert.Empty(t, s.ran())
				requireRan(t, mcptest.Call(t, session, "delete", `{}`))
			})
		})
	}
}

func TestReplicasShareAKeyAndAStore(t *testing.T) {
	policy := mcpcordon.Policy{Confirm: confirm.Options{Key: bytes.Repeat([]byte{7}, 32), Store: confirm.NewMemoryStore()}}
	first := mcptest.Connect(t, newSite(policy).server(), mcptest.Modern, byHand())
	second := mcptest.Connect(t, newSite(policy).server(), mcptest.Modern, byHand())
	approved := prompt(t, first, "delete", `{}`, yes)
	requireRan(t, send(t, second, approved))
	requireRefused(t, send(t, first, approved), "used already")
}

type storeFunc func() (bool, error)

func (f storeFunc) Spend(context.Context, string, time.Duration) (bool, error) { return f() }

func TestFailingStoreRefuses(t *testing.T) {
	s := newSite(mcpcordon.Policy{Confirm: confirm.Options{Store: storeFunc(func() (bool, error) { return true, errors.New("host secret") })}})
	res := mcptest.Call(t, mcptest.Connect(t, s.server(), mcptest.Modern, (&person{answer: yes}).client()), "delete", `{}`)
	requireRefused(t, res, "could not check")
	assert.NotContains(t, mcptest.Text(t, res), "secret")
	assert.Empty(t, s.ran())
}

func TestStoreSuite(t *testing.T) {
	t.Parallel()
	assert.NoError(t, confirmtest.CheckStore(t.Context(), confirm.NewMemoryStore()))
	assert.ErrorContains(t, confirmtest.CheckStore(t.Context(), storeFunc(func() (bool, error) { return true, nil })), "100 succeeded")
}

func TestNewRejectsUnsafeOptions(t *testing.T) {
	rule := func(r confirm.Rule) confirm.Options { return confirm.Options{Rules: map[string]confirm.Rule{"t": r}} }
	for want, opts := range map[string]confirm.Options{
		"replayed":         {Key: make([]byte, 32)},
		"32 bytes":         {Key: []byte{}, Store: confirm.NewMemoryStore()},
		"TTL":              {TTL: -1},
		"Unannotated":      {Unannotated: 9},
		`"t": its Effect`:  rule(confirm.Rule{Effect: -1}),
		"Options.Approver": rule(confirm.Rule{Signed: true}),
		"name an argument": rule(confirm.Rule{InsecureDeclaredOnly: true}),
		"never be shown":   rule(confirm.Rule{AsksItself: true, Preview: previewing("")}),
	} {
		_, err := mcpcordon.New(mcpcordon.Policy{Confirm: opts})
		assert.ErrorContains(t, err, want)
	}
}
