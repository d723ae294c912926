package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"
	"syscall"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const maxStderrBytes = 2 << 10

// A process is the transport to a server on stdio. It keeps the end of the
// server's standard error, which must not reach the terminal unmarked.
type process struct {
	cmd *exec.Cmd

	mu      sync.Mutex
	started bool
	stderr  []byte
}

func newProcess(command []string) *process {
	p := &process{cmd: exec.Command(command[0], command[1:]...)}
	p.cmd.Stderr = p
	p.cmd.WaitDelay = closeGrace // A grandchild can hold the pipes open.
	isolate(p.cmd)
	return p
}

func (p *process) Connect(ctx context.Context) (mcp.Connection, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	transport := mcp.CommandTransport{Command: p.cmd, TerminateDuration: closeGrace}
	conn, err := transport.Connect(ctx)
	p.started = err == nil
	return conn, err
}

func (p *process) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stderr = append(p.stderr, data...)
	p.stderr = p.stderr[max(0, len(p.stderr)-maxStderrBytes):]
	return len(data), nil
}

// finish ends whatever is left of the server, and adds what is known of it to err.
func (p *process) finish(err error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.started {
		kill(p.cmd.Process)
	}
	if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		err = fmt.Errorf("the server wrote something other than JSON-RPC to its standard output: %w", err)
	} else if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.EPIPE) {
		err = fmt.Errorf("the server exited or hung up: %w", err)
	}
	if words := strings.TrimSpace(string(p.stderr)); err != nil && words != "" {
		return fmt.Errorf("%w; the server's standard error ends with:\n%s", err, words)
	}
	return err
}
