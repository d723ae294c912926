package pendingtest_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mcpcordon/mcpcordon/confirm"
	"github.com/mcpcordon/mcpcordon/contrib/passkey/pending"
	"github.com/mcpcordon/mcpcordon/contrib/passkey/pending/pendingtest"
)

func ExampleCheckStore() {
	fmt.Println(pendingtest.CheckStore(context.Background(), pending.NewMemoryStore()))
	// Output: <nil>
}

// repeating hands an answer out again.
type repeating struct {
	pending.Store
	taken sync.Map
}

func (s *repeating) Take(ctx context.Context, id string) (pending.Record, error) {
	record, err := s.Store.Take(ctx, id)
	if record.State != "" {
		s.taken.Store(id, record)
	} else if old, ok := s.taken.Load(id); ok {
		return old.(pending.Record), nil
	}
	return record, err
}

// altering changes each request before it is stored.
type altering struct {
	pending.Store
	alter func(*confirm.Request)
}

func (s altering) Open(ctx context.Context, token string, request confirm.Request) (string, error) {
	s.alter(&request)
	return s.Store.Open(ctx, token, request)
}

func TestCheckStoreFindsFaults(t *testing.T) {
	for want, store := range map[string]pending.Store{
		"Take of a used grant":      &repeating{Store: pending.NewMemoryStore()},
		"Take of an expired grant":  altering{pending.NewMemoryStore(), func(r *confirm.Request) { r.Expires = r.Expires.Add(time.Hour) }},
		"Get of a waiting request":  altering{pending.NewMemoryStore(), func(r *confirm.Request) { r.Caller.Tainted = false }},
		"Open of a waiting request": altering{pending.NewMemoryStore(), func(r *confirm.Request) { r.ID += r.Preview }},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			assert.ErrorContains(t, pendingtest.CheckStore(t.Context(), store), want)
		})
	}
}
