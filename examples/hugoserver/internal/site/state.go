package site

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/mcpcordon/mcpcordon/taint"
)

// What the server stores, in the site's folder.
const (
	stateDir      = ".hugoserver"
	editsFile     = stateDir + "/edits.json"
	publishedFile = stateDir + "/published.json"
	stateVersion  = 1
)

// edits is the content of editsFile.
type edits struct {
	Version    int                   `json:"version"`
	ChangeSets map[string]*changeSet `json:"change_sets"`
	// TestContent has the revision of each file that the server created as test
	// content. A file that anyone else has written since no longer matches.
	TestContent map[string]string `json:"test_content"`
	// Unpublished has the files written since the last publish, and whether any
	// of those writes may derive from untrusted content.
	Unpublished map[string]bool `json:"unpublished"`
}

// A changeSet groups writes, and keeps what its author declared beside what the
// server saw.
type changeSet struct {
	Title string `json:"title,omitempty"`
	taint.Declaration
	Observed taint.Status `json:"observed"`
	Created  time.Time    `json:"created"`
	Changes  []change     `json:"changes,omitempty"`
}

type change struct {
	File     string       `json:"file"`
	Revision string       `json:"revision"`
	Observed taint.Status `json:"observed"`
	At       time.Time    `json:"at"`
}

// published is the content of publishedFile.
type published struct {
	Version int `json:"version"`
	// Content has the digest of each content file as of the last publish or, before
	// the first, as the server found it. It is nil until the server writes.
	Content map[string]string `json:"content"`
	// Built lists the files of the last build or, before the first, the file of
	// each page that the server found. No other file is removed from publishDir.
	Built []string  `json:"built"`
	At    time.Time `json:"at,omitzero"` // zero before the first publish
}

func (s *Site) readEdits() (*edits, error) {
	e := &edits{stateVersion, map[string]*changeSet{}, map[string]string{}, map[string]bool{}}
	err := s.load(editsFile, e)
	if err == nil && (e.ChangeSets == nil || e.TestContent == nil || e.Unpublished == nil) {
		err = s.damaged(editsFile, errors.New("a table is null"))
	}
	return e, err
}

func (s *Site) readPublished() (*published, error) {
	p := &published{Version: stateVersion}
	return p, s.load(publishedFile, p)
}

// load leaves into as it is if there is no file.
func (s *Site) load(file string, into any) error {
	data, err := s.root.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	text := strings.TrimPrefix(string(data), "\ufeff")
	var head struct{ Version int }
	switch err := json.Unmarshal([]byte(text), &head); {
	case err != nil:
		return s.damaged(file, err)
	case head.Version > stateVersion:
		return fail("bad_state", "", "%s has version %d, and this program reads version %d; upgrade the program", filepath.Join(s.dir, file), head.Version, stateVersion)
	case head.Version < 1:
		return s.damaged(file, errors.New("it has no version"))
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields() // saving would drop them
	if err := decoder.Decode(into); err != nil {
		return s.damaged(file, err)
	}
	return nil
}

func (s *Site) damaged(file string, cause error) error {
	return fail("bad_state", "", "%s is damaged (%v); restore it, or move it away to start afresh", filepath.Join(s.dir, file), cause)
}

func (s *Site) save(file string, value any) error {
	data, err := json.MarshalIndent(value, "", "\t")
	if err != nil {
		return err
	}
	return writeFile(s.root, file, append(data, '\n'), true)
}

// lock keeps other writers out, in this process and others, until unlock. A dry
// run needs no lock, and must not create its file.
func (s *Site) lock(ctx context.Context, dryRun bool) (unlock func(), err error) {
	if dryRun {
		return func() {}, nil
	}
	if err := s.root.MkdirAll(stateDir, 0o700); err != nil {
		return nil, err
	}
	// flock takes a path, so the root vouches for it first.
	file, err := s.root.OpenFile(stateDir+"/lock", os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	_ = file.Close()
	lock := flock.New(filepath.Join(s.dir, stateDir, "lock"))
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return nil, fmt.Errorf("waiting for another write: %w", err)
	}
	if _, err := s.root.Lstat(stateDir + "/.gitignore"); err != nil {
		_ = s.root.WriteFile(stateDir+"/.gitignore", []byte("*\n"), 0o666) // a courtesy
	}
	return func() { _ = lock.Unlock() }, nil
}

// keepIn returns a new folder, under "versions" or "trash", that sorts by time.
func keepIn(folder string) string {
	return path.Join(stateDir, folder, time.Now().UTC().Format("20060102T150405.000Z-")+rand.Text()[:6])
}

// NewChangeSet stores a change set and returns its ID. A dry run returns none.
func (s *Site) NewChangeSet(ctx context.Context, title string, declared taint.Declaration, by Write) (string, error) {
	if shorten(title, 200) != title {
		return "", fail("invalid_argument", "title", "the title must have at most 200 characters")
	}
	unlock, err := s.lock(ctx, by.DryRun)
	if err != nil {
		return "", err
	}
	defer unlock()
	e, err := s.readEdits()
	if err != nil || by.DryRun {
		return "", err
	}
	id := "cs_" + strings.ToLower(rand.Text()[:16])
	e.ChangeSets[id] = &changeSet{Title: title, Declaration: declared, Observed: by.Caller, Created: time.Now().UTC()}
	return id, s.save(editsFile, e)
}
