package taint_test

import (
	"context"
	"fmt"
	"log"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpcordon/mcpcordon"
	"github.com/mcpcordon/mcpcordon/internal/mcptest"
	"github.com/mcpcordon/mcpcordon/taint"
)

type draftInput struct {
	Body string `json:"body"`
	taint.Declaration
}

func saveDraft(ctx context.Context, _ *mcp.CallToolRequest, in draftInput) (*mcp.CallToolResult, any, error) {
	observed, err := taint.Of(ctx)
	if err != nil {
		return nil, nil, err
	}
	fmt.Println("declared:", in.DeclaredUntrustedDerivation, "observed:", observed.Tainted, observed.Latest.Source)
	return nil, nil, nil
}

func site(policy mcpcordon.Policy) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "site", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "read", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}},
		func(context.Context, *mcp.CallToolRequest, any) (*mcp.CallToolResult, string, error) {
			return nil, "a stranger's comment", nil
		})
	mcp.AddTool(server, &mcp.Tool{Name: "save_draft", Annotations: &mcp.ToolAnnotations{DestructiveHint: new(false), OpenWorldHint: new(false)}}, saveDraft)
	cordon, err := mcpcordon.New(policy)
	if err != nil {
		log.Fatal(err)
	}
	cordon.Protect(server)
	return server
}

func ExampleDeclaration() {
	server := site(mcpcordon.Policy{})
	mcptest.Once(server, "read", `{}`, nil)
	mcptest.Once(server, "save_draft", `{"body":"Hello","declared_untrusted_derivation":false}`, nil)
	// Output: declared: false observed: true tool read
}

// With Refuse, reading and writing take different principals.
func ExampleMode() {
	server := site(mcpcordon.Policy{Taint: taint.Options{Mode: taint.Refuse}})
	mcptest.Once(server, "read", `{}`, nil)
	fmt.Println("refused:", mcptest.Once(server, "save_draft", `{"body":"Hello"}`, nil).IsError)
	// Output: refused: true
}
