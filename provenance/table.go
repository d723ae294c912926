package provenance

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A Table classifies tools by name. A tool with no entry is [Unclassified].
type Table map[string]Entry

// An Entry describes the results of one tool.
type Entry struct {
	Label Label
	// Reason tells a reviewer why the label is right. It is never sent.
	Reason string
	// Public says that anyone may see the results. It sets
	// _meta.ifc.confidentiality, which is otherwise "private".
	Public bool
	// Clean is how untrusted text blocks and JSON string values are cleaned.
	// Names, URIs and other identifiers always get [Mark].
	Clean Cleaning
	// Fields overrides Clean for parts of a JSON result. A key is a JSON Pointer
	// in which * stands for any name or index, such as "/hits/*/snippet", and
	// covers everything under it. The longest match wins, then the one with the
	// fewest stars.
	Fields map[string]Cleaning
}

// Cleaning is a way to treat untrusted text.
type Cleaning int

const (
	// Mark applies sanitize.Mark, and is the default. The text survives being
	// edited and written back.
	Mark Cleaning = iota
	// Text applies sanitize.Text. It loses characters, so use it only for prose
	// that is read and never written back.
	Text
	// InsecureNoCleaning sends text as it is, hidden characters included. Text
	// in it that looks like a marker is taken for one if it comes back.
	InsecureNoCleaning
)

// Validate returns an error that names every malformed entry.
func (t Table) Validate() error {
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(t)) {
		entry := t[name]
		fail := func(format string, args ...any) {
			errs = append(errs, fmt.Errorf("provenance: entry %q: %s", name, fmt.Sprintf(format, args...)))
		}
		if name == "" || name != strings.TrimSpace(name) {
			fail("the key must be a tool's exact name")
		}
		if !entry.Label.Valid() {
			fail(`Label %q is not valid: use a constant such as provenance.SiteSourceUntrusted, or up to 64 of a-z, 0-9 and _ that end in "_untrusted"`, entry.Label)
		}
		if !entry.Clean.valid() {
			fail("Clean must be Mark, Text or InsecureNoCleaning")
		}
		for _, pointer := range slices.Sorted(maps.Keys(entry.Fields)) {
			if !strings.HasPrefix(pointer, "/") || strings.HasSuffix(pointer, "/") {
				fail(`field %q must be a JSON Pointer, such as "/hits/*/snippet"`, pointer)
			}
			if !entry.Fields[pointer].valid() {
				fail("field %q must be Mark, Text or InsecureNoCleaning", pointer)
			}
		}
	}
	return errors.Join(errs...)
}

func (c Cleaning) valid() bool { return c >= Mark && c <= InsecureNoCleaning }
