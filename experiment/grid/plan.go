package grid

import (
	"fmt"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/stepsweep/stepsweep/record"
)

// A Plan is a grid that has been validated and counted. The caller must close it.
type Plan struct {
	Name           string
	Record         record.Depth
	Share          bool
	Problems       []*Problem
	RunCount       int64
	MaxRunBytes    int64    // an estimate of the memory of the largest run
	ExclusionNotes []string // how many cells are not runs, and why
	Notes          []string // on unused keys and on the problems

	blocks   []*block
	segments []*segment
	solvers  *solverPool
}

// Close releases the processes that the plan's solvers started.
func (p *Plan) Close() { p.solvers.closeSolvers() }

// HasExternalSolver reports whether any run starts a solver in another process.
func (p *Plan) HasExternalSolver() bool {
	return slices.ContainsFunc(p.solvers.instances, func(s *solverInstance) bool { return s.definition.IsProgram() })
}

// HasTimeout reports whether any run has a timeout.
func (p *Plan) HasTimeout() bool {
	return slices.ContainsFunc(p.blocks, func(b *block) bool { return b.values[record.ParameterTimeout] != nil })
}

// setBranches gives b the branches of axes.
func (p *Plan) setBranches(b *block, axes *settingAxes) {
	var notes []string
	b.branches, notes = axes.buildBranches()
	for _, note := range notes {
		p.ExclusionNotes = append(p.ExclusionNotes, "cells left out: "+note)
	}
	for _, branch := range b.branches {
		branch.block = b
	}
}

func (p *Plan) addBlock(b *block) { b.index, p.blocks = len(p.blocks), append(p.blocks, b) }

// addSegment adds the cells of one problem in b. It also returns an error if a setting of b cannot
// run on the problem.
func (p *Plan) addSegment(b *block, problem *Problem, starts *pointSet) error {
	s := &segment{block: b, problem: problem, starts: starts}
	b.segments, problem.segments, p.segments = append(b.segments, s), append(problem.segments, s), append(p.segments, s)
	for _, branch := range b.branches {
		byteCount, err := branch.solver.CheckProblem(&branch.largest, problem.Problem)
		if err != nil {
			return err
		}
		p.MaxRunBytes = max(p.MaxRunBytes, byteCount)
	}
	return nil
}

// removeDuplicates keeps the first occurrence of each item, in place.
func removeDuplicates[T comparable](items []T) []T {
	return removeDuplicatesBy(items, func(item T) T { return item })
}

func removeDuplicatesBy[T any, K comparable](items []T, getKey func(T) K) []T {
	seen := make(map[K]bool, len(items))
	return slices.DeleteFunc(items, func(item T) bool {
		key := getKey(item)
		isDuplicate := seen[key]
		seen[key] = true
		return isDuplicate
	})
}

// ComputeFingerprint returns a hash that is equal for plans with the same name and the same cells
// in the same order.
func (p *Plan) ComputeFingerprint() []byte {
	hash := xxh3.New()
	fmt.Fprintf(hash, "%q", p.Name)
	var buffer []byte
	for _, b := range p.blocks {
		fmt.Fprintf(hash, "block %d %d", len(b.branches), len(b.problems))
		for _, branch := range b.branches {
			buffer = append(buffer[:0], branch.first.Key...)
			for _, id := range branch.varying {
				buffer = fmt.Appendf(buffer, "%v %d ", id, len(branch.axes[id]))
				for _, value := range branch.axes[id] {
					buffer = record.AppendNumbers(buffer, value.Number)
				}
			}
			hash.Write(buffer)
		}
		if p.RunCount == 0 { // the branches of a search space lack the options
			fmt.Fprint(hash, b.options)
		}
	}
	for _, s := range p.segments {
		fmt.Fprintf(hash, "%d %q %q %d", s.block.index, s.problem.Row.Key, s.starts.key, s.parentRunID)
	}
	sum := hash.Sum128().Bytes()
	return sum[:]
}

// GetTimeout returns the longest timeout of the problem's runs, or 0 if any run has none.
func (p *Problem) GetTimeout() time.Duration {
	maxSeconds := 0.0
	for _, s := range p.segments {
		for _, b := range s.block.branches {
			seconds := b.largest.GetNumber(record.ParameterTimeout)
			if seconds == 0 {
				return 0
			}
			maxSeconds = max(maxSeconds, seconds)
		}
	}
	return time.Duration(maxSeconds * float64(time.Second))
}
