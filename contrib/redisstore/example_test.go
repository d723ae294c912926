package redisstore_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"os"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/redis/go-redis/v9"

	"github.com/mcpcordon/mcpcordon"
	"github.com/mcpcordon/mcpcordon/confirm"
	"github.com/mcpcordon/mcpcordon/contrib/passkey"
	"github.com/mcpcordon/mcpcordon/contrib/redisstore"
	"github.com/mcpcordon/mcpcordon/taint"
)

func Example() {
	server := mcp.NewServer(&mcp.Implementation{Name: "wiki", Version: "1"}, nil)

	client := redis.NewClient(&redis.Options{Addr: os.Getenv("REDIS_ADDR")})
	defer client.Close()
	stores, err := redisstore.New(client, "wiki")
	if err != nil {
		log.Fatal(err)
	}

	cordon, err := mcpcordon.New(mcpcordon.Policy{
		Confirm: confirm.Options{Key: []byte(os.Getenv("APPROVAL_KEY")), Store: stores.Used()},
		Taint:   taint.Options{Store: stores.Taint()},
	})
	if err != nil {
		log.Fatal(err)
	}
	cordon.Protect(server)
}

func Example_passkeys() {
	ctx, mux := context.Background(), http.NewServeMux()
	client := redis.NewClient(&redis.Options{Addr: os.Getenv("REDIS_ADDR")})
	defer client.Close()
	stores, err := redisstore.New(client, "wiki")
	if err != nil {
		log.Fatal(err)
	}

	keyring := passkey.NewKeyring(stores.Passkeys())
	approver, err := passkey.New(ctx, "https://mcp.example.com/passkey", keyring, &passkey.Options{Pending: stores.Pending()})
	if err != nil {
		log.Fatal(err)
	}
	mux.Handle("/passkey/", approver)
}

// The operator's own command, which needs Redis and no running server.
func ExampleStores_Passkeys() {
	ctx := context.Background()
	client := redis.NewClient(&redis.Options{Addr: os.Getenv("REDIS_ADDR")})
	defer client.Close()
	stores, err := redisstore.New(client, "wiki")
	if err != nil {
		log.Fatal(err)
	}

	link, err := passkey.NewKeyring(stores.Passkeys()).Invite(ctx, "https://mcp.example.com/passkey", "editor")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(link)
}
