// Package search finds the setting with the lowest geometric mean cost over a set of instances,
// with as few evaluations as it can. It executes nothing: the caller alternates between
// Search.RequestBatch and Search.ReportBatch. The requests depend only on the space, the options
// and the results reported so far.
//
// A Gaussian process models the log cost of every run. The leader is the setting with the lowest
// posterior mean, and each run goes to it or to the setting with the highest expected improvement.
package search

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
)

// FailureFactor is the cost of a run that did not converge, in units of Options.Cutoff.
const FailureFactor = 10

const (
	// Early runs are sequential, because each changes the next most. The batch size then grows by
	// one after every runsPerBatchSlot runs.
	runsPerBatchSlot, maxBatchSize = 25, 8

	// The search stops after maxStagnantRunCount runs, plus as many as preceded them, without a new incumbent.
	maxStagnantRunCount = 300
	maxFailureCount     = 120 // runs before the first that converges
	maxRunCount         = 3000
)

// A Point is a setting as the search sees it.
type Point struct {
	Key      string    // equal for index vectors that denote one setting
	Features []float64 // the log costs of two settings correlate by exp(−L1 distance)
	Prior    float64   // expected log cost, up to a constant
}

// A Space is a product of axes. It is sampled, never enumerated.
type Space struct {
	AxisSizes []int
	// ResolvePoint returns false if indices, one for each axis, denote no valid setting.
	ResolvePoint  func(indices []int) (Point, bool)
	InstanceCount int
	// PriorityCount is the number of instances, from index 0, that are used before the others.
	PriorityCount int
}

// Options configures a Search.
type Options struct {
	Seed   uint64
	Cutoff int   // the nominal limit of a run's cost; at least 1
	Budget int64 // limit of the evaluations of all runs; 0 for none
}

// A Request asks for the run of one setting on one instance.
type Request struct {
	Indices  []int
	Instance int
	Limit    int // the run is capped if it needs more evaluations; 0 for none
}

// A Result answers a Request.
type Result struct {
	Evaluations       int     // charged to the budget; at most the request's Limit
	Cost              float64 // the positive quantity to minimize; a lower bound if Capped
	Value             float64 // the final f; see Search.LimitValue
	Converged, Capped bool
}

// A Search is the state of one search. It is not safe for concurrent use.
type Search struct {
	space       Space
	options     Options
	random      *rand.Rand
	model       model
	knownKeys   map[string]bool
	instances   []int           // those that have a run
	valueLimits map[int]float64 // by instance

	leader      *candidate
	successions []succession
	batch       []*observation

	runCount, nextFitRunCount int
	evaluationCount           int64
}

// A succession records when a candidate became the incumbent, which is the answer so far.
type succession struct {
	incumbent       *candidate
	evaluationCount int64
	runCount        int
}

// ErrNoSetting means that a sample of the space had no valid setting.
var ErrNoSetting = errors.New("no valid setting was found")

// New returns a search that has made no request, or ErrNoSetting.
func New(space Space, options Options) (*Search, error) {
	s := &Search{
		space: space, options: options, random: rand.New(rand.NewPCG(options.Seed, 0)), knownKeys: map[string]bool{}, valueLimits: map[int]float64{},
		model: model{instanceCount: space.InstanceCount, cutoff: float64(options.Cutoff), interactionDeviation: interactionMedian, lowestCosts: map[int]float64{}},
	}
	if s.fillPool(); len(s.model.candidates) == 0 {
		return nil, ErrNoSetting
	}
	s.updateLeader()
	s.trimPool()
	return s, nil
}

// RequestBatch returns runs that may execute concurrently, or none if the search has ended.
func (s *Search) RequestBatch() (requests []Request) {
	runLimit := maxFailureCount
	if len(s.successions) > 0 {
		runLimit = min(maxRunCount, maxStagnantRunCount+2*s.successions[len(s.successions)-1].runCount)
	}
	s.batch = s.batch[:0]
	remaining := s.options.Budget - s.evaluationCount
	for len(requests) < min(maxBatchSize, 1+s.runCount/runsPerBatchSlot, runLimit-s.runCount) && (s.options.Budget == 0 || remaining > 0) {
		c, instance := s.selectRun()
		if c == nil {
			break
		}
		limit := s.computeLimit(c, instance)
		if s.options.Budget > 0 && (limit == 0 || int64(limit) > remaining) {
			if len(requests) > 0 {
				break
			}
			limit = int(remaining)
		}
		remaining -= int64(limit)
		if c.runs[instance] == nil {
			c.runs[instance] = &observation{candidate: c, instance: instance}
			s.model.addObservation(c.runs[instance])
		}
		c.runs[instance].isPending = true
		s.batch, requests = append(s.batch, c.runs[instance]), append(requests, Request{c.indices, instance, limit})
	}
	return requests
}

