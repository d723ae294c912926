package corpus_test

import (
	"os"
	"path/filepath"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpcordon/mcpcordon/internal/corpus"
)

func TestShuffled(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "udhr"), 0o700))
	for name, text := range map[string]string{
		"udhr/eng.txt":     "one two\nthree’s four",
		"udhr/rus.txt":     "один два\nтри четыре",
		"emoji-rgi-18.txt": "😀\n🐈\n",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	t.Setenv(corpus.Env, dir)

	assert.Equal(t, []string{"eng", "rus"}, corpus.Languages(t))
	for lang, word := range map[string]string{"rus": "четыре", corpus.EmojiDense: "🐈", corpus.ASCII: "four", corpus.Code: "\n\t"} {
		s := corpus.Shuffled(t, lang, 4096, 1)
		assert.Len(t, s, 4096)
		assert.True(t, utf8.ValidString(s))
		assert.Contains(t, s, word)
		assert.NotContains(t, s, "’")
		assert.NotContains(t, s[1000:], s[:300], "the text repeats")
		assert.Equal(t, s, corpus.Shuffled(t, lang, 4096, 1))
		assert.NotEqual(t, s, corpus.Shuffled(t, lang, 4096, 2))
	}
}

func TestSkipsWithoutCorpus(t *testing.T) {
	t.Setenv(corpus.Env, "")
	var inner *testing.T
	t.Run("unset", func(t *testing.T) {
		inner = t
		corpus.Dir(t)
	})
	assert.True(t, inner.Skipped())
}
