package provenancetest_test

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpcordon/mcpcordon"
	"github.com/mcpcordon/mcpcordon/envelope"
	"github.com/mcpcordon/mcpcordon/internal/mcptest"
	"github.com/mcpcordon/mcpcordon/provenance"
	"github.com/mcpcordon/mcpcordon/provenance/provenancetest"
)

// recorder stands in for a test that is meant to fail.
type recorder struct {
	testing.TB
	errors, logs string
}

func (r *recorder) Error(args ...any) { r.errors += fmt.Sprint(args...) }
func (r *recorder) Log(args ...any)   { r.logs += fmt.Sprint(args...) }

var (
	page   = provenance.Entry{Label: provenance.SiteSourceUntrusted, Reason: "pages"}
	status = provenance.Entry{Label: provenance.ServerGeneratedTrusted, Reason: "counters"}
)

// newServer has a tool for each name, one to a page, that returns the given text.
func newServer(tools map[string]string) *mcp.Server {
	server := mcptest.NewServer(&mcp.ServerOptions{PageSize: 1})
	for name, text := range tools {
		mcp.AddTool(server, &mcp.Tool{Name: name, Annotations: &mcp.ToolAnnotations{ReadOnlyHint: name != "silent"}},
			func(context.Context, *mcp.CallToolRequest, any) (*mcp.CallToolResult, []string, error) {
				return nil, []string{text}, nil
			})
	}
	return server
}

func TestCoveragePassesAndPointsOutSilentTools(t *testing.T) {
	r := &recorder{TB: t}
	provenancetest.Coverage(r, provenance.Table{"a": page, "silent": status}, newServer(map[string]string{"a": ""}), newServer(map[string]string{"silent": ""}))
	assert.Empty(t, r.errors)
	assert.Contains(t, r.logs, `["silent"]`)
}

func TestCoverageReportsEveryFailure(t *testing.T) {
	r := &recorder{TB: t}
	provenancetest.Coverage(r, provenance.Table{
		"a": page, "b": {Label: page.Label, Reason: " "}, "c": {Reason: "x"}, "d": {Label: provenance.Unclassified, Reason: "x"}, "gone": page,
	}, newServer(map[string]string{"a": "", "b": "", "c": "", "d": "", "z": ""}))
	for _, want := range []string{`"b" has no Reason`, `entry "c": Label`, `"d" is still unclassified`, `no server has the tool "gone"`,
		"\t\"z\": {Label: provenance.SiteSourceUntrusted, Reason: \"\"},"} {
		assert.Contains(t, r.errors, want)
	}
	assert.NotContains(t, r.errors, `"a"`)
}

func TestCoverageCannotPassOnNothing(t *testing.T) {
	assert.ErrorContains(t, provenancetest.Check(t.Context(), nil), "nothing was checked")
	assert.ErrorContains(t, provenancetest.Check(t.Context(), nil, newServer(nil)), "nothing was checked")
	assert.ErrorContains(t, provenancetest.Check(t.Context(), nil, nil), "nil")
}

func editListing(server *mcp.Server, edit func(*mcp.ListToolsRequest, *mcp.ListToolsResult)) *mcp.Server {
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			res, err := next(ctx, method, req)
			if list, ok := res.(*mcp.ListToolsResult); ok && err == nil {
				edit(req.(*mcp.ListToolsRequest), list)
			}
			return res, err
		}
	})
	return server
}

func TestCoverageFindsToolsThatOnlySomeClientsSee(t *testing.T) {
	for _, version := range mcptest.Versions {
		for _, elicits := range []bool{false, true} {
			server := editListing(newServer(map[string]string{"a": "", "rare": ""}), func(req *mcp.ListToolsRequest, res *mcp.ListToolsResult) {
				if req.ProtocolVersion() != version || (req.ClientCapabilities().Elicitation != nil) != elicits {
					res.Tools = slices.DeleteFunc(res.Tools, func(tool *mcp.Tool) bool { return tool.Name == "rare" })
				}
			})
			assert.ErrorContains(t, provenancetest.Check(t.Context(), provenance.Table{"a": page}, server), `"rare"`)
		}
	}
}

func TestCoverageStopsOnEndlessPages(t *testing.T) {
	server := editListing(newServer(map[string]string{"a": "", "b": ""}), func(req *mcp.ListToolsRequest, res *mcp.ListToolsResult) {
		if res.NextCursor == "" {
			res.NextCursor = req.Params.Cursor
		}
	})
	assert.ErrorContains(t, provenancetest.Check(t.Context(), provenance.Table{"a": page, "b": page}, server), "do not end")
}

func TestPlanted(t *testing.T) {
	cordon, err := mcpcordon.New(mcpcordon.Policy{
		Provenance: provenance.Table{"read": page, "silent": status}, Logger: slog.New(slog.DiscardHandler),
	})
	require.NoError(t, err)
	protected := func(statusText string) *mcp.Server {
		server := newServer(map[string]string{"read": "a Zorblax<1> b", "silent": statusText})
		mcp.AddTool(server, &mcp.Tool{Name: "parts"}, func(ctx context.Context, req *mcp.CallToolRequest, _ any) (*mcp.CallToolResult, envelope.Partitioned[envelope.ServerText, int, int], error) {
			return envelope.Partition(ctx, req, page.Label, envelope.Parts[envelope.ServerText, int, int]{Trusted: "Zorblax<1>"})
		})
		cordon.Protect(server)
		return server
	}
	failures := func(server *mcp.Server, tools ...string) string {
		var calls []*mcp.CallToolParams
		for _, name := range tools {
			calls = append(calls, &mcp.CallToolParams{Name: name})
		}
		r := &recorder{TB: t}
		provenancetest.Planted(r, server, "Zorblax<1>", calls...)
		return r.errors
	}
	assert.Empty(t, failures(protected("3 pages"), "read", "silent"))
	assert.Contains(t, failures(protected("last: ZORBLAX<1>"), "read", "silent"), `"silent" returned the marker in a result labelled trusted`)
	assert.Contains(t, failures(protected(""), "parts", "silent"), `under "trusted"`)
	assert.Contains(t, failures(protected(""), "silent"), "never came back")
	assert.Contains(t, failures(protected(""), "read"), `"silent" is trusted, and no call`)
	assert.Contains(t, failures(protected(""), "read", "silent", "typo"), `calling "typo"`)
	assert.Contains(t, failures(newServer(map[string]string{"read": "Zorblax<1>"}), "read"), "labels nothing")
}
