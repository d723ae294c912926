package taint

import (
	"encoding/json"
	"fmt"
	"unicode/utf8"
)

// A Declaration is the caller's own word on whether a write derives from
// untrusted content. Embed it in a tool's input type.
//
// It proves nothing and blocks nothing. The audit log has the flag beside what
// the server observed; to keep both, store it with the [Status] from [Of].
type Declaration struct {
	DeclaredUntrustedDerivation bool `json:"declared_untrusted_derivation,omitempty" jsonschema:"true if this change derives from content labelled untrusted; it is recorded and never blocks the call"`
	DeclaredUntrustedNote       Note `json:"declared_untrusted_note,omitempty" jsonschema:"which untrusted content it derives from, in at most 2,000 characters"`
}

// A Note is a caller's text of at most 2,000 characters.
type Note string

// UnmarshalJSON implements [json.Unmarshaler]. It rejects a longer note.
func (n *Note) UnmarshalJSON(data []byte) error {
	var text string
	if err := json.Unmarshal(data, &text); err != nil {
		return fmt.Errorf("declared_untrusted_note: %w", err)
	}
	if length := utf8.RuneCountInString(text); length > 2000 {
		return fmt.Errorf("declared_untrusted_note has %d characters; shorten it to at most 2,000", length)
	}
	*n = Note(text)
	return nil
}
