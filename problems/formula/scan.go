package formula

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser/lexer"
)

const (
	maxLength  = 1_000_000 // characters in one formula
	maxNesting = 1000      // brackets open at once
)

// A scanner checks a formula token by token, so that each syntax error gets a specific remedy. It also
// masks names and numbers: expr's parser then determines the structure, and its keywords and its
// limit on integers never apply.
type scanner struct {
	*source
	masked       []rune
	tokens       []token
	openBrackets []bracket
	last         token
	equals       int // where the = is, or 0
	scanned      int
}

type token struct {
	kind   tokenKind
	offset int
	text   string // without quotes
	value  float64
}

type tokenKind int

const (
	operatorToken tokenKind = iota // also an opening bracket, and the start: a value must follow
	nameToken
	numberToken
	closingToken
)

type bracket struct {
	offset int
	call   bool
}

func scanSource(src *source) (*scanner, error) {
	s := &scanner{source: src, masked: slices.Clone(src.text)}
	if len(s.text) > maxLength {
		return nil, s.getPosition(maxLength).errorf("the text is longer than the limit of %d characters; shorten it with sum(i in 1..n, ...)", maxLength)
	}
	lex := lexer.New()
	lex.Reset(file.NewSource(strings.ReplaceAll(string(s.text), "~", "=")))
	for {
		t, err := lex.Next()
		if err != nil {
			return nil, s.newLexerError()
		}
		if t.Kind == lexer.EOF {
			return s, s.checkEnd()
		}
		if err := s.addToken(t); err != nil {
			return nil, err
		}
	}
}

func (s *source) getPosition(at int) position { return position{s, at} }

// findNextToken returns where the next token starts.
func (s *scanner) findNextToken() int {
	at := s.scanned
	for at < len(s.text) && unicode.IsSpace(s.text[at]) {
		at++
	}
	return at
}

// checkSkippedText reports text before end that the lexer skipped as a comment.
func (s *scanner) checkSkippedText(end int) error {
	if at := s.findNextToken(); at < end {
		return s.newInvalidSymbolError(at, string(s.text[at:min(at+2, len(s.text))]))
	}
	return nil
}

func (s *scanner) addToken(t lexer.Token) (err error) {
	if err := s.checkSkippedText(t.From); err != nil {
		return err
	}
	next := token{offset: t.From, text: string(s.text[t.From:t.To])}
	isWord := t.Kind == lexer.Identifier || t.Kind == lexer.Operator && unicode.IsLetter(s.text[t.From])
	switch {
	case next.text == "in" && s.last.kind != operatorToken:
	case isWord:
		next.kind, err = nameToken, s.scanOperand(t, '_')
	case t.Kind == lexer.String:
		next.text = string(s.text[t.From+1 : t.To-1])
		next.kind, err = nameToken, s.scanOperand(t, '_')
	case t.Kind == lexer.Number:
		if next.value, err = strconv.ParseFloat(strings.ReplaceAll(next.text, "_", ""), 64); err != nil {
			return s.getPosition(t.From).errorf("%s is not a number within range; write one like 2.5e-3, and a product with *", next.text)
		}
		next.kind, err = numberToken, s.scanOperand(t, '0')
	case next.text == "(" || next.text == "[":
		err = s.scanOpeningBracket(t.From)
	case next.text == ")" || next.text == "]":
		next.kind, err = closingToken, s.scanClosingBracket(t.From)
	default:
		err = s.scanOperator(t.From, next.text)
	}
	s.last, s.tokens, s.scanned = next, append(s.tokens, next), t.To
	return err
}

const missingOperator = "an operator is missing here; write a product with *, as in 2*x"

func (s *scanner) scanOperand(t lexer.Token, mask rune) error {
	switch {
	case s.last.kind == nameToken && isFunction(s.last.text):
		return s.getPosition(t.From).errorf("a function takes brackets, as in %s(x)", s.last.text)
	case s.last.kind == nameToken:
		return s.getPosition(t.From).errorf("%s, and a name with spaces in `backquotes`", missingOperator)
	case s.last.kind != operatorToken:
		return s.getPosition(t.From).errorf(missingOperator)
	}
	copy(s.masked[t.From:t.To], slices.Repeat([]rune{' '}, t.To-t.From))
	s.masked[t.From] = mask
	return nil
}

func (s *scanner) scanOpeningBracket(at int) error {
	switch {
	case len(s.openBrackets) == maxNesting:
		return s.getPosition(at).errorf("brackets are nested deeper than the limit of %d", maxNesting)
	case s.text[at] == '[' && s.last.kind != nameToken:
		return s.getPosition(at).errorf("square brackets hold one index, as in x[i]; group with ( and )")
	case s.last.kind == numberToken || s.last.kind == closingToken:
		return s.getPosition(at).errorf(missingOperator)
	}
	s.openBrackets = append(s.openBrackets, bracket{at, s.text[at] == '(' && s.last.kind == nameToken})
	return nil
}

