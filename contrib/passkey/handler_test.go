package passkey_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"html"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpcordon/mcpcordon/confirm"
	"github.com/mcpcordon/mcpcordon/contrib/internal/passkeytest"
	"github.com/mcpcordon/mcpcordon/contrib/passkey"
	"github.com/mcpcordon/mcpcordon/contrib/passkey/pending"
	"github.com/mcpcordon/mcpcordon/taint"
)

func TestEnrolmentLinkWorksOnce(t *testing.T) {
	w := newWiki(t, 0)
	link, token, _ := strings.Cut(w.invite("editor"), "#")
	challenge := passkeytest.Post(t, link, "token", token).Challenge
	var wg sync.WaitGroup
	for seed := range strings.SplitSeq("abcdefghij", "") {
		credential := passkeytest.Key{Seed: seed, Origin: w.origin}.Create(t, challenge)
		wg.Go(func() {
			passkeytest.Post(t, link, "token", token, "credential", credential, "name", " my\x1b[31m\nphone")
		})
	}
	wg.Wait()
	list := w.passkeys()
	require.Len(t, list, 1)
	assert.Equal(t, passkey.Passkey{ID: list[0].ID, Principal: "editor", Host: "localhost", Name: "my phone", Enrolled: list[0].Enrolled}, list[0])
	assert.WithinDuration(t, time.Now(), list[0].Enrolled, time.Minute)
	assert.Equal(t, "Link expired or used", passkeytest.Post(t, link, "token", token).Title)
}

func TestEnrolmentNeedsALiveInvite(t *testing.T) {
	w := newWiki(t, 0)
	w.enrol("editor", "phone")
	expired := w.invite("late")
	var stored struct{ Invites []struct{ Expires time.Time } }
	require.NoError(t, json.Unmarshal([]byte(read(t, w.path)), &stored))
	assert.WithinDuration(t, time.Now().Add(15*time.Minute), stored.Invites[0].Expires, time.Minute)
	aged := regexp.MustCompile(`"expires": "\d+`).ReplaceAllString(read(t, w.path), `"expires": "2020`)
	require.NoError(t, os.WriteFile(w.path, []byte(aged), 0o600))
	key := passkeytest.Key{Seed: "new", Origin: w.origin}
	assert.Equal(t, http.StatusGone, key.Enrol(t, expired).Status)

	replaced := w.invite("editor")
	w.invite("editor")
	elsewhere, err := w.operator.Invite(t.Context(), "https://example.com", "editor")
	require.NoError(t, err)
	_, elsewhere, _ = strings.Cut(elsewhere, "#")
	for _, link := range []string{
		replaced, w.base + "/enrol#", w.base + "/enrol#" + elsewhere,
		w.base + "/enrol#" + path.Base(w.ask(w.agent("editor"), aboutPage)),
	} {
		assert.Equal(t, http.StatusGone, key.Enrol(t, link).Status, link)
	}
	assert.Len(t, w.passkeys(), 1)
}

func TestRejectedEnrolmentKeepsTheInvite(t *testing.T) {
	w := newWiki(t, 0)
	w.enrol("admin", "admin")
	link := w.invite("editor")
	for name, key := range map[string]passkeytest.Key{
		"no user verification":    {Seed: "new", Origin: w.origin, Unverified: true},
		"another origin":          {Seed: "new", Origin: "http://localhost:1"},
		"another's credential ID": {Seed: "new", Origin: w.origin, ID: "admin"},
	} {
		assert.Equal(t, http.StatusForbidden, key.Enrol(t, link).Status, name)
	}
	page, other, _ := strings.Cut(w.invite("guest"), "#")
	forOther := passkeytest.Key{Seed: "new", Origin: w.origin}.Create(t, passkeytest.Post(t, page, "token", other).Challenge)
	assert.Equal(t, http.StatusForbidden, passkeytest.Post(t, page, "token", strings.TrimPrefix(link, page+"#"), "credential", forOther).Status)
	assert.Equal(t, http.StatusBadRequest, passkeytest.Key{Seed: strings.Repeat("n", 65), Origin: w.origin}.Enrol(t, link).Status)
	assert.Equal(t, "Passkey enrolled", passkeytest.Key{Seed: "new", Origin: w.origin}.Enrol(t, link).Title)
}

