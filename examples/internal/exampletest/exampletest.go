// Package exampletest builds the example under test and drives it as a user's
// client does: in a process of its own, over stdio or HTTP.
//
//	func TestMain(m *testing.M) { exampletest.Main(m) }
//
//	session := exampletest.Start(t, nil, "-docs", dir).Stdio(t, mcptest.Modern, nil)
//
//	url, token := exampletest.Start(t, nil, "-http", "0").Endpoint(t)
//	session := mcptest.Dial(t, mcptest.HTTP(url, token), mcptest.Modern, nil)
package exampletest

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/mcpcordon/mcpcordon/internal/mcptest"
)

// patience is how long a program may take to start or to stop on a busy machine.
const patience = time.Minute

var build func() (string, error)

// Main runs the tests of a main package. The program is built when a test first
// needs it, and removed at the end.
func Main(m *testing.M) {
	source, err := os.Getwd()
	if err != nil {
		panic(err)
	}
	dir, err := os.MkdirTemp("", "exampletest")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	build = sync.OnceValues(func() (string, error) {
		program := filepath.Join(dir, filepath.Base(source)+".exe") // Windows needs the suffix
		if out, err := exec.Command("go", "build", "-C", source, "-buildvcs=false", "-o", program).CombinedOutput(); err != nil {
			return "", fmt.Errorf("go build: %w\n%s", err, out)
		}
		return program, nil
	})
	m.Run()
}

// A Process is a running example.
type Process struct {
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout io.ReadCloser
	log    string // the file that receives standard error
	exited chan struct{}
}

// Start runs the program in an empty folder, with args and with env ("NAME=value")
// added to the environment. It is stopped when the test ends.
func Start(t testing.TB, env []string, args ...string) *Process {
	t.Helper()
	require.NotNil(t, build, "call exampletest.Main from TestMain")
	program, err := build()
	require.NoError(t, err)

	p := &Process{cmd: exec.Command(program, args...), log: filepath.Join(t.TempDir(), "stderr"), exited: make(chan struct{})}
	log, err := os.Create(p.log)
	require.NoError(t, err)
	defer log.Close()
	// Not StdoutPipe, which Wait closes while a client may still be reading.
	stdout, childStdout, err := os.Pipe()
	require.NoError(t, err)
	defer childStdout.Close()
	p.stdout = stdout
	p.cmd.Dir, p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = t.TempDir(), append(os.Environ(), env...), childStdout, log
	p.stdin, err = p.cmd.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // Wait reports the exit code
		close(p.exited)
	}()
	t.Cleanup(func() {
		defer stdout.Close()
		p.Stop(t)
		if t.Failed() {
			t.Logf("standard error of %q:\n%s", args, p.Stderr())
		}
	})
	return p
}

// Stdio connects a client of the given protocol version. opts may be nil.
func (p *Process) Stdio(t testing.TB, version string, opts *mcp.ClientOptions) *mcp.ClientSession {
	t.Helper()
	return mcptest.Dial(t, &mcp.IOTransport{Reader: p.stdout, Writer: p.stdin}, version, opts)
}

// Endpoint waits until the program listens. It returns the URL of /mcp, and the
// bearer token if the program generated one.
func (p *Process) Endpoint(t testing.TB) (url, token string) {
	t.Helper()
	url = p.Await(t, `listening on (\S+/mcp)\n`)[1]
	if match := regexp.MustCompile(`bearer token: (\S+)`).FindStringSubmatch(p.Stderr()); match != nil {
		token = match[1]
	}
	return url, token
}

// Await waits until standard error matches pattern, and returns the submatches.
func (p *Process) Await(t testing.TB, pattern string) []string {
	t.Helper()
	wanted, deadline := regexp.MustCompile(pattern), time.After(patience)
	for over := false; ; {
		if match := wanted.FindStringSubmatch(p.Stderr()); match != nil {
			return match
		}
		require.False(t, over, "the program never printed %q", pattern)
		select {
		case <-p.exited:
			over = true
		case <-deadline:
			over = true
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// Stderr returns what the program has written to standard error so far.
func (p *Process) Stderr() string {
	data, err := os.ReadFile(p.log)
	if err != nil {
		return err.Error()
	}
	return string(data)
}

// Wait waits for the program to end by itself, and returns its exit code.
func (p *Process) Wait(t testing.TB) int {
	t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.Kill()
		t.Error("the program did not end")
	}
	return p.cmd.ProcessState.ExitCode()
}

// Stop interrupts the program, as Ctrl-C does, and returns its exit code.
func (p *Process) Stop(t testing.TB) int {
	t.Helper()
	if p.cmd.Process.Signal(os.Interrupt) != nil {
		p.Kill() // it has ended, or this is Windows
	}
	return p.Wait(t)
}

// Kill ends the program with no chance to clean up.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // fails only if it has ended
	<-p.exited
}
