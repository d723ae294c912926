package htmltext

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Where hiding starts. Lengths are in CSS pixels.
const (
	faint    = 0.05 // an opacity or a scale
	speck    = 1    // the size of a box that cuts off its content
	tinyFont = 2
	farBack  = 500  // a shift past the top or the side of the page
	farAhead = 5000 // a shift in the direction in which a page can be long
)

// A look is what inline styles have done to an element. A descendant can undo
// all of it but gone.
type look struct {
	gone                         bool
	invisible, tiny, transparent bool
}

func (l look) showsText() bool { return l == look{} }

// styled applies a style attribute. Browsers skip declarations that they find
// invalid, so one that hides counts whatever comes after it.
func (l look) styled(style string) look {
	var hides look
	var small, cuts bool
	for declaration := range strings.SplitSeq(normalize(style), ";") {
		name, value, _ := strings.Cut(declaration, ":")
		value, _, _ = strings.Cut(value, "!")
		words := strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(" \t\n\f\r,()/", r) })
		if len(words) == 0 {
			continue
		}
		first := words[0]
		switch name = strings.TrimPrefix(strings.TrimSpace(name), "-webkit-"); name {
		case "visibility":
			hides.invisible = hides.invisible || first == "hidden" || first == "collapse"
			l.invisible = l.invisible && strings.TrimSpace(value) != "visible"
		case "font-size", "font":
			size := fontSize(words)
			hides.tiny = hides.tiny || pixels(size) <= tinyFont
			l.tiny = l.tiny && (!absoluteSize.MatchString(size) || (name == "font") == (len(words) == 1))
		case "color", "text-fill-color":
			hides.transparent = hides.transparent || transparent(words)
			l.transparent = l.transparent && (name != "color" || !opaque.MatchString(strings.TrimSpace(value)))
		case "width", "height", "max-width", "max-height", "inline-size", "block-size":
			l.gone = l.gone || pixels(first) == 0
			small = small || pixels(first) <= speck
		case "overflow", "overflow-x", "overflow-y":
			cuts = cuts || first != "visible"
		default:
			l.gone = l.gone || removes(name, words)
		}
	}
	return look{l.gone || small && cuts, l.invisible || hides.invisible, l.tiny || hides.tiny, l.transparent || hides.transparent}
}

// removes reports whether one declaration takes a whole element out of sight.
func removes(name string, words []string) bool {
	first := words[0]
	switch name {
	case "display":
		return first == "none" || strings.HasPrefix(first, "table-column")
	case "content-visibility":
		return first == "hidden"
	case "opacity", "scale":
		return slices.ContainsFunc(words, vanishes) || name == "opacity" && fraction(first) < 0
	case "zoom":
		return fraction(first) > 0 && vanishes(first)
	case "left", "right", "top", "bottom", "inset", "text-indent", "translate",
		"margin", "margin-left", "margin-right", "margin-top", "margin-inline-start":
		vertical := strings.HasSuffix(name, "top")
		return slices.ContainsFunc(words, func(w string) bool { return offScreen(w) && (!vertical || pixels(w) < 0) })
	case "clip":
		return len(words) == 5 && (pixels(words[2])-pixels(words[4]) <= speck || pixels(words[3])-pixels(words[1]) <= speck)
	case "clip-path":
		return len(words) > 1 && (first == "circle" && pixels(words[1]) == 0 ||
			first == "inset" && strings.HasSuffix(words[1], "%") && fraction(words[1]) >= 0.5)
	case "transform", "filter":
		var function string
		for _, w := range words {
			switch {
			case math.IsNaN(fraction(w)):
				function = w
			case strings.HasPrefix(function, "translate") && offScreen(w),
				(strings.HasPrefix(function, "scale") || function == "opacity") && vanishes(w):
				return true
			}
		}
	}
	return false
}

func vanishes(factor string) bool { return math.Abs(fraction(factor)) <= faint }

func offScreen(shift string) bool { return pixels(shift) <= -farBack || pixels(shift) >= farAhead }

// fontSize picks the size out of the value of font or font-size.
func fontSize(words []string) string {
	for _, w := range words {
		if n, unit := number(w); n == 0 || unit != "" && unit != "deg" {
			return w
		}
	}
	return words[0]
}

func transparent(color []string) bool {
	hex, isHex := strings.CutPrefix(color[0], "#")
	return color[0] == "transparent" ||
		isHex && (len(hex) == 4 && hex[3] == '0' || len(hex) == 8 && hex[6] == '0') ||
		len(color) == 5 && fraction(color[4]) <= faint
}

var (
	// Only plain values bring text back: a browser may skip any other.
	absoluteSize = regexp.MustCompile(`^(\d*\.?\d+(px|pt|rem)|small|medium|large)$`)
	opaque       = regexp.MustCompile(`^(#[0-9a-f]{3}|#[0-9a-f]{6}|rgb\(\d+, ?\d+, ?\d+\)|black|white)$`)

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