func TestEnrolmentTokenIsKeptNowhere(t *testing.T) {
	w := newWiki(t, 0)
	link := w.invite("editor")
	page, token, _ := strings.Cut(link, "#")
	refusal := w.refused(w.agent("editor"), aboutPage)
	assert.NotContains(t, read(t, w.path), base64.RawStdEncoding.EncodeToString([]byte(token)))
	seen := refusal + passkeytest.Get(t, passkeytest.Link(t, refusal)).Body + passkeytest.Get(t, page).Body + read(t, w.path)
	passkeytest.Key{Seed: "phone", Origin: w.origin}.Enrol(t, link)
	assert.Contains(t, read(t, w.log), "enrolled")
	assert.NotContains(t, seen+read(t, w.log), token)
}

func TestLogHoldsNoLinkOrArguments(t *testing.T) {
	w := newWiki(t, 0)
	key := w.enrol("", "phone")
	link := w.ask(w.agent(""), aboutPage)
	passkeytest.Post(t, link, "credential", "{}")
	key.Approve(t, link)
	assert.Regexp(t, "(?s)passkey: rejected.*passkey: signed", read(t, w.log))
	assert.NotContains(t, read(t, w.log), path.Base(link))
	assert.NotContains(t, read(t, w.log), "about.md")
}

func TestHiddenCharactersInAPrincipalAreShown(t *testing.T) {
	w := newWiki(t, 0)
	link, token, _ := strings.Cut(w.invite("admin\u200b"), "#")
	assert.Contains(t, html.UnescapeString(passkeytest.Post(t, link, "token", token).Body), "admin⟦U+200B⟧")
}

func TestEveryResponseIsLockedDown(t *testing.T) {
	w := newWiki(t, 0)
	w.enrol("", "phone")
	link := w.ask(w.agent(""), aboutPage)
	put := httptest.NewRecorder()
	w.approver.ServeHTTP(put, httptest.NewRequest(http.MethodPut, link, nil))
	policies := map[string]bool{}
	for status, page := range map[int]passkeytest.Page{
		http.StatusOK:               passkeytest.Get(t, link),
		http.StatusGone:             passkeytest.Get(t, link+"A"),
		http.StatusNotFound:         passkeytest.Get(t, w.base+"/"),
		http.StatusForbidden:        passkeytest.Post(t, link),
		http.StatusBadRequest:       passkeytest.Post(t, link, "credential", strings.Repeat("x", 64<<10)),
		http.StatusMethodNotAllowed: passkeytest.Read(t, put.Result()),
	} {
		assert.Equal(t, status, page.Status)
		policy := page.Header.Get("Content-Security-Policy")
		assert.Regexp(t, `^default-src 'none'; script-src 'nonce-\w{26}';.* form-action 'self'; base-uri 'none'; frame-ancestors 'none'`, policy)
		assert.Equal(t, "DENY", page.Header.Get("X-Frame-Options"))
		assert.Equal(t, "same-origin", page.Header.Get("Referrer-Policy"))
		assert.Equal(t, "no-store", page.Header.Get("Cache-Control"))
		assert.Contains(t, page.Body, "</html>")
		policies[policy] = true
	}
	assert.Len(t, policies, 6, "a nonce was used twice")
}

func TestPageStatesEffectAndTaint(t *testing.T) {
	w := newWiki(t, 0)
	w.enrol("", "phone")
	read := taint.Record{Source: "tool search", At: time.Now()}
	for want, request := range map[string]confirm.Request{
		"Can change or delete data":  {Effect: confirm.Destructive},
		"Can send data to others":    {Effect: confirm.Outward},
		"had no record of sending":   {},
		"cannot tell whether":        {Caller: taint.Status{Tainted: true}},
		"has read untrusted content": {Caller: taint.Status{Tainted: true, Latest: read}},
	} {
		request.ID, request.Expires = want, time.Now().Add(time.Hour)
		link, err := w.approver.Begin(t.Context(), request)
		require.NoError(t, err)
		assert.Contains(t, passkeytest.Get(t, link).Body, want)
	}
}

