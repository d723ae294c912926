package passkey

import (
	"errors"
	"net/http"
	"path"
	"strings"
	"unicode/utf8"

	"github.com/mcpcordon/mcpcordon/contrib/passkey/pending"
	"github.com/mcpcordon/mcpcordon/sanitize"
)

const (
	maxBody  = 64 << 10
	maxToken = 64
	maxName  = 64 // characters
)

// ServeHTTP serves the pages. It goes by the end of the path, so it works with
// or without [http.StripPrefix].
//
// There are no cookies or sessions for another site to ride on: every change
// needs the token of a link.
func (a *Approver) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxBody)
	var (
		p   page
		err error
	)
	route := "/" + r.URL.Path
	switch dir, token := path.Split(route); {
	case r.Method != http.MethodGet && r.Method != http.MethodHead && r.Method != http.MethodPost:
		w.Header().Set("Allow", "GET, HEAD, POST")
		p = pageBadMethod
	case r.ParseForm() != nil:
		p = pageBadForm
	case strings.HasSuffix(dir, approvePath) && len(token) <= maxToken:
		p, err = a.approval(r, token)
	case strings.HasSuffix(route, enrolPath):
		p, err = a.enrolment(r)
	case strings.HasSuffix(route, unenrolledPath):
		p = pageUnenrolled
	default:
		p = pageNotFound
	}
	if err != nil {
		a.logger.ErrorContext(r.Context(), "passkey: a page failed", "error", err)
		p = pageFailed
	}
	p.write(w)
}

// approval shows the request under token, or answers it.
func (a *Approver) approval(r *http.Request, token string) (page, error) {
	ctx := r.Context()
	record, err := a.pending.Get(ctx, token)
	if err != nil || record.State != pending.Waiting {
		return outcomePage(record), err
	}
	request := record.Request
	answer := func(state pending.State, passkey string) (page, error) {
		if err := a.pending.Answer(ctx, token, state, passkey); err != nil {
			return page{}, err
		}
		record, err := a.pending.Get(ctx, token) // another answer may have come first
		return outcomePage(record), err
	}
	if r.PostForm.Has("deny") {
		return answer(pending.Denied, "")
	}
	keys, err := a.keysOf(ctx, request.Caller.Principal)
	if err != nil || len(keys) == 0 {
		return pageUnenrolled, err
	}

	p := page{Status: http.StatusOK, Title: "Approve this call?", Call: &request}
	if r.Method == http.MethodPost {
		signer, err := a.site.finishApproval(token, request, keys, r.PostForm.Get("credential"))
		if err == nil {
			a.logger.InfoContext(ctx, "passkey: signed", "principal", request.Caller.Principal, "tool", request.Tool, "passkey", signer.id())
			return answer(pending.Granted, signer.id())
		}
		a.reject(r, request.Caller.Principal, err)
		p.Status, p.Problem = http.StatusForbidden, "That passkey was not accepted for this call. Nothing was approved."
	}
	options, _, err := a.site.beginApproval(token, request, account{keys: keys})
	if err != nil {
		return page{}, err
	}
	return p.withOptions(options.Response)
}

// enrolment shows an invite, or spends it. The token is in the fragment of the
// link, so the first page only posts it back.
func (a *Approver) enrolment(r *http.Request) (page, error) {
	if r.Method != http.MethodPost {
		return pageOpenInvite, nil
	}
	ctx, token := r.Context(), r.PostForm.Get("token")
	doc, err := a.keyring.load(ctx)
	if err != nil {
		return page{}, err
	}
	i := doc.findInvite(a.site.host, token)
	if i < 0 {
		return pageNoInvite, nil
	}
	principal := *doc.Invites[i].Principal
	user := newAccount(token, principal, doc.keysOf(a.site.host, principal))

	p := page{Status: http.StatusOK, Title: "Create a passkey", Invite: &invitation{Token: token, Principal: principal}}
	if r.PostForm.Has("credential") {
		added, err := a.site.finishEnrolment(token, user, r.PostForm.Get("credential"))
		added.Name = strings.Join(strings.Fields(sanitize.Text(r.PostForm.Get("name"))), " ")
		if utf8.RuneCountInString(added.Name) > maxName {
			return pageBadForm, nil
		}
		if err == nil {
			switch err = a.keyring.enrol(ctx, token, added); {
			case err == nil:
				a.logger.InfoContext(ctx, "passkey: enrolled", "principal", principal, "passkey", added.id())
				return pageEnrolled, nil
			case errors.Is(err, errNoInvite):
				return pageNoInvite, nil
			case !errors.Is(err, errDuplicate):
				return page{}, err
			}
		}
		a.reject(r, principal, err)
		p.Status, p.Problem = http.StatusForbidden, "That passkey was not accepted. It must be new, and check a PIN, fingerprint or face."
	}
	options, _, err := a.site.beginEnrolment(token, user)
	if err != nil {
		return page{}, err
	}
	return p.withOptions(options.Response)
}

// reject logs why a response was turned down. The reason can quote the response.
func (a *Approver) reject(r *http.Request, principal string, why error) {
	reason := why.Error()
	a.logger.WarnContext(r.Context(), "passkey: rejected", "principal", principal, "reason", sanitize.Mark(reason[:min(len(reason), 200)]))
}
