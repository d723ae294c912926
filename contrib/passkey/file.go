package passkey

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/gofrs/flock"
)

// File returns the keyring in the file at path, which the first [Keyring.Invite]
// creates, for its owner alone. Keep it where no tool can write.
//
// Writes are atomic, and take a lock on path + ".lock". A file that is damaged,
// comes from a newer release or is writable by others is an error, and is left as
// it is. On Windows the file has the permissions of its directory.
func File(path string) *Keyring {
	return &Keyring{storage: file(path), name: fmt.Sprintf("keyring %q", path)}
}

type file string

func (f file) Load(context.Context) ([]byte, error) {
	if f == "" {
		return nil, errors.New("the path is empty")
	}
	opened, err := os.Open(string(f))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer opened.Close()
	info, err := opened.Stat()
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case info.Mode()&0o022 != 0 && runtime.GOOS != "windows":
		return nil, errors.New("others can write to it, and so enrol themselves; check it, then chmod it to 600")
	}
	return io.ReadAll(io.LimitReader(opened, maxDocument+1))
}

func (f file) Update(ctx context.Context, change func([]byte) ([]byte, error)) error {
	if _, err := f.Load(ctx); err != nil { // before leaving a lock beside a wrong path
		return err
	}
	path := string(f)
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target // replace the file, not a link to it
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	lock := flock.New(path + ".lock")
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return fmt.Errorf("locking %s: %w", lock.Path(), err)
	}
	defer lock.Close()

	data, err := f.Load(ctx)
	if err != nil {
		return err
	}
	if data, err = change(data); err != nil {
		return err
	}
	return replace(path, data)
}

func replace(path string, data []byte) error {
	temp, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*.tmp") // mode 0600
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(data)
	if err := cmp.Or(err, temp.Sync(), temp.Close()); err != nil {
		return err
	}
	if err := os.Rename(temp.Name(), path); err != nil {
		return err
	}
	// A revocation should outlast a power cut, but not every system syncs directories.
	if dir, err := os.Open(filepath.Dir(path)); err == nil {
		_ = dir.Sync()
		_ = dir.Close()
	}
	return nil
}
