package main

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/stepsweep/stepsweep/analysis/diagnosis"
	"github.com/stepsweep/stepsweep/analysis/health"
	"github.com/stepsweep/stepsweep/cmd/internal/cli"
	"github.com/stepsweep/stepsweep/experiment"
	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/store"
)

// parentFlags select the stored runs of a child sweep.
type parentFlags struct {
	sweep, where, cause string
	band                health.Band
	runPrograms         bool
}

func declareParentFlags(flags *pflag.FlagSet) *parentFlags {
	p := &parentFlags{band: health.DefaultBand}
	flags.StringVar(&p.sweep, "from", "", "apply -set to the runs of `SWEEP`, as a child sweep")
	flags.StringVar(&p.where, "where", "", "with -from: only the runs that meet an `SQL` condition")
	flags.StringVar(&p.cause, "cause", "", "with -from: only the runs with the cause `NAME` of inspect health")
	flags.Float64Var(&p.band.Low, "low", p.band.Low, "with -cause: the lowest healthy rejection `RATE`")
	flags.Float64Var(&p.band.High, "high", p.band.High, "with -cause: the highest healthy rejection `RATE`")
	flags.BoolVar(&p.runPrograms, "run-programs", false, "with -from: allow programs that only the database names to start")
	return p
}

// selectParent returns nil without -from.
func (p *parentFlags) selectParent(ctx context.Context, call *cli.Invocation) (*experiment.Parent, error) {
	if !call.Flags.Changed("from") {
		for _, name := range []string{"where", "cause", "low", "high", "run-programs"} {
			if call.Flags.Changed(name) {
				return nil, input.Errorf("-%s applies to the runs of a stored sweep; name it with -from", name)
			}
		}
		return nil, nil
	}
	db, err := store.Open(ctx, call.DB)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	parent := &experiment.Parent{RunPrograms: p.runPrograms}
	if parent.Sweep, err = db.FindSweep(ctx, p.sweep); err != nil {
		return nil, err
	}
	parent.RunIDs, err = diagnosis.SelectRunIDs(ctx, db, store.Selection{Sweep: parent.Sweep.ID, Where: p.where}, p.cause, p.band)
	if err == nil && len(parent.RunIDs) == 0 {
		err = input.Errorf("no run of sweep %d matches the filter; `inspect health -sweep %[1]d` lists its causes", parent.Sweep.ID)
	}
	return parent, err
}
