// Package tuning searches a grid's settings without expanding it, and validates the winner on new starts.
package tuning

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/stepsweep/stepsweep/analysis/race"
	"github.com/stepsweep/stepsweep/experiment"
	"github.com/stepsweep/stepsweep/experiment/executor"
	"github.com/stepsweep/stepsweep/experiment/grid"
	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/internal/numeric"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/tuning/search"
	"github.com/stepsweep/stepsweep/tuning/space"
)

const (
	// validationFraction is the part of a budget that the search leaves to the validation.
	validationFraction = 0.25
	// defaultCutoff prices a failure if the grid has no max_evals: two evaluations for each of 1,000 steps.
	defaultCutoff = 2000
)

// Options configures a tune.
type Options struct {
	Budget          experiment.Budget // of the search and the validation together
	Seed            uint64
	ValidationCount int              // new starts; 0 skips the validation
	SaveInterval    time.Duration    // minimum time between saves of the race; 0 saves before every batch
	ReportProgress  func(*race.Race) // optional; called after each save but the last
}

type tuner struct {
	Options
	space          *space.Space
	session        *experiment.Session
	search         *search.Search
	defaultSetting *record.Setting
	hasScript      bool // some problem is a script
	cutoff         int
	searchBudget   int64                       // 0 for none
	references     map[int]*reference          // by instance
	chargedRuns    map[[2]string]search.Result // by the keys of start and setting
	startTime      time.Time
	race           race.Race
	lastSaveTime   time.Time
}

// Tune records its runs as a sweep of kind tune. It reuses stored runs but charges them to the
// budget, so the result depends only on the grid, the seed and a budget of evaluations.
func Tune(ctx context.Context, sweep experiment.Sweep, options Options) (*race.Race, experiment.Summary, error) {
	startTime := time.Now()
	plan, err := sweep.BuildSpace(ctx)
	if err != nil {
		return nil, experiment.Summary{}, err
	}
	defer plan.Close()
	t := &tuner{Options: options, references: map[int]*reference{}, chargedRuns: map[[2]string]search.Result{}, startTime: startTime, lastSaveTime: startTime}
	t.hasScript = slices.ContainsFunc(plan.Problems, func(p *grid.Problem) bool { return p.ScriptSetting != nil })
	if t.space, err = space.New(plan.ListSpaces()); err == nil {
		err = t.prepareSearch(sweep.Note)
	}
	if err == nil {
		t.session, err = experiment.OpenSession(ctx, sweep, plan, fmt.Sprint(options.Seed, options.Budget, options.ValidationCount))
	}
	if err != nil {
		return nil, experiment.Summary{}, err
	}
	searchFraction := 1.0
	if options.ValidationCount > 0 {
		searchFraction -= validationFraction
	}
	if err = t.runUntilDeadline(ctx, searchFraction, t.runSearch); err == nil {
		t.race.StopReason = cmp.Or(t.race.StopReason, race.Budget)
		err = t.runUntilDeadline(ctx, 1, t.runValidation)
	}
	summary, err := t.session.Close(ctx, cmp.Or(err, t.saveRace(ctx)))
	return &t.race, summary, err
}

func (t *tuner) prepareSearch(note func(string)) (err error) {
	if t.defaultSetting, err = t.space.BuildSetting(nil); err != nil {
		return input.Errorf("the grid has no valid default setting: %w; give c2 a value above c1", err)
	}
	if len(t.space.Keys) == 0 {
		return input.Errorf("there is nothing to tune; give some parameter or option several values, as in options = { lr = [0.1, 1] }")
	}
	if t.space.HasDefaultAxes && note != nil {
		note("the grid has no axis, so the search covers " + strings.Join(t.space.Keys, ", "))
		if count := len(t.space.AddedInstances); count > 0 {
			note("the search adds " + numeric.FormatCount(count, "start") + " like the grid's, so that the winner does not depend on one")
		}
	}
	t.searchBudget = t.Budget.Evaluations
	if t.ValidationCount > 0 {
		t.searchBudget -= int64(validationFraction * float64(t.searchBudget))
	}
	t.cutoff = cmp.Or(int(t.defaultSetting.GetNumber(record.ParameterMaxEvals)), max(defaultCutoff, 2*int(t.defaultSetting.GetNumber(record.ParameterMaxSteps))))
	t.race = race.Race{Verdict: race.Unvalidated, Keys: t.space.Keys, Default: listValues(t.defaultSetting)}
	if t.search, err = search.New(t.space.BuildSearchSpace(), search.Options{Seed: t.Seed, Cutoff: t.cutoff, Budget: t.searchBudget}); err != nil {
		return input.Errorf("%w in a sample of the grid; check that c1 < c2, and that each method can run on every problem", err)
	}
	return nil
}

