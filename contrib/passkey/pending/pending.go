// Package pending stores the calls that wait for a passkey. Only those who write
// a [Store] need it. It stands apart from package passkey so that a store can be
// imported without WebAuthn.
//
// A store hands out each answer at most once. It checks no signatures: whoever
// can write to it can approve any call.
package pending

import (
	"context"

	"github.com/mcpcordon/mcpcordon/confirm"
)

// The limits that every [Store] keeps.
const (
	MaxOpen         = 1000 // open requests
	MaxPerPrincipal = 50   // open requests of one principal
	MaxClosed       = 1000 // closed requests whose outcome is remembered
)

// A State says what became of a request. It is "" if that is unknown, as it is
// for one that expired while open.
type State string

// A request goes from Waiting to Denied, or to Granted and then Used.
const (
	Waiting State = "waiting"
	Denied  State = "denied"
	Granted State = "granted"
	Used    State = "used"
)

// A Record is a request with its state. A closed one has only its State.
type Record struct {
	State   State
	Request confirm.Request
	// Passkey is the ID of the passkey that granted the request.
	Passkey string
}

// A Store keeps requests, each under the random token of its link. A request is
// open until its answer is taken or its Expires has passed. A Store must be safe
// for concurrent use. Package pendingtest tests one.
type Store interface {
	// Open stores request as Waiting, under a token that has never been used, and
	// returns that token. If one with the same ID is open, it returns that one's
	// token and changes nothing. At [MaxOpen] or [MaxPerPrincipal] it returns
	// [confirm.ErrBusy].
	Open(ctx context.Context, token string, request confirm.Request) (string, error)
	// Get returns the record under token, or the zero Record.
	Get(ctx context.Context, token string) (Record, error)
	// Answer makes a Waiting request Granted or Denied. It does nothing to any
	// other, so the first answer stands.
	Answer(ctx context.Context, token string, state State, passkey string) error
	// Take closes the open request with this ID if it is Granted or Denied, and
	// returns it as it was. Otherwise it returns the zero Record. Of any number of
	// calls, at most one gets the request.
	Take(ctx context.Context, id string) (Record, error)
}
