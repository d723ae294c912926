// Package site reads, edits and publishes a Hugo site. It knows nothing of MCP,
// and decides nothing about trust.
//
// Pages are reached through an [os.Root] on the content folder, and links in it
// are ignored, as Hugo ignores them. Writes are atomic, keep what they replace,
// and exclude each other, also between processes.
//
// It does not confine Hugo, which runs with the site's own configuration, and it
// cannot stop another program from writing a page just as an edit replaces it.
package site

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"sync"
)

// A Site is an open Hugo site. It is safe for concurrent use.
type Site struct {
	dir     string   // absolute
	root    *os.Root // dir
	content *os.Root // config.ContentDir, inside root
	config  config

	indexing sync.Mutex
	index    *index

	listing   sync.Mutex
	addresses *addresses
}

// An Error is a failure that the caller can do something about.
type Error struct {
	Code    string // stable, for programs
	Field   string // the argument at fault, if any
	Message string
}

func (e *Error) Error() string { return e.Message }

func fail(code, field, format string, args ...any) error {
	return &Error{code, field, fmt.Sprintf(format, args...)}
}

// Open reads the site in dir, and writes nothing.
func Open(ctx context.Context, dir string) (_ *Site, err error) {
	s := &Site{index: &index{}}
	if s.dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	if s.root, err = os.OpenRoot(s.dir); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	if s.config, err = s.readConfig(ctx); err != nil {
		return nil, err
	}
	if s.content, err = s.root.OpenRoot(s.config.ContentDir); err != nil {
		return nil, fmt.Errorf("%s must be a Hugo site with its content folder inside it: %w", dir, err)
	}
	s.current()
	_, editsErr := s.readEdits()
	_, publishedErr := s.readPublished()
	return s, errors.Join(editsErr, publishedErr)
}

// Close releases the site's folders.
func (s *Site) Close() {
	if s.content != nil {
		_ = s.content.Close()
	}
	_ = s.root.Close()
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

// writeFile replaces a file whole or not at all, and keeps its permissions. With
// durable, that also holds after a power cut. The caller holds the site's lock.
func writeFile(root *os.Root, name string, data []byte, durable bool) error {
	temp := path.Join(path.Dir(name), tempName)
	if err := root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	_ = root.Remove(temp) // left by a kill
	file, err := root.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	if old, statErr := root.Lstat(name); statErr == nil && old.Mode().IsRegular() {
		err = file.Chmod(old.Mode().Perm())
	}
	if err == nil {
		_, err = file.Write(data)
	}
	if err == nil && durable {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = root.Rename(temp, name)
	}
	if err != nil {
		_ = root.Remove(temp)
	}
	return err
}

const tempName = ".hugoserver.tmp" // Hugo skips names that start with a dot

// filesIn lists the regular files under dir, except those that skip names or
// that are in a folder that it names.
func filesIn(root *os.Root, dir string, skip func(name string) bool) (files []string, err error) {
	err = fs.WalkDir(root.FS(), dir, func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case file != dir && skip != nil && skip(entry.Name()):
			if entry.IsDir() {
				return fs.SkipDir
			}
		case entry.Type().IsRegular():
			files = append(files, file)
		}
		return nil
	})
	return files, err
}
