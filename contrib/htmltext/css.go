package htmltext

import (
	"math"
	"regexp"
	"strconv"
	"strings"
)

// A declaration is one "name: value" of a style attribute, in lower case.
type declaration struct {
	name, value string
	words       []string // the value without its punctuation; never empty
}

func declarations(style string) (all []declaration) {
	for text := range strings.SplitSeq(normalize(style), ";") {
		name, value, _ := strings.Cut(text, ":")
		value, _, _ = strings.Cut(value, "!")
		words := strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(" \t\n\f\r,()/", r) })
		if len(words) > 0 {
			all = append(all, declaration{strings.TrimPrefix(strings.TrimSpace(name), "-webkit-"), strings.TrimSpace(value), words})
		}
	}
	return all
}

var (
	numeric = regexp.MustCompile(`^([+-]?\d*\.?\d+(?:e[+-]?\d+)?)([a-z]*|%)$`)
	// disguises matches escapes, strings, unquoted URLs and comments.
	disguises = regexp.MustCompile(`(?is)\\[0-9a-f]{1,6}\s?|\\.|"(?:\\.|[^"\\\n\f])*"?|'(?:\\.|[^'\\\n\f])*'?|\burl\(\s*[^\s"')](?:\\.|[^)\\])*|/\*.*?(?:\*/|$)`)
)

// normalize lowers the case of a style, decodes its escapes, and blanks the
// parts in which punctuation has no meaning.
func normalize(style string) string {
	return strings.ToLower(disguises.ReplaceAllStringFunc(style, func(match string) string {
		escaped, ok := strings.CutPrefix(match, `\`)
		if !ok {
			return " "
		}
		if code, err := strconv.ParseInt(strings.TrimSpace(escaped), 16, 32); err == nil {
			escaped = string(rune(code))
		}
		if strings.ContainsAny(escaped, ";:!") {
			return "_"
		}
		return escaped
	}))
}

// number splits a word such as "-12px". For any other word it returns NaN,
// which fails every comparison.
func number(word string) (n float64, unit string) {
	parts := numeric.FindStringSubmatch(word)
	if parts == nil {
		return math.NaN(), ""
	}
	n, _ = strconv.ParseFloat(parts[1], 64) // out of range gives an infinity, which serves
	return n, parts[2]
}

// pixelsPer is rough for the units that depend on the font or the window.
var pixelsPer = map[string]float64{
	"pt": 4.0 / 3, "pc": 16, "in": 96, "cm": 38, "mm": 3.8, "em": 16, "rem": 16, "ex": 8, "ch": 8,
	"%": 5, "vw": 10, "vh": 8, "vmin": 8, "vmax": 10,
}

func pixels(word string) float64 {
	n, unit := number(word)
	return n * max(1, pixelsPer[unit])
}

func fraction(word string) float64 {
	n, unit := number(word)
	if unit == "%" {
		return n / 100
	}
	return n
}
