package interop

import (
	"encoding/json"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpcordon/mcpcordon/internal/mcptest"
)

// protect is added to the SDK's conformance server. None of its tools has
// annotations, and the suite expects them to run unasked.
const protect = `package main

import (
	"os"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/mcpcordon/mcpcordon"
	"github.com/mcpcordon/mcpcordon/confirm"
)

func protect(server *mcp.Server) {
	cordon, err := mcpcordon.New(mcpcordon.Policy{Confirm: confirm.Options{Unannotated: confirm.ReadOnly}})
	if err != nil {
		panic(err)
	}
	if os.Getenv("PROTECT") == "1" {
		cordon.Protect(server)
	}
}
`

func buildConformanceServer(t *testing.T) string {
	sdk, err := exec.Command("go", "list", "-f", "{{.Dir}}", "github.com/modelcontextprotocol/go-sdk/conformance/everything-server").Output()
	require.NoError(t, err)
	source, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(sdk)), "main.go"))
	require.NoError(t, err)
	const anchor = "\tregisterPrompts(server)\n"
	require.Contains(t, string(source), anchor)

	dir := t.TempDir()
	main, extra := filepath.Join(dir, "main.go"), filepath.Join(dir, "protect.go")
	require.NoError(t, os.WriteFile(main, []byte(strings.Replace(string(source), anchor, anchor+"\tprotect(server)\n", 1)), 0o600))
	require.NoError(t, os.WriteFile(extra, []byte(protect), 0o600))
	return build(t, main, extra)
}

var timestamp = regexp.MustCompile(`-\d{4}-\d\d-\d\dT.*`)

// passes runs the suite, and returns how often each check passed.
func passes(t *testing.T, program, version, protected string) (passed map[string]int, total int) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	addr := listener.Addr().String()
	require.NoError(t, listener.Close())
	server := exec.Command(program, "-http", addr, "-stateless="+mcptest.JSON(t, version == mcptest.Modern))
	server.Env = append(os.Environ(), "PROTECT="+protected)
	require.NoError(t, server.Start())
	defer func() { _, _ = server.Process.Kill(), server.Wait() }()
	require.Eventually(t, func() bool {
		conn, err := net.Dial("tcp", addr)
		return err == nil && conn.Close() == nil
	}, 30*time.Second, 20*time.Millisecond)

	results := t.TempDir()
	out, _ := exec.CommandContext(t.Context(), "node_modules/.bin/conformance", "server", // it fails on the SDK's own gaps
		"--url", "http://"+addr+"/mcp", "--requirements", version, "--output-dir", results).CombinedOutput()
	files, err := filepath.Glob(filepath.Join(results, "*", "checks.json"))
	require.NoError(t, err)
	require.NotEmpty(t, files, "%s", out)
	passed = map[string]int{}
	for _, file := range files {
		data, err := os.ReadFile(file)
		require.NoError(t, err)
		var checks []struct{ ID, Status string }
		require.NoError(t, json.Unmarshal(data, &checks))
		for _, check := range checks {
			if check.Status == "SUCCESS" {
				passed[timestamp.ReplaceAllString(filepath.Base(filepath.Dir(file)), "")+"/"+check.ID]++
				total++
			}
		}
	}
	return passed, total
}

func TestConformanceIsTheSameProtected(t *testing.T) {
	needNode(t)
	program := buildConformanceServer(t)
	for _, version := range mcptest.Versions {
		t.Run(version, func(t *testing.T) {
			bare, bareTotal := passes(t, program, version, "0")
			protected, protectedTotal := passes(t, program, version, "1")
			t.Logf("%d checks pass bare, and %d protected", bareTotal, protectedTotal)
			assert.Greater(t, bareTotal, 50)
			for check, n := range bare {
				assert.GreaterOrEqual(t, protected[check], n, check)
			}
		})
	}
}
