package web

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
	"strconv"

	"github.com/stepsweep/stepsweep/analysis/diagnosis"
	"github.com/stepsweep/stepsweep/analysis/runtrace"
	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/report/figure"
	"github.com/stepsweep/stepsweep/report/table"
	"github.com/stepsweep/stepsweep/report/text"
	"github.com/stepsweep/stepsweep/store"
	"github.com/stepsweep/stepsweep/tuning/replay"
	"github.com/stepsweep/stepsweep/tuning/verification"
)

const maxRowCount = 300 // of steps, and of trials

type runDetail struct {
	Summary         string
	Sweeps          []link // that contain the run
	Parent, Overlay link   // the run that it derives from, and both runs together
	Finding         *finding
	NoFindingReason string
	Inputs, Results []field
	Gallery         gallery
	Exports         []exportGroup

	Steps, Trials          htmlTable
	StepCount, TrialCount  int
	Step                   int // of Trials
	PreviousStep, NextStep string
	IsReplayed             bool
}

// parseRunIDs returns the distinct runs that texts name, each of which must exist.
func (r *request) parseRunIDs(ctx context.Context, texts []string) (runIDs []int64, err error) {
	for _, text := range texts {
		runID, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return nil, notFoundError{fmt.Errorf("%q is not a run id", text)}
		}
		if _, err := r.DB.Run(ctx, runID); input.IsInputError(err) {
			return nil, notFoundError{err}
		} else if err != nil {
			return nil, err
		}
		if !slices.Contains(runIDs, runID) {
			runIDs = append(runIDs, runID)
		}
	}
	return runIDs, nil
}

// loadRun shows a run with the trials of the URL's step, or else of the step that has the most.
func (r *request) loadRun(ctx context.Context) error {
	runIDs, err := r.parseRunIDs(ctx, []string{r.http.PathValue("id")})
	step, stepErr := r.parseCount("step")
	if err = cmp.Or(err, stepErr); err != nil {
		return err
	}
	memberships, err := r.DB.ListMemberships(ctx, runIDs[0])
	if err != nil {
		return err
	}
	if r.Sweep != nil && len(memberships) > 0 && !slices.ContainsFunc(memberships, func(m store.Membership) bool { return m.SweepID == r.Sweep.ID }) {
		r.Query = url.Values{"sweep": {fmt.Sprint(memberships[0].SweepID)}} // the filter was for another sweep
		if err := r.selectSweep(ctx); err != nil {
			return err
		}
	}
	r.Template, r.Title = "run", fmt.Sprint("Run ", runIDs[0])
	// A stored run is immutable unless its sweep is executed again, and more runs in that sweep do not affect it.
	revision := fmt.Sprint(step, memberships, r.Sweeps)
	return r.loadCachedBody(revision, 1, func() (any, error) { return r.buildRunDetail(ctx, runIDs[0], step, memberships) })
}

func (p *page) buildRunDetail(ctx context.Context, runID int64, step int, memberships []store.Membership) (*runDetail, error) {
	options := runtrace.TraceOptions{Step: step, MaxSteps: maxRowCount, Replay: replay.NewReplayer(p.DB, p.RunPrograms).ReplayRun}
	trace, err := runtrace.ReadTrace(ctx, p.DB, runID, options)
	if err == nil && step == 0 && len(trace.Steps) > 0 {
		options.Step = trace.FindStepWithMostTrials()
		trace, err = runtrace.ReadTrace(ctx, p.DB, runID, options)
	}
	if err != nil {
		return nil, err
	}
	d := &runDetail{
		Summary: p.cleanText(400, figure.FormatRunParameters(trace.Run)), NoFindingReason: formatNoFindingReason(trace.Run),
		Exports: p.listExports("run", runID),
	}
	p.addMemberships(d, runID, memberships)
	p.addRunFields(d, trace.Run)
	p.addTrace(d, trace)
	if err := p.addRunFinding(ctx, d, runID); err != nil {
		return nil, err
	}
	source := p.newPlotSource()
	source.Runs, source.Step = []int64{runID}, options.Step
	d.Gallery, err = p.buildGallery(ctx, source, func(kind figure.Kind) bool {
		return kind.HasOption("run") && (kind.Name != "path" || trace.Run.Number("dim") == 2)
	}, nil, []any{"run", runID, "step", options.Step})
	return d, err
}

