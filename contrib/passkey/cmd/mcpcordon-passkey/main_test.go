package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCommands(t *testing.T) {
	path := filepath.Join(t.TempDir(), "passkeys.json")
	command := func(args ...string) string {
		var out strings.Builder
		if err := run(t.Context(), args, &out); err != nil {
			return "error: " + err.Error()
		}
		return out.String()
	}
	assert.Regexp(t, "^error: .*passkeys.json", command("list", path))
	assert.Contains(t, command(), "usage:")
	assert.Contains(t, command("invite", path, "http://localhost:8080"), "usage:", "a forgotten principal is not the anonymous one")
	assert.Regexp(t, `^http://localhost:8080/enrol#\w{26}\n$`, command("invite", path, "http://localhost:8080", ""))

	data, err := os.ReadFile("../../testdata/keyring-v1.json")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, []byte(strings.Replace(string(data), `"phone"`, `"\u001b[2J"`, 1)), 0o600))
	row := strings.Fields(strings.Split(command("list", path), "\n")[1])
	assert.Equal(t, []string{`"editor"`, `"localhost"`, `"\x1b[2J"`}, row[1:4])
	assert.Empty(t, command("revoke", path, row[0]))
	assert.NotContains(t, command("list", path), row[0])
	assert.Contains(t, command("revoke", path, row[0]), "no passkey has the ID")
}
