package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"github.com/stepsweep/stepsweep/cmd/internal/cli"
	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/internal/suggest"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/report/export"
)

func init() {
	registerCommand(cli.Command{
		Name:  "export",
		Usage: "runs|steps|trials [-o FILE] [flags]",
		Summary: "Write runs, steps or trials for a spreadsheet or a dataframe. Every row carries its run's parameters. " +
			"NaN and Inf are spelt out, and an empty cell was not computed or does not apply.",
		Examples: []string{
			"inspect export runs -o runs.xlsx",
			`inspect export trials -where "health = 'high'" -o trials.parquet`,
			"inspect export steps -columns run_id,rho,step,alpha -decimal-comma",
		},
		MinArgs: 1, MaxArgs: 1,
		Setup: func(flags *pflag.FlagSet) cli.Action {
			var x exportOptions
			flags.StringVar(&x.path, "o", "", "write to this `FILE`, not to stdout")
			flags.StringVar(&x.columns, "columns", "", "only these `COLS`, separated by commas")
			flags.StringVar(&x.format, "format", "", "the `FORMAT`: csv, xlsx, parquet, json, table, latex or markdown (default: the extension of -o, or csv)")
			flags.BoolVar(&x.csv.DecimalComma, "decimal-comma", false, "write CSV as 1,5;0,125")
			flags.BoolVar(&x.csv.BOM, "bom", false, "start CSV with a byte-order mark (default: in a file that is not ASCII)")
			addToleranceFlag(flags, &x.tolerance)
			return newScopedAction(flags, sweepFlag|whereFlag, x.runExport)
		},
	})
}

// exportOptions holds the flags of export.
type exportOptions struct {
	path, columns, format string
	tolerance             float64
	csv                   export.CSVOptions
}

// unsupportedExtensions name formats that export does not write.
var unsupportedExtensions = []string{"xls", "xlsm", "ods", "tsv", "feather", "arrow", "gz", "zip", "db"}

func (x *exportOptions) runExport(ctx context.Context, s *scope) error {
	depth := slices.Index(record.DepthNames, strings.ToLower(s.Args[0]))
	if depth < 0 {
		return input.Errorf("cannot export %q; %s", s.Args[0], suggest.FormatHint(s.Args[0], record.DepthNames))
	}
	if err := x.resolveFormat(s); err != nil {
		return err
	}
	e, err := export.New(ctx, s.Reader, export.Request{Depth: record.Depth(depth), Selection: s.Selection, Columns: x.columns, Tolerance: x.tolerance})
	if err != nil {
		return err
	}
	// The reader of a pipe would parse a byte-order mark as part of the first column name.
	if x.format == "csv" && !s.Flags.Changed("bom") && x.isOutputFile() {
		if x.csv.BOM, err = e.HasNonASCII(ctx); err != nil {
			return err
		}
	}
	if x.format != "xlsx" {
		defer debug.SetGCPercent(debug.SetGCPercent(400)) // the small heap would otherwise be collected continuously
	}
	err = s.writeFile(x.path, func(w io.Writer) error { return e.Write(ctx, w, x.format, x.csv) })
	if err != nil {
		return err
	}
	for _, note := range e.Notes {
		s.Notef("%s", note)
	}
	if x.path != "-" {
		fmt.Fprintf(s.Stderr, "wrote %s %s to %s\n", humanize.Comma(e.RowCount), record.DepthNames[depth], x.path)
	}
	return nil
}

func (x *exportOptions) resolveFormat(s *scope) error {
	extension := strings.ToLower(strings.TrimPrefix(filepath.Ext(x.path), "."))
	extension = cmp.Or(map[string]string{"tex": "latex", "md": "markdown"}[extension], extension)
	x.path, x.format = cmp.Or(x.path, "-"), strings.ToLower(x.format)
	switch {
	case x.format != "":
	case slices.Contains(unsupportedExtensions, extension):
		return input.Errorf("-o %s: export does not write .%s files; use .csv, .xlsx, .parquet or .json", x.path, extension)
	case slices.Contains(export.FormatNames, extension):
		x.format = extension
	default:
		x.format = "csv"
	}
	switch {
	case !slices.Contains(export.FormatNames, x.format):
		return input.Errorf("unknown -format %q; %s", x.format, suggest.FormatHint(x.format, export.FormatNames))
	case (x.format == "xlsx" || x.format == "parquet") && x.path == "-" && cli.IsTerminal(s.Stdout):
		return input.Errorf("%s is binary, and stdout is a terminal; name a file with -o", x.format)
	case x.format != "csv" && x.csv != export.CSVOptions{}:
		return input.Errorf("-decimal-comma and -bom are for CSV, not %s; omit them", x.format)
	}
	return nil
}

func (x *exportOptions) isOutputFile() bool {
	info, err := os.Stdout.Stat()
	return x.path != "-" || err == nil && info.Mode().IsRegular()
}
