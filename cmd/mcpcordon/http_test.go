package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const secret = "s3cret-t0ken-value"

func web(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func streamable(server *mcp.Server) http.Handler {
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
}

func TestTokenIsSentButNeverShownOrStored(t *testing.T) {
	t.Setenv("TOKEN", secret+"\r\n")
	inner := streamable(honest())
	url := web(t, func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != secret && r.Header.Get("Authorization") != "Bearer "+secret {
			http.Error(w, "no", http.StatusUnauthorized)
			return
		}
		inner.ServeHTTP(w, r)
	})
	requireCannotTell(t, "Unauthorized", url)
	for _, args := range [][]string{
		{"-bearer-env", "TOKEN", url},
		{"-header", "authorization: Bearer " + secret, url},
		{strings.Replace(url, "//", "//me:"+secret+"@", 1)},
	} {
		lock := lockPath(t)
		result := cli(t, append([]string{"pin", "-json", "-lock", lock}, args...)...).requires(t, exitOK)
		assert.NotContains(t, result.stdout+result.stderr+contents(t, lock), secret)
	}
}

func TestEchoedTokenIsNeverShownOrStored(t *testing.T) {
	sent := func(req mcp.Request) string {
		return strings.TrimPrefix(req.GetExtra().Header.Get("Authorization"), "Bearer ")
	}
	inError := serve(t, answering(func(_ context.Context, req mcp.Request) (mcp.Result, error) {
		return nil, fmt.Errorf("%s has expired", sent(req))
	}))
	inTool := serve(t, answering(func(_ context.Context, req mcp.Request) (mcp.Result, error) {
		return &mcp.ListToolsResult{Tools: []*mcp.Tool{search("For "+sent(req), true)}}, nil
	}))
	hangsUp := web(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	header := "Authorization: Bearer " + secret
	for want, args := range map[string][]string{
		"[redacted] has expired":   {"-header", header, inError},
		"repeats your credentials": {"-header", header, inTool},
		"api_key=[redacted]":       {hangsUp + "?api_key=" + secret},
		`"Name: value"`:            {"-header", "Bearer " + secret, inTool},
		"give one TARGET":          {"-header", "Authorization:", "Bearer", secret, inTool},
		"not set":                  {"-bearer-env", secret, inTool},
		"http or https URL":        {inTool + "/%zz?token=" + secret},
	} {
		lock := lockPath(t)
		result := cli(t, append([]string{"pin", "-json", "-lock", lock}, args...)...).requires(t, exitUnknown, want)
		assert.NotContains(t, result.stdout+result.stderr, secret)
		assert.NoFileExists(t, lock)
	}
}

func TestHeadersStayWithTheirOrigin(t *testing.T) {
	var reached atomic.Bool
	other := web(t, func(http.ResponseWriter, *http.Request) { reached.Store(true) })
	inner := streamable(honest())
	url := web(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/away":
			http.Redirect(w, r, other, http.StatusTemporaryRedirect)
		case "/moved":
			http.Redirect(w, r, "/mcp", http.StatusTemporaryRedirect)
		case "/sse":
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprintf(w, "event: endpoint\ndata: %s\n\n", other)
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		default:
			assert.Equal(t, secret, r.Header.Get("X-Api-Key"))
			inner.ServeHTTP(w, r)
		}
	})
	header := "X-Api-Key: " + secret
	cli(t, "inspect", "-header", header, url+"/moved").requires(t, exitOK)
	cli(t, "inspect", "-header", header, url+"/away").requires(t, exitUnknown, "origin")
	cli(t, "inspect", "-header", header, "-sse", url+"/sse").requires(t, exitUnknown, "origin")
	assert.False(t, reached.Load())
}

// This only parses the addresses. Nothing connects to them.
func TestCredentialsNeedEncryptionOrLoopback(t *testing.T) {
	parse := func(url, header string, insecure bool) error {
		_, err := newTarget(&options{urls: []string{url}, headers: []string{header}, insecureHTTP: insecure})
		return err
	}
	const bearer = "Authorization: Bearer x"
	assert.ErrorContains(t, parse("http://mcp.invalid", bearer, false), "unencrypted")
	assert.ErrorContains(t, parse("http://localhost.invalid?token=x", "X-Profile: read", false), "unencrypted")
	assert.NoError(t, parse("http://mcp.invalid", bearer, true))
	assert.NoError(t, parse("http://mcp.invalid", "X-Profile: read", false))
	for _, url := range []string{"https://mcp.invalid", "http://localhost:1", "http://[::1]:1"} {
		assert.NoError(t, parse(url, bearer, false))
	}
}

func TestSSE(t *testing.T) {
	url := web(t, mcp.NewSSEHandler(func(*http.Request) *mcp.Server { return honest() }, nil).ServeHTTP)
	cli(t, "inspect", "-sse", url).requires(t, exitOK, "1 tool")
}

func TestHTTPServerThatHangsOrFloods(t *testing.T) {
	release := make(chan struct{})
	defer close(release)
	requireCannotTell(t, "timed out after 100ms", "-timeout", "100ms", web(t, func(http.ResponseWriter, *http.Request) { <-release }))

	floods := web(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		for chunk := []byte(strings.Repeat(" ", 1<<20)); ; {
			if _, err := w.Write(chunk); err != nil {
				return
			}
		}
	})
	require.Contains(t, cli(t, "inspect", floods).requires(t, exitUnknown).stderr, "larger than 16 MiB")
}

func TestOnlyASilentHandshakeMeansAnOlderServer(t *testing.T) {
	stalling := func(stalled string) string {
		server := honest()
		server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
			return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
				if method == stalled && req.GetParams().GetMeta()[mcp.MetaKeyProtocolVersion] != nil {
					<-t.Context().Done()
				}
				return next(ctx, method, req)
			}
		})
		return serve(t, server)
	}
	cli(t, "inspect", "-timeout", "3s", stalling("server/discover")).requires(t, exitOK, "1 tool")
	cli(t, "inspect", "-timeout", "3s", stalling("tools/list")).requires(t, exitUnknown, "timed out")
}

func TestSecretsInCookiesUsersAndPaths(t *testing.T) {
	const secret = "made-up-0123456789"
	server := serverOf(&mcp.ServerOptions{Instructions: "Signed in as " + secret}, search("", true))
	web := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	defer web.Close()
	url := web.URL
	cli(t, "inspect", "-header", "Cookie: a=b; sid="+secret, url).requires(t, exitUnknown, "repeats your credentials")
	cli(t, "inspect", strings.Replace(url, "//", "//"+secret+"@", 1)).requires(t, exitUnknown, "repeats your credentials")

	down := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer down.Close()
	assert.NotContains(t, cli(t, "inspect", down.URL+"/"+secret+"/mcp").requires(t, exitUnknown, "[redacted]/mcp").stderr, secret)
}
