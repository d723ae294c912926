package envelope_test

import (
	"context"
	"encoding/json"
	"log/slog"
	"os"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/mcpcordon/mcpcordon/envelope"
	"github.com/mcpcordon/mcpcordon/internal/mcptest"
	"github.com/mcpcordon/mcpcordon/provenance"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	os.Exit(m.Run())
}

const (
	trusted = provenance.ServerGeneratedTrusted
	source  = provenance.SiteSourceUntrusted
	// payload is "hi" in tag characters.
	payload = "\U000E0068\U000E0069"
)

func wrap(t testing.TB, server *mcp.Server, table provenance.Table) *mcp.Server {
	receiving, sending, err := envelope.Middleware(table)
	require.NoError(t, err)
	server.AddReceivingMiddleware(receiving)
	server.AddSendingMiddleware(sending)
	return server
}

func connect(t testing.TB, server *mcp.Server, table provenance.Table) *mcp.ClientSession {
	return mcptest.Connect(t, wrap(t, server, table), mcptest.Modern, nil)
}

var anyObject = json.RawMessage(`{"type":"object"}`)

func addRaw(server *mcp.Server, name string, handler mcp.ToolHandler) {
	server.AddTool(&mcp.Tool{Name: name, InputSchema: anyObject}, handler)
}

func returning(res *mcp.CallToolResult) mcp.ToolHandler {
	return func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) { return res, nil }
}

func textResult(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

func structuredResult(doc string) *mcp.CallToolResult {
	res := textResult(doc)
	res.StructuredContent = json.RawMessage(doc)
	return res
}

// deliver returns what a client receives from a tool with entry that returns res.
func deliver(t testing.TB, entry provenance.Entry, res *mcp.CallToolResult) *mcp.CallToolResult {
	server := mcptest.NewServer(nil)
	addRaw(server, "tool", returning(res))
	return mcptest.Call(t, connect(t, server, provenance.Table{"tool": entry}), "tool", `{}`)
}

func lastText(res *mcp.CallToolResult) string {
	return res.Content[len(res.Content)-1].(*mcp.TextContent).Text
}

// A desk is a protected server with a tool that returns a given result, and one
// that keeps its arguments.
type desk struct {
	session *mcp.ClientSession
	result  *mcp.CallToolResult
	stored  json.RawMessage
}

func newDesk(t testing.TB, entry provenance.Entry) *desk {
	d := &desk{}
	server := mcptest.NewServer(nil)
	addRaw(server, "read", func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) { return d.result, nil })
	addRaw(server, "write", func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		d.stored = req.Params.Arguments
		return textResult("ok"), nil
	})
	d.session = connect(t, server, provenance.Table{"read": entry})
	return d
}

func (d *desk) read(t testing.TB, res *mcp.CallToolResult) *mcp.CallToolResult {
	d.result = res
	return mcptest.Call(t, d.session, "read", `{}`)
}

// write passes value back and returns it as stored, or the refusal.
func (d *desk) write(t testing.TB, value any) (stored json.RawMessage, refusal string) {
	d.stored = nil
	res := mcptest.Call(t, d.session, "write", mcptest.JSON(t, map[string]any{"value": value}))
	if res.IsError {
		require.Nil(t, d.stored, "a refused call ran")
		return nil, mcptest.Text(t, res)
	}
	var arguments struct{ Value json.RawMessage }
	require.NoError(t, json.Unmarshal(d.stored, &arguments))
	return arguments.Value, ""
}
