package toolregistry_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpcordon/mcpcordon/toolregistry"
)

func notesServer() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "notes", Version: "1"}, nil)
	setSearch(server, true)
	return server
}

func setSearch(server *mcp.Server, readOnly bool) {
	server.AddTool(&mcp.Tool{
		Name:        "search",
		Description: "Search the notes.",
		InputSchema: map[string]any{"type": "object"},
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: readOnly},
	}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return &mcp.CallToolResult{}, nil
	})
}

func newClient() *mcp.Client {
	return mcp.NewClient(&mcp.Implementation{Name: "agent", Version: "1"}, nil)
}

func connect(ctx context.Context, client *mcp.Client, server *mcp.Server) *mcp.ClientSession {
	serverEnd, clientEnd := mcp.NewInMemoryTransports()
	must(server.Connect(ctx, serverEnd, nil))
	return must(client.Connect(ctx, clientEnd, nil))
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func ExampleFromServer() {
	ctx, server := context.Background(), notesServer()

	snapshot, err := toolregistry.FromServer(ctx, server)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(snapshot.Digest())
	// Output: sha256:a8f48c0532e813fa26f09680faa67e176a0cbcdfabf45951f52741f23a47ce26
}

func ExampleFromSession() {
	ctx := context.Background()
	session := connect(ctx, newClient(), notesServer())
	defer session.Close()

	snapshot, err := toolregistry.FromSession(ctx, session)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(snapshot.Digest())
	// Output: sha256:a8f48c0532e813fa26f09680faa67e176a0cbcdfabf45951f52741f23a47ce26
}

func ExampleCompare() {
	ctx, server := context.Background(), notesServer()
	before := must(toolregistry.FromServer(ctx, server))
	setSearch(server, false)
	after := must(toolregistry.FromServer(ctx, server))

	fmt.Print(toolregistry.Compare(before, after))
	// Output:
	// changed tool "search" at "/annotations/readOnlyHint"
	//   - true
	//   + false
}

func ExampleSnapshot_WriteLock() {
	dir := must(os.MkdirTemp("", "example"))
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, "notes.lock")
	snapshot := must(toolregistry.FromServer(context.Background(), notesServer()))

	if err := snapshot.WriteLock(path); err != nil {
		log.Fatal(err)
	}
	fmt.Println(must(toolregistry.ReadLock(path)).Digest() == snapshot.Digest())
	// Output: true
}

func ExampleNewPin() {
	ctx, client, server := context.Background(), newClient(), notesServer()

	approved, err := toolregistry.ReadLock("testdata/notes.lock")
	if err != nil {
		log.Fatal(err)
	}
	pin := toolregistry.NewPin(approved, &toolregistry.PinOptions{
		OnChange: func(_ context.Context, _ *toolregistry.Snapshot, diff toolregistry.Diff) {
			fmt.Print(diff)
		},
	})
	client.AddSendingMiddleware(pin.Middleware) // before client.Connect

	session := connect(ctx, client, server)
	defer session.Close()
	setSearch(server, false)
	_, err = session.CallTool(ctx, &mcp.CallToolParams{Name: "search"})
	fmt.Println(errors.Is(err, toolregistry.ErrNotApproved))
	// Output:
	// changed tool "search" at "/annotations/readOnlyHint"
	//   - true
	//   + false
	// true
}

func ExamplePin_Renew() {
	ctx, client, server := context.Background(), newClient(), notesServer()
	pin := toolregistry.PinOnFirstUse(nil)
	client.AddSendingMiddleware(pin.Middleware)
	session := connect(ctx, client, server)
	defer session.Close()
	must(session.ListTools(ctx, nil))
	setSearch(server, false)
	personApproves := func(toolregistry.Diff) bool { return true }

	current, err := toolregistry.FromSession(ctx, session)
	if err != nil {
		log.Fatal(err)
	}
	if personApproves(toolregistry.Compare(pin.Approved(), current)) {
		pin.Renew(current)
	}

	fmt.Println(len(must(session.ListTools(ctx, nil)).Tools))
	// Output: 1
}

type capabilities struct {
	Digest string `json:"tool_registry_digest"`
}

func ExampleForCaller() {
	ctx, server := context.Background(), notesServer()
	server.AddReceivingMiddleware(toolregistry.Middleware) // or cordon.Protect(server)

	tool := &mcp.Tool{Name: "get_capabilities", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}
	mcp.AddTool(server, tool, func(ctx context.Context, _ *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, capabilities, error) {
		snapshot, err := toolregistry.ForCaller(ctx)
		if err != nil {
			return nil, capabilities{}, err
		}
		return nil, capabilities{Digest: snapshot.Digest()}, nil
	})

	session := connect(ctx, newClient(), server)
	defer session.Close()
	reported := must(session.CallTool(ctx, &mcp.CallToolParams{Name: "get_capabilities"})).StructuredContent.(map[string]any)
	fmt.Println(reported["tool_registry_digest"] == must(toolregistry.FromSession(ctx, session)).Digest())
	// Output: true
}

func ExampleForCallerOn() {
	ctx, full := context.Background(), notesServer()

	// This server stands for one that was built for a single request.
	server := mcp.NewServer(&mcp.Implementation{Name: "notes", Version: "1"}, nil)
	server.AddReceivingMiddleware(toolregistry.Middleware)
	mcp.AddTool(server, &mcp.Tool{Name: "get_capabilities"}, func(ctx context.Context, _ *mcp.CallToolRequest, _ struct{}) (*mcp.CallToolResult, capabilities, error) {
		snapshot, err := toolregistry.ForCallerOn(ctx, full)
		if err != nil {
			return nil, capabilities{}, err
		}
		return nil, capabilities{Digest: snapshot.Digest()}, nil
	})

	session := connect(ctx, newClient(), server)
	defer session.Close()
	reported := must(session.CallTool(ctx, &mcp.CallToolParams{Name: "get_capabilities"})).StructuredContent.(map[string]any)
	fmt.Println(reported["tool_registry_digest"])
	// Output: sha256:a8f48c0532e813fa26f09680faa67e176a0cbcdfabf45951f52741f23a47ce26
}
