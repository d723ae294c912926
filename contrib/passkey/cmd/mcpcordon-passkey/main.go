// Command mcpcordon-passkey enrols, lists and revokes the passkeys in a keyring
// file. Run it as the account that runs the server, which may be running.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"text/tabwriter"
	"time"

	"github.com/mcpcordon/mcpcordon/contrib/passkey"
)

var errUsage = errors.New(`usage:
  mcpcordon-passkey invite FILE URL PRINCIPAL   print a one-time enrolment link
  mcpcordon-passkey list FILE                   list the passkeys
  mcpcordon-passkey revoke FILE ID              revoke one

FILE and URL are those that the server uses. The anonymous principal is ""`)

func main() {
	if err := run(context.Background(), os.Args[1:], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, err)
		if errors.Is(err, errUsage) {
			os.Exit(2)
		}
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string, out io.Writer) error {
	switch {
	case len(args) == 4 && args[0] == "invite":
		link, err := passkey.File(args[1]).Invite(ctx, args[2], args[3])
		if err != nil {
			return err
		}
		_, err = fmt.Fprintln(out, link)
		return err
	case len(args) == 2 && args[0] == "list":
		return list(ctx, args[1], out)
	case len(args) == 3 && args[0] == "revoke":
		return passkey.File(args[1]).Revoke(ctx, args[2])
	}
	return errUsage
}

func list(ctx context.Context, path string, out io.Writer) error {
	if _, err := os.Stat(path); err != nil { // a mistyped path must not look like an empty keyring
		return err
	}
	passkeys, err := passkey.File(path).List(ctx)
	if err != nil {
		return err
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tPRINCIPAL\tHOST\tNAME\tENROLLED")
	for _, p := range passkeys {
		fmt.Fprintf(table, "%s\t%q\t%q\t%q\t%s\n", p.ID, p.Principal, p.Host, p.Name, p.Enrolled.Format(time.RFC3339))
	}
	return table.Flush()
}
