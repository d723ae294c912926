// Package interop tests the library against programs from other projects: the
// TypeScript clients and the official conformance suite. It has only tests.
//
// They need Node 26 and "npm ci" in this directory, and skip without them unless
// CI is set.
package interop
