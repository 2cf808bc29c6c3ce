package search

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// The hyperparameters of the model. Deviations are standard deviations of components of a run's log cost.
const (
	meanDeviation     = 10.0 // common to all runs
	instanceDeviation = 1.0  // common to the runs of one instance
	settingDeviation  = 0.33 // common to the runs of similar settings
	noiseDeviation    = 0.02 // of one run alone
	// The interaction is common to the runs of similar settings on one instance. Its deviation is
	// estimated, under a log-normal prior.
	interactionMedian, interactionSpread = 0.28, 0.3
	interactionDecay                     = 2.0

	priorWeight = 0.9 // factor on Point.Prior
	// censoringMargin is the log ratio to an instance's lowest cost above which a cost is right-censored.
	censoringMargin = 1.0
	// failurePriorCount is the number of fictitious successes that shrink a setting's failure rate.
	failurePriorCount = 8.0
)

// A candidate is a setting with its posterior. Its score is its mean log cost over all instances.
type candidate struct {
	Point
	indices      []int
	runs         map[int]*observation // by instance
	hasConverged bool                 // on some instance

	mean, variance float64 // of the score
	// projection is L⁻¹k, where L is the Cholesky factor of the observations' covariance, and k is
	// their covariance with the score.
	projection []float64

	triedIndex   int          // from 1, in the order of first runs; 0 if it has no run
	correlations [][2]float64 // cache for computeCovariances, by triedIndex
}

// An observation is the latest run of one candidate on one instance.
type observation struct {
	Result
	candidate *candidate
	instance  int
	isPending bool      // requested, but not yet reported
	factorRow []float64 // its row of L, up to the diagonal
}

// A model is a Gaussian process on the log cost of runs:
//
//	log cost = prior(setting) + a(instance) + b(setting) + interaction(setting, instance) + noise
//
// L does not depend on the costs, so it gains a row as soon as a run is requested.
type model struct {
	instanceCount        int
	cutoff               float64
	interactionDeviation float64
	lowestCosts          map[int]float64 // by instance, of the converged runs
	triedCount           int

	observations  []*observation
	candidates    []*candidate
	innovations   []float64 // L⁻¹(log cost − prior)
	logLikelihood float64   // up to a constant
}

// computeCovariances returns the prior covariance of the runs of two candidates on different
// instances, and what it gains on a common instance. The second falls faster at small distances,
// because a small change of a parameter perturbs single runs but hardly moves their mean.
func (m *model) computeCovariances(a, b *candidate) (common, interaction float64) {
	interactionVariance := m.interactionDeviation * m.interactionDeviation
	if a == b {
		return settingDeviation * settingDeviation, interactionVariance + noiseDeviation*noiseDeviation
	}
	for len(a.correlations) <= b.triedIndex {
		a.correlations = append(a.correlations, [2]float64{})
	}
	correlations := &a.correlations[b.triedIndex]
	if correlations[1] == 0 || b.triedIndex == 0 {
		distance := floats.Distance(a.Features, b.Features, 1)
		*correlations = [2]float64{math.Exp(-distance), math.Exp(-interactionDecay * math.Sqrt(distance))}
	}
	return settingDeviation * settingDeviation * correlations[0], interactionVariance * correlations[1]
}

// computeScoreCovariance returns the prior covariance of a's score with b's score or any run of b.
func (m *model) computeScoreCovariance(a, b *candidate) float64 {
	common, interaction := m.computeCovariances(a, b)
	return meanDeviation*meanDeviation + common + (instanceDeviation*instanceDeviation+interaction)/float64(m.instanceCount)
}

// computeRunCovariance returns the prior covariance of c's run on instance with an observation.
func (m *model) computeRunCovariance(c *candidate, instance int, o *observation) float64 {
	common, interaction := m.computeCovariances(c, o.candidate)
	if instance == o.instance {
		common += instanceDeviation*instanceDeviation + interaction
	}
	return meanDeviation*meanDeviation + common
}

// extendProjection performs the step of a forward substitution that belongs to o.
func extendProjection(projection []float64, o *observation, covariance float64) []float64 {
	length := len(projection)
	return append(projection, (covariance-floats.Dot(o.factorRow[:length], projection))/o.factorRow[length])
}

func (m *model) projectRun(c *candidate, instance int) []float64 {
	projection := make([]float64, 0, len(m.observations)+1)
	for _, o := range m.observations {
		projection = extendProjection(projection, o, m.computeRunCovariance(c, instance, o))
	}
	return projection
}

// predictLogCost returns the posterior mean of the log cost of c's run on instance.
func (m *model) predictLogCost(c *candidate, instance int) float64 {
	return priorWeight*c.Prior + floats.Dot(m.projectRun(c, instance), m.innovations)
}

func (m *model) addCandidate(c *candidate) {
	c.projection, c.variance = c.projection[:0], m.computeScoreCovariance(c, c)
	for _, o := range m.observations {
		m.conditionCandidate(c, o)
	}
	c.mean = priorWeight*c.Prior + floats.Dot(c.projection, m.innovations)
	m.candidates = append(m.candidates, c)
}

func (m *model) conditionCandidate(c *candidate, o *observation) {
	c.projection = extendProjection(c.projection, o, m.computeScoreCovariance(c, o.candidate))
	last := c.projection[len(c.projection)-1]
	c.variance -= last * last
}

