// Package provenancetest makes a test fail when a tool is unclassified, or
// wrongly trusted.
//
// It inspects live servers through real clients, reports every failure at once,
// and does not pass on nothing. It sees only the tools that the given servers
// list, so pass one server for each profile or set of feature flags.
package provenancetest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpcordon/mcpcordon/internal/call"
	"github.com/mcpcordon/mcpcordon/provenance"
)

// Coverage fails the test if [Check] fails. It also logs each tool that states
// no effect in its annotations, since every call to one needs a person.
func Coverage(t testing.TB, table provenance.Table, servers ...*mcp.Server) {
	t.Helper()
	note, err := check(t.Context(), table, servers)
	if err != nil {
		t.Error(err)
	}
	if note != "" {
		t.Log(note)
	}
}

// Check returns an error if a tool has no label or no reason in table, if table
// has an entry that no server has, or if there are no tools at all. The error
// holds the missing rows, ready to paste.
//
// It lists every page of every server, as a client of both protocol generations,
// with and without elicitation.
func Check(ctx context.Context, table provenance.Table, servers ...*mcp.Server) error {
	note, err := check(ctx, table, servers)
	if err != nil && note != "" {
		return fmt.Errorf("%w\n%s", err, note)
	}
	return err
}

func check(ctx context.Context, table provenance.Table, servers []*mcp.Server) (note string, err error) {
	statesEffect := map[string]bool{}
	for i, server := range servers {
		if err := listTools(ctx, server, statesEffect); err != nil {
			return "", fmt.Errorf("provenancetest: listing server %d: %w", i+1, err)
		}
	}
	if len(statesEffect) == 0 {
		return "", errors.New("provenancetest: no server lists a tool, so nothing was checked")
	}

	errs := []error{table.Validate()}
	var rows strings.Builder
	var silent []string
	for _, name := range slices.Sorted(maps.Keys(statesEffect)) {
		entry, ok := table[name]
		switch {
		case !ok:
			fmt.Fprintf(&rows, "\n\t%q: {Label: provenance.SiteSourceUntrusted, Reason: \"\"},", name)
		case entry.Label == provenance.Unclassified:
			errs = append(errs, fmt.Errorf("provenancetest: tool %q is still unclassified; choose its Label", name))
		case strings.TrimSpace(entry.Reason) == "":
			errs = append(errs, fmt.Errorf("provenancetest: tool %q has no Reason; say whose text its results can hold", name))
		}
		if !statesEffect[name] {
			silent = append(silent, name)
		}
	}
	if rows.Len() > 0 {
		errs = append(errs, fmt.Errorf("provenancetest: tools are missing from the table; add these rows, then choose each Label and give each a Reason:%s", &rows))
	}
	for _, name := range slices.Sorted(maps.Keys(table)) {
		if _, ok := statesEffect[name]; !ok {
			errs = append(errs, fmt.Errorf("provenancetest: no server has the tool %q; remove its entry, or pass the server that has it", name))
		}
	}
	if silent != nil {
		note = fmt.Sprintf("provenancetest: these tools state no effect, so they count as destructive unless a confirm.Rule says otherwise: %q. "+
			"Add Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}, or set DestructiveHint.", silent)
	}
	return note, errors.Join(errs...)
}

// maxPages stops a listing that does not end.
const maxPages = 100_000

// listTools notes each tool of server, and whether it always states its effect.
func listTools(ctx context.Context, server *mcp.Server, statesEffect map[string]bool) error {
	elicits := &mcp.ClientOptions{ElicitationHandler: answer("decline"), Capabilities: &mcp.ClientCapabilities{
		Elicitation: &mcp.ElicitationCapabilities{Form: &mcp.FormElicitationCapabilities{}, URL: &mcp.URLElicitationCapabilities{}},
	}}
	var connectErrs []error
	for _, version := range []string{"2026-07-28", "2025-11-25"} {
		for _, opts := range []*mcp.ClientOptions{nil, elicits} {
			session, closeSession, err := connect(ctx, server, version, opts)
			if err != nil { // a server may speak only one generation
				connectErrs = append(connectErrs, err)
				continue
			}
			err = listPages(ctx, session, statesEffect)
			closeSession()
			if err != nil {
				return err
			}
		}
	}
	if len(connectErrs) > 2 {
		return connectErrs[0]
	}
	return nil
}

func listPages(ctx context.Context, session *mcp.ClientSession, statesEffect map[string]bool) error {
	cursors := map[string]bool{}
	for cursor := ""; !cursors[cursor] && len(cursors) < maxPages; {
		cursors[cursor] = true
		page, err := session.ListTools(ctx, &mcp.ListToolsParams{Cursor: cursor})
		if err != nil {
			return err
		}
		for _, tool := range page.Tools {
			before, seen := statesEffect[tool.Name]
			statesEffect[tool.Name] = call.StatesEffect(tool) && (before || !seen)
		}
		if cursor = page.NextCursor; cursor == "" {
			return nil
		}
	}
	return errors.New("the pages do not end")
}

func connect(ctx context.Context, server *mcp.Server, version string, opts *mcp.ClientOptions) (*mcp.ClientSession, func(), error) {
	if server == nil {
		return nil, nil, errors.New("the server is nil")
	}
	serverEnd, clientEnd := mcp.NewInMemoryTransports()
	serverSession, err := server.Connect(ctx, serverEnd, nil)
	if err != nil {
		return nil, nil, err
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "provenancetest", Version: "1"}, opts)
	session, err := client.Connect(ctx, clientEnd, &mcp.ClientSessionOptions{ProtocolVersion: version})
	if err != nil {
		_ = serverSession.Close()
		return nil, nil, err
	}
	return session, func() { _, _ = session.Close(), serverSession.Close() }, nil
}

// answer returns a handler that gives every prompt the same answer. It accepts
// by setting the one field of the guard's form.
func answer(action string) func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
	return func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		return &mcp.ElicitResult{Action: action, Content: map[string]any{"confirm": action == "accept"}}, nil
	}
}
