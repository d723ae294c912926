package envelope

import (
	"cmp"
	"slices"

	"github.com/mcpcordon/mcpcordon/internal/jsonwalk"
	"github.com/mcpcordon/mcpcordon/provenance"
)

// A policy is a table entry, ready for use.
type policy struct {
	label  provenance.Label
	public bool
	clean  provenance.Cleaning
	fields []field // most specific first
}

type field struct {
	path  []string
	stars int
	clean provenance.Cleaning
}

var unclassified = &policy{label: provenance.Unclassified}

func newPolicy(entry provenance.Entry) *policy {
	p := &policy{label: entry.Label, public: entry.Public, clean: entry.Clean}
	for pointer, clean := range entry.Fields {
		f := field{path: jsonwalk.SplitPointer(pointer), clean: clean}
		for _, step := range f.path {
			if step == "*" {
				f.stars++
			}
		}
		p.fields = append(p.fields, f)
	}
	slices.SortFunc(p.fields, func(a, b field) int {
		return cmp.Or(len(b.path)-len(a.path), a.stars-b.stars, int(a.clean-b.clean))
	})
	return p
}

// cleaningAt returns the treatment of the string value under the cursor.
func (p *policy) cleaningAt(at *jsonwalk.Cursor) provenance.Cleaning {
	for _, f := range p.fields {
		if at.Within(f.path) {
			return f.clean
		}
	}
	return p.clean
}

// usesText reports whether any text gets sanitize.Text, which can turn one
// string into another.
func (p *policy) usesText() bool {
	return p.clean == provenance.Text || slices.ContainsFunc(p.fields, func(f field) bool { return f.clean == provenance.Text })
}
