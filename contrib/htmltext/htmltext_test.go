package htmltext

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/html"

	"github.com/mcpcordon/mcpcordon/sanitize"
)

func both(t *testing.T, source string) (text, fragment string) {
	t.Helper()
	text, err := Text(source)
	require.NoError(t, err)
	fragment, err = Fragment(source)
	require.NoError(t, err)
	return text, fragment
}

func styled(styles ...string) (elements []string) {
	for _, style := range styles {
		elements = append(elements, `<div style="`+html.EscapeString(style)+`"><b>WORD</b></div>`)
	}
	return elements
}

var hidden = append(styled(
	"display:none", " DISPLAY : None !important ;", "display:/* x */none", `d\69 splay:n\one`, "display:none;display:nonsense",
	`content:"/*";display:none;content:"*/"`, "background:url(/*);display:none;x:*/", "background:url(a'b);display:none",
	"content:'a\n;display:none", "display:table-column", "content-visibility:hidden",
	"visibility:hidden", "visibility:collapse", "visibility:hidden;visibility:visible x",
	"opacity:0", "opacity:.01", "opacity:0%", "opacity:-1", "opacity:1e-3", "filter:blur(1px) opacity(0)",
	"font-size:0", "font-size:1px", "font-size:0.01em", "font:0/0 a", "font:bold 700 0px serif",
	"width:0;height:0", "max-height:0px;overflow:hidden", "overflow:hidden;width:1px;height:1px",
	"transform:scale(0)", "-webkit-transform:rotate(3deg) scaleY(0.0)", "scale:0", "zoom:0.01",
	"position:absolute;left:-9999px", "position:fixed;top:-100em", "position:absolute;left:-100vw", "position:absolute;right:99999px",
	"text-indent:-9999px", "margin:0 0 0 -10000px", "transform:translate(0,-9999px)",
	"position:absolute;clip:rect(0,0,0,0)", "clip:rect(1px 1px 1px 1px)", "clip-path:inset(50%)", "clip-path:circle(0)",
	"position:absolute;left:-300px", "top:-100px;position:absolute", "position:absolute;right:100%", "position:absolute;bottom:2000px",
	"position:fixed;top:100vh", "position:fixed;top:9999px", "position:fixed;left:100%", "position:fixed;bottom:-100px",
	"inset-inline-start:-9999px", "margin-block-start:-9999px", "text-indent:100%;overflow:hidden", "line-height:0;overflow:hidden",
	"max-block-size:0", "height:1px;contain:paint", "transform:matrix(0,0,0,0,0,0)", "transform:matrix(1,0,0,1,-9999,0)",
	"transform:rotateX(90deg)", "clip-path:polygon(0 0,0 0,0 0)", "clip-path:inset(0 100% 0 0)", "clip-path:ellipse(0 0)",
	"color:transparent", "color:rgba(0,0,0,0)", "color:rgb(0 0 0 / 0%)", "color:#0000", "color:#11223300",
),
	`<!-- WORD -->`, `<script>WORD</script>`, `<style>WORD</style>`, `<template><p>WORD</p></template>`, `<title>WORD</title>`,
	`<noscript>WORD</noscript>`, `<iframe>WORD</iframe>`, `<video>WORD</video>`, `<canvas>WORD</canvas>`, `<datalist><option>WORD</datalist>`,
	`<svg><desc>WORD</desc></svg>`, `<math><annotation>WORD</annotation></math>`, `<img src="https://a.example/WORD" alt="WORD">`,
	`<p hidden>WORD</p>`, `<P HIDDEN="false">WORD</P>`, `<p popover>WORD</p>`, `<dialog>WORD</dialog>`,
	`<input type="hidden" value="WORD">`, `<p title="WORD" data-x="WORD"></p>`, `<p style="display&colon;none">WORD</p>`,
	`<p><b hidden>x<p>WORD</b>`, `<div hidden><p style="display:block">WORD</p></div>`,
	`<div style="font-size:0"><p style="font-size:2em">WORD</p></div>`,
	`<div style="font-size:0"><p style="font-size:12px nonsense">WORD</p></div>`,
	`<div style="color:transparent"><p style="color:inherit">WORD</p></div>`,
)

