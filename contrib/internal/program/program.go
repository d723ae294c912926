// Package program finds the programs that some tests need.
package program

import (
	"os"
	"os/exec"
	"testing"
)

// Find returns the path of the first of names that is on PATH. Without one it
// skips the test, or fails it if CI is set.
func Find(t testing.TB, names ...string) string {
	t.Helper()
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	if os.Getenv("CI") != "" {
		t.Fatalf("%s is not on PATH", names[0])
	}
	t.Skipf("%s is not on PATH", names[0])
	return ""
}
