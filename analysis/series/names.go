package series

import (
	"context"
	"slices"

	"github.com/stepsweep/stepsweep/solver"
	"github.com/stepsweep/stepsweep/solver/linesearch"
	"github.com/stepsweep/stepsweep/store"
)

// NameColumns are the columns whose values keep one colour in every plot.
var NameColumns = []string{"method", "solver", "search"}

// ListNames returns the values of one of NameColumns in an order that does not depend on the
// selection: all built-in names, and then the other names in the database.
func ListNames(ctx context.Context, db *store.Reader, column string) (names []string, err error) {
	switch column {
	case "method":
		for _, method := range solver.Methods {
			names = append(names, method.Name)
		}
	case "search":
		for _, rule := range linesearch.Rules {
			names = append(names, rule.Name)
		}
	default:
		names = []string{"builtin"}
	}
	stored, err := db.ListSettingValues(ctx, column)
	for _, name := range stored {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names, err
}
