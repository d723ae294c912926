package redisstore_test

import (
	"bytes"
	"context"
	"io"
	"net"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpcordon/mcpcordon/confirm"
	"github.com/mcpcordon/mcpcordon/confirm/confirmtest"
	"github.com/mcpcordon/mcpcordon/contrib/internal/program"
	"github.com/mcpcordon/mcpcordon/contrib/internal/redistest"
	"github.com/mcpcordon/mcpcordon/contrib/passkey/pending"
	"github.com/mcpcordon/mcpcordon/contrib/passkey/pending/pendingtest"
	"github.com/mcpcordon/mcpcordon/contrib/redisstore"
	"github.com/mcpcordon/mcpcordon/taint"
	"github.com/mcpcordon/mcpcordon/taint/tainttest"
)

func open(t *testing.T, client redis.Scripter, name string) *redisstore.Stores {
	t.Helper()
	stores, err := redisstore.New(client, name)
	require.NoError(t, err)
	stores.BePatient()
	return stores
}

func checkAll(t *testing.T, stores *redisstore.Stores) {
	assert.NoError(t, confirmtest.CheckStore(t.Context(), stores.Used()))
	assert.NoError(t, tainttest.CheckStore(t.Context(), stores.Taint()))
	assert.NoError(t, pendingtest.CheckStore(t.Context(), stores.Pending()))
}

func request(id string) confirm.Request {
	return confirm.Request{ID: id, Expires: time.Now().Add(time.Hour)}
}

func TestStoreSuites(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	admin := server.Client()
	// The rule in docs/replicas.md.
	const rule = "~mcpcordon:wiki:* +eval +evalsha +@read +@write +time +@connection -@dangerous"
	setUser := []any{"ACL", "SETUSER", "wiki", "on", ">secret"}
	for word := range strings.FieldsSeq(rule) {
		setUser = append(setUser, word)
	}
	require.NoError(t, admin.Do(t.Context(), setUser...).Err())
	client := redis.NewClient(&redis.Options{Addr: server.Addr, Username: "wiki", Password: "secret"})
	defer client.Close()
	stores := open(t, client, "wiki")
	checkAll(t, stores)

	_, err := stores.Pending().Open(t.Context(), "token", request("id"))
	require.NoError(t, err)
	keys := admin.Keys(t.Context(), "*").Val()
	require.NotEmpty(t, keys)
	for _, key := range keys {
		assert.NotEqual(t, time.Duration(-1), admin.PTTL(t.Context(), key).Val(), "%s never expires", key)
	}
	assert.NoError(t, stores.Passkeys().Update(t.Context(), func([]byte) ([]byte, error) { return []byte("x"), nil }))
}

func TestStoreSuitesInACluster(t *testing.T) {
	t.Parallel()
	_, bus, _ := net.SplitHostPort(redistest.FreeAddr(t))
	server := redistest.Start(t, "--cluster-enabled", "yes", "--cluster-port", bus, "--cluster-announce-ip", "127.0.0.1")
	node := server.Client()
	require.NoError(t, node.Do(t.Context(), "CLUSTER", "ADDSLOTSRANGE", 0, 16383).Err())
	require.Eventually(t, func() bool {
		return strings.Contains(node.ClusterInfo(t.Context()).Val(), "cluster_state:ok")
	}, time.Minute, 50*time.Millisecond)
	client := redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{server.Addr}})
	defer client.Close()
	checkAll(t, open(t, client, "wiki"))
}

func TestServicesAreApart(t *testing.T) {
	client := redistest.Start(t).Client()
	require.NoError(t, open(t, client, "wiki").Taint().Put(t.Context(), "", taint.Record{}, time.Hour))
	for name, want := range map[string]bool{"wiki": true, "shop": false} {
		_, tainted, err := open(t, client, name).Taint().Get(t.Context(), "")
		require.NoError(t, err)
		assert.Equal(t, want, tainted)
	}
}

func TestDamagedTaintIsNotClean(t *testing.T) {
	client := redistest.Start(t).Client()
	store := open(t, client, "wiki").Taint()
	require.NoError(t, store.Put(t.Context(), "", taint.Record{}, time.Hour))
	require.NoError(t, client.Set(t.Context(), client.RandomKey(t.Context()).Val(), "", 0).Err())
	_, tainted, err := store.Get(t.Context(), "")
	assert.ErrorContains(t, err, "damaged")
	assert.True(t, tainted)
}

func TestFullRedisRefuses(t *testing.T) {
	stores := open(t, redistest.Start(t, "--maxmemory", "1", "--maxmemory-policy", "noeviction").Client(), "wiki")
	first, spendErr := stores.Used().Spend(t.Context(), "id", time.Hour)
	assert.False(t, first)
	_, openErr := stores.Pending().Open(t.Context(), "token", request("id"))
	for _, err := range []error{spendErr, openErr, stores.Taint().Put(t.Context(), "", taint.Record{}, time.Hour)} {
		assert.ErrorContains(t, err, "OOM")
	}
}

