package confirm

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpcordon/mcpcordon/internal/call"
)

const (
	requestKey  = "mcpcordon_confirm"
	answerField = "confirm"
	// The field is required and checked, because some clients answer "accept"
	// without asking anyone.
	formSchema = `{"type":"object","properties":{"` + answerField + `":{"type":"boolean","title":"Yes, run it","default":false}},"required":["` + answerField + `"]}`

	// maxWaiting bounds the calls that are held open until a person answers.
	maxWaiting = 10_000
)

// clientCan reports which kinds of elicitation the client has declared.
func (a *attempt) clientCan() (form, link bool) {
	capabilities := a.req.ClientCapabilities()
	if capabilities == nil || capabilities.Elicitation == nil {
		return false, false
	}
	link = capabilities.Elicitation.URL != nil
	return capabilities.Elicitation.Form != nil || !link, link
}

// multiRound reports whether the client expects input-required results. Only the
// request's own _meta tells: a session keeps the version that its client asked
// for, which may not be the one that it got.
func (a *attempt) multiRound() bool {
	version, _ := a.req.Params.Meta[mcp.MetaKeyProtocolVersion].(string)
	return version >= "2026-07-28"
}

func (a *attempt) askInClient(ctx context.Context, q question) error {
	return a.elicit(ctx, q, &mcp.ElicitParams{Mode: "form", Message: a.message(q.preview), RequestedSchema: json.RawMessage(formSchema)})
}

// elicit returns nil once the client has accepted. A client of 2026-07-28 cannot
// be waited for, so for it the result is a pendingError, and resume takes over.
func (a *attempt) elicit(ctx context.Context, q question, params *mcp.ElicitParams) error {
	link := params.Mode == "url"
	if a.multiRound() {
		sealed, err := a.seal(ticket{Pending: q.id, Link: link, State: a.params.RequestState, Responses: a.params.InputResponses})
		if err != nil {
			return err
		}
		a.state.Audit(ctx, slog.LevelInfo, "prompt", a.facts()...)
		return &pendingError{&mcp.CallToolResult{InputRequests: mcp.InputRequestMap{requestKey: params}, RequestState: sealed}}
	}

	defer a.waiting.Add(-1)
	if a.waiting.Add(1) > maxWaiting {
		return errBusy
	}
	a.state.Audit(ctx, slog.LevelInfo, "prompt", a.facts()...)
	ctx, cancel := context.WithTimeout(ctx, a.opts.TTL)
	defer cancel()
	answer, err := a.req.Session.Elicit(call.WithOwnParams(ctx, params), params)
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return errExpired
	case err != nil || ctx.Err() != nil:
		return errNoAnswer
	}
	return a.hear(ctx, answer, link)
}

// hear returns nil if answer is a yes, or for a link, consent to open it.
func (a *attempt) hear(ctx context.Context, answer *mcp.ElicitResult, link bool) error {
	var refusal *call.Refusal
	switch {
	case answer == nil:
		refusal = errNoAnswer
	case answer.Action == "decline":
		refusal = errDeclined
	case answer.Action != "accept":
		refusal = errCancelled
	case link:
		return nil // the answer itself comes from the Approver
	case answer.Content[answerField] != true:
		refusal = errNoYes
	}
	return a.answered(ctx, refusal)
}

// answered logs an answer, which is a yes if refusal is nil.
func (a *attempt) answered(ctx context.Context, refusal *call.Refusal) error {
	a.state.Audit(ctx, slog.LevelInfo, "answer", slog.Bool("approved", refusal == nil))
	if refusal != nil {
		return refusal
	}
	return nil
}
