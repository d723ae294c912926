package sanitize

const (
	ones = 0x0101010101010101
	high = 0x80 * ones
)

func word(s string) uint64 {
	_ = s[7]
	return uint64(s[0]) | uint64(s[1])<<8 | uint64(s[2])<<16 | uint64(s[3])<<24 |
		uint64(s[4])<<32 | uint64(s[5])<<40 | uint64(s[6])<<48 | uint64(s[7])<<56
}

func plainBytes(w uint64) uint64 {
	return ((w + (0x80-'\t')*ones) ^ (w + (0x80-'\n'-1)*ones) ^ (w + (0x80-' ')*ones) ^ (w + ones)) &^ w
}

func plainASCII(s string, crlf bool) int {
	i := 0
	for ; i+32 <= len(s); i += 32 {
		c := s[i : i+32]
		if plainBytes(word(c))&plainBytes(word(c[8:]))&plainBytes(word(c[16:]))&plainBytes(word(c[24:]))&high != high {
			break
		}
	}
	for ; i < len(s) && s[i] < 0x80 && propsOf(rune(s[i]))&invisible == 0; i++ {
	}
	return i
}
