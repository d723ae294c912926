// Package toolregistry notices when a server's tools change after they were
// approved.
//
// A [Snapshot] holds a server's instructions and the definition of every tool
// on every page of tools/list. Its digest changes when any of them does, and
// does not depend on key order, number spelling, page size, transport or
// protocol version. [Snapshot.WriteLock] stores a snapshot for review, [Compare]
// says what differs between two, and a [Pin] keeps a client from seeing or
// calling a tool that is not in the approved one. The digest and the lock file
// are stored formats, specified in docs/registry.md.
//
// A digest covers what a server says about its tools, not what they do: the
// code behind an unchanged definition can still change, and a definition that
// was malicious when it was approved stays approved. Prompts, resources and
// members outside the format are not covered, and numbers are compared as
// IEEE 754 doubles. A digest that a server reports with [ForCaller] shows drift
// in an honest server. Only a client that computes its own catches a dishonest
// one.
package toolregistry
