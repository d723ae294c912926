package toolregistrytest_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpcordon/mcpcordon/internal/mcptest"
	"github.com/mcpcordon/mcpcordon/toolregistry/toolregistrytest"
)

func newServer() *mcp.Server { return serverWith("Search the notes.", true) }

func serverWith(description string, readOnly bool) *mcp.Server {
	server := mcptest.NewServer(nil)
	server.AddTool(&mcp.Tool{
		Name: "search", Description: description, InputSchema: map[string]any{"type": "object"},
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: readOnly},
	}, nil)
	return server
}

func TestToolsAreReviewed(t *testing.T) {
	toolregistrytest.Golden(t, "testdata/tools.lock", newServer())
}

type recorder struct {
	testing.TB
	failure string
}

func (r *recorder) Error(args ...any)                 { r.failure += fmt.Sprint(args...) }
func (r *recorder) Errorf(format string, args ...any) { r.failure += fmt.Sprintf(format, args...) }

// golden returns what Golden reports, which is "" if it passes.
func golden(t *testing.T, update, path string, server *mcp.Server) string {
	t.Setenv("MCPCORDON_UPDATE", update)
	r := &recorder{TB: t}
	toolregistrytest.Golden(r, path, server)
	return r.failure
}

func TestGoldenFailsUntilUpdated(t *testing.T) {
	path := filepath.Join(t.TempDir(), "testdata", "tools.lock")
	assert.Contains(t, golden(t, "", path, newServer()), "MCPCORDON_UPDATE=1")
	assert.NoFileExists(t, path)
	assert.Empty(t, golden(t, "1", path, newServer()))
	assert.Empty(t, golden(t, "", path, newServer()))

	changed := serverWith("Delete the notes.", false)
	for _, update := range []string{"", "0", "false"} {
		failure := golden(t, update, path, changed)
		assert.Contains(t, failure, "/annotations/readOnlyHint")
		assert.Contains(t, failure, `+ "Delete the notes."`)
	}
	assert.Empty(t, golden(t, "1", path, changed))
	assert.Empty(t, golden(t, "", path, changed))
}

func TestGoldenCannotPassOnNothing(t *testing.T) {
	path := filepath.Join(t.TempDir(), "tools.lock")
	broken := newServer()
	broken.AddReceivingMiddleware(func(mcp.MethodHandler) mcp.MethodHandler {
		return func(context.Context, string, mcp.Request) (mcp.Result, error) { return nil, os.ErrPermission }
	})
	assert.Contains(t, golden(t, "1", path, mcptest.NewServer(nil)), "no tools")
	assert.Contains(t, golden(t, "1", path, nil), "nil")
	assert.Contains(t, golden(t, "1", path, broken), "permission denied")
	assert.NoFileExists(t, path)
}

func TestGoldenKeepsAFileThatIsNotALock(t *testing.T) {
	path := filepath.Join(t.TempDir(), "package.json")
	require.NoError(t, os.WriteFile(path, []byte("{}"), 0o600))
	assert.Contains(t, golden(t, "1", path, newServer()), "not a lock file")
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, "{}", string(data))
}
