package sanitize

import (
	"strings"
	"sync"

	"golang.org/x/text/unicode/norm"
)

const (
	// attaches are the characters that NFC may move, or merge into earlier ones.
	attaches = nukta | vowelPart | lowMark | midMark | highMark
	// Any character outside joinsSegment starts a segment that normalizes by itself.
	joinsSegment = attaches | nfcNo
)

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
	var memo nfcMemo
	var buf [256]byte
	sc := newScanner(s, &prose)
	done := 0
	for i := sc.skip(0); i < len(s); i = sc.skip(i) {
		start := i
		prev, n := first(s[i:])
		// The automaton may have left off within a segment.
		for start > 0 && prev&joinsSegment != 0 {
			prev, n = last(s[:start])
			start -= n
		}
		sure := prev&nfcNo == 0
		for i = start + n; ; i += n {
			var p props
			if p, n = first(s[i:]); p&joinsSegment == 0 {
				break
			}
			sure, prev = sure && settled(prev, p), p
		}
		if sure {
			continue
		}
		if out := memo.nfc(buf[:0], s[start:i]); string(out) != s[start:i] {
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

// An nfcMemo remembers short segments of one text. Norm is slow, and a text has
// few different ones.
type nfcMemo [64]struct {
	in   string
	out  [15]byte
	size uint8
}

// nfc returns a segment in NFC, in buf or in the memo.
func (m *nfcMemo) nfc(buf []byte, segment string) []byte {
	var hash uint32
	for i := range len(segment) {
		hash = (hash + uint32(segment[i])) * 0x9E3779B1
	}
	entry := &m[hash>>26]
	if entry.in == segment {
		return entry.out[:entry.size]
	}
	buf = appendNFC(buf, segment)
	if len(buf) <= len(entry.out) {
		entry.in, entry.size = segment, uint8(copy(entry.out[:], buf))
	}
	return buf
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