// runUntilDeadline cancels stage, without an error, when fraction of a time budget has elapsed.
func (t *tuner) runUntilDeadline(ctx context.Context, fraction float64, stage func(context.Context) error) error {
	if t.Budget.Duration == 0 {
		return stage(ctx)
	}
	stageCtx, cancel := context.WithDeadline(ctx, t.startTime.Add(time.Duration(fraction*float64(t.Budget.Duration))))
	defer cancel()
	if err := stage(stageCtx); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return ctx.Err()
}

func (t *tuner) runSearch(ctx context.Context) error {
	if err := t.moderateStarts(ctx, t.space.AddedInstances); err != nil {
		return err
	}
	for requests := t.search.RequestBatch(); len(requests) > 0; requests = t.search.RequestBatch() {
		batch := make([]experiment.Request, len(requests))
		for i, request := range requests {
			job, err := t.space.NewJob(request.Indices, t.space.GetInstance(request.Instance))
			if err != nil {
				return err
			}
			batch[i] = experiment.Request{Job: job, EvalLimit: request.Limit}
		}
		runs, err := t.executeBatch(ctx, batch)
		if err == nil && !t.hasOneConvergenceTest() {
			err = t.checkAccuracy(ctx, requests, runs)
		}
		if err != nil {
			return err
		}
		results := make([]search.Result, len(runs))
		for i, run := range runs {
			if results[i] = run.Result; run.isReused {
				t.search.ChargeEvaluations(-run.Evaluations)
			}
		}
		t.search.ReportBatch(results)
		t.race.SearchEvaluations = t.race.Evaluations
	}
	if !t.search.IsBudgetSpent() {
		if t.race.StopReason = race.NoGain; len(t.search.ListIncumbents()) == 0 && !t.hasDefaultConverged() {
			t.race.StopReason = race.NoConvergence
		}
	}
	return nil
}

// runValidation runs the winner and the default on one new start after another, until the budget ends.
func (t *tuner) runValidation(ctx context.Context) error {
	const maxBatchPairCount = 4
	incumbents := t.search.ListIncumbents()
	if len(incumbents) == 0 {
		return nil
	}
	winner := incumbents[len(incumbents)-1].Indices
	if setting, _ := t.space.BuildSetting(winner); setting.Key == t.defaultSetting.Key {
		t.race.Verdict = race.KeepDefault
		return nil
	}
	var pairs []resultPair
	instances := t.space.ListHeldOutInstances(t.ValidationCount, t.Seed)
	if err := t.moderateStarts(ctx, instances); err != nil {
		return err
	}
	for len(instances) > 0 {
		pairCount, limit := min(maxBatchPairCount, len(instances)), 0
		if t.Budget.Evaluations > 0 {
			if pairCount, limit = 1, int((t.Budget.Evaluations-t.race.Evaluations)/2); limit == 0 {
				return nil
			}
		}
		var batch []experiment.Request
		for _, instance := range instances[:pairCount] {
			for _, indices := range [][]int{winner, nil} {
				job, err := t.space.NewJob(indices, instance)
				if err != nil {
					return err
				}
				batch = append(batch, experiment.Request{Job: job, EvalLimit: limit})
			}
		}
		runs, err := t.executeBatch(ctx, batch)
		if err != nil || runs[0].Capped || runs[1].Capped {
			return err
		}
		for ; len(runs) > 0; runs, instances = runs[2:], instances[1:] {
			pairs = append(pairs, resultPair(runs))
		}
		t.race.Validation, t.race.Verdict = judgePairs(pairs, t.cutoff, t.getResolution(), t.defaultSetting.GetNumber(record.ParameterNoise))
	}
	return nil
}

