// Package mcptest connects real clients to servers, for this project's tests.
package mcptest

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"
)

// The two protocol generations.
const (
	Modern = "2026-07-28"
	Legacy = "2025-11-25"
)

// Versions lists both generations.
var Versions = []string{Modern, Legacy}

// NewServer returns a server with no features.
func NewServer(opts *mcp.ServerOptions) *mcp.Server {
	return mcp.NewServer(&mcp.Implementation{Name: "test", Version: "1"}, opts)
}

// Connect joins a client to server in memory.
func Connect(t testing.TB, server *mcp.Server, version string, opts *mcp.ClientOptions) *mcp.ClientSession {
	t.Helper()
	serverEnd, clientEnd := mcp.NewInMemoryTransports()
	session, err := server.Connect(context.Background(), serverEnd, nil)
	require.NoError(t, err)
	t.Cleanup(func() { _ = session.Close() })
	return Dial(t, clientEnd, version, opts)
}

// Dial connects a client over transport. A Legacy client does not answer
// InputRequests, which the Go client otherwise does on every version.
func Dial(t testing.TB, transport mcp.Transport, version string, opts *mcp.ClientOptions) *mcp.ClientSession {
	t.Helper()
	var options mcp.ClientOptions
	if opts != nil {
		options = *opts
	}
	if version == Legacy {
		options.MultiRoundTrip = &mcp.MultiRoundTripOptions{Disabled: true}
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "test-client", Version: "1"}, &options)
	session, err := client.Connect(context.Background(), transport, &mcp.ClientSessionOptions{ProtocolVersion: version})
	require.NoError(t, err)
	t.Cleanup(func() { _ = session.Close() })
	return session
}

// Nameless is the bearer token that is valid but has no UserID.
const Nameless = "nameless"

// Serve serves streamable HTTP on loopback and returns the URL. Any bearer
// token is valid and is its own UserID. A request without one is anonymous.
func Serve(t testing.TB, stateless bool, server func() *mcp.Server) string {
	t.Helper()
	open := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server() },
		&mcp.StreamableHTTPOptions{Stateless: stateless})
	verify := func(_ context.Context, token string, _ *http.Request) (*auth.TokenInfo, error) {
		return &auth.TokenInfo{UserID: strings.TrimPrefix(token, Nameless), Expiration: time.Now().Add(time.Hour)}, nil
	}
	authenticated := auth.RequireBearerToken(verify, nil)(open)
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") == "" {
			open.ServeHTTP(w, r)
			return
		}
		authenticated.ServeHTTP(w, r)
	}))
	t.Cleanup(web.Close)
	return web.URL
}

// HTTP returns a transport to url that sends token, unless it is empty.
func HTTP(url, token string) mcp.Transport {
	return &mcp.StreamableClientTransport{Endpoint: url, HTTPClient: &http.Client{Transport: bearer(token)}}
}

type bearer string

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	if b != "" {
		r = r.Clone(r.Context())
		r.Header.Set("Authorization", "Bearer "+string(b))
	}
	return http.DefaultTransport.RoundTrip(r)
}

// Call calls a tool with arguments written as JSON, and requires a result.
func Call(t testing.TB, session *mcp.ClientSession, tool, arguments string) *mcp.CallToolResult {
	t.Helper()
	res, err := session.CallTool(context.Background(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
	require.NoError(t, err)
	return res
}

// Text returns the first content block of res, which must be text.
func Text(t testing.TB, res *mcp.CallToolResult) string {
	t.Helper()
	require.NotEmpty(t, res.Content)
	block, ok := res.Content[0].(*mcp.TextContent)
	require.True(t, ok, "the first block is a %T", res.Content[0])
	return block.Text
}

// JSON returns v as JSON.
func JSON(t testing.TB, v any) string {
	t.Helper()
	data, err := json.Marshal(v)
	require.NoError(t, err)
	return string(data)
}

// Open is Connect for an Example, which has no test to fail. opts may be nil.
func Open(server *mcp.Server, opts *mcp.ClientOptions) *mcp.ClientSession {
	ctx := context.Background()
	serverEnd, clientEnd := mcp.NewInMemoryTransports()
	if _, err := server.Connect(ctx, serverEnd, nil); err != nil {
		panic(err)
	}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "example", Version: "1"}, opts).Connect(ctx, clientEnd, nil)
	if err != nil {
		panic(err)
	}
	return session
}

// Once makes one call on a connection from Open.
func Once(server *mcp.Server, tool, arguments string, opts *mcp.ClientOptions) *mcp.CallToolResult {
	session := Open(server, opts)
	defer session.Close()
	res, err := session.CallTool(context.Background(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
	if err != nil {
		panic(err)
	}
	return res
}
