package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"

	"github.com/mcpcordon/mcpcordon/confirm"
	"github.com/mcpcordon/mcpcordon/contrib/passkey"
	"github.com/mcpcordon/mcpcordon/examples/internal/serve"
)

// servePasskeyPages serves the approval pages until ctx ends. They are on
// localhost, the one host where browsers allow passkeys without TLS.
func servePasskeyPages(ctx context.Context, opts options) (confirm.Approver, error) {
	settings, err := os.UserConfigDir() // far from anything that a tool can write
	if err != nil {
		return nil, err
	}
	keyring := filepath.Join(settings, "hugoserver", "passkeys.json")
	listener, err := net.Listen("tcp", "127.0.0.1:"+opts.passkey)
	if err != nil {
		return nil, fmt.Errorf("-passkey takes a free port, such as 8090: %w", err)
	}
	base := fmt.Sprint("http://localhost:", listener.Addr().(*net.TCPAddr).Port)
	approver, err := passkey.New(ctx, base, passkey.File(keyring), nil)
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	go func() {
		if err := serve.HTTP(ctx, listener, serve.Config{Public: map[string]http.Handler{"/": approver}}); err != nil {
			fmt.Fprintln(os.Stderr, "hugoserver: the approval pages have stopped:", err)
		}
	}()

	principal := "" // the caller over stdio is anonymous
	if opts.http != "" {
		principal = writer
	}
	// The command, never the link: clients keep this output in logs that an agent may read.
	fmt.Fprintf(os.Stderr, "to enrol a passkey, run: mcpcordon-passkey invite \"%s\" %s %q\n", keyring, base, principal)
	return approver, nil
}
