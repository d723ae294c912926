// Package serve runs an example's server over stdio, or over stateless
// streamable HTTP at /mcp.
//
// Over HTTP, /mcp always needs a bearer token, and refuses other methods than
// POST, other content types than JSON, requests from another site's pages and
// bodies over 4 MiB. There is no TLS and no rate limit: beyond loopback, put a
// proxy in front.
package serve

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Stdio serves one client on standard input and output, until it leaves or ctx ends.
func Stdio(ctx context.Context, server *mcp.Server) error {
	if err := server.Run(ctx, &mcp.StdioTransport{}); ctx.Err() == nil {
		return err
	}
	return nil
}

// Listen opens addr, which is HOST:PORT, :PORT or PORT. Without a host it listens
// on loopback only. Port 0 picks a free port.
func Listen(addr string) (net.Listener, error) {
	if !strings.Contains(addr, ":") {
		addr = ":" + addr
	}
	if strings.LastIndex(addr, ":") == 0 {
		addr = "127.0.0.1" + addr
	}
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("%w (the address is PORT or HOST:PORT)", err)
	}
	return listener, nil
}

// A Config says what [HTTP] serves.
type Config struct {
	// Server picks the server for a request that has a valid token, which
	// auth.TokenInfoFromContext(r.Context()) describes. An error is sent to the
	// client with status 400. If Server is nil, only Public is served.
	Server func(r *http.Request) (*mcp.Server, error)
	// Tokens lists the tokens that open /mcp. If none of their variables is set,
	// the first is generated and printed on standard error.
	Tokens []Token
	// Public maps [http.ServeMux] patterns to handlers that need no token. They
	// get none of the checks of /mcp.
	Public map[string]http.Handler
}

// HTTP serves on listener until ctx ends, and closes it. Once it is ready it
// prints "listening on URL" on standard error.
func HTTP(ctx context.Context, listener net.Listener, config Config) error {
	defer listener.Close()
	mux := http.NewServeMux()
	for pattern, handler := range config.Public {
		mux.Handle(pattern, handler)
	}
	if config.Server != nil {
		requireToken, err := bearerCheck(config.Tokens)
		if err != nil {
			return err
		}
		mux.Handle("/mcp", postOnly(http.NewCrossOriginProtection().Handler(requireToken(streamable(config.Server)))))
		fmt.Fprintf(os.Stderr, "listening on http://%s/mcp\n", listener.Addr())
	}

	web := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	// Calls in progress get a moment to finish. A subscription never would.
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	if err := web.Shutdown(grace); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return web.Close()
}

// postOnly comes before the token check, so that a client that probes with GET
// learns that there is no stream, and not that it should log in.
func postOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost {
			w.Header().Set("Allow", http.MethodPost)
			http.Error(w, "this endpoint takes only POST", http.StatusMethodNotAllowed)
			return
		}
		next.ServeHTTP(w, r)
	})
}

type serverKey struct{}

// streamable picks the server before the SDK does, which could not say why there
// is none. The SDK checks the Host, the content type and the size of the body.
func streamable(pick func(*http.Request) (*mcp.Server, error)) http.Handler {
	sdk := mcp.NewStreamableHTTPHandler(func(r *http.Request) *mcp.Server {
		server, _ := r.Context().Value(serverKey{}).(*mcp.Server)
		return server
	}, &mcp.StreamableHTTPOptions{Stateless: true})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		server, err := pick(r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		sdk.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), serverKey{}, server)))
	})
}
