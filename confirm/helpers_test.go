package confirm_test

import (
	"context"
	"encoding/json"
	"log/slog"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/mcpcordon/mcpcordon"
	"github.com/mcpcordon/mcpcordon/confirm"
	"github.com/mcpcordon/mcpcordon/internal/mcptest"
	"github.com/mcpcordon/mcpcordon/provenance"
)

// stdioTTL makes the test binary serve stdio, with that time to answer.
const stdioTTL = "CONFIRM_TEST_STDIO_TTL"

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	if ttl, err := time.ParseDuration(os.Getenv(stdioTTL)); err == nil {
		_ = newSite(mcpcordon.Policy{Confirm: confirm.Options{TTL: ttl}}).server().Run(context.Background(), &mcp.StdioTransport{})
		return
	}
	os.Exit(m.Run())
}

// A site builds protected servers whose tools log their runs.
type site struct {
	cordon *mcpcordon.Cordon
	extend func(*mcp.Server)

	mu   sync.Mutex
	runs []string
}

var annotations = map[string]*mcp.ToolAnnotations{
	"read":    {ReadOnlyHint: true},
	"status":  {ReadOnlyHint: true},
	"note":    {DestructiveHint: new(false), OpenWorldHint: new(false)},
	"post":    {DestructiveHint: new(false)},
	"delete":  {DestructiveHint: new(true)},
	"titled":  {Title: "Says nothing of its effect"},
	"unknown": nil,
}

func newSite(policy mcpcordon.Policy) *site {
	policy.Provenance = provenance.Table{"runs": {Label: provenance.ServerGeneratedTrusted}}
	for name := range annotations {
		policy.Provenance[name] = provenance.Entry{Label: provenance.ServerGeneratedTrusted}
	}
	policy.Provenance["read"] = provenance.Entry{Label: provenance.SiteSourceUntrusted}
	cordon, err := mcpcordon.New(policy)
	if err != nil {
		panic(err)
	}
	return &site{cordon: cordon}
}

func ruled(rules map[string]confirm.Rule) *site {
	return newSite(mcpcordon.Policy{Confirm: confirm.Options{Rules: rules}})
}

var anyObject = json.RawMessage(`{"type":"object"}`)

func (s *site) server() *mcp.Server {
	server := mcptest.NewServer(nil)
	for name, hints := range annotations {
		server.AddTool(&mcp.Tool{Name: name, Annotations: hints, InputSchema: anyObject}, s.run)
	}
	mcp.AddTool(server, &mcp.Tool{Name: "runs", Annotations: annotations["status"]},
		func(context.Context, *mcp.CallToolRequest, any) (*mcp.CallToolResult, []string, error) {
			return nil, s.ran(), nil
		})
	if s.extend != nil {
		s.extend(server)
	}
	s.cordon.Protect(server)
	return server
}

func (s *site) run(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.runs = append(s.runs, req.Params.Name+string(req.Params.Arguments))
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "ran"}}}, nil
}

func (s *site) ran() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.runs)
}

var (
	yes = &mcp.ElicitResult{Action: "accept", Content: map[string]any{"confirm": true}}
	no  = &mcp.ElicitResult{Action: "decline"}
)

// A person gives every prompt one answer, after doing whatever meanwhile says.
type person struct {
	answer    *mcp.ElicitResult
	meanwhile func()

	mu      sync.Mutex
	prompts []*mcp.ElicitParams
}

func (p *person) client() *mcp.ClientOptions {
	return &mcp.ClientOptions{ElicitationHandler: func(_ context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		p.mu.Lock()
		p.prompts = append(p.prompts, req.Params)
		p.mu.Unlock()
		if p.meanwhile != nil {
			p.meanwhile()
		}
		answer := *p.answer
		return &answer, nil
	}}
}

func (p *person) asked() []*mcp.ElicitParams {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.prompts)
}

func eachVersion(t *testing.T, test func(t *testing.T, version string)) {
	for _, version := range mcptest.Versions {
		t.Run(version, func(t *testing.T) { test(t, version) })
	}
}

// byHand is a client that can be asked, and leaves the rounds to the test.
func byHand() *mcp.ClientOptions {
	opts := (&person{answer: no}).client()
	opts.MultiRoundTrip = &mcp.MultiRoundTripOptions{Disabled: true}
	return opts
}

// prompt calls a tool and returns the same call, with answer filled in.
func prompt(t *testing.T, session *mcp.ClientSession, tool, arguments string, answer *mcp.ElicitResult) *mcp.CallToolParams {
	res := mcptest.Call(t, session, tool, arguments)
	require.True(t, res.NeedsInput())
	require.Empty(t, res.Content)
	require.Nil(t, res.StructuredContent)
	params := &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments), RequestState: res.RequestState}
	for key := range res.InputRequests {
		params.InputResponses = mcp.InputResponseMap{key: answer}
	}
	return params
}

func send(t *testing.T, session *mcp.ClientSession, params *mcp.CallToolParams) *mcp.CallToolResult {
	res, err := session.CallTool(t.Context(), params)
	require.NoError(t, err)
	return res
}

func requireRefused(t *testing.T, res *mcp.CallToolResult, why string) {
	t.Helper()
	require.True(t, res.IsError, mcptest.JSON(t, res))
	require.Nil(t, res.StructuredContent)
	require.Contains(t, mcptest.Text(t, res), why)
}

func requireRan(t *testing.T, res *mcp.CallToolResult) {
	t.Helper()
	require.Equal(t, "ran", mcptest.Text(t, res))
}
