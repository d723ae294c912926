package frontmatter

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
)

// WithBody returns d with another body. If every line of the old one ends in CRLF,
// so do the new ones.
func (d Document) WithBody(body string) (Document, error) {
	if crlf(d.Body) || !strings.Contains(d.Body, "\n") && d.newline() == "\r\n" {
		body = strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n").Replace(body)
	}
	if d.Format != None && body != d.Body && !strings.ContainsAny(d.closing, "\r\n") {
		d.closing += d.newline()
	}
	d.Body = body
	edited, err := Parse(d.String())
	if err != nil || edited.Body != body {
		return Document{}, errors.New("the start of the body would be read as front matter; set a field such as title too")
	}
	return edited, nil
}

// With returns d with a top-level key set to a JSON value, or without the key if
// value is nil. A key that is there in any letter case keeps its spelling.
func (d Document) With(key string, value any) (Document, error) {
	if err := json.Unmarshal([]byte(asJSON(value)), &value); err != nil { // a []string, say, becomes a []any
		return Document{}, fmt.Errorf("%q: %w", key, err)
	}
	if rounded(value) {
		return Document{}, fmt.Errorf("%q has a number too large for JSON to carry exactly; pass it as a string", key)
	}
	lower, want := strings.ToLower(key), maps.Clone(d.Fields)
	if want[lower] = value; value == nil {
		delete(want, lower)
	}
	if asJSON(want) == asJSON(d.Fields) {
		return d, nil
	}
	if d.Format == None {
		if strings.HasPrefix(strings.TrimSpace(d.Body), "#+") {
			return Document{}, errors.New("front matter in Org mode cannot be edited")
		}
		d.Format, d.opening, d.closing = YAML, d.opening+"---"+d.newline(), "---"+d.newline()
	}
	for _, d.matter = range d.splices(key, value) {
		if edited, err := Parse(d.String()); err == nil && edited.Body == d.Body && asJSON(edited.Fields) == asJSON(want) {
			return edited, nil
		}
	}
	return Document{}, fmt.Errorf("%q cannot be changed without touching something else, such as a comment inside its value, "+
		"a TOML table, a YAML anchor or a second key of that name; edit the file by hand", key)
}

func rounded(value any) bool {
	switch v := value.(type) {
	case []any:
		return slices.ContainsFunc(v, rounded)
	case map[string]any:
		return slices.ContainsFunc(slices.Collect(maps.Values(v)), rounded)
	}
	number, _ := value.(float64)
	return math.Abs(number) >= 1<<53
}

func crlf(text string) bool {
	return strings.Contains(text, "\n") && strings.Count(text, "\r\n") == strings.Count(text, "\n")
}

// newline returns the line end for new front matter, which is that of the first line.
func (d Document) newline() string {
	if first, _, ok := strings.Cut(d.String(), "\n"); ok && strings.HasSuffix(first, "\r") {
		return "\r\n"
	}
	return "\n"
}

// splices returns ways to write the edited front matter, the closest to the
// author's style first. The caller checks each by parsing it.
func (d Document) splices(key string, value any) (ways []string) {
	all := d.entries(key)
	named := func(e entry) bool { return strings.EqualFold(e.key, key) }
	i := slices.IndexFunc(all, named)
	switch {
	case i < 0:
		return []string{d.added(all, key, value)}
	case slices.ContainsFunc(all[i+1:], named):
		return nil
	case value == nil:
		return []string{d.removed(all, i)}
	}
	before, old, after := d.matter[:all[i].value], d.matter[all[i].value:all[i].end], d.matter[all[i].end:]
	was := d.Fields[strings.ToLower(key)]
	if lines, ok := d.blockList(old, was, value); ok {
		ways = append(ways, before+lines+after)
	}
	if d.Format != JSON && strings.Count(old, "#") > strings.Count(asJSON(was), "#") {
		return ways // replacing the whole value would drop a comment
	}
	if d.Format == YAML && strings.HasSuffix(before, ":") {
		before += " "
	}
	if text, ok := value.(string); ok && d.Format != JSON {
		if strings.HasPrefix(old, "'") {
			ways = append(ways, before+"'"+text+"'"+after)
		} else if !strings.HasPrefix(old, `"`) && unquotable.MatchString(text) {
			ways = append(ways, before+text+after)
		}
	}
	return append(ways, before+d.spell(value)+after)
}

