package site

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// No client can time this: an editor saves after the revision has been checked.
func TestSaveDuringAnEditIsKept(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	dir := t.TempDir()
	file := filepath.Join(dir, "content", "a.md")
	require.NoError(t, os.Mkdir(filepath.Dir(file), 0o777))
	require.NoError(t, os.WriteFile(file, []byte("old"), 0o666))
	s, err := Open(t.Context(), dir)
	require.NoError(t, err)
	defer s.Close()
	checked, err := s.Page("a")
	require.NoError(t, err)

	require.NoError(t, os.WriteFile(file, []byte("the editor's"), 0o666))
	_, err = s.write(t.Context(), checked, Edit{Body: new("the agent's")}, false, Write{})
	assert.ErrorContains(t, err, "changed on disk")
	assert.Equal(t, "the editor's", s.read("a.md").Body)
}
