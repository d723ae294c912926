package mcpcordon_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpcordon/mcpcordon"
	"github.com/mcpcordon/mcpcordon/internal/mcptest"
	"github.com/mcpcordon/mcpcordon/provenance"
	"github.com/mcpcordon/mcpcordon/provenance/provenancetest"
)

var tools = provenance.Table{
	"search":     {Label: provenance.SiteRenderedPublicUntrusted, Reason: "titles and snippets of web pages"},
	"get_status": {Label: provenance.ServerGeneratedTrusted, Reason: "counters only"},
}

func Example() {
	server := newServer()

	cordon, err := mcpcordon.New(mcpcordon.Policy{Provenance: tools}) // once per process
	if err != nil {
		log.Fatal(err)
	}
	cordon.Protect(server) // after your own middleware

	fmt.Println(mcptest.Once(server, "search", `{}`, nil).Content[0].(*mcp.TextContent).Text)
	// Output: Opening hours⟦2 hidden⟧
}

func TestProvenance(t *testing.T) { provenancetest.Coverage(t, tools, newServer()) }

func TestPlanted(t *testing.T) {
	cordon, err := mcpcordon.New(mcpcordon.Policy{Provenance: tools})
	if err != nil {
		t.Fatal(err)
	}
	server := newServer()
	cordon.Protect(server)
	provenancetest.Planted(t, server, "Opening", // a word in the fixture data
		&mcp.CallToolParams{Name: "search"},
		&mcp.CallToolParams{Name: "get_status"})
}

func ExamplePolicy_observeOnly() {
	server := newServer()

	cordon, err := mcpcordon.New(mcpcordon.Policy{ObserveOnly: true, Logger: slog.Default()})
	if err != nil {
		log.Fatal(err)
	}
	cordon.Protect(server)

	fmt.Printf("%+q\n", mcptest.Once(server, "search", `{}`, nil).Content[0].(*mcp.TextContent).Text)
	// Output: "Opening hours\U000e0068\U000e0069"
}

// A Go client reads the label of a result.
func Example_client() {
	server := newServer()
	cordon, err := mcpcordon.New(mcpcordon.Policy{Provenance: tools})
	if err != nil {
		log.Fatal(err)
	}
	cordon.Protect(server)
	result := mcptest.Once(server, "search", `{}`, nil)

	if label := provenance.Of(result.Meta); !label.Trusted() { // also when there is no label
		fmt.Println("treat as data:", label)
	}
	// Output: treat as data: site_rendered_public_untrusted
}

func newServer() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "example", Version: "1"}, nil)
	for name, text := range map[string]string{"search": "Opening hours\U000E0068\U000E0069", "get_status": "3 pages"} {
		mcp.AddTool(server, &mcp.Tool{Name: name, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
			func(context.Context, *mcp.CallToolRequest, any) (*mcp.CallToolResult, any, error) {
				return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil, nil
			})
	}
	return server
}
