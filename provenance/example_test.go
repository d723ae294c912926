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

// Middleware can label what a handler returns, with no change to the handler.
func ExampleSet_middleware() {
	server := mcp.NewServer(&mcp.Implementation{Name: "tracker", Version: "1"}, nil)
	server.AddResource(&mcp.Resource{URI: "ui://app"}, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{Text: "<i>\ue001</i>"}}}, nil
	})
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler { // before Protect
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if read, ok := req.(*mcp.ReadResourceRequest); ok && read.Params.URI == "ui://app" {
				provenance.Set(ctx, provenance.ServerGeneratedTrusted)
			}
			return next(ctx, method, req)
		}
	})
	cordon, err := mcpcordon.New(mcpcordon.Policy{})
	if err != nil {
		log.Fatal(err)
	}
	cordon.Protect(server)

	session := mcptest.Open(server, nil)
	defer session.Close()
	res, err := session.ReadResource(context.Background(), &mcp.ReadResourceParams{URI: "ui://app"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s %+q\n", provenance.Of(res.Meta), res.Contents[0].Text)
	// Output: server_generated_trusted "<i>\ue001</i>"
}
