package site

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

var errNoHugo = fail("hugo_missing", "", "the hugo program is not on the server's PATH. Install it, for example with "+
	"`conda install -c conda-forge hugo` or `brew install hugo` (see https://gohugo.io/installation/), and restart the server")

// hugo runs Hugo in the site's folder, and returns its standard output and error.
func (s *Site) hugo(ctx context.Context, env []string, args ...string) (stdout, stderr string, err error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Minute)
	defer cancel()
	var out, messages bytes.Buffer
	cmd := exec.CommandContext(ctx, "hugo", append(args, "--noBuildLock")...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = s.dir, &out, &messages, time.Second
	cmd.Env = append(cmd.Environ(), env...)
	if err = cmd.Run(); errors.Is(err, exec.ErrNotFound) {
		return "", "", errNoHugo
	} else if err != nil {
		return "", "", fail("hugo_failed", "", "hugo %s failed (%v):\n%s", args[0], err, shorten(messages.String()+out.String(), 8000))
	}
	return out.String(), messages.String(), nil
}

// config holds the settings that matter here, as "hugo config" prints them. Hugo
// merges them from files, themes and the environment, so it is asked.
type config struct {
	BaseURL                string
	ContentDir             string
	PublishDir             string
	DefaultContentLanguage string
	Languages              map[string]struct{} // nil if Hugo is not installed
	Taxonomies             map[string]string
	IgnoreFiles            []string
	Module                 struct{ Mounts []mount }
}

// A mount puts a folder into Hugo's tree, such as content/fr for French.
type mount struct {
	Source, Target string
	Lang           string // in older versions of Hugo
	Sites          struct{ Matrix struct{ Languages []string } }
}

func (s *Site) readConfig(ctx context.Context, args ...string) (config, error) {
	out, _, err := s.hugo(ctx, nil, append([]string{"config", "--format", "json"}, args...)...)
	if errors.Is(err, errNoHugo) { // reading and editing still work
		return config{ContentDir: "content", PublishDir: "public", Taxonomies: map[string]string{"tag": "tags", "category": "categories"}}, nil
	} else if err != nil {
		return config{}, err
	}
	var c config
	if err := json.Unmarshal([]byte(out[max(0, strings.Index(out, "{\n")):]), &c); err != nil { // warnings may come first
		return config{}, fmt.Errorf("reading the output of hugo config: %w", err)
	}
	if c.ContentDir = path.Clean(c.ContentDir); c.ContentDir == "." || strings.HasPrefix(c.ContentDir, "content/") {
		c.ContentDir = "content" // above every language's folder
	}
	return c, nil
}

func (s *Site) publishDir() string {
	if filepath.IsAbs(s.config.PublishDir) {
		return filepath.Clean(s.config.PublishDir)
	}
	return filepath.Join(s.dir, s.config.PublishDir)
}

var (
	pageExtensions = []string{".md", ".markdown", ".mdown", ".html", ".htm", ".adoc", ".asciidoc", ".ad", ".pandoc", ".pdc", ".rst", ".org"}
	languageCode   = regexp.MustCompile(`^[a-z]{2}(-[a-z0-9]+)?$`)
)

func isPage(name string) bool {
	return slices.Contains(pageExtensions, strings.ToLower(path.Ext(name)))
}

// ignored reports whether Hugo skips a file or folder of this name.
func ignored(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "#") || strings.HasSuffix(name, "~")
}

// A Kind says how a page is stored.
type Kind string

// The kinds of page.
const (
	Single  Kind = "page"
	Bundle  Kind = "bundle"  // index.md, which owns the files around it
	Section Kind = "section" // _index.md
)

// A place is where Hugo puts a file in its tree of pages.
type place struct {
	path string // such as "/posts/hello", for a single file and a bundle alike
	lang string
	kind Kind
}

// placeOf returns the place of a file in the content folder.
func (c *config) placeOf(file string) place {
	full, lang, matched := path.Join(c.ContentDir, file), c.DefaultContentLanguage, 0
	for _, m := range c.Module.Mounts {
		target, isContent := strings.CutPrefix(m.Target, "content")
		if source := path.Clean(m.Source) + "/"; isContent && len(source) > matched && strings.HasPrefix(full, source) {
			file, matched = path.Join(target, full[len(source):]), len(source)
			lang = cmp.Or(m.Lang, cmp.Or(m.Sites.Matrix.Languages...), c.DefaultContentLanguage)
		}
	}
	p := c.parsePath(file)
	p.lang = cmp.Or(p.lang, lang)
	return p
}

// parsePath reads a path in Hugo's tree, with or without its extension.
func (c *config) parsePath(name string) place {
	p := place{path: path.Join("/", strings.ReplaceAll(strings.ToLower(name), " ", "-")), kind: Single}
	if isPage(p.path) {
		p.path = strings.TrimSuffix(p.path, path.Ext(p.path))
	}
	suffix := strings.TrimPrefix(path.Ext(p.path), ".")
	if _, known := c.Languages[suffix]; known || c.Languages == nil && languageCode.MatchString(suffix) {
		p.path, p.lang = strings.TrimSuffix(p.path, "."+suffix), suffix
	}
	switch base := path.Base(p.path); {
	case base == "_index", p.path == "/index": // the home page never owns the site
		p.path, p.kind = path.Dir(p.path), Section
	case base == "index":
		p.path, p.kind = path.Dir(p.path), Bundle
	}
	return p
}

// shorten cuts text to a number of characters.
func shorten(text string, limit int) string {
	for i := range text {
		if limit--; limit < 0 {
			return text[:i] + "…"
		}
	}
	return text
}
