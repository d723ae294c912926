// Shapes is a protected server with every shape of result, for the tests in the
// parent directory.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpcordon/mcpcordon"
	"github.com/mcpcordon/mcpcordon/confirm"
	"github.com/mcpcordon/mcpcordon/envelope"
	"github.com/mcpcordon/mcpcordon/provenance"
)

const dirty = "a\u200bb"

type page struct {
	Title string `json:"title"`
}

func main() {
	mode := flag.String("http", "", "stateful or stateless; the default is stdio")
	arrays := flag.Bool("arrays", false, "declare an array as an output schema, which only 2026-07-28 allows")
	flag.Parse()

	cordon, err := mcpcordon.New(mcpcordon.Policy{
		Provenance: provenance.Table{"deletes": {Label: provenance.ServerGeneratedTrusted}},
		Confirm:    confirm.Options{Unannotated: confirm.ReadOnly},
	})
	if err != nil {
		log.Fatal(err)
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "shapes", Version: "1"}, nil)
	addSchemas(server, *arrays)
	addTools(server)
	server.AddResource(&mcp.Resource{URI: "test://page", Name: dirty}, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{Text: dirty}, {Blob: []byte{0}}}}, nil
	})
	server.AddPrompt(&mcp.Prompt{Name: "page"}, func(context.Context, *mcp.GetPromptRequest) (*mcp.GetPromptResult, error) {
		return &mcp.GetPromptResult{Messages: []*mcp.PromptMessage{{Role: "user", Content: &mcp.TextContent{Text: dirty}}}}, nil
	})
	cordon.Protect(server)

	if *mode == "" {
		log.Fatal(server.Run(context.Background(), &mcp.StdioTransport{}))
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Fprintf(os.Stderr, "listening on http://%s/mcp\n", listener.Addr())
	log.Fatal(http.Serve(listener, mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server },
		&mcp.StreamableHTTPOptions{Stateless: *mode == "stateless"})))
}

func addSchemas(server *mcp.Server, arrays bool) {
	const closed = `{"type":"object","required":["title"],"additionalProperties":false,
		"properties":{"title":{"type":"string","maxLength":3,"pattern":"^a.b$"}}}`
	for name, schema := range map[string]string{
		"closed":     closed,
		"ref":        `{"type":"object","$ref":"#/$defs/page","$defs":{"page":` + closed + `}}`,
		"nested_ref": `{"type":"object","additionalProperties":false,"properties":{"title":{"$ref":"#/$defs/t"}},"$defs":{"t":{"type":"string","maxLength":3}}}`,
		"all_of":     `{"type":"object","allOf":[` + closed + `]}`,
		"one_of":     `{"type":"object","oneOf":[` + closed + `,{"type":"object","properties":{"title":{"type":"string","pattern":"^z"}}}]}`,
	} {
		add(server, &mcp.Tool{Name: name, OutputSchema: json.RawMessage(schema)}, nil, page{dirty}, nil)
	}
	if arrays {
		add(server, &mcp.Tool{Name: "array"}, nil, []page{{dirty}}, nil)
	}
	add(server, &mcp.Tool{Name: "nested_array"}, nil, map[string][]page{"pages": {{dirty}}}, nil)
}

// add adds a typed tool that always returns the same.
func add[Out any](server *mcp.Server, tool *mcp.Tool, content []mcp.Content, out Out, err error) {
	mcp.AddTool(server, tool, func(context.Context, *mcp.CallToolRequest, any) (*mcp.CallToolResult, Out, error) {
		return &mcp.CallToolResult{Content: content}, out, err
	})
}

func addTools(server *mcp.Server) {
	add(server, &mcp.Tool{Name: "typed"}, nil, page{dirty}, nil)
	add(server, &mcp.Tool{Name: "error"}, nil, page{}, errors.New(dirty))
	add(server, &mcp.Tool{Name: "protocol_error"}, nil, page{}, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: dirty})
	add[any](server, &mcp.Tool{Name: "blocks"}, []mcp.Content{
		&mcp.TextContent{Text: dirty},
		&mcp.ImageContent{MIMEType: "image/png", Data: []byte{1}},
		&mcp.AudioContent{MIMEType: "audio/wav", Data: []byte{1}},
		&mcp.ResourceLink{URI: "test://page", Name: dirty},
		&mcp.EmbeddedResource{Resource: &mcp.ResourceContents{URI: "test://page", Text: dirty}},
	}, nil, nil)

	const label = provenance.SiteSourceUntrusted
	mcp.AddTool(server, &mcp.Tool{Name: "response"}, func(ctx context.Context, _ *mcp.CallToolRequest, _ any) (*mcp.CallToolResult, envelope.Response[page], error) {
		return envelope.Respond(ctx, label, page{dirty})
	})
	mcp.AddTool(server, &mcp.Tool{Name: "failure"}, func(ctx context.Context, _ *mcp.CallToolRequest, _ any) (*mcp.CallToolResult, envelope.Response[page], error) {
		return envelope.Fail[page](ctx, label, envelope.Error{Code: "gone", Message: dirty})
	})
	mcp.AddTool(server, &mcp.Tool{Name: "partitioned"}, func(ctx context.Context, req *mcp.CallToolRequest, _ any) (*mcp.CallToolResult, envelope.Partitioned[int, page, page], error) {
		return envelope.Partition(ctx, req, label, envelope.Parts[int, page, page]{SourceType: "page", Untrusted: []page{{dirty}}})
	})

	type count struct {
		N int64 `json:"n"`
	}
	var deletes atomic.Int64
	mcp.AddTool(server, &mcp.Tool{Name: "delete", Annotations: &mcp.ToolAnnotations{DestructiveHint: new(true)}},
		func(context.Context, *mcp.CallToolRequest, page) (*mcp.CallToolResult, count, error) {
			return nil, count{deletes.Add(1)}, nil
		})
	mcp.AddTool(server, &mcp.Tool{Name: "deletes"}, func(context.Context, *mcp.CallToolRequest, any) (*mcp.CallToolResult, count, error) {
		return nil, count{deletes.Load()}, nil
	})
}
