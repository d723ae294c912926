package passkey_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpcordon/mcpcordon/confirm"
	"github.com/mcpcordon/mcpcordon/contrib/internal/passkeytest"
	"github.com/mcpcordon/mcpcordon/contrib/passkey"
	"github.com/mcpcordon/mcpcordon/contrib/passkey/pending"
	"github.com/mcpcordon/mcpcordon/internal/mcptest"
)

func TestApprovalRunsOnce(t *testing.T) {
	for _, principal := range []string{"", "editor"} {
		w := newWiki(t, 0)
		key, agent := w.enrol(principal, "phone"), w.agent(principal)
		link := w.ask(agent, aboutPage)
		assert.Equal(t, link, w.ask(agent, aboutPage))
		assert.Equal(t, "Approved", key.Approve(t, link).Title)
		w.ask(agent, `{"path":"other.md"}`)
		w.ask(w.agent("admin"), aboutPage)

		var wg sync.WaitGroup
		for range 20 {
			wg.Go(func() { mcptest.Call(t, agent, "delete_page", aboutPage) })
		}
		wg.Wait()
		assert.EqualValues(t, 1, w.runs.Load())
		assert.Equal(t, "Approved and used", passkeytest.Get(t, link).Title)
	}
}

func TestClientThatCannotBeAskedGetsALink(t *testing.T) {
	for _, version := range mcptest.Versions {
		w := newWiki(t, 0)
		key, agent := w.enrol("", "phone"), mcptest.Connect(t, w.server, version, nil)
		key.Approve(t, passkeytest.Link(t, mcptest.Text(t, mcptest.Call(t, agent, "purge", aboutPage))))
		assert.Zero(t, w.runs.Load())
		assert.False(t, mcptest.Call(t, agent, "purge", aboutPage).IsError)
		assert.True(t, mcptest.Call(t, agent, "purge", aboutPage).IsError)
		assert.EqualValues(t, 1, w.runs.Load())
	}
}

// linkOpener connects a client that hands each link to person, and then says yes.
func (w *wiki) linkOpener(version string, person func(link string)) *mcp.ClientSession {
	return mcptest.Connect(w.t, w.server, version, &mcp.ClientOptions{
		Capabilities: &mcp.ClientCapabilities{Elicitation: &mcp.ElicitationCapabilities{
			Form: &mcp.FormElicitationCapabilities{}, URL: &mcp.URLElicitationCapabilities{},
		}},
		ElicitationHandler: func(_ context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			assert.Equal(w.t, "url", req.Params.Mode)
			person(req.Params.URL)
			return &mcp.ElicitResult{Action: "accept"}, nil
		},
	})
}

func TestURLElicitation(t *testing.T) {
	for _, version := range mcptest.Versions {
		w := newWiki(t, 0)
		key := w.enrol("", "phone")
		approving := w.linkOpener(version, func(link string) { key.Approve(t, link) })
		assert.False(t, mcptest.Call(t, approving, "delete_page", aboutPage).IsError)
		denying := w.linkOpener(version, func(link string) { passkeytest.Post(t, link, "deny", "") })
		assert.Contains(t, w.refused(denying, aboutPage), "did not approve")
		assert.EqualValues(t, 1, w.runs.Load())
	}
}

func TestClientsOwnYesApprovesNothing(t *testing.T) {
	for _, version := range mcptest.Versions {
		w := newWiki(t, time.Second) // which is how long the call is held
		w.enrol("", "phone")
		assert.Regexp(t, "needs a person's approval|no approval came in time", w.refused(w.linkOpener(version, func(string) {}), aboutPage))

		forms := mcptest.Connect(t, w.server, version, &mcp.ClientOptions{
			ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
				return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"confirm": true}}, nil
			},
		})
		w.ask(forms, aboutPage)
		assert.False(t, mcptest.Call(t, forms, "purge", aboutPage).IsError, "a tool that is not Signed takes the client's yes")
	}
}

