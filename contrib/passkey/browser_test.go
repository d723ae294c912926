package passkey_test

import (
	"context"
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/webauthn"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpcordon/mcpcordon/contrib/internal/passkeytest"
	"github.com/mcpcordon/mcpcordon/contrib/internal/program"
	"github.com/mcpcordon/mcpcordon/internal/mcptest"
)

var screenshots = flag.String("screenshots", "", "save screenshots of the pages in this directory")

// A tab is a Chromium tab with a virtual authenticator of its own.
type tab struct {
	t             *testing.T
	ctx           context.Context
	authenticator webauthn.AuthenticatorID
}

func startChromium(t *testing.T) context.Context {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program.Find(t, "chromium", "chromium-browser", "google-chrome")),
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE localhost"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.StartTimeout(time.Minute))
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	require.NoError(t, chromedp.Do(ctx))
	return ctx
}

func newTab(browser context.Context, t *testing.T) *tab {
	ctx, cancel := chromedp.NewContext(browser, chromedp.WithNewWindow(true))
	t.Cleanup(cancel)
	require.NoError(t, chromedp.Do(ctx))
	_, err := chromedp.Call(ctx, webauthn.Enable, webauthn.EnableParams{})
	require.NoError(t, err)
	added, err := chromedp.Call(ctx, webauthn.AddVirtualAuthenticator, webauthn.AddVirtualAuthenticatorParams{Options: &webauthn.VirtualAuthenticatorOptions{
		Protocol: webauthn.AuthenticatorProtocolCtap2, Transport: webauthn.AuthenticatorTransportInternal,
		HasResidentKey: true, HasUserVerification: true, IsUserVerified: true, AutomaticPresenceSimulation: true,
		DefaultBackupEligibility: true, DefaultBackupState: true,
	}})
	require.NoError(t, err)
	return &tab{t, ctx, added.AuthenticatorID}
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	require.NoError(b.t, chromedp.Do(b.ctx, steps...))
}

func (b *tab) eval(expression string) string {
	b.t.Helper()
	text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](expression, chromedp.EvalAwaitPromise))
	require.NoError(b.t, err)
	return text
}

// see waits for a page that shows text.
func (b *tab) see(text string) {
	b.t.Helper()
	require.EventuallyWithT(b.t, func(t *assert.CollectT) {
		shown, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](`document.readyState == "complete" ? document.body.innerText : ""`))
		require.NoError(t, err)
		require.Contains(t, shown, text)
	}, 30*time.Second, 25*time.Millisecond)
}

func (b *tab) click(id string) {
	b.t.Helper()
	b.do(chromedp.Click(chromedp.CSS("#" + id)))
}

func (b *tab) enrol(link string) {
	b.t.Helper()
	b.do(chromedp.Navigate(link))
	b.see("With it, you can approve")
	b.screenshot("enrol")
	b.do(chromedp.KeyEvent(kb.Tab + "laptop" + kb.Enter))
	b.see("Passkey enrolled")
	b.screenshot("enrolled")
}

// sign opens link and returns a signature for it from any passkey in the tab,
// as a browser would that ignored the list of allowed ones.
func (b *tab) sign(link string) string {
	b.t.Helper()
	b.do(chromedp.Navigate(link))
	return b.eval(`sign("get", {...JSON.parse(form.dataset.options), allowCredentials: []})`)
}

// submit opens link and sends credential from it.
func (b *tab) submit(link, credential string) {
	b.t.Helper()
	b.do(chromedp.Navigate(link))
	b.eval(`form.elements.credential.value = ` + mcptest.JSON(b.t, credential) + `; form.submit(); ""`)
}

// screenshot checks that the page fits a phone, and saves it if asked to.
func (b *tab) screenshot(name string) {
	b.t.Helper()
	for _, width := range []int64{360, 900} {
		b.do(chromedp.EmulateViewport(width, 600))
		assert.Equal(b.t, "true", b.eval(`String(document.documentElement.scrollWidth <= innerWidth)`), "%s scrolls sideways", name)
		if *screenshots != "" {
			png, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			require.NoError(b.t, err)
			require.NoError(b.t, os.WriteFile(filepath.Join(*screenshots, fmt.Sprintf("%s-%d.png", name, width)), png, 0o600))
		}
	}
}

