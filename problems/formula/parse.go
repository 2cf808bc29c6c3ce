package formula

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/file"
	exprparser "github.com/expr-lang/expr/parser"

	"github.com/stepsweep/stepsweep/internal/suggest"
)

const rangeExample = "sum(i in 1..n, x[i]^2)"

// A tree is a formula as it was written, with its sums not yet expanded.
type tree struct {
	position
	kind       treeKind
	args       []*tree
	value      float64   // of a number
	symbol     *symbol   // of a name or an element
	depth      int       // of an index: how many ranges enclose its own
	combine    operation // of an application or a reduction
	emptyValue float64   // of a reduction: its value over an empty range, or NaN
	isClosed   bool      // of a reduction: it uses no index of an enclosing one
}

type treeKind int

const (
	numberTree    treeKind = iota
	nameTree               // x
	elementTree            // x[args[0]]
	indexTree              // the i of an enclosing range
	applyTree              // combine, on one argument or folded over several
	reductionTree          // combine, folded over args[2] for an index from args[0] to args[1]
)

// A statement is "left = right", or right alone.
type statement struct {
	left, right *tree
	equals      position
	tokens      []token
}

// A parser turns expr's syntax trees into ours, and collects the names in them.
type parser struct {
	*scanner
	names     *symbolTable
	indices   []string // of the enclosing ranges, outermost first
	outermost int      // the least depth of an index used in the current reduction
}

func parseText(label, text string, names *symbolTable) (statement, error) {
	s, err := scanSource(&source{label, []rune(text)})
	if err != nil {
		return statement{}, err
	}
	config := conf.CreateNew()
	config.MaxNodes = 0 // maxLength bounds them
	parsed, err := exprparser.ParseWithConfig(string(s.masked), config)
	if cause, ok := errors.AsType[*file.Error](err); ok {
		return statement{}, s.getPosition(min(cause.From, len(s.text))).errorf("%s", strings.TrimPrefix(cause.Message, "compilation failed: "))
	} else if err != nil {
		return statement{}, err
	}
	p := parser{scanner: s, names: names}
	result := statement{tokens: s.tokens, equals: s.getPosition(s.equals)}
	right := parsed.Node
	if sides, ok := right.(*ast.SequenceNode); ok {
		if result.left, err = p.convertNode(sides.Nodes[0]); err != nil {
			return statement{}, err
		}
		right = sides.Nodes[1]
	}
	result.right, err = p.convertNode(right)
	return result, err
}

func (p *parser) locateNode(n ast.Node) (position, token) {
	at := n.Location().From
	i, _ := slices.BinarySearchFunc(p.tokens, at, func(t token, at int) int { return t.offset - at })
	return p.getPosition(at), p.tokens[i]
}

func (p *parser) convertNode(n ast.Node) (*tree, error) {
	at, t := p.locateNode(n)
	switch n := n.(type) {
	case *ast.IntegerNode:
		return &tree{position: at, kind: numberTree, value: t.value}, nil
	case *ast.IdentifierNode:
		return p.convertName(at, t.text)
	case *ast.MemberNode:
		return p.convertElement(n)
	case *ast.CallNode:
		return p.convertCall(n)
	case *ast.UnaryNode:
		if n.Operator == "+" {
			return p.convertNode(n.Node)
		}
		return p.convertApplication(at, func(g *graph, a, _ term) term { return g.negate(a) }, n.Node)
	case *ast.BinaryNode:
		if combine, ok := operators[n.Operator]; ok {
			return p.convertBinary(at, combine, n)
		}
	}
	return nil, at.errorf("a range belongs at the start of a sum or a product, as in %s", rangeExample)
}

func (p *parser) convertApplication(at position, combine operation, args ...ast.Node) (*tree, error) {
	t := &tree{position: at, kind: applyTree, combine: combine}
	for _, arg := range args {
		converted, err := p.convertNode(arg)
		if err != nil {
			return nil, err
		}
		t.args = append(t.args, converted)
	}
	return t, nil
}

func (p *parser) convertBinary(at position, combine operation, n *ast.BinaryNode) (*tree, error) {
	t, err := p.convertApplication(at, combine, n.Left, n.Right)
	isPower := n.Operator == "^" || n.Operator == "**"
	if err == nil && isPower && t.args[0].kind == nameTree && t.args[1].kind != numberTree {
		t.args[0].symbol.baseUseCount++
	}
	return t, err
}

