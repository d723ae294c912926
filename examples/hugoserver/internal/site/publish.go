package site

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

var errChanged = fail("content_changed", "", "the content has changed since the approval, so nothing was done; call again")

// A Publication is the plan to publish the content as it is. Its lists name
// content files, whoever changed them.
type Publication struct {
	Added   []string `json:"added"`
	Changed []string `json:"changed"`
	Removed []string `json:"removed"`
	// AfterUntrusted lists those written by a caller that had read untrusted
	// content, or that declared so.
	AfterUntrusted []string `json:"written_after_untrusted_content"`
	First          bool     `json:"first_publish"`
	DryRun         bool     `json:"dry_run"`
	HugoOutput     string   `json:"hugo_output,omitempty"`
	// Fingerprint changes with any content file.
	Fingerprint string `json:"-"`

	content map[string]string
	last    *published
}

// String describes the plan to a person. The counts come first, where a long
// list cannot push them out of sight.
func (p Publication) String() string {
	text := fmt.Sprintf("Build and publish the whole site.\nContent files: %d removed, %d changed, %d added.\nOf those, written after untrusted content was read: %d\n",
		len(p.Removed), len(p.Changed), len(p.Added), len(p.AfterUntrusted))
	if p.First {
		text += "This server has not published the site before, so other changes may go out too.\n"
	}
	return text + lines("  removed %q\n", p.Removed) + lines("  changed %q\n", p.Changed) + lines("  added %q\n", p.Added)
}

func lines(format string, items []string) string {
	var b strings.Builder
	for _, item := range items {
		fmt.Fprintf(&b, format, item)
	}
	return b.String()
}

// contentDigests hashes the content that a build reads. That includes folders
// which the server does not serve, by paths such as ../content.fr/about.md.
func (s *Site) contentDigests(ctx context.Context) (map[string]string, error) {
	all, err := digests(ctx, s.content, ".", ignored)
	if err != nil {
		return nil, err
	}
	for _, m := range s.config.Module.Mounts {
		if _, served := within(s.config.contentPath, m.Source); served {
			continue
		}
		var files map[string]string
		parent, err := os.OpenRoot(filepath.Dir(m.Source)) // the source may be one file
		if err == nil {
			files, err = digests(ctx, parent, filepath.Base(m.Source), ignored)
			_ = parent.Close()
		}
		if _, missing := os.Stat(m.Source); err != nil && !errors.Is(missing, fs.ErrNotExist) {
			return nil, err
		}
		for file, sum := range files {
			name, _ := within(s.config.contentPath, filepath.Join(filepath.Dir(m.Source), file))
			all[name] = sum
		}
	}
	return all, nil
}

// digests hashes the files under dir, from disk.
func digests(ctx context.Context, root *os.Root, dir string, skip func(string) bool) (map[string]string, error) {
	files, err := filesIn(root, dir, skip)
	if err != nil {
		return nil, err
	}
	digests := make(map[string]string, len(files))
	for _, name := range files {
		file, err := root.Open(name)
		if err != nil {
			return nil, err
		}
		hash := sha256.New()
		_, err = io.Copy(hash, file)
		if err = errors.Join(err, file.Close(), ctx.Err()); err != nil {
			return nil, err
		}
		digests[name] = hex.EncodeToString(hash.Sum(nil)[:16])
	}
	return digests, nil
}

// PlanPublish says what has changed since the last publish, and changes nothing.
func (s *Site) PlanPublish(ctx context.Context) (Publication, error) {
	if s.config.guessed {
		return Publication{}, errNoHugo
	}
	records, editsErr := s.readEdits()
	last, publishedErr := s.readPublished()
	content, err := s.contentDigests(ctx)
	if err = errors.Join(editsErr, publishedErr, err); err != nil {
		return Publication{}, err
	}
	p := Publication{
		Added: []string{}, Changed: []string{}, Removed: []string{}, AfterUntrusted: []string{},
		First: last.At.IsZero(), DryRun: true, Fingerprint: digest(fmt.Sprintf("%q", content)), content: content, last: last,
	}
	for _, file := range slices.Sorted(maps.Keys(content)) {
		switch last.Content[file] {
		case content[file]:
			continue
		case "":
			p.Added = append(p.Added, file)
		default:
			p.Changed = append(p.Changed, file)
		}
		if records.Unpublished[file] {
			p.AfterUntrusted = append(p.AfterUntrusted, file)
		}
	}
	for _, file := range slices.Sorted(maps.Keys(last.Content)) {
		if content[file] == "" {
			p.Removed = append(p.Removed, file)
		}
	}
	return p, nil
}

