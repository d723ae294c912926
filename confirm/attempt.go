package confirm

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpcordon/mcpcordon/internal/call"
	"github.com/mcpcordon/mcpcordon/internal/jsonwalk"
	"github.com/mcpcordon/mcpcordon/taint"
)

// An attempt is one tools/call request before the guard.
type attempt struct {
	*Guard
	state *call.State
	req   *mcp.CallToolRequest
	tool  *mcp.Tool // nil if the caller cannot list it
	rule  Rule

	params    mcp.CallToolParamsRaw // as the handler will get them
	canonical string                // the arguments, once prepare has run
	schema    *jsonschema.Schema
	declared  bool
	effect    Effect
	status    taint.Status
	approved  *Preview

	mu       sync.Mutex // held by Ask, which a handler may call from any goroutine
	granted  []string   // the questions that a person has answered with yes
	guardQ   string     // the question that the guard put in an earlier round
	openedQ  string     // the question whose link the person has just opened
	deadline time.Time  // when the grants expire
	halted   error      // why Ask stopped the handler
}

// admit returns nil if the handler may run.
func (a *attempt) admit(ctx context.Context) (err error) {
	defer call.Recover(&err)
	if a.tool == nil && (a.rule.Effect == 0 || a.rule.readsArguments()) {
		return errUnlisted
	}
	resumes := strings.HasPrefix(a.params.RequestState, ticketPrefix)
	if resumes || a.rule.readsArguments() || a.rule.Declared != "" {
		if err := a.prepare(); err != nil {
			return err
		}
	}
	if resumes { // whatever the effect is now: a no stays a no
		if err := a.resume(ctx); err != nil {
			return err
		}
	}
	perCall, err := a.judge(ctx)
	if a.effect = cmp.Or(perCall, a.toolEffect()); err != nil {
		return err
	}
	signed := a.rule.Signed && perCall != ReadOnly
	if a.effect == ReadOnly && !signed {
		return nil
	}
	if err := a.readTaint(ctx); err != nil {
		return err
	}
	mode := taint.Mode(a.state.TaintMode)
	if a.status.Tainted && mode == taint.Refuse && a.effect != ReadOnly {
		return errTainted
	}
	if signed || a.effect == Destructive || a.effect == Outward && a.status.Tainted && mode == taint.Ask {
		if err := a.askForGuard(ctx); err != nil {
			return err
		}
	}
	if !a.rule.AsksItself || a.state.ObserveOnly {
		a.logWrite(ctx)
	}
	return nil
}

func (a *attempt) logWrite(ctx context.Context) {
	if a.effect != ReadOnly {
		a.state.Audit(ctx, slog.LevelInfo, "write", a.facts()...)
	}
}

// toolEffect returns the effect of the tool, whatever the arguments.
func (a *attempt) toolEffect() Effect {
	switch {
	case a.rule.Effect != 0 || a.tool == nil:
		return a.rule.Effect
	case a.tool.Annotations == nil && a.opts.Unannotated != 0:
		return a.opts.Unannotated
	}
	return EffectOf(a.tool)
}

// judge returns the effect that the rule finds in the arguments, if any.
func (a *attempt) judge(ctx context.Context) (Effect, error) {
	if a.rule.EffectFor == nil {
		return 0, nil
	}
	effect, err := a.rule.EffectFor(ctx, a.call())
	if err != nil {
		return 0, ruleError{err}
	}
	if !effect.valid() {
		return 0, errors.New("EffectFor returned no valid Effect")
	}
	return effect, nil
}

func (a *attempt) call() Call {
	return Call{Tool: a.params.Name, Arguments: slices.Clone(a.params.Arguments)}
}

func (a *attempt) readTaint(ctx context.Context) (err error) {
	if a.status, err = taint.Of(ctx); err != nil {
		return storeFailed(err)
	}
	return nil
}

// mayAsk returns nil if there is someone to ask, about a tool that they can see.
func (a *attempt) mayAsk() error {
	switch {
	case a.tool == nil:
		return errUnlisted
	case a.state.Caller.Nameless:
		return errNameless
	}
	return nil
}

