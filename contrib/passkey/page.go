package passkey

import (
	"crypto/rand"
	"embed"
	"encoding/json"
	"html/template"
	"net/http"
	"strings"
	"time"

	"github.com/mcpcordon/mcpcordon/confirm"
	"github.com/mcpcordon/mcpcordon/contrib/passkey/pending"
	"github.com/mcpcordon/mcpcordon/sanitize"
)

//go:embed page.html page.css page.js
var assets embed.FS

var pageTemplate = template.Must(template.New("page.html").Funcs(template.FuncMap{
	"name":  displayName,
	"clock": clock,
	"risk":  func(effect confirm.Effect) string { return risks[effect] },
	"lines": func(text string) []string { return strings.Split(text, "\n") },
}).ParseFS(assets, "*"))

var risks = map[confirm.Effect]string{
	confirm.Destructive: "Can change or delete data",
	confirm.Outward:     "Can send data to others",
}

// A page is the data of page.html.
type page struct {
	Status      int
	Title, Text string
	Problem     string // why the last attempt failed
	Call        *confirm.Request
	Invite      *invitation
	OpensInvite bool
	Options     string // for the browser's WebAuthn call, as JSON
	Nonce       string
}

type invitation struct{ Token, Principal string }

func notice(status int, title, text string) page {
	return page{Status: status, Title: title, Text: text}
}

var (
	pageOpenInvite = page{Status: http.StatusOK, Title: "Create a passkey", OpensInvite: true}
	pageEnrolled   = notice(http.StatusOK, "Passkey enrolled", "You can now approve calls with it. You can close this page.")
	pageNoInvite   = notice(http.StatusGone, "Link expired or used", "An enrolment link works once, for 15 minutes. Ask the server's operator for a new one. "+
		"If you never used this one and it is not that old, tell them: someone else may have.")
	pageUnenrolled = notice(http.StatusOK, "No passkey enrolled", "This call needs approval with a passkey, and its caller has none. "+
		"Ask the server's operator for an enrolment link, then have the agent repeat the call.")
	pageNotFound  = notice(http.StatusNotFound, "No such page", "Check that the whole link was copied.")
	pageBadMethod = notice(http.StatusMethodNotAllowed, "Method not allowed", "Open the link in a browser.")
	pageBadForm   = notice(http.StatusBadRequest, "Bad request", "The form was malformed or too large. Open the link again.")
	pageFailed    = notice(http.StatusServiceUnavailable, "Try again later", "The server could not reach its records. Its log has the cause.")
)

// outcomePage is for a request that takes no more answers.
func outcomePage(record pending.Record) page {
	switch record.State {
	case pending.Granted:
		return notice(http.StatusOK, "Approved", "The call can run once, until "+clock(record.Request.Expires)+
			". If the agent does not carry on by itself, tell it to repeat the call. You can close this page.")
	case pending.Used:
		return notice(http.StatusOK, "Approved and used", "The agent has taken this approval, and the call was let through unless the passkey had been revoked. It cannot be used again.")
	case pending.Denied:
		return notice(http.StatusOK, "Denied", "This call was denied, and will not run. You can close this page.")
	}
	return notice(http.StatusGone, "Link expired", "This link has expired, or was not copied whole. For a new one, have the agent repeat the call.")
}

func displayName(principal string) string {
	if principal == "" {
		return "(anonymous caller)"
	}
	return sanitize.Mark(principal)
}

func clock(t time.Time) string { return t.UTC().Format("2 Jan 15:04 UTC") }

func (p page) withOptions(options any) (page, error) {
	data, err := json.Marshal(options)
	p.Options = string(data)
	return p, err
}

func (p page) write(w http.ResponseWriter) {
	p.Nonce = rand.Text()
	own := "'nonce-" + p.Nonce + "'"
	h := w.Header()
	h.Set("Content-Security-Policy", "default-src 'none'; script-src "+own+"; style-src "+own+
		"; form-action 'self'; base-uri 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'")
	h.Set("X-Frame-Options", "DENY")
	h.Set("Cross-Origin-Opener-Policy", "same-origin")
	h.Set("Referrer-Policy", "same-origin")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("Cache-Control", "no-store")
	h.Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(p.Status)
	_ = pageTemplate.Execute(w, p) // it fails only if the browser has gone
}
