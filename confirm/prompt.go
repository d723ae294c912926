package confirm

import (
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/mcpcordon/mcpcordon/internal/jsonwalk"
	"github.com/mcpcordon/mcpcordon/sanitize"
)

// Limits on what is shown, in characters.
const (
	nameLimit    = 256 // no string is cut shorter
	valueLimit   = 1000
	previewLimit = 4000
	pageLimit    = 16_000 // for both, where an Approver has a whole page
	// structureFactor times the limit is the most that one argument takes in all.
	structureFactor = 8
	// extraLimit counts arguments that the schema does not declare. Those that it
	// declares are always shown, and first, so padding cannot push one out.
	extraLimit = 20
)

// message returns the prompt. Its own words start at the margin. Others' text is
// indented, which also keeps a client that renders Markdown from reading it.
func (a *attempt) message(preview Preview) string {
	var b strings.Builder
	section := func(heading, body string) {
		b.WriteString("\n\n" + heading + "\n")
		for line := range strings.Lines(body) {
			b.WriteString("\n    | " + strings.TrimRight(line, "\r\n"))
		}
	}
	b.WriteString("Run the tool " + quote(a.params.Name) + " once?")
	switch a.effect {
	case Destructive:
		b.WriteString(" It can change or delete data.")
	case Outward:
		b.WriteString(" It can send data to others.")
	}
	switch latest := a.status.Latest; {
	case !a.status.Tainted:
		b.WriteString("\n\nThis server has no record of sending the agent untrusted content.")
	case latest.At.IsZero():
		b.WriteString("\n\nThis server cannot tell whether the agent has read untrusted content.")
	default:
		section(fmt.Sprintf("The agent has read untrusted content, which may have steered it. The latest was at %s UTC (%s), from:",
			latest.At.UTC().Format(time.DateTime), latest.Label), quote(latest.Source))
	}
	if preview.Text != "" {
		section("Preview, from the server:", show(preview.Text, previewLimit))
	}
	if arguments := a.arguments(valueLimit); arguments != "" {
		section("Arguments, from the agent:", arguments)
	} else {
		b.WriteString("\n\nThere are no arguments.")
	}
	return b.String()
}

// arguments returns a line for each argument. JSON's quoting keeps it on that line.
// The schema's defaults are shown too, since the SDK gives them to a typed handler.
func (a *attempt) arguments(limit int) string {
	doc, err := withDefaults(a.canonical, a.schema)
	if err != nil { // the SDK will fail in the same way
		doc = a.canonical
	}
	object, _ := jsonwalk.ParseObject(doc)
	var known, extra []string
	omitted := 0
	for _, m := range object {
		list := &known
		if a.schema.Properties[m.Name] == nil {
			if list = &extra; len(extra) == extraLimit {
				omitted++
				continue
			}
		}
		*list = append(*list, quote(m.Name)+": "+showValue(m.Value, limit))
	}
	if omitted > 0 {
		extra = append(extra, fmt.Sprintf("[shortened: %d more arguments are not shown]", omitted))
	}
	return strings.Join(append(known, extra...), "\n")
}

// showValue returns valid JSON for display. Its long strings share the limit, so
// that one, such as a file's content, cannot hide the path beside it.
func showValue(doc string, limit int) string {
	long := 0
	_, _ = jsonwalk.Rewrite(doc, func(at *jsonwalk.Cursor) error {
		if len(at.Value) > nameLimit {
			long++
		}
		return nil
	})
	doc, _ = jsonwalk.Rewrite(doc, func(at *jsonwalk.Cursor) error {
		text, note := cut(mark(at.Value), max(nameLimit, limit/max(long, 1)))
		// The note stands outside the quotes. NUL marks the quote that is left over.
		at.SetRaw(jsonwalk.Quote(text)[1:] + note + "\x00")
		return nil
	})
	return shorten(strings.ReplaceAll(doc, "\x00\"", ""), structureFactor*limit)
}

// quote returns a name for display on one line.
func quote(name string) string { return showValue(jsonwalk.Quote(name), nameLimit) }

// show returns text for display.
func show(text string, limit int) string { return shorten(mark(text), limit) }

// mark is sanitize.Mark, but a leading BOM is shown too.
func mark(text string) string { return sanitize.Mark(" " + text)[1:] }

// padding is enough blank space to wrap a line, so that what follows would seem
// to start at the margin.
var padding = regexp.MustCompile(`[\p{Zs}\t\x{2800}]{16,}`)

func shorten(text string, limit int) string {
	text, note := cut(text, limit)
	return padding.ReplaceAllStringFunc(text, func(spaces string) string {
		return fmt.Sprintf("⟦%d spaces⟧", utf8.RuneCountInString(spaces))
	}) + note
}

// cut returns the first limit characters of text, and a note if there are more.
func cut(text string, limit int) (kept, note string) {
	for i := range text {
		if limit--; limit < 0 {
			return text[:i], fmt.Sprintf("… [shortened: %d more characters are not shown]", utf8.RuneCountInString(text[i:]))
		}
	}
	return text, ""
}
