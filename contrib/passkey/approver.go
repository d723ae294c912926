package passkey

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/mcpcordon/mcpcordon/confirm"
	"github.com/mcpcordon/mcpcordon/contrib/passkey/pending"
)

// maxRequest bounds the text of one waiting call, in bytes.
const maxRequest = 256 << 10

// Options configures an [Approver]. The zero value is ready for one process.
type Options struct {
	// Pending holds the calls that wait for an answer. Replicas must share it.
	// The default is [pending.NewMemoryStore].
	Pending pending.Store
	// Logger receives enrolments, signatures and failures, without links or
	// arguments. The default is [slog.Default].
	Logger *slog.Logger
}

// An Approver is a [confirm.Approver], and the http.Handler of its pages. It is
// safe for concurrent use.
type Approver struct {
	site    site
	keyring *Keyring
	pending pending.Store
	logger  *slog.Logger
}

// New returns an Approver whose pages people reach under baseURL, such as
// "https://mcp.example.com/passkey" or "http://localhost:8080". Mount it on that
// path and everything below, outside any bearer-token check. Passkeys are tied to
// the host name. New fails if keyring cannot be read. opts may be nil.
func New(ctx context.Context, baseURL string, keyring *Keyring, opts *Options) (*Approver, error) {
	site, err := parseSite(baseURL)
	if err != nil {
		return nil, err
	}
	if keyring == nil {
		return nil, errors.New("passkey: New needs a keyring, such as passkey.File(path)")
	}
	if _, err := keyring.load(ctx); err != nil {
		return nil, err
	}
	opts = cmp.Or(opts, &Options{})
	a := &Approver{site: site, keyring: keyring, pending: opts.Pending, logger: cmp.Or(opts.Logger, slog.Default())}
	if a.pending == nil {
		a.pending = pending.NewMemoryStore()
	}
	return a, nil
}

// Begin implements [confirm.Approver]. A principal with no passkey gets a link to
// a page that says so, and takes up no room in the store. Past 256 KiB of text
// it returns [confirm.ErrTooLarge], and when the store is full, [confirm.ErrBusy].
func (a *Approver) Begin(ctx context.Context, request confirm.Request) (link string, err error) {
	if size := len(request.Tool) + len(request.Arguments) + len(request.Preview) + len(request.Caller.Principal); size > maxRequest {
		return "", fmt.Errorf("passkey: %d bytes to show, with a limit of %d: %w", size, maxRequest, confirm.ErrTooLarge)
	}
	keys, err := a.keysOf(ctx, request.Caller.Principal)
	if err != nil {
		return "", err
	}
	if len(keys) == 0 {
		a.logger.WarnContext(ctx, "passkey: none is enrolled", "principal", request.Caller.Principal, "host", a.site.host)
		return a.site.base + unenrolledPath, nil
	}
	token, err := a.pending.Open(ctx, rand.Text(), request)
	if err != nil {
		return "", fmt.Errorf("passkey: %w", err)
	}
	return a.site.base + approvePath + token, nil
}

// Take implements [confirm.Approver]. An approval counts as a denial if its
// passkey has been revoked since.
func (a *Approver) Take(ctx context.Context, id string) (confirm.Answer, error) {
	record, err := a.pending.Take(ctx, id)
	switch {
	case err != nil:
		return confirm.Unanswered, fmt.Errorf("passkey: %w", err)
	case record.State == pending.Denied:
		return confirm.Denied, nil
	case record.State != pending.Granted:
		return confirm.Unanswered, nil
	}
	keys, err := a.keysOf(ctx, record.Request.Caller.Principal)
	if err != nil {
		return confirm.Unanswered, err
	}
	if !slices.ContainsFunc(keys, func(k key) bool { return k.id() == record.Passkey }) {
		return confirm.Denied, nil
	}
	return confirm.Granted, nil
}

// keysOf reads the keyring afresh, since another process may have changed it.
func (a *Approver) keysOf(ctx context.Context, principal string) ([]key, error) {
	doc, err := a.keyring.load(ctx)
	if err != nil {
		return nil, err
	}
	return doc.keysOf(a.site.host, principal), nil
}