func TestOnlyTheRightSignatureApproves(t *testing.T) {
	w := newWiki(t, 0)
	own, revoked, agent := w.enrol("editor", "phone"), w.enrol("editor", "lost"), w.agent("editor")
	admin, anonymous := w.enrol("admin", "admin"), w.enrol("", "anonymous")

	used := w.ask(agent, aboutPage)
	replay := own.Sign(t, passkeytest.Get(t, used).Challenge)
	passkeytest.Post(t, used, "credential", replay)
	w.runsOnce(agent, aboutPage)
	assert.Equal(t, "Approved and used", passkeytest.Post(t, used, "credential", replay).Title)

	link := w.ask(agent, aboutPage)
	challenge := passkeytest.Get(t, link).Challenge
	require.NoError(t, w.operator.Revoke(t.Context(), w.passkeys()[1].ID))
	for name, credential := range map[string]string{
		"the link alone":       "",
		"an empty credential":  "{}",
		"a registration":       own.Create(t, challenge),
		"an unknown passkey":   passkeytest.Key{Seed: "unknown", Origin: w.origin}.Sign(t, challenge),
		"a known ID":           passkeytest.Key{Seed: "unknown", ID: "phone", Origin: w.origin}.Sign(t, challenge),
		"a revoked passkey":    revoked.Sign(t, challenge),
		"another principal":    admin.Sign(t, challenge),
		"the anonymous caller": anonymous.Sign(t, challenge),
		"no user verification": passkeytest.Key{Seed: "phone", Origin: w.origin, Unverified: true}.Sign(t, challenge),
		"another port":         passkeytest.Key{Seed: "phone", Origin: "http://localhost:1"}.Sign(t, challenge),
		"another call":         own.Sign(t, passkeytest.Get(t, w.ask(agent, `{"path":"other.md"}`)).Challenge),
		"a replay":             replay,
	} {
		page := passkeytest.Post(t, link, "credential", credential)
		assert.Equal(t, http.StatusForbidden, page.Status, name)
		assert.Equal(t, link, w.ask(agent, aboutPage), name)
	}
	own.Approve(t, link)
	w.runsOnce(agent, aboutPage)
}

func TestPasskeyWorksOnlyAtItsHost(t *testing.T) {
	w := newWiki(t, 0)
	require.NoError(t, os.WriteFile(w.path, []byte(strings.ReplaceAll(read(t, fixture), "localhost", "example.com")), 0o600))
	assert.Equal(t, w.base+"/unenrolled", w.ask(w.agent("editor"), aboutPage))
}

func TestLoadingALinkAnswersNothing(t *testing.T) {
	w := newWiki(t, 0)
	key, agent := w.enrol("", "phone"), w.agent("")
	link := w.ask(agent, aboutPage)
	signed := key.Sign(t, passkeytest.Get(t, link).Challenge)
	assert.Equal(t, "Approve this call?", passkeytest.Get(t, link+"?deny=1").Title)
	assert.Equal(t, "Approved", passkeytest.Post(t, link, "credential", signed).Title)
}

func TestDeniedLinkStaysDenied(t *testing.T) {
	w := newWiki(t, 0)
	key, agent := w.enrol("", "phone"), w.agent("")
	link := w.ask(agent, aboutPage)
	signed := key.Sign(t, passkeytest.Get(t, link).Challenge)
	assert.Equal(t, "Denied", passkeytest.Post(t, link, "deny", "").Title)
	assert.Equal(t, "Denied", passkeytest.Post(t, link, "credential", signed).Title)
	assert.Contains(t, w.refused(agent, aboutPage), "did not approve")
	assert.NotEqual(t, link, w.ask(agent, aboutPage))
	assert.Equal(t, "Denied", passkeytest.Get(t, link).Title)
}

func TestApprovalExpires(t *testing.T) {
	t.Parallel()
	for ttl := 500 * time.Millisecond; ttl < time.Minute; ttl *= 2 {
		w := newWiki(t, ttl)
		key, agent := w.enrol("", "phone"), w.agent("")
		link := w.ask(agent, aboutPage)
		if key.Approve(t, link).Title != "Approved" {
			continue // the machine is too slow for this ttl
		}
		time.Sleep(ttl)
		assert.Equal(t, "Link expired", passkeytest.Get(t, link).Title)
		assert.NotEqual(t, link, w.ask(agent, aboutPage))
		return
	}
	t.Fatal("no link lasted long enough to be approved")
}

func TestRevokingVoidsAnUnusedApproval(t *testing.T) {
	w := newWiki(t, 0)
	lost, _, agent := w.enrol("", "lost"), w.enrol("", "phone"), w.agent("")
	require.Equal(t, "Approved", lost.Approve(t, w.ask(agent, aboutPage)).Title)
	require.NoError(t, w.operator.Revoke(t.Context(), w.passkeys()[0].ID))
	assert.Contains(t, w.refused(agent, aboutPage), "did not approve")
}

