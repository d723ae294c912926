package call

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const maxPages = 100_000

type lookupKey struct{}

// IsLookup reports whether req is the listing that Tool asked for, which needs
// the server's own definitions and none of the library's additions.
func IsLookup(ctx context.Context, req mcp.Request) bool {
	return ctx.Value(lookupKey{}) == req
}

// Tool returns the definition of the tool that req calls, or nil if the caller
// cannot list it. The SDK tells middleware nothing when tools change, so each
// call lists them once, with the caller's own credentials.
func (s *State) Tool(ctx context.Context, next mcp.MethodHandler, req *mcp.CallToolRequest) (*mcp.Tool, error) {
	if s.lookedUp {
		return s.tool, nil
	}
	cursor := ""
	for range maxPages {
		list := &mcp.ListToolsRequest{
			Session: req.Session, Extra: req.Extra, ID: req.ID,
			Params: &mcp.ListToolsParams{Meta: maps.Clone(req.Params.Meta), Cursor: cursor},
		}
		res, err := next(context.WithValue(ctx, lookupKey{}, list), ListTools, list)
		if err != nil {
			return nil, lookupFailed(err)
		}
		page, ok := res.(*mcp.ListToolsResult)
		if !ok || page == nil {
			return nil, lookupFailed(fmt.Errorf("got a %T", res))
		}
		s.tool = find(page.Tools, req.Params.Name)
		if cursor = page.NextCursor; s.tool != nil || cursor == "" {
			s.lookedUp = true
			return s.tool, nil
		}
	}
	return nil, lookupFailed(errors.New("the pages do not end"))
}

// find returns the named tool, or nil. The SDK lists tools in order of name, but
// middleware may have changed that.
func find(tools []*mcp.Tool, name string) *mcp.Tool {
	compare := func(tool *mcp.Tool, name string) int {
		if tool == nil {
			return -1
		}
		return strings.Compare(tool.Name, name)
	}
	i, found := slices.BinarySearchFunc(tools, name, compare)
	if !found {
		if i = slices.IndexFunc(tools, func(tool *mcp.Tool) bool { return compare(tool, name) == 0 }); i < 0 {
			return nil
		}
	}
	return tools[i]
}

func lookupFailed(cause error) error {
	return &Refusal{Reason: "lookup_failed", Cause: cause,
		Message: "the call was not run, because tools/list failed for this caller and the tool's definition is unknown."}
}

// StatesEffect reports whether the annotations of tool say what it does.
func StatesEffect(tool *mcp.Tool) bool {
	return tool.Annotations != nil && (tool.Annotations.ReadOnlyHint || tool.Annotations.DestructiveHint != nil)
}
