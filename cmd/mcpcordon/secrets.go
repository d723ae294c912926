package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpcordon/mcpcordon/toolregistry"
)

// Shorter values turn up in honest text by chance.
const (
	minRedacted   = 4
	minRefused    = 8
	minPathSecret = 16
)

var credentialName = regexp.MustCompile(`(?i)auth|cookie|credential|key|passw|secret|session|sig|token`)

// secrets are the values that go to the server, which can send them back.
type secrets struct {
	values      []string // every header and query value, and long parts of the path
	credentials []string // those whose name says that they are secret
}

func (s *secrets) note(name, value string) {
	if value == "" {
		return
	}
	s.values = append(s.values, value)
	if credentialName.MatchString(name) {
		s.credentials = append(s.credentials, value)
	}
}

func (s *secrets) noteRequest(header http.Header, address *url.URL) {
	for name, values := range header {
		for _, value := range values {
			s.note(name, value)
			if _, token, ok := strings.Cut(value, " "); ok && strings.HasSuffix(name, "Authorization") {
				s.note(name, strings.TrimSpace(token))
			}
		}
	}
	for _, cookie := range (&http.Request{Header: header}).Cookies() {
		s.note("cookie", cookie.Value)
	}
	for segment := range strings.SplitSeq(address.EscapedPath(), "/") {
		if len(segment) >= minPathSecret {
			s.note("path", segment)
		}
	}
	for pair := range strings.SplitSeq(address.RawQuery, "&") {
		name, value, ok := strings.Cut(pair, "=")
		if !ok {
			value = pair
		}
		s.note(name, value)
		if decoded, err := url.QueryUnescape(value); err == nil && decoded != value {
			s.note(name, decoded)
		}
	}
}

// redact removes the values from a diagnostic.
func (s *secrets) redact(text string) string {
	longestFirst := func(a, b string) int { return cmp.Compare(len(b), len(a)) }
	var pairs []string
	for _, value := range slices.SortedFunc(slices.Values(s.values), longestFirst) {
		if len(value) >= minRedacted {
			pairs = append(pairs, value, "[redacted]")
		}
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// checkAbsentFrom refuses definitions that repeat a credential. They cannot be
// redacted without changing their digest.
func (s *secrets) checkAbsentFrom(snapshot *toolregistry.Snapshot) error {
	if len(s.credentials) == 0 {
		return nil
	}
	shown, err := json.Marshal([]any{snapshot.Instructions(), snapshot.Tools()})
	if err != nil {
		return err
	}
	for _, credential := range s.credentials {
		quoted, _ := json.Marshal(credential) // A string always encodes.
		if len(credential) >= minRefused && bytes.Contains(shown, quoted[1:len(quoted)-1]) {
			return errors.New("the server repeats your credentials in its tools or instructions, so these are neither shown nor stored")
		}
	}
	return nil
}
