package envelope_test

import (
	"encoding/json"
	"encoding/json/jsontext"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpcordon/mcpcordon/internal/mcptest"
	"github.com/mcpcordon/mcpcordon/provenance"
	"github.com/mcpcordon/mcpcordon/sanitize"
)

func decode(t testing.TB, doc string) (v any) {
	dec := json.NewDecoder(strings.NewReader(doc))
	dec.UseNumber()
	require.NoError(t, dec.Decode(&v), doc)
	return v
}

func TestStructuredJSONKeepsEveryOtherByte(t *testing.T) {
	d := newDesk(t, provenance.Entry{Label: source})
	for doc, want := range map[string]string{
		`{ "z":1.10, "a" : [9007199254740993,1E+2], "s":"\u00e9\/", "h":"a\u200b\n" }`: `{ "z":1.10, "a" : [9007199254740993,1E+2], "s":"\u00e9\/", "h":"a⟦U+200B⟧\n" }`,
		`["\u27e6U+200B\u27E7","\ud800","\b"]`:                                         "[\"⟦U+27E6⟧U+200B⟧\",\"\ufffd\",\"⟦U+0008⟧\"]",
		`{"k\udb40\udc41":1,"k\udb40\udc42":2,"k\udb40\udc43":3,"k":4}`:                `{"k⟦1 hidden⟧":1,"k⟦1 hidden⟧ (2)":2,"k⟦1 hidden⟧ (3)":3,"k":4}`,
		`{"\ud800":1,"\ufffd":2}`:                                                      "{\"\ufffd (2)\":1,\"\\ufffd\":2}",
	} {
		assert.Equal(t, want, mcptest.Text(t, d.read(t, structuredResult(doc))))
	}
}

func TestReformattedTextCopyIsCleanedToMatch(t *testing.T) {
	res := textResult("{\n  \"a\": \"\\u001b\",\n  \"b\": 1\n}")
	res.StructuredContent = map[string]any{"b": 1, "a": "\x1b"}
	assert.Equal(t, "{\n  \"a\": \"⟦U+001B⟧\",\n  \"b\": 1\n}", mcptest.Text(t, deliver(t, provenance.Entry{Label: source}, res)))
}

func TestJSONInATextBlock(t *testing.T) {
	d := newDesk(t, provenance.Entry{Label: source})
	for doc, want := range map[string]string{
		`{"a":"\u001b[0m \u200b"}`:        `{"a":"\u001b[0m \u200b"}`,
		"[\"\\u001b\u200b\\u001b\"]":      `["\u001b⟦U+200B⟧\u001b"]`,
		`["\n\udb40\udc41\uDB40\uDC42!"]`: `["\n⟦2 hidden⟧!"]`,
		`"\u27e6U+200B\u27e7"`:            `"⟦U+27E6⟧U+200B\u27e7"`,
		`["⟦\u0032 hidden⟧"]`:             `["⟦U+27E6⟧\u0032 hidden⟧"]`,
		"[1,\r2]":                         "[1,\r2]",
		"[not JSON\r\u200b]":              "[not JSON⟦U+000D U+200B⟧]",
	} {
		assert.Equal(t, want, mcptest.Text(t, d.read(t, textResult(doc))))
	}
}

func TestCleaningPerToolAndField(t *testing.T) {
	entry := provenance.Entry{Label: source, Clean: provenance.Text, Fields: map[string]provenance.Cleaning{
		"/hits/*/url": provenance.Mark, "/raw": provenance.InsecureNoCleaning, "/raw/0": provenance.Text, "/a~1b": provenance.Mark,
	}}
	spell := strings.NewReplacer("?", "x\u200b", "!", "x⟦U+200B⟧").Replace
	doc := spell(`{"hits":[{"url":"?","title":"?"}],"raw":["?",{"?":"?"}],"a/b":"?"}`)
	want := spell(`{"hits":[{"url":"!","title":"x"}],"raw":["x",{"!":"?"}],"a/b":"!"}`)
	assert.Equal(t, want, mcptest.Text(t, deliver(t, entry, structuredResult(doc))))
	assert.Equal(t, want, mcptest.Text(t, deliver(t, entry, textResult(doc))))

	res := textResult("⟦U+\u200b200B⟧ a\u00a0b\r\n" + payload)
	res.Content = append(res.Content, &mcp.ResourceLink{URI: spell("?")})
	got := deliver(t, entry, res)
	assert.Equal(t, "⟦U+27E6⟧U+200B⟧ a b\n", mcptest.Text(t, got), "removal must not assemble a live marker")
	assert.Equal(t, spell("!"), got.Content[1].(*mcp.ResourceLink).URI)

	got = deliver(t, provenance.Entry{Label: source, Clean: provenance.InsecureNoCleaning}, textResult(payload))
	assert.Equal(t, payload, mcptest.Text(t, got))
	assert.Equal(t, source, provenance.Of(got.Meta))
}

