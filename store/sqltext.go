package store

import (
	"errors"
	"fmt"
	"iter"
	"regexp"
	"strings"
)

// scanSQLCode yields the bytes of SQL with their offsets, skipping comments and white space. Quoted
// text is yielded as its opening quote; a quote or comment that never closes, as unclosedMarker.
func scanSQLCode(sql string) iter.Seq2[int, byte] {
	return func(yield func(int, byte) bool) {
		for i := 0; i < len(sql); {
			opener, closer := findDelimiters(sql[i:])
			c, next := sql[i], i+1
			if opener != "" {
				length := strings.Index(sql[i+len(opener):], closer)
				next = i + len(opener) + length + len(closer)
				switch {
				case length < 0 && opener == "--":
					return
				case length < 0:
					c, next = unclosedMarker, len(sql)
				case len(opener) == 2:
					c = ' '
				}
			}
			if !strings.ContainsRune(" \t\r\n\f", rune(c)) && !yield(i, c) {
				return
			}
			i = next
		}
	}
}

// unclosedMarker is NUL, at which SQLite would silently stop reading, so NUL is rejected too.
const unclosedMarker = 0

var errUnclosed = errors.New("a quote or a comment is never closed")

// findDelimiters returns the delimiters of the comment or quoted text with which sql starts, if any.
func findDelimiters(sql string) (opener, closer string) {
	for _, delimiters := range [...][2]string{{"--", "\n"}, {"/*", "*/"}, {"'", "'"}, {`"`, `"`}, {"`", "`"}, {"[", "]"}} {
		if strings.HasPrefix(sql, delimiters[0]) {
			return delimiters[0], delimiters[1]
		}
	}
	return "", ""
}

// checkFragment requires that SQL which is to go inside a statement cannot end or reshape it.
func checkFragment(sql string) error {
	depth := 0
	for _, c := range scanSQLCode(sql) {
		switch c {
		case unclosedMarker:
			return errUnclosed
		case ';', '?', ':', '@', '$', '#':
			return fmt.Errorf("%q is allowed only inside quotes", c)
		case '(':
			depth++
		case ')':
			if depth--; depth < 0 {
				return errors.New("a ')' has no matching '('")
			}
		}
	}
	if depth > 0 {
		return errors.New("a '(' is never closed")
	}
	return nil
}

// onlyStatement removes trailing semicolons and comments. The driver would
// otherwise return the rows of the last statement.
func onlyStatement(sql string) (string, error) {
	end, empty := len(sql), true
	for i, c := range scanSQLCode(sql) {
		switch {
		case c == unclosedMarker:
			return "", errUnclosed
		case c == ';':
			end = min(end, i)
		case end < len(sql):
			return "", errors.New("there is more than one statement; give one at a time")
		default:
			empty = false
		}
	}
	if empty {
		return "", errors.New("there is no statement; try 'SELECT * FROM runs'")
	}
	return sql[:end], nil
}

// RemoveSQLComments returns a valid fragment without its comments, so that more SQL can follow on its line.
func RemoveSQLComments(sql string) string {
	return quotedOrCommentPattern.ReplaceAllStringFunc(sql, func(match string) string {
		if match[0] == '-' || match[0] == '/' {
			return " "
		}
		return match
	})
}

var quotedOrCommentPattern = regexp.MustCompile(`'[^']*'|"[^"]*"|--.*|(?s:/\*.*?\*/)`)
