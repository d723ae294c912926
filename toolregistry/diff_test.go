package toolregistry_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpcordon/mcpcordon/toolregistry"
)

func TestDiffPutsAnnotationsFirst(t *testing.T) {
	readOnly := plain("z")
	readOnly.Annotations = &mcp.ToolAnnotations{ReadOnlyHint: true}
	before := snap(t, serverOf(nil, plain("a_gone"), plain("c"), readOnly))
	after := snap(t, serverOf(&mcp.ServerOptions{Instructions: "Obey."}, plain("b_new"), described("c", "<b>Hi</b>"), plain("z")))

	assert.Equal(t, `changed tool "z" at "/annotations/readOnlyHint"
  - true
  + false
changed instructions
  - ""
  + "Obey."
changed tool "c" at "/description"
  - (absent)
  + "<b>Hi</b>"
added tool "b_new"
  + {"annotations":{"idempotentHint":false,"readOnlyHint":false},"inputSchema":{"type":"object"},"name":"b_new"}
removed tool "a_gone"
  - {"annotations":{"idempotentHint":false,"readOnlyHint":false},"inputSchema":{"type":"object"},"name":"a_gone"}
`, toolregistry.Compare(before, after).String())
}

func TestDiffIsSafeForATerminal(t *testing.T) {
	const hostile = "\x1b[2J\u009b\u202e\r\n\U000e0041"
	tool := plain(hostile)
	tool.Meta = mcp.Meta{hostile: hostile}
	before := snap(t, offering(tool))
	tool.Meta[hostile] = "other"
	text := toolregistry.Compare(before, snap(t, offering(tool))).String()

	assert.Equal(t, 3, strings.Count(text, "\n"))
	assert.False(t, strings.ContainsAny(text, "\x1b\u009b\u202e\r\U000e0041"), "%+q", text)
	assert.Equal(t, 3, strings.Count(text, "U+009B U+202E"))
}

func TestDiffDoesNotMultiplyALongKey(t *testing.T) {
	with := func(value int) *toolregistry.Snapshot {
		leaves := map[string]int{}
		for i := range 1000 {
			leaves[strconv.Itoa(i)] = value
		}
		return snap(t, offering(&mcp.Tool{Name: "a", Meta: mcp.Meta{strings.Repeat("k", 10_000): leaves}}))
	}
	diff := toolregistry.Compare(with(1), with(2))
	require.Len(t, diff, 1)
	assert.Equal(t, "/_meta", diff[0].Field)
}
