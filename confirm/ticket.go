package confirm

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// On 2026-07-28 the server keeps nothing while a person thinks. A ticket travels
// to the client as the request state and comes back with the answer. It is
// signed, not encrypted: it holds nothing that the client has not seen.
type ticket struct {
	ID      string    `json:"id"`
	Expires time.Time `json:"expires"`
	// Pending is the question that was sent with this ticket. It is empty if the
	// handler is asking questions of its own.
	Pending string   `json:"pending,omitempty"`
	Link    bool     `json:"link,omitempty"` // Pending was sent as a link, not a form
	Granted []string `json:"granted,omitempty"`
	Guard   string   `json:"guard,omitempty"`
	// The handler's own state, and the answers that it had got, are handed back to it.
	State     string               `json:"state,omitempty"`
	Responses mcp.InputResponseMap `json:"responses,omitempty"`
}

const (
	ticketPrefix = "mcpcordon1."
	// clockSkew is how long past its expiry a used ticket is remembered, for
	// replicas whose clocks are behind.
	clockSkew = time.Minute
)

// digest hashes parts so that no two lists of parts give the same input.
func digest(parts ...string) string {
	h := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(h, "%d:", len(part))
		_, _ = io.WriteString(h, part)
	}
	return hex.EncodeToString(h.Sum(nil))
}

// binding identifies the caller, the tool and the exact arguments.
func (a *attempt) binding() string {
	return digest(a.state.Caller.Principal, a.params.Name, a.canonical)
}

func (a *attempt) sign(body string) string {
	mac := hmac.New(sha256.New, a.opts.Key)
	_, _ = io.WriteString(mac, a.binding()+body)
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// seal completes t with what has been granted so far, and signs it.
func (a *attempt) seal(t ticket) (string, error) {
	t.ID, t.Granted, t.Guard, t.Expires = rand.Text(), a.granted, a.guardQ, a.deadline
	if t.Expires.IsZero() { // later rounds never extend a yes
		t.Expires = time.Now().Add(a.opts.TTL)
	}
	data, err := json.Marshal(t)
	if err != nil {
		return "", fmt.Errorf("sealing an approval: %w", err)
	}
	body := ticketPrefix + base64.RawURLEncoding.EncodeToString(data) + "."
	return body + a.sign(body), nil
}

func (a *attempt) unseal(sealed string) (t ticket, ok bool) {
	cut := strings.LastIndexByte(sealed, '.') + 1
	body, signature := sealed[:cut], sealed[cut:]
	if a.state.Caller.Nameless || !hmac.Equal([]byte(signature), []byte(a.sign(body))) {
		return t, false
	}
	data, err := base64.RawURLEncoding.DecodeString(body[len(ticketPrefix) : len(body)-1])
	return t, err == nil && json.Unmarshal(data, &t) == nil
}

// resume takes up a call that has come back with a ticket. The ticket is spent
// whatever the answer, so a no cannot be sent again as a yes.
func (a *attempt) resume(ctx context.Context) error {
	t, ok := a.unseal(a.params.RequestState)
	if !ok {
		return errInvalid
	}
	left := time.Until(t.Expires)
	if left <= 0 {
		return errExpired
	}
	if first, err := a.opts.Store.Spend(ctx, t.ID, left+clockSkew); err != nil {
		return storeFailed(err)
	} else if !first {
		return errReplayed
	}
	a.granted, a.guardQ, a.deadline, a.params.RequestState = t.Granted, t.Guard, t.Expires, t.State
	if t.Pending == "" {
		return nil
	}
	answer, _ := a.params.InputResponses[requestKey].(*mcp.ElicitResult)
	a.params.InputResponses = t.Responses
	if err := a.hear(ctx, answer, t.Link); err != nil {
		return err
	}
	if t.Link {
		a.openedQ = t.Pending
	} else {
		a.granted = append(a.granted, t.Pending)
	}
	return nil
}
