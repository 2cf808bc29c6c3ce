package gridtext

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stepsweep/stepsweep/record"
)

// FormatValue returns a value decoded from TOML or JSON as inline TOML. Strings get double
// quotes, which leaves single quotes to the shell.
func FormatValue(value any) string {
	var parts []string
	switch v := value.(type) {
	case string:
		var text strings.Builder
		encoder := json.NewEncoder(&text) // a JSON string is a TOML string, except for a raw DEL
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(v)
		return strings.ReplaceAll(strings.TrimSpace(text.String()), "\x7f", `\u007f`)
	case float64:
		return record.Value{Number: v}.String()
	case []any:
		for _, item := range v {
			parts = append(parts, FormatValue(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			item := FormatValue(v[key])
			if key == "" || strings.Trim(strings.ToLower(key), "abcdefghijklmnopqrstuvwxyz0123456789_-") != "" {
				key = FormatValue(key)
			}
			parts = append(parts, key+" = "+item)
		}
		return "{ " + strings.Join(parts, ", ") + " }"
	}
	return fmt.Sprint(value)
}
