package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
	"gonum.org/v1/plot/vg"

	"github.com/stepsweep/stepsweep/cmd/internal/cli"
	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/report/figure"
	"github.com/stepsweep/stepsweep/store"
)

func init() {
	registerCommand(cli.Command{
		Name:    "plot",
		Usage:   "KIND -o FILE [flags]",
		Summary: "Draw one plot, as SVG, PNG or PDF, or write its data points as CSV. The kinds are " + strings.Join(figure.ListKindNames(), ", ") + ".",
		Examples: []string{
			`inspect plot rejection -x rho -y c1 -o rejection.png`,
			`inspect plot convergence -by search -where "problem = 'beale'" -o convergence.svg`,
			`inspect plot performance -width 8.5cm -font-size 8 -no-title -no-notes -o profiles.pdf`,
			`inspect plot search -run 12 -step 3 -o search.pdf`,
		},
		MaxArgs: 1,
		Setup: func(flags *pflag.FlagSet) cli.Action {
			var source figure.Source
			out := flags.String("o", "", "write to this `FILE`, which ends in .svg, .png, .pdf or .csv")
			flags.StringVar(&source.X, "x", "", "the `COL` on the x axis of a heat map")
			flags.StringVar(&source.Y, "y", "", "the `COL` on the y axis of a heat map")
			flags.StringVar(&source.By, "by", "", "a line, or a heat map, for each value of this `COL`")
			flags.Int64SliceVar(&source.Runs, "run", nil, "draw these `RUNS`, separated by commas")
			flags.IntVar(&source.Step, "step", 0, "the search of step `N` (default: the one with the most trials)")
			baseline := flags.String("baseline", "", "compare with this earlier sweep: `NAME|ID` (default: the parent)")
			addToleranceFlag(flags, &source.Tolerance)
			layout := addLayoutFlags(flags)
			band := addBandFlags(flags)
			addRunProgramsFlag(flags, &source.RunPrograms)
			return newScopedAction(flags, sweepFlag|whereFlag, func(ctx context.Context, s *scope) error {
				source.DB, source.Selection, source.Band = s.Reader, s.Selection, *band
				source.Subject = figure.FormatSubject(s.Sweep, s.Selection.Where)
				if *baseline != "" || s.Sweep != nil && s.Sweep.ParentID != 0 {
					sweep, err := findBaseline(ctx, s, *baseline)
					if err != nil {
						return err
					}
					source.Baseline = &sweep
				}
				return runPlot(ctx, s, &source, *layout, *out)
			})
		},
	})
}

func addLayoutFlags(flags *pflag.FlagSet) *figure.Layout {
	layout := new(figure.Layout)
	flags.Func("width", "the `WIDTH` of the plot, in inches or with a unit: 3.5in, 85mm, 8.5cm, 252pt (default 7in)", func(text string) (err error) {
		if _, err := strconv.ParseFloat(text, 64); err == nil {
			text += "in"
		}
		if layout.Width, err = vg.ParseLength(text); err != nil || layout.Width <= 0 {
			return errors.New("expected a positive length, such as 3.5in or 8.5cm")
		}
		return nil
	})
	flags.Float64Var((*float64)(&layout.FontSize), "font-size", float64(figure.DefaultFontSize), "the size of the axis labels in `POINTS`; all text scales with it")
	flags.BoolVar(&layout.OmitTitle, "no-title", false, "omit the title and the subtitle")
	flags.BoolVar(&layout.OmitNotes, "no-notes", false, "omit the notes under the plot")
	return layout
}

// findBaseline returns the sweep that -baseline names, or else the parent of the selected sweep.
func findBaseline(ctx context.Context, s *scope, nameOrID string) (store.Sweep, error) {
	if nameOrID == "" {
		return s.Reader.FindSweep(ctx, fmt.Sprint("id:", s.Sweep.ParentID))
	}
	return s.Reader.FindSweep(ctx, nameOrID)
}

func runPlot(ctx context.Context, s *scope, source *figure.Source, layout figure.Layout, path string) error {
	if len(s.Args) == 0 {
		return input.Errorf("name a kind of plot, as in `inspect plot rejection -o rejection.png`\n%s", figure.FormatKindList())
	}
	kind, err := figure.FindKind(s.Args[0])
	if err != nil {
		return err
	}
	if err := rejectUnusedFlags(s.Flags, kind); err != nil {
		return err
	}
	if path == "" {
		return input.Errorf("name the plot's file with -o, as in -o %s.png", kind.Name)
	}
	writeFigure, err := figure.FindWriter(path)
	if err = cmp.Or(err, layout.Validate()); err != nil {
		return err
	}
	err = s.writeFile(path, func(w io.Writer) error {
		f, err := kind.Load(ctx, source)
		if err != nil {
			return err
		}
		f.Layout = layout
		return writeFigure(f, w)
	})
	if err == nil {
		fmt.Fprintln(s.Stderr, "wrote", path)
	}
	return err
}

// rejectUnusedFlags returns an error for a flag that the kind would ignore.
func rejectUnusedFlags(flags *pflag.FlagSet, kind figure.Kind) error {
	for _, other := range figure.Kinds {
		for _, name := range other.Options {
			if flags.Changed(name) && !kind.HasOption(name) {
				return input.Errorf("-%s does not apply to the %s plot; omit it, or select runs with -where", name, kind.Name)
			}
		}
	}
	for _, name := range []string{"where", "by"} {
		if flags.Changed("run") && flags.Changed(name) {
			return input.Errorf("-run and -%s both choose the runs to draw; give one of them", name)
		}
	}
	return nil
}
