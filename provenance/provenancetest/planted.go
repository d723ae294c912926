package provenancetest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpcordon/mcpcordon/internal/call"
	"github.com/mcpcordon/mcpcordon/internal/jsonwalk"
	"github.com/mcpcordon/mcpcordon/provenance"
)

// Planted fails the test if [CheckPlanted] fails.
func Planted(t testing.TB, server *mcp.Server, marker string, calls ...*mcp.CallToolParams) {
	t.Helper()
	if err := CheckPlanted(t.Context(), server, marker, calls...); err != nil {
		t.Error(err)
	}
}

// CheckPlanted catches a wrong label. Put marker, a made-up word, in every
// untrusted field of the fixture data behind server, which must be protected.
// CheckPlanted makes the calls in order, and returns an error if the marker, in
// any letter case, comes back in a result labelled trusted or in the "trusted"
// part of a partitioned one.
//
// It also fails if the marker never comes back at all, or if a tool listed as
// trusted gives no successful result. It says yes to every prompt of the guard,
// so destructive calls do run. It cannot see a marker that was encoded or cut.
func CheckPlanted(ctx context.Context, server *mcp.Server, marker string, calls ...*mcp.CallToolParams) error {
	if marker == "" {
		return errors.New("provenancetest: the marker is empty")
	}
	session, closeSession, err := connect(ctx, server, "", &mcp.ClientOptions{ElicitationHandler: answer("accept")})
	if err != nil {
		return fmt.Errorf("provenancetest: %w", err)
	}
	defer closeSession()

	untried := map[string]bool{}
	for tool, err := range session.Tools(ctx, nil) {
		if err != nil {
			return fmt.Errorf("provenancetest: %w", err)
		}
		if tool.Meta[call.LabelKey] == nil {
			return errors.New("provenancetest: the server labels nothing; pass it after cordon.Protect(server)")
		}
		if provenance.Of(tool.Meta).Trusted() {
			untried[tool.Name] = true
		}
	}

	var errs []error
	cameBack := false
	for _, params := range calls {
		res, err := session.CallTool(ctx, params)
		if err != nil {
			errs = append(errs, fmt.Errorf("provenancetest: calling %q: %w", params.Name, err))
			continue
		}
		if !res.IsError {
			delete(untried, params.Name)
		}
		found := holds(res, marker)
		cameBack = cameBack || found
		structured, _ := res.StructuredContent.(map[string]any)
		switch {
		case found && provenance.Of(res.Meta).Trusted():
			errs = append(errs, fmt.Errorf("provenancetest: tool %q returned the marker in a result labelled trusted; give it an untrusted Label", params.Name))
		case structured["untrusted_content"] != nil && holds(structured["trusted"], marker):
			errs = append(errs, fmt.Errorf(`provenancetest: tool %q returned the marker under "trusted"; move that field to Untrusted`, params.Name))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(untried)) {
		errs = append(errs, fmt.Errorf("provenancetest: tool %q is trusted, and no call to it succeeded; add one", name))
	}
	if !cameBack {
		errs = append(errs, errors.New("provenancetest: the marker never came back, so nothing was checked; add a call that returns the fixture data"))
	}
	return errors.Join(errs...)
}

func holds(v any, marker string) (found bool) {
	doc, _ := json.Marshal(v) // it was decoded from JSON
	_, _ = jsonwalk.Rewrite(string(doc), func(at *jsonwalk.Cursor) error {
		found = found || strings.Contains(strings.ToLower(at.Value), strings.ToLower(marker))
		return nil
	})
	return found
}
