package jsonwalk

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// Strings are decoded here and not by jsontext, because cleaning must see
// invalid UTF-8 as it is, and because copying the stretches between escapes
// whole is several times faster than decoding each character.

// stringEnd returns the offset after the string that opens at start, or -1.
func stringEnd(doc string, start int) int {
	for i := start + 1; ; i++ {
		n := strings.IndexByte(doc[i:], '"')
		if n < 0 {
			return -1
		}
		i += n
		slashes := 0
		for doc[i-1-slashes] == '\\' {
			slashes++
		}
		if slashes%2 == 0 {
			return i + 1
		}
	}
}

func unescape(raw string) (string, error) {
	i := strings.IndexByte(raw, '\\')
	if i < 0 {
		return raw, nil
	}
	var b strings.Builder
	b.Grow(len(raw))
	for ; i >= 0; i = strings.IndexByte(raw, '\\') {
		b.WriteString(raw[:i])
		r, width := Escape(raw[i:])
		switch {
		case width == 0:
			return "", ErrSyntax
		case utf16.IsSurrogate(r):
			b.WriteByte(0xFF)
		default:
			b.WriteRune(r)
		}
		raw = raw[i+width:]
	}
	b.WriteString(raw)
	return b.String(), nil
}

const (
	shortEscapes = `"\/bfnrt`
	shortValues  = "\"\\/\b\f\n\r\t"
)

// Escape decodes the escape that s starts with. Its width is 0 if there is none.
func Escape(s string) (r rune, width int) {
	if len(s) < 2 || s[0] != '\\' {
		return 0, 0
	}
	if i := strings.IndexByte(shortEscapes, s[1]); i >= 0 {
		return rune(shortValues[i]), 2
	}
	r, ok := codeUnit(s)
	if !ok {
		return 0, 0
	}
	if utf16.IsSurrogate(r) {
		low, _ := codeUnit(s[6:])
		if pair := utf16.DecodeRune(r, low); pair != utf8.RuneError {
			return pair, 12
		}
	}
	return r, 6
}

func codeUnit(s string) (rune, bool) {
	if len(s) < 6 || s[:2] != `\u` {
		return 0, false
	}
	n, err := strconv.ParseUint(s[2:6], 16, 16)
	return rune(n), err == nil
}

// RawLen returns how many bytes of raw, a Cursor's Raw or a tail of it, spell
// the first n bytes of its value.
func RawLen(raw string, n int) int {
	i := 0
	for n > 0 {
		r, width := Escape(raw[i:])
		i += max(width, 1)
		n -= max(utf8.RuneLen(r), 1)
	}
	return i
}

func writeEscaped(b *strings.Builder, s string) {
	const hex = "0123456789abcdef"
	copied := 0
	for i := range len(s) {
		c := s[i]
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		b.WriteString(s[copied:i])
		copied = i + 1
		if short := strings.IndexByte(shortValues, c); short >= 0 {
			b.Write([]byte{'\\', shortEscapes[short]})
		} else {
			b.Write([]byte{'\\', 'u', '0', '0', hex[c>>4], hex[c&15]})
		}
	}
	b.WriteString(s[copied:])
}

// Quote returns s as a JSON string.
func Quote(s string) string {
	var b strings.Builder
	b.Grow(len(s) + 2)
	b.WriteByte('"')
	writeEscaped(&b, s)
	b.WriteByte('"')
	return b.String()
}

// Unquote returns the value of a JSON string, or "" for anything else.
func Unquote(value string) string {
	if len(value) < 2 || value[0] != '"' {
		return ""
	}
	s, _ := unescape(value[1 : len(value)-1])
	return s
}
