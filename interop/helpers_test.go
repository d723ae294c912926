package interop

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

// need skips the test if a command fails, or fails it under CI.
func need(t *testing.T, what string, command ...string) {
	if exec.Command(command[0], command[1:]...).Run() == nil {
		return
	}
	if os.Getenv("CI") != "" {
		t.Fatalf("needs %s", what)
	}
	t.Skipf("needs %s", what)
}

func needNode(t *testing.T) {
	need(t, "Node 26, and npm ci in interop/", "node", "-e",
		`process.exitCode = parseInt(process.versions.node) >= 26 && fs.existsSync("node_modules/@modelcontextprotocol/conformance") ? 0 : 1`)
}

func build(t *testing.T, sources ...string) string {
	program := filepath.Join(t.TempDir(), "program")
	out, err := exec.Command("go", append([]string{"build", "-o", program}, sources...)...).CombinedOutput()
	require.NoError(t, err, "%s", out)
	return program
}

var listening = regexp.MustCompile(`listening on (http\S+/mcp)`)

// listen starts a server, and returns the URL that it announces.
func listen(t *testing.T, env []string, command ...string) string {
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Env = append(os.Environ(), env...)
	stderr, err := cmd.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // it has been killed by then
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if match := listening.FindStringSubmatch(lines.Text()); match != nil {
			go func() { _, _ = io.Copy(io.Discard, stderr) }()
			return match[1]
		}
	}
	require.FailNow(t, "the server did not start")
	return ""
}