// The client would wait for ever, so only the store's own limit ends the wait.
func TestSilentRedisTimesOut(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	client := redis.NewClient(&redis.Options{Addr: server.Addr, ReadTimeout: -1})
	defer client.Close()
	require.NoError(t, client.ClientPause(t.Context(), 30*time.Second).Err())
	stores, err := redisstore.New(client, "wiki")
	require.NoError(t, err)
	_, err = stores.Used().Spend(context.Background(), "id", time.Hour)
	assert.ErrorIs(t, err, context.DeadlineExceeded)
}

func TestNewRefusesClientsThatForget(t *testing.T) {
	ring := redis.NewRing(&redis.RingOptions{})
	defer ring.Close()
	_, err := redisstore.New(ring, "wiki")
	assert.ErrorContains(t, err, "NewClusterClient")
	_, err = redisstore.New(nil, "wiki")
	assert.ErrorContains(t, err, "needs a client")
}

// lossy returns stores whose connection breaks in place of the first reply that
// holds word, so that go-redis repeats a command that Redis has run.
func lossy(t *testing.T, server *redistest.Server, word string) *redisstore.Stores {
	var lost atomic.Bool
	client := redis.NewClient(&redis.Options{Addr: server.Addr, Dialer: func(_ context.Context, network, addr string) (net.Conn, error) {
		conn, err := net.Dial(network, addr)
		return &lossyConn{Conn: conn, word: word, lost: &lost}, err
	}})
	t.Cleanup(func() {
		assert.True(t, lost.Load(), "no reply was lost")
		_ = client.Close()
	})
	return open(t, client, "wiki")
}

type lossyConn struct {
	net.Conn
	word string
	lost *atomic.Bool
	// A broken connection stays so. go-redis ignores the error of its first read,
	// which looks for push messages, and reads again.
	broken atomic.Bool
}

func (c *lossyConn) Read(p []byte) (int, error) {
	if c.broken.Load() {
		return 0, io.EOF
	}
	n, err := c.Conn.Read(p)
	if bytes.Contains(p[:n], []byte(c.word)) && c.lost.CompareAndSwap(false, true) {
		c.broken.Store(true)
		return 0, io.EOF
	}
	return n, err
}

func TestRepeatedCommandGivesNoSecondApproval(t *testing.T) {
	server, ctx := redistest.Start(t), t.Context()
	used := lossy(t, server, "first").Used()
	for range 2 {
		first, err := used.Spend(ctx, "id", time.Hour)
		require.NoError(t, err)
		assert.False(t, first)
	}

	token, err := lossy(t, server, "token").Pending().Open(ctx, "token", request("id"))
	require.NoError(t, err)
	assert.Equal(t, "token", token)
	store := lossy(t, server, "closed").Pending()
	require.NoError(t, store.Answer(ctx, token, pending.Granted, "key"))
	for range 2 {
		record, err := store.Take(ctx, "id")
		require.NoError(t, err)
		assert.Zero(t, record)

		// Copies of the earlier commands, arriving late.
		_, err = store.Open(ctx, token, request("id"))
		assert.ErrorContains(t, err, "has been used")
		require.NoError(t, store.Answer(ctx, token, pending.Granted, "key"))
	}
}

func TestPasskeyUpdatesApplyOnce(t *testing.T) {
	server := redistest.Start(t)
	add := func(old []byte) ([]byte, error) { return append(old, 'x'), nil }
	storage := open(t, server.Client(), "wiki").Passkeys()
	data, err := storage.Load(t.Context())
	require.NoError(t, err)
	assert.Nil(t, data)

	require.NoError(t, lossy(t, server, "stored").Passkeys().Update(t.Context(), add))
	assert.ErrorIs(t, storage.Update(t.Context(), func([]byte) ([]byte, error) { return nil, io.EOF }), io.EOF)
	var wg sync.WaitGroup
	for range 9 { // the same change, as when one invite is spent twice
		wg.Go(func() { assert.NoError(t, storage.Update(t.Context(), add)) })
	}
	wg.Wait()
	data, err = storage.Load(t.Context())
	require.NoError(t, err)
	assert.Len(t, data, 10)
}

func TestImportsNoWebAuthn(t *testing.T) {
	deps, err := exec.Command(program.Find(t, "go"), "list", "-deps", ".").Output()
	require.NoError(t, err)
	assert.Contains(t, string(deps), "go-redis")
	assert.NotContains(t, string(deps), "webauthn")
}
