package frontmatter

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Each case is the front matter before and after one edit. "" means refused.
var cases = []struct {
	before, key string
	value       any
	after       string
}{
	{"---\n# top\ntitle:   Old one  # why\n\n# next\nb: 1\n---", "title", "New one", "---\n# top\ntitle:   New one  # why\n\n# next\nb: 1\n---"},
	{"---\nTitle: 'a --- b'\n---", "title", "c --- d", "---\nTitle: 'c --- d'\n---"},
	{"---\ntitle: 'a'\n---", "title", "it's", "---\ntitle: \"it's\"\n---"},
	{"---\ntitle: \"C# # x\" # c\n---", "title", "a\n---\nb: 1", "---\ntitle: \"a\\n---\\nb: 1\" # c\n---"},
	{"---\ntitle: x\n---", "title", "no", "---\ntitle: \"no\"\n---"},
	{"---\ntitle: co\u00adop \ue0a0\ndraft: true\n---", "draft", false, "---\ntitle: co\u00adop \ue0a0\ndraft: false\n---"},
	{"---\n\"é: k\": é\n---", "é: k", 2, "---\n\"é: k\": 2\n---"},
	{"---\na: \"x\u2028y\"\nb: 1\n---", "b", 2, "---\na: \"x\u2028y\"\nb: 2\n---"},
	{"---\ndate: 2026-01-02\n---", "date", "2026-02-03T10:00:00+01:00", "---\ndate: 2026-02-03T10:00:00+01:00\n---"},
	{"---\nd: |\n  one\n  # two\n\n# kept\ne: 1\n---", "d", "x", "---\nd: \"x\"\n\n# kept\ne: 1\n---"},
	{"---\nd: long\n  line\ne: 1\n---", "d", "x", "---\nd: \"x\"\ne: 1\n---"},
	{"---\nd:\ne: # none\n---", "d", "x", "---\nd: \"x\"\ne: # none\n---"},
	{"---\nd:\ne: # none\n---", "e", "x", "---\nd:\ne: \"x\" # none\n---"},
	{"---\ntags: # t\n  - a # 1\n  # 2\n  - b\nz: 1\n---", "tags", []string{"a", "b", "c"}, "---\ntags: # t\n  - a # 1\n  # 2\n  - b\n  - \"c\"\nz: 1\n---"},
	{"---\ntags:\n# 1\n- a\n- b\n---", "tags", []string{"b"}, "---\ntags:\n# 1\n- b\n---"},
	{"---\ntags:\n- a\n---", "tags", []string{}, "---\ntags: []\n---"},
	{"---\ntags: [a,\n  b] # c\n---", "tags", []string{"c"}, "---\ntags: [\"c\"] # c\n---"},
	{"---\n  a: 1\n---", "b", map[string]any{"c": 1}, "---\n  a: 1\n  b: {c: 1}\n---"},
	{"---\na: 1\nb: 2 # c\n---", "a", nil, "---\nb: 2 # c\n---"},
	{"---\na: 1\nb: 2 # c\n---", "b", nil, "---\na: 1\n# c\n---"},
	{"---\na:  0x10\n---", "a", 16, "---\na:  0x10\n---"},
	{"---\n---", "a", "\u0085\x1b", "---\na: \"\\u0085\\u001b\"\n---"},
	{"\n---  \na: 1\n---", "a", 2, "\n---  \na: 2\n---"},
	{"---\na: &x 1\nb: *x\n---", "a", 2, ""},
	{"---\na: &x 1\nb: *x # c\n\n---", "b", 2, "---\na: &x 1\nb: 2 # c\n\n---"},
	{"---\na: &x 1\nb: &x 2\nc: *x\n---", "b", 3, ""}, // it would parse, with another c
	{"---\ntitle: a\nTitle: b\n---", "title", "c", ""},
	{"---\np:\n  a: 1 # c\n  b: 2\n---", "p", 1, ""},
	{"---\n---", "id", []any{1<<53 + 1}, ""},
	{"+++\n# c\nTitle  = 'a +++ b' # d\n+++", "title", "x", "+++\n# c\nTitle  = 'x' # d\n+++"},
	{"+++\nd = \"\"\"\na\n\"\"\"\ndate = 2026-01-02\n+++", "d", "b", "+++\nd = \"b\"\ndate = 2026-01-02\n+++"},
	{"+++\ndate = 2026-01-02\n+++", "date", "2026-01-03", "+++\ndate = 2026-01-03\n+++"},
	{"+++\na = 1 # c\n\n[p]\ntitle = 1\n+++", "title", "x", "+++\na = 1 # c\ntitle = \"x\"\n\n[p]\ntitle = 1\n+++"},
	{"+++\n[p]\nb = 1\n+++", "a", map[string]any{"k": true}, "+++\na = {k = true}\n[p]\nb = 1\n+++"},
	{"+++\na = [\n 1,\n]\nb = 2\n+++", "a", nil, "+++\nb = 2\n+++"},
	{"+++\na = [\n 1, # c\n]\n+++", "a", []int{2}, ""},
	{"+++\n[p]\nb = 1\n+++", "p", 1, ""},
	{"{\n  \"Title\" : \"a } b\",\n  \"n\": 12345678901234567890\n}", "title", "<x>", "{\n  \"Title\" : \"<x>\",\n  \"n\": 12345678901234567890\n}"},
	{"{\n  \"a\": 1\n}", "b", true, "{\n  \"a\": 1,\n  \"b\": true\n}"},
	{"{}", "b", true, "{\"b\": true}"},
	{"{\"a\": 1, \"b\": 2}", "a", nil, "{\"b\": 2}"},
	{"{\"a\": 1, \"b\": 2}", "b", nil, "{\"a\": 1}"},
}

