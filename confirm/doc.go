// Package confirm makes dangerous tool calls wait for a person.
//
// A destructive call runs only after a yes, and so does an outward write by a
// caller that has received untrusted content. The yes is bound to the principal,
// the tool and the exact arguments, expires, and runs the tool at most once. Any
// other outcome leaves the tool unrun: a no, silence, a client that cannot be
// asked, a failing store or a panic in a rule.
//
// The guard believes annotations and rules, so it does not stop a tool that
// claims to be read-only and is not. By default it also believes the client: one
// that answers its own prompts approves everything, and only an [Approver] can
// tell. It cannot make a person read before saying yes.
package confirm
