package mcpcordon

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpcordon/mcpcordon/internal/mcptest"
	"github.com/mcpcordon/mcpcordon/provenance"
	"github.com/mcpcordon/mcpcordon/taint"
)

// A ledger counts, for each delete, its runs less its approvals.
type ledger struct {
	mu       sync.Mutex
	balance  map[string]int
	approved int
}

func (l *ledger) add(id string, n int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.approved += max(-n, 0)
	if l.balance[id] += n; l.balance[id] == 0 {
		delete(l.balance, id)
	}
}

func loadServer(t *testing.T, deletes *ledger) *mcp.Server {
	trusted := provenance.Entry{Label: provenance.ServerGeneratedTrusted}
	cordon, err := New(Policy{Provenance: provenance.Table{"status": trusted, "delete": trusted}, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	server, readOnly := mcptest.NewServer(&mcp.ServerOptions{PageSize: 2}), &mcp.ToolAnnotations{ReadOnlyHint: true}
	mcp.AddTool(server, &mcp.Tool{Name: "read", Annotations: readOnly}, func(_ context.Context, req *mcp.CallToolRequest, in note) (*mcp.CallToolResult, note, error) {
		return nil, note{Text: req.Extra.TokenInfo.UserID + "\u200b" + in.Text}, nil
	})
	mcp.AddTool(server, &mcp.Tool{Name: "status", Annotations: readOnly}, func(ctx context.Context, _ *mcp.CallToolRequest, _ any) (*mcp.CallToolResult, taint.Status, error) {
		status, err := taint.Of(ctx)
		return nil, status, err
	})
	mcp.AddTool(server, &mcp.Tool{Name: "delete"}, func(_ context.Context, req *mcp.CallToolRequest, in note) (*mcp.CallToolResult, any, error) {
		deletes.add(req.Extra.TokenInfo.UserID+" "+in.Text, +1)
		return nil, nil, nil
	})
	cordon.Protect(server)
	return server
}

// A loadClient is one principal. Only every other one reads untrusted content.
type loadClient struct {
	name           string
	reads, tainted bool
	session        *mcp.ClientSession
	rand           *rand.Rand
	cancel         chan context.CancelFunc
}

func (c *loadClient) answer(t *testing.T, deletes *ledger) func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
	return func(_ context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		_, id, _ := strings.Cut(req.Params.Message, `"text": "`)
		id = strings.TrimSuffix(id, `"`)
		assert.Contains(t, id, c.name, "another caller's prompt")
		switch {
		case strings.HasPrefix(id, "yes"):
			deletes.add(c.name+" "+id, -1)
			return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"confirm": true}}, nil
		case strings.HasPrefix(id, "abandon"):
			(<-c.cancel)()
			return nil, context.Canceled
		}
		return &mcp.ElicitResult{Action: "decline"}, nil
	}
}

func (c *loadClient) step(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	call := func(tool, text string) (*mcp.CallToolResult, error) {
		return c.session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: note{Text: text}})
	}
	id := fmt.Sprint(c.name, c.rand.Uint64())
	switch action := []string{"read", "status", "yes", "no", "abandon", "changing"}[c.rand.IntN(6)]; {
	case action == "read" && c.reads:
		c.tainted = true
		if res, err := call("read", id); assert.NoError(t, err) {
			assert.Equal(t, `{"text":"`+c.name+"⟦U+200B⟧"+id+`"}`, mcptest.Text(t, res))
		}
	case action == "read" || action == "status":
		var status taint.Status
		if res, err := call("status", ""); assert.NoError(t, err) && assert.NoError(t, json.Unmarshal([]byte(mcptest.Text(t, res)), &status)) {
			assert.Equal(t, c.name, status.Principal)
			assert.Equal(t, c.tainted, status.Tainted)
		}
	case action == "abandon":
		c.cancel <- cancel
		if res, err := call("delete", action+id); err == nil {
			assert.True(t, res.IsError)
		}
	case action == "changing": // always destructive, and never approved
		if res, err := call("changing", "no"+id); err == nil {
			assert.Contains(t, mcptest.Text(t, res), "did not approve")
		} else {
			assert.ErrorContains(t, err, "unknown tool")
		}
	default:
		if res, err := call("delete", action+id); assert.NoError(t, err) {
			assert.Equal(t, action == "no", res.IsError)
		}
	}
}

func TestLoad(t *testing.T) {
	const clients, rounds, steps = 200, 4, 5
	goroutines := runtime.NumGoroutine()
	t.Run("loopback", func(t *testing.T) {
		deletes := &ledger{balance: map[string]int{}}
		server := loadServer(t, deletes)
		urls := map[string]string{
			mcptest.Modern: mcptest.Serve(t, true, func() *mcp.Server { return server }),
			mcptest.Legacy: mcptest.Serve(t, false, func() *mcp.Server { return server }),
		}
		var all []*loadClient
		for i := range clients {
			c := &loadClient{name: fmt.Sprintf("user%03d", i), reads: i%4 < 2, rand: rand.New(rand.NewPCG(uint64(i), 0)), cancel: make(chan context.CancelFunc, 1)}
			version := mcptest.Versions[i%2]
			c.session = mcptest.Dial(t, mcptest.HTTP(urls[version], c.name), version, &mcp.ClientOptions{ElicitationHandler: c.answer(t, deletes)})
			all = append(all, c)
		}

		var heaps []int64
		for range rounds {
			var wg sync.WaitGroup
			for i, c := range all {
				wg.Go(func() {
					for range steps {
						c.step(t)
					}
				})
				if i%50 == 0 {
					wg.Go(func() {
						server.RemoveTools("changing")
						time.Sleep(time.Duration(i) * time.Millisecond)
						mcp.AddTool(server, &mcp.Tool{Name: "changing"}, func(context.Context, *mcp.CallToolRequest, note) (*mcp.CallToolResult, any, error) {
							deletes.add("changing", +1)
							return nil, nil, nil
						})
					})
				}
			}
			wg.Wait()
			heaps = append(heaps, liveHeap())
		}
		t.Logf("%d calls, %d approved; live heap after each round: %d bytes", clients*rounds*steps, deletes.approved, heaps)
		assert.Empty(t, deletes.balance, "approvals and runs differ")
		assert.Greater(t, deletes.approved, clients)
		assert.Less(t, heaps[rounds-1]-heaps[1], int64(2<<20))
	})
	for deadline := time.Now().Add(20 * time.Second); runtime.NumGoroutine() > goroutines && time.Now().Before(deadline); {
		http.DefaultClient.CloseIdleConnections()
		time.Sleep(10 * time.Millisecond)
	}
	assert.LessOrEqual(t, runtime.NumGoroutine(), goroutines)
}

func liveHeap() int64 {
	runtime.GC()
	runtime.GC() // the first only ages sync.Pools
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}
