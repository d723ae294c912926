package envelope

import (
	"context"
	"errors"
	"log/slog"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/mcpcordon/mcpcordon/internal/call"
	"github.com/mcpcordon/mcpcordon/internal/jsonwalk"
	"github.com/mcpcordon/mcpcordon/provenance"
	"github.com/mcpcordon/mcpcordon/sanitize"
)

const (
	maxSize = 64 << 20
	bom     = "\uFEFF"
)

var (
	errTooLarge = &call.Refusal{Reason: "too_large",
		Message: "the request was handled, but its result is over 64 MiB and was withheld. Ask for less at a time."}
	errTooDeep = &call.Refusal{Reason: "too_deep",
		Message: "the request was handled, but its result is nested over 1,000 deep and was withheld."}
	errNotJSON = &call.Refusal{Reason: "not_json",
		Message: "the request was handled, but its result is not valid JSON and was withheld."}
)

// A cleaner cleans one outgoing message, and measures it against the limits.
type cleaner struct {
	policy  *policy
	trusted bool // measure only

	size     int
	marked   bool // a marker or placeholder was written
	withheld int  // payloads withheld or removed
	err      error
}

func (c *cleaner) fail(err error) {
	switch {
	case c.err != nil:
	case errors.Is(err, jsonwalk.ErrDepth):
		c.err = errTooDeep
	case errors.Is(err, jsonwalk.ErrSyntax):
		c.err = errNotJSON
	default:
		c.err = err
	}
}

// grow counts n more bytes and reports whether there is any point in going on.
func (c *cleaner) grow(n int) bool {
	if c.size += n; c.size > maxSize {
		c.fail(errTooLarge)
	}
	return c.err == nil
}

func (c *cleaner) binary(size int) { c.grow(size) }

func (c *cleaner) report(ctx context.Context, state *call.State) {
	if c.withheld > 0 {
		state.Audit(ctx, slog.LevelWarn, "payload_withheld", slog.Int("count", c.withheld))
	}
}

// apply cleans one string, whose original length has been counted.
func (c *cleaner) apply(how provenance.Cleaning, s string) string {
	if c.trusted || how == provenance.InsecureNoCleaning {
		return s
	}
	if how == provenance.Text {
		if prose := sanitize.Text(s); prose != s {
			c.withheld += placeholders(sanitize.Mark(s)) - placeholders(s)
			s = prose // removal can assemble a look-alike, so Mark still follows
		}
	}
	return c.record(s, sanitize.Mark(s))
}

// record accounts for the marking of s, and returns marked.
func (c *cleaner) record(s, marked string) string {
	if marked != s {
		c.marked = c.marked || strings.Contains(marked, "⟦")
		c.withheld += placeholders(marked) - placeholders(s)
		c.grow(len(marked) - len(s))
	}
	return marked
}

func placeholders(s string) int { return strings.Count(s, " hidden⟧") }

func (c *cleaner) name(s string) string {
	if !c.grow(len(s)) {
		return ""
	}
	return c.apply(provenance.Mark, s)
}

func (c *cleaner) block(s string) string {
	if c.trusted {
		return c.name(s)
	}
	if !c.grow(len(s)) {
		return ""
	}
	body := strings.TrimPrefix(s, bom)
	if first := jsonwalk.First(body); (first == '{' || first == '[' || first == '"') && jsonwalk.Valid(body) {
		cleaned := c.json(body, c.policy, asText)
		if len(body) == len(s) || c.policy.clean == provenance.Text {
			return cleaned
		}
		return bom + cleaned
	}
	return c.apply(c.policy.clean, s)
}

func (c *cleaner) openJSON(doc string) string {
	if !c.grow(len(doc)) {
		return "null"
	}
	return c.json(doc, unclassified, asData)
}

// protocolError cleans the message and data of a JSON-RPC error.
func (c *cleaner) protocolError(err error) error {
	// As in the SDK, a wrapped error lends its code and not its data.
	wire, direct := err.(*jsonrpc.Error) //nolint:errorlint // see above
	if direct {
		return rewrite(c, wire)
	}
	text := err.Error()
	message := c.name(text)
	if message == text {
		return err
	}
	cleaned := &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: message}
	if errors.As(err, &wire) {
		cleaned.Code = wire.Code
	}
	return cleaned
}
