package sanitize

import (
	"strings"
	"unicode/utf8"
)

// This file passes over plain ASCII eight bytes at a time. It is the one place
// that knows a property without the tables, and a test compares the two on every
// pair of bytes.
//
// In a word of ASCII bytes, adding 0x80-c to each sets the top bit of those that
// are c or more. A byte above ASCII can carry into the next, but has failed the
// word by then.
const (
	ones = 0x0101010101010101
	tops = 0x80 * ones
)

func word(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}

// unplain sets a top bit if w holds anything but printable ASCII, TAB and LF.
func unplain(w uint64) uint64 {
	tabOrLF := (w + (0x80-'\t')*ones) ^ (w + (0x80-'\n'-1)*ones)
	belowSpace := (0x7F+' ')*ones - w // and 0xFF
	fromDEL := w + ones               // but not 0xFF
	return (belowSpace ^ tabOrLF) | fromDEL
}

// unplainCRLF is like unplain, but accepts CR before LF, and overlooks VT and
// DEL. The word next starts one byte after w.
func unplainCRLF(w, next uint64) uint64 {
	belowTAB := (w ^ 0x14*ones) - 29*ones           // the XOR moves TAB, LF and VT to 29, 30 and 31
	notCRLF := (w ^ '\r'*ones) | (next ^ '\n'*ones) // its top bit is set outside ASCII
	return belowTAB&(notCRLF+0x7F*ones) | notCRLF
}

// plainASCII returns the size of the printable ASCII, TAB and LF that start s.
func plainASCII(s string) int {
	t := s
	for ; len(t) > 64; t = t[64:] {
		if (unplain(word(t))|unplain(word(t[8:]))|unplain(word(t[16:]))|unplain(word(t[24:])))&tops != 0 ||
			(unplain(word(t[32:]))|unplain(word(t[40:]))|unplain(word(t[48:]))|unplain(word(t[56:])))&tops != 0 {
			break
		}
	}
	for len(t) > 8 && unplain(word(t))&tops == 0 {
		t = t[8:]
	}
	if len(t) <= 8 && len(s) >= 8 && unplain(word(s[len(s)-8:]))&tops == 0 {
		return len(s)
	}
	i := len(s) - len(t)
	for i < len(s) && s[i] < utf8.RuneSelf && asciiProps[s[i]]&invisible == 0 {
		i++
	}
	return i
}

// plainLines is like plainASCII, but also passes over CRLF.
func plainLines(s string) int {
	i := plainASCII(s)
	for strings.HasPrefix(s[i:], "\r\n") {
		i += len("\r\n")
		for n := crlfChunk; n == crlfChunk; i += n {
			n = crlfBlocks(s[i:min(len(s), i+crlfChunk+1)])
		}
		i += plainASCII(s[i:])
	}
	return i
}

// crlfChunk bounds the work that one VT or DEL can waste.
const crlfChunk = 2048

// crlfBlocks returns the size of a start of s that holds only printable ASCII,
// TAB, LF and CRLF. It may read all of s and still return little.
func crlfBlocks(s string) int {
	t := s
	for ; len(t) > 64; t = t[64:] {
		if (unplainCRLF(word(t), word(t[1:]))|unplainCRLF(word(t[8:]), word(t[9:])))&tops != 0 ||
			(unplainCRLF(word(t[16:]), word(t[17:]))|unplainCRLF(word(t[24:]), word(t[25:])))&tops != 0 ||
			(unplainCRLF(word(t[32:]), word(t[33:]))|unplainCRLF(word(t[40:]), word(t[41:])))&tops != 0 ||
			(unplainCRLF(word(t[48:]), word(t[49:]))|unplainCRLF(word(t[56:]), word(t[57:])))&tops != 0 {
			break
		}
	}
	s = s[:len(s)-len(t)]
	if strings.IndexByte(s, '\v') >= 0 || strings.IndexByte(s, 0x7F) >= 0 {
		return strings.IndexAny(s, "\v\x7f")
	}
	return len(s)
}
