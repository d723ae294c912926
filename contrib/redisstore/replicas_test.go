package redisstore_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpcordon/mcpcordon"
	"github.com/mcpcordon/mcpcordon/confirm"
	"github.com/mcpcordon/mcpcordon/contrib/internal/passkeytest"
	"github.com/mcpcordon/mcpcordon/contrib/internal/redistest"
	"github.com/mcpcordon/mcpcordon/contrib/passkey"
	"github.com/mcpcordon/mcpcordon/contrib/redisstore"
	"github.com/mcpcordon/mcpcordon/internal/mcptest"
	"github.com/mcpcordon/mcpcordon/provenance"
	"github.com/mcpcordon/mcpcordon/taint"
)

// balancer stands for the public address. The tests pick a replica in its place.
const balancer = "http://localhost"

// TestMain turns the test binary into a replica when startFleet runs it.
func TestMain(m *testing.M) {
	addr := os.Getenv("REPLICA_REDIS")
	if addr == "" {
		os.Exit(m.Run())
	}
	if err := serveReplica(addr, os.Getenv("REPLICA_RUNS")); err != nil {
		log.Fatal(err)
	}
}

// serveReplica prints its URL and serves until its input ends. Each run of a tool
// adds a line to the file runs.
func serveReplica(addr, runs string) error {
	stores, err := redisstore.New(redis.NewClient(&redis.Options{Addr: addr}), "wiki")
	if err != nil {
		return err
	}
	if os.Getenv("REPLICA_PATIENT") == "true" {
		stores.BePatient()
	}
	approver, err := passkey.New(context.Background(), balancer, passkey.NewKeyring(stores.Passkeys()), &passkey.Options{Pending: stores.Pending()})
	if err != nil {
		return err
	}
	rules := map[string]confirm.Rule{
		"status": {Effect: confirm.ReadOnly}, "search": {Effect: confirm.ReadOnly}, "post": {Effect: confirm.Outward},
		"delete": {Effect: confirm.Destructive}, "purge": {Effect: confirm.Destructive, Signed: true},
	}
	file, err := os.OpenFile(runs, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	server, table := mcptest.NewServer(nil), provenance.Table{}
	for name := range rules {
		table[name] = provenance.Entry{Label: provenance.ServerGeneratedTrusted, Reason: "a fixed word"}
		mcp.AddTool(server, &mcp.Tool{Name: name}, func(context.Context, *mcp.CallToolRequest, struct{}) (*mcp.CallToolResult, any, error) {
			_, err := fmt.Fprintln(file, name)
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "done"}}}, nil, err
		})
	}
	delete(table, "search")
	cordon, err := mcpcordon.New(mcpcordon.Policy{
		Provenance: table,
		Confirm:    confirm.Options{Rules: rules, Approver: approver, Key: []byte(strings.Repeat("k", 32)), Store: stores.Used()},
		Taint:      taint.Options{Store: stores.Taint()},
	})
	if err != nil {
		return err
	}
	cordon.Protect(server)
	mux := http.NewServeMux()
	mux.Handle("/", approver)
	mux.Handle("/mcp", mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{Stateless: true}))
	fmt.Println(httptest.NewServer(mux).URL)
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}

// A fleet is three server processes and their Redis.
type fleet struct {
	t       *testing.T
	redis   *redistest.Server
	keyring *passkey.Keyring
	file    string
	urls    [3]string
	agents  [3]*mcp.ClientSession // they can show forms, and leave the answer to the test
}

func startFleet(t *testing.T, patient bool) *fleet {
	t.Parallel()
	f := &fleet{t: t, file: filepath.Join(t.TempDir(), "runs")}
	// A killed Redis loses nothing without fsync, which would tie the tests to the disk's speed.
	f.redis = redistest.Start(t, "--maxmemory-policy", "noeviction", "--appendonly", "yes", "--appendfsync", "no")
	f.keyring = passkey.NewKeyring(open(t, f.redis.Client(), "wiki").Passkeys())
	for i := range f.urls {
		var logged strings.Builder
		cmd := exec.Command(os.Args[0])
		cmd.Env, cmd.Stderr = append(os.Environ(), "REPLICA_REDIS="+f.redis.Addr, "REPLICA_RUNS="+f.file, fmt.Sprint("REPLICA_PATIENT=", patient)), &logged
		in, err := cmd.StdinPipe()
		require.NoError(t, err)
		out, err := cmd.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		t.Cleanup(func() {
			_ = in.Close()
			if err := cmd.Wait(); err != nil || t.Failed() {
				t.Errorf("replica %d ended with %v:\n%s", i, err, &logged)
			}
		})
		line, err := bufio.NewReader(out).ReadString('\n')
		require.NoError(t, err)
		f.urls[i] = strings.TrimSpace(line)
		f.agents[i] = mcptest.Dial(t, mcptest.HTTP(f.urls[i]+"/mcp", ""), mcptest.Modern, &mcp.ClientOptions{
			Capabilities:   &mcp.ClientCapabilities{Elicitation: &mcp.ElicitationCapabilities{Form: &mcp.FormElicitationCapabilities{}}},
			MultiRoundTrip: &mcp.MultiRoundTripOptions{Disabled: true},
		})
	}
	return f
}

func (f *fleet) runs(tool string) int {
	data, err := os.ReadFile(f.file)
	require.NoError(f.t, err)
	return strings.Count(string(data), tool+"\n")
}

func (f *fleet) call(replica int, tool string) *mcp.CallToolResult {
	return mcptest.Call(f.t, f.agents[replica], tool, "{}")
}

