package confirm

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpcordon/mcpcordon/taint"
)

// An Approver gets a person's answer outside the client. It must be safe for
// concurrent use. An error refuses the call.
type Approver interface {
	// Begin opens a request and returns the link at which a person answers it.
	// While one with the same ID is open, it returns that one's link. The agent
	// sees the link, so the link alone must grant nothing.
	Begin(ctx context.Context, request Request) (link string, err error)
	// Take returns the answer to the open request with this ID, and closes the
	// request if there is one. Of any number of calls, at most one gets Granted.
	Take(ctx context.Context, id string) (Answer, error)
}

// Errors that an [Approver] may return, to tell the caller more than that it failed.
var (
	// ErrBusy means that too many calls are waiting.
	ErrBusy error = errBusy
	// ErrTooLarge means that the call is too large to be shown.
	ErrTooLarge error = notRun("too_large", "it is too large to show to a person. Split it into smaller calls.")
)

// A Request is a call that waits for a person. Its text is ready to show: hidden
// characters are marked, and whatever was shortened says so. It is still others'
// text, and must be escaped for a page.
type Request struct {
	// ID is a digest of the principal, tool, exact arguments and previewed state.
	// The agent can compute it.
	ID     string `json:"id"`
	Tool   string `json:"tool"`
	Effect Effect `json:"effect"`
	// Arguments has a line for each argument: its name and value, as JSON.
	Arguments string `json:"arguments"`
	Preview   string `json:"preview,omitempty"`
	// Caller names the principal, exactly, whose approval is needed.
	Caller  taint.Status `json:"caller"`
	Expires time.Time    `json:"expires"`
}

// An Answer is the state of a [Request].
type Answer int

// The answers.
const (
	Unanswered Answer = iota // also for an unknown or expired request
	Denied
	Granted
)

const (
	// linkWait is how long a call is held after its link was opened. It is below
	// the minute after which many clients give up on a request.
	linkWait = 45 * time.Second
	linkPoll = 250 * time.Millisecond
)

var errUnanswered = errors.New("unanswered")

// askOutside returns nil once the Approver has a yes for q.
func (a *attempt) askOutside(ctx context.Context, q question, clientOpensLinks bool) error {
	if err := a.take(ctx, q); !errors.Is(err, errUnanswered) {
		return err
	}
	link, err := a.begin(ctx, q)
	if err != nil {
		return err
	}
	if !clientOpensLinks {
		a.state.Audit(ctx, slog.LevelInfo, "prompt", a.facts()...)
		return errAwaiting(link)
	}

	params := &mcp.ElicitParams{Mode: "url", URL: link, Message: "Open this page to approve or deny a call to the tool " + quote(a.params.Name) + "."}
	if !a.multiRound() {
		params.ElicitationID = rand.Text()
	}
	if a.openedQ != q.id {
		if err := a.elicit(ctx, q, params); err != nil {
			return err
		}
	}
	if err = a.await(ctx, q); errors.Is(err, errUnanswered) {
		if link, err = a.begin(ctx, q); err != nil { // the first may have closed meanwhile
			return err
		}
		return errAwaiting(link)
	}
	if params.ElicitationID != "" { // a courtesy, which lets the client close its dialog
		_ = a.req.Session.NotifyElicitationComplete(ctx, &mcp.ElicitationCompleteParams{ElicitationID: params.ElicitationID})
	}
	return err
}

func (a *attempt) begin(ctx context.Context, q question) (link string, err error) {
	caller := a.status
	caller.Latest.Source = show(caller.Latest.Source, valueLimit)
	link, err = a.opts.Approver.Begin(ctx, Request{
		ID: q.id, Tool: show(a.params.Name, valueLimit), Effect: a.effect,
		Arguments: a.arguments(pageLimit), Preview: show(q.preview.Text, pageLimit),
		Caller: caller, Expires: time.Now().Add(a.opts.TTL),
	})
	if err != nil && !errors.Is(err, ErrBusy) && !errors.Is(err, ErrTooLarge) {
		err = storeFailed(err)
	}
	return link, err
}

// await polls, since the answer may be given at another replica.
func (a *attempt) await(ctx context.Context, q question) error {
	defer a.waiting.Add(-1)
	if a.waiting.Add(1) > maxWaiting {
		return errUnanswered
	}
	timeout := time.After(min(linkWait, a.opts.TTL))
	for {
		if err := a.take(ctx, q); !errors.Is(err, errUnanswered) {
			return err
		}
		select {
		case <-time.After(linkPoll):
		case <-timeout:
			return errUnanswered
		case <-ctx.Done():
			return errUnanswered
		}
	}
}

func (a *attempt) take(ctx context.Context, q question) error {
	answer, err := a.opts.Approver.Take(ctx, q.id)
	switch {
	case err != nil:
		return storeFailed(err)
	case answer == Granted:
		return a.answered(ctx, nil)
	case answer == Denied:
		return a.answered(ctx, errDeclined)
	}
	return errUnanswered
}
