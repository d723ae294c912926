// Package expiring is the bounded table behind the in-memory stores.
package expiring

import (
	"crypto/sha256"
	"time"
)

// A Map keeps values until they expire. It never evicts a live one. Keys are
// hashed, so their length costs nothing. It is not safe for concurrent use.
type Map[V any] struct {
	limit     int
	entries   map[[sha256.Size]byte]entry[V]
	nextSweep time.Time
}

type entry[V any] struct {
	value   V
	expires time.Time
}

// New returns a Map that holds at most limit entries.
func New[V any](limit int) *Map[V] {
	return &Map[V]{limit: limit, entries: map[[sha256.Size]byte]entry[V]{}}
}

// Get returns the live value under key.
func (m *Map[V]) Get(key string) (value V, ok bool) {
	e, ok := m.entries[sha256.Sum256([]byte(key))]
	if !ok || !time.Now().Before(e.expires) {
		return value, false
	}
	return e.value, true
}

// Put stores value for ttl. It returns false if there is no room.
func (m *Map[V]) Put(key string, value V, ttl time.Duration) bool {
	now, hash := time.Now(), sha256.Sum256([]byte(key))
	if _, replaces := m.entries[hash]; !replaces && len(m.entries) >= m.limit {
		m.sweep(now)
		if len(m.entries) >= m.limit {
			return false
		}
	}
	m.entries[hash] = entry[V]{value, now.Add(ttl)}
	return true
}

// Delete removes key.
func (m *Map[V]) Delete(key string) {
	delete(m.entries, sha256.Sum256([]byte(key)))
}

// sweep drops expired entries, at most once a second, so that a flood against
// a full table is refused in constant time.
func (m *Map[V]) sweep(now time.Time) {
	if now.Before(m.nextSweep) {
		return
	}
	m.nextSweep = now.Add(time.Second)
	for hash, e := range m.entries {
		if !now.Before(e.expires) {
			delete(m.entries, hash)
		}
	}
}
