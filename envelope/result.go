package envelope

import (
	"encoding/json"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpcordon/mcpcordon/internal/call"
	"github.com/mcpcordon/mcpcordon/internal/jsonwalk"
)

func (x *exchange) toolResult(c *cleaner, res *mcp.CallToolResult) *mcp.CallToolResult {
	label := x.label()
	if form, ok := res.Meta[call.LabelKey].(built); ok && x.state.Label() == "" {
		label = form.label
	}
	v := x.tighten(verdict{label, x.policy.public}, res.Meta)
	if res.IsError {
		v.label = errorLabel(v.label)
	}
	x.state.Sent = string(v.label)
	return c.toolResult(res, v, x.tool == nil || admitsMember(x.tool.OutputSchema))
}

// toolResult returns a cleaned and labelled copy of res.
func (c *cleaner) toolResult(res *mcp.CallToolResult, v verdict, roomForMember bool) *mcp.CallToolResult {
	out := *res
	if call.AsksForInput(res) {
		out = rewrite(c, out)
		out.Meta = v.stamp(out.Meta)
		return &out
	}

	c.trusted = v.label.Trusted()
	form, _ := res.Meta[call.LabelKey].(built)
	if form.label != v.label { // the label in the payload is out of date
		form.kind = plain
	}
	if len(res.Meta) > 0 {
		out.Meta = rewrite(c, res.Meta)
	}
	out.Meta = v.stamp(out.Meta)

	before, after := c.structured(res)
	out.Content = make([]mcp.Content, len(res.Content), len(res.Content)+1)
	var copies []*mcp.TextContent
	structured := lazyJSON{doc: before}
	for i, block := range res.Content {
		text, ok := block.(*mcp.TextContent)
		if !ok || text == nil {
			out.Content[i] = rewrite(c, block)
			continue
		}
		cleaned := *text
		if text.Meta != nil || text.Annotations != nil {
			cleaned.Text = ""
			cleaned = rewrite(c, cleaned)
		}
		switch {
		case before != "" && text.Text == before:
			copies = append(copies, &cleaned)
		case after != before && structured.same(text.Text) && c.grow(len(text.Text)):
			cleaned.Text = c.json(text.Text, c.policy, asStructured)
		default:
			cleaned.Text = c.block(text.Text)
		}
		out.Content[i] = &cleaned
	}

	if c.marked {
		after = form.kind.explainMarkers(after)
	}
	for _, text := range copies {
		text.Text = after
	}
	note := notice(v.label, c.marked)
	switch {
	case before == "":
	case !c.trusted && form.kind == plain && roomForMember && jsonwalk.First(after) == '{':
		out.StructuredContent = withMember(after, v.label, note)
	default:
		out.StructuredContent = json.RawMessage(after)
	}
	switch {
	case c.trusted:
	case form.kind == partitioned && len(copies) == 1 && len(out.Content) == 1:
		copies[0].Text = "SECURITY NOTICE: " + instruction(c.marked) + "\n\n" + after
	default:
		out.Content = append(out.Content, &mcp.TextContent{Text: note})
	}
	return &out
}

// structured returns the JSON of res.StructuredContent before and after
// cleaning, or two empty strings if there is none.
func (c *cleaner) structured(res *mcp.CallToolResult) (before, after string) {
	if res.StructuredContent == nil {
		return "", ""
	}
	if raw, ok := res.StructuredContent.(json.RawMessage); ok {
		if len(raw) > maxSize {
			c.fail(errTooLarge)
			return "", ""
		}
		for _, block := range res.Content { // share the text copy, if there is one
			if text, ok := block.(*mcp.TextContent); ok && text != nil && text.Text == string(raw) {
				before = text.Text
				break
			}
		}
	}
	if before == "" {
		var err error
		if before, err = jsonwalk.Marshal(res.StructuredContent); err != nil {
			c.fail(errNotJSON)
		}
	}
	if !c.grow(len(before)) {
		return "", ""
	}
	return before, c.json(before, c.policy, asStructured)
}

// A lazyJSON puts its document in canonical form at most once.
type lazyJSON struct {
	doc, canonical string
	done           bool
}

// same reports whether text is the document with other spacing, order or escapes.
func (l *lazyJSON) same(text string) bool {
	if jsonwalk.First(text) != jsonwalk.First(l.doc) || len(text) > maxSize {
		return false
	}
	if !l.done {
		l.canonical, _ = jsonwalk.Canonical(l.doc) // on an error, no valid text equals it
		l.done = true
	}
	canonical, err := jsonwalk.Canonical(text)
	return err == nil && canonical == l.canonical
}

// otherResult cleans and labels a resource, a prompt, a completion or a listing.
// The label goes in _meta alone: a notice would become part of the resource or
// of the user's own message.
func (x *exchange) otherResult(c *cleaner, res mcp.Result) mcp.Result {
	v := x.tighten(verdict{label: x.label()}, res.GetMeta())
	x.state.Sent = string(v.label)
	c.trusted = v.label.Trusted() && !call.AsksForInput(res)
	out := rewrite(c, res)
	out.SetMeta(v.stamp(out.GetMeta()))
	if read, ok := out.(*mcp.ReadResourceResult); ok && c.err == nil {
		for _, contents := range read.Contents {
			if contents != nil {
				contents.Meta = x.tighten(v, contents.Meta).stamp(contents.Meta)
			}
		}
	}
	return out
}
