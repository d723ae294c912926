package provenance_test

import (
	"context"
	"fmt"
	"log"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpcordon/mcpcordon"
	"github.com/mcpcordon/mcpcordon/internal/mcptest"
	"github.com/mcpcordon/mcpcordon/provenance"
)

func ExampleSet() {
	type input struct {
		Titles bool `json:"titles,omitempty"`
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "tracker", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "count", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
		func(ctx context.Context, _ *mcp.CallToolRequest, in input) (*mcp.CallToolResult, map[string]int, error) {
			if in.Titles {
				provenance.Set(ctx, "issue_untrusted")
				return nil, map[string]int{"Crash on start": 1}, nil
			}
			return nil, map[string]int{"open": 1}, nil
		})
	cordon, err := mcpcordon.New(mcpcordon.Policy{Provenance: provenance.Table{
		"count": {Label: provenance.ServerGeneratedTrusted, Reason: "counters, unless titles are asked for"},
	}})
	if err != nil {
		log.Fatal(err)
	}
	cordon.Protect(server)

	fmt.Println(provenance.Of(mcptest.Once(server, "count", `{}`, nil).Meta))
	fmt.Println(provenance.Of(mcptest.Once(server, "count", `{"titles":true}`, nil).Meta))
	// Output:
	// server_generated_trusted
	// issue_untrusted
}
