package main

import (
	"github.com/spf13/pflag"

	"github.com/stepsweep/stepsweep/analysis/health"
	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/internal/terminal"
	"github.com/stepsweep/stepsweep/report/table"
	"github.com/stepsweep/stepsweep/report/text"
)

// writePage writes a terminal page, or its data if another format was chosen.
func (s *scope) writePage(page func(*text.Page), data func() *table.Table) error {
	if s.Format != table.Text {
		return s.writeTable(data())
	}
	p := &text.Page{Out: s.Stdout, Flags: s.formatFlags("db", "sweep", "where"), DBFlag: s.formatFlags("db"), BandFlags: s.formatFlags("low", "high")}
	page(p)
	for _, note := range p.Notes {
		s.Notef("%s", terminal.SanitizeLine(note))
	}
	return p.Err
}

// formatFlags formats the named flags that were set, for a suggested command.
func (s *scope) formatFlags(names ...string) (arguments string) {
	for _, name := range names {
		if s.Flags.Changed(name) {
			arguments += " -" + name + " " + terminal.QuoteCommand(s.Flags.Lookup(name).Value.String())
		}
	}
	return arguments
}

func addBandFlags(flags *pflag.FlagSet) *health.Band {
	band := health.DefaultBand
	flags.Float64Var(&band.Low, "low", band.Low, "a rejection `RATE` under this is low")
	flags.Float64Var(&band.High, "high", band.High, "a rejection `RATE` over this is high")
	return &band
}

func validateTop(top int) error {
	if top < 0 {
		return input.Errorf("-top %d is negative; give a number, or 0 for all", top)
	}
	return nil
}

func addRunProgramsFlag(flags *pflag.FlagSet, runPrograms *bool) {
	flags.BoolVar(runPrograms, "run-programs", false, "allow starting the programs that the database names")
}