func (s *scanner) scanClosingBracket(at int) error {
	if len(s.openBrackets) == 0 {
		return s.getPosition(at).errorf("this bracket has no opening bracket; remove it or add one")
	}
	opener := s.text[s.openBrackets[len(s.openBrackets)-1].offset]
	if (opener == '(') != (s.text[at] == ')') {
		return s.getPosition(at).errorf("%c does not close %c; match the brackets", s.text[at], opener)
	}
	s.openBrackets = s.openBrackets[:len(s.openBrackets)-1]
	return s.requirePrecedingValue(at)
}

func (s *scanner) scanOperator(at int, text string) error {
	switch text {
	case "+", "-":
		return nil
	case "*", "/", "^", "**", "..":
	case ",":
		if len(s.openBrackets) == 0 || !s.openBrackets[len(s.openBrackets)-1].call {
			return s.getPosition(at).errorf("a comma only separates a function's arguments; write decimals with a point, and one index in x[i]")
		}
	case "=", "==", "~":
		if len(s.openBrackets) > 0 {
			return s.getPosition(at).errorf("%s is not allowed inside brackets; close them, or write a range as %s", text, rangeExample)
		}
		if s.equals > 0 {
			return s.getPosition(at).errorf("this is a second %s; give each equation a string of its own", text)
		}
		s.equals = at
		copy(s.masked[at:at+len(text)], []rune("; ")) // the two sides parse as a sequence
	default:
		return s.newInvalidSymbolError(at, text)
	}
	return s.requirePrecedingValue(at)
}

// requirePrecedingValue checks that a value comes before the token at the given offset.
func (s *scanner) requirePrecedingValue(at int) error {
	if s.last.kind == operatorToken {
		return s.getPosition(at).errorf("a number or a name is missing here")
	}
	return nil
}

func (s *scanner) checkEnd() error {
	if err := s.checkSkippedText(len(s.text)); err != nil {
		return err
	}
	if len(s.openBrackets) > 0 {
		return s.getPosition(s.openBrackets[len(s.openBrackets)-1].offset).errorf("this bracket is never closed; add a closing bracket")
	}
	return s.requirePrecedingValue(s.scanned)
}

// newLexerError explains why the lexer stopped at the next token.
func (s *scanner) newLexerError() error {
	at := min(s.findNextToken(), len(s.text)-1)
	switch first := s.text[at]; {
	case first == '/':
		return s.checkSkippedText(len(s.text))
	case strings.ContainsRune("'\"`bB", first):
		return s.getPosition(at).errorf("this quote is never closed, or holds a backslash; put an unusual name in `backquotes`")
	case first == '.' || '0' <= first && first <= '9':
		return s.getPosition(at + max(0, slices.IndexFunc(s.text[at:], unicode.IsLetter))).errorf(missingOperator)
	default:
		return s.newInvalidSymbolError(at, string(first))
	}
}

// remedies holds replacements for typeset symbols and those from other languages.
var remedies = []struct{ symbols, remedy string }{
	{"− – — ‐ ‑ －", "write the minus sign as a plain -"},
	{"× · ⋅ ∗ •", "write a product with *"},
	{"// ÷ ∕ ⁄", "divide with a single /"},
	{"⁰ ¹ ² ³ ⁴ ⁵ ⁶ ⁷ ⁸ ⁹ ⁻", "write a power with ^, as in x^2"},
	{"₀ ₁ ₂ ₃ ₄ ₅ ₆ ₇ ₈ ₉", "write x1 or x[1]"},
	{"√", "write sqrt(x)"},
	{"∑ ∏ :", "write a range as " + rangeExample},
	{"| ||", "write abs(x)"},
	{"{ }", "group with ( and )"},
	{"# /*", "put comments outside the string"},
	{"< > <= >= != ? ≤ ≥", "there are no conditions; use min, max, abs or sign"},
	{";", "give one formula a string"},
	{".", "write exp(x) and x^2 with no prefix or dot, and a name with a dot in `backquotes`"},
}

func (s *scanner) newInvalidSymbolError(at int, symbol string) error {
	remedy := "the operators are + - * / and ^"
	for _, r := range remedies {
		if slices.Contains(strings.Fields(r.symbols), symbol) {
			remedy = r.remedy
		}
	}
	return s.getPosition(at).errorf("%q has no meaning in a formula; %s", symbol, remedy)
}