// ReportBatch takes the results of the last batch, in the order of its requests.
func (s *Search) ReportBatch(results []Result) {
	for i, o := range s.batch {
		o.Result, o.isPending = results[i], false
		s.runCount, s.evaluationCount = s.runCount+1, s.evaluationCount+int64(o.Evaluations)
	}
	s.classifyRuns()
	if s.runCount >= s.nextFitRunCount {
		s.nextFitRunCount = s.runCount*3/2 + 8
		s.model.fitInteraction()
	}
	s.model.updateMeans()
	s.compactModel()
	s.updateLeader()
	s.updateIncumbent()
	for _, o := range s.batch {
		s.extendPool(s.leader, o.candidate)
	}
	s.trimPool()
}

// LimitValue makes every run on instance whose Value exceeds limit a failure, from the next report on.
func (s *Search) LimitValue(instance int, limit float64) { s.valueLimits[instance] = limit }

// ChargeEvaluations deducts from the budget the evaluations of a run that the search did not request.
// A negative count refunds those of a requested run that was already charged.
func (s *Search) ChargeEvaluations(count int) { s.evaluationCount += int64(count) }

// classifyRuns applies the value limits, and finds the candidates and instances with a converged run.
func (s *Search) classifyRuns() {
	clear(s.model.lowestCosts)
	for _, c := range s.model.candidates {
		c.hasConverged = false
	}
	for _, o := range s.model.observations {
		if limit, isLimited := s.valueLimits[o.instance]; isLimited && o.Value > limit {
			o.Converged = false
		}
		if lowest, isSolved := s.model.lowestCosts[o.instance]; o.Converged && (!isSolved || o.Cost < lowest) {
			s.model.lowestCosts[o.instance] = o.Cost
		}
		o.candidate.hasConverged = o.candidate.hasConverged || o.Converged
	}
	if len(s.model.lowestCosts) == 0 {
		s.successions = nil
	}
}

func (s *Search) getIncumbent() *candidate {
	if len(s.successions) == 0 {
		return nil
	}
	return s.successions[len(s.successions)-1].incumbent
}

// An Estimate is what the search now knows of a setting.
type Estimate struct {
	Indices                            []int
	Cost                               float64 // geometric mean over all instances
	RunCount, FailedCount, CappedCount int
	Evaluations                        int64 // of the search when the setting became the incumbent, if it did
}

func (c *candidate) buildEstimate() Estimate {
	estimate := Estimate{Indices: c.indices, Cost: math.Exp(c.mean)}
	for _, o := range c.runs {
		switch {
		case o.Cost == 0: // never reported
			continue
		case o.Capped:
			estimate.CappedCount++
		case !o.Converged:
			estimate.FailedCount++
		}
		estimate.RunCount++
	}
	return estimate
}

// ListIncumbents returns each setting that was the answer at some time, in order. It is empty
// until a run has converged.
func (s *Search) ListIncumbents() (estimates []Estimate) {
	for _, succession := range s.successions {
		estimate := succession.incumbent.buildEstimate()
		estimate.Evaluations = succession.evaluationCount
		estimates = append(estimates, estimate)
	}
	return estimates
}

// ListContenders returns the incumbent and then the best other settings that converged, count at most.
func (s *Search) ListContenders(count int) (estimates []Estimate) {
	if s.getIncumbent() == nil {
		return nil
	}
	estimates = append(estimates, s.getIncumbent().buildEstimate())
	for _, c := range slices.SortedStableFunc(slices.Values(s.model.candidates), compareMeans) {
		if c.hasConverged && c != s.getIncumbent() && len(estimates) < count {
			estimates = append(estimates, c.buildEstimate())
		}
	}
	return estimates
}

// CountTriedSettings returns the number of settings that have a run.
func (s *Search) CountTriedSettings() int { return s.model.triedCount }

// CountTriedInstances returns the number of instances that have a run.
func (s *Search) CountTriedInstances() int { return len(s.instances) }

// IsBudgetSpent reports whether the reported runs have used all of Options.Budget.
func (s *Search) IsBudgetSpent() bool {
	return s.options.Budget > 0 && s.evaluationCount >= s.options.Budget
}
