// Package redisstore lets replicas share used approvals, taint, calls that wait
// for a passkey, and passkeys, through Redis or Valkey.
//
// An approval is handed out at most once, even if the client library repeats a
// command. Every operation returns within a second, whatever the client's own
// timeouts are, and an error makes the cordon refuse.
//
// It remembers only what Redis remembers. A key that is evicted, or lost in a
// restart or failover, can let an approval run again, make a tainted caller look
// clean or bring back a revoked passkey. Run Redis with "maxmemory-policy
// noeviction", "appendonly yes" and "appendfsync always". Whoever can write to
// these keys can approve calls, and whoever can read them sees the arguments of
// those that wait for a passkey.
package redisstore

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/mcpcordon/mcpcordon/confirm"
	"github.com/mcpcordon/mcpcordon/taint"
)

// Stores gives the stores of one service. They are safe for concurrent use.
type Stores struct {
	client  redis.Scripter
	prefix  string
	timeout time.Duration // of one operation
}

// New returns the stores whose keys start with "mcpcordon:" + name + ":".
// Replicas of one service use the same name. client is a go-redis client for one
// server, Sentinel or a cluster, and stays the caller's to close. New does not
// connect.
func New(client redis.Scripter, name string) (*Stores, error) {
	switch client.(type) {
	case nil:
		return nil, errors.New("redisstore: New needs a client, such as from redis.NewClient")
	case *redis.Ring:
		return nil, errors.New("redisstore: a Ring moves the keys of a shard that is down, and so forgets taint and used approvals; " +
			"use redis.NewClient, NewFailoverClient or NewClusterClient")
	}
	return &Stores{client: client, prefix: "mcpcordon:" + name + ":", timeout: time.Second}, nil
}

// key hashes name, so that its length and spelling cannot matter.
func (s *Stores) key(kind, name string) string {
	sum := sha256.Sum256([]byte(name))
	return s.prefix + kind + ":" + hex.EncodeToString(sum[:])
}

// run runs a script that returns a list of strings. Reads are scripts too, since
// a client never serves those from a replica or its own cache, which may be stale.
func (s *Stores) run(ctx context.Context, script *redis.Script, keys []string, args ...any) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	// By default go-redis ignores ctx while it waits for a reply. It heeds it while
	// it waits for a connection, so the size of its pool bounds these goroutines.
	done := make(chan *redis.Cmd, 1)
	go func() { done <- script.Run(ctx, s.client, keys, args...) }()
	select {
	case cmd := <-done:
		reply, err := cmd.StringSlice()
		if err != nil {
			return nil, fmt.Errorf("redisstore: %w", err)
		}
		return reply, nil
	case <-ctx.Done():
		return nil, fmt.Errorf("redisstore: no answer from Redis: %w", ctx.Err())
	}
}

// millis rounds up, so that nothing is forgotten early, and to at least 1.
func millis(ttl time.Duration) int64 { return max(ttl.Milliseconds(), 0) + 1 }

var (
	getScript = redis.NewScript(`return {redis.call('GET', KEYS[1]) or nil}`)
	setScript = redis.NewScript(`redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2]) return {}`)
	delScript = redis.NewScript(`redis.call('DEL', KEYS[1]) return {}`)
	// If the reply is lost and the client sends this again, it finds the key set:
	// the approval is wasted, never doubled.
	spendScript = redis.NewScript(`return {redis.call('SET', KEYS[1], '1', 'NX', 'PX', ARGV[1]) and 'first' or nil}`)
)

// Used returns the store of used approvals, for [confirm.Options].Store.
func (s *Stores) Used() confirm.Store { return usedStore{s} }

type usedStore struct{ *Stores }

func (s usedStore) Spend(ctx context.Context, id string, ttl time.Duration) (bool, error) {
	reply, err := s.run(ctx, spendScript, []string{s.key("used", id)}, millis(ttl))
	return len(reply) == 1, err
}

// Taint returns the store of taint, for [taint.Options].Store.
func (s *Stores) Taint() taint.Store { return taintStore{s} }

type taintStore struct{ *Stores }

func (s taintStore) Put(ctx context.Context, principal string, record taint.Record, ttl time.Duration) error {
	data, err := json.Marshal(record)
	if err != nil {
		return fmt.Errorf("redisstore: %w", err)
	}
	_, err = s.run(ctx, setScript, []string{s.key("taint", principal)}, data, millis(ttl))
	return err
}

func (s taintStore) Get(ctx context.Context, principal string) (record taint.Record, tainted bool, err error) {
	reply, err := s.run(ctx, getScript, []string{s.key("taint", principal)})
	if err != nil || len(reply) == 0 {
		return record, err != nil, err
	}
	if json.Unmarshal([]byte(reply[0]), &record) != nil {
		return taint.Record{}, true, errors.New("redisstore: a taint record is damaged; clear that principal's taint")
	}
	return record, true, nil
}

func (s taintStore) Delete(ctx context.Context, principal string) error {
	_, err := s.run(ctx, delScript, []string{s.key("taint", principal)})
	return err
}
