// Package tainttest tests implementations of [taint.Store].
package tainttest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/mcpcordon/mcpcordon/provenance"
	"github.com/mcpcordon/mcpcordon/taint"
)

// CheckStore returns every way in which store breaks the contract of
// [taint.Store]. It takes about a second, and overwrites the record of the
// anonymous principal, so give it a store that is not in use.
func CheckStore(ctx context.Context, store taint.Store) error {
	var (
		mu   sync.Mutex
		errs []error
	)
	report := func(what string, err error) {
		if err != nil {
			mu.Lock()
			defer mu.Unlock()
			errs = append(errs, fmt.Errorf("%s: %w", what, err))
		}
	}
	put := func(principal, source string, ttl time.Duration) *taint.Record {
		record := taint.Record{Source: source, Label: provenance.SiteSourceUntrusted, At: time.Now().UTC()}
		report("Put", store.Put(ctx, principal, record, ttl))
		return &record
	}
	expect := func(what, principal string, want *taint.Record) {
		got, tainted, err := store.Get(ctx, principal)
		switch {
		case err != nil:
		case tainted != (want != nil):
			err = fmt.Errorf("tainted is %t", tainted)
		case tainted && (got.Source != want.Source || got.Label != want.Label || !got.At.Equal(want.At)):
			err = fmt.Errorf("got %+v, want %+v", got, *want)
		}
		report(what, err)
	}

	name := rand.Text() + "user"
	expect("an unknown principal", name, nil)
	report("Delete of an unknown principal", store.Delete(ctx, name))
	for _, principal := range []string{name, "", name + ":*\x00\r\n"} {
		expect("after Put", principal, put(principal, "tool first", time.Hour))
		latest := put(principal, "resource \"é\"\n", time.Hour)
		expect("after a second Put", principal, latest)
		expect("after a second Get", principal, latest)
		expect("another principal", name[:len(name)-4]+"USER", nil)
		report("Delete", store.Delete(ctx, principal))
		expect("after Delete", principal, nil)
	}

	var wg sync.WaitGroup
	for i := range 50 {
		wg.Go(func() {
			principal := fmt.Sprint(name, i)
			expect("concurrent use", principal, put(principal, principal, time.Minute))
		})
	}
	wg.Wait()

	const short = 300 * time.Millisecond
	put(name+"short", "tool a", short)
	put(name+"renewed", "tool a", short)
	renewed := put(name+"renewed", "tool b", time.Minute)
	time.Sleep(3 * short)
	expect("after the ttl", name+"short", nil)
	expect("after a renewed ttl", name+"renewed", renewed)
	return errors.Join(errs...)
}
