package envelope_test

import (
	"encoding/json"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"

	"github.com/mcpcordon/mcpcordon/internal/mcptest"
	"github.com/mcpcordon/mcpcordon/provenance"
)

func TestOversizedResultsAreRefusedInLittleMemory(t *testing.T) {
	large := `"` + strings.Repeat("a", 64<<20) + `"`
	deep := strings.Repeat("[", 16<<20)
	block := &mcp.TextContent{Text: large[1 : 8<<20]}
	for name, res := range map[string]*mcp.CallToolResult{
		"text":            textResult(large),
		"structured":      {StructuredContent: json.RawMessage(large)},
		"500 GiB in sum":  {Content: slices.Repeat([]mcp.Content{block}, 64<<10)},
		"deep structured": structuredResult(deep),
	} {
		d := newDesk(t, provenance.Entry{Label: source})
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		got := d.read(t, res)
		runtime.ReadMemStats(&after)
		assert.Contains(t, mcptest.Text(t, got), "was withheld", name)
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(8<<20), name)
	}
}
