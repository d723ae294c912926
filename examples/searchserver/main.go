// Searchserver is an MCP server that searches a folder of saved HTML, Markdown
// and text files. It fetches nothing from the network.
//
// Whatever comes from a page is returned under untrusted_content, with a label
// and without hidden text; tools.go is the part to copy. That does not stop a
// model from obeying a page's visible text.
package main

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"log"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpcordon/mcpcordon/examples/internal/serve"
)

//go:embed sample
var sample embed.FS

func main() {
	docs := flag.String("docs", "", "`folder` of saved pages (default: a built-in sample)")
	db := flag.String("db", "", "`file` that keeps the index between runs (default: none)")
	addr := flag.String("http", "", "serve HTTP on `[HOST:]PORT` in place of stdio; the token is read from SEARCHSERVER_TOKEN")
	flag.Parse()
	log.SetFlags(0)
	if flag.NArg() > 0 {
		log.Fatalf("searchserver: unexpected argument %q: name the folder with -docs", flag.Arg(0))
	}
	if err := run(*docs, *db, *addr); err != nil {
		log.Fatal("searchserver: ", err)
	}
}

func run(docs, db, addr string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if docs == "" && db != "" {
		return errors.New("-db needs -docs: the built-in sample is not kept")
	}
	files, folder, err := openFolder(docs)
	if err != nil {
		return fmt.Errorf("-docs: %w", err)
	}
	idx, err := openIndex(db, folder)
	if err != nil {
		return fmt.Errorf("-db %s: %w", db, err)
	}
	defer idx.db.Close()
	server, err := newServer(idx)
	if err != nil {
		return err
	}

	// Clients give up on a slow handshake, so only tool calls wait for the index.
	crawled := make(chan error, 1)
	go func() {
		err := idx.crawl(ctx, files)
		if err != nil {
			stop()
		}
		crawled <- err
	}()
	err = serveOn(ctx, addr, server)
	stop()
	if crawlErr := <-crawled; !errors.Is(crawlErr, context.Canceled) {
		return cmp.Or(crawlErr, err)
	}
	return err
}

// openFolder returns the files under docs, out of which no link can lead, and
// the folder's one true name.
func openFolder(docs string) (files fs.FS, name string, err error) {
	if docs == "" {
		files, err = fs.Sub(sample, "sample")
		return files, "", err
	}
	root, err := os.OpenRoot(docs)
	if err != nil {
		return nil, "", err
	}
	if name, err = filepath.Abs(docs); err == nil {
		name, err = filepath.EvalSymlinks(name)
	}
	return root.FS(), name, err
}

func serveOn(ctx context.Context, addr string, server *mcp.Server) error {
	if addr == "" {
		return serve.Stdio(ctx, server)
	}
	listener, err := serve.Listen(addr)
	if err != nil {
		return fmt.Errorf("-http: %w", err)
	}
	return serve.HTTP(ctx, listener, serve.Config{
		Server: func(*http.Request) (*mcp.Server, error) { return server, nil },
		Tokens: []serve.Token{{Env: "SEARCHSERVER_TOKEN", UserID: "owner"}},
	})
}
