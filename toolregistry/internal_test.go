package toolregistry

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/mcpcordon/mcpcordon/sanitize"
)

func requireRoundTrip(t *testing.T, s *Snapshot) {
	data, err := s.lock(maxLockBytes)
	require.NoError(t, err)
	require.Empty(t, sanitize.Find(string(data)))
	again, err := parseLock(data)
	require.NoError(t, err)
	require.Equal(t, s.Digest(), again.Digest())
}

func TestLockTooLargeToReadIsNotWritten(t *testing.T) {
	s, err := new(builder).finish("\u200b")
	require.NoError(t, err)
	data, err := s.lock(maxLockBytes)
	require.NoError(t, err)
	for limit := range int64(len(data)) {
		_, err = s.lock(limit)
		require.ErrorIs(t, err, errLockSize)
	}
}

func FuzzParseLock(f *testing.F) {
	seed, err := os.ReadFile("testdata/notes.lock")
	require.NoError(f, err)
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		if s, err := parseLock(data); err != nil {
			require.NotContains(t, err.Error(), "\x1b")
		} else {
			requireRoundTrip(t, s)
		}
	})
}

// Whatever a server can have pinned must be readable again, and a diff must
// exist exactly when the digests differ.
func FuzzSnapshot(f *testing.F) {
	f.Add(`{"name":"a","inputSchema":{"n":[1e21,-0]},"icons":[{}]}`, `{"name":"a","_meta":{"\u200b":null}}`, "\u200d")
	f.Fuzz(func(t *testing.T, one, other, instructions string) {
		take := func(text string) *Snapshot {
			var tool mcp.Tool
			var b builder
			if json.Unmarshal([]byte(text), &tool) != nil || b.add(&tool) != nil {
				t.Skip("not a tool")
			}
			s, err := b.finish(instructions)
			require.NoError(t, err)
			requireRoundTrip(t, s)
			return s
		}
		before, after := take(one), take(other)
		require.Equal(t, before.Digest() == after.Digest(), len(Compare(before, after)) == 0)
	})
}
