// Package mcpcordon defends an MCP server built on the official go-sdk against
// indirect prompt injection and tool poisoning, with no change to its handlers:
//
//	cordon, err := mcpcordon.New(mcpcordon.Policy{Provenance: tools})
//	cordon.Protect(server)
//
// From then on every result is labelled with where its text came from, untrusted
// text holds no hidden characters and survives being edited and written back,
// destructive calls wait for a person, and so do outward writes by a caller that
// has received untrusted content.
//
// It does not prevent injection: a model may still obey visible text, whatever
// its label. It limits what the model can then do through this server, as far as
// the tools' annotations are true and the client really asks its user. It sees
// nothing that an agent reads or does elsewhere. SECURITY.md has the threat model.
//
// This package only sets the order of the layers, each of which works alone:
//
//	in:   restore markers → rules and taint → confirm → the server's own middleware → schema validation → handler
//	out:  clean → label → record taint → send
package mcpcordon
