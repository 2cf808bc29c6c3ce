package numeric

import "testing"

func TestFormatPercentNeverRoundsToNoneOrAll(t *testing.T) {
	for fraction, expected := range map[float64]string{0: "0%", 0.001: "<1%", 0.25: "25%", 0.999: ">99%", 1: "100%"} {
		if actual := FormatPercent(fraction, 0); actual != expected {
			t.Errorf("FormatPercent(%v, 0) = %q, expected %q", fraction, actual, expected)
		}
	}
}
