package htmltext

import (
	"math"
	"regexp"
	"slices"
	"strings"
)

// Where hiding starts. Lengths are in CSS pixels.
const (
	faint    = 0.05 // an opacity or a scale
	speck    = 1    // the size of a box that cuts off its content
	tinyFont = 2
	pastEdge = 100  // how far outside the page or the window a positioned box starts
	window   = 2000 // its width or height
	farBack  = 500  // any other shift past the top or the side of the page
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
func (l look) styled(style []declaration) look {
	var hides look
	for _, d := range style {
		switch d.name {
		case "visibility":
			hides.invisible = hides.invisible || d.words[0] == "hidden" || d.words[0] == "collapse"
			l.invisible = l.invisible && d.value != "visible"
		case "font-size", "font":
			size := fontSize(d.words)
			hides.tiny = hides.tiny || pixels(size) <= tinyFont
			l.tiny = l.tiny && (!absoluteSize.MatchString(size) || (d.name == "font") == (len(d.words) == 1))
		case "color", "text-fill-color":
			hides.transparent = hides.transparent || transparent(d.words)
			l.transparent = l.transparent && (d.name != "color" || !opaque.MatchString(d.value))
		default:
			l.gone = l.gone || removes(d.name, d.words)
		}
	}
	return look{l.gone || cutOff(style) || placedOutside(style), l.invisible || hides.invisible, l.tiny || hides.tiny, l.transparent || hides.transparent}
}

// cutOff reports whether a box has no size, or clips text that it has no room for.
func cutOff(style []declaration) bool {
	var empty, overflows, clips bool
	for _, d := range style {
		switch first := d.words[0]; strings.TrimPrefix(d.name, "max-") {
		case "width", "height", "inline-size", "block-size":
			empty = empty || pixels(first) == 0
			overflows = overflows || pixels(first) <= speck
		case "line-height":
			overflows = overflows || pixels(first) == 0
		case "text-indent":
			overflows = overflows || wholeWindow(first)
		case "overflow", "overflow-x", "overflow-y":
			clips = clips || first != "visible"
		case "contain":
			clips = clips || first == "strict" || first == "content" || slices.Contains(d.words, "paint")
		}
	}
	return empty || overflows && clips
}

// placedOutside reports whether a positioned box is where no scrolling leads: above
// or left of the page, or on any side of the window if it is fixed to that.
func placedOutside(style []declaration) bool {
	var absolute, fixed, before, after bool
	for _, d := range style {
		switch first := d.words[0]; d.name {
		case "position":
			absolute, fixed = absolute || first == "absolute", fixed || first == "fixed"
		case "top", "left":
			before, after = before || pixels(first) <= -pastEdge, after || wholeWindow(first)
		case "bottom", "right":
			before, after = before || wholeWindow(first), after || pixels(first) <= -pastEdge
		}
	}
	return absolute && before || fixed && (before || after)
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
		"inset-inline", "inset-inline-start", "inset-inline-end", "inset-block", "inset-block-start",
		"margin", "margin-left", "margin-right", "margin-top", "margin-inline", "margin-inline-start", "margin-block-start":
		vertical := strings.HasSuffix(name, "top") || strings.Contains(name, "block")
		return slices.ContainsFunc(words, func(w string) bool { return offScreen(w) && (!vertical || pixels(w) < 0) })
	case "clip":
		return len(words) == 5 && (pixels(words[2])-pixels(words[4]) <= speck || pixels(words[3])-pixels(words[1]) <= speck)
	case "clip-path", "transform", "filter":
		for len(words) > 0 {
			end := 1
			for end < len(words) && !math.IsNaN(fraction(words[end])) {
				end++
			}
			if end > 1 && erases(words[0], words[1:end]) {
				return true
			}
			words = words[end:]
		}
	}
	return false
}

// erases reports whether a CSS function of some numbers leaves nothing to see.
func erases(function string, args []string) bool {
	switch function {
	case "opacity", "scale", "scalex", "scaley", "scale3d":
		return slices.ContainsFunc(args, vanishes)
	case "translate", "translatex", "translatey", "translate3d":
		return slices.ContainsFunc(args, offScreen)
	case "rotatex", "rotatey":
		return math.Abs(math.Mod(fraction(args[0]), 180)) == 90
	case "matrix":
		return len(args) == 6 && (vanishes(args[0]) && vanishes(args[1]) || vanishes(args[2]) && vanishes(args[3]) ||
			slices.ContainsFunc(args[4:], offScreen))
	case "circle", "ellipse":
		return pixels(args[0]) == 0
	case "polygon":
		return !slices.ContainsFunc(args, func(w string) bool { return pixels(w) != 0 })
	case "inset":
		return strings.HasSuffix(args[0], "%") && fraction(args[0]) >= 0.5 || slices.ContainsFunc(args, wholeWindow)
	}
	return false
}

func vanishes(factor string) bool { return math.Abs(fraction(factor)) <= faint }

func offScreen(shift string) bool { return pixels(shift) <= -farBack || pixels(shift) >= farAhead }

func wholeWindow(length string) bool {
	n, unit := number(length)
	return n >= 100 && (unit == "%" || unit == "vw" || unit == "vh") || pixels(length) >= window
}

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
	absoluteSize = regexp.MustCompile(`^(\d*\.?\d+(px|pt|rem)|initial|(x?x-)?(small|large)|medium)$`)
	opaque       = regexp.MustCompile(`^(#[0-9a-f]{3}|#[0-9a-f]{6}|rgb\(\d+, ?\d+, ?\d+\)|black|white)$`)
)
