package main

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"regexp"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// maxResponseBytes is the SDK's limit for stdio and for events. It sets none for
// a JSON body.
const maxResponseBytes = mcp.DefaultMaxLineLength

var headerSyntax = regexp.MustCompile("^([-!#$%&'*+.^_`|~0-9A-Za-z]+):[ \t]*([^\\x00-\\x1f\\x7f]+)$")

// setURL takes the URL and the headers. Its errors quote neither.
func (t *target) setURL(opts *options) error {
	address, err := url.Parse(opts.urls[0])
	if err != nil || address.Hostname() == "" || address.Scheme != "http" && address.Scheme != "https" {
		return errors.New(`TARGET must be an http or https URL, or "--" followed by the server's command`)
	}
	t.url, t.header = address, http.Header{}
	for _, header := range opts.headers {
		match := headerSyntax.FindStringSubmatch(strings.TrimSpace(header))
		if match == nil {
			return errors.New(`-header must be written as "Name: value", on one line`)
		}
		t.header.Add(match[1], match[2])
	}
	if opts.bearerEnv != "" {
		token := strings.TrimSpace(os.Getenv(opts.bearerEnv))
		if token == "" {
			return errors.New("-bearer-env takes the name of an environment variable, and that one is empty or not set")
		}
		t.header.Add("Authorization", "Bearer "+token)
	}
	if user := address.User; user != nil {
		password, _ := user.Password()
		t.header.Add("Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
		t.note("password", cmp.Or(password, user.Username())) // a user alone is a token
		address.User = nil
	}
	if len(t.header.Values("Authorization")) > 1 {
		return errors.New("give only one of -bearer-env, an Authorization header and a password in the URL")
	}
	t.noteRequest(t.header, address)
	if len(t.credentials) > 0 && address.Scheme == "http" && !isLoopback(address.Hostname()) && !opts.insecureHTTP {
		return errors.New("credentials would be sent unencrypted: use https, or add -insecure-http")
	}
	return nil
}

func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return err == nil && ip.IsLoopback() || strings.EqualFold(host, "localhost")
}

func (t *target) httpTransport() mcp.Transport {
	client := &http.Client{Transport: originTransport{t.url, t.header}}
	if t.sse {
		return &mcp.SSEClientTransport{Endpoint: t.url.String(), HTTPClient: client}
	}
	return &mcp.StreamableClientTransport{Endpoint: t.url.String(), HTTPClient: client, DisableStandaloneSSE: true}
}

// An originTransport adds the headers, and talks to no origin but the target's,
// wherever a redirect or an SSE endpoint event points.
type originTransport struct {
	origin *url.URL
	header http.Header
}

func (o originTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if originOf(req.URL) != originOf(o.origin) {
		return nil, errors.New("the server pointed to another origin, which is not followed: give that URL as TARGET if you trust it")
	}
	req = req.Clone(req.Context())
	maps.Copy(req.Header, o.header)
	if host := o.header.Get("Host"); host != "" {
		req.Host = host
	}
	res, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	res.Body = limitedBody{http.MaxBytesReader(nil, res.Body, maxResponseBytes)}
	return res, nil
}

func originOf(u *url.URL) string {
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	return u.Scheme + "://" + strings.TrimSuffix(strings.ToLower(u.Host), defaultPort)
}

// A limitedBody rewords the error of http.MaxBytesReader, which speaks of requests.
type limitedBody struct{ io.ReadCloser }

func (b limitedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if _, ok := errors.AsType[*http.MaxBytesError](err); ok {
		err = fmt.Errorf("the response is larger than %d MiB", maxResponseBytes>>20)
	}
	return n, err
}
