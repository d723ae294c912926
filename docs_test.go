package mcpcordon

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// manual returns the Markdown files of the manual by path, and all Go source.
func manual(t *testing.T) (pages map[string]string, source string) {
	if _, err := os.Stat("examples"); err != nil {
		t.Skip("needs the whole repository, not only this module")
	}
	pages = map[string]string{}
	require.NoError(t, filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if name := entry.Name(); name == "node_modules" || name == "testdata" || path != "." && name[0] == '.' && entry.IsDir() {
			return filepath.SkipDir
		}
		isPage := filepath.Ext(path) == ".md" && (entry.Name() == "README.md" || filepath.Dir(path) == "." || filepath.Dir(path) == "docs")
		if !isPage && filepath.Ext(path) != ".go" {
			return nil
		}
		data, err := os.ReadFile(path)
		if isPage {
			pages[path] = string(data)
		} else {
			source += string(data)
		}
		return err
	}))
	return pages, source
}

func eachMatch(t *testing.T, pages map[string]string, pattern string, check func(page, match string)) {
	found := 0
	for page, text := range pages {
		for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
			found++
			check(page, match[1])
		}
	}
	assert.NotZero(t, found)
}

func TestGoSnippetsAreCompiled(t *testing.T) {
	squeeze := func(s string) string { return strings.Join(strings.Fields(s), " ") }
	pages, source := manual(t)
	source = squeeze(source)
	eachMatch(t, pages, "(?s)```go\r?\n(.*?)```", func(page, snippet string) {
		assert.True(t, strings.Contains(source, squeeze(snippet)), "%s: no Go file has this snippet:\n%s", page, snippet)
	})
}

func TestNamedTestsExist(t *testing.T) {
	pages, source := manual(t)
	eachMatch(t, pages, "`((?:Test|Fuzz|Benchmark)[A-Z]\\w+)`", func(page, name string) {
		assert.True(t, strings.Contains(source, "func "+name+"("), "%s names %s", page, name)
	})
}

func TestLinksLeadSomewhere(t *testing.T) {
	pages, _ := manual(t)
	eachMatch(t, pages, `\]\(([^):#]+)[)#]`, func(page, target string) {
		_, err := os.Stat(filepath.Join(filepath.Dir(page), target))
		assert.NoError(t, err, page)
	})
}
