package passkey_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpcordon/mcpcordon"
	"github.com/mcpcordon/mcpcordon/confirm"
	"github.com/mcpcordon/mcpcordon/contrib/passkey"
)

func Example() {
	ctx, mux := context.Background(), http.NewServeMux()
	server := mcp.NewServer(&mcp.Implementation{Name: "wiki", Version: "1"}, nil)

	approver, err := passkey.New(ctx, "http://localhost:8080/passkey", passkey.File("passkeys.json"), nil)
	if err != nil {
		log.Fatal(err)
	}
	mux.Handle("/passkey/", approver)

	cordon, err := mcpcordon.New(mcpcordon.Policy{Confirm: confirm.Options{
		Approver: approver,
		Rules:    map[string]confirm.Rule{"delete_page": {Signed: true}},
	}})
	if err != nil {
		log.Fatal(err)
	}
	cordon.Protect(server)
	// Output:
}

func ExampleKeyring_Invite() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	keyring := passkey.File(filepath.Join(dir, "passkeys.json"))
	link, err := keyring.Invite(ctx, "http://localhost:8080/passkey", "editor")
	if err != nil {
		log.Fatal(err)
	}
	page, _, _ := strings.Cut(link, "#") // the rest is the secret
	fmt.Println(page)
	// Output: http://localhost:8080/passkey/enrol
}

func ExampleKeyring_Revoke() {
	ctx, keyring := context.Background(), passkey.File("passkeys.json")

	passkeys, err := keyring.List(ctx)
	if err != nil {
		log.Fatal(err)
	}
	for _, p := range passkeys {
		if p.Principal == "editor" {
			if err := keyring.Revoke(ctx, p.ID); err != nil {
				log.Fatal(err)
			}
		}
	}
	// Output:
}