// executeBatch executes requests and charges them to the race.
func (t *tuner) executeBatch(ctx context.Context, batch []experiment.Request) ([]runResult, error) {
	if time.Since(t.lastSaveTime) >= t.SaveInterval {
		if err := t.saveRace(ctx); err != nil {
			return nil, err
		}
		if t.lastSaveTime = time.Now(); t.ReportProgress != nil {
			t.ReportProgress(&t.race)
		}
	}
	for i, request := range batch {
		// A run that reaches its own max_evals has failed, and is not capped.
		if maxEvals := int(request.Job.Setting.GetNumber(record.ParameterMaxEvals)); 0 < maxEvals && maxEvals <= request.EvalLimit {
			batch[i].EvalLimit = 0
		}
	}
	results, err := t.session.ExecuteJobs(ctx, batch)
	if err = cmp.Or(ctx.Err(), err); err != nil {
		return nil, err
	}
	runs := make([]runResult, len(results))
	for i, result := range results {
		runs[i] = runResult{Result: t.scoreResult(batch[i].Job, &result.Result, batch[i].EvalLimit), fStart: result.FStart}
		t.chargeRun(batch[i].Job, &runs[i])
	}
	return runs, nil
}

// chargeRun adds a run to the totals of the race. It adds nothing if the tune already has that
// run, either complete or with a limit as high. A complete run replaces the result in run.
func (t *tuner) chargeRun(job *executor.Job, run *runResult) {
	key := [2]string{job.Start.Key, job.Setting.Key}
	earlier, isRepeat := t.chargedRuns[key]
	switch {
	case !isRepeat:
		t.race.RunCount++
	case !earlier.Capped:
		run.Result, run.isReused = earlier, true
		return
	case run.Capped && run.Evaluations <= earlier.Evaluations:
		return
	default:
		t.race.CappedCount--
		t.race.RepeatedEvaluations += int64(earlier.Evaluations)
	}
	if t.chargedRuns[key] = run.Result; run.Capped {
		t.race.CappedCount++
	}
	t.race.Evaluations += int64(run.Evaluations)
}

// scoreResult gives the same result for a stored run that exceeds limit as for one stopped at it.
// The cost weighs a Hessian as a ranking does.
func (t *tuner) scoreResult(job *executor.Job, result *record.Result, limit int) search.Result {
	evaluations := result.FEvals + result.GEvals
	if result.StopReason == record.StopCapped || 0 < limit && limit < evaluations {
		return search.Result{Evaluations: limit, Cost: float64(limit), Value: math.NaN(), Capped: true}
	}
	hessianWeight := job.Problem.Dim
	if job.Setting.GetWord(record.ParameterMethod) == "newton-cg" {
		hessianWeight = 1
	}
	// A gtol that means the same for all settings is the user's own criterion, even where f could fall further.
	_, hasGtol := job.Setting.GetValue(record.ParameterGtol)
	isAccurate := result.RemainingDecrease == 0 || hasGtol && t.hasOneConvergenceTest()
	value := result.FFinal
	if result.Outcome == record.Diverged || result.Outcome == record.Error || math.IsInf(value, 0) {
		value = math.NaN()
	}
	return search.Result{
		Value: value, Evaluations: evaluations, Cost: float64(max(1, evaluations+hessianWeight*result.HEvals)),
		Converged: result.Outcome == record.Converged && isAccurate,
	}
}

func (t *tuner) saveRace(ctx context.Context) error {
	t.updateRace()
	if t.Budget.Duration > 0 {
		t.race.BudgetFraction = min(1, float64(time.Since(t.startTime))/float64(t.Budget.Duration))
	} else if t.Budget.Evaluations > 0 {
		t.race.BudgetFraction = float64(t.race.Evaluations) / float64(t.Budget.Evaluations)
	}
	text, err := json.Marshal(t.race)
	if err != nil {
		return err
	}
	return t.session.SaveRace(ctx, string(text))
}
