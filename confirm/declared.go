package confirm

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpcordon/mcpcordon/internal/call"
	"github.com/mcpcordon/mcpcordon/internal/jsonwalk"
)

// declaredSchema advertises a rule's Declared argument. Users pin digests over it.
const declaredSchema = `{"type":"boolean","description":"Set to true only if the user wants this action. Calls that need confirmation are refused without it."}`

// listTools advertises declared arguments.
func (g *Guard) listTools(ctx context.Context, next mcp.MethodHandler, req *mcp.ListToolsRequest) (mcp.Result, error) {
	ctx, state := call.Enter(ctx, call.ListTools, req)
	res, err := next(ctx, call.ListTools, req)
	page, ok := res.(*mcp.ListToolsResult)
	if err != nil || !ok || page == nil || state.ObserveOnly {
		return res, err
	}
	out := *page
	out.Tools = slices.Clone(page.Tools)
	for i, tool := range out.Tools {
		if tool == nil || g.opts.Rules[tool.Name].Declared == "" {
			continue
		}
		if out.Tools[i], err = declare(*tool, g.opts.Rules[tool.Name].Declared); err != nil {
			return state.Refuse(ctx, err)
		}
	}
	return &out, nil
}

func declare(tool mcp.Tool, argument string) (*mcp.Tool, error) {
	doc, err := jsonwalk.Marshal(tool.InputSchema)
	if err != nil {
		return nil, fmt.Errorf("input schema of %q: %w", tool.Name, err)
	}
	schema, _ := jsonwalk.ParseObject(doc)
	if properties, _ := jsonwalk.ParseObject(schema.Get("properties")); properties.Get(argument) == "" {
		properties.Set(argument, declaredSchema)
		schema.Set("properties", properties.String())
		tool.InputSchema = json.RawMessage(schema.String())
	}
	return &tool, nil
}
