package frontmatter

import (
	"encoding/json"
	"regexp"
	"slices"
	"sort"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
	"go.yaml.in/yaml/v4"
)

// An entry is the place of a top-level key, as offsets in the front matter.
type entry struct {
	key               string
	start, value, end int
}

// entries lists the keys in order. The front matter is known to parse. In YAML,
// only the wanted key gets its value and end, which take work to find.
func (d Document) entries(wanted string) (list []entry) {
	switch d.Format {
	case YAML:
		return yamlEntries(d.matter, wanted)
	case TOML:
		var parser unstable.Parser
		parser.Reset([]byte(d.matter))
		for parser.NextExpression() && parser.Expression().Kind == unstable.KeyValue { // up to the first table
			node := parser.Expression()
			e := entry{start: int(node.Raw.Offset), end: int(node.Raw.Offset + node.Raw.Length)}
			var parts []string
			for keys := node.Key(); keys.Next(); {
				part := keys.Node()
				parts, e.value = append(parts, string(part.Data)), skip(d.matter, int(part.Raw.Offset+part.Raw.Length), " \t=")
			}
			e.key = strings.Join(parts, ".")
			list = append(list, e)
		}
	case JSON:
		decoder := json.NewDecoder(strings.NewReader(d.matter))
		for _, err := decoder.Token(); err == nil && decoder.More(); {
			start := skip(d.matter, int(decoder.InputOffset()), " \t\r\n,")
			token, _ := decoder.Token()
			key, _ := token.(string)
			var value json.RawMessage
			err = decoder.Decode(&value)
			end := int(decoder.InputOffset())
			list = append(list, entry{key, start, end - len(value), end})
		}
	}
	return list
}

func skip(text string, at int, characters string) int {
	return len(text) - len(strings.TrimLeft(text[at:], characters))
}

var (
	yamlBreak = regexp.MustCompile(`\r\n|[\r\n\x{85}\x{2028}\x{2029}]`)
	yamlKey   = regexp.MustCompile(`^(?:"(?:\\.|[^"])*"|'(?:''|[^'])*'|.*?)[ \t]*:(?:([ \t]+#|[ \t]*(?:\r|\n|$))|[ \t]+)`)
	yamlEnd   = regexp.MustCompile(`[ \t]+#|[ \t]*(?:\r\n?|\n)`) // where a value may end
)

// yamlEntries finds what the parser does not report, the end of each value: it
// is the end of the shortest text before the next key that has the same value.
func yamlEntries(matter, wanted string) (list []entry) {
	root := yamlMapping(matter)
	if root == nil || root.Style == yaml.FlowStyle {
		return nil
	}
	lines := []int{0}
	for _, at := range yamlBreak.FindAllStringIndex(matter, -1) {
		lines = append(lines, at[1])
	}
	for i := 0; i < len(root.Content); i += 2 {
		start, next := lines[root.Content[i].Line-1], len(matter)
		if i+2 < len(root.Content) {
			next = lines[root.Content[i+2].Line-1]
		}
		e := entry{key: root.Content[i].Value, start: skip(matter, start, " ")}
		if strings.EqualFold(e.key, wanted) {
			key := yamlKey.FindStringSubmatch(matter[start:next])
			if key == nil {
				return nil
			}
			e.value = start + len(key[0]) - len(key[1])
			ends := yamlEnd.FindAllStringIndex(matter[e.value:next]+"\n", -1)
			e.end = e.value + ends[sort.Search(len(ends)-1, func(n int) bool {
				part := yamlMapping(matter[:e.value+ends[n][0]] + "\n")
				return part != nil && len(part.Content) > i+1 && sameNode(part.Content[i+1], root.Content[i+1])
			})][0]
		}
		list = append(list, e)
	}
	return list
}

func yamlMapping(text string) *yaml.Node {
	var doc yaml.Node
	if yaml.Unmarshal([]byte(text), &doc) != nil || len(doc.Content) == 0 || len(doc.Content[0].Content) < 2 {
		return nil
	}
	return doc.Content[0]
}

func sameNode(a, b *yaml.Node) bool {
	return a.Kind == b.Kind && a.Style == b.Style && a.Value == b.Value && slices.EqualFunc(a.Content, b.Content, sameNode)
}