func (p *parser) convertName(at position, convertName string) (*tree, error) {
	if depth := slices.Index(p.indices, convertName); depth >= 0 {
		p.outermost = min(p.outermost, depth)
		return &tree{position: at, kind: indexTree, depth: depth}, nil
	}
	s, err := p.names.recordUse(at, convertName, false)
	return &tree{position: at, kind: nameTree, symbol: s}, err
}

func (p *parser) convertElement(n *ast.MemberNode) (*tree, error) {
	at, name := p.locateNode(n.Node)
	s, err := p.names.recordUse(at, name.text, true)
	if err != nil {
		return nil, err
	}
	index, err := p.convertNode(n.Property)
	return &tree{position: at, kind: elementTree, symbol: s, args: []*tree{index}}, err
}

func (p *parser) convertCall(n *ast.CallNode) (*tree, error) {
	at, name := p.locateNode(n.Callee)
	r, reduces := reductions[name.text]
	if _, _, ranged := splitRange(n.Arguments[0]); reduces && ranged && len(n.Arguments) > 1 {
		return p.convertReduction(at, r, n.Arguments)
	}
	combine, arity, known := lookUpFunction(name.text)
	switch given := len(n.Arguments); {
	case !known && reduces:
		return nil, at.errorf("%s takes a range and a term, as in %[1]s(i in 1..n, x[i]^2)", name.text)
	case !known:
		return nil, at.errorf("%s is not a function; %s", name.text, p.formatCallRemedy(name))
	case reduces && given < arity:
		return nil, at.errorf("%s takes two or more arguments, or a range and a term, as in %[1]s(i in 1..n, x[i])", name.text)
	case !reduces && given != arity:
		return nil, at.errorf("%s takes %s, not %d", name.text, []string{1: "one argument", 2: "two arguments"}[arity], given)
	}
	return p.convertApplication(at, combine, n.Arguments...)
}

var shortNamePattern = regexp.MustCompile(`^\pL_?[0-9]*$`)

func (p *parser) formatCallRemedy(name token) string {
	switch {
	case !shortNamePattern.MatchString(name.text):
		return suggest.FormatHint(name.text, listFunctionNames())
	case name.offset < p.equals:
		return fmt.Sprintf("leave out %s(...) =, or write a product as %[1]s*(...)", name.text)
	}
	return fmt.Sprintf("write a product as %s*(...), and an index as %[1]s[i]", name.text)
}

// splitRange splits "index in from..to".
func splitRange(n ast.Node) (index *ast.IdentifierNode, bounds *ast.BinaryNode, ok bool) {
	in, ok := n.(*ast.BinaryNode)
	if !ok || in.Operator != "in" {
		return nil, nil, false
	}
	index, named := in.Left.(*ast.IdentifierNode)
	bounds, ok = in.Right.(*ast.BinaryNode)
	return index, bounds, named && ok && bounds.Operator == ".."
}

// convertReduction converts one or more ranges and the term that follows them.
func (p *parser) convertReduction(at position, r reduction, args []ast.Node) (*tree, error) {
	if len(args) == 1 {
		return p.convertNode(args[0])
	}
	index, bounds, ok := splitRange(args[0])
	if !ok {
		return nil, at.errorf("only one term can follow the range, as in %s", rangeExample)
	}
	indexAt, name := p.locateNode(index)
	if slices.Contains(p.indices, name.text) {
		return nil, indexAt.errorf("%s is already the index of an enclosing range; choose another name", name.text)
	}
	depth, outside := len(p.indices), p.outermost
	p.outermost = depth
	t, err := p.convertApplication(at, r.combine, bounds.Left, bounds.Right)
	if err != nil {
		return nil, err
	}
	p.indices = append(p.indices, name.text)
	body, err := p.convertReduction(at, r, args[1:])
	t.kind, t.args, t.emptyValue, t.isClosed = reductionTree, append(t.args, body), r.emptyValue, p.outermost == depth
	p.indices, p.outermost = p.indices[:depth], min(outside, p.outermost)
	return t, err
}

// listSymbols returns the names in t, in order of appearance.
func (t *tree) listSymbols() (found []*symbol) {
	seen := map[*symbol]bool{nil: true}
	var visit func(*tree)
	visit = func(t *tree) {
		if !seen[t.symbol] {
			seen[t.symbol], found = true, append(found, t.symbol)
		}
		for _, arg := range t.args {
			visit(arg)
		}
	}
	visit(t)
	return found
}
