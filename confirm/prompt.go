package confirm

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/mcpcordon/mcpcordon/internal/jsonwalk"
	"github.com/mcpcordon/mcpcordon/sanitize"
)

// Limits on what is shown, in characters.
const (
	valueLimit   = 1000
	previewLimit = 4000
	pageLimit    = 16_000 // for both, where an Approver has a whole page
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
func (a *attempt) arguments(limit int) string {
	object, _ := jsonwalk.ParseObject(a.canonical)
	var known, extra []string
	omitted := 0
	for _, m := range object {
		list := &known
		if !slices.Contains(a.known, m.Name) {
			if list = &extra; len(extra) == extraLimit {
				omitted++
				continue
			}
		}
		value, _ := jsonwalk.Rewrite(m.Value, func(at *jsonwalk.Cursor) error { // canonical, so it is valid
			at.Set(sanitize.Mark(at.Value))
			return nil
		})
		*list = append(*list, quote(m.Name)+": "+shorten(value, limit))
	}
	if omitted > 0 {
		extra = append(extra, fmt.Sprintf("[shortened: %d more arguments are not shown]", omitted))
	}
	return strings.Join(append(known, extra...), "\n")
}

// quote returns a name for display on one line.
func quote(name string) string { return shorten(jsonwalk.Quote(sanitize.Mark(name)), 256) }

// show returns text for display.
func show(text string, limit int) string { return shorten(sanitize.Mark(text), limit) }

// padding is enough blank space to wrap a line, so that what follows would seem
// to start at the margin.
var padding = regexp.MustCompile(`[\p{Zs}\t\x{2800}]{16,}`)

func shorten(text string, limit int) string {
	note, count := "", 0
	for i := range text {
		if count++; count > limit {
			text, note = text[:i], fmt.Sprintf("… [shortened: %d more characters are not shown]", utf8.RuneCountInString(text[i:]))
			break
		}
	}
	return padding.ReplaceAllStringFunc(text, func(spaces string) string {
		return fmt.Sprintf("⟦%d spaces⟧", utf8.RuneCountInString(spaces))
	}) + note
}