// altered is a store whose requests change after a person has seen them.
type altered struct {
	pending.Store
	alter atomic.Pointer[func(*confirm.Request)]
}

func (s *altered) Get(ctx context.Context, token string) (pending.Record, error) {
	record, err := s.Store.Get(ctx, token)
	if alter := s.alter.Load(); alter != nil {
		(*alter)(&record.Request)
	}
	return record, err
}

func TestChallengeCoversTheCall(t *testing.T) {
	store := &altered{Store: pending.NewMemoryStore()}
	approver, err := passkey.New(t.Context(), localhost, passkey.File(write(t, read(t, fixture))), &passkey.Options{Pending: store})
	require.NoError(t, err)
	web := httptest.NewServer(approver)
	defer web.Close()
	link, err := approver.Begin(t.Context(), confirm.Request{ID: "id", Tool: "ab", Expires: time.Now().Add(time.Hour)})
	require.NoError(t, err)
	link = strings.Replace(link, localhost, web.URL, 1)

	seen := map[string]bool{"": true}
	for name, alter := range map[string]func(*confirm.Request){
		"nothing":   func(*confirm.Request) {},
		"ID":        func(r *confirm.Request) { r.ID = "x" },
		"principal": func(r *confirm.Request) { r.Caller.Principal = "editor" },
		"tool":      func(r *confirm.Request) { r.Tool = "x" },
		"effect":    func(r *confirm.Request) { r.Effect = confirm.Outward },
		"arguments": func(r *confirm.Request) { r.Arguments = "x" },
		"preview":   func(r *confirm.Request) { r.Preview = "x" },
	} {
		store.alter.Store(&alter)
		challenge := passkeytest.Get(t, link).Challenge
		assert.False(t, seen[challenge], name)
		seen[challenge] = true
	}
}

func TestWorksBehindStripPrefix(t *testing.T) {
	w := newWiki(t, 0)
	w.enrol("", "phone")
	link := w.ask(w.agent(""), aboutPage)
	for _, prefix := range []string{"/passkey", "/passkey/"} {
		res := httptest.NewRecorder()
		http.StripPrefix(prefix, w.approver).ServeHTTP(res, httptest.NewRequest(http.MethodGet, link, nil))
		assert.Equal(t, "Approve this call?", passkeytest.Read(t, res.Result()).Title)
	}
}

// FuzzApproval checks that no text becomes markup, and that nothing approves a
// call without a signature over its challenge.
func FuzzApproval(f *testing.F) {
	f.Add(hostile, passkeytest.Key{Seed: "phone", Origin: "http://localhost"}.Sign(f, "AAAAAAAAAAAAAAAAAAAAAA"))
	f.Add(`"><!--`, `{"id":"cGhvbmU","rawId":"cGhvbmU","type":"public-key","response":{}}`)
	approver, err := passkey.New(f.Context(), "http://localhost", passkey.File(write(f, read(f, fixture))), &passkey.Options{Logger: slog.New(slog.DiscardHandler)})
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, text, credential string) {
		if len(text) > 10_000 || len(credential) > 10_000 {
			t.Skip()
		}
		tags := func(text string) int {
			text = "x" + strings.ReplaceAll(text, "\n", "")
			link, err := approver.Begin(t.Context(), confirm.Request{
				ID: "id", Tool: text, Arguments: text, Preview: text, Expires: time.Now().Add(time.Minute),
				Caller: taint.Status{Principal: "editor", Tainted: true, Latest: taint.Record{Source: text, At: time.Now()}},
			})
			require.NoError(t, err)
			post := func(field string) string {
				req, res := httptest.NewRequest(http.MethodPost, link, strings.NewReader(field+"="+url.QueryEscape(credential))), httptest.NewRecorder()
				req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
				approver.ServeHTTP(res, req)
				return res.Body.String()
			}
			body := post("credential")
			post("deny")
			answer, err := approver.Take(t.Context(), "id")
			require.NoError(t, err)
			require.Equal(t, confirm.Denied, answer)
			return strings.Count(body, "<")
		}
		require.Equal(t, tags(""), tags(text))
	})
}
