// Package provenance says where the text in a result came from.
//
// Trust comes from the programmer alone: from a [Table], or from [Set] in a
// handler. Nothing in a payload can raise it, and whatever has no label is
// untrusted.
//
// A label informs the client and its model. It does not stop a model from
// obeying the text, and nothing here can tell that a label is wrong; package
// provenancetest has a test for that.
package provenance

import (
	"context"
	"strings"

	"github.com/mcpcordon/mcpcordon/internal/call"
)

// A Label names a source of text. A label of your own is at most 64 lower-case
// letters, digits and underscores, and ends in "_untrusted".
type Label string

// The built-in labels.
const (
	// ServerGeneratedTrusted is for results computed wholly by the server, with
	// no one else's text. It is the only trusted label.
	ServerGeneratedTrusted Label = call.Trusted
	// SiteSourceUntrusted is for source text that others can edit.
	SiteSourceUntrusted Label = "site_source_untrusted"
	// SiteRenderedPublicUntrusted is for text taken from rendered pages.
	SiteRenderedPublicUntrusted Label = "site_rendered_public_untrusted"
	// Unclassified is the label of a tool with no entry, and of any error that
	// has no untrusted label.
	Unclassified Label = "unclassified_untrusted"
)

// Trusted reports whether l is [ServerGeneratedTrusted].
func (l Label) Trusted() bool { return l == ServerGeneratedTrusted }

// Valid reports whether l is built in, or well formed as a label of your own.
func (l Label) Valid() bool {
	source, ok := strings.CutSuffix(string(l), "_untrusted")
	return l.Trusted() ||
		ok && source != "" && len(l) <= 64 && strings.Trim(source, "abcdefghijklmnopqrstuvwxyz0123456789_") == ""
}

// Set labels the tool call, resource read or prompt that ctx belongs to, in
// place of its entry in the table. Once a call has been set untrusted, it keeps
// that label. A label that is not valid counts as [Unclassified].
//
// Set does nothing on a server without the envelope middleware.
func Set(ctx context.Context, label Label) {
	if !label.Valid() {
		label = Unclassified
	}
	if state := call.From(ctx); state != nil {
		state.SetLabel(string(label))
	}
}

// Of returns the label in the _meta of a result or tool that a client has
// received, as in Of(result.Meta). An absent or malformed one is [Unclassified].
//
// The label is the server's claim, and is worth as much as the server.
func Of(meta map[string]any) Label {
	var label Label
	switch v := meta[call.LabelKey].(type) {
	case string:
		label = Label(v)
	case Label:
		label = v
	}
	if !label.Valid() {
		return Unclassified
	}
	return label
}
