package serve

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"unicode"

	"github.com/modelcontextprotocol/go-sdk/auth"
)

// A Token describes one bearer token.
type Token struct {
	// Env names the environment variable that holds the secret. A flag would
	// show it to everyone who can list processes.
	Env string
	// UserID is the principal, to which taint and approvals belong.
	UserID string
	Scopes []string
}

// bearerCheck returns middleware that admits the tokens whose variables are set.
func bearerCheck(tokens []Token) (func(http.Handler) http.Handler, error) {
	if len(tokens) == 0 {
		return nil, errors.New("serve: Config.Tokens is empty")
	}
	// Keyed by digest, so that the time of a lookup says nothing about a secret.
	known := map[[sha256.Size]byte]Token{}
	for _, token := range tokens {
		secret := strings.TrimSpace(os.Getenv(token.Env))
		digest := sha256.Sum256([]byte(secret))
		switch other, taken := known[digest]; {
		case secret == "":
		case strings.ContainsFunc(secret, unicode.IsSpace):
			return nil, fmt.Errorf("%s has a space in it: set it to the token alone", token.Env)
		case taken:
			return nil, fmt.Errorf("%s and %s hold the same token: give each its own", other.Env, token.Env)
		default:
			known[digest] = token
		}
	}
	if len(known) == 0 {
		secret := rand.Text()
		known[sha256.Sum256([]byte(secret))] = tokens[0]
		fmt.Fprintf(os.Stderr, "bearer token: %s (set %s to choose your own)\n", secret, tokens[0].Env)
	}
	verify := func(_ context.Context, secret string, _ *http.Request) (*auth.TokenInfo, error) {
		token, ok := known[sha256.Sum256([]byte(secret))]
		if !ok {
			return nil, auth.ErrInvalidToken
		}
		return &auth.TokenInfo{UserID: token.UserID, Scopes: token.Scopes}, nil
	}
	return auth.RequireBearerToken(verify, &auth.RequireBearerTokenOptions{AllowMissingExpiration: true}), nil
}
