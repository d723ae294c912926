package passkey_test

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/require"

	"github.com/mcpcordon/mcpcordon"
	"github.com/mcpcordon/mcpcordon/confirm"
	"github.com/mcpcordon/mcpcordon/contrib/internal/passkeytest"
	"github.com/mcpcordon/mcpcordon/contrib/passkey"
	"github.com/mcpcordon/mcpcordon/internal/mcptest"
	"github.com/mcpcordon/mcpcordon/provenance"
)

// A wiki is a protected server and its approval pages. Its tool delete_page is
// Signed, purge is only destructive, and search taints.
type wiki struct {
	t                 *testing.T
	origin, base, mcp string
	path, log         string
	// operator is a second handle on the keyring, as another process would have.
	operator *passkey.Keyring
	approver *passkey.Approver
	server   *mcp.Server
	runs     atomic.Int64
}

type pageInput struct {
	Path   string `json:"path"`
	Reason string `json:"reason,omitempty"`
}

const aboutPage = `{"path":"about.md"}`

func newWiki(t *testing.T, ttl time.Duration) *wiki {
	mux, dir := http.NewServeMux(), t.TempDir()
	web := httptest.NewServer(mux)
	t.Cleanup(web.Close)
	w := &wiki{t: t, origin: strings.Replace(web.URL, "127.0.0.1", "localhost", 1), path: filepath.Join(dir, "passkeys.json"), log: filepath.Join(dir, "log")}
	w.base, w.operator = w.origin+"/passkey", passkey.File(w.path)
	log, err := os.Create(w.log)
	require.NoError(t, err)
	t.Cleanup(func() { _ = log.Close() })
	logger := slog.New(slog.NewTextHandler(log, nil))

	w.approver, err = passkey.New(t.Context(), w.base, passkey.File(w.path), &passkey.Options{Logger: logger})
	require.NoError(t, err)
	mux.Handle("/passkey/", w.approver)
	preview := func(_ context.Context, call confirm.Call) (confirm.Preview, error) {
		if strings.Contains(string(call.Arguments), "script") {
			return confirm.Preview{Text: hostile}, nil
		}
		return confirm.Preview{Text: "Deletes the page \"About us\" (412 words).\n3 other pages link to it."}, nil
	}
	cordon, err := mcpcordon.New(mcpcordon.Policy{
		Logger: logger,
		Provenance: provenance.Table{
			"search":      {Label: provenance.SiteRenderedPublicUntrusted, Reason: "web pages"},
			"delete_page": {Label: provenance.ServerGeneratedTrusted, Reason: "no text"},
		},
		Confirm: confirm.Options{Approver: w.approver, TTL: ttl, Rules: map[string]confirm.Rule{
			"delete_page": {Signed: true, Preview: preview}, "search": {Effect: confirm.ReadOnly},
		}},
	})
	require.NoError(t, err)
	server := mcptest.NewServer(nil)
	for _, name := range []string{"delete_page", "purge", "search"} {
		tool := &mcp.Tool{Name: name, Annotations: &mcp.ToolAnnotations{DestructiveHint: new(true)}}
		mcp.AddTool(server, tool, func(context.Context, *mcp.CallToolRequest, pageInput) (*mcp.CallToolResult, any, error) {
			if name != "search" {
				w.runs.Add(1)
			}
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "done"}}}, nil, nil
		})
	}
	cordon.Protect(server)
	w.mcp = mcptest.Serve(t, true, func() *mcp.Server { return server })
	w.server = server
	return w
}

const hostile = `</div><script>document.title='ran'</script><img src=x><a href=//localhost>link</a>`

// agent connects a client that cannot be asked.
func (w *wiki) agent(principal string) *mcp.ClientSession {
	return mcptest.Dial(w.t, mcptest.HTTP(w.mcp, principal), mcptest.Modern, nil)
}

func (w *wiki) invite(principal string) string {
	w.t.Helper()
	link, err := w.operator.Invite(w.t.Context(), w.base, principal)
	require.NoError(w.t, err)
	return link
}

func (w *wiki) enrol(principal, seed string) passkeytest.Key {
	w.t.Helper()
	key := passkeytest.Key{Seed: seed, Origin: w.origin}
	require.Equal(w.t, "Passkey enrolled", key.Enrol(w.t, w.invite(principal)).Title)
	return key
}

func (w *wiki) passkeys() []passkey.Passkey {
	w.t.Helper()
	list, err := w.operator.List(w.t.Context())
	require.NoError(w.t, err)
	return list
}

// refused calls delete_page, requires that it does not run, and returns the reason.
func (w *wiki) refused(agent *mcp.ClientSession, arguments string) string {
	w.t.Helper()
	before := w.runs.Load()
	res := mcptest.Call(w.t, agent, "delete_page", arguments)
	require.Equal(w.t, before, w.runs.Load(), "the tool ran")
	require.True(w.t, res.IsError)
	return mcptest.Text(w.t, res)
}

// ask is refused, for a call that must get a link.
func (w *wiki) ask(agent *mcp.ClientSession, arguments string) string {
	w.t.Helper()
	return passkeytest.Link(w.t, w.refused(agent, arguments))
}

// runsOnce requires that the call runs, and then needs approval again.
func (w *wiki) runsOnce(agent *mcp.ClientSession, arguments string) {
	w.t.Helper()
	before := w.runs.Load()
	require.Equal(w.t, "done", mcptest.Text(w.t, mcptest.Call(w.t, agent, "delete_page", arguments)))
	w.ask(agent, arguments)
	require.Equal(w.t, before+1, w.runs.Load())
}

func read(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}
