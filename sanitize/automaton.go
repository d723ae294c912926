package sanitize

import (
	"slices"
	"sync"
	"unicode/utf8"
)

// An automaton reads UTF-8 a byte at a time, and stops at whatever it cannot
// vouch for. It decides nothing: the scanner judges the place where it stopped.
// Its table is compiled, on first use, from the properties, neighbourRules and
// settled.
type automaton struct {
	stops props            // characters that it never vouches for
	nfc   bool             // whether it vouches only for settled text
	plain func(string) int // a quicker way over the ASCII that it vouches for

	once  sync.Once
	start state // assumes the worst about earlier text
	guess state // assumes the best, and may be used in mid-character
	table *table
}

var (
	marking = automaton{table: &tables[0], stops: bracket, plain: plainLines}
	prose   = automaton{table: &tables[1], stops: oddSpace | lineBreak, nfc: true, plain: plainASCII}

	tables [2]table // static, so that the unused rows cost no memory
)

// A state is the offset of its row in the table, divided by stateScale. The
// table is as long as any state and byte can reach, so reading it needs no
// bounds check.
type state uint16

const (
	stateScale       = 8
	stopped    state = 0 // its row is all zeros, so it is never left
)

type table [stateScale<<16 + 256]state

func (t *table) step(st state, b byte) state { return t[uint(st)*stateScale+uint(b)] }

// A context is what an automaton knows between two characters.
type context struct {
	prev props // of the previous character
	need props // what a rule asks of the next one
}

// advance returns the context after a character with the properties p, or false
// if the automaton must stop there.
func (a *automaton) advance(c context, p props) (context, bool) {
	if p&a.stops != 0 || !satisfies(p, c.need) || a.nfc && !settled(c.prev, p) {
		return context{}, false
	}
	next := context{prev: following(c.prev, p)}
	if p&invisible == 0 {
		return next, true
	}
	for _, rule := range &neighbourRules {
		if rule.opens(c.prev, p) {
			next.need = rule.before
			return next, true
		}
	}
	return context{}, false
}

// A compiler fills the table of an automaton. Each context has a state, and so
// has each distinct way in which a character can go on.
type compiler struct {
	*automaton
	relevant  props // what contexts remember of a character
	rows      int
	contexts  map[context]state
	queue     []context
	tails     map[[blockSize]state]state
	afterKind []state // where each kind of character leads from the current context
}

func (a *automaton) compile() {
	c := compiler{
		automaton: a,
		rows:      1,
		contexts:  map[context]state{},
		tails:     map[[blockSize]state]state{{}: stopped},
	}
	for _, rule := range &neighbourRules {
		c.relevant |= rule.after
	}
	best := context{prev: c.relevant}
	if a.nfc {
		c.relevant |= attaches | nfcBase | accentBase
	}
	a.start = c.stateOf(context{prev: highMark})
	a.guess = c.stateOf(best)
	for i := 0; i < len(c.queue); i++ {
		c.fill(c.queue[i])
	}
	for b := 0x80; b < 0xC0; b++ {
		c.row(a.guess)[b] = a.guess // no character has the properties of best
	}
}

func (c *compiler) newState() state {
	offset := c.rows * 256 / stateScale
	if offset >= 1<<16 {
		panic("sanitize: the rules need more states than the table holds")
	}
	c.rows++
	return state(offset)
}

func (c *compiler) row(st state) []state { return c.table[int(st)*stateScale:][:256] }

func (c *compiler) stateOf(ctx context) state {
	ctx.prev &= c.relevant
	st, ok := c.contexts[ctx]
	if !ok {
		st = c.newState()
		c.contexts[ctx] = st
		c.queue = append(c.queue, ctx)
	}
	return st
}

// fill writes the row of a context: where the first byte of a character leads.
func (c *compiler) fill(ctx context) {
	c.afterKind = make([]state, len(kinds))
	for kind, p := range kinds {
		if next, ok := c.advance(ctx, p); ok {
			c.afterKind[kind] = c.stateOf(next)
		}
	}
	row := c.row(c.contexts[ctx])
	for b := range rune(len(row)) {
		switch {
		case b < utf8.RuneSelf:
			row[b] = c.afterKind[kindOf(b)]
		case 0xC2 <= b && b < 0xE0:
			row[b] = c.tail(b-0xC0, 1, 2)
		case 0xE0 <= b && b < 0xF0:
			row[b] = c.tail(b-0xE0, 2, 3)
		case 0xF0 <= b && b < 0xF8:
			row[b] = c.tail(b-0xF0, 3, 4)
		}
	}
}

// tail returns the state that reads the last left bytes of a character of size
// bytes, whose earlier bytes gave the bits in high.
func (c *compiler) tail(high rune, left, size int) state {
	var next [blockSize]state
	if left == 1 {
		for i, kind := range &blocks[blockOf[high]] {
			next[i] = c.afterKind[kind]
		}
		return c.intern(&next)
	}
	width := rune(1) << (6 * (left - 2)) // blocks under each next byte
	var before []uint16
	for i := range next {
		high := high*blockSize + rune(i)
		if utf8.RuneLen(high*width*blockSize) != size {
			continue // overlong, a surrogate, or out of range
		}
		if under := blockOf[high*width:][:width]; slices.Equal(under, before) {
			next[i] = next[i-1]
		} else {
			next[i], before = c.tail(high, left-1, size), under
		}
	}
	return c.intern(&next)
}

// intern returns the state that sends the 64 continuation bytes to next.
func (c *compiler) intern(next *[blockSize]state) state {
	st, ok := c.tails[*next]
	if !ok {
		st = c.newState()
		c.tails[*next] = st
		copy(c.row(st)[0x80:], next[:])
	}
	return st
}