// unquotable matches dates, and words too long to be a "false" to any YAML parser.
var unquotable = regexp.MustCompile(`^(\pL[\pL\pN ,.!?'-]{5,}|\d{4}-\d\d-\d\d[T\d:Z+-]*)$`)

// blockList rewrites a YAML list that has an item to a line. An item that stays
// keeps its line, and the comments above it.
func (d Document) blockList(old string, was, value any) (string, bool) {
	oldItems, _ := was.([]any)
	newItems, _ := value.([]any)
	head, rest, _ := strings.Cut(old, d.newline())
	kept := map[string]string{}
	var dash, comments, list string
	for line := range strings.SplitSeq(rest, d.newline()) {
		comments += d.newline() + line
		if indent := skip(line, 0, " "); strings.HasPrefix(line[indent:], "- ") && len(oldItems) > 0 {
			kept[asJSON(oldItems[0])], dash, comments, oldItems = comments, line[:indent+2], "", oldItems[1:]
		}
	}
	for _, item := range newItems {
		line, ok := kept[asJSON(item)]
		if !ok {
			line = d.newline() + dash + d.spell(item)
		}
		list += line
		delete(kept, asJSON(item))
	}
	for _, item := range slices.Sorted(maps.Keys(kept)) { // comments above an item that goes stay
		head += kept[item][:strings.LastIndex(kept[item], d.newline())]
	}
	return head + list, d.Format == YAML && dash != "" && comments == "" && len(newItems) > 0
}

func (d Document) added(all []entry, key string, value any) string {
	separator, indent, at := ": ", "", 0
	if len(all) > 0 {
		last := all[len(all)-1]
		indent, at = d.matter[len(strings.TrimRight(d.matter[:last.start], " \t")):last.start], last.end
	}
	switch d.Format {
	case JSON:
		member := d.spellKey(key) + separator + d.spell(value)
		if len(all) == 0 {
			return "{" + member + d.matter[1:]
		}
		if strings.Contains(d.matter, "\n") {
			indent = d.newline() + indent
		}
		return d.matter[:at] + "," + indent + member + d.matter[at:]
	case TOML: // after the last key, since tables may follow
		if separator = " = "; at > 0 {
			at += strings.Index(d.matter[at:], "\n") + 1
		}
	default:
		at = len(d.matter)
	}
	return d.matter[:at] + indent + d.spellKey(key) + separator + d.spell(value) + d.newline() + d.matter[at:]
}

func (d Document) removed(all []entry, i int) string {
	from, to := all[i].start, all[i].end
	switch {
	case d.Format != JSON: // the whole line, unless a comment is left on it
		if to = skip(d.matter, to, " \t"); pastLineEnd(d.matter, to) > to {
			from, to = len(strings.TrimRight(d.matter[:from], " \t")), pastLineEnd(d.matter, to)
		}
	case i > 0:
		from = all[i-1].end
	case len(all) > 1:
		to = all[1].start
	}
	return d.matter[:from] + d.matter[to:]
}

var (
	bareKey = regexp.MustCompile(`^[A-Za-z][\w-]*$`)
	// JSON allows these in a string as they are, and YAML or TOML does not.
	needsEscape = regexp.MustCompile(`[\x7f-\x9f\x{feff}\x{fffe}\x{ffff}]`)
)

func (d Document) spellKey(key string) string {
	if d.Format != JSON && bareKey.MatchString(key) {
		return key
	}
	return d.spell(key)
}

// spell writes a value on one line. JSON's scalars are valid in all three formats.
func (d Document) spell(value any) string {
	var parts []string
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			parts = append(parts, d.spell(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case map[string]any:
		separator := map[Format]string{YAML: ": ", JSON: ": ", TOML: " = "}[d.Format]
		for _, key := range slices.Sorted(maps.Keys(v)) {
			parts = append(parts, d.spellKey(key)+separator+d.spell(v[key]))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return needsEscape.ReplaceAllStringFunc(asJSON(value), func(r string) string { return fmt.Sprintf(`\u%04X`, []rune(r)[0]) })
}
