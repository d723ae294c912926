// Mcpcordon pins, verifies and inspects the tools of an MCP server written in
// any language. It lists tools and never calls one.
//
//	mcpcordon pin     -lock FILE [flags] TARGET
//	mcpcordon verify  -lock FILE [flags] TARGET
//	mcpcordon inspect [flags] TARGET
//
// TARGET is a URL, or "--" followed by a command that serves on stdio. Run
// "mcpcordon -h" for the flags and exit codes.
//
// It checks what a server shows to this client now. A server can show another
// client something else, and a command given as TARGET runs with your rights
// and your environment.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"
)

const (
	exitOK      = 0
	exitChanged = 1
	exitUnknown = 2
)

const usage = `Usage:
  mcpcordon pin     -lock FILE [flags] TARGET   write the lock file, and show what that changes
  mcpcordon verify  -lock FILE [flags] TARGET   compare the server with the lock file
  mcpcordon inspect [flags] TARGET              show effects, labels and hidden characters

TARGET is an http or https URL, or "-- command args..." for a server on stdio.

Exit status: 0 on success, 1 if verify found a change, 2 if it could not tell or failed.

Flags:
`

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	code := run(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}

// options are the command line.
type options struct {
	subcommand   string
	lock         string
	json         bool
	timeout      time.Duration
	protocol     string
	headers      []string
	bearerEnv    string
	sse          bool
	insecureHTTP bool
	urls         []string
	command      []string
}

// A report is a subcommand's result. With -json it is printed as JSON.
type report interface {
	text() string
	exitCode() int
}

var subcommands = map[string]func(context.Context, *options, *target) (report, error){
	"pin":     pin,
	"verify":  verify,
	"inspect": inspect,
}

func run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	var opts options
	flags := opts.flags()
	err := opts.parse(flags, args)
	if errors.Is(err, flag.ErrHelp) {
		fmt.Fprint(stdout, usage)
		flags.SetOutput(stdout)
		flags.PrintDefaults()
		return exitOK
	}
	var server *target
	if err == nil {
		server, err = newTarget(&opts)
	}
	var result report
	if err == nil {
		result, err = subcommands[opts.subcommand](ctx, &opts, server)
	}
	if err == nil {
		err = show(stdout, result, opts.json)
	}
	if err == nil {
		return result.exitCode()
	}
	message := describe(err, server)
	fmt.Fprintln(stderr, "mcpcordon:", message)
	if opts.json {
		_ = writeJSON(stdout, map[string]string{"status": "error", "error": message})
	}
	return exitUnknown
}

func (o *options) flags() *flag.FlagSet {
	flags := flag.NewFlagSet("mcpcordon", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.StringVar(&o.lock, "lock", "", "the lock `file`")
	flags.BoolVar(&o.json, "json", false, "print the result as JSON")
	flags.DurationVar(&o.timeout, "timeout", 30*time.Second, "give up on the server after this long")
	flags.StringVar(&o.protocol, "protocol", "", "ask only for this protocol `version` (default: both "+handshakeVersion+" and the newest)")
	flags.StringVar(&o.bearerEnv, "bearer-env", "", "send the bearer token in this environment `variable`")
	// Headers are checked later, because package flag quotes a value that it rejects.
	flags.Func("header", "send this `header`, written as \"Name: value\"; may be repeated", func(header string) error {
		o.headers = append(o.headers, header)
		return nil
	})
	flags.BoolVar(&o.sse, "sse", false, "use the HTTP+SSE transport of protocol version 2024-11-05")
	flags.BoolVar(&o.insecureHTTP, "insecure-http", false, "allow credentials over plain http to a host other than this one")
	return flags
}

// parse quotes no argument in its own errors: a stray one may be a token.
func (o *options) parse(flags *flag.FlagSet, args []string) error {
	if i := slices.Index(args, "--"); i >= 0 {
		args, o.command = args[:i], args[i+1:]
	}
	var words []string
	for len(args) > 0 {
		if err := flags.Parse(args); err != nil {
			return fmt.Errorf(`%w (see mcpcordon -h; a server's command goes after "--")`, err)
		}
		if args = flags.Args(); len(args) > 0 {
			words, args = append(words, args[0]), args[1:]
		}
	}
	if len(words) > 0 {
		o.subcommand, o.urls = words[0], words[1:]
	}
	switch {
	case o.subcommand == "help":
		return flag.ErrHelp
	case subcommands[o.subcommand] == nil:
		return errors.New("the first argument must be pin, verify or inspect (see mcpcordon -h)")
	case o.subcommand == "inspect" && o.lock != "":
		return errors.New("inspect takes no -lock")
	case o.subcommand != "inspect" && o.lock == "":
		return fmt.Errorf("%s needs -lock FILE", o.subcommand)
	case o.timeout <= 0:
		return errors.New("-timeout must be positive")
	}
	return nil
}
