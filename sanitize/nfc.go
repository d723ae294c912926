package sanitize

import (
	"strings"
	"sync"

	"golang.org/x/text/unicode/norm"
)

// attaches are the characters that NFC may move, or merge into earlier ones. Any
// other character in NFC starts a segment that normalizes by itself.
const attaches = nukta | vowelPart | lowMark | midMark | highMark

// settled reports whether NFC is sure to leave cur alone after prev. It lets
// through only marks of rising rank, so never a pile.
func settled(prev, cur props) bool {
	switch {
	case cur&nfcNo != 0:
		return false
	case cur&nfcMaybe == 0:
		return cur&attaches == 0 || cur&attaches > prev&attaches
	case prev&attaches != 0:
		return prev&nukta != 0 && cur&vowelPart != 0 // the nukta blocks it
	case cur&accent != 0:
		return prev&accentBase == 0
	}
	return prev&nfcBase == 0
}

// iterators spares clean text an allocation: a norm.Iter always escapes.
var iterators = sync.Pool{New: func() any { return new(norm.Iter) }}

// normalize returns valid UTF-8 in NFC. It gives norm only the segments that
// are not settled.
func normalize(s string) string {
	var b strings.Builder
	var buf [256]byte
	sc := newScanner(s, &prose)
	done := 0
	for i := sc.skip(0); i < len(s); i = sc.skip(i) {
		p, n := first(s[i:])
		if p&(attaches|nfcNo) == 0 {
			i += n
			continue
		}
		if prev, _ := last(s[:i]); settled(prev, p) {
			i += n
			continue
		}
		start := i
		for q := p; start > 0 && q&(attaches|nfcNo) != 0; start -= n {
			q, n = last(s[:start])
		}
		for p, n = first(s[i:]); p&(attaches|nfcNo) != 0; p, n = first(s[i:]) {
			i += n
		}
		if out := appendNFC(buf[:0], s[start:i]); string(out) != s[start:i] {
			if done == 0 {
				b.Grow(len(s))
			}
			b.WriteString(s[done:start])
			b.Write(out)
			done = i
		}
	}
	if done == 0 {
		return s
	}
	b.WriteString(s[done:])
	return b.String()
}

// shortOfPile is a size in bytes that cannot hold more marks than norm allows.
const shortOfPile = 24

// appendNFC appends s in NFC, without the marks before which norm would insert
// U+034F.
func appendNFC(out []byte, s string) []byte {
	it := iterators.Get().(*norm.Iter)
	for s != "" {
		n := len(s)
		if n > shortOfPile {
			n = norm.NFC.NextBoundaryInString(s, true)
		}
		for it.InitString(norm.NFC, s[:n]); !it.Done(); {
			out = append(out, it.Next()...)
		}
		for s = s[n:]; s != ""; {
			p := norm.NFC.PropertiesString(s)
			if p.BoundaryBefore() {
				break
			}
			s = s[p.Size():]
		}
	}
	it.InitString(norm.NFC, "")
	iterators.Put(it)
	return out
}