// addObservation updates the variances. The means change only in updateMeans.
func (m *model) addObservation(o *observation) {
	if o.candidate.triedIndex == 0 {
		m.triedCount++
		o.candidate.triedIndex = m.triedCount
	}
	row := m.projectRun(o.candidate, o.instance)
	variance := m.computeRunCovariance(o.candidate, o.instance, o) - floats.Dot(row, row)
	o.factorRow = append(row, math.Sqrt(max(variance, noiseDeviation*noiseDeviation)))
	m.observations, m.innovations = append(m.observations, o), append(m.innovations, 0)
	for _, c := range m.candidates {
		m.conditionCandidate(c, o)
	}
}

// rebuildPosterior recomputes the model for other observations, candidates or hyperparameters.
func (m *model) rebuildPosterior(observations []*observation, candidates []*candidate) {
	m.observations, m.innovations, m.candidates = nil, nil, nil
	for _, o := range observations {
		m.addObservation(o)
	}
	for _, c := range candidates {
		m.addCandidate(c)
	}
	m.updateMeans()
}

// fitInteraction moves interactionDeviation to the most probable of three adjacent values.
func (m *model) fitInteraction() {
	best, highest := m.interactionDeviation, math.Inf(-1)
	for _, factor := range []float64{1 / 1.4, 1, 1.4} {
		trial := *m
		trial.interactionDeviation *= factor
		trial.rebuildPosterior(m.observations, nil)
		offset := math.Log(trial.interactionDeviation/interactionMedian) / interactionSpread
		if logPosterior := trial.logLikelihood - offset*offset/2; logPosterior > highest {
			best, highest = trial.interactionDeviation, logPosterior
		}
	}
	m.interactionDeviation = best
	m.rebuildPosterior(m.observations, m.candidates)
}

// computeImprovement returns the expected amount by which c's score is below threshold, which is
// an offset from the score of reference.
func (m *model) computeImprovement(c, reference *candidate, offset float64) float64 {
	covariance := m.computeScoreCovariance(c, reference) - floats.Dot(c.projection, reference.projection)
	deviation := math.Sqrt(max(c.variance+reference.variance-2*covariance, 1e-12))
	z := (reference.mean + offset - c.mean) / deviation
	return deviation * (z*math.Erfc(-z/math.Sqrt2)/2 + math.Exp(-z*z/2)/math.Sqrt(2*math.Pi))
}

// updateMeans conditions on all costs. A capped run is right-censored, and is replaced by its
// expectation given the earlier observations. So is a run far above its instance's lowest cost,
// since the model needs to be accurate only among good settings.
func (m *model) updateMeans() {
	m.logLikelihood = 0
	excesses := map[*candidate]float64{} // of the true log costs over their replacements
	failureCounts, typicalLogCost := m.summarizeOutcomes()
	for k, o := range m.observations {
		predicted, deviation := priorWeight*o.candidate.Prior+floats.Dot(o.factorRow[:k], m.innovations[:k]), o.factorRow[k]
		lowest, isSolved := m.lowestCosts[o.instance]
		actual, threshold := math.Log(o.Cost), math.Log(lowest)+censoringMargin
		if !o.Converged && !o.Capped {
			actual = math.Log(FailureFactor * max(m.cutoff, lowest))
		}
		if !isSolved {
			threshold = min(actual, math.Log(m.cutoff))
		}
		innovation := (min(actual, threshold) - predicted) / deviation
		if o.Capped || actual > threshold {
			m.logLikelihood += math.Log(math.Erfc(min(innovation, 3) / math.Sqrt2))
			if k > 0 {
				innovation = computeTruncatedMean(innovation)
			}
			if isSolved {
				excesses[o.candidate] += max(0, actual-predicted-innovation*deviation)
			} else if count := failureCounts[o.instance]; !o.Capped {
				// The more settings fail on an unsolved instance, the less likely it is the fault of one.
				excesses[o.candidate] += (actual - typicalLogCost) / (count * count)
			}
		} else {
			m.logLikelihood -= math.Log(deviation) + 2.5*math.Log1p(innovation*innovation/4) // Student's t, for outliers
		}
		m.innovations[k] = innovation
	}
	for _, c := range m.candidates {
		c.mean = priorWeight*c.Prior + floats.Dot(c.projection, m.innovations)
		// An excess is certain on its own instance, and may recur on those without a run.
		if excess := excesses[c]; excess > 0 {
			runCount, instanceCount := float64(len(c.runs)), float64(m.instanceCount)
			c.mean += excess * (1 + (instanceCount-runCount)/(runCount+failurePriorCount)) / instanceCount
		}
	}
}

// summarizeOutcomes returns the number of runs that did not converge, by instance, and the mean
// log cost of those that did, shrunk towards the cutoff.
func (m *model) summarizeOutcomes() (failureCounts map[int]float64, meanLogCost float64) {
	failureCounts = map[int]float64{}
	sum, count := math.Log(m.cutoff), 1.0
	for _, o := range m.observations {
		if o.Converged {
			sum, count = sum+math.Log(min(o.Cost, m.cutoff)), count+1
		} else {
			failureCounts[o.instance]++
		}
	}
	return failureCounts, sum / count
}

// computeTruncatedMean returns E[Z | Z > threshold] for a standard normal Z.
func computeTruncatedMean(threshold float64) float64 {
	if threshold > 20 {
		return threshold
	}
	return math.Sqrt(2/math.Pi) * math.Exp(-threshold*threshold/2) / math.Erfc(threshold/math.Sqrt2)
}
