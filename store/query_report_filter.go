package store

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/internal/suggest"
)

// A Vocabulary lists the values that some text columns of the runs view can have, in order of precedence.
type Vocabulary []VocabularyEntry

// A VocabularyEntry is a column and its values.
type VocabularyEntry struct {
	Column string
	Values []string
}

// findValue returns the first value that equals word, preferably in case too. A nonempty column
// restricts the search.
func (v Vocabulary) findValue(column, word string) (foundColumn, value string) {
	for _, isEqual := range []func(a, b string) bool{func(a, b string) bool { return a == b }, strings.EqualFold} {
		for _, entry := range v {
			i := slices.IndexFunc(entry.Values, func(value string) bool { return isEqual(value, word) })
			if i >= 0 && (column == "" || column == entry.Column) {
				return entry.Column, entry.Values[i]
			}
		}
	}
	return "", ""
}

// filterToken matches a string, a quoted name, a comment, a number, a word that may have hyphens, or an operator.
var filterToken = regexp.MustCompile(`(?s)'(?:[^']|'')*'|"[^"]*"|--[^\n]*|/\*.*?\*/|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?%?|` +
	`[\pL_][\pL\d_]*(?:-[\pL\d_]+)*|[=!<>]+|\S`)

var filterWord = regexp.MustCompile(`^[\pL_]`)

// ExpandFilter converts the shorthands of a filter to SQL, and leaves the rest unchanged:
//
//	bfgs wolfe       method = 'bfgs' AND search = 'wolfe'
//	method = 'BFGS'  method = 'bfgs', as does method = bfgs
//	rate > 30%       rejection_rate > 0.3
//
// It also returns a hint for each comparison with a value that is not in the vocabulary.
func ExpandFilter(filter string, vocabulary Vocabulary) (sql string, hints []string) {
	spans := filterToken.FindAllStringIndex(filter, -1)
	getToken := func(i int) string {
		if i < 0 || i >= len(spans) {
			return ""
		}
		return strings.ToLower(filter[spans[i][0]:spans[i][1]])
	}
	isOneOf := func(i int, tokens ...string) bool { return slices.Contains(tokens, getToken(i)) }
	var out strings.Builder
	copied, lastShorthand, listColumn, isInBetween := 0, -2, "", false
	for i, span := range spans {
		token, comparedColumn := filter[span[0]:span[1]], ""
		switch {
		case isOneOf(i, "in") && isOneOf(i-1, "not"):
			listColumn = getToken(i - 2)
		case isOneOf(i, "in"):
			listColumn = getToken(i - 1)
		case isOneOf(i, ")", "select"):
			listColumn = ""
		case isOneOf(i-1, "=", "==", "!=", "<>", "is"):
			comparedColumn = getToken(i - 2)
		default:
			comparedColumn = listColumn
		}
		word, isString := token, len(token) > 1 && token[0] == '\''
		if isString {
			word = strings.ReplaceAll(token[1:len(token)-1], "''", "'")
		}
		isValue := isString || filterWord.MatchString(token) && !isOneOf(i, "and", "or", "not", "null")
		isStandalone := (isOneOf(i-1, "", "and", "or", "not") || lastShorthand == i-1 || isOneOf(i-1, "(") && isOneOf(i-2, "", "(", "and", "or", "not")) &&
			(isOneOf(i+1, "", ")") || filterWord.MatchString(getToken(i+1)) && !isOneOf(i+1, "is", "in", "not", "between", "like", "glob", "isnull", "notnull"))
		if isOneOf(i-1, "and") && isInBetween { // the upper bound is an operand
			isStandalone, isInBetween = false, false
		}
		isInBetween = isInBetween || isOneOf(i, "between")
		column, value := vocabulary.findValue(comparedColumn, word)
		percent, percentErr := strconv.ParseFloat(strings.TrimSuffix(token, "%"), 64)
		prefix := ""
		if lastShorthand == i-1 && filterWord.MatchString(token) && !isOneOf(i, "and", "or") {
			prefix = "AND "
		}
		switch {
		case isValue && column != "" && comparedColumn != "":
			token = quoteString(value)
		case isValue && column != "" && isStandalone:
			token, lastShorthand = column+" = "+quoteString(value), i
		case isString:
			hints = append(hints, vocabulary.formatHints(comparedColumn, word)...)
		case isOneOf(i, "rate"):
			token = "rejection_rate"
		case strings.HasSuffix(token, "%") && percentErr == nil && isOneOf(i+1, "", ")", ",", "and", "or"): // otherwise % is the remainder
			token = fmt.Sprintf("%.15g", percent/100)
		}
		out.WriteString(filter[copied:span[0]] + prefix + token)
		copied = span[1]
	}
	return out.String() + filter[copied:], hints
}

var bareWord = regexp.MustCompile(`^\pL[\pL\d_-]*$`)

// CheckWord returns an input error if a filter is a single word that is not in the vocabulary.
func (v Vocabulary) CheckWord(filter string) error {
	if column, _ := v.findValue("", filter); column != "" || !bareWord.MatchString(filter) {
		return nil
	}
	var values []string
	for _, entry := range v {
		values = append(values, entry.Values...)
	}
	return input.Errorf("%q is neither a value of these runs nor a column; %s", filter, suggest.FormatHint(filter, values))
}

func (v Vocabulary) formatHints(column, word string) (hints []string) {
	for _, entry := range v {
		if entry.Column == column {
			hints = append(hints, fmt.Sprintf("no run has %s %q; %s", column, word, suggest.FormatHint(word, entry.Values)))
		}
	}
	return hints
}
