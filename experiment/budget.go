package experiment

import (
	"errors"
	"math"
	"strconv"
	"time"
)

// A Budget limits one command, by the evaluations that its runs request (f_evals + g_evals) or by
// their elapsed time. The zero value is no limit. A *Budget is a flag value.
type Budget struct {
	Evaluations int64
	Duration    time.Duration
}

// Set parses a count such as 5000 or 1e6, or a duration such as 2m.
func (b *Budget) Set(text string) error {
	if count, err := strconv.ParseFloat(text, 64); err == nil && count >= 1 && count <= 1e18 && count == math.Trunc(count) {
		*b = Budget{Evaluations: int64(count)}
	} else if duration, err := time.ParseDuration(text); err == nil && duration > 0 {
		*b = Budget{Duration: duration}
	} else {
		return errors.New("give a positive count of evaluations such as 5000, or a duration such as 90s, 2m or 1h30m")
	}
	return nil
}

// String returns the text that Set parses, or "" for no limit.
func (b Budget) String() string {
	switch {
	case b.Duration > 0:
		return b.Duration.String()
	case b.Evaluations > 0:
		return strconv.FormatInt(b.Evaluations, 10)
	}
	return ""
}

// Type names the value in a usage message.
func (Budget) Type() string { return "budget" }
