// Package redistest runs a Redis server of its own for a test.
package redistest

import (
	"net"
	"os/exec"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/mcpcordon/mcpcordon/contrib/internal/program"
)

// A Server is a Redis on loopback.
type Server struct {
	Addr string
	t    *testing.T
	path string
	args []string
	cmd  *exec.Cmd
}

// Start runs a server, with further command-line settings, until the test ends.
func Start(t *testing.T, settings ...string) *Server {
	t.Helper()
	s := &Server{t: t, path: program.Find(t, "redis-server", "valkey-server"), Addr: FreeAddr(t)}
	host, port, _ := net.SplitHostPort(s.Addr)
	s.args = append([]string{"--bind", host, "--port", port, "--dir", t.TempDir(), "--save", ""}, settings...)
	t.Cleanup(s.Kill)
	s.Restart()
	return s
}

// FreeAddr returns a loopback address that nothing listens on.
func FreeAddr(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

// Kill stops the server as a crash would.
func (s *Server) Kill() {
	if s.cmd != nil {
		_ = s.cmd.Process.Kill()
		_ = s.cmd.Wait()
		s.cmd = nil
	}
}

// Restart starts the server afresh, on the same address and directory.
func (s *Server) Restart() {
	s.t.Helper()
	s.Kill()
	cmd := exec.Command(s.path, s.args...)
	require.NoError(s.t, cmd.Start())
	s.cmd = cmd
	client := s.Client()
	require.Eventually(s.t, func() bool { return client.Ping(s.t.Context()).Err() == nil }, time.Minute, 10*time.Millisecond)
}

// Client returns a client with go-redis's default options.
func (s *Server) Client() *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: s.Addr})
	s.t.Cleanup(func() { _ = client.Close() })
	return client
}
