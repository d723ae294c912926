package confirm

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// An Effect is what a call can do. The zero value means "not stated".
type Effect int

const (
	// ReadOnly calls always run.
	ReadOnly Effect = iota + 1
	// Additive calls add something inside the server's own world. They run.
	Additive
	// Outward calls can carry data to others, as a comment or a fetched URL
	// does. They need a person once the caller is tainted.
	Outward
	// Destructive calls need a person.
	Destructive
)

// String returns "read-only", "additive", "outward", "destructive" or "unstated".
func (e Effect) String() string {
	if !e.valid() {
		e = 0
	}
	return [...]string{"unstated", "read-only", "additive", "outward", "destructive"}[e]
}

func (e Effect) valid() bool { return e >= 0 && e <= Destructive }

// EffectOf returns the effect that a tool's annotations state, with the defaults
// of the MCP specification: a tool that says nothing is destructive.
func EffectOf(tool *mcp.Tool) Effect {
	switch hints := tool.Annotations; {
	case hints == nil:
		return Destructive
	case hints.ReadOnlyHint:
		return ReadOnly
	case hints.DestructiveHint == nil || *hints.DestructiveHint:
		return Destructive
	case hints.OpenWorldHint == nil || *hints.OpenWorldHint:
		return Outward
	}
	return Additive
}

// A Rule adjusts the guard for one tool. Its functions must have no side effects,
// and may run more than once for a call. An error from one refuses the call, and
// is sent to the caller as a handler's error would be.
type Rule struct {
	// Effect replaces the effect that the annotations state.
	Effect Effect
	// EffectFor judges one call by its arguments. Zero keeps the tool's effect.
	EffectFor func(context.Context, Call) (Effect, error)
	// Preview describes a call that needs a person. It runs again after the yes.
	Preview func(context.Context, Call) (Preview, error)
	// Declared names a boolean argument that must also be true whenever a call
	// needs a person. Unless the tool's input schema has it, it is advertised
	// there and taken out before the handler.
	Declared string
	// Signed makes every call wait for approval through [Options].Approver, outside
	// the client, whatever its effect. A call is spared only if EffectFor returns
	// ReadOnly, or if the tool AsksItself and its handler does not call [Ask].
	Signed bool

	// InsecureDeclaredOnly accepts the Declared argument in place of a person.
	// The model sets that argument, and so can text that it obeys.
	InsecureDeclaredOnly bool
	// AsksItself leaves the asking to a handler that calls [Ask], or has a prompt
	// of its own. The guard does not check that it does.
	AsksItself bool
}

func (r Rule) readsArguments() bool { return r.EffectFor != nil || r.Preview != nil }

func (r Rule) validate(hasApprover bool) error {
	switch {
	case !r.Effect.valid():
		return errors.New("its Effect must be ReadOnly, Additive, Outward or Destructive")
	case r.Signed && !hasApprover:
		return errors.New("it is Signed, so set Options.Approver")
	case r.InsecureDeclaredOnly && r.Declared == "":
		return errors.New("it is InsecureDeclaredOnly, so name an argument in Declared")
	case r.InsecureDeclaredOnly && r.Signed:
		return errors.New("it cannot be both Signed and InsecureDeclaredOnly")
	case r.AsksItself && r.Preview != nil:
		return errors.New("it AsksItself, so its Preview would never be shown; pass that to confirm.Ask")
	}
	return nil
}

// A Call is a tool call as its handler will receive it.
type Call struct {
	Tool string
	// Arguments has markers restored and schema defaults applied. It has no name
	// twice, and none that differs only by case from another or from the schema's.
	// Read it with [Call.Decode] into a struct, which also covers the names that
	// the schema leaves out.
	Arguments json.RawMessage
}

// A Preview tells a person what a call would do.
type Preview struct {
	// Text is shown in the prompt, set apart and with hidden characters marked.
	Text string
	// Fingerprint identifies the state that Text describes, such as a revision.
	// The approval is void if it changes. If it is empty, Text stands in for it.
	Fingerprint string
}
