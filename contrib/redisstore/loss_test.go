package redisstore_test

import (
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpcordon/mcpcordon/contrib/internal/redistest"
	"github.com/mcpcordon/mcpcordon/taint"
)

// TestWhatRedisCanLose holds docs/replicas.md to a real server.
func TestWhatRedisCanLose(t *testing.T) {
	// remembers writes to first, and reports what the server that mishap returns still knows.
	remembers := func(t *testing.T, first *redistest.Server, mishap func() *redistest.Server) []bool {
		ctx, stores := t.Context(), open(t, first.Client(), "wiki")
		_, err := stores.Used().Spend(ctx, "id", time.Hour)
		require.NoError(t, err)
		require.NoError(t, stores.Taint().Put(ctx, "", taint.Record{}, time.Hour))

		stores = open(t, mishap().Client(), "wiki")
		_, tainted, err := stores.Taint().Get(ctx, "")
		require.NoError(t, err)
		unused, err := stores.Used().Spend(ctx, "id", time.Hour)
		require.NoError(t, err)
		return []bool{tainted, !unused}
	}

	for appendonly, kept := range map[string]bool{"yes": true, "no": false} {
		t.Run("crash with appendonly "+appendonly, func(t *testing.T) {
			server := redistest.Start(t, "--appendonly", appendonly, "--appendfsync", "always")
			assert.Equal(t, []bool{kept, kept}, remembers(t, server, func() *redistest.Server {
				server.Restart()
				return server
			}))
		})
	}

	for policy, kept := range map[string]bool{"noeviction": true, "volatile-lru": false, "allkeys-lru": false} {
		t.Run("full memory with "+policy, func(t *testing.T) {
			server := redistest.Start(t, "--maxmemory-policy", policy)
			assert.Equal(t, []bool{kept, kept}, remembers(t, server, func() *redistest.Server {
				admin := server.Client()
				require.NoError(t, admin.ConfigSet(t.Context(), "maxmemory", "1").Err())
				require.Eventually(t, func() bool { return admin.Set(t.Context(), "other", "", 0).Err() != nil }, time.Minute, time.Millisecond)
				require.NoError(t, admin.ConfigSet(t.Context(), "maxmemory", "0").Err())
				return server
			}))
		})
	}

	t.Run("failover to a replica that is behind", func(t *testing.T) {
		primary := redistest.Start(t, "--repl-diskless-sync-delay", "0")
		host, port, _ := net.SplitHostPort(primary.Addr)
		replica := redistest.Start(t, "--replicaof", host, port)
		admin := replica.Client()
		require.Eventually(t, func() bool {
			return strings.Contains(admin.Info(t.Context(), "replication").Val(), "master_link_status:up")
		}, time.Minute, 10*time.Millisecond)
		require.NoError(t, admin.Do(t.Context(), "REPLICAOF", "NO", "ONE").Err()) // before the servers know of it
		assert.Equal(t, []bool{false, false}, remembers(t, primary, func() *redistest.Server { return replica }))
	})
}
