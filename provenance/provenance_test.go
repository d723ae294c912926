package provenance_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpcordon/mcpcordon/provenance"
)

func TestAbsentOrMalformedLabelIsUntrusted(t *testing.T) {
	assert.Equal(t, provenance.Unclassified, provenance.Of(nil))
	for _, value := range []any{"", "trusted", "my_trusted", "_untrusted", "Server_Generated_Trusted", "a b_untrusted", true, strings.Repeat("a", 55) + "_untrusted"} {
		assert.Equal(t, provenance.Unclassified, provenance.Of(map[string]any{"content_provenance": value}), value)
	}
	own := provenance.Of(map[string]any{"content_provenance": "issue_untrusted"})
	assert.EqualValues(t, "issue_untrusted", own)
	assert.False(t, own.Trusted())
	assert.True(t, provenance.Of(map[string]any{"content_provenance": "server_generated_trusted"}).Trusted())
}

func TestValidateNamesEveryMalformedEntry(t *testing.T) {
	const label = provenance.SiteSourceUntrusted
	table := provenance.Table{
		"no_label":  {Reason: "x"},
		"bad_label": {Label: "issues"},
		"spaced ":   {Label: label},
		"cleaning":  {Label: label, Clean: 9},
		"pointer":   {Label: label, Fields: map[string]provenance.Cleaning{"hits.title": provenance.Text}},
		"field":     {Label: label, Fields: map[string]provenance.Cleaning{"/a": -1}},
	}
	for name := range table {
		assert.ErrorContains(t, table.Validate(), `"`+name+`"`)
	}
	assert.NoError(t, provenance.Table{"a": {Label: "issue_untrusted", Fields: map[string]provenance.Cleaning{"/a/*": provenance.Text}}}.Validate())
}