func formatNoFindingReason(run store.Run) string {
	switch {
	case run.Text("stop_reason") == string(record.StopCapped):
		return "The tuner stopped this run at its cap, so it is not diagnosed."
	case run.Outcome == record.Converged:
		return "This run converged, and is not outside the band."
	}
	return "This run is not known to have failed, and is not outside the band."
}

func (p *page) addMemberships(d *runDetail, runID int64, memberships []store.Membership) {
	for _, m := range memberships {
		if i := slices.IndexFunc(p.Sweeps, func(s store.Sweep) bool { return s.ID == m.SweepID }); i >= 0 {
			d.Sweeps = append(d.Sweeps, link{Text: p.cleanText(200, p.Sweeps[i].FormatLabel()), URL: p.BuildLink("/", sweepParameter, "sweep", m.SweepID)})
		}
		if m.ParentRunID != 0 && m.ParentRunID != runID && (d.Parent.URL == "" || p.Sweep != nil && p.Sweep.ID == m.SweepID) {
			d.Parent = link{Text: fmt.Sprint("run ", m.ParentRunID), URL: p.buildRunLink(m.ParentRunID)}
			d.Overlay = link{Text: "overlay both", URL: p.BuildLink("/overlay", sweepParameter, "run", []string{fmt.Sprint(m.ParentRunID), fmt.Sprint(runID)})}
		}
	}
}

func (p *page) addRunFinding(ctx context.Context, d *runDetail, runID int64) error {
	diagnosed, err := diagnosis.Diagnose(ctx, p.DB, store.Selection{Sweep: p.Selection.Sweep}.AndIn("run_id", runID), p.Band)
	if err != nil || len(diagnosed.Findings) == 0 {
		return err
	}
	err = verification.VerifyRemedies(ctx, p.DB, diagnosed.Findings, p.RunPrograms)
	d.Finding = new(p.formatFinding(diagnosed.Findings[0]))
	return err
}

func (p *page) addRunFields(d *runDetail, run store.Run) {
	for name, value := range run.Inputs() {
		d.Inputs = append(d.Inputs, field{Name: name, Value: p.cleanText(2000, table.FormatExact(value))})
	}
	outcome := field{Name: "outcome"}
	outcome.Value, outcome.Class = formatOutcome(run.Outcome, run.Text("stop_reason"))
	d.Results = []field{outcome}
	if rate, hasRate := run.Value("rejection_rate").(float64); hasRate {
		name, class := formatHealth(p.Band.ClassifyRate(rate), run.Outcome)
		d.Results = append(d.Results, field{"rejection_rate", fmt.Sprintf("%s (%s)", table.FormatPercent(rate), name), class})
	}
	for _, name := range []string{"stop_reason", "message", "steps", "trials", "rejected", "backtracked_steps", "max_iter_hits",
		"fallbacks", "f_evals", "g_evals", "h_evals", "f_start", "f_final", "grad_norm", "x_final"} {
		if value := table.FormatExact(run.Value(name)); value != "" {
			d.Results = append(d.Results, field{Name: name, Value: p.cleanText(2000, value)})
		}
	}
}

func (p *page) addTrace(d *runDetail, trace *runtrace.Trace) {
	buildStepLink := func(step int) string {
		if step < 1 || step > trace.Run.Steps {
			return ""
		}
		return p.buildRunLink(trace.Run.ID, "step", step) + "#trials"
	}
	d.Steps, d.StepCount, d.IsReplayed = p.formatTable(text.BuildStepsTable(trace.Steps)), trace.Run.Steps, trace.Replayed
	for i, step := range trace.Steps {
		d.Steps.Rows[i].Cells[0].URL = buildStepLink(step.Step.Step)
	}
	if search := trace.Search; search != nil {
		t := text.BuildTrialsTable(search)
		t.Rows = t.Rows[:min(len(t.Rows), maxRowCount)]
		d.Trials, d.TrialCount, d.Step = p.formatTable(t), search.Trials, search.Step.Step
		d.PreviousStep, d.NextStep = buildStepLink(d.Step-1), buildStepLink(d.Step+1)
	}
}
