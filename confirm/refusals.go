package confirm

import (
	"errors"
	"fmt"

	"github.com/mcpcordon/mcpcordon/internal/call"
)

func notRun(reason, why string) *call.Refusal {
	return &call.Refusal{Reason: reason, Message: "the call was not run: " + why}
}

var (
	errUnlisted = &call.Refusal{Reason: "unlisted_tool", Message: "unknown tool: it is not in tools/list for this caller"}

	errDeclined  = notRun("declined", "the person did not approve it.")
	errCancelled = notRun("cancelled", "the prompt was dismissed.")
	errNoYes     = notRun("no_yes", `the answer did not set "`+answerField+`" to true.`)
	errNoAnswer  = notRun("no_answer", "the client gave no valid answer to the prompt.")
	errExpired   = notRun("expired", "no approval came in time. Call again to ask again.")
	errInvalid   = notRun("invalid_approval", "the approval is not valid for this caller, tool and arguments. Call again without it.")
	errReplayed  = notRun("replayed", "the approval has been used already. Call again without it.")
	errChanged   = notRun("state_changed", "what it would do has changed since the person was asked. Call again to ask again.")
	errBusy      = notRun("too_many_prompts", "too many calls are waiting for an answer. Try again later.")

	errTainted = notRun("tainted", "this caller has received untrusted content, and this server lets no such caller write. "+
		"Make the change as a principal that reads nothing untrusted, or have the operator clear the taint.")
	errNameless = notRun("no_principal", "it needs a person, and the caller's token names no one to bind an approval to. "+
		"Operator: set UserID in the token verifier, or set Principal in taint.Options.")
	errCannotAsk = notRun("cannot_ask", "it needs a person's approval, and this client cannot be asked. "+
		"Operator: use a client with form elicitation (over stateless HTTP it must speak 2026-07-28), "+
		"set Approver in confirm.Options to approve outside the client, or give the tool a confirm.Rule.")

	errNotObject = notRun("bad_arguments", "the arguments must be one JSON object, in valid Unicode and with no name twice in an object.")
	errNameCase  = notRun("ambiguous_arguments", "the name of an argument differs only in letter case from another, or from the one in the input schema. "+
		"Send one name of each such pair, spelled as in the schema.")
)

func errUndeclared(argument string) error {
	return notRun("undeclared", fmt.Sprintf("it needs the argument %q set to true. Set it only if the user wants this.", argument))
}

func errAwaiting(link string) error {
	return notRun("awaiting_approval", "it needs a person's approval. Give the user this link, "+
		"and once they have approved, repeat the call with the same arguments: "+link)
}

func storeFailed(cause error) error {
	refusal := notRun("store_failed", "the server could not check approvals or taint. Try again later.")
	refusal.Cause = cause
	return refusal
}

// advise adds the missing annotation to the refusal of a tool that is guarded
// only because it states no effect.
func (a *attempt) advise(why error) error {
	refusal, ok := errors.AsType[*call.Refusal](why)
	if !ok || a.tool == nil || a.toolEffect() != Destructive || a.rule.Effect != 0 || a.rule.EffectFor != nil || call.StatesEffect(a.tool) {
		return why
	}
	advised := *refusal
	advised.Message += " The tool states no effect, so it counts as destructive. If it only reads, its author can add " +
		"Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true} (readOnlyHint); if it only adds, DestructiveHint: new(false) (destructiveHint)."
	return &advised
}
