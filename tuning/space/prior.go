package space

import (
	_ "embed"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/gocarina/gocsv"

	"github.com/stepsweep/stepsweep/record"
)

// priorCSV is the output of bench/python/tuning_prior.py.
//
//go:embed prior.csv
var priorCSV string

// priorAliases maps the words that the prior was not fitted to onto similar ones.
var priorAliases = map[string]string{
	"newton": "bfgs", "newton-cg": "bfgs", "gauss-newton": "bfgs", "slsqp": "bfgs",
	"momentum": "steepest", "adam": "steepest", "damped": "armijo",
}

// priorKnots holds the numbers of bench/tuning/training.toml. The prior is interpolated between them.
var priorKnots = map[record.ParameterID][]float64{
	record.ParameterC1: {1e-4, 0.08}, record.ParameterC2: {0.1, 0.4, 0.9}, record.ParameterRho: {0.2, 0.5, 0.8},
	record.ParameterMaxIter: {6, 64}, record.ParameterMemory: {4, 15, 40},
}

// A priorTerm adds LogCost to the settings that meet all its conditions.
type priorTerm struct {
	Term       string  `csv:"term"`
	LogCost    float64 `csv:"log_cost"`
	conditions []condition
}

type condition struct {
	id    record.ParameterID
	value record.Value
}

var loadPriorTerms = sync.OnceValue(func() (terms []*priorTerm) {
	if err := gocsv.UnmarshalString(priorCSV, &terms); err != nil {
		panic(err)
	}
	for _, term := range terms {
		for assignment := range strings.FieldsSeq(term.Term) {
			key, text, _ := strings.Cut(assignment, "=")
			value := record.Value{Word: text}
			if number, err := strconv.ParseFloat(text, 64); err == nil {
				value = record.Value{Number: number}
			}
			term.conditions = append(term.conditions, condition{findParameter(key), value})
		}
	}
	return terms
})

// computePrior returns the expected log cost of a setting on a typical problem, up to a constant.
func computePrior(setting record.Setting) (logCost float64) {
	for _, id := range []record.ParameterID{record.ParameterMethod, record.ParameterSearch} {
		if alias, ok := priorAliases[setting.GetWord(id)]; ok {
			setting.SetValue(id, record.Value{Word: alias})
		}
	}
	for _, term := range loadPriorTerms() {
		contribution := term.LogCost
		for i := 0; i < len(term.conditions) && contribution != 0; i++ {
			contribution *= term.conditions[i].computeWeight(&setting)
		}
		logCost += contribution
	}
	return logCost
}

// computeWeight returns 1 if the setting meets the condition, falling linearly to 0 at the adjacent knots.
func (c condition) computeWeight(setting *record.Setting) float64 {
	value, isSet := setting.GetValue(c.id)
	if isSet && value == c.value {
		return 1
	}
	if !isSet || value.Word != "" || c.value.Word != "" || priorKnots[c.id] == nil {
		return 0
	}
	knots, transform := priorKnots[c.id], metrics[c.id.String()].transform
	adjacent := slices.Index(knots, c.value.Number) + 1
	if value.Number < c.value.Number {
		adjacent -= 2
	}
	if adjacent < 0 || adjacent == len(knots) {
		return 1
	}
	origin := transform(c.value.Number)
	return max(0, 1-(transform(value.Number)-origin)/(transform(knots[adjacent])-origin))
}
