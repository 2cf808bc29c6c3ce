package tracking

import (
	"cmp"
	"encoding/json/v2"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/stepsweep/stepsweep/backend/protocol"
	"github.com/stepsweep/stepsweep/internal/numeric"
	"github.com/stepsweep/stepsweep/problems/dataset"
	"github.com/stepsweep/stepsweep/record"
)

var (
	// trialColumns describe one trial.
	trialColumns = []string{"step", "trial", "alpha", "f", "slope", "verdict", "accepted"}
	// runColumns describe a run, and are no options.
	runColumns = []string{
		"run_id", "sweep_id", "problem", "dim", "initial_point", "solver", "solver_version", "options", "outcome", "f_start",
		"health", "converged", "solved", "message", "seconds", "steps", "trials", "rejection_rate", "f_final", "f_evals", "g_evals",
	}

	acceptedWords = map[string]bool{
		"1": true, "true": true, "t": true, "yes": true, "y": true, "accepted": true,
		"0": false, "false": false, "f": false, "no": false, "n": false, "rejected": false,
	}
)

// A tableRow is one trial, or the origin of a step if its α is 0.
type tableRow struct {
	record.Trial
	step, index float64
	hasVerdict  bool // otherwise only whether it was accepted is known
	line        int
}

// A tableRun holds the rows of one run.
type tableRun struct {
	cells []string // of its first row
	rows  []tableRow
}

// A tableParser groups the rows of a table of trials into runs.
type tableParser struct {
	names      []string // in snake_case
	keyColumns []int    // those that identify a run
	isVarying  []bool   // within a run, for each column
	runs       []*tableRun
	runsByKey  map[string]*tableRun
}

