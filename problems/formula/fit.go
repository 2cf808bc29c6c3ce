package formula

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/stepsweep/stepsweep/internal/suggest"
	"github.com/stepsweep/stepsweep/problems/dataset"
)

// BuildFit returns the residual sum of squares of a model on a table. The response is the left side
// of "y = model" or "y ~ model", or else the column named response, or else the last column.
func BuildFit(text string, table *dataset.Table, response string, options Options) (*Model, error) {
	f := fitter{builder: newBuilder(options), table: table, columnOf: map[*symbol]int{}}
	s, err := f.parseStatement("fit", text)
	if err != nil {
		return nil, err
	}
	if err := f.defineConstants(); err != nil {
		return nil, err
	}
	if err := f.defineColumns(); err != nil {
		return nil, err
	}
	observed, err := f.resolveResponse(s, response)
	if err != nil {
		return nil, err
	}
	residuals, err := f.expandStatements(statement{left: s.right, right: observed})
	if err != nil {
		return nil, err
	}
	if err := f.addNotes(s.right, observed); err != nil {
		return nil, err
	}
	m := f.buildModel(f.graph.square(residuals[0]), residuals)
	return m, f.checkDomain(m)
}

type fitter struct {
	*builder
	table       *dataset.Table
	columnOf    map[*symbol]int
	dataColumns []int // the table's column for each element of data
}

func (f *fitter) defineColumn(s *symbol, column int) error {
	numbers, err := f.table.ParseNumbers(column)
	if err != nil {
		return err
	}
	leaf := f.graph.appendNode(node{op: opColumn, a: ref(len(f.data))})
	f.columnOf[s], f.data = column, append(f.data, numbers)
	f.dataColumns = append(f.dataColumns, column)
	return s.bindTerm(leaf, "a column")
}

