package confirm_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"

	"github.com/mcpcordon/mcpcordon"
	"github.com/mcpcordon/mcpcordon/confirm"
	"github.com/mcpcordon/mcpcordon/internal/mcptest"
)

// A desk is an Approver whose latest request the test answers.
type desk struct {
	mu      sync.Mutex
	latest  confirm.Request
	answers map[string]confirm.Answer
	broken  error
	full    error
}

const link = "https://approve.invalid/1"

func (d *desk) Begin(_ context.Context, request confirm.Request) (string, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.latest = request
	return link, d.full
}

func (d *desk) Take(_ context.Context, id string) (confirm.Answer, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	defer delete(d.answers, id)
	return d.answers[id], d.broken
}

func (d *desk) answer(answer confirm.Answer) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.answers = map[string]confirm.Answer{d.latest.ID: answer}
}

func signedSite(ttl time.Duration) (*site, *desk) {
	d := &desk{}
	return newSite(mcpcordon.Policy{Confirm: confirm.Options{Approver: d, TTL: ttl, Rules: map[string]confirm.Rule{"delete": {Signed: true}}}}), d
}

func TestSignedCallRunsOnceWhenRepeated(t *testing.T) {
	eachVersion(t, func(t *testing.T, version string) {
		eager := &person{answer: yes}
		// The first needs it by rule, and the second because its client cannot be asked.
		for tool, opts := range map[string]*mcp.ClientOptions{"delete": eager.client(), "unknown": nil} {
			s, d := signedSite(0)
			session := mcptest.Connect(t, s.server(), version, opts)
			attempt := func(arguments string) *mcp.CallToolResult { return mcptest.Call(t, session, tool, arguments) }
			requireRefused(t, attempt(`{"a":1}`), link)
			assert.Equal(t, `"a": 1`, d.latest.Arguments)
			d.answer(confirm.Granted)
			requireRefused(t, attempt(`{"a":2}`), link)
			requireRan(t, attempt(`{"a":1}`))
			requireRefused(t, attempt(`{"a":1}`), link)
			d.answer(confirm.Denied)
			requireRefused(t, attempt(`{"a":1}`), "did not approve")
			requireRefused(t, attempt(`{"a":1}`), link)
			d.full = confirm.ErrTooLarge
			requireRefused(t, attempt(`{"a":3}`), "too large")
			d.answer(confirm.Granted)
			d.broken = errors.New("down")
			requireRefused(t, attempt(`{"a":3}`), "could not check")
			assert.Len(t, s.ran(), 1)
		}
		assert.Empty(t, eager.asked())
	})
}

func TestOpeningTheLinkIsNoApproval(t *testing.T) {
	eachVersion(t, func(t *testing.T, version string) {
		for answer, want := range map[confirm.Answer]string{confirm.Granted: "ran", confirm.Denied: "did not approve", confirm.Unanswered: link} {
			s, d := signedSite(time.Second)
			p := &person{answer: yes, meanwhile: func() { time.AfterFunc(20*time.Millisecond, func() { d.answer(answer) }) }}
			opts := p.client()
			opts.Capabilities = &mcp.ClientCapabilities{Elicitation: &mcp.ElicitationCapabilities{URL: &mcp.URLElicitationCapabilities{}}}
			res := mcptest.Call(t, mcptest.Connect(t, s.server(), version, opts), "delete", `{}`)
			assert.Contains(t, mcptest.Text(t, res), want)
			assert.Equal(t, link, p.asked()[0].URL)
			assert.Equal(t, answer == confirm.Granted, len(s.ran()) == 1)
		}
	})
}

func TestSignedHoldsWhateverTheEffect(t *testing.T) {
	signed := confirm.Rule{Signed: true}
	s := newSite(mcpcordon.Policy{Confirm: confirm.Options{Approver: &desk{}, Rules: map[string]confirm.Rule{
		"read":   {Signed: true, EffectFor: func(context.Context, confirm.Call) (confirm.Effect, error) { return 0, nil }},
		"status": signed, "note": signed, "post": signed, "delete": {Signed: true, EffectFor: methodRules["struct"]},
	}}})
	session := mcptest.Connect(t, s.server(), mcptest.Modern, nil)
	for _, tool := range []string{"read", "status", "note", "post", "delete"} {
		requireRefused(t, mcptest.Call(t, session, tool, `{"method":"delete"}`), link)
	}
	requireRan(t, mcptest.Call(t, session, "delete", `{"method":"list"}`))
}