func parseTable(name string, source io.Reader) (runs []*observedRun, notes []string, err error) {
	p := &tableParser{runsByKey: map[string]*tableRun{}}
	err = dataset.ScanRows(name, source, func(names []string, row dataset.Row) error {
		if p.names == nil {
			if err := p.setColumns(names); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
		if err := p.addRow(row); err != nil {
			return fmt.Errorf("%s:%d: %w", name, row.Line, err)
		}
		return nil
	})
	if err != nil {
		return nil, nil, err
	} else if len(p.runs) == 0 {
		return nil, nil, fmt.Errorf("%s has no trials", name)
	}
	for _, run := range p.runs {
		observed, line, err := p.buildRun(run)
		if err != nil {
			return nil, nil, fmt.Errorf("%s:%d: %w", name, line, err)
		}
		runs = append(runs, observed)
	}
	for i, column := range p.names {
		switch {
		case column == "" || slices.Contains(trialColumns, column):
		case p.isVarying[i]:
			notes = append(notes, maskText(fmt.Sprintf("column %.40q varies within a run, and is ignored", column)))
		case !slices.Contains(runColumns, column) && !slices.Contains(record.ParameterKeys[:], column):
			notes = append(notes, maskText(fmt.Sprintf("column %.40q is stored as an option of the solver", column)))
		}
	}
	return runs, notes, nil
}

func (p *tableParser) setColumns(names []string) error {
	for _, name := range names {
		if strings.HasPrefix(name, "Unnamed: ") { // pandas' name for a row index that it read back
			name = ""
		}
		p.names = append(p.names, strings.Join(strings.FieldsFunc(strings.ToLower(name), isNameSeparator), "_"))
	}
	p.isVarying = make([]bool, len(names))
	for _, required := range [][]string{{"step"}, {"alpha"}, {"f"}, {"verdict", "accepted"}} {
		if !slices.ContainsFunc(required, func(name string) bool { return slices.Contains(p.names, name) }) {
			return fmt.Errorf(`it has no column %q among [%.200s]; a table of trials needs step, alpha, f, and verdict or accepted, and each line of a log starts with "{"`,
				required[0], strings.Join(names, ", "))
		}
	}
	for i, name := range p.names {
		if name == "run_id" || name == "problem" || name == "solver" || name == "initial_point" || slices.Contains(record.ParameterKeys[:], name) {
			p.keyColumns = append(p.keyColumns, i)
		}
	}
	if i := slices.Index(p.names, "run_id"); i >= 0 {
		p.keyColumns = []int{i}
	}
	return nil
}

func isNameSeparator(r rune) bool { return r == ' ' || r == '-' || r == '.' || r == '_' }

// getCell returns the cell of the named column, or "" if there is no such column.
func (p *tableParser) getCell(cells []string, name string) string {
	if i := slices.Index(p.names, name); i >= 0 && i < len(cells) {
		return strings.TrimSpace(cells[i])
	}
	return ""
}

func isMissing(cell string) bool {
	return cell == "" || cell == "NA" || strings.EqualFold(cell, "null")
}

func (p *tableParser) addRow(row dataset.Row) (err error) {
	if len(row.Cells) > len(p.names) {
		return fmt.Errorf("it has %d cells, but the header has %d", len(row.Cells), len(p.names))
	}
	row.Cells = append(slices.Clip(row.Cells), make([]string, len(p.names)-len(row.Cells))...)
	parseCell := func(name string) float64 {
		cell := p.getCell(row.Cells, name)
		number, ok := dataset.ParseNumber(cell)
		if isMissing(cell) {
			return math.NaN()
		} else if !ok {
			err = cmp.Or(err, fmt.Errorf("%s is %.40q, but must be a number", name, cell))
		}
		return number
	}
	parsed := tableRow{step: parseCell("step"), index: parseCell("trial"), line: row.Line}
	parsed.Alpha, parsed.Value, parsed.Slope = parseCell("alpha"), parseCell("f"), parseCell("slope")
	parsed.HasSlope = !isMissing(p.getCell(row.Cells, "slope"))
	switch {
	case err != nil:
		return err
	case !(parsed.step >= 0) || parsed.step != math.Trunc(parsed.step):
		return fmt.Errorf("step is %.40q, but must be an integer of 0 or more", p.getCell(row.Cells, "step"))
	case !(parsed.Alpha >= 0) || !numeric.IsFinite(parsed.Alpha):
		return fmt.Errorf("alpha is %.40q, but must be a finite number of 0 or more", p.getCell(row.Cells, "alpha"))
	case parsed.Alpha > 0:
		if err := p.parseVerdict(row.Cells, &parsed); err != nil {
			return err
		}
	}
	var key strings.Builder
	for _, i := range p.keyColumns {
		key.WriteString(row.Cells[i] + "\x00")
	}
	run := p.runsByKey[key.String()]
	if run == nil {
		run = &tableRun{cells: slices.Clone(row.Cells)}
		p.runs, p.runsByKey[key.String()] = append(p.runs, run), run
	}
	for i, cell := range row.Cells {
		p.isVarying[i] = p.isVarying[i] || cell != run.cells[i]
	}
	run.rows = append(run.rows, parsed)
	return nil
}

func (p *tableParser) parseVerdict(cells []string, row *tableRow) error {
	if !slices.Contains(p.names, "verdict") {
		cell := p.getCell(cells, "accepted")
		isAccepted, ok := acceptedWords[strings.TrimSuffix(strings.ToLower(cell), ".0")]
		if !ok {
			return fmt.Errorf("accepted is %.40q, but must be true or false, or 1 or 0", cell)
		}
		if !isAccepted {
			row.Verdict = record.ArmijoFailed
		}
		return nil
	}
	cell := strings.ToLower(p.getCell(cells, "verdict"))
	if cell == "rejected" {
		row.Verdict = record.ArmijoFailed
		return nil
	}
	for verdict := record.Accepted; verdict <= record.Probed; verdict++ {
		if cell == verdict.String() {
			row.Verdict, row.hasVerdict = verdict, true
			return nil
		}
	}
	return fmt.Errorf("verdict is %.40q, but must be accepted, rejected, armijo, curvature, nonfinite or probe", cell)
}

// buildRun returns a run, or an error and its line.
func (p *tableParser) buildRun(run *tableRun) (observed *observedRun, line int, err error) {
	getConstant := func(name string) string {
		if cell := p.getCell(run.cells, name); !isMissing(cell) && !p.isVarying[slices.Index(p.names, name)] {
			return cell
		}
		return ""
	}
	options := map[string]any{}
	_ = json.Unmarshal([]byte(getConstant("options")), &options) // present in stepsweep's own exports
	for _, name := range p.names {
		if cell := getConstant(name); cell != "" && name != "" && !slices.Contains(trialColumns, name) && !slices.Contains(runColumns, name) {
			if options == nil {
				options = map[string]any{}
			}
			options[name] = cell
			if number, ok := dataset.ParseNumber(cell); ok && numeric.IsFinite(number) {
				options[name] = number
			}
		}
	}
	start := &protocol.Event{Solver: protocol.Text(getConstant("solver")), Version: protocol.Text(getConstant("solver_version")), Options: options}
	observed = &observedRun{problemName: getConstant("problem"), setting: newSetting(start, nil)}
	if json.Unmarshal([]byte(getConstant("initial_point")), &observed.start) != nil {
		observed.start = nil
	}
	result := &observed.result
	result.FStart, result.GradNorm = math.NaN(), math.NaN()
	if value, ok := dataset.ParseNumber(getConstant("f_start")); ok {
		result.FStart = value
	}
	if line, err = addSteps(observed, run.rows, slices.Contains(p.names, "trial")); err != nil {
		return nil, line, err
	}
	if outcome := record.Outcome(strings.ToLower(getConstant("outcome"))); outcome != "" {
		if result.Outcome, result.Message = outcome, ""; !slices.Contains(protocol.Outcomes, outcome) {
			return nil, run.rows[0].line, fmt.Errorf("outcome is %.40q, but must be one of %v", outcome, protocol.Outcomes)
		}
	}
	return observed, 0, nil
}
