// Package passkeytest stands in for a browser and an authenticator, in tests that
// need no real ones or need them to misbehave.
package passkeytest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"html"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-webauthn/webauthn/protocol/webauthncbor"
	"github.com/stretchr/testify/require"

	"github.com/mcpcordon/mcpcordon/internal/mcptest"
)

// A Page is a response from the handler.
type Page struct {
	Status                 int
	Header                 http.Header
	Body, Title, Challenge string
}

var (
	linkPattern      = regexp.MustCompile(`https?://\S+`)
	titlePattern     = regexp.MustCompile(`<h1>(.*?)</h1>`)
	challengePattern = regexp.MustCompile(`"challenge":"(.*?)"`)
)

// Link returns the link in the text of a refusal.
func Link(t testing.TB, text string) string {
	t.Helper()
	require.Regexp(t, linkPattern, text)
	return linkPattern.FindString(text)
}

// Get loads a page.
func Get(t testing.TB, link string) Page {
	t.Helper()
	res, err := http.Get(link)
	require.NoError(t, err)
	return Read(t, res)
}

// Post submits a form, given as pairs of name and value.
func Post(t testing.TB, link string, fields ...string) Page {
	t.Helper()
	form := url.Values{}
	for pair := range slices.Chunk(fields, 2) {
		form.Set(pair[0], pair[1])
	}
	res, err := http.PostForm(link, form)
	require.NoError(t, err)
	return Read(t, res)
}

// Read consumes a response.
func Read(t testing.TB, res *http.Response) Page {
	t.Helper()
	defer res.Body.Close()
	body, err := io.ReadAll(res.Body)
	require.NoError(t, err)
	find := func(pattern *regexp.Regexp) string {
		if match := pattern.FindStringSubmatch(html.UnescapeString(string(body))); match != nil {
			return match[1]
		}
		return ""
	}
	return Page{res.StatusCode, res.Header, string(body), find(titlePattern), find(challengePattern)}
}

// A Key is a passkey whose private key derives from its Seed.
type Key struct {
	Seed string
	// Origin is where the browser says that it is.
	Origin string
	// ID is the credential ID. The default is Seed.
	ID         string
	Unverified bool
}

// Enrol follows an enrolment link to the end.
func (k Key) Enrol(t testing.TB, link string) Page {
	t.Helper()
	link, token, _ := strings.Cut(link, "#")
	return Post(t, link, "token", token, "name", k.Seed, "credential", k.Create(t, Post(t, link, "token", token).Challenge))
}

// Approve signs for the call at link.
func (k Key) Approve(t testing.TB, link string) Page {
	t.Helper()
	return Post(t, link, "credential", k.Sign(t, Get(t, link).Challenge))
}

// Create returns the response to a registration.
func (k Key) Create(t testing.TB, challenge string) string {
	t.Helper()
	point, err := k.private(t).PublicKey.Bytes()
	require.NoError(t, err)
	public, err := webauthncbor.Marshal(map[int]any{1: 2, 3: -7, -1: 1, -2: point[1:33], -3: point[33:]}) // COSE, for ES256
	require.NoError(t, err)
	const attested = 0x40
	data := slices.Concat(k.authenticatorData(t, attested), make([]byte, 16), []byte{0, byte(len(k.id()))}, k.id(), public)
	attestation, err := webauthncbor.Marshal(map[string]any{"fmt": "none", "attStmt": map[string]any{}, "authData": data})
	require.NoError(t, err)
	return k.credential(t, map[string]string{
		"clientDataJSON": encode(k.clientData(t, "webauthn.create", challenge)), "attestationObject": encode(attestation),
	})
}

// Sign returns the response to a request for an assertion.
func (k Key) Sign(t testing.TB, challenge string) string {
	t.Helper()
	client, data := k.clientData(t, "webauthn.get", challenge), k.authenticatorData(t, 0)
	signature, err := ecdsa.SignASN1(rand.Reader, k.private(t), sum(slices.Concat(data, sum(client))))
	require.NoError(t, err)
	return k.credential(t, map[string]string{"clientDataJSON": encode(client), "authenticatorData": encode(data), "signature": encode(signature)})
}

func (k Key) id() []byte {
	if k.ID != "" {
		return []byte(k.ID)
	}
	return []byte(k.Seed)
}

func (k Key) private(t testing.TB) *ecdsa.PrivateKey {
	private, err := ecdsa.ParseRawPrivateKey(elliptic.P256(), sum([]byte(k.Seed)))
	require.NoError(t, err)
	return private
}

func (k Key) authenticatorData(t testing.TB, flags byte) []byte {
	origin, err := url.Parse(k.Origin)
	require.NoError(t, err)
	const present, verified = 0x01, 0x04
	if flags |= present; !k.Unverified {
		flags |= verified
	}
	return append(sum([]byte(origin.Hostname())), flags, 0, 0, 0, 0)
}

func (k Key) clientData(t testing.TB, ceremony, challenge string) []byte {
	return []byte(mcptest.JSON(t, map[string]string{"type": ceremony, "challenge": challenge, "origin": k.Origin}))
}

func (k Key) credential(t testing.TB, response map[string]string) string {
	return mcptest.JSON(t, map[string]any{"id": encode(k.id()), "rawId": encode(k.id()), "type": "public-key", "response": response})
}

func encode(data []byte) string { return base64.RawURLEncoding.EncodeToString(data) }

func sum(data []byte) []byte {
	hash := sha256.Sum256(data)
	return hash[:]
}
