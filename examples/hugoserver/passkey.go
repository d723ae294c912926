package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/mcpcordon/mcpcordon/confirm"
	"github.com/mcpcordon/mcpcordon/contrib/passkey"
	"github.com/mcpcordon/mcpcordon/examples/internal/serve"
)

// openKeyring keeps passkeys with the user's settings, far from any site.
func openKeyring() (*passkey.Keyring, error) {
	dir, err := os.UserConfigDir()
	return passkey.File(filepath.Join(dir, "hugoserver", "passkeys.json")), err
}

// servePasskeyPages serves the approval pages on localhost until ctx ends. It is
// the one host where browsers allow passkeys without TLS.
func servePasskeyPages(ctx context.Context, port string) (confirm.Approver, error) {
	keyring, err := openKeyring()
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:"+port)
	if err != nil {
		return nil, fmt.Errorf("-passkey takes a free port, such as 8090: %w", err)
	}
	base := "http://localhost:" + strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	approver, err := passkey.New(ctx, base, keyring, nil)
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	go func() {
		if err := serve.HTTP(ctx, listener, serve.Config{Public: map[string]http.Handler{"/": approver}}); err != nil {
			fmt.Fprintln(os.Stderr, "hugoserver: the approval pages have stopped:", err)
		}
	}()
	fmt.Fprintln(os.Stderr, "approval pages on", base)
	return approver, nil
}

// managePasskeys runs an operator's command. The server itself never prints an
// enrolment link, because clients keep its output in logs that an agent may read.
func managePasskeys(ctx context.Context, opts options, command []string) error {
	keyring, err := openKeyring()
	switch {
	case err != nil:
		return err
	case len(command) == 1 && command[0] == "enrol":
		if port, _ := strconv.ParseUint(opts.passkey, 10, 16); port == 0 {
			return errors.New("enrol needs the flags of the running server, such as: hugoserver -passkey 8090 enrol")
		}
		principal := "" // the caller over stdio is anonymous
		if opts.http != "" {
			principal = writer
		}
		link, err := keyring.Invite(ctx, "http://localhost:"+opts.passkey, principal)
		if err == nil {
			fmt.Println(link)
		}
		return err
	case len(command) == 1 && command[0] == "passkeys":
		keys, err := keyring.List(ctx)
		for _, key := range keys {
			fmt.Printf("%s\t%s\t%q\t%q\n", key.ID, key.Enrolled.Format(time.DateOnly), key.Principal, key.Name)
		}
		return err
	case len(command) == 2 && command[0] == "revoke":
		return keyring.Revoke(ctx, command[1])
	}
	return fmt.Errorf("unknown command %q; flags come first, and a site is given with -site", command)
}
