package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpcordon/mcpcordon/toolregistry"
)

// handshakeVersion is tried first. Later versions open with server/discover,
// and an older server may ignore that or exit, whereas a newer one can refuse
// initialize with an error.
const handshakeVersion = "2025-11-25"

// discoverGrace is how long a server that ignores server/discover is waited for,
// beyond a multiple of the time that it took to list its tools.
const discoverGrace = 3 * time.Second

// closeGrace is how long a server has for each step of shutting down.
const closeGrace = 500 * time.Millisecond

// A target is the server that the command line names.
type target struct {
	timeout  time.Duration
	protocol string

	command []string // or else:
	url     *url.URL
	sse     bool
	header  http.Header
	secrets
}

func newTarget(opts *options) (*target, error) {
	t := &target{timeout: opts.timeout, protocol: opts.protocol, command: opts.command, sse: opts.sse}
	switch versions := mcp.SupportedProtocolVersions(); {
	case opts.protocol != "" && !slices.Contains(versions, opts.protocol):
		return nil, fmt.Errorf("-protocol must be one of %s", strings.Join(versions, ", "))
	case len(opts.urls) == 1 && len(opts.command) == 0:
		return t, t.setURL(opts)
	case len(opts.urls) > 0 || len(opts.command) == 0:
		return nil, errors.New(`give one TARGET: a URL, or "--" followed by the server's command`)
	case len(opts.headers) > 0 || opts.bearerEnv != "" || opts.sse:
		return nil, errors.New("-header, -bearer-env and -sse are for a URL, not for a command")
	}
	return t, nil
}

// snapshot connects, lists and disconnects, within the time-out.
func (t *target) snapshot(ctx context.Context) (*toolregistry.Snapshot, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, t.timeout,
		fmt.Errorf("timed out after %v waiting for the server: -timeout sets the limit", t.timeout))
	defer cancel()
	var snapshot *toolregistry.Snapshot
	var err error
	if t.protocol != "" {
		snapshot, err = t.attempt(ctx, t.protocol, nil)
	} else {
		snapshot, err = t.bothGenerations(ctx)
	}
	if err != nil {
		return nil, err
	}
	return snapshot, t.checkAbsentFrom(snapshot)
}

// bothGenerations lists as an older and as the newest client, since a server may
// keep a tool for one of them, and returns the fuller listing.
func (t *target) bothGenerations(ctx context.Context) (*toolregistry.Snapshot, error) {
	start := time.Now()
	older, err := t.attempt(ctx, handshakeVersion, nil)
	if errors.Is(err, errRefused) {
		return t.attempt(ctx, "", nil)
	} else if err != nil || t.sse {
		return older, err
	}
	took := time.Since(start)
	newer, err := t.attempt(ctx, "", time.After(min(discoverGrace+3*took, (t.timeout-took)/2)))
	switch {
	case errors.Is(err, errRefused) || errors.Is(err, errNoHandshake): // it speaks only the older
		return older, nil
	case err != nil:
		return nil, err
	}
	if fuller := toolregistry.Fuller(older, newer); fuller != nil {
		return fuller, nil
	}
	return nil, fmt.Errorf("the server showed different definitions to a client of %s and to the newest, "+
		"so one lock file cannot cover both: keep one for each, with -protocol", handshakeVersion)
}

// errNoHandshake marks a handshake that failed without an answer.
var errNoHandshake = errors.New("could not connect")

// errRefused marks an error with which a server answered the handshake.
var errRefused = errors.New("could not connect")

// attempt lists the tools. It gives up if impatient fires before the handshake ends.
func (t *target) attempt(ctx context.Context, version string, impatient <-chan time.Time) (*toolregistry.Snapshot, error) {
	if t.url != nil {
		return fetch(ctx, t.httpTransport(), version, impatient)
	}
	server := newProcess(t.command)
	snapshot, err := fetch(ctx, server, version, impatient)
	return snapshot, server.finish(err)
}

func fetch(ctx context.Context, transport mcp.Transport, version string, impatient <-chan time.Time) (*toolregistry.Snapshot, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	connected := make(chan struct{})
	go func() {
		select {
		case <-impatient:
			cancel(errNoHandshake)
		case <-connected:
		case <-ctx.Done():
		}
	}()

	// The same capabilities as toolregistry.FromServer declares.
	capabilities := &mcp.ClientCapabilities{
		RootsV2:     &mcp.RootCapabilities{},     //nolint:staticcheck // Clients in use still declare it.
		Sampling:    &mcp.SamplingCapabilities{}, //nolint:staticcheck // Likewise.
		Elicitation: &mcp.ElicitationCapabilities{Form: &mcp.FormElicitationCapabilities{}, URL: &mcp.URLElicitationCapabilities{}},
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "mcpcordon", Version: "1"}, &mcp.ClientOptions{Capabilities: capabilities})

	// The SDK can block past the end of ctx, in a write to a server that has
	// stopped reading or in Close, so it gets a goroutine that can be left behind.
	type outcome struct {
		snapshot *toolregistry.Snapshot
		err      error
	}
	done, closed := make(chan outcome, 1), make(chan struct{})
	go func() {
		defer close(closed)
		session, err := client.Connect(ctx, transport, &mcp.ClientSessionOptions{ProtocolVersion: version})
		if _, answered := errors.AsType[*jsonrpc.Error](err); answered && !errors.Is(err, mcp.ErrConnectionClosed) {
			done <- outcome{err: fmt.Errorf("%w: %w", errRefused, err)}
			return
		} else if err != nil {
			done <- outcome{err: fmt.Errorf("%w: %w", errNoHandshake, err)}
			return
		}
		close(connected)
		defer session.Close()
		snapshot, err := toolregistry.FromSession(ctx, session)
		done <- outcome{snapshot, err}
	}()
	var result outcome
	select {
	case result = <-done:
	case <-ctx.Done():
	}
	if result.snapshot == nil && ctx.Err() != nil {
		result.err = context.Cause(ctx)
	}
	select {
	case <-closed:
	case <-time.After(3 * closeGrace):
	}
	return result.snapshot, result.err
}