func (f *fitter) defineColumns() error {
	for _, s := range f.symbols {
		column, err := f.findColumn(s)
		if err == nil && column >= 0 {
			err = f.defineColumn(s, column)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// findColumn returns the column that s names, or -1. An ambiguous name is an error.
func (f *fitter) findColumn(s *symbol) (int, error) {
	exact := slices.Contains(f.table.Names, s.name)
	switch {
	case exact && f.listed[s]:
		return 0, s.firstPosition.errorf("%s is a column, and variables lists the parameters to fit; remove it there, or rename the parameter", s.name)
	case exact && !s.isVariable:
		return 0, s.firstPosition.errorf("%s is both a column and a constant; rename the constant", s.name)
	case f.listed[s] || !s.isVariable || s.isIndexed && !exact:
		return -1, nil
	case !slices.ContainsFunc(f.table.Names, func(name string) bool { return strings.EqualFold(name, s.name) }):
		return -1, f.checkNotColumnName(s)
	case s.name == "e" && s.baseUseCount > 0:
		return 0, s.firstPosition.errorf("e could be a column or the number 2.718...; write exp(...) for the power, or rename the column")
	}
	column, err := f.table.FindColumn(s.name)
	if exact || err != nil {
		return column, err
	}
	for _, other := range f.symbols {
		if other != s && !f.listed[other] && strings.EqualFold(other.name, s.name) && !f.isConstant(other) {
			return 0, s.firstPosition.errorf("%s and %s both match the column %q; list the parameters in variables = [...], or use the same letter case",
				s.name, other.name, f.table.Names[column])
		}
	}
	return column, nil
}

func (f *fitter) isConstant(s *symbol) bool {
	_, ok := f.Constants[s.name]
	return ok
}

var (
	punctuationPattern = regexp.MustCompile(`[^\pL\pN]+`)
	identifierPattern  = regexp.MustCompile(`^[\pL_][\pL\p{Nd}_]*$`)
)

// checkNotColumnName refuses a name that would become a variable but resembles a
// column name: time or time_s for "time (s)", or anything in quotes.
func (f *fitter) checkNotColumnName(s *symbol) error {
	if err := f.table.CheckNameEncoding(s.name); err != nil {
		return err
	}
	if !identifierPattern.MatchString(s.name) {
		return s.firstPosition.errorf("the data has no column %q; %s", s.name, suggest.FormatHint(s.name, f.table.Names))
	}
	alphanumeric := punctuationPattern.ReplaceAllString(s.name, "")
	for _, name := range f.table.Names {
		if identifierPattern.MatchString(name) {
			continue
		}
		words := punctuationPattern.Split(name, -1)
		if strings.EqualFold(words[0], s.name) || strings.EqualFold(strings.Join(words, ""), alphanumeric) {
			return s.firstPosition.errorf("%s is not a column; write `%s` with the backquotes, or list %[1]s in variables if it is a parameter", s.name, name)
		}
	}
	return nil
}

// resolveResponse returns what the model is compared with.
func (f *fitter) resolveResponse(s statement, name string) (*tree, error) {
	column, err := len(f.table.Names)-1, error(nil)
	if name != "" {
		if column, err = f.table.FindColumn(name); err != nil {
			return nil, fmt.Errorf("response: %w", err)
		}
	}
	if s.left != nil {
		if name != "" && !slices.Contains(f.listColumns(s.left), column) {
			return nil, s.equals.errorf("the left side does not use the response %q; remove response, or the left side", name)
		}
		return s.left, f.checkLeftSide(s)
	}
	for _, used := range s.right.listSymbols() {
		if c, ok := f.columnOf[used]; ok && c == column {
			return nil, used.firstPosition.errorf("%s is the response (by default the last column), so the model cannot use it; "+
				"name the column to predict in response, or list %[1]s in variables if it is a parameter", used.name)
		}
	}
	observed := &symbol{name: f.table.Names[column]}
	return &tree{kind: nameTree, symbol: observed}, f.defineColumn(observed, column)
}

func (f *fitter) checkLeftSide(s statement) error {
	for _, used := range s.left.listSymbols() {
		if used.isVariable && used.name != "pi" {
			return used.firstPosition.errorf("the left side is the response, and the data has no column %q; %s", used.name, suggest.FormatHint(used.name, f.table.Names))
		}
	}
	predictors := f.listColumns(s.right)
	if !slices.ContainsFunc(f.listColumns(s.left), func(column int) bool { return !slices.Contains(predictors, column) }) {
		return s.equals.errorf("the left side is the response, so it needs a column that the model does not use")
	}
	return nil
}

func (f *fitter) listColumns(t *tree) (columns []int) {
	for _, s := range t.listSymbols() {
		if column, ok := f.columnOf[s]; ok {
			columns = append(columns, column)
		}
	}
	return columns
}

func (f *fitter) quoteColumns(columns []int) string {
	quoted := make([]string, len(columns))
	for i, column := range columns {
		quoted[i] = fmt.Sprintf("%q", f.table.Names[column])
	}
	return strings.Join(quoted, ", ")
}

// noteMisspelledColumns notes each unlisted variable that is one edit from an unused column.
func (f *fitter) noteMisspelledColumns() {
	const minLength = 3 // all shorter names are similar
	for _, s := range f.order {
		for column, name := range f.table.Names {
			if !f.listed[s] && !s.isIndexed && max(len(name), len(s.name)) >= minLength && isOneEditApart(s.name, name) && !slices.Contains(f.dataColumns, column) {
				f.notes = append(f.notes, fmt.Sprintf("%s is fitted as a variable, and the column %q is unused; if you meant the column, correct the name", s.name, name))
				break
			}
		}
	}
}

// isOneEditApart ignores letter case, and counts a swap of adjacent characters as one edit.
func isOneEditApart(name, other string) bool {
	a, b := []rune(strings.ToLower(name)), []rune(strings.ToLower(other))
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return max(len(a), len(b)) == 1 || len(a) == 2 && slices.Equal(b, []rune{a[1], a[0]})
}

// addNotes reports the role of each name, since a misspelled column becomes a variable.
func (f *fitter) addNotes(model, observed *tree) error {
	predictors := f.listColumns(model)
	if len(predictors) == 0 && len(f.Variables) == 0 {
		return fmt.Errorf("none of the model's names (%s) is a column; use one of %q, or list variables to fit a constant",
			f.describeVariables(), f.table.Names[:min(len(f.table.Names), 20)])
	}
	note := fmt.Sprintf("fitting %s to %s of %s", f.describeVariables(), english.Plural(f.table.RowCount, "row", ""), f.quoteColumns(f.listColumns(observed)))
	if len(predictors) > 0 {
		note += " against " + f.quoteColumns(predictors)
	}
	f.notes = append(f.notes, note)
	f.noteMisspelledColumns()
	if f.table.RowCount < f.inputCount {
		f.notes = append(f.notes, fmt.Sprintf("%d rows cannot determine %d variables, so many fits are equally good", f.table.RowCount, f.inputCount))
	}
	return nil
}