func TestInChromium(t *testing.T) {
	browser := startChromium(t)
	const notAccepted = "That passkey was not accepted"
	scenario := func(name string, run func(*testing.T, *wiki, *tab)) {
		t.Run(name, func(t *testing.T) {
			w, b := newWiki(t, 0), newTab(browser, t)
			b.enrol(w.invite("editor"))
			run(t, w, b)
		})
	}

	scenario("approval by keyboard runs once", func(t *testing.T, w *wiki, b *tab) {
		const arguments = `{"path":"content/about.md","reason":"Replaced by the new team page"}`
		agent := w.agent("editor")
		mcptest.Call(t, agent, "search", aboutPage)
		link := w.ask(agent, arguments)
		b.do(chromedp.Navigate(link))
		for _, text := range []string{"delete_page", "Can change or delete data", "editor", `"path": "content/about.md"`, "3 other pages", "has read untrusted content", "tool search"} {
			b.see(text)
		}
		b.screenshot("approve")
		b.do(chromedp.KeyEvent(kb.Tab + kb.Enter))
		b.see("The call can run once")
		b.screenshot("approved")
		w.runsOnce(agent, arguments)
		b.do(chromedp.Navigate(link))
		b.see("Approved and used")
		b.screenshot("used")
		assert.Equal(t, "laptop", w.passkeys()[0].Name)
	})

	scenario("denial", func(t *testing.T, w *wiki, b *tab) {
		b.do(chromedp.Navigate(w.ask(w.agent("editor"), aboutPage)))
		b.screenshot("untainted")
		b.click("deny")
		b.see("This call was denied")
		b.screenshot("denied")
		assert.Contains(t, w.refused(w.agent("editor"), aboutPage), "did not approve")
	})

	scenario("links that lead nowhere say why", func(t *testing.T, w *wiki, b *tab) {
		replaced := w.invite("admin")
		w.invite("admin")
		for _, c := range [][3]string{
			{"expired", w.base + "/approve/UNKNOWN", "This link has expired"},
			{"unenrolled", w.ask(w.agent("admin"), aboutPage), "No passkey enrolled"},
			{"invite-expired", replaced, "An enrolment link works once"},
		} {
			b.do(chromedp.Navigate(c[1]))
			b.see(c[2])
			b.screenshot(c[0])
		}
		b.enrol(w.invite("admin")) // pasted over the dead link
		b.enrol(w.invite("guest"))
		assert.Len(t, w.passkeys(), 3)
	})

	scenario("unknown and another principal's passkey", func(t *testing.T, w *wiki, _ *tab) {
		link := w.ask(w.agent("editor"), aboutPage)
		for _, invite := range []string{newWiki(t, 0).invite("editor"), w.invite("admin")} {
			other := newTab(browser, t)
			other.enrol(invite)
			other.do(chromedp.Navigate(link))
			other.click("approve")
			other.see("No passkey was used")
			other.screenshot("unused")
			other.submit(link, other.sign(link))
			other.see(notAccepted)
			assert.Equal(t, link, w.ask(w.agent("editor"), aboutPage))
		}
	})

	scenario("revoked passkey", func(t *testing.T, w *wiki, b *tab) {
		w.enrol("editor", "spare")
		link := w.ask(w.agent("editor"), aboutPage)
		b.do(chromedp.Navigate(link))
		require.NoError(t, w.operator.Revoke(t.Context(), w.passkeys()[0].ID))
		b.click("approve")
		b.see(notAccepted)
		b.screenshot("rejected")
		assert.Equal(t, link, w.ask(w.agent("editor"), aboutPage))
	})

	scenario("signature for another call and replay", func(t *testing.T, w *wiki, b *tab) {
		agent := w.agent("editor")
		link, other := w.ask(agent, aboutPage), w.ask(agent, `{"path":"index.md"}`)
		signed := b.sign(link)
		b.submit(other, signed)
		b.see(notAccepted)
		assert.Equal(t, other, w.ask(agent, `{"path":"index.md"}`))

		b.submit(link, signed)
		b.see("The call can run once")
		w.runsOnce(agent, aboutPage)
		assert.Equal(t, "Approved and used", passkeytest.Post(t, link, "credential", signed).Title)
		b.submit(w.ask(agent, aboutPage), signed)
		b.see(notAccepted)
		w.ask(agent, aboutPage)
	})

	scenario("no user verification", func(t *testing.T, w *wiki, b *tab) {
		_, err := chromedp.Call(b.ctx, webauthn.SetResponseOverrideBits, webauthn.SetResponseOverrideBitsParams{AuthenticatorID: b.authenticator, IsBadUV: new(true)})
		require.NoError(t, err)
		link := w.ask(w.agent("editor"), aboutPage)
		b.do(chromedp.Navigate(link))
		b.click("approve")
		b.see(notAccepted)
		assert.Equal(t, link, w.ask(w.agent("editor"), aboutPage))
	})

	scenario("two servers on one host keep their passkeys", func(t *testing.T, w *wiki, b *tab) {
		b.enrol(newWiki(t, 0).invite("editor"))
		b.do(chromedp.Navigate(w.ask(w.agent("editor"), aboutPage)))
		b.click("approve")
		b.see("The call can run once")
	})

	scenario("arguments stay text", func(t *testing.T, w *wiki, b *tab) {
		arguments := mcptest.JSON(t, pageInput{Path: hostile, Reason: "\u202e" + strings.Repeat("W", 300) + " a" + strings.Repeat("\u0301", 60)})
		b.do(chromedp.Navigate(w.ask(w.agent("editor"), arguments)))
		assert.Equal(t, hostile, b.eval(`document.getElementById("preview").textContent`))
		b.see(`"path": "` + hostile)
		b.see("⟦U+202E⟧")
		assert.Equal(t, "Approve this call? 0", b.eval(`document.title + " " + document.querySelectorAll("img, a").length`))
		b.screenshot("hostile")
	})

	scenario("no framing", func(t *testing.T, w *wiki, b *tab) {
		link := w.ask(w.agent("editor"), aboutPage)
		mux := http.NewServeMux()
		mux.Handle("/passkey/", w.approver)
		mux.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `<!doctype html><iframe src="%s"></iframe><iframe src="/none"></iframe>`, link[strings.Index(link, "/passkey/"):])
		})
		web := httptest.NewServer(mux)
		defer web.Close()
		b.do(chromedp.Navigate(strings.Replace(web.URL, "127.0.0.1", "localhost", 1)))
		assert.Equal(t, "false,true", b.eval(`String([...document.querySelectorAll("iframe")].map((f) => f.contentDocument != null))`))
	})
}