func (f *fleet) text(replica int, tool string) string {
	return mcptest.Text(f.t, f.call(replica, tool))
}

// yes answers prompt at a replica.
func (f *fleet) yes(replica int, tool string, prompt *mcp.CallToolResult) string {
	require.Len(f.t, prompt.InputRequests, 1)
	params := &mcp.CallToolParams{Name: tool, Arguments: struct{}{}, RequestState: prompt.RequestState}
	for key := range prompt.InputRequests {
		params.InputResponses = mcp.InputResponseMap{key: &mcp.ElicitResult{Action: "accept", Content: map[string]any{"confirm": true}}}
	}
	res, err := f.agents[replica].CallTool(f.t.Context(), params)
	require.NoError(f.t, err)
	return mcptest.Text(f.t, res)
}

// at sends a link to a replica.
func (f *fleet) at(replica int, link string) string {
	return strings.Replace(link, balancer, f.urls[replica], 1)
}

// enrol loads the page at one replica and submits it to another.
func (f *fleet) enrol() passkeytest.Key {
	link, err := f.keyring.Invite(f.t.Context(), balancer, "")
	require.NoError(f.t, err)
	link, token, _ := strings.Cut(link, "#")
	key := passkeytest.Key{Seed: "phone", Origin: balancer}
	credential := key.Create(f.t, passkeytest.Post(f.t, f.at(0, link), "token", token).Challenge)
	require.Equal(f.t, "Passkey enrolled", passkeytest.Post(f.t, f.at(1, link), "token", token, "credential", credential).Title)
	require.Equal(f.t, http.StatusGone, passkeytest.Post(f.t, f.at(2, link), "token", token).Status)
	return key
}

// everywhere runs do four times at each replica, all at once.
func everywhere(do func(replica int)) {
	var wg sync.WaitGroup
	for i := range 12 {
		wg.Go(func() { do(i % 3) })
	}
	wg.Wait()
}

func TestReplicasShareApprovals(t *testing.T) {
	f := startFleet(t, true)
	assert.Equal(t, "done", f.yes(1, "delete", f.call(0, "delete")))
	for round := range 10 {
		prompt := f.call(round%3, "delete")
		everywhere(func(replica int) { f.yes(replica, "delete", prompt) })
		require.Equal(t, round+2, f.runs("delete"))
	}
}

func TestReplicasSharePasskeyApprovals(t *testing.T) {
	f := startFleet(t, true)
	key := f.enrol()
	for round := range 10 {
		link := passkeytest.Link(t, f.text(0, "purge"))
		signed := key.Sign(t, passkeytest.Get(t, f.at(1, link)).Challenge)
		require.Equal(t, "Approved", passkeytest.Post(t, f.at(2, link), "credential", signed).Title)
		everywhere(func(replica int) { f.call(replica, "purge") })
		everywhere(func(replica int) {
			assert.Equal(t, "Approved and used", passkeytest.Post(t, f.at(replica, link), "credential", signed).Title)
			f.call(replica, "purge")
		})
		require.Equal(t, round+1, f.runs("purge"))
	}

	link := passkeytest.Link(t, f.text(0, "purge"))
	list, err := f.keyring.List(t.Context())
	require.NoError(t, err)
	require.NoError(t, f.keyring.Revoke(t.Context(), list[0].ID))
	for replica := range 3 {
		assert.Equal(t, "No passkey enrolled", passkeytest.Get(t, f.at(replica, link)).Title)
	}
}

func TestReplicasShareTaint(t *testing.T) {
	f := startFleet(t, true)
	assert.Equal(t, "done", f.text(1, "post"))
	assert.Equal(t, "done", f.text(0, "search"))
	for replica := range 3 {
		assert.Contains(t, mcptest.JSON(t, f.call(replica, "post").InputRequests), "tool search")
	}
	assert.Equal(t, 1, f.runs("post"))
}

func TestRedisOutage(t *testing.T) {
	f := startFleet(t, false)
	key := f.enrol()
	f.call(0, "search")
	used, unused := f.call(0, "delete"), f.call(0, "delete")
	require.Equal(t, "done", f.yes(0, "delete", used))
	link := passkeytest.Link(t, f.text(0, "purge"))

	f.redis.Kill()
	promptly := func(want string, do func() string) {
		start := time.Now()
		assert.Contains(t, do(), want)
		assert.Less(t, time.Since(start), 15*time.Second) // a second, with room for a busy machine
	}
	everywhere(func(replica int) {
		for _, tool := range []string{"post", "delete", "purge"} {
			promptly("could not check", func() string { return f.text(replica, tool) })
		}
		promptly("could not check", func() string { return f.yes(replica, "delete", unused) })
		promptly("withheld", func() string { return f.text(replica, "search") })
		promptly("done", func() string { return f.text(replica, "status") })
		promptly("Try again later", func() string { return passkeytest.Get(t, f.at(replica, link)).Title })
	})
	assert.Equal(t, []int{0, 1, 0}, []int{f.runs("post"), f.runs("delete"), f.runs("purge")})

	f.redis.Restart()
	for replica := range 3 {
		require.Eventually(t, func() bool { return !f.call(replica, "post").IsError }, time.Minute, 50*time.Millisecond)
	}
	assert.Zero(t, f.runs("post"), "the taint was lost")
	assert.Contains(t, f.yes(1, "delete", used), "used already")
	assert.Equal(t, "done", f.yes(2, "delete", unused))
	assert.Equal(t, "Approved", key.Approve(t, f.at(1, link)).Title)
	assert.Equal(t, "done", f.text(2, "purge"))
	assert.Equal(t, "done", f.text(0, "search"))
}
