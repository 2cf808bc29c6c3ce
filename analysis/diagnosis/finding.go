package diagnosis

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/stepsweep/stepsweep/analysis/health"
	"github.com/stepsweep/stepsweep/analysis/internal/collection"
	"github.com/stepsweep/stepsweep/store"
)

// A Finding is the flagged runs that have one cause and get one remedy.
type Finding struct {
	Cause
	health.RunCounts
	Solver   string // empty if the cause has no candidates, in which case the runs may have several
	Methods  []string
	Examples []int64 // a few run ids
	Evidence string  // of the first example
	// ConcernsRate is true if the cause is recognized by its rejections.
	ConcernsRate bool

	// Sweep holds the runs. It is the zero value if the selection has several sweeps and the
	// cause has no candidates. IsSplitBySweep is true if another sweep has a finding of this cause.
	Sweep          store.Sweep
	IsSplitBySweep bool
	// Filter is the SQL condition that separates the runs from other findings of the same cause
	// and sweep. It is empty if there are none.
	Filter string

	// Remedy is the first of Candidates, or only advice if that is a fallback, until verification replaces it.
	Remedy         Remedy
	Candidates     []Remedy
	FallbackAdvice string  // the advice if no candidate helps
	Sample         []int64 // run ids for verification; every prefix is spread over the runs

	key findingKey
}

const (
	maxExampleCount = 3
	maxSampleSize   = 128
)

// findingStats aggregates the runs of a finding.
type findingStats struct {
	health.RunCounts
	methods    []string
	examples   []int64 // the first run of each method
	lastID     int64
	sample     []int64 // the runs with the lowest hashes, in that order
	settingIDs map[int64]bool
}

// compareHashes orders run ids by their Fibonacci hashes, which spread consecutive ids evenly.
func compareHashes(a, b int64) int {
	const multiplier = 0x9e3779b97f4a7c15
	return cmp.Compare(uint64(a)*multiplier, uint64(b)*multiplier)
}

func (s *findingStats) addRun(r *runRecord, counts health.RunCounts) {
	s.AddCounts(counts)
	if !slices.Contains(s.methods, r.method) {
		s.methods, s.examples = append(s.methods, r.method), append(s.examples, r.id)
	}
	if s.lastID = r.id; rules[r.ruleIndex].candidates == nil {
		return
	}
	s.settingIDs[r.settingID] = true
	if len(s.sample) < maxSampleSize || compareHashes(r.id, s.sample[maxSampleSize-1]) < 0 {
		index, _ := slices.BinarySearchFunc(s.sample, r.id, compareHashes)
		s.sample = slices.Insert(s.sample[:min(len(s.sample), maxSampleSize-1)], index, r.id)
	}
}

// buildFinding formats the evidence of a finding and adapts the candidates of its rule.
func (a *Accumulator) buildFinding(ctx context.Context, db *store.Reader, d *Diagnosis, key findingKey, sweeps []store.Sweep) (Finding, error) {
	stats, rule := a.findings[key], &rules[key.ruleIndex]
	examples := slices.Compact(append(slices.Clone(stats.examples), stats.lastID))
	f := Finding{
		Cause: rule.Cause, RunCounts: stats.RunCounts, Solver: key.solver, Methods: slices.Sorted(slices.Values(stats.methods)),
		Examples: examples[:min(len(examples), maxExampleCount)], Sample: stats.sample, key: key,
		Remedy: Remedy{Advice: rule.advice}, FallbackAdvice: rule.advice, ConcernsRate: rule.concernsRate(),
	}
	if i := slices.IndexFunc(sweeps, func(s store.Sweep) bool { return s.ID == cmp.Or(key.sweepID, a.runs.Sweep) }); i >= 0 {
		f.Sweep = sweeps[i]
	}
	a.separateFromSiblings(&f)
	example, err := db.Run(ctx, f.Examples[0])
	if err != nil {
		return f, err
	}
	if f.Evidence = rule.formatEvidence(d.newDiagnosedRun(example)); rule.candidates == nil {
		return f, nil
	}
	in := &findingInputs{runCount: f.Runs}
	if in.ranges, err = db.ReadParameterRanges(ctx, slices.Collect(maps.Keys(stats.settingIDs))); err != nil {
		return f, err
	}
	const maxCoordinateCount = 1e6 // bounds the memory for the points of the runs
	sampleSize := min(len(f.Sample), int(1+maxCoordinateCount/max(1, example.Number("dim"))))
	for run, err := range db.Runs(ctx, store.SelectRunIDs(f.Sample[:sampleSize])) {
		if err != nil {
			return f, err
		}
		in.sample = append(in.sample, d.newDiagnosedRun(run))
	}
	spec, _, err := db.LoadRun(ctx, example.ID)
	if err != nil {
		return f, err
	}
	candidates := rule.candidates
	if rule.newtonCandidates != nil && slices.Contains(newtonTypeMethods, example.Method) {
		candidates = rule.newtonCandidates
	}
	f.Candidates = buildRemedies(candidates, in, spec.Setting, buildCommandPrefix(&f, db.Path(), a.runs.Where, a.band))
	slices.SortStableFunc(f.Candidates, func(x, y Remedy) int {
		return cmp.Compare(collection.BoolToInt(x.IsFallback), collection.BoolToInt(y.IsFallback))
	})
	if len(f.Candidates) > 0 && f.Candidates[0].IsFallback { // no evidence supports it yet
		f.Remedy.Status = Unverified
	} else if len(f.Candidates) > 0 {
		f.Remedy = f.Candidates[0]
	} else if f.Remedy.Advice == "" {
		f.Remedy.Advice = "This solver has no parameter that addresses it."
	}
	return f, nil
}

// separateFromSiblings sets Filter and IsSplitBySweep.
func (a *Accumulator) separateFromSiblings(f *Finding) {
	var hasOtherSolver, hasOtherMethod bool
	for other := range a.findings {
		switch {
		case other.ruleIndex != f.key.ruleIndex:
		case other.sweepID != f.key.sweepID:
			f.IsSplitBySweep = true
		case other.solver != f.key.solver:
			hasOtherSolver = true
		case other.methodGroup != f.key.methodGroup:
			hasOtherMethod = true
		}
	}
	var conditions []string
	if hasOtherSolver {
		conditions = append(conditions, store.BuildMatchSQL("solver", f.Solver))
	}
	if hasOtherMethod {
		conditions = append(conditions, store.BuildMatchSQL("method", f.Methods...))
	}
	f.Filter = strings.Join(conditions, " AND ")
}

// compareFindings orders by severity, then by failed runs, then by trials.
func compareFindings(a, b Finding) int {
	countFailed := func(f Finding) int64 {
		if f.Name == FalseConvergence {
			return f.Runs
		}
		return f.CountFailed()
	}
	return cmp.Or(cmp.Compare(b.Severity, a.Severity), cmp.Compare(countFailed(b), countFailed(a)), cmp.Compare(b.Trials, a.Trials),
		cmp.Compare(a.Examples[0], b.Examples[0]))
}