func (a *attempt) askForGuard(ctx context.Context) error {
	if err := a.mayAsk(); err != nil || a.rule.AsksItself {
		return err
	}
	q, err := a.guardQuestion(ctx)
	if err != nil {
		return err
	}
	if a.guardQ != "" && a.guardQ != q.id {
		return errChanged
	}
	a.guardQ = q.id
	waited, err := a.require(ctx, q)
	if err != nil {
		return err
	}
	if waited {
		if again, err := a.guardQuestion(ctx); err != nil {
			return err
		} else if again.id != q.id {
			return errChanged
		}
	}
	a.approved = &q.preview
	return nil
}

func (a *attempt) guardQuestion(ctx context.Context) (question, error) {
	if err := a.prepare(); err != nil {
		return question{}, err
	}
	var preview Preview
	if a.rule.Preview != nil {
		var err error
		if preview, err = a.rule.Preview(ctx, a.call()); err != nil {
			return question{}, ruleError{err}
		}
	}
	return a.question("guard", preview), nil
}

func (a *attempt) askForHandler(ctx context.Context, preview Preview) (err error) {
	defer call.Recover(&err)
	if err := cmp.Or(a.mayAsk(), a.prepare(), a.readTaint(ctx)); err != nil {
		return err
	}
	_, err = a.require(ctx, a.question("handler", preview))
	return err
}

// A question is one thing that a person can say yes to.
type question struct {
	id      string // covers the call and the previewed state
	preview Preview
}

func (a *attempt) question(asker string, preview Preview) question {
	return question{digest(a.binding(), asker, cmp.Or(preview.Fingerprint, preview.Text)), preview}
}

// require returns nil once q has its yes, and whether time may have passed.
func (a *attempt) require(ctx context.Context, q question) (waited bool, err error) {
	switch {
	case a.rule.Declared != "" && !a.declared:
		return false, errUndeclared(a.rule.Declared)
	case a.rule.InsecureDeclaredOnly, slices.Contains(a.granted, q.id):
		return false, nil
	}
	form, link := a.clientCan()
	signed := a.rule.Signed || !form && a.opts.Approver != nil
	switch {
	case !signed && !form:
		return false, errCannotAsk
	case a.state.ObserveOnly:
		a.state.Audit(ctx, slog.LevelInfo, "prompt", a.facts()...)
		return false, nil
	case signed:
		err = a.askOutside(ctx, q, link)
	default:
		err = a.askInClient(ctx, q)
	}
	if err == nil {
		a.granted = append(a.granted, q.id)
	}
	return true, err
}

// facts describes a write for the audit log.
func (a *attempt) facts() []slog.Attr {
	attrs := []slog.Attr{slog.String("effect", a.effect.String()), slog.Bool("tainted", a.status.Tainted)}
	const flag = "declared_untrusted_derivation"
	if arguments := string(a.params.Arguments); strings.Contains(arguments, flag) {
		if object, _ := jsonwalk.ParseObject(arguments); object.Get(flag) != "" {
			attrs = append(attrs, slog.Bool(flag, object.Get(flag) == "true"))
		}
	}
	return attrs
}

// stop returns the answer to a call that does not run, or not yet.
func (a *attempt) stop(ctx context.Context, why error) (mcp.Result, error) {
	if pending, ok := errors.AsType[*pendingError](why); ok {
		return a.state.Own(pending.result), nil
	}
	if rule, ok := errors.AsType[ruleError](why); ok {
		a.state.Audit(ctx, slog.LevelWarn, "refusal", slog.String("reason", "rule"))
		res := &mcp.CallToolResult{} // not the library's own: it may quote anything
		res.SetError(rule.error)
		return res, nil
	}
	res, err := a.state.Refuse(ctx, a.advise(why))
	if errors.Is(why, errUnlisted) { // a protocol error, as from the SDK
		return nil, a.state.OwnError(&jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: errUnlisted.Message})
	}
	return res, err
}

// A ruleError is an error from one of a rule's functions.
type ruleError struct{ error }

// A pendingError carries an input-required result to the client.
type pendingError struct{ result *mcp.CallToolResult }

func (*pendingError) Error() string { return "confirm: waiting for a person's answer" }