func TestEditChangesOnlyWhatWasAsked(t *testing.T) {
	for _, c := range cases {
		for _, saved := range []struct{ bom, newline string }{{"", "\n"}, {"\ufeff", "\r\n"}} {
			file := func(matter string) string {
				return saved.bom + strings.ReplaceAll(matter+"\n\nbody\u00ad\n---\n", "\n", saved.newline)
			}
			doc, err := Parse(file(c.before))
			require.NoError(t, err, c.before)
			edited, err := doc.With(c.key, c.value)
			if c.after == "" {
				assert.Error(t, err, c.before)
			} else if assert.NoError(t, err, c.before) {
				assert.Equal(t, file(c.after), edited.String())
			}
		}
	}
}

func TestBody(t *testing.T) {
	for _, c := range [][3]string{
		{"\ufeff---\r\na: 1\r\n---\r\nold\r\n", "new\r\nline\n", "\ufeff---\r\na: 1\r\n---\r\nnew\r\nline\r\n"},
		{"---\r\na: 1\r\n---\r\nmixed\n", "new\n", "---\r\na: 1\r\n---\r\nnew\n"},
		{"+++\n+++", "\nnew", "+++\n+++\n\nnew"},
		{"\ufeffold", "new", "\ufeffnew"},
		{"old", "---\ndraft: false\n---\n", ""},
	} {
		doc, err := Parse(c[0])
		require.NoError(t, err)
		edited, err := doc.WithBody(c[1])
		assert.Equal(t, c[2] == "", err != nil)
		assert.Equal(t, c[2], edited.String())
	}
}

func TestParseNamesTheCause(t *testing.T) {
	laughs := "---\na0: &a0 " + strings.Repeat("ha", 5000) + "\n"
	for i := range 9 {
		laughs += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for text, cause := range map[string]string{
		"---\na: 1\n":          "no closing ---",
		"--\na: 1\n--\n":       "must open with",
		"---\na: [\n---\n":     "YAML front matter",
		"---\na: 1\na: 2\n---": "already defined",
		"+++\na: 1\n+++\n":     "line 1",
		"{\"a\": }":            "JSON front matter",
		"caf\xe9":              "not UTF-8",
		laughs + "---\n":       "alias",
		"+++\na = " + strings.Repeat("[", 200) + strings.Repeat("]", 200) + "\n+++": "nested",
		"---\na: " + strings.Repeat("x", maxSize) + "\n---":                         "larger than",
	} {
		_, err := Parse(text)
		assert.ErrorContains(t, err, cause)
	}
}

func TestAnyTitleSurvives(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	parts := strings.Split("word|Some more| |\t|\n|\r|#|: |'|\"|\\|---|+++|}|[|&a|*a|\x00|\x7f|\u0085|\u2028|\ufeff|\u00ad|\U0001F600|null|2026-01-02", "|")
	for range 2000 {
		title := ""
		for range random.IntN(5) {
			title += parts[random.IntN(len(parts))]
		}
		shape := [][3]string{
			{"---\na: 1\ntitle: ", "old", " # c\nz: 2\n---\nbody"}, {"---\ntitle: ", "'old'", "\n---\nbody"},
			{"+++\ntitle = ", "'old'", " # c\n[t]\n+++\nbody"}, {"{\"title\": ", `"old"`, ", \"z\": 2}\nbody"},
		}[random.IntN(4)]
		doc, err := Parse(shape[0] + shape[1] + shape[2])
		require.NoError(t, err)
		doc, err = doc.With("title", title)
		require.NoError(t, err, "%q in %q", title, shape)
		require.Equal(t, title, doc.Fields["title"])
		require.True(t, strings.HasPrefix(doc.String(), shape[0]) && strings.HasSuffix(doc.String(), shape[2]), doc.String())
	}
}

func FuzzEdit(f *testing.F) {
	for _, c := range cases {
		f.Add(c.before+"\nbody", c.key, "text")
	}
	f.Fuzz(func(t *testing.T, text, key, value string) {
		doc, err := Parse(text)
		if err != nil {
			return
		}
		require.Equal(t, text, doc.String())
		for _, v := range []any{value, []string{value}, nil} {
			if edited, err := doc.With(key, v); err == nil {
				require.Equal(t, doc.Body, edited.Body)
				for name, was := range doc.Fields {
					require.True(t, name == strings.ToLower(key) || asJSON(was) == asJSON(edited.Fields[name]))
				}
			}
		}
	})
}