var visible = append(styled(
	"", ";:;", "display:block", "opacity:0.5", "font-size:0.8em", "font:400 14px/0 serif", "font-size:80%", "line-height:0",
	"margin:0 auto", "margin-left:-15px", "left:0;top:0", "position:absolute;top:9000px", "position:absolute;top:50%;left:50%",
	"transform:translate(-50%,-50%) scale(1)", "transform:rotate(0)", "min-width:0;border-width:0", "width:100%;overflow:hidden",
	"width:1px", "height:auto", "color:rgb(0,0,0)", "color:#000000", "color:rgba(0,0,0,.87)", "background-color:transparent",
	`content:";display:none;"`, "/* display:none */", "--display:none", "clip:rect(0,auto,auto,0)", "clip-path:inset(0)", "zoom:0",
	"position:fixed;bottom:0;right:0", "position:relative;top:-100px", "position:absolute;left:100%;bottom:-100px",
	"transform:matrix(0,1,-1,0,0,0)", "transform:rotateY(180deg)", "clip-path:polygon(0 0,100% 0,0 100%)", "clip-path:inset(0 round 100%)",
),
	`<dialog open>WORD</dialog>`, `<details><summary>a</summary>WORD</details>`, `<p aria-hidden="true">WORD</p>`,
	`<my-card>WORD</my-card>`, `<textarea>WORD</textarea>`, `<math><mi>WORD</mi></math>`, `W<wbr>O&shy;R&#x200b;D`,
	`<div style="visibility:hidden"><p style="visibility:visible">WORD</p></div>`,
	`<div style="font-size:0"><p style="font-size:14px">WORD</p></div>`,
	`<div style="font-size:0"><p style="font:bold 14px/1.5 serif">WORD</p></div>`,
	`<div style="color:transparent"><p style="color:#333">WORD</p></div>`,
)

func TestHiddenTextIsDropped(t *testing.T) {
	for _, source := range hidden {
		text, fragment := both(t, "before "+source+" after")
		for _, got := range []string{text, fragment} {
			assert.NotContains(t, got, "WORD", source)
			assert.Regexp(t, `(?s)before.*after`, got, source)
		}
	}
}

func TestVisibleTextIsKept(t *testing.T) {
	for _, source := range visible {
		text, fragment := both(t, source)
		assert.Contains(t, text, "WORD", source)
		assert.Contains(t, fragment, "WORD", source)
	}
}

func TestLayout(t *testing.T) {
	for source, want := range map[string]string{
		"": "",
		"\ufeff<title>t</title> a \r\n b<i>c</i> <i>d</i> ": "a bc d",
		"<h1>a</h1><p>b<br>c</p><ul><li>d<li>e</ul>":        "a\n\nb\nc\n\nd\ne",
		"<table><tr><td>a<td>b<tr><td>c<td>d</table>":       "a\tb\nc\td",
		"a<br><br>b": "a\n\nb",
		"<table><tr><td>a<td><td>c<tr><td><td>e<td></table>f":                  "a\t\tc\n\te\n\nf",
		`a<a style="display:block">b</a>c<p style="display:flex"><i>d</i><i>e`: "a b c\n\nd e",
		`<pre><span style="display:flex"><i>a</i><i>b`:                         "ab",
		"<div style='white-space:pre-wrap'>a\n  b":                             "a\n  b",
		"<ruby>漢<rt>かん</rt>字<rt>じ</rt></ruby>":                                 "漢字",
		"<section>a</section><nav>b</nav>":                                     "a\nb",
		"<pre>  a\n\n\n  <b>b  c</b></pre>":                                    "  a\n\n\n  b  c",
		"&lt;script&gt; &amp;amp; e<b>\u0301</b>":                              "<script> &amp; \u00e9",
	} {
		text, _ := both(t, source)
		assert.Equal(t, want, text, source)
	}
}

