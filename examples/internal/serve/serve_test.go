package serve

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpcordon/mcpcordon/internal/mcptest"
)

var tokens = []Token{
	{Env: "TEST_WRITE_TOKEN", UserID: "writer", Scopes: []string{"read", "write"}},
	{Env: "TEST_READ_TOKEN", UserID: "reader", Scopes: []string{"read"}},
}

// start serves a server whose instructions say whom it was picked for.
func start(t *testing.T, writeToken, readToken string) (origin string) {
	t.Setenv("TEST_WRITE_TOKEN", writeToken)
	t.Setenv("TEST_READ_TOKEN", readToken)
	listener, err := Listen("0")
	require.NoError(t, err)
	ctx, stop := context.WithCancel(context.Background())
	done := make(chan error)
	go func() {
		done <- HTTP(ctx, listener, Config{
			Tokens: tokens,
			Server: func(r *http.Request) (*mcp.Server, error) {
				if r.URL.Query().Has("profile") {
					return nil, errors.New("no such profile")
				}
				info := auth.TokenInfoFromContext(r.Context())
				return mcptest.NewServer(&mcp.ServerOptions{Instructions: fmt.Sprint(info.UserID, info.Scopes)}), nil
			},
			Public: map[string]http.Handler{"/": http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "public") })},
		})
	}()
	t.Cleanup(func() {
		stop()
		assert.NoError(t, <-done)
	})
	return "http://" + listener.Addr().String()
}

const ping = `{"jsonrpc":"2.0","id":1,"method":"ping"}`

// send makes a good request, after change has had its way with it.
func send(t *testing.T, url, body string, change func(*http.Request)) (int, string) {
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body))
	require.NoError(t, err)
	req.Header = http.Header{"Authorization": {"Bearer w"}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	change(req)
	res, err := http.DefaultClient.Do(req)
	require.NoError(t, err)
	defer res.Body.Close()
	text, err := io.ReadAll(res.Body)
	require.NoError(t, err)
	return res.StatusCode, string(text)
}

func header(name, value string) func(*http.Request) {
	return func(r *http.Request) { r.Header.Set(name, value) }
}

func TestEachTokenIsItsOwnPrincipal(t *testing.T) {
	url := start(t, "w", "r\r\n") + "/mcp"
	for token, want := range map[string]string{"w": "writer[read write]", "r": "reader[read]"} {
		for _, version := range mcptest.Versions {
			result := mcptest.Dial(t, mcptest.HTTP(url, token), version, nil).InitializeResult()
			assert.Equal(t, want, result.Instructions)
			assert.Equal(t, version, result.ProtocolVersion)
		}
	}
}

func TestRefusals(t *testing.T) {
	origin := start(t, "w", "")
	for name, c := range map[string]struct {
		status int
		change func(*http.Request)
	}{
		"own origin":     {http.StatusOK, header("Origin", origin)},
		"no token":       {http.StatusUnauthorized, header("Authorization", "")},
		"empty token":    {http.StatusUnauthorized, header("Authorization", "Bearer ")},
		"wrong token":    {http.StatusUnauthorized, header("Authorization", "Bearer ww")},
		"GET":            {http.StatusMethodNotAllowed, func(r *http.Request) { r.Method = http.MethodGet }},
		"bare GET":       {http.StatusMethodNotAllowed, func(r *http.Request) { r.Method, r.Header = http.MethodGet, nil }},
		"not JSON":       {http.StatusUnsupportedMediaType, header("Content-Type", "text/plain")},
		"foreign origin": {http.StatusForbidden, header("Origin", "https://other.example")},
		"null origin":    {http.StatusForbidden, header("Origin", "null")},
		"foreign host":   {http.StatusForbidden, func(r *http.Request) { r.Host = "other.example" }},
	} {
		status, _ := send(t, origin+"/mcp", ping, c.change)
		assert.Equal(t, c.status, status, name)
	}
	status, _ := send(t, origin+"/mcp", ping+strings.Repeat(" ", 4<<20), func(*http.Request) {})
	assert.Equal(t, http.StatusRequestEntityTooLarge, status)
	status, body := send(t, origin+"/mcp?profile=x", ping, func(*http.Request) {})
	assert.Equal(t, http.StatusBadRequest, status)
	assert.Equal(t, "no such profile\n", body)
}

func TestOnlyPublicHandlersAreOpenWhenNoTokenIsSet(t *testing.T) {
	origin := start(t, "", "")
	status, _ := send(t, origin+"/mcp", ping, header("Authorization", ""))
	assert.Equal(t, http.StatusUnauthorized, status)
	_, body := send(t, origin+"/approve", "", header("Authorization", ""))
	assert.Equal(t, "public", body)
}

func TestBadTokensAreNamedAndNotPrinted(t *testing.T) {
	t.Setenv("TEST_WRITE_TOKEN", "secret")
	for value, message := range map[string]string{"secret": "hold the same token", "Bearer secret": "TEST_READ_TOKEN has a space"} {
		t.Setenv("TEST_READ_TOKEN", value)
		_, err := bearerCheck(tokens)
		require.ErrorContains(t, err, message)
		assert.NotContains(t, err.Error(), "secret")
	}
	_, err := bearerCheck(nil)
	assert.Error(t, err)
}

func TestListensOnLoopbackUnlessAHostIsGiven(t *testing.T) {
	for _, addr := range []string{"0", ":0", "127.0.0.1:0"} {
		listener, err := Listen(addr)
		require.NoError(t, err)
		assert.True(t, listener.Addr().(*net.TCPAddr).IP.IsLoopback(), addr)
		require.NoError(t, listener.Close())
	}
}
