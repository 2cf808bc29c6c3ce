package gridtext

import (
	"strconv"
	"strings"

	"github.com/stepsweep/stepsweep/internal/input"
)

// An Override is a parsed -set KEY=VALUE. A dotted key is not split.
type Override struct {
	Key   string
	Value any
}

// ParseOverride parses KEY=VALUE. Because shells remove quotes, the value may be a bare word or a
// list of bare words in brackets, as well as TOML.
func ParseOverride(assignment string) (Override, error) {
	key, text, _ := strings.Cut(assignment, "=")
	key, text = strings.TrimSpace(key), strings.TrimSpace(text)
	if key == "" || text == "" {
		return Override{}, input.Errorf("-set %.200s: write KEY=VALUE, as in -set rho=0.3", assignment)
	}
	if value, ok := parseValue(text); ok {
		return Override{key, value}, nil
	}
	items := strings.TrimSuffix(strings.TrimPrefix(text, "["), "]")
	switch {
	case strings.ContainsAny(text[:1], `{"'`), text[0] == '[' && (strings.ContainsAny(items, "[]{}") || items == text[1:]):
		return Override{}, input.Errorf("-set %.200s: the value is not valid TOML; "+
			"put the whole of KEY=VALUE in single quotes, and words in double quotes", assignment)
	case text[0] != '[':
		return Override{key, parseBareValue(text)}, nil
	}
	var list []any
	for item := range strings.SplitSeq(items, ",") {
		list = append(list, parseBareValue(strings.TrimSpace(item)))
	}
	return Override{key, list}, nil
}

func parseValue(text string) (any, bool) {
	document, err := ParseDocument("", "value = "+text)
	return document.Values["value"], err == nil && len(document.Values) == 1
}

func parseBareValue(text string) any {
	if value, ok := parseValue(text); ok {
		return value
	}
	if number, err := strconv.ParseFloat(text, 64); err == nil {
		return number
	}
	return text
}

// Parse returns the top-level keys of a grid in lower case, with overrides applied to them.
func Parse(text string, overrides []string) (map[string]any, error) {
	document, err := ParseDocument("the grid", text)
	if err != nil {
		return nil, err
	}
	values := map[string]any{}
	for key, value := range document.Values {
		values[strings.ToLower(key)] = value
	}
	for _, assignment := range overrides {
		override, err := ParseOverride(assignment)
		if err != nil {
			return nil, err
		}
		values[strings.ToLower(override.Key)] = override.Value
	}
	return values, nil
}
