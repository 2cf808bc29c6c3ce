// Package formula turns formulas into objectives with exact derivatives.
//
// Text is scanned and parsed into trees, and the trees are expanded into a graph of single
// operations. Derivatives are further nodes of that graph. Each requested quantity is compiled into
// a program, which runs on single numbers or on blocks of a table's rows. Long sums also have
// a vectorized form, which runs on blocks of their terms.
package formula

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

const maxDim = 10_000_000

// Options determine the meaning of the names in a formula.
type Options struct {
	Variables []string // in the order that they take in x; natural order if empty
	Constants map[string]float64
	Dim       int // the number of variables, and so the length of x[i]; 0 to count them
}

// A Model is an objective, ready to evaluate. It is immutable.
type Model struct {
	Dim           int
	ResidualCount int             // m if f = r₁² + … + r_m², and otherwise 0
	Work          int             // about how many operations one value takes
	Digest        string          // of the text without its spacing, the options and the data used
	Notes         []string        // for the user
	Variables     func() []string // names the coordinates of x

	data     [][]float64
	programs programs
	loops    []*loop // nil unless the formula is vectorized
}

// BuildScalar returns the model of one formula.
func BuildScalar(text string, options Options) (*Model, error) {
	b := newBuilder(options)
	s, err := b.parseStatement("formula", text)
	if err != nil {
		return nil, err
	}
	if s.left != nil {
		return nil, s.equals.errorf("a formula has one side; keep only what is to be minimised, or use equations to find a root")
	}
	terms, err := b.buildTerms(s)
	if err != nil {
		return nil, err
	}
	m := b.buildModel(terms[0], nil)
	m.loops = vectorizeFormula(s.right, b.Dim)
	return m, nil
}

// BuildSystem returns the sum of squares of some equations, each "left = right" or a formula to make 0.
func BuildSystem(texts []string, options Options) (*Model, error) {
	if len(texts) == 0 {
		return nil, errors.New(`equations is empty; give at least one, such as "x^3 = x + 1"`)
	}
	b := newBuilder(options)
	statements := make([]statement, len(texts))
	for i, text := range texts {
		var err error
		if statements[i], err = b.parseStatement(fmt.Sprint("equation ", i+1), text); err != nil {
			return nil, err
		}
	}
	residuals, err := b.buildTerms(statements...)
	if err != nil {
		return nil, err
	}
	var f term
	for _, r := range residuals {
		f = b.graph.add(f, b.graph.square(r))
	}
	return b.buildModel(f, residuals), nil
}

// A builder holds the parts of one model.
type builder struct {
	Options
	symbolTable
	graph      *graph
	listed     map[*symbol]bool // by Variables
	tokens     [][]token        // of each statement
	order      []*symbol        // the variables
	inputCount int
	data       [][]float64
	notes      []string
}

func newBuilder(options Options) *builder {
	return &builder{Options: options, byName: map[string]*symbol{}, graph: newGraph(), listed: map[*symbol]bool{}}
}

func (b *builder) parseStatement(label, text string) (statement, error) {
	if strings.TrimSpace(text) == "" {
		return statement{}, fmt.Errorf("%s is empty; write something like (x - 1)^2", label)
	}
	s, err := parseText(label, text, &b.symbolTable)
	b.tokens = append(b.tokens, s.tokens)
	return s, err
}

func (b *builder) buildTerms(statements ...statement) ([]term, error) {
	if b.Dim < 0 || b.Dim > maxDim {
		return nil, fmt.Errorf("dim is %d; give a number from 1 to %d", b.Dim, maxDim)
	}
	if err := b.defineConstants(); err != nil {
		return nil, err
	}
	return b.expandStatements(statements...)
}

// expandStatements makes variables of the names that remain, and returns left − right for each statement.
func (b *builder) expandStatements(statements ...statement) (terms []term, err error) {
	if err := b.definePresets(); err != nil {
		return nil, err
	}
	if b.order, err = b.orderVariables(); err != nil {
		return nil, err
	}
	if err := b.checkVector(b.order); err != nil {
		return nil, err
	}
	e := expander{graph: b.graph, dim: b.Dim, closedReductions: map[*tree]term{}, maxSymbols: maxSymbols}
	terms = make([]term, len(statements))
	for i, s := range statements {
		if terms[i], err = e.expandTree(s.buildDifference()); err != nil {
			return nil, err
		}
	}
	return terms, b.numberInputs()
}

