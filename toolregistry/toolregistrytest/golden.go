// Package toolregistrytest fails a test when a server's tools or instructions
// differ from a committed lock file, so that every change to them is reviewed.
//
// It sees what a client with no token is shown. For the view of another caller,
// connect as that caller and use [GoldenSnapshot]. It does not notice a change
// in what a tool does.
package toolregistrytest

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpcordon/mcpcordon/toolregistry"
)

const updateVariable = "MCPCORDON_UPDATE"

// Golden fails t, with every difference, unless server matches the lock file.
// A missing lock file is a failure, and so is a server that shows no tools.
//
// To write the file instead, set the environment variable MCPCORDON_UPDATE:
//
//	MCPCORDON_UPDATE=1 go test ./...
func Golden(t testing.TB, lockPath string, server *mcp.Server) {
	t.Helper()
	current, err := toolregistry.FromServer(t.Context(), server)
	if err != nil {
		t.Error(err)
		return
	}
	GoldenSnapshot(t, lockPath, current)
}

// GoldenSnapshot is [Golden] for a snapshot that the test took itself.
func GoldenSnapshot(t testing.TB, lockPath string, current *toolregistry.Snapshot) {
	t.Helper()
	if len(current.Tools()) == 0 {
		t.Error("the server shows no tools, so there is nothing to compare: if it needs a token, " +
			"connect with one and pass toolregistry.FromSession's result to GoldenSnapshot")
		return
	}
	update, _ := strconv.ParseBool(os.Getenv(updateVariable))
	locked, err := toolregistry.ReadLock(lockPath)
	missing := errors.Is(err, fs.ErrNotExist)
	switch {
	case missing && update:
		write(t, lockPath, current, nil)
	case missing:
		t.Errorf("%s does not exist: create it with %s=1 go test, and commit it", lockPath, updateVariable)
	case err != nil:
		t.Error(err)
	case locked.Digest() == current.Digest():
	case update:
		write(t, lockPath, current, toolregistry.Compare(locked, current))
	default:
		t.Errorf("the server differs from %s:\n%sIf that is intended, run %s=1 go test and commit the file.",
			lockPath, toolregistry.Compare(locked, current), updateVariable)
	}
}

func write(t testing.TB, lockPath string, current *toolregistry.Snapshot, diff toolregistry.Diff) {
	t.Helper()
	err := os.MkdirAll(filepath.Dir(lockPath), 0o777)
	if err == nil {
		err = current.WriteLock(lockPath)
	}
	if err != nil {
		t.Error(err)
		return
	}
	t.Logf("wrote %s\n%s", lockPath, diff)
}
