package confirm_test

import (
	"context"
	"fmt"
	"log"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpcordon/mcpcordon"
	"github.com/mcpcordon/mcpcordon/confirm"
	"github.com/mcpcordon/mcpcordon/internal/mcptest"
)

type deleteInput struct {
	Slug   string `json:"slug"`
	DryRun bool   `json:"dry_run,omitempty"`
}

var revisions = map[string]string{"posts/hello": "r7"}

var rules = map[string]confirm.Rule{
	"fetch_url": {Effect: confirm.Outward}, // read-only, but a URL can carry data out
	"delete_page": {
		EffectFor: func(_ context.Context, call confirm.Call) (confirm.Effect, error) {
			var in deleteInput
			if err := call.Decode(&in); err != nil || !in.DryRun {
				return confirm.Destructive, err
			}
			return confirm.ReadOnly, nil
		},
		Preview: func(_ context.Context, call confirm.Call) (confirm.Preview, error) {
			var in deleteInput
			err := call.Decode(&in)
			return confirm.Preview{Text: "deletes " + in.Slug, Fingerprint: revisions[in.Slug]}, err
		},
	},
}

// declining is a client whose user reads each prompt and says no.
var declining = &mcp.ClientOptions{ElicitationHandler: func(_ context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
	fmt.Println(req.Params.Message)
	return &mcp.ElicitResult{Action: "decline"}, nil
}}

func ExampleRule() {
	server := mcp.NewServer(&mcp.Implementation{Name: "site", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "delete_page"}, func(_ context.Context, _ *mcp.CallToolRequest, in deleteInput) (*mcp.CallToolResult, any, error) {
		fmt.Println("\nthe handler ran, with dry_run", in.DryRun)
		return nil, nil, nil
	})
	cordon, err := mcpcordon.New(mcpcordon.Policy{Confirm: confirm.Options{Rules: rules}})
	if err != nil {
		log.Fatal(err)
	}
	cordon.Protect(server)

	mcptest.Once(server, "delete_page", `{"slug":"posts/hello"}`, declining)
	mcptest.Once(server, "delete_page", `{"slug":"posts/hello","dry_run":true}`, declining)
	// Output:
	// Run the tool "delete_page" once? It can change or delete data.
	//
	// This server has no record of sending the agent untrusted content.
	//
	// Preview, from the server:
	//
	//     | deletes posts/hello
	//
	// Arguments, from the agent:
	//
	//     | "slug": "posts/hello"
	//
	// the handler ran, with dry_run true
}

func purge(ctx context.Context, _ *mcp.CallToolRequest, _ any) (*mcp.CallToolResult, any, error) {
	if err := confirm.Ask(ctx, confirm.Preview{Text: fmt.Sprintf("deletes %d page(s)", len(revisions))}); err != nil {
		return nil, nil, err // before any side effect
	}
	clear(revisions)
	return nil, nil, nil
}

func ExampleAsk() {
	server := mcp.NewServer(&mcp.Implementation{Name: "site", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "purge", Annotations: &mcp.ToolAnnotations{DestructiveHint: new(true)}}, purge)
	cordon, err := mcpcordon.New(mcpcordon.Policy{Confirm: confirm.Options{Rules: map[string]confirm.Rule{"purge": {AsksItself: true}}}})
	if err != nil {
		log.Fatal(err)
	}
	cordon.Protect(server)

	fmt.Println(mcptest.Once(server, "purge", `{}`, declining).Content[0].(*mcp.TextContent).Text)
	// Output:
	// Run the tool "purge" once? It can change or delete data.
	//
	// This server has no record of sending the agent untrusted content.
	//
	// Preview, from the server:
	//
	//     | deletes 1 page(s)
	//
	// There are no arguments.
	// mcpcordon: the call was not run: the person did not approve it.
}
