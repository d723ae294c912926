// Package pendingtest tests implementations of [pending.Store].
package pendingtest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpcordon/mcpcordon/confirm"
	"github.com/mcpcordon/mcpcordon/contrib/passkey/pending"
	"github.com/mcpcordon/mcpcordon/provenance"
	"github.com/mcpcordon/mcpcordon/taint"
)

// CheckStore returns the ways in which store breaks the contract of
// [pending.Store]. It takes a few seconds and fills the store to its limits, so
// give it an empty one that is not in use.
func CheckStore(ctx context.Context, store pending.Store) error {
	c := &checker{ctx: ctx, store: store}
	c.answers()
	c.races()
	c.expiry()
	c.limits()
	return errors.Join(c.errs...)
}

type checker struct {
	ctx   context.Context
	store pending.Store
	mu    sync.Mutex
	errs  []error
}

func (c *checker) report(what string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil && len(c.errs) < 50 {
		c.errs = append(c.errs, fmt.Errorf("%s: %w", what, err))
	}
}

func (c *checker) equal(what string, got, want any, err error) {
	if err == nil && got != want {
		err = fmt.Errorf("got %+v, want %+v", got, want)
	}
	c.report(what, err)
}

// normal returns r with its times in one form.
func normal(r pending.Record) pending.Record {
	r.Request.Expires, r.Request.Caller.Latest.At = r.Request.Expires.UTC(), r.Request.Caller.Latest.At.UTC()
	return r
}

func newRequest(principal string, ttl time.Duration) confirm.Request {
	latest := taint.Record{Source: "tool search", Label: provenance.SiteSourceUntrusted, At: time.Now().UTC()}
	return confirm.Request{
		ID: rand.Text(), Tool: "delete", Effect: confirm.Destructive,
		Arguments: `"path": "<é>"` + "\n" + `"n": 9007199254740993`, Preview: "a\r\n\tb",
		Caller: taint.Status{Principal: principal, Tainted: true, Latest: latest}, Expires: time.Now().UTC().Add(ttl),
	}
}

func (c *checker) open(what string, request confirm.Request) string {
	token := rand.Text()
	got, err := c.store.Open(c.ctx, token, request)
	c.equal("Open of "+what, got, token, err)
	return token
}

func (c *checker) get(what, token string, want pending.Record) {
	got, err := c.store.Get(c.ctx, token)
	c.equal("Get of "+what, normal(got), normal(want), err)
}

func (c *checker) take(what, id string, want pending.Record) {
	got, err := c.store.Take(c.ctx, id)
	c.equal("Take of "+what, normal(got), normal(want), err)
}

func (c *checker) answer(token string, state pending.State, passkey string) {
	c.report("Answer", c.store.Answer(c.ctx, token, state, passkey))
}

func (c *checker) deny(token string, request confirm.Request) {
	c.answer(token, pending.Denied, "")
	c.take("a denial", request.ID, pending.Record{State: pending.Denied, Request: request})
}

func (c *checker) answers() {
	var none pending.Record
	c.answer("unknown", pending.Granted, "key")
	c.get("an unknown token", "unknown", none)
	c.take("an unknown ID", "unknown", none)

	for _, principal := range []string{"", "user:{a}*\x00\r\n"} {
		request := newRequest(principal, time.Hour)
		reopen := func(what, want string) {
			changed := request
			changed.Preview, changed.Expires = "changed", request.Expires.Add(time.Hour)
			got, err := c.store.Open(c.ctx, rand.Text(), changed)
			c.equal("Open of "+what, got, want, err)
		}
		token := c.open("a new request", request)
		reopen("a waiting request", token)
		c.take("a waiting request", request.ID, none)
		c.get("a waiting request", token, pending.Record{State: pending.Waiting, Request: request})
		c.get("a request by its ID", request.ID, none)

		granted := pending.Record{State: pending.Granted, Request: request, Passkey: "key"}
		c.answer(token, pending.Granted, "key")
		c.answer(token, pending.Denied, "")
		reopen("a granted request", token)
		c.get("a granted request", token, granted)
		c.take("a grant", request.ID, granted)
		c.answer(token, pending.Granted, "key")
		c.take("a used grant", request.ID, none)

		second := c.open("a closed request", request)
		c.answer(token, pending.Granted, "key")
		c.take("a request that was answered through its old token", request.ID, none)
		c.answer(second, pending.Denied, "")
		c.answer(second, pending.Granted, "key")
		c.take("a denial that a grant followed", request.ID, pending.Record{State: pending.Denied, Request: request})
		c.get("a used request", token, pending.Record{State: pending.Used})
		c.get("a denied request", second, pending.Record{State: pending.Denied})
	}
}

func (c *checker) races() {
	for range 10 {
		request := newRequest("", time.Hour)
		var (
			wg     sync.WaitGroup
			tokens [20]string
			wins   atomic.Int64
		)
		for i := range tokens {
			wg.Go(func() {
				var err error
				tokens[i], err = c.store.Open(c.ctx, rand.Text(), request)
				c.report("concurrent Open", err)
			})
		}
		wg.Wait()
		for _, token := range tokens {
			c.equal("the token from a concurrent Open", token, tokens[0], nil)
			wg.Go(func() {
				c.answer(token, pending.Granted, "key")
				record, err := c.store.Take(c.ctx, request.ID)
				if c.report("concurrent Take", err); record.State == pending.Granted {
					wins.Add(1)
				}
			})
		}
		wg.Wait()
		c.equal("grants from concurrent Takes", wins.Load(), int64(1), nil)
	}
}

func (c *checker) expiry() {
	const short = time.Second
	lasting := newRequest("", time.Hour)
	lastingToken := c.open("a new request", lasting)
	waiting, granted := newRequest("", short), newRequest("", short)
	token := c.open("a new request", waiting)
	c.answer(c.open("a new request", granted), pending.Granted, "key")
	for range pending.MaxPerPrincipal - 3 {
		c.open("a new request", newRequest("", short))
	}
	time.Sleep(short + 200*time.Millisecond)
	c.answer(token, pending.Granted, "key")
	c.get("an expired request", token, pending.Record{})
	c.take("an expired grant", granted.ID, pending.Record{})
	waiting.Expires = lasting.Expires
	c.deny(c.open("an expired request, by a principal that was at its limit", waiting), waiting)
	c.deny(lastingToken, lasting)
}

func (c *checker) limits() {
	full := func(what, principal string) {
		_, err := c.store.Open(c.ctx, rand.Text(), newRequest(principal, time.Hour))
		c.equal("confirm.ErrBusy past "+what, errors.Is(err, confirm.ErrBusy), true, nil)
	}
	first := newRequest("0", time.Hour)
	oldest := c.open("a new request", first)
	c.deny(oldest, first)

	requests, tokens := make([]confirm.Request, pending.MaxOpen), make([]string, pending.MaxOpen)
	for i := range requests {
		if i == pending.MaxPerPrincipal {
			full("MaxPerPrincipal", "0")
		}
		requests[i] = newRequest(fmt.Sprint(i/pending.MaxPerPrincipal), time.Hour)
		tokens[i] = c.open("a request within the limits", requests[i])
	}
	full("MaxOpen", "another")
	got, err := c.store.Open(c.ctx, rand.Text(), requests[0])
	c.equal("Open of a waiting request in a full store", got, tokens[0], err)
	for i, request := range requests {
		c.deny(tokens[i], request)
	}
	c.get("an outcome within MaxClosed", tokens[0], pending.Record{State: pending.Denied})
	c.get("an outcome past MaxClosed", oldest, pending.Record{})
	c.deny(c.open("a request after others were closed", first), first)
}
