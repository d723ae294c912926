// Hugoserver is an MCP server with which an agent reads, edits, publishes and
// deletes the pages of a Hugo site. With no flags it serves a temporary copy of a
// sample site on standard input and output.
//
// Pages go out labelled untrusted, edits can be undone, and publishing or
// deleting waits for a person. It does not stop an agent that obeys a page from
// editing other pages; a person sees which before they go out.
//
// The wiring to copy is in policy.go and server.go. Package site is plain Hugo.
package main

import (
	"context"
	"embed"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"syscall"

	"github.com/mcpcordon/mcpcordon/confirm"
	"github.com/mcpcordon/mcpcordon/examples/hugoserver/internal/site"
	"github.com/mcpcordon/mcpcordon/examples/internal/serve"
	"github.com/mcpcordon/mcpcordon/sanitize"
)

//go:embed all:sample
var sample embed.FS

// options are the operator's choices.
type options struct {
	site, http, passkey  string
	dryRun, declaredOnly bool
	approver             confirm.Approver // set by -passkey
}

func main() {
	var opts options
	flag.StringVar(&opts.site, "site", "", "the `folder` of a Hugo site (default: a temporary copy of a sample)")
	flag.StringVar(&opts.http, "http", "", "serve HTTP on this `address`, with the tokens in "+writeTokenEnv+" and "+readTokenEnv)
	flag.StringVar(&opts.passkey, "passkey", "", "require a passkey to publish or delete, on a page at this `port` of localhost")
	flag.BoolVar(&opts.dryRun, "dry-run", false, "make every write a dry run")
	flag.BoolVar(&opts.declaredOnly, "insecure-declared-only", false,
		"publish and delete on the agent's word alone, for clients that cannot ask a person")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, opts, flag.Args())
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "hugoserver:", sanitize.Mark(err.Error())) // it may quote the site
		os.Exit(1)
	}
}

func run(ctx context.Context, opts options, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("unexpected argument %q; a site is given with -site", args[0])
	}
	if opts.passkey != "" {
		if opts.declaredOnly {
			return errors.New("choose one of -passkey and -insecure-declared-only")
		}
		var err error
		if opts.approver, err = servePasskeyPages(ctx, opts); err != nil {
			return err
		}
	}
	if opts.site == "" {
		dir, err := os.MkdirTemp("", "hugoserver-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(dir)
		if err := copySample(dir); err != nil {
			return err
		}
		opts.site = dir
		fmt.Fprintln(os.Stderr, "serving a temporary copy of the sample site in", dir)
	}

	pages, err := site.Open(ctx, opts.site)
	if err != nil {
		return err
	}
	defer pages.Close()
	defer pages.Warm(ctx)()

	reader, editor, err := newServers(pages, opts)
	if err != nil {
		return err
	}
	if opts.http == "" {
		return serve.Stdio(ctx, editor)
	}
	listener, err := serve.Listen(opts.http)
	if err != nil {
		return err
	}
	return serve.HTTP(ctx, listener, serve.Config{Tokens: tokens, Server: byProfile(reader, editor)})
}

func copySample(dir string) error {
	files, err := fs.Sub(sample, "sample")
	if err != nil {
		return err
	}
	return os.CopyFS(dir, files)
}
