package taint

import (
	"context"
	"sync"
	"time"

	"github.com/mcpcordon/mcpcordon/internal/expiring"
)

// A Store keeps the latest [Record] of each principal. It must be safe for
// concurrent use, and must never forget a record early: when in doubt it returns
// an error, or reports the principal as tainted. Package tainttest tests one.
type Store interface {
	// Put replaces the record of principal, which then lasts for ttl.
	Put(ctx context.Context, principal string, record Record, ttl time.Duration) error
	// Get returns the record of principal, and whether it is tainted.
	Get(ctx context.Context, principal string) (record Record, tainted bool, err error)
	// Delete removes the record of principal, if there is one.
	Delete(ctx context.Context, principal string) error
}

// NewMemoryStore returns a Store for one process. It holds 100,000 principals,
// in under 64 MiB. When it has had to turn one away, every principal counts as
// tainted until that record would have expired.
func NewMemoryStore() Store {
	return &memoryStore{records: expiring.New[Record](100_000)}
}

type memoryStore struct {
	mu       sync.Mutex
	records  *expiring.Map[Record]
	overflow time.Time // when the last record that did not fit expires
}

func (s *memoryStore) Put(_ context.Context, principal string, record Record, ttl time.Duration) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.records.Put(principal, record, ttl) {
		if expires := time.Now().Add(ttl); expires.After(s.overflow) {
			s.overflow = expires
		}
	}
	return nil
}

func (s *memoryStore) Get(_ context.Context, principal string) (Record, bool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	record, ok := s.records.Get(principal)
	return record, ok || time.Now().Before(s.overflow), nil
}

func (s *memoryStore) Delete(_ context.Context, principal string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.records.Delete(principal)
	return nil
}
