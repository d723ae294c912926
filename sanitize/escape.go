package sanitize

import "strings"

// escapeSize returns the size of the whole terminal escape sequence (ECMA-48)
// that starts s, or zero. A sequence that is cut short is not one, so a stray
// control never takes the text after it along. No search passes the next
// control character, which keeps the total work linear.
func escapeSize(s string) int {
	if len(s) < 2 {
		return 0
	}
	var kind byte // the byte after ESC, in the 7-bit spelling
	switch {
	case s[0] == esc:
		kind = s[1]
	case startsWithC1(s):
		kind = s[1] - 0x40
	default:
		return 0
	}
	switch kind {
	case '[': // colours, cursor movement
		end := skipRange(s, skipRange(s, 2, '0', '?'), ' ', '/')
		if s[0] != esc && skipRange(s, 2, '0', '?') == 2 {
			return 0 // more likely Windows-1252 read as Latin-1
		}
		return finalAt(s, end, '@')
	case ']', 'P', 'X', '^', '_': // titles, links, device strings
		return controlStringSize(s)
	}
	switch {
	case s[0] != esc:
		return 0
	case '!' <= kind && kind <= '/': // character sets
		return finalAt(s, skipRange(s, 2, '!', '/'), '0')
	case strings.IndexByte(`6789=>DEHMNOZ\c`, kind) >= 0: // cursor, keypad, reset
		return 2
	}
	return 0
}

const esc = 0x1B

func startsWithC1(s string) bool {
	return len(s) >= 2 && s[0] == 0xC2 && 0x80 <= s[1] && s[1] <= 0x9F
}

func skipRange(s string, i int, lo, hi byte) int {
	for i < len(s) && lo <= s[i] && s[i] <= hi {
		i++
	}
	return i
}

// finalAt returns i+1 if s[i] is a final byte from lo upwards, or else zero.
func finalAt(s string, i int, lo byte) int {
	if i < len(s) && lo <= s[i] && s[i] <= '~' {
		return i + 1
	}
	return 0
}

// controlStringSize measures a two-byte introducer, its text and its terminator.
func controlStringSize(s string) int {
	for i := 2; i < len(s); i++ {
		if s[i] >= ' ' && !startsWithC1(s[i:]) {
			continue
		}
		for _, terminator := range [...]string{"\a", "\x1b\\", "\u009c"} {
			if strings.HasPrefix(s[i:], terminator) {
				return i + len(terminator)
			}
		}
		break
	}
	return 0
}
