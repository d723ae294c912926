//go:build unix

package main

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestChildrenOfAHungServerAreEnded(t *testing.T) {
	if _, err := exec.LookPath("sh"); err != nil && os.Getenv("CI") == "" {
		t.Skip("sh is not installed")
	}
	// The child holds a pipe open for as long as it lives.
	fifo := filepath.Join(t.TempDir(), "fifo")
	require.NoError(t, syscall.Mkfifo(fifo, 0o600))
	ended := make(chan error, 1)
	go func() {
		pipe, err := os.Open(fifo)
		if err == nil {
			defer pipe.Close()
			_, err = io.ReadAll(pipe)
		}
		ended <- err
	}()

	cli(t, "inspect", "-timeout", "200ms", "--", "sh", "-c", `sleep 30 >"$0" & wait`, fifo).requires(t, exitUnknown, "timed out")
	select {
	case err := <-ended:
		require.NoError(t, err)
	case <-time.After(10 * time.Second):
		t.Fatal("the child is still running")
	}
}
