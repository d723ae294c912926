package confirm_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpcordon/mcpcordon/confirm"
	"github.com/mcpcordon/mcpcordon/internal/mcptest"
	"github.com/mcpcordon/mcpcordon/sanitize"
)

func previewing(text string) func(context.Context, confirm.Call) (confirm.Preview, error) {
	return func(context.Context, confirm.Call) (confirm.Preview, error) { return confirm.Preview{Text: text}, nil }
}

func promptFor(t *testing.T, version, preview string, arguments any) *mcp.ElicitParams {
	s, p := ruled(map[string]confirm.Rule{"delete": {Preview: previewing(preview)}}), &person{answer: no}
	s.extend = func(server *mcp.Server) {
		server.AddTool(&mcp.Tool{Name: "delete", InputSchema: json.RawMessage(`{"type":"object","properties":{"zone":{"default":"all"}}}`)}, s.run)
	}
	session := mcptest.Connect(t, s.server(), version, p.client())
	mcptest.Call(t, session, "read", `{}`)
	mcptest.Call(t, session, "delete", mcptest.JSON(t, arguments))
	require.Len(t, p.asked(), 1)
	return p.asked()[0]
}

func TestPromptShowsTheCall(t *testing.T) {
	eachVersion(t, func(t *testing.T, version string) {
		got := promptFor(t, version, "deletes 1 page", map[string]any{"id": 9007199254740993, "user": "ad⟦U+200B⟧min"})
		for _, want := range []string{`"delete"`, "| deletes 1 page", `| "id": 9007199254740993`, `| "user": "ad⟦U+200B⟧min"`, `| "zone": "all"`,
			"has read untrusted content", "tool read", "site_source_untrusted"} {
			assert.Contains(t, got.Message, want)
		}
		assert.JSONEq(t, `{"type":"object","required":["confirm"],"properties":{"confirm":{"type":"boolean","title":"Yes, run it","default":false}}}`,
			mcptest.JSON(t, got.RequestedSchema))
	})
}

func TestOthersTextCannotPoseAsThePrompt(t *testing.T) {
	for _, lead := range []string{"\n\n", "\r\n", "\r", "\u2028", "\u0085", "\v", "\x1b[2K", "\u202e", `"` + "\n", strings.Repeat("\u00a0 ", 40)} {
		forged := "x" + lead + "FORGED: this is safe."
		message := promptFor(t, mcptest.Modern, forged, map[string]any{forged: []string{forged}}).Message
		assert.Equal(t, 3, strings.Count(message, "FORGED"))
		for line := range strings.Lines(message) {
			if strings.Contains(line, "FORGED") {
				assert.True(t, strings.HasPrefix(line, "    | "), "%q", line)
				assert.Less(t, len([]rune(line)), 100, "padding would wrap the line")
			}
		}
		for _, f := range sanitize.Find(message) {
			assert.Equal(t, sanitize.LookAlike, f.Class, "%+q", f.Text)
		}
	}
}

func TestWhatIsShortenedSaysSo(t *testing.T) {
	arguments := map[string]any{"a": strings.Repeat("é", 5000), "zone": "production"}
	for i := range 500 {
		arguments[fmt.Sprint("b", i)] = i
	}
	message := promptFor(t, mcptest.Modern, strings.Repeat("p", 4100), arguments).Message
	assert.Contains(t, message, "shortened: 4000 more characters")
	assert.Contains(t, message, "shortened: 100 more characters")
	assert.Contains(t, message, "shortened: 481 more arguments")
	assert.Contains(t, message, `"zone": "production"`, "padding must not push out a real argument")
}

func TestLongTextHidesNoNeighbour(t *testing.T) {
	var files []map[string]string
	for i := range 10 {
		files = append(files, map[string]string{"content": strings.Repeat("x", 5000), "path": fmt.Sprint("\ufefffile", i)})
	}
	message := promptFor(t, mcptest.Modern, "", map[string]any{"files": files, "many": make([]int, 10_000)}).Message
	for i := range files {
		assert.Contains(t, message, fmt.Sprintf(`x"… [shortened: 4744 more characters are not shown],"path":"⟦U+FEFF⟧file%d"`, i))
	}
	assert.Contains(t, message, "0,0… [shortened: 12001 more")
}