var pieces = []string{
	"a", " ", `\n`, `\r`, `\\`, `\"`, `\u001b`, "\u200b", `\u200b`, "\u200d", "\u00ad", "\ufeff", "می", "😀", "\ufe0f", "e\u0301",
	payload, `\udb40\udc41`, `\udb40`, "\xff", "⟦", "⟧", `\u27e6`, "U+200B", "2 hidden", "_provenance", "_payload", " (2)",
}

func randomJSON(r *rand.Rand, depth int) string {
	text := func() string {
		s := `"`
		for range r.IntN(5) {
			s += pieces[r.IntN(len(pieces))]
		}
		return s + `"`
	}
	var parts []string
	switch kind := r.IntN(5); {
	case depth == 0 || kind == 0:
		return []string{text(), text(), "1.10", "9007199254740993", "null"}[r.IntN(5)]
	case kind == 1:
		for range r.IntN(4) {
			parts = append(parts, randomJSON(r, depth-1))
		}
		return "[" + strings.Join(parts, " ,") + "]"
	}
	for range r.IntN(5) {
		parts = append(parts, text()+": "+randomJSON(r, depth-1))
	}
	return "{" + strings.Join(parts, ",\n") + "}"
}

// skeleton returns the tokens of doc with the strings left out, and the strings.
func skeleton(t testing.TB, doc string) (shape string, texts []string) {
	dec := jsontext.NewDecoder(strings.NewReader(doc), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	var b strings.Builder
	for dec.StackDepth() > 0 || b.Len() == 0 {
		token, err := dec.ReadToken()
		require.NoError(t, err, doc)
		if token.Kind() == '"' {
			b.WriteString(`"" `)
			texts = append(texts, token.String())
		} else {
			fmt.Fprint(&b, token, " ")
		}
	}
	return b.String(), texts
}

// checkJSON sends doc, which is valid, as data and as text, and passes it back.
func checkJSON(t testing.TB, marking, prose *desk, doc string) {
	shape, _ := skeleton(t, doc)
	strict := jsontext.Value(doc).IsValid()
	for _, d := range []*desk{marking, prose} {
		res := d.read(t, structuredResult(doc))
		cleaned := mcptest.Text(t, res)
		gotShape, texts := skeleton(t, cleaned)
		require.Equal(t, shape, gotShape, doc)
		for _, text := range texts {
			for _, f := range sanitize.Find(text) {
				require.Equal(t, sanitize.LookAlike, f.Class, "%+q survives in %+q", f.Text, doc)
			}
		}
		if !strict {
			continue
		}
		require.True(t, jsontext.Value(cleaned).IsValid(), "names collide in %+q", doc)
		if d == marking {
			if stored, refusal := d.write(t, res.StructuredContent); refusal == "" {
				require.Equal(t, decode(t, doc), decode(t, string(stored)), doc)
			} else {
				require.Contains(t, cleaned, " hidden⟧", doc)
			}
		}
	}

	text := mcptest.Text(t, marking.read(t, textResult(doc)))
	if !strings.ContainsAny(doc, `{["`) {
		return // a bare number or word is plain text
	}
	gotShape, texts := skeleton(t, text)
	require.Equal(t, shape, gotShape, doc)
	for _, s := range texts {
		for _, f := range sanitize.Find(s) {
			require.False(t, strings.ContainsFunc(f.Text, func(r rune) bool { return r>>16 == 14 }), "%+q survives in %+q", f.Text, doc)
		}
	}
	if stored, refusal := marking.write(t, text); refusal == "" && utf8.ValidString(doc) && !strings.Contains(strings.ToLower(doc), `\u27e6`) {
		require.Equal(t, doc, decode(t, string(stored)))
	}
}

func desks(t testing.TB) (marking, prose *desk) {
	return newDesk(t, provenance.Entry{Label: source}), newDesk(t, provenance.Entry{Label: source, Clean: provenance.Text})
}

func TestJSONProperties(t *testing.T) {
	marking, prose := desks(t)
	r := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		checkJSON(t, marking, prose, randomJSON(r, 3))
	}
}

func FuzzJSON(f *testing.F) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 20 {
		f.Add(randomJSON(r, 2))
	}
	marking, prose := desks(f)
	f.Fuzz(func(t *testing.T, doc string) {
		if json.Valid([]byte(doc)) && strings.Count(doc, "[")+strings.Count(doc, "{") < 900 {
			checkJSON(t, marking, prose, doc)
		} else if res := marking.read(t, textResult(doc)); !res.IsError && !json.Valid([]byte(strings.TrimPrefix(doc, "\ufeff"))) {
			require.Equal(t, sanitize.Mark(doc), mcptest.Text(t, res))
		}
	})
}
