// Package experiment runs a grid of line-search settings and records the result.
//
// A program fills in a Sweep, calls Run, and reads the database through package store.
package experiment

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"github.com/stepsweep/stepsweep/experiment/grid"
	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/problems/dataset"
	"github.com/stepsweep/stepsweep/solver/linesearch"
)

// DefaultDB is the database of a Sweep that names none.
const DefaultDB = "results.db"

// MaxWorkers limits the workers of one sweep.
const MaxWorkers = 4096

// A Sweep specifies what to run and where to record it. It needs only Grid or GridFile.
type Sweep struct {
	Grid     string   // the grid's text; if empty, it is read from GridFile
	GridFile string   // paths in the grid are relative to its directory
	Set      []string // KEY=VALUE overrides
	DB       string   // default DefaultDB

	// Functions are the program's own objectives. A grid's problem key may name them, and
	// without that key it runs them all.
	Functions []Function
	// Searches are the program's own line searches, which a grid's search key may name.
	Searches []linesearch.Rule
	// Version identifies the code of Functions and Searches: stored runs are reused only while it
	// stays the same. By default it is a hash of the running program.
	Version string

	Workers int  // default: all cores
	Rerun   bool // recompute stored runs, at least as deeply as they are stored
	// RetryTimeouts recomputes the stored runs that ended in a timeout.
	RetryTimeouts bool
	// Budget, if set, stops the sweep early. The cells are then executed in a balanced order.
	Budget Budget
	// Parent, if set, replaces the cells of the grid with stored runs, to which Set applies.
	Parent *Parent
	// Arguments is the command line that resumes the sweep, to store with it.
	Arguments []string
	Shard     Shard // default: the whole grid
	// Only, if set, restricts the sweep to the cells that ReserveSweep found missing from another database.
	Only *PendingCells

	// Progress and Note, if set, receive the count of finished runs and the notes for the user.
	// They are never called at the same time.
	Progress func(done, total int64)
	Note     func(string)
}

func (s *Sweep) getDatabasePath() string { return cmp.Or(s.DB, DefaultDB) }

// BuildPlan reads and validates the grid. It writes nothing. The caller must close the plan.
func (s *Sweep) BuildPlan(ctx context.Context) (*grid.Plan, error) { return s.readPlan(ctx, false) }

// BuildSpace is BuildPlan for a grid that is searched rather than expanded: it has no limit on its cells.
func (s *Sweep) BuildSpace(ctx context.Context) (*grid.Plan, error) { return s.readPlan(ctx, true) }

func (s *Sweep) readPlan(ctx context.Context, isSearchSpace bool) (*grid.Plan, error) {
	if s.Workers < 0 || s.Workers > MaxWorkers {
		return nil, input.Errorf("workers is %d, but must be from 1 to %d", s.Workers, MaxWorkers)
	}
	if s.Grid == "" && s.GridFile != "" {
		text, err := dataset.ReadText(s.GridFile)
		if err != nil {
			return nil, input.Errorf("%w", err)
		}
		s.Grid = string(text)
	}
	source := grid.Source{
		Path: s.GridFile, Text: s.Grid, Directory: filepath.Dir(s.GridFile), Overrides: s.Set, Searches: s.Searches,
		IsSearchSpace: isSearchSpace,
	}
	if err := s.addGoCode(&source); err != nil {
		return nil, err
	}
	if s.Parent != nil {
		return s.buildChildPlan(ctx, source)
	}
	return readGrid(ctx, source)
}

// readGrid returns as soon as ctx ends: large data or overlapping blocks can take minutes to read.
func readGrid(ctx context.Context, source grid.Source) (*grid.Plan, error) {
	var plan *grid.Plan
	done := make(chan error)
	go func() {
		var err error
		plan, err = grid.Read(ctx, source)
		select {
		case done <- err:
		case <-ctx.Done():
			if err == nil {
				plan.Close()
			}
		}
	}()
	select {
	case err := <-done:
		return plan, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *Sweep) addGoCode(source *grid.Source) (err error) {
	if source.Version = s.Version; s.Version == "" && len(s.Functions)+len(s.Searches) > 0 {
		if source.Version, err = hashExecutable(); err != nil {
			return input.Errorf("cannot read the running program to identify its code (%w); set Sweep.Version", err)
		}
	}
	for i, f := range s.Functions {
		if slices.ContainsFunc(s.Functions[:i], func(other Function) bool { return other.Name == f.Name }) {
			return input.Errorf("two Functions are called %q; rename one", f.Name)
		}
		p, err := f.buildProblem(source.Version)
		if err != nil {
			return err
		}
		source.Problems = append(source.Problems, p)
	}
	rules := slices.Concat(linesearch.Rules, s.Searches)
	for i, rule := range rules {
		if rule.Name == "" || slices.ContainsFunc(rules[:i], func(r linesearch.Rule) bool { return r.Name == rule.Name }) {
			return input.Errorf("a search is called %q; give it a name that no other has", rule.Name)
		}
	}
	return nil
}