func TestKeyringDamagedWhileRunningRefuses(t *testing.T) {
	w := newWiki(t, 0)
	key, agent := w.enrol("", "phone"), w.agent("")
	key.Approve(t, w.ask(agent, aboutPage))
	waiting := w.ask(agent, `{"path":"other.md"}`)
	require.NoError(t, os.WriteFile(w.path, nil, 0o600))
	assert.Contains(t, w.refused(agent, aboutPage), "could not check")
	assert.Equal(t, http.StatusServiceUnavailable, passkeytest.Get(t, waiting).Status)
	assert.Contains(t, read(t, w.log), "damaged")
}

func TestWaitingCallsAreBounded(t *testing.T) {
	w := newWiki(t, 0)
	w.enrol("editor", "phone")
	w.enrol("admin", "admin")
	editor, stranger := w.agent("editor"), w.agent("stranger")
	for i := range pending.MaxPerPrincipal {
		arguments := fmt.Sprintf(`{"path":"%d.md"}`, i)
		w.ask(editor, arguments)
		require.Equal(t, w.base+"/unenrolled", w.ask(stranger, arguments))
	}
	assert.Contains(t, w.refused(editor, aboutPage), "too many calls are waiting")
	assert.Equal(t, "No passkey enrolled", passkeytest.Get(t, w.ask(stranger, aboutPage)).Title)
	assert.Equal(t, "Approve this call?", passkeytest.Get(t, w.ask(w.agent("admin"), aboutPage)).Title)
}

func TestCallTooLargeToShowIsRefused(t *testing.T) {
	w := newWiki(t, 0)
	w.enrol("", "phone")
	arguments := map[string]string{}
	for i := range 17 {
		arguments[fmt.Sprint("part", i)] = strings.Repeat("x", 15_900)
	}
	assert.Contains(t, w.refused(w.agent(""), mcptest.JSON(t, arguments)), "too large to show")
	delete(arguments, "part0")
	w.ask(w.agent(""), mcptest.JSON(t, arguments))
}

// Whatever the order of calls and answers, each run has an approval of its own.
func TestRunsMatchApprovals(t *testing.T) {
	w, random := newWiki(t, 0), rand.New(rand.NewPCG(7, 7))
	key, agent := w.enrol("", "phone"), w.agent("")
	type asked struct {
		link, signed string
		answer       confirm.Answer
	}
	var all []*asked
	open := map[string]*asked{}
	for range 300 {
		if len(all) > 0 && random.IntN(2) == 0 {
			a := all[len(all)-1-random.IntN(min(len(all), 6))]
			answer, field := confirm.Granted, "credential"
			if random.IntN(3) == 0 {
				answer, field = confirm.Denied, "deny"
			}
			passkeytest.Post(t, a.link, field, a.signed)
			if a.answer == confirm.Unanswered {
				a.answer = answer
			}
			continue
		}
		arguments := fmt.Sprintf(`{"path":"%d.md"}`, random.IntN(3))
		switch a := open[arguments]; {
		case a == nil:
			link := w.ask(agent, arguments)
			open[arguments] = &asked{link: link, signed: key.Sign(t, passkeytest.Get(t, link).Challenge)}
			all = append(all, open[arguments])
		case a.answer == confirm.Unanswered:
			require.Equal(t, a.link, w.ask(agent, arguments))
		default:
			require.Equal(t, a.answer == confirm.Denied, mcptest.Call(t, agent, "delete_page", arguments).IsError)
			delete(open, arguments)
		}
	}
	assert.Greater(t, w.runs.Load(), int64(10))
}

func TestNewChecksItsURL(t *testing.T) {
	keyring := passkey.File(t.TempDir() + "/passkeys.json")
	for url, want := range map[string]string{
		"":                            "must be like",
		"localhost:8080":              "must be like",
		"https://example.com/?a=b":    "must be like",
		"https://user@example.com":    "must be like",
		"http://127.0.0.1:8080":       "IP address",
		"https://[::1]":               "IP address",
		"https://bücher.example":      "ASCII",
		"http://example.com":          "needs https",
		"http://localhost.example.io": "needs https",
	} {
		_, err := passkey.New(t.Context(), url, keyring, nil)
		assert.ErrorContains(t, err, want, url)
	}
	for url, want := range map[string]string{
		"HTTPS://Example.COM/Keys/": "https://example.com/Keys/enrol#",
		"http://localhost:8080":     "http://localhost:8080/enrol#",
	} {
		link, err := keyring.Invite(t.Context(), url, "")
		require.NoError(t, err)
		assert.Contains(t, link, want)
	}
	_, err := passkey.New(t.Context(), "http://localhost", nil, nil)
	assert.ErrorContains(t, err, "passkey.File")
}
