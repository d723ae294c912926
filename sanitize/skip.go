package sanitize

import "unicode/utf8"

// This file only runs the automata quickly. It holds no rule.

const (
	lanes   = 8   // stretches that are read side by side
	minLane = 8   // bytes
	maxLane = 256 // bytes
	runUp   = 12  // bytes before a lane from which its first state is guessed

	// linger is how far past a stop the scanner goes on by itself, since
	// trouble tends to come in crowds.
	linger = 12
)

// skip passes over the text from s[i] on that the automaton vouches for. The
// scanner must judge the characters from the first offset returned up to the
// second.
func (a *automaton) skip(s string, i int) (from, to int) {
	origin := i
	st := stopped
	for {
		// Nothing is pending after a plain ASCII character, and nothing before
		// it matters, so the automaton can start afresh on it.
		if i == origin || s[i-1] < utf8.RuneSelf && s[i-1] != '\r' {
			end := i + plainASCII(s[i:], a.stops&lineBreak == 0)
			if end == len(s) {
				return end, end + 1
			}
			a.once.Do(a.compile)
			if end > i || i == origin {
				i, st = max(origin, end-1), a.start
			}
		}
		// A stop wastes the later lanes, so after one they start short and grow.
		size := lanes * maxLane
		if origin > 0 {
			size = min(size, 4*(i-origin)+4*minLane)
		}
		end := min(len(s), i+size)
		if lane := (end - i) / lanes; lane >= minLane {
			end = i + lanes*lane
			i, st = a.runLanes(s, i, lane, st)
		} else {
			i, st = a.run(s[:end], i, st)
		}
		if i < end || i == len(s) {
			break
		}
	}
	if i == len(s) && a.table.step(st, ' ') != stopped {
		return i, i + 1
	}
	// The stop may be in mid-character, and be about the character before.
	from = i
	for n := 0; n < 2 && from > origin; n++ {
		from = charStart(s, from-1)
	}
	return max(from, origin), i + linger
}

// run reads s from s[i] on, and returns the offset of the byte that stops it, or
// len(s), with the state before that.
func (a *automaton) run(s string, i int, st state) (int, state) {
	t := a.table
	for ; i < len(s); i++ {
		next := t.step(st, s[i])
		if next == stopped {
			break
		}
		st = next
	}
	return i, st
}

type laneBuffer [lanes][runUp + maxLane]byte

// runLanes is like run, for lanes stretches of size bytes. Each step of an
// automaton waits for the one before, so reading several stretches at once is
// several times faster. A lane starts in a guessed state, and counts only if the
// lane before it did end in that state.
func (a *automaton) runLanes(s string, i, size int, st state) (int, state) {
	var buf laneBuffer
	var entry [lanes]state
	for k := range lanes {
		at := i + k*size
		back := min(at, runUp)
		copy(buf[k][runUp-back:], s[at-back:at+size])
		entry[k] = a.guess
	}
	a.table.stepLanes(&buf, 0, runUp, &entry)
	entry[0] = st
	exit := entry
	a.table.stepLanes(&buf, runUp, runUp+size, &exit)
	for k := range lanes {
		end := i + size
		if entry[k] == st && exit[k] != stopped {
			i, st = end, exit[k]
		} else if i, st = a.run(s[:end], i, st); i < end {
			break
		}
	}
	return i, st
}

func (t *table) stepLanes(buf *laneBuffer, from, to int, st *[lanes]state) {
	s0, s1, s2, s3, s4, s5, s6, s7 := st[0], st[1], st[2], st[3], st[4], st[5], st[6], st[7]
	for i := uint(from); i < min(uint(to), uint(len(buf[0]))); i++ {
		s0 = t.step(s0, buf[0][i])
		s1 = t.step(s1, buf[1][i])
		s2 = t.step(s2, buf[2][i])
		s3 = t.step(s3, buf[3][i])
		s4 = t.step(s4, buf[4][i])
		s5 = t.step(s5, buf[5][i])
		s6 = t.step(s6, buf[6][i])
		s7 = t.step(s7, buf[7][i])
	}
	*st = [lanes]state{s0, s1, s2, s3, s4, s5, s6, s7}
}
