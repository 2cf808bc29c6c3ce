package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/spf13/pflag"

	"github.com/stepsweep/stepsweep/cmd/internal/cli"
	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/report/web"
	"github.com/stepsweep/stepsweep/store"
)

func init() {
	registerCommand(cli.Command{
		Name:  "serve",
		Usage: "[flags]",
		Summary: "Explore, compare and download runs in a browser, also during a sweep. The server only reads, " +
			"listens only on this machine, and requires the token in the URL that it prints. Ctrl-C stops it.",
		Examples: []string{`inspect serve`, `inspect serve -sweep wolfe -port 0`},
		Setup: func(flags *pflag.FlagSet) cli.Action {
			server := &web.Server{Token: rand.Text()}
			port := flags.Uint16("port", 7878, "listen on this `PORT` of 127.0.0.1; 0 selects a free one")
			flags.StringVar(&server.Sweep, "sweep", "", "open with this sweep instead of the latest: `NAME|ID|all`")
			flags.DurationVar(&server.FilterTimeout, "filter-time", 30*time.Second, "cancel a page with an SQL filter after this `TIME`")
			band := addBandFlags(flags)
			addRunProgramsFlag(flags, &server.RunPrograms)
			return func(ctx context.Context, call *cli.Invocation) error {
				server.Band, server.Path = *band, call.DB
				return runServer(ctx, call, server, *port)
			}
		},
	})
}

func runServer(ctx context.Context, call *cli.Invocation, server *web.Server, port uint16) error {
	if server.FilterTimeout <= 0 {
		return input.Errorf("-filter-time %v must be positive, such as 30s", server.FilterTimeout)
	}
	if err := server.Band.Validate(); err != nil {
		return err
	}
	if err := checkDatabase(ctx, server); errors.Is(err, store.ErrEmpty) {
		call.Notef("%s has no sweep yet; the pages show the first one when it starts", call.DB)
	} else if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		return fmt.Errorf("%w; choose another -port, or -port 0 for a free one", err)
	}
	fmt.Fprintf(call.Stdout, "http://%s/?token=%s\n", listener.Addr(), server.Token)
	fmt.Fprintln(call.Stderr, "open that URL in a browser; Ctrl-C stops the server")
	if err := server.Serve(ctx, listener); err != nil {
		return err
	}
	return cli.Exit(cli.Interrupted)
}

// checkDatabase returns an error if the server could not open its database or find its sweep.
func checkDatabase(ctx context.Context, server *web.Server) error {
	db, err := store.Open(ctx, server.Path)
	if err != nil {
		return err
	}
	defer db.Close()
	if server.Sweep != "all" {
		_, err = db.FindSweep(ctx, server.Sweep)
	}
	return err
}
