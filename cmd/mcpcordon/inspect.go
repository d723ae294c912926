package main

import (
	"bytes"
	"context"
	"encoding/json"
	"encoding/json/jsontext"
	"fmt"
	"go/format"
	"strings"
	"text/tabwriter"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpcordon/mcpcordon/confirm"
	"github.com/mcpcordon/mcpcordon/provenance"
	"github.com/mcpcordon/mcpcordon/sanitize"
)

// The limits on what one tool, or the instructions, can add to a report.
const (
	maxFindings  = 100
	maxNameRunes = 128
)

type inspection struct {
	Digest        string        `json:"digest"`
	Tools         []toolSummary `json:"tools"`
	Hidden        []hiddenText  `json:"hidden"`
	HiddenOmitted int           `json:"hidden_omitted"`
	Table         string        `json:"table"`
}

type toolSummary struct {
	Name   string           `json:"name"`
	Digest string           `json:"digest"`
	Effect string           `json:"effect"`
	Label  provenance.Label `json:"label"`
}

type hiddenText struct {
	Tool   string `json:"tool,omitempty"`
	Field  string `json:"field"`
	InKey  bool   `json:"in_key,omitempty"`
	Offset int    `json:"offset"`
	Class  string `json:"class"`
	Marked string `json:"marked"`
}

func inspect(ctx context.Context, _ *options, server *target) (report, error) {
	snapshot, err := server.snapshot(ctx)
	if err != nil {
		return nil, err
	}
	tools := snapshot.Tools()
	r := &inspection{Digest: snapshot.Digest(), Tools: []toolSummary{}, Hidden: []hiddenText{}}
	if err := r.scan("", map[string]string{"instructions": snapshot.Instructions()}); err != nil {
		return nil, err
	}
	for _, tool := range tools {
		r.Tools = append(r.Tools, toolSummary{tool.Name, snapshot.ToolDigest(tool.Name), confirm.EffectOf(tool).String(), provenance.Of(tool.Meta)})
		if err := r.scan(tool.Name, tool); err != nil {
			return nil, err
		}
	}
	r.Table, err = starterTable(tools)
	return r, err
}

// scan records the hidden characters in every key and string of v's JSON.
func (r *inspection) scan(tool string, v any) error {
	data, err := json.Marshal(v)
	if err != nil {
		return err
	}
	dec := jsontext.NewDecoder(bytes.NewBuffer(data))
	for found := 0; ; {
		token, err := dec.ReadToken()
		if err != nil {
			return err
		}
		if dec.StackDepth() == 0 {
			return nil
		}
		if token.Kind() != '"' {
			continue
		}
		container, position := dec.StackIndex(dec.StackDepth())
		for _, finding := range sanitize.Find(token.String()) {
			if found++; found > maxFindings {
				r.HiddenOmitted++
				continue
			}
			marked := sanitize.Mark(finding.Text)
			if marked == finding.Text { // Out of its context, it is not hidden.
				marked = fmt.Sprintf("%U", []rune(finding.Text))
			}
			r.Hidden = append(r.Hidden, hiddenText{
				Tool: shorten(tool), Field: shorten(string(dec.StackPointer())), InKey: container == '{' && position%2 == 1,
				Offset: finding.Offset, Class: finding.Class.String(), Marked: marked,
			})
		}
	}
}

// starterTable leaves every tool unclassified, whatever label the server claims.
func starterTable(tools []*mcp.Tool) (string, error) {
	source := []byte("var tools = provenance.Table{\n")
	for _, tool := range tools {
		source = fmt.Appendf(source, "%+q: {Label: provenance.Unclassified, Reason: \"\"},\n", tool.Name)
	}
	source, err := format.Source(append(source, "}\n"...))
	return string(source), err
}

func (r *inspection) text() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s, %s\n\n", countTools(len(r.Tools)), r.Digest)
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "TOOL\tCLAIMED EFFECT\tCLAIMED LABEL")
	for _, tool := range r.Tools {
		fmt.Fprintf(table, "%s\t%s\t%s\n", quote(shorten(tool.Name)), tool.Effect, tool.Label)
	}
	_ = table.Flush() // A Builder does not fail.

	if len(r.Hidden) == 0 {
		text.WriteString("\nHidden characters: none\n")
	} else {
		text.WriteString("\nHidden characters:\n")
	}
	for _, h := range r.Hidden {
		place := "the instructions"
		if h.Tool != "" {
			place = fmt.Sprintf("tool %s at %s", quote(h.Tool), quote(h.Field))
		}
		if h.InKey {
			place += " (in the key)"
		}
		fmt.Fprintf(&text, "  %s, byte %d: %s (%s)\n", place, h.Offset, h.Marked, h.Class)
	}
	if r.HiddenOmitted > 0 {
		fmt.Fprintf(&text, "  and %d more\n", r.HiddenOmitted)
	}
	fmt.Fprintf(&text, "\nA starter table. Give each tool a label and a reason:\n\n%s", r.Table)
	return text.String()
}

func (*inspection) exitCode() int { return exitOK }

// quote puts a name on one line, with its hidden characters marked.
func quote(name string) string {
	return `"` + oneLine.Replace(sanitize.Mark(name)) + `"`
}

var oneLine = strings.NewReplacer(`"`, `\"`, `\`, `\\`, "\n", `\n`, "\r", `\r`, "\t", `\t`)

func shorten(name string) string {
	if short := fmt.Sprintf("%.*s", maxNameRunes, name); short != name {
		return short + "..."
	}
	return name
}
