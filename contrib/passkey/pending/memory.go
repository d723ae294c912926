package pending

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/mcpcordon/mcpcordon/confirm"
)

// NewMemoryStore returns a Store for one process.
func NewMemoryStore() Store {
	return &memoryStore{open: map[string]Record{}, tokens: map[string]string{}}
}

type memoryStore struct {
	mu     sync.Mutex
	open   map[string]Record // by token
	tokens map[string]string // by request ID
	closed []outcome         // oldest first
}

type outcome struct {
	token string
	state State
}

// live returns the open record under token, or the zero Record.
func (s *memoryStore) live(token string) Record {
	if record := s.open[token]; time.Now().Before(record.Request.Expires) {
		return record
	}
	return Record{}
}

func (s *memoryStore) remove(token string) {
	delete(s.tokens, s.open[token].Request.ID)
	delete(s.open, token)
}

func (s *memoryStore) Open(_ context.Context, token string, request confirm.Request) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	now, own := time.Now(), 0
	for other, record := range s.open {
		if !now.Before(record.Request.Expires) {
			s.remove(other)
		} else if record.Request.Caller.Principal == request.Caller.Principal {
			own++
		}
	}
	if existing, ok := s.tokens[request.ID]; ok {
		return existing, nil
	}
	if len(s.open) >= MaxOpen || own >= MaxPerPrincipal {
		return "", confirm.ErrBusy
	}
	s.open[token], s.tokens[request.ID] = Record{State: Waiting, Request: request}, token
	return token, nil
}

func (s *memoryStore) Get(_ context.Context, token string) (Record, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.closed, func(o outcome) bool { return o.token == token }); i >= 0 {
		return Record{State: s.closed[i].state}, nil
	}
	return s.live(token), nil
}

func (s *memoryStore) Answer(_ context.Context, token string, state State, passkey string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if record := s.live(token); record.State == Waiting {
		record.State, record.Passkey = state, passkey
		s.open[token] = record
	}
	return nil
}

func (s *memoryStore) Take(_ context.Context, id string) (Record, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	token := s.tokens[id]
	record := s.live(token)
	switch record.State {
	case Granted:
		s.closed = append(s.closed, outcome{token, Used})
	case Denied:
		s.closed = append(s.closed, outcome{token, Denied})
	default:
		return Record{}, nil
	}
	s.closed = s.closed[max(0, len(s.closed)-MaxClosed):]
	s.remove(token)
	return record, nil
}
