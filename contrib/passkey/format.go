package passkey

import (
	"bytes"
	"encoding/hex"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-webauthn/webauthn/protocol"
	"github.com/go-webauthn/webauthn/protocol/webauthncose"
)

const (
	formatVersion = 1
	maxDocument   = 16 << 20
)

// A document is the stored form of a keyring. Later releases must read it, so a
// change to these types needs a new formatVersion.
type document struct {
	Version  int      `json:"version"`
	Passkeys []key    `json:"passkeys"`
	Invites  []invite `json:"invites"`
}

type key struct {
	// Principal is a pointer so that a missing one is not read as the anonymous one.
	Principal      *string                           `json:"principal"`
	Host           string                            `json:"host"`
	Name           string                            `json:"name"`
	Enrolled       time.Time                         `json:"enrolled"`
	UserHandle     []byte                            `json:"user_handle"`
	CredentialID   []byte                            `json:"credential_id"`
	PublicKey      []byte                            `json:"public_key"` // a COSE key
	Transports     []protocol.AuthenticatorTransport `json:"transports"`
	BackupEligible bool                              `json:"backup_eligible"`
}

// An invite is an unused enrolment link. Its hash does not give the link away.
type invite struct {
	Principal *string   `json:"principal"`
	Host      string    `json:"host"`
	TokenHash []byte    `json:"token_hash"`
	Expires   time.Time `json:"expires"`
}

func tokenHash(token string) []byte { return derive("mcpcordon invite", token) }

func (k key) id() string { return hex.EncodeToString(derive(string(k.CredentialID))[:8]) }

func (k key) check() error {
	if k.Host == "" || len(k.UserHandle) == 0 || len(k.CredentialID) == 0 {
		return errors.New("it needs a host, a user_handle and a credential_id")
	}
	if k.Host != strings.ToLower(strings.TrimSpace(k.Host)) {
		return fmt.Errorf("its host %q must be in lower case, with no spaces", k.Host)
	}
	if _, err := webauthncose.ParsePublicKey(k.PublicKey); err != nil {
		return fmt.Errorf("its public_key: %w", err)
	}
	return nil
}

func (d *document) keysOf(host, principal string) []key {
	return slices.DeleteFunc(slices.Clone(d.Passkeys), func(k key) bool { return k.Host != host || *k.Principal != principal })
}

// findInvite returns the index of the live invite with this token, or -1.
func (d *document) findInvite(host, token string) int {
	hash := tokenHash(token)
	return slices.IndexFunc(d.Invites, func(i invite) bool {
		return bytes.Equal(i.TokenHash, hash) && i.Host == host && time.Now().Before(i.Expires)
	})
}

var errTooLarge = fmt.Errorf("a keyring holds at most %d MiB", maxDocument>>20)

// decode reads a document. Only nil, not empty data, is an empty keyring.
func decode(data []byte) (*document, error) {
	if data == nil {
		return &document{Version: formatVersion}, nil
	}
	if len(data) > maxDocument {
		return nil, errTooLarge
	}
	damaged := func(err error) (*document, error) {
		return nil, fmt.Errorf("it is damaged, or no keyring in UTF-8; restore it, or remove it and enrol again: %w", err)
	}
	data = bytes.TrimPrefix(data, []byte("\ufeff"))
	var head struct {
		Version int `json:"version"`
	}
	switch err := json.Unmarshal(data, &head); {
	case err != nil:
		return damaged(err)
	case head.Version > formatVersion:
		return nil, fmt.Errorf("it has version %d, and this release reads version %d; upgrade mcpcordon", head.Version, formatVersion)
	case head.Version < 1:
		return damaged(errors.New("it has no version"))
	}
	var doc document
	if err := json.Unmarshal(data, &doc, json.RejectUnknownMembers(true)); err != nil {
		return damaged(err)
	}
	for i, k := range doc.Passkeys {
		if k.Principal == nil {
			return damaged(fmt.Errorf("passkey %d has no principal", i+1))
		}
		if err := k.check(); err != nil {
			return damaged(fmt.Errorf("passkey %d: %w", i+1, err))
		}
	}
	if slices.ContainsFunc(doc.Invites, func(i invite) bool { return i.Principal == nil }) {
		return damaged(errors.New("an invite has no principal"))
	}
	return &doc, nil
}

func (d *document) encode() ([]byte, error) {
	data, err := json.Marshal(d, jsontext.WithIndent("  "))
	if err != nil {
		return nil, err
	}
	if len(data) >= maxDocument {
		return nil, errTooLarge
	}
	return append(data, '\n'), nil
}
