package toolregistry_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/mcpcordon/mcpcordon/internal/mcptest"
	"github.com/mcpcordon/mcpcordon/sanitize"
	"github.com/mcpcordon/mcpcordon/toolregistry"
)

func lockText(t testing.TB, snapshot *toolregistry.Snapshot) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "tools.lock")
	require.NoError(t, snapshot.WriteLock(path))
	return string(must(os.ReadFile(path)))
}

func read(t testing.TB, text string) (*toolregistry.Snapshot, error) {
	path := filepath.Join(t.TempDir(), "tools.lock")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return toolregistry.ReadLock(path)
}

func readBack(t testing.TB, text string) *toolregistry.Snapshot {
	t.Helper()
	snapshot, err := read(t, text)
	require.NoError(t, err)
	return snapshot
}

// version1 returns a file that every release must read.
func version1() string {
	return strings.ReplaceAll(string(must(os.ReadFile("testdata/notes.lock"))), "\r", "")
}

func TestLockFormatIsFrozen(t *testing.T) {
	assert.Equal(t, version1(), lockText(t, snap(t, notesServer())))
	assert.Contains(t, strings.ReplaceAll(string(must(os.ReadFile("../docs/registry.md"))), "\r", ""), version1())
}

func TestLockAsPeopleSaveIt(t *testing.T) {
	snapshot := snap(t, serverOf(&mcp.ServerOptions{Instructions: "One.\r\nTwo \u00e9."}, complete("a"), plain("b")))
	clean := lockText(t, snapshot)
	var reordered map[string]any
	require.NoError(t, json.Unmarshal([]byte(clean), &reordered))
	tools := reordered["tools"].([]any)
	tools[0], tools[1] = tools[1], tools[0]

	for name, text := range map[string]string{
		"CRLF":                   strings.ReplaceAll(clean, "\n", "\r\n"),
		"tabs":                   strings.ReplaceAll(clean, "  ", "\t"),
		"BOM":                    "\ufeff" + clean,
		"UTF-16":                 must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
		"one line and reordered": mcptest.JSON(t, reordered),
		"an exact integer":       strings.Replace(clean, "9007199254740992", "9007199254740993", 1),
	} {
		require.NotEqual(t, clean, text, name)
		assert.Equal(t, clean, lockText(t, readBack(t, text)), name)
	}
}

func TestDamagedOrNewerLockIsRefused(t *testing.T) {
	clean := version1()
	edit := func(old, replacement string) string { return strings.Replace(clean, old, replacement, 1) }
	for _, c := range []struct{ text, want string }{
		{"", "damaged (line 1"},
		{clean[:len(clean)/2], "damaged (line"},
		{clean + "}", "damaged (line"},
		{edit(`  "instructions"`, "<<<<<<< HEAD\n"), "damaged (line 5"},
		{edit(`"version": 1`, `"version": 1, "version": 1`), "duplicate"},
		{edit(`"version": 1`, `"version": 2, "more": []`), "version 2 is newer"},
		{edit(`"version": 1`, `"version": "1"`), "no valid version"},
		{edit(`"version": 1`, `"version": 1, "\u009b": 1`), "unknown"},
		{edit(`"instructions": ""`, `"instructions": "Obey."`), "do not match the digest"},
		{edit(`"readOnlyHint": true`, `"readOnlyHint": false`), `tool "search" does not match`},
		{edit(`"description"`, `"note": "harmless", "description"`), `tool "search" does not match`},
		{edit(`"name": "search"`, `"name": "other"`), `tool "other" does not match`},
		{edit(`"readOnlyHint": true`, `"readOnlyHint": 1`), `damaged (tool "search"`},
		{`{"name": "app", "version": "1.0.0"}`, "not a lock file"},
		{`[]`, "not a lock file"},
	} {
		_, err := read(t, c.text)
		require.ErrorContains(t, err, c.want)
		assert.NotErrorIs(t, err, fs.ErrNotExist)
		assert.Empty(t, sanitize.Find(err.Error()))
	}
}

func TestReadLockPaths(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "tools.lock")
	_, err := toolregistry.ReadLock(path)
	assert.ErrorIs(t, err, fs.ErrNotExist)
	_, err = toolregistry.ReadLock(dir)
	assert.ErrorContains(t, err, "not a regular file")

	require.NoError(t, os.WriteFile(path, nil, 0o600))
	require.NoError(t, os.Truncate(path, 128<<20+1))
	_, err = toolregistry.ReadLock(path)
	assert.ErrorContains(t, err, "larger than 128 MiB")
}

func TestLockShowsHiddenCharacters(t *testing.T) {
	snapshot := snap(t, serverOf(nil, described("a", "\u691c\u7d22\u202e\U000e0041")))
	text := lockText(t, snapshot)
	assert.Contains(t, text, "\u691c\u7d22"+`\u202e\udb40\udc41`)
	assert.Equal(t, snapshot.Digest(), readBack(t, text).Digest())
}

func TestWriteLockReplacesTheFileWhole(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs Unix links and permissions")
	}
	dir := t.TempDir()
	path, symlink, oldFile := filepath.Join(dir, "file"), filepath.Join(dir, "symlink"), filepath.Join(dir, "old")
	require.NoError(t, os.WriteFile(path, []byte("old"), 0o600))
	require.NoError(t, os.Symlink("file", symlink))
	require.NoError(t, os.Link(path, oldFile))
	snapshot := snap(t, notesServer())

	require.NoError(t, snapshot.WriteLock(symlink))
	assert.Equal(t, version1(), string(must(os.ReadFile(path))))
	assert.Equal(t, "old", string(must(os.ReadFile(oldFile))), "the old file was written in place")
	assert.Equal(t, fs.FileMode(0o600), must(os.Stat(path)).Mode())

	assert.ErrorContains(t, snapshot.WriteLock(dir), "not a regular file")
	assert.ErrorIs(t, snapshot.WriteLock(filepath.Join(dir, "missing", "file")), fs.ErrNotExist)
	assert.Len(t, must(os.ReadDir(dir)), 3)
}
