package confirm

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/mcpcordon/mcpcordon/internal/expiring"
)

// A Store remembers which approvals have been used. It must be safe for
// concurrent use, and must never forget early: when in doubt or full, it returns
// an error. Package confirmtest tests one.
type Store interface {
	// Spend marks id as used for ttl, and reports whether this was its first
	// use. Of any number of calls with one id, exactly one gets true.
	Spend(ctx context.Context, id string, ttl time.Duration) (first bool, err error)
}

// memoryStore holds the answers of the last minutes. An unanswered prompt takes
// no room: its state travels with the client.
type memoryStore struct {
	mu    sync.Mutex
	spent *expiring.Map[struct{}]
}

// NewMemoryStore returns a Store for one process. It holds 100,000 unexpired
// answers, in under 16 MiB, and fails while it is full.
func NewMemoryStore() Store {
	return &memoryStore{spent: expiring.New[struct{}](100_000)}
}

func (s *memoryStore) Spend(_ context.Context, id string, ttl time.Duration) (bool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, used := s.spent.Get(id); used {
		return false, nil
	}
	if !s.spent.Put(id, struct{}{}, ttl) {
		return false, errors.New("the in-memory store of used approvals is full")
	}
	return true, nil
}
