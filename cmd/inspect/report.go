package main

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/pflag"

	"github.com/stepsweep/stepsweep/cmd/internal/cli"
	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/report/figure"
	"github.com/stepsweep/stepsweep/report/web"
)

func init() {
	registerCommand(cli.Command{
		Name:    "report",
		Usage:   "[-o FILE.html] [flags]",
		Summary: "Write the findings, the best settings and the plots as one HTML file. It needs no network.",
		Examples: []string{
			`inspect report -o wolfe.html`,
			`inspect report -where "method <> 'steepest'" -o newton-type.html`,
		},
		Setup: func(flags *pflag.FlagSet) cli.Action {
			var options web.Options
			out := flags.String("o", "report.html", "write to this `FILE`")
			band := addBandFlags(flags)
			addRunProgramsFlag(flags, &options.RunPrograms)
			return newScopedAction(flags, sweepFlag|whereFlag, func(ctx context.Context, s *scope) error {
				options.Band = *band
				return runReport(ctx, s, options, *out)
			})
		},
	})
}

func runReport(ctx context.Context, s *scope, options web.Options, path string) error {
	if err := options.Band.Validate(); err != nil {
		return err
	}
	if _, err := figure.FindWriter(path); err == nil {
		return input.Errorf("-o %s: a report is HTML; end its name in .html, or draw one plot with `inspect plot`", path)
	}
	view := web.View{Options: options, DB: s.Reader, Sweep: s.Sweep, Selection: s.Selection, Description: s.Selection.Where}
	if err := s.writeFile(path, func(w io.Writer) error { return web.WriteReport(ctx, w, view) }); err != nil {
		return err
	}
	fmt.Fprintln(s.Stderr, "wrote", path)
	return nil
}
