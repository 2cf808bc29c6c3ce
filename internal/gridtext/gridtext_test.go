package gridtext

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
)

func TestFormattedValuesParseBack(t *testing.T) {
	for _, value := range []any{
		"a'b\"c\\d\t\x1b\x7f<é>", 0.1, 1e-300, int64(3), true,
		[]any{"bfgs", []any{1.5}}, map[string]any{"a b": "x", "": int64(1), "dim": map[string]any{"α": 2.5}},
	} {
		override, err := ParseOverride("key=" + FormatValue(value))
		if err != nil || !reflect.DeepEqual(override.Value, value) {
			t.Errorf("%s parses as %#v (%v)", FormatValue(value), override.Value, err)
		}
	}
}

func TestParseAppliesOverrides(t *testing.T) {
	values, err := Parse("RHO = 0.5\nc1 = 0.1", []string{"rho=[a, .5]"})
	if expected := "map[c1:0.1 rho:[a 0.5]]"; err != nil || fmt.Sprint(values) != expected {
		t.Errorf("got %v (%v), expected %s", values, err, expected)
	}
}

func TestOversizedDocumentsGetShortErrors(t *testing.T) {
	var manyKeys strings.Builder
	for i := range 2 * maxTableKeys {
		fmt.Fprintf(&manyKeys, "k%d = 1\n", i)
	}
	for name, text := range map[string]string{
		"dotted key":    strings.Repeat("a.", 100_000) + "a = 1",
		"long key":      strings.Repeat("a", 8<<20) + " = 1",
		"nested tables": "a = " + strings.Repeat("{a=", 100) + "1" + strings.Repeat("}", 100),
		"nested lists":  "a = " + strings.Repeat("[", 8<<20),
		"many keys":     manyKeys.String(),
	} {
		if _, err := ParseDocument("g.toml", text); err == nil || len(err.Error()) > 400 || !strings.HasPrefix(err.Error(), "g.toml, line ") {
			t.Errorf("%s: %.500v", name, err)
		}
	}
}
