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
	cmd := exec.CommandContext(ctx, "hugo", args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = s.dir, &out, &messages, time.Second
	cmd.Env = slices.Concat(cmd.Environ(), env, []string{"HUGO_NOBUILDLOCK=true"}) // a read leaves no lock file
	if err = cmd.Run(); errors.Is(err, exec.ErrNotFound) {
		return "", "", errNoHugo
	} else if err != nil {
		return "", "", fail("hugo_failed", "", "%s failed (%v):\n%s", strings.Join(cmd.Args, " "), err, shorten(messages.String()+out.String(), 8000))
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
	Languages              map[string]struct{}
	Taxonomies             map[string]string
	IgnoreFiles            []string
	Module                 struct{ Mounts []mount } // of content only, with absolute sources
	Markup                 struct {
		Goldmark struct{ RenderHooks struct{ Link linkHook } }
	}

	guessed     bool             // Hugo is not installed, so these are its defaults
	contentPath string           // absolute
	ignore      []*regexp.Regexp // IgnoreFiles
}

// A linkHook says whether Hugo looks up the destination of a Markdown link as a
// page, which it does by default on a multilingual site.
type linkHook struct {
	UseEmbedded   string
	EnableDefault bool // in older versions of Hugo
}

func (h linkHook) on() bool {
	return h.EnableDefault || h.UseEmbedded == "always" || h.UseEmbedded == "fallback"
}

// A mount puts a folder into Hugo's tree, such as content/fr for French.
type mount struct {
	Source, Target string
	Lang           string // in older versions of Hugo
	Sites          struct{ Matrix struct{ Languages []string } }
}

func (s *Site) readConfig(ctx context.Context, args ...string) (config, error) {
	// Without --printZero, a language with no settings is left out.
	out, _, err := s.hugo(ctx, nil, append([]string{"config", "--format", "json", "--printZero"}, args...)...)
	if err != nil && strings.Contains(err.Error(), "unknown flag") {
		return config{}, errors.New("the hugo program on the PATH is too old; install 0.157 or later (see https://gohugo.io/installation/)")
	}
	if errors.Is(err, errNoHugo) { // reading and editing still work
		return config{
			guessed: true, ContentDir: "content", PublishDir: "public", DefaultContentLanguage: "en",
			Taxonomies: map[string]string{"tag": "tags", "category": "categories"},
		}, nil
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
	c.contentPath = s.abs(c.ContentDir)
	c.Module.Mounts = slices.DeleteFunc(c.Module.Mounts, func(m mount) bool { return !strings.HasPrefix(m.Target, "content") })
	for i, m := range c.Module.Mounts {
		c.Module.Mounts[i].Source = s.abs(m.Source)
	}
	for _, pattern := range c.IgnoreFiles {
		ignore, err := regexp.Compile(pattern)
		if err != nil {
			return config{}, fmt.Errorf("the site's ignoreFiles: %w", err)
		}
		c.ignore = append(c.ignore, ignore)
	}
	return c, nil
}

// abs resolves a path in the site's settings.
func (s *Site) abs(name string) string {
	if filepath.IsAbs(name) {
		return filepath.Clean(name)
	}
	return filepath.Join(s.dir, name)
}

// within returns the path of name under dir, if it is there.
func within(dir, name string) (string, bool) {
	rest, err := filepath.Rel(dir, name)
	return filepath.ToSlash(rest), err == nil && filepath.IsLocal(rest)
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

// placeOf returns the place of a file in the content folder. It has no kind if
// Hugo does not read the file: it is in ignoreFiles, or in no language's folder.
func (c *config) placeOf(file string) (p place) {
	if c.guessed {
		return c.parsePath(file)
	}
	full, matched := filepath.Join(c.contentPath, file), 0
	for _, ignore := range c.ignore {
		for name := full; len(name) > len(c.contentPath); name = filepath.Dir(name) {
			if ignore.MatchString(name) {
				return place{}
			}
		}
	}
	for _, m := range c.Module.Mounts {
		if rest, ok := within(m.Source, full); ok && len(m.Source) > matched {
			p, matched = c.parsePath(path.Join(strings.TrimPrefix(m.Target, "content"), rest)), len(m.Source)
			p.lang = cmp.Or(p.lang, m.Lang, cmp.Or(m.Sites.Matrix.Languages...), c.DefaultContentLanguage)
		}
	}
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
