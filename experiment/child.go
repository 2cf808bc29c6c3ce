package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/stepsweep/stepsweep/experiment/grid"
	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/store"
)

// A Parent selects the stored runs of which a child sweep executes variants.
type Parent struct {
	Sweep  store.Sweep
	RunIDs []int64
	// RunPrograms allows the programs that the database names to start. Those that the grid names always may.
	RunPrograms bool
}

// buildChildPlan applies the overrides of source to each parent run. The grid of source, if it has
// one, provides the problems and solvers.
func (s *Sweep) buildChildPlan(ctx context.Context, source grid.Source) (_ *grid.Plan, err error) {
	if s.Shard != (Shard{}) {
		return nil, input.Errorf("a child sweep cannot be sharded, since a shard's database lacks the parent runs")
	}
	parent := s.Parent.Sweep
	var trusted *grid.Plan
	if source.Text != "" || len(source.Problems) > 0 {
		own := source
		own.Overrides, own.IsSearchSpace = nil, true
		// A grid that the parent completed with -set may be invalid by itself.
		if trusted, err = readGrid(ctx, own); err != nil && (len(parent.Overrides) == 0 || ctx.Err() != nil) {
			return nil, err
		}
	}
	rebuilder := grid.NewRebuilder(trusted, s.Parent.RunPrograms)
	defer func() {
		if errors.Is(err, ErrProgram) {
			err = fmt.Errorf("%w; give the grid that names it with -grid, or allow it with -run-programs", err)
		}
		if err != nil {
			rebuilder.Close()
		}
	}()
	source.Text, s.Grid = parent.Grid, cmp.Or(s.Grid, parent.Grid)
	derivation, err := rebuilder.NewDerivation(source, parent.Overrides)
	if err != nil {
		return nil, err
	}
	db, err := store.Open(ctx, s.getDatabasePath())
	if err != nil {
		return nil, err
	}
	defer db.Close()
	for _, runID := range s.Parent.RunIDs {
		spec, _, err := db.LoadRun(ctx, runID)
		if err != nil {
			return nil, err
		}
		if err := derivation.AddParent(ctx, runID, spec); err != nil {
			return nil, input.Errorf("run %d: %w", runID, err)
		}
	}
	// With the parent's name, repeating `-from NAME` would select the child.
	return derivation.FinishPlan(parent.Name + "-child")
}
