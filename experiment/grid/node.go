package grid

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/stepsweep/stepsweep/internal/gridtext"
	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/internal/numeric"
	"github.com/stepsweep/stepsweep/internal/suggest"
	"github.com/stepsweep/stepsweep/record"
)

// A node is a TOML value with its source location.
type node struct {
	value  any
	key    string         // the nearest key, for messages
	path   string         // the keys and indices that lead to it
	source string         // the file, or the -set flag
	lines  map[string]int // by path
}

func (n node) formatLocation() string {
	for path := n.path; path != ""; path = path[:strings.LastIndexByte(path, 0)] {
		if line, ok := n.lines[path]; ok {
			return fmt.Sprintf("%s, line %d", n.source, line)
		}
	}
	return n.source
}

func (n node) errorf(format string, args ...any) error {
	return input.Errorf("%s: %w", n.formatLocation(), fmt.Errorf(format, args...))
}

// newValueError returns the error for a value of the wrong type or range.
func (n node) newValueError(expected any) error {
	return n.errorf("%s is %s, but must be %v", n.key, describeValue(n.value), expected)
}

func describeValue(value any) string {
	switch v := value.(type) {
	case string:
		return fmt.Sprintf("%.60q", v)
	case []any:
		return "a list"
	case map[string]any:
		return "a table"
	}
	return fmt.Sprint(value)
}

func (n node) withValue(value any) node {
	n.value = value
	return n
}

func (n node) isList() bool  { _, ok := n.value.([]any); return ok }
func (n node) isTable() bool { _, ok := n.value.(map[string]any); return ok }

// readItems returns the items of a list, or a single value as a list of one.
func (n node) readItems() ([]node, error) {
	list, ok := n.value.([]any)
	if !ok {
		return []node{n}, nil
	}
	if len(list) == 0 {
		return nil, n.errorf("%s is an empty list; give it a value, or remove it", n.key)
	}
	items := make([]node, len(list))
	for i, value := range list {
		if items[i] = n.withValue(value); items[i].isTable() || items[i].isList() {
			items[i].path = gridtext.JoinPath(n.path, i)
		}
	}
	return items, nil
}

// A table is a TOML table.
type table map[string]node

// readEntries returns a table with its keys as they were written.
func (n node) readEntries() (table, error) {
	values, ok := n.value.(map[string]any)
	if !ok {
		return nil, n.newValueError("a table")
	}
	t := table{}
	for key, value := range values {
		t[key] = node{value, key, gridtext.JoinPath(n.path, key), n.source, n.lines}
	}
	return t, nil
}

// readTable returns a table with its keys in lower case.
func (n node) readTable() (table, error) {
	entries, err := n.readEntries()
	t := table{}
	for _, key := range entries.listKeys() {
		lower := strings.ToLower(key)
		if other, isDuplicate := t[lower]; isDuplicate {
			return nil, entries[key].errorf("%s repeats %s (%s); remove one", key, other.key, other.formatLocation())
		}
		t[lower] = entries[key]
	}
	return t, err
}

// readKnownTable returns a table, and fails if it has an unknown key.
func (n node) readKnownTable(known ...string) (table, error) {
	t, err := n.readTable()
	if err != nil {
		return nil, err
	}
	return t, t.checkKnownKeys(known)
}

// listKeys returns the keys in the order of their lines.
func (t table) listKeys() []string {
	keys := slices.Sorted(maps.Keys(t))
	slices.SortStableFunc(keys, func(a, b string) int { return t[a].lines[t[a].path] - t[b].lines[t[b].path] })
	return keys
}

func (t table) checkKnownKeys(known []string) error {
	for _, key := range t.listKeys() {
		if !slices.Contains(known, key) {
			return t[key].errorf("unknown key %.60q; %s", t[key].key, suggest.FormatHint(fmt.Sprintf("%.60s", key), known))
		}
	}
	return nil
}

func (n node) readNumber() (float64, error) {
	switch v := n.value.(type) {
	case int64:
		return float64(v), nil
	case float64:
		if numeric.IsFinite(v) {
			return v + 0, nil // −0 and 0 are one value
		}
	case string:
		if _, err := strconv.ParseFloat(v, 64); err == nil {
			return 0, n.newValueError("a number, without quotes")
		}
		if strings.Contains(v, ",") {
			return 0, n.newValueError("a number with a decimal point, or a list in brackets, as in [0.3, 0.5]")
		}
	}
	return 0, n.newValueError("a finite number")
}

// readNumbers reads a number or a plain list of them, and keeps duplicates.
func (n node) readNumbers() ([]float64, error) { return readList(n, node.readNumber) }

func (n node) readText() (string, error) {
	text, ok := n.value.(string)
	if !ok || strings.TrimSpace(text) == "" {
		return "", n.newValueError("some text in quotes")
	}
	return text, nil
}

// readLine reads text, and rejects control characters such as the escapes in "C:\temp\new".
func (n node) readLine() (string, error) {
	text, err := n.readText()
	if strings.ContainsFunc(text, unicode.IsControl) {
		return "", n.errorf("%s is %q, with a control character; write backslashes between single quotes", n.key, text)
	}
	return text, err
}

func (n node) readBoolean() (bool, error) {
	b, ok := n.value.(bool)
	if !ok {
		return false, n.newValueError("true or false")
	}
	return b, nil
}

// readWord reads one of the known words, in any letter case.
func (n node) readWord(known []string) (string, error) {
	text, ok := n.value.(string)
	if !ok {
		return "", n.newValueError("one of " + strings.Join(known, ", "))
	}
	if i := slices.IndexFunc(known, func(w string) bool { return strings.EqualFold(w, strings.TrimSpace(text)) }); i >= 0 {
		return known[i], nil
	}
	if slices.Contains(known, record.AnyWord) {
		return n.readLine()
	}
	return "", n.errorf("%s cannot be %s; %s", n.key, describeValue(text), suggest.FormatHint(fmt.Sprintf("%.60s", text), known))
}

// readList reads every item of a list, or a single value.
func readList[T any](n node, read func(node) (T, error)) ([]T, error) {
	items, err := n.readItems()
	values := make([]T, len(items))
	for i, item := range items {
		if values[i], err = read(item); err != nil {
			break
		}
	}
	return values, err
}
