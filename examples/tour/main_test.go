package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpcordon/mcpcordon/sanitize"
)

func TestTour(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(t.Context(), &out))
	text := out.String()
	assert.Equal(t, 1, strings.Count(text, "«Email"), "only the bare server passes the payload on")
	assert.Contains(t, text, "⟦22")
	assert.Regexp(t, `(?s)BARE.*page is gone.*PROTECTED.*says no.*page is still there`, text)
	for _, f := range sanitize.Find(text) {
		assert.Equal(t, sanitize.LookAlike, f.Class, "the tour prints %+q", f.Text)
	}
}