func (s statement) buildDifference() *tree {
	if s.left == nil {
		return s.right
	}
	return &tree{kind: applyTree, combine: (*graph).subtract, args: []*tree{s.left, s.right}}
}

// numberInputs gives each variable its position in x.
func (b *builder) numberInputs() error {
	var unused int
	var firstUnused string
	for _, s := range b.order {
		if !s.isIndexed && s.elements == nil {
			s.elements = make([]ref, 1) // it occurs only in an empty sum
		}
		s.offset = b.inputCount
		for k, r := range s.elements {
			if r != 0 {
				b.graph.nodes[r].a = ref(b.inputCount)
			} else if unused++; unused == 1 {
				firstUnused = s.formatElement(k + 1)
			}
			b.inputCount++
		}
	}
	switch {
	case unused == b.inputCount:
		return errors.New("the formula uses no variable, so there is nothing to optimize; check its names, and that its ranges are not empty")
	case b.Dim > 0 && b.inputCount != b.Dim:
		return fmt.Errorf("dim is %d, but the formula has %d variables (%s); remove dim, or write them as x[i]", b.Dim, b.inputCount, b.describeVariables())
	case unused > 0:
		b.notes = append(b.notes, fmt.Sprintf("the formula does not use %d of its %d variables, the first being %s", unused, b.inputCount, firstUnused))
	}
	return nil
}

func (s *symbol) formatElement(k int) string {
	if !s.isIndexed {
		return s.name
	}
	return fmt.Sprintf("%s[%d]", s.name, k)
}

// newNameLister keeps only the variables' names and lengths, so that it may outlive its model.
func newNameLister(order []*symbol) func() []string {
	var bare []symbol
	var lengths []int
	for _, s := range order {
		bare, lengths = append(bare, symbol{name: s.name, isIndexed: s.isIndexed}), append(lengths, len(s.elements))
	}
	return func() (names []string) {
		for i, s := range bare {
			for k := range lengths[i] {
				names = append(names, s.formatElement(k+1))
			}
		}
		return names
	}
}

func (b *builder) describeVariables() string {
	const maxListed = 20
	var list []string
	for i, s := range b.order {
		switch {
		case i == maxListed:
			return strings.Join(list, ", ") + ", ..."
		case len(s.elements) > 1:
			list = append(list, s.formatElement(1)+" to "+s.formatElement(len(s.elements)))
		default:
			list = append(list, s.formatElement(1))
		}
	}
	return strings.Join(list, ", ")
}

func (b *builder) buildModel(f term, residuals []term) *Model {
	rows := 1
	if b.data != nil {
		rows = len(b.data[0])
	}
	return &Model{
		Dim:           b.inputCount,
		ResidualCount: rows * len(residuals),
		Work:          rows * b.graph.estimateWork(),
		Digest:        b.computeDigest(),
		Notes:         b.notes,
		Variables:     newNameLister(b.order),
		data:          b.data,
		programs:      newPrograms(b.graph, b.inputCount, f, residuals),
	}
}

func (g *graph) estimateWork() (operations int) {
	const perCall = 20
	for _, n := range g.nodes {
		if n.op == opCall {
			operations += perCall
		} else if !n.isLeaf() {
			operations++
		}
	}
	return operations
}

func (b *builder) computeDigest() string {
	h := sha256.New()
	for _, statement := range b.tokens {
		for _, t := range statement {
			fmt.Fprintf(h, "%d%q", t.kind, t.text)
		}
		fmt.Fprintln(h)
	}
	fmt.Fprint(h, b.inputCount)
	for _, name := range slices.Sorted(maps.Keys(b.Constants)) {
		fmt.Fprintf(h, " %q=%v", name, b.Constants[name])
	}
	for _, s := range b.order {
		fmt.Fprintf(h, " %q", s.name)
	}
	for _, column := range b.data {
		fmt.Fprintf(h, " %d:", len(column))
		binary.Write(h, binary.LittleEndian, column) // a hash never fails
	}
	return hex.EncodeToString(h.Sum(nil))
}
