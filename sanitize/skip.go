package sanitize

import "unicode/utf8"

// This file only runs the automata quickly. It holds no rule.

const (
	lanes   = 6     // stretches that are read side by side
	minLane = runUp // bytes
	maxLane = 342   // bytes
	runUp   = 12    // bytes before a lane from which its first state is guessed

	minLinger = 4 // bytes
	maxLinger = 512
)

// leap asks the automaton for the next place to look at. While its stops come
// thick and fast, the scanner goes ever further without it.
func (sc *scanner) leap(i int) int {
	from, stop := sc.fast.skip(sc.s, i)
	if from-i > 16 {
		sc.linger = 0
	}
	sc.linger = min(max(minLinger, 2*sc.linger), maxLinger)
	sc.slow = stop + sc.linger
	return from
}

// skip passes over the text from s[i] on that the automaton vouches for. The
// scanner must judge the characters from s[from] up to the one with s[stop].
func (a *automaton) skip(s string, i int) (from, stop int) {
	origin, st := i, stopped
	// The automaton reads size bytes at a go. A stop wastes the later lanes, so
	// after one it starts small, and so it does among long stretches of ASCII.
	size := lanes * maxLane
	if origin > 0 {
		size = 32
	}
	for ; ; size = min(4*size, lanes*maxLane) {
		// Nothing is pending after a plain ASCII character, and nothing before
		// it matters, so the automaton can start afresh on it.
		if i == origin || s[i-1] < utf8.RuneSelf && s[i-1] != '\r' {
			n := a.plain(s[i:])
			if i+n == len(s) {
				return len(s), len(s)
			}
			a.once.Do(a.compile)
			if n > 0 || i == origin {
				i, st = max(origin, i+n-1), a.start
			}
			if n >= 256 {
				size = 6
			}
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
	// At the end, nothing is pending if a space could follow.
	if i == len(s) && a.table.step(st, ' ') != stopped {
		return i, i
	}
	// The stop may be in mid-character, and be about the character before.
	from = i
	for n := 0; n < 2 && from > origin; n++ {
		from = charStart(s, from-1)
	}
	return max(from, origin), i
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
	copy(buf[0][:], "            ") // this run-up is not needed, but must not stop
	copy(buf[0][runUp:], s[i:i+size])
	for k := 1; k < lanes; k++ {
		copy(buf[k][:], s[i+k*size-runUp:][:runUp+size])
	}
	for k := range entry {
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

// stepLanes advances every lane over its bytes in the range given. It gives up
// if the first lane stops.
func (t *table) stepLanes(buf *laneBuffer, from, to int, st *[lanes]state) {
	_, _ = t[0], buf[0] // check for nil once
	s0, s1, s2, s3, s4, s5 := st[0], st[1], st[2], st[3], st[4], st[5]
	to = min(to, len(buf[0]))
	for i := max(from, 0); i < to; i++ {
		s0 = t.step(s0, buf[0][i])
		s1 = t.step(s1, buf[1][i])
		s2 = t.step(s2, buf[2][i])
		if s0 == stopped { // placed here, it keeps the compiler from running out of registers
			break
		}
		s3 = t.step(s3, buf[3][i])
		s4 = t.step(s4, buf[4][i])
		s5 = t.step(s5, buf[5][i])
	}
	*st = [lanes]state{s0, s1, s2, s3, s4, s5}
}
