package tracking

import (
	"cmp"
	"crypto/sha256"
	"encoding/json/v2"
	"fmt"

	"github.com/stepsweep/stepsweep/backend/external"
	"github.com/stepsweep/stepsweep/internal/redact"
	"github.com/stepsweep/stepsweep/problems"
	"github.com/stepsweep/stepsweep/record"
)

// A catalog assigns problems and starts to observed runs. Runs share a start, and so are compared
// with each other, if they have the same name, x₀, f₀ and g₀ and different settings.
type catalog struct {
	defaultName string
	script      *script // nil unless a tracked program's calls can be repeated

	firstValues map[string]string // the first f₀ or g₀ that was seen at each start
	runCounts   map[string]int    // for each start and setting
	problems    map[string]*record.Problem
}

// A script is a tracked command.
type script struct {
	args           []string
	directory      string
	getFingerprint func() (string, error)
}

func newCatalog(defaultName string, tracked *script) *catalog {
	return &catalog{defaultName, tracked, map[string]string{}, map[string]int{}, map[string]*record.Problem{}}
}

func hashNumbers(numbers ...float64) string {
	if len(numbers) == 0 {
		return ""
	}
	return fmt.Sprintf("%.12x", sha256.Sum256(record.AppendNumbers(nil, numbers...)))
}

// markConflict returns value if it differs from the first nonempty value under key, and otherwise "".
func (c *catalog) markConflict(key, value string) string {
	if c.firstValues[key] = cmp.Or(c.firstValues[key], value); c.firstValues[key] == value {
		return ""
	}
	return value
}

// findStart returns the start of a run.
func (c *catalog) findStart(run *observedRun) *record.Start {
	name := maskText(cmp.Or(run.problemName, c.defaultName))
	point, value := hashNumbers(run.start...), hashNumbers(run.result.FStart)
	identity := fmt.Sprintf("tracked %q %d %t", name, len(run.start), run.isBounded)
	if external.ListParameters(run.setting.Solver) != nil {
		// The name is only that of a function, which a program may call with other data each time.
		identity += point + value
	}
	identity += " " + c.markConflict("f"+identity+point, value)
	identity += " " + c.markConflict("g"+identity+point, hashNumbers(run.startGradient...))
	repeatKey := identity + point + run.setting.Key
	identity += fmt.Sprint(" ", c.runCounts[repeatKey])
	c.runCounts[repeatKey]++

	problem := c.problems[identity]
	if problem == nil {
		problem = c.newProblem(run, name, identity)
		c.problems[identity] = problem
	}
	if len(run.start) == 0 {
		return &record.Start{Key: problem.Key, Problem: problem}
	}
	return record.NewStart(problem, run.start)
}

// newProblem gives a script's call the definition and the key of the problem that repeats it.
func (c *catalog) newProblem(run *observedRun, name, identity string) *record.Problem {
	problem := &record.Problem{Name: name, Dim: len(run.start)}
	if c.script != nil && run.call > 0 {
		if fingerprint, err := c.script.getFingerprint(); err == nil {
			identity = problems.FormatScriptIdentity(fingerprint, run.call, problem.Dim)
			definition, _ := json.Marshal(problems.Spec{Kind: "script", Name: name, Script: redact.MaskArguments(c.script.args), Call: run.call})
			problem.Definition, problem.Directory = new(string(definition)), c.script.directory
		}
	}
	problem.Key = record.ComputeProblemKey(identity, name)
	return problem
}