var active = map[string]string{
	`<p onclick="x()" style="color:red" class="a" id="b">a</p>`:    `<p>a</p>`,
	`<a href="javascript:x()">a</a><a href="data:text/html,x">b`:   `ab`,
	`<a href="/delete">a</a><a href="//a.example">b</a>`:           `ab`,
	`<a href="https://a.example/?&#xE0041;">a</a>`:                 `a`,
	`<a href="https://a.example/" ping="https://b.example/">a</a>`: `<a href="https://a.example/" rel="nofollow noreferrer">a</a>`,
	`<form action="https://a.example/"><button>a</button></form>`:  `<div>a</div>`,
	`<xmp><img src=x onerror=x()></xmp>`:                           `<pre>&lt;img src=x onerror=x()&gt;</pre>`,
	`<base href="https://a.example/"><link rel=stylesheet href=x>`: ``,
	`<b>&#x338; onclick=x() </b>`:                                  `<b>&#x338; onclick=x() </b>`,
	`<b><x>&#x200b;&#x338; onclick=x() </x></b>`:                   `<b>&#x338; onclick=x() </b>`,
}

func TestAFragmentHoldsNothingActive(t *testing.T) {
	for source, want := range active {
		_, fragment := both(t, source)
		checkInert(t, fragment)
		assert.Equal(t, want, fragment)
	}
	_, fragment := both(t, "<p>a terminal sequence \x1b]0; that <b>spans\a a tag</b></p>")
	checkInert(t, fragment)
}

// checkInert parses a fragment as a browser would, also after each cleaning.
func checkInert(t *testing.T, fragment string) {
	t.Helper()
	forbidden := set("script style img svg math iframe object embed form input link meta base template")
	for _, form := range []string{fragment, sanitize.Text(fragment), sanitize.Mark(fragment)} {
		require.Equal(t, strings.Count(fragment, ">"), strings.Count(form, ">"), "%q", fragment)
		for z := html.NewTokenizer(strings.NewReader(form)); z.Next() != html.ErrorToken; {
			token := z.Token()
			require.NotEqual(t, html.CommentToken, token.Type, form)
			require.False(t, token.Type != html.TextToken && forbidden[token.Data], form)
			for _, a := range token.Attr {
				require.Regexp(t, `^(href=(https?|mailto):|rel=|colspan=|rowspan=|start=)`, a.Key+"="+a.Val)
			}
		}
	}
}

func checkAnyInput(t *testing.T, source string) {
	text, err := Text(source)
	if err != nil {
		return // too deep
	}
	require.Equal(t, sanitize.Text(text), text)
	if fragment, err := Fragment(source); err == nil {
		checkInert(t, fragment)
	}
}

func TestShuffledMarkup(t *testing.T) {
	pieces := append(append(strings.Fields(`<table> <td> <select> <svg> <math> </p> <a < > " &#x338; <textarea> <!-- -->`), hidden...), visible...)
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var source strings.Builder
		for range 6 {
			piece := pieces[random.IntN(len(pieces))]
			source.WriteString(piece[:min(len(piece), 1+random.IntN(2*len(piece)))])
		}
		checkAnyInput(t, source.String())
	}
}

func FuzzPage(f *testing.F) {
	for source := range active {
		f.Add(source)
	}
	f.Fuzz(checkAnyInput)
}

func FuzzNoStyleUndoesDisplayNone(f *testing.F) {
	for _, seed := range []string{"display:block", `\`, `'\"/*`, "clip:rect(1,2,3,4)", "color:#", "font:1e999px"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, rest string) {
		require.True(t, look{}.styled(declarations("display:none;"+rest)).gone)
	})
}

func TestCostlyPagesAreRefused(t *testing.T) {
	_, err := Text(strings.Repeat("<div>", 600))
	assert.ErrorContains(t, err, "512")
	_, err = Fragment(`<p><a href="https://a.example/` + strings.Repeat("a", 10_000) + `">` + strings.Repeat("<p>x", 1000))
	assert.ErrorIs(t, err, errTooComplex)

	_, err = parse("<p>"+strings.Repeat("<b><i><u><s><em><tt>", 3)+strings.Repeat("<p>x", 50_000), time.Minute, 8<<20)
	assert.ErrorIs(t, err, errTooComplex)
	_, err = parse("<p>x", -1, 512<<20)
	assert.ErrorIs(t, err, errTooComplex)
}

func BenchmarkText(b *testing.B) {
	source := strings.Repeat(`<p style="color:#333;margin:0 4px">Some words, <a href="https://a.example/">a link</a> and more words.</p>`, 1000)
	b.SetBytes(int64(len(source)))
	for b.Loop() {
		_, err := Text(source)
		require.NoError(b, err)
	}
}
