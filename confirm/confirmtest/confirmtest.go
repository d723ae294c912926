// Package confirmtest tests implementations of [confirm.Store].
package confirmtest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpcordon/mcpcordon/confirm"
)

// CheckStore returns every way in which store breaks the contract of
// [confirm.Store]. It takes about a second.
func CheckStore(ctx context.Context, store confirm.Store) error {
	var errs []error
	expect := func(what, id string, ttl time.Duration, want bool) {
		if got, err := store.Spend(ctx, id, ttl); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", what, err))
		} else if got != want {
			errs = append(errs, fmt.Errorf("%s: Spend returned %t", what, got))
		}
	}
	const short = 300 * time.Millisecond
	id := rand.Text()
	expect("a new id", id+"a", time.Minute, true)
	expect("a spent id", id+"a", time.Millisecond, false)
	expect("an id in another case", id+"A", time.Minute, true)
	expect("a new id", id+"short", short, true)
	time.Sleep(3 * short)
	expect("a spent id, after a replay with a shorter ttl", id+"a", time.Minute, false)
	expect("an id past its ttl", id+"short", short, true)

	for round := range 10 {
		var wins atomic.Int64
		var wg sync.WaitGroup
		for range 100 {
			wg.Go(func() {
				if first, err := store.Spend(ctx, fmt.Sprint(id, round), time.Minute); first && err == nil {
					wins.Add(1)
				}
			})
		}
		wg.Wait()
		if wins.Load() != 1 {
			return errors.Join(append(errs, fmt.Errorf("of 100 concurrent uses of one id, %d succeeded", wins.Load()))...)
		}
	}
	return errors.Join(errs...)
}