// Publish builds the site in a scratch folder. Only if that succeeds, and the
// content had the approved fingerprint before and after, does it touch publishDir.
func (s *Site) Publish(ctx context.Context, approved string) (Publication, error) {
	unlock, err := s.lock(ctx, false)
	if err != nil {
		return Publication{}, err
	}
	defer unlock()
	check := func() (Publication, error) {
		p, err := s.PlanPublish(ctx)
		if err == nil && p.Fingerprint != approved {
			err = errChanged
		}
		return p, err
	}
	if _, err := check(); err != nil {
		return Publication{}, err
	}
	if now, err := s.readConfig(ctx); err != nil {
		return Publication{}, err
	} else if now.PublishDir != s.config.PublishDir || now.ContentDir != s.config.ContentDir {
		return Publication{}, fail("config_changed", "", "the site's publishDir or contentDir has changed; restart the server")
	}
	const scratch = stateDir + "/build"
	if err := errors.Join(s.root.RemoveAll(scratch), s.root.Mkdir(scratch, 0o777)); err != nil {
		return Publication{}, err
	}
	defer func() { _ = s.root.RemoveAll(scratch) }()
	stdout, stderr, err := s.hugo(ctx, nil, "--destination", filepath.Join(s.dir, scratch))
	if err != nil {
		return Publication{}, err
	}
	p, err := check()
	if err != nil {
		return Publication{}, err
	}
	built, err := s.install(scratch, p.last.Built)
	if err != nil {
		return Publication{}, fmt.Errorf("the site was built but only partly copied to %s; publish again: %w", s.config.PublishDir, err)
	}
	records, err := s.readEdits()
	if err != nil {
		return Publication{}, err
	}
	clear(records.Unpublished)
	p.DryRun, p.HugoOutput = false, shorten(stderr+stdout, 8000)
	return p, errors.Join(s.save(publishedFile, published{stateVersion, p.content, built, time.Now().UTC()}), s.save(editsFile, records))
}

// install copies a build to publishDir and removes what only the build before it
// had. Other files there, such as .git and CNAME, stay.
func (s *Site) install(scratch string, before []string) (built []string, err error) {
	from, err := s.root.OpenRoot(scratch)
	if err != nil {
		return nil, err
	}
	defer from.Close()
	if built, err = filesIn(from, ".", nil); err != nil {
		return nil, err
	}
	slices.Sort(built)
	if err := os.MkdirAll(s.abs(s.config.PublishDir), 0o777); err != nil {
		return nil, err
	}
	public, err := os.OpenRoot(s.abs(s.config.PublishDir))
	if err != nil {
		return nil, err
	}
	defer public.Close()
	if err := removeStale(public, before, built); err != nil {
		return nil, err
	}
	for _, file := range built {
		data, err := from.ReadFile(file)
		if err != nil {
			return nil, err
		}
		if old, err := public.ReadFile(file); err == nil && bytes.Equal(old, data) {
			continue
		}
		if err := writeFile(public, file, data, false); err != nil {
			return nil, err
		}
	}
	return built, nil
}

// removeStale takes deleted pages off the published site, which Hugo does not do.
func removeStale(public *os.Root, before, built []string) error {
	for _, file := range before {
		if _, still := slices.BinarySearch(built, file); still {
			continue
		}
		if info, err := public.Lstat(file); err != nil || !info.Mode().IsRegular() {
			continue
		}
		if err := public.Remove(file); err != nil {
			return err
		}
		for dir := path.Dir(file); dir != "." && public.Remove(dir) == nil; { // while they are empty
			dir = path.Dir(dir)
		}
	}
	return nil
}
