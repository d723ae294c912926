package passkey

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/go-webauthn/webauthn/protocol"
	"github.com/go-webauthn/webauthn/webauthn"

	"github.com/mcpcordon/mcpcordon/confirm"
)

// A ceremony has no state of its own. Its challenge derives from the random token
// of a link that works once, so any replica can finish it, and loading a page
// stores nothing and cannot disturb someone else's attempt.

// derive hashes parts so that no two lists of parts give the same input.
func derive(parts ...string) []byte {
	h := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(h, "%d:%s", len(part), part)
	}
	return h.Sum(nil)
}

// account is a [webauthn.User].
type account struct {
	handle []byte
	name   string
	keys   []key
}

func (a account) WebAuthnID() []byte          { return a.handle }
func (a account) WebAuthnName() string        { return a.name }
func (a account) WebAuthnDisplayName() string { return a.name }

func (a account) WebAuthnCredentials() (credentials []webauthn.Credential) {
	for _, k := range a.keys {
		credentials = append(credentials, webauthn.Credential{
			ID: k.CredentialID, PublicKey: k.PublicKey, Transport: k.Transports,
			Flags: webauthn.CredentialFlags{BackupEligible: k.BackupEligible},
		})
	}
	return credentials
}

func (s site) beginApproval(token string, r confirm.Request, user account) (*protocol.CredentialAssertion, *webauthn.SessionData, error) {
	challenge := derive("mcpcordon approval", token, r.ID, r.Caller.Principal, r.Tool, r.Effect.String(), r.Arguments, r.Preview)
	return s.party.BeginLogin(user, webauthn.WithChallenge(challenge))
}

// finishApproval returns the one among keys that signed for this request.
func (s site) finishApproval(token string, r confirm.Request, keys []key, response string) (key, error) {
	parsed, err := protocol.ParseCredentialRequestResponseBytes([]byte(response))
	if err != nil {
		return key{}, err
	}
	i := slices.IndexFunc(keys, func(k key) bool { return bytes.Equal(k.CredentialID, parsed.RawID) })
	if i < 0 {
		return key{}, errors.New("the passkey is not enrolled for this principal")
	}
	user := account{handle: keys[i].UserHandle, keys: keys[i : i+1]}
	_, session, err := s.beginApproval(token, r, user)
	if err != nil {
		return key{}, err
	}
	_, err = s.party.ValidateLogin(user, *session, parsed)
	return keys[i], err
}

// newAccount gives each enrolment a handle of its own. An authenticator keeps one
// passkey for a host and handle, so servers that share a host would otherwise
// overwrite each other's.
func newAccount(token, principal string, keys []key) account {
	return account{handle: derive("mcpcordon user", token), name: displayName(principal), keys: keys}
}

func (s site) beginEnrolment(token string, user account) (*protocol.CredentialCreation, *webauthn.SessionData, error) {
	return s.party.BeginRegistration(user,
		webauthn.WithExclusions(webauthn.Credentials(user.WebAuthnCredentials()).CredentialDescriptors()),
		func(options *protocol.PublicKeyCredentialCreationOptions) error {
			options.Challenge = derive("mcpcordon enrolment", token)
			return nil
		})
}

// finishEnrolment returns the WebAuthn fields of the new key.
func (s site) finishEnrolment(token string, user account, response string) (key, error) {
	parsed, err := protocol.ParseCredentialCreationResponseBytes([]byte(response))
	if err != nil {
		return key{}, err
	}
	_, session, err := s.beginEnrolment(token, user)
	if err != nil {
		return key{}, err
	}
	credential, err := s.party.CreateCredential(user, *session, parsed)
	if err != nil {
		return key{}, err
	}
	k := key{
		Host: s.host, UserHandle: user.handle, CredentialID: credential.ID, PublicKey: credential.PublicKey,
		Transports: credential.Transport, BackupEligible: credential.Flags.BackupEligible,
	}
	return k, k.check()
}
