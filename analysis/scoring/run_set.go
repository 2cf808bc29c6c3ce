// Package scoring holds what ranking and comparison share: the test for a solved run, settings
// stored by column, and bootstrap intervals.
package scoring

import (
	"context"
	"fmt"
	"math"

	"github.com/stepsweep/stepsweep/analysis/internal/collection"
	"github.com/stepsweep/stepsweep/store"
)

// A Run holds what scoring needs of one run. Setting, Start and Instance are indexes.
type Run struct {
	Setting, Start, Instance    int32
	GradNorm                    float32
	Stationary, Stalled, Solved bool
	Capped                      bool // a tuner stopped it, so it is neither solved nor a failure
	Cost                        int64
	FStart, F                   float64 // F is NaN unless it is a finite, valid result
}

// ComputeHash hashes the run's result, and none of its indexes.
func (r *Run) ComputeHash() uint64 {
	return MixHash(MixHash(math.Float64bits(r.FStart), math.Float64bits(r.F)), uint64(r.Cost)) + uint64(collection.BoolToInt(r.Stationary))
}

// A RunSet holds runs that are scored against each other.
type RunSet struct {
	Runs                 []Run
	SettingIDs, StartIDs idIndexer
	ProblemByStart       []*store.ProblemSummary
	Problems             map[int64]*store.ProblemSummary // those with a run, by problem_id

	// HessianWeight is the cost of a Hessian or Jacobian; 0 for dim. NewScanner reads it.
	HessianWeight int

	storedProblems map[int64]*store.ProblemSummary
}

// NewRunSet returns an empty set.
func NewRunSet(ctx context.Context, db *store.Reader) (*RunSet, error) {
	problems, err := db.ReadProblemSummaries(ctx)
	s := &RunSet{Problems: map[int64]*store.ProblemSummary{}, storedProblems: problems}
	s.SettingIDs.pages, s.StartIDs.pages = map[int64]*[pageSize]int32{}, map[int64]*[pageSize]int32{}
	return s, err
}

// NewScanner returns a scanner that adds runs to the set.
func (s *RunSet) NewScanner() store.RunScanner {
	return store.NewEndingScanner(s.HessianWeight, func(e *store.RunEnding) {
		run := Run{Setting: s.SettingIDs.getIndex(e.SettingID), Start: s.StartIDs.getIndex(e.StartID),
			Stationary: e.Stationary, Stalled: e.Stalled, Capped: e.Capped,
			GradNorm: float32(e.GradNorm), Cost: e.Cost, FStart: e.FStart, F: e.FFinal}
		if int(run.Start) == len(s.ProblemByStart) {
			if s.storedProblems[e.ProblemID] == nil { // a running sweep added it after NewRunSet
				s.storedProblems[e.ProblemID] = &store.ProblemSummary{Name: fmt.Sprint("problem ", e.ProblemID), Minimum: math.NaN()}
			}
			s.Problems[e.ProblemID] = s.storedProblems[e.ProblemID]
			s.ProblemByStart = appendDoubling(s.ProblemByStart, s.Problems[e.ProblemID])
		}
		s.Runs = appendDoubling(s.Runs, run)
	})
}

// A FixedLog is a natural logarithm in fixed point, so that a sum does not depend on its order.
type FixedLog int64

const logUnit = 1 << 30

// ToFixedLog returns the logarithm of x.
func ToFixedLog(x float64) FixedLog { return FixedLog(math.Round(math.Log(x) * logUnit)) }

// ComputeGeometricMean returns the geometric mean of the count numbers whose logarithms were summed; NaN for none.
func (l FixedLog) ComputeGeometricMean(count int64) float64 {
	return math.Exp(float64(l) / logUnit / float64(count))
}
