package experiment

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/stepsweep/stepsweep/experiment/grid"
	"github.com/stepsweep/stepsweep/internal/redact"
	"github.com/stepsweep/stepsweep/internal/version"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/store"
)

// A sweepState is the state of one process that adds runs to a sweep.
type sweepState struct {
	Sweep
	database
	plan    *grid.Plan
	summary Summary

	storedNotes      []string
	gradientFaults   []store.GradientFault
	nondeterministic map[*grid.Problem]bool
	hasSharedRuns    map[*grid.Problem]bool // earlier commands stored runs while it seemed deterministic
	onCommit         func(*store.Entry)     // optional
	isSerial         bool                   // copies of an objective must not run at once
	isRemote         bool                   // other machines will execute the runs

	startTime     time.Time // of the budget
	finishedCount atomic.Int64
}

func newSweepState(sweep Sweep, plan *grid.Plan) *sweepState {
	s := &sweepState{Sweep: sweep, path: sweep.DB, note: sweep.Note, plan: plan, nondeterministic: map[*grid.Problem]bool{}, hasSharedRuns: map[*grid.Problem]bool{}}
	for _, note := range slices.Concat(plan.ExclusionNotes, plan.Notes) {
		s.storeNotef("%s", note)
	}
	return s
}

// beginSweep invalidates stale runs, then completes and registers s.summary.Sweep.
func (s *sweepState) beginSweep(ctx context.Context, db *store.Reader) error {
	if err := s.invalidateStaleProblems(ctx, db); err != nil {
		return err
	}
	sweep := &s.summary.Sweep
	sweep.Name, sweep.Grid, sweep.GridPath, sweep.Overrides = s.plan.Name, s.maskSecrets(s.Grid), s.GridFile, s.maskEach(s.Set)
	sweep.Arguments = s.maskEach(s.Arguments)
	sweep.Notes, sweep.Version = s.maskEach(s.storedNotes), version.String()
	rows := make([]*record.Problem, len(s.plan.Problems))
	for i, problem := range s.plan.Problems {
		if rows[i] = problem.Row; s.isRemote { // without checks, it must not complete a stored row
			rows[i] = new(*problem.Row)
			rows[i].Revision = ""
		}
	}
	return s.writer.BeginSweep(ctx, sweep, rows, s.gradientFaults)
}

// maskSecrets masks the secrets in a text, including any that the plan has as an argument or an option.
func (s *sweepState) maskSecrets(text string) string {
	return redact.MaskText(text, s.plan.ListSensitiveArguments()...)
}

func (s *sweepState) maskEach(texts []string) (masked []string) {
	for _, text := range texts {
		masked = append(masked, s.maskSecrets(text))
	}
	return masked
}

// endSweep stores the status that follows from runErr, and returns runErr or a later error.
func (s *sweepState) endSweep(ctx context.Context, runErr error, isPartial bool) error {
	status := store.Finished
	switch {
	case runErr != nil && ctx.Err() != nil:
		status = store.Interrupted
	case runErr != nil:
		status = store.Failed
	case isPartial:
		status = store.Partial
	}
	graceContext, cancel := withGracePeriod(ctx)
	defer cancel()
	err := cmp.Or(runErr, s.writer.SetStatus(graceContext, &s.summary.Sweep, status))
	if err == nil {
		s.deleteUnusedTraces(ctx)
	}
	return err
}

// withGracePeriod returns a context that ends shortly after ctx, to leave time to commit finished runs.
func withGracePeriod(ctx context.Context) (context.Context, context.CancelFunc) {
	const gracePeriod = 5 * time.Second
	extended, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(gracePeriod, cancel) })
	return extended, func() { stop(); cancel() }
}

// storeNotef keeps a note for the sweep's row. Only the first few are also reported.
func (s *sweepState) storeNotef(format string, args ...any) {
	const maxReportedCount = 20
	if s.storedNotes = append(s.storedNotes, fmt.Sprintf(format, args...)); len(s.storedNotes) <= maxReportedCount {
		s.notef(format, args...)
	} else if len(s.storedNotes) == maxReportedCount+1 {
		s.notef("further notes are in the notes column of the sweeps view")
	}
}
