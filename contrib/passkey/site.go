package passkey

import (
	"fmt"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/go-webauthn/webauthn/protocol"
	"github.com/go-webauthn/webauthn/webauthn"
)

// The pages, below the base URL.
const (
	approvePath    = "/approve/"
	enrolPath      = "/enrol"
	unenrolledPath = "/unenrolled"
)

// A site is where the pages are: in WebAuthn's terms, the relying party.
type site struct {
	base  string // with no trailing slash
	host  string
	party *webauthn.WebAuthn
}

func parseSite(baseURL string) (site, error) {
	fail := func(why string) (site, error) {
		return site{}, fmt.Errorf("passkey: the URL %q %s", baseURL, why)
	}
	u, err := url.Parse(baseURL)
	if err != nil || u.Hostname() == "" || u.User != nil || strings.ContainsAny(baseURL, "?#") {
		return fail(`must be like "https://mcp.example.com/passkey", with no user, query or fragment`)
	}
	u.Host = strings.ToLower(u.Host)
	host := u.Hostname()
	if protocol.ValidateRPID(host) != nil || utf8.RuneCountInString(host) != len(host) {
		return fail(`needs "localhost" or a domain name in ASCII: browsers make no passkeys for an IP address`)
	}
	local := host == "localhost" || strings.HasSuffix(host, ".localhost")
	if u.Scheme != "https" && (u.Scheme != "http" || !local) {
		return fail("needs https: browsers allow passkeys over http only on localhost")
	}
	party, err := webauthn.New(&webauthn.Config{
		RPID: host, RPDisplayName: host, RPOrigins: []string{u.Scheme + "://" + u.Host},
		AttestationPreference: protocol.PreferNoAttestation,
		AuthenticatorSelection: protocol.AuthenticatorSelection{
			ResidentKey: protocol.ResidentKeyRequirementPreferred, UserVerification: protocol.VerificationRequired,
		},
	})
	if err != nil {
		return site{}, fmt.Errorf("passkey: %w", err)
	}
	return site{base: strings.TrimRight(u.String(), "/"), host: host, party: party}, nil
}
