package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/pflag"

	"github.com/stepsweep/stepsweep/analysis/diagnosis"
	"github.com/stepsweep/stepsweep/analysis/health"
	"github.com/stepsweep/stepsweep/cmd/internal/cli"
	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/internal/terminal"
	"github.com/stepsweep/stepsweep/report/table"
	"github.com/stepsweep/stepsweep/report/text"
	"github.com/stepsweep/stepsweep/store"
	"github.com/stepsweep/stepsweep/tuning/verification"
)

func init() {
	registerCommand(cli.Command{
		Name:  "health",
		Usage: "[flags]",
		Summary: "Find the cause for runs that failed or are outside the band, and verify a remedy. Runs are " +
			"grouped by cause, worst first; -runs, and the formats csv and json, give a row for each.",
		Examples: []string{
			"inspect health",
			"inspect health -by method,rho",
			`inspect health -runs -where "method = 'bfgs'"`,
			"inspect health -low 0 -high 0.5 -check",
		},
		Setup: func(flags *pflag.FlagSet) cli.Action {
			h := &healthCommand{band: addBandFlags(flags)}
			flags.StringVar(&h.by, "by", "", "pool the runs by these `COLS`, and list the groups outside the band")
			flags.BoolVar(&h.listsRuns, "runs", false, "list each flagged run")
			flags.IntVar(&h.top, "top", 5, "give evidence and remedy for the `N` worst faults; 0 for all")
			flags.BoolVar(&h.check, "check", false, "exit with 3 if a run, or with -by a group, is outside the band")
			addRunProgramsFlag(flags, &h.runPrograms)
			return newScopedAction(flags, allFlags, h.runCommand)
		},
	})
}

// A healthCommand holds the flags of health.
type healthCommand struct {
	band                          *health.Band
	by                            string
	top                           int
	listsRuns, check, runPrograms bool
}

func (h *healthCommand) runCommand(ctx context.Context, s *scope) error {
	if err := validateTop(h.top); err != nil {
		return err
	}
	by, err := s.Reader.ParseRunColumns(ctx, h.by)
	if err != nil {
		return fmt.Errorf("-by: %w", err)
	}
	if len(by) > 0 && h.listsRuns {
		return input.Errorf("-by lists groups and -runs lists runs; choose one")
	}
	d, groups, err := h.diagnoseRuns(ctx, s, by)
	if err != nil {
		return err
	}
	if err := verification.VerifyRemedies(ctx, s.Reader, h.listDetailedFindings(s, d, groups != nil), h.runPrograms); err != nil {
		return err
	}
	isOutsideBand := d.CountOutsideBand() > 0
	switch {
	case d.Runs == 0 && h.check:
		return input.Errorf("no run matches the filter, so there is nothing to check")
	case d.Runs+d.CappedCount == 0 && s.Format == table.Text:
		return s.reportNoRuns(ctx)
	case groups != nil:
		isOutsideBand = slices.ContainsFunc(groups.Groups, func(g diagnosis.Group) bool { return g.Finding != nil })
		err = s.writePage(func(p *text.Page) { p.WriteGroups(groups) }, func() *table.Table { return text.BuildFlaggedGroupsTable(groups) })
	case h.listsRuns && len(d.Findings) > 0 || s.Format != table.Text:
		err = listFlaggedRuns(ctx, s, d)
	default:
		err = s.writePage(func(p *text.Page) { p.WriteHealth(d, h.top) }, nil)
	}
	if err == nil && h.check && isOutsideBand {
		return cli.Exit(cli.OutsideBand)
	}
	return err
}

// listDetailedFindings returns the findings whose remedies the output can show.
func (h *healthCommand) listDetailedFindings(s *scope, d *diagnosis.Diagnosis, isGrouped bool) []diagnosis.Finding {
	switch {
	case !isGrouped && (s.Format == table.Text && h.listsRuns || s.Format != table.Text && s.Format.IsForPeople()):
		return nil
	case !isGrouped && s.Format == table.Text && h.top > 0:
		return d.Findings[:min(h.top, len(d.Findings))]
	}
	return d.Findings
}

func (h *healthCommand) diagnoseRuns(ctx context.Context, s *scope, by []string) (*diagnosis.Diagnosis, *diagnosis.Grouping, error) {
	if len(by) == 0 {
		d, err := diagnosis.Diagnose(ctx, s.Reader, s.Selection, *h.band)
		return d, nil, err
	}
	groups, err := diagnosis.GroupRuns(ctx, s.Reader, s.Selection, *h.band, by)
	if err != nil {
		return nil, nil, err
	}
	return groups.Diagnosis, groups, nil
}

func listFlaggedRuns(ctx context.Context, s *scope, d *diagnosis.Diagnosis) error {
	inputs, err := s.Reader.ReadInputs(ctx, s.Selection)
	if err != nil {
		return err
	}
	if s.Format == table.Text {
		inputs = slices.DeleteFunc(inputs, func(in store.Input) bool { return !in.Varies })
	}
	var names []string
	for _, in := range inputs {
		names = append(names, in.Name)
	}
	for _, fault := range d.GradientFaults {
		s.Notef("%s", terminal.SanitizeLine(fault.Problem+": "+fault.Finding))
	}
	return s.writeTable(text.BuildFlaggedRunsTable(d.StreamFlaggedRuns(ctx, s.Reader), names, s.Format))
}
