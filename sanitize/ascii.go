package sanitize

import (
	"strings"
	"unicode/utf8"
)

// This file passes over plain ASCII eight bytes at a time. It is the one place
// that knows a property without the tables, and a test compares the two on every
// pair of bytes.
//
// Each test sets the top bit of the bytes that fail it. One that fails can carry
// into the next, but has failed the word by then.
const (
	ones = 0x0101010101010101
	tops = 0x80 * ones
)

func word(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}

// unplain tests for anything but printable ASCII, TAB and LF. It overlooks the
// unit separator: searching for one byte afterwards is cheaper than a test.
func unplain(w uint64) uint64 {
	w += ones                              // DEL now has its top bit set
	return ((w ^ 0x14*ones) - 30*ones) | w // the XOR moves TAB and LF above the other controls
}

const unitSeparator = 0x1F

func isPlain(w uint64) bool { return (unplain(w)|((w^unitSeparator*ones)-ones))&tops == 0 }

// unplainCRLF is like unplain, but accepts CR before LF, and overlooks VT and
// DEL instead. The word next starts one byte after w.
func unplainCRLF(w, next uint64) uint64 {
	belowTAB := (w ^ 0x14*ones) - 29*ones           // the XOR moves TAB, LF and VT to 29, 30 and 31
	notCRLF := (w ^ '\r'*ones) | (next ^ '\n'*ones) // its top bit is set outside ASCII
	return belowTAB&(notCRLF+0x7F*ones) | notCRLF
}

// plainASCII returns the size of the printable ASCII, TAB and LF that start s.
func plainASCII(s string) int {
	t := s
	if len(t) > block && isPlain(word(t)) {
		t = t[inChunks(t, plainBlocks):]
	}
	for len(t) > 8 && isPlain(word(t)) {
		t = t[8:]
	}
	if len(t) <= 8 && len(s) >= 8 && isPlain(word(s[len(s)-8:])) {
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
		i += inChunks(s[i:], crlfBlocks)
		i += plainASCII(s[i:])
	}
	return i
}

// inChunks returns the size of a start of s that blocks accepts. Since blocks may
// read all that it is given and still accept little, the chunks start small.
func inChunks(s string, blocks func(string) int) int {
	for i, size := 0, 4*block; ; i, size = i+size, min(8*size, 128*block) {
		if n := blocks(s[i:min(len(s), i+size+1)]); n < size {
			return i + n
		}
	}
}

// before returns the part of s before the first b.
func before(s string, b byte) string {
	if i := strings.IndexByte(s, b); i >= 0 {
		return s[:i]
	}
	return s
}

const block = 128 // bytes

func plainBlocks(s string) int {
	t := s
	for ; len(t) > block; t = t[block:] {
		if (unplain(word(t))|unplain(word(t[8:]))|unplain(word(t[16:]))|unplain(word(t[24:])))&tops != 0 ||
			(unplain(word(t[32:]))|unplain(word(t[40:]))|unplain(word(t[48:]))|unplain(word(t[56:])))&tops != 0 ||
			(unplain(word(t[64:]))|unplain(word(t[72:]))|unplain(word(t[80:]))|unplain(word(t[88:])))&tops != 0 ||
			(unplain(word(t[96:]))|unplain(word(t[104:]))|unplain(word(t[112:]))|unplain(word(t[120:])))&tops != 0 {
			break
		}
	}
	return len(before(s[:len(s)-len(t)], unitSeparator))
}

func crlfBlocks(s string) int {
	t := s
	for ; len(t) > block; t = t[block:] {
		if (unplainCRLF(word(t), word(t[1:]))|unplainCRLF(word(t[8:]), word(t[9:])))&tops != 0 ||
			(unplainCRLF(word(t[16:]), word(t[17:]))|unplainCRLF(word(t[24:]), word(t[25:])))&tops != 0 ||
			(unplainCRLF(word(t[32:]), word(t[33:]))|unplainCRLF(word(t[40:]), word(t[41:])))&tops != 0 ||
			(unplainCRLF(word(t[48:]), word(t[49:]))|unplainCRLF(word(t[56:]), word(t[57:])))&tops != 0 ||
			(unplainCRLF(word(t[64:]), word(t[65:]))|unplainCRLF(word(t[72:]), word(t[73:])))&tops != 0 ||
			(unplainCRLF(word(t[80:]), word(t[81:]))|unplainCRLF(word(t[88:]), word(t[89:])))&tops != 0 ||
			(unplainCRLF(word(t[96:]), word(t[97:]))|unplainCRLF(word(t[104:]), word(t[105:])))&tops != 0 ||
			(unplainCRLF(word(t[112:]), word(t[113:]))|unplainCRLF(word(t[120:]), word(t[121:])))&tops != 0 {
			break
		}
	}
	return len(before(before(s[:len(s)-len(t)], '\v'), 0x7F))
}
