package passkey

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"
)

const (
	inviteTTL = 15 * time.Minute
	// maxKeys bounds the passkeys of one principal. Browsers take at most 64 in a request.
	maxKeys = 32
)

// A Keyring holds the enrolled passkeys and the unused enrolment links. It holds
// no secrets. Any number of processes can use one at a time, and each sees a
// change at once, so the operator's tools need not talk to the server.
type Keyring struct {
	storage Storage
	name    string // for errors
	last    atomic.Pointer[snapshot]
}

// A snapshot saves decoding a keyring that has not changed.
type snapshot struct {
	data []byte
	doc  *document
}

// A Storage keeps the bytes of a [Keyring] somewhere other than a [File]. It must
// be safe for concurrent use.
type Storage interface {
	// Load returns what was last stored, or nil if nothing ever was.
	Load(ctx context.Context) ([]byte, error)
	// Update stores change(old), with no other update between the two. It may call
	// change more than once. If that fails, it stores nothing and returns the error.
	Update(ctx context.Context, change func(old []byte) ([]byte, error)) error
}

// NewKeyring returns the keyring in storage.
func NewKeyring(storage Storage) *Keyring { return &Keyring{storage: storage, name: "keyring"} }

// A Passkey describes an enrolled passkey.
type Passkey struct {
	ID        string
	Principal string
	// Host is the host name at which it works.
	Host string
	// Name is what its owner typed at enrolment, with hidden characters removed.
	Name     string
	Enrolled time.Time
}

// Invite returns a link that enrols one passkey for principal, within 15 minutes.
// The anonymous principal is "". baseURL is the one that the server gave to [New].
// An earlier link for that principal stops working.
//
// Whoever opens the link can approve that principal's calls from then on. Hand it
// to the person directly: never through a tool, or a log that an agent can read.
func (k *Keyring) Invite(ctx context.Context, baseURL, principal string) (link string, err error) {
	site, err := parseSite(baseURL)
	if err != nil {
		return "", err
	}
	token := rand.Text()
	err = k.update(ctx, func(doc *document) error {
		if len(doc.keysOf(site.host, principal)) >= maxKeys {
			return fmt.Errorf("%q has %d passkeys; revoke one first", principal, maxKeys)
		}
		doc.Invites = slices.DeleteFunc(doc.Invites, func(i invite) bool {
			return *i.Principal == principal && i.Host == site.host || !time.Now().Before(i.Expires)
		})
		doc.Invites = append(doc.Invites, invite{Principal: &principal, Host: site.host, TokenHash: tokenHash(token), Expires: stamp().Add(inviteTTL)})
		return nil
	})
	if err != nil {
		return "", err
	}
	// In the fragment, the token stays out of access logs.
	return site.base + enrolPath + "#" + token, nil
}

// List returns the enrolled passkeys, oldest first.
func (k *Keyring) List(ctx context.Context) ([]Passkey, error) {
	doc, err := k.load(ctx)
	if err != nil {
		return nil, err
	}
	var list []Passkey
	for _, p := range doc.Passkeys {
		list = append(list, Passkey{ID: p.id(), Principal: *p.Principal, Host: p.Host, Name: p.Name, Enrolled: p.Enrolled})
	}
	return list, nil
}

// Revoke removes the passkey with this ID, and so voids its unused approvals.
func (k *Keyring) Revoke(ctx context.Context, id string) error {
	return k.update(ctx, func(doc *document) error {
		before := len(doc.Passkeys)
		doc.Passkeys = slices.DeleteFunc(doc.Passkeys, func(p key) bool { return p.id() == id })
		if len(doc.Passkeys) == before {
			return fmt.Errorf("no passkey has the ID %q", id)
		}
		return nil
	})
}

var (
	errNoInvite  = errors.New("the enrolment link has expired or been used")
	errDuplicate = errors.New("the passkey is enrolled already")
)

// enrol spends an invite on added, in one step.
func (k *Keyring) enrol(ctx context.Context, token string, added key) error {
	return k.update(ctx, func(doc *document) error {
		i := doc.findInvite(added.Host, token)
		if i < 0 {
			return errNoInvite
		}
		if slices.ContainsFunc(doc.Passkeys, func(p key) bool { return p.id() == added.id() }) {
			return errDuplicate
		}
		added.Principal, added.Enrolled = doc.Invites[i].Principal, stamp()
		doc.Passkeys, doc.Invites = append(doc.Passkeys, added), slices.Delete(doc.Invites, i, i+1)
		return nil
	})
}

func stamp() time.Time { return time.Now().UTC().Truncate(time.Second) }

// load returns the current document, which is shared and must not be changed.
func (k *Keyring) load(ctx context.Context) (*document, error) {
	data, err := k.storage.Load(ctx)
	if err != nil {
		return nil, k.wrap(err)
	}
	if last := k.last.Load(); last != nil && len(data) > 0 && bytes.Equal(last.data, data) {
		return last.doc, nil
	}
	doc, err := decode(data)
	if err != nil {
		return nil, k.wrap(err)
	}
	k.last.Store(&snapshot{data, doc})
	return doc, nil
}

func (k *Keyring) update(ctx context.Context, change func(*document) error) error {
	return k.wrap(k.storage.Update(ctx, func(old []byte) ([]byte, error) {
		doc, err := decode(old)
		if err != nil {
			return nil, err
		}
		if err := change(doc); err != nil {
			return nil, err
		}
		return doc.encode()
	}))
}

func (k *Keyring) wrap(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("passkey: %s: %w", k.name, err)
}
