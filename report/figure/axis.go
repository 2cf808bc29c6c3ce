package figure

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/stepsweep/stepsweep/internal/numeric"
)

// An axis maps data values to the interval [0, 1].
type axis struct {
	label     string
	transform func(float64) float64
	limits    valueRange // of transformed values
	ticks     []plot.Tick

	hasNoGrid     bool // omit the grid lines
	isCategorical bool // its ticks name categories
}

func newTick(v float64, digits int) plot.Tick {
	return plot.Tick{Value: v, Label: formatNumber(v, digits)}
}

// normalizeValue maps v to [0, 1]. It clamps values far outside the limits, including infinities.
func (a axis) normalizeValue(v float64) float64 {
	return min(max(a.limits.computeFraction(a.transform(v)), -100), 100)
}

func identityTransform(v float64) float64 { return v }

const axisMargin = 0.04 // keeps markers clear of the frame

// newCountAxis starts at zero and has ticks at whole numbers only.
func newCountAxis(label string, maxValue float64) axis {
	return newLinearAxis(label, newRange(0, max(maxValue, 1)*(1+axisMargin)), 1)
}

// newLinearAxis spans exactly limits, with ticks at least minSpacing apart. plot.DefaultTicks gives
// about three ticks, with too few digits to distinguish them in a narrow range.
func newLinearAxis(label string, limits valueRange, minSpacing float64) axis {
	a := axis{label: label, transform: identityTransform, limits: limits}
	step := max(roundUpStep(limits.high/6-limits.low/6), minSpacing)
	magnitude := max(math.Abs(limits.low), math.Abs(limits.high))
	digits := int(math.Floor(math.Log10(magnitude))-math.Floor(math.Log10(step)+1e-9)) + 1
	first := math.Ceil(limits.low / step)
	for i := 0.0; i < 12 && (first+i)*step <= limits.high; i++ {
		a.ticks = append(a.ticks, newTick((first+i)*step, max(digits, 1)))
	}
	return a
}

// roundUpStep returns the smallest of 1, 2, 5, 10, 20 … times a power of ten that is at least minStep.
func roundUpStep(minStep float64) float64 {
	unit := math.Pow(10, math.Floor(math.Log10(minStep)))
	for _, multiple := range []float64{1, 2, 5} {
		if multiple*unit >= minStep {
			return multiple * unit
		}
	}
	return 10 * unit
}

// formatNumber rounds v to digits significant digits, and uses an exponent only for extreme values.
func formatNumber(v float64, digits int) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'e', digits-1, 64), 64)
	s := strconv.FormatFloat(rounded, 'e', -1, 64)
	if magnitude := math.Abs(rounded); magnitude == 0 {
		s = "0"
	} else if magnitude >= 1e-4 && magnitude < 1e6 && (magnitude < 1e5 || digits > 1) {
		s = strconv.FormatFloat(rounded, 'f', -1, 64)
	}
	return strings.NewReplacer("e+0", "e", "e+", "e", "e-0", "e−", "-", "−").Replace(s)
}

// log10 is accurate for subnormal numbers, unlike math.Log10.
func log10(v float64) float64 { return math.Log2(v) * (math.Ln2 / math.Ln10) }

// newLogAxis falls back to symlog for data that includes values <= 0, on which plot.LogScale panics.
func newLogAxis(label string, data valueRange) axis {
	switch {
	case data.minMagnitude == 0:
		return axis{label: label, transform: identityTransform, limits: data.addPadding(axisMargin), ticks: []plot.Tick{newTick(0, 1)}}
	case data.low <= 0:
		return newSymlogAxis(label, data)
	}
	limits := newRange(log10(data.low), log10(data.high))
	if limits.high-limits.low < 0.6 {
		limits.addValues(limits.low-0.31, limits.high+0.31)
	}
	limits = limits.addPadding(axisMargin)
	return axis{label: label, transform: func(v float64) float64 { return log10(max(v, 0)) }, limits: limits, ticks: buildLogTicks(limits.low, limits.high)}
}

// buildLogTicks returns ticks between 10^low and 10^high. plot.LogTicks labels every decade of a
// wide range, and nothing within one decade.
func buildLogTicks(low, high float64) (ticks []plot.Tick) {
	stride, labelled := max(1, roundUpStep((high-low)/7)), []float64{1}
	if high-low < 1.1 {
		labelled = []float64{1, 2, 3, 5, 7}
	} else if high-low <= 2.6 {
		labelled = []float64{1, 2, 5}
	}
	usesPowers := len(labelled) == 1 && (low < -3 || high > 4)
	for exponent := math.Floor(max(low, -323)/stride) * stride; exponent <= min(high, 308); exponent += stride {
		for multiple := 1.0; multiple == 1 || multiple < 10 && stride == 1; multiple++ {
			tick := plot.Tick{Value: multiple * math.Pow10(int(exponent))} // a minor tick has no label
			if slices.Contains(labelled, multiple) {
				tick = newDecadeTick(tick.Value, usesPowers)
			}
			if log10(tick.Value) >= low && log10(tick.Value) <= high {
				ticks = append(ticks, tick)
			}
		}
	}
	return ticks
}

// newDecadeTick labels a value with one significant digit, or as a power of ten if usesPowers is true.
func newDecadeTick(value float64, usesPowers bool) plot.Tick {
	if !usesPowers {
		return newTick(value, 1)
	}
	label := formatNumber(math.Copysign(10, value), 2) + "^" + formatNumber(math.Round(log10(math.Abs(value))), 3)
	return plot.Tick{Value: value, Label: label}
}

// newSymlogAxis is logarithmic for both signs, and linear below the smallest nonzero magnitude.
func newSymlogAxis(label string, data valueRange) axis {
	first := max(math.Floor(log10(data.minMagnitude)), -300)
	last := log10(max(-data.low, data.high))
	stride := roundUpStep(max(1, (last-first)/7))
	first = max(math.Floor(first/stride), math.Ceil(-300/stride)) * stride
	a := axis{label: label, ticks: []plot.Tick{newTick(0, 1)}}
	a.transform = func(v float64) float64 {
		if magnitude := math.Abs(v); magnitude > math.Pow10(int(first)) {
			return math.Copysign(stride+log10(magnitude)-first, v)
		}
		return stride * v / math.Pow10(int(first))
	}
	a.limits = newRange(a.transform(data.low), a.transform(data.high), 0).addPadding(2 * axisMargin)
	usesPowers := first < -3 || last > 4
	for e := first; e <= min(last+stride, 308); e += stride {
		magnitude := math.Pow10(int(e))
		if a.ticks = append(a.ticks, newDecadeTick(magnitude, usesPowers)); data.low < 0 {
			a.ticks = slices.Insert(a.ticks, 0, newDecadeTick(-magnitude, usesPowers))
		}
	}
	return a
}

// newValueAxis is linear, unless the data span too many decades for that.
func newValueAxis(label string, data valueRange) axis {
	if data.needsLogScale() {
		return newLogAxis(label, data)
	}
	return newLinearAxis(label, data.addPadding(axisMargin), 0)
}

// newCategoryAxis assigns names[i] the interval from i to i+1.
func newCategoryAxis(label string, names []string) axis {
	a := axis{label: label, transform: identityTransform, limits: newRange(0, float64(len(names))), hasNoGrid: true, isCategorical: true}
	for i, name := range names {
		a.ticks = append(a.ticks, plot.Tick{Value: float64(i) + 0.5, Label: noteText.truncateText(name, 84)})
	}
	return a
}

// newPercentAxis runs from 0 to 100%.
func newPercentAxis(label string) axis {
	a := axis{label: label, transform: identityTransform, limits: newRange(0, 1).addPadding(0.025)}
	for fraction := 0.0; fraction <= 1; fraction += 0.25 {
		a.ticks = append(a.ticks, plot.Tick{Value: fraction, Label: numeric.FormatPercent(fraction, 0)})
	}
	return a
}

// selectTicks returns the ticks within the limits, normalized for an axis of the given length. If the
// labels are closer than minSpacing, it keeps every second, third … label, counted from a round value.
func (a axis) selectTicks(length, minSpacing vg.Length) (ticks plot.ConstantTicks) {
	var labelled []plot.Tick
	for _, tick := range a.ticks {
		if tick.Value = a.normalizeValue(tick.Value); tick.Value < -1e-9 || tick.Value > 1+1e-9 {
			continue
		} else if tick.IsMinor() {
			ticks = append(ticks, tick)
		} else {
			labelled = append(labelled, tick)
		}
	}
	anchor := max(0, slices.IndexFunc(labelled, func(tick plot.Tick) bool { return !a.isCategorical && roundLabelPattern.MatchString(tick.Label) }))
	for stride := 1; ; stride++ {
		kept, hasOverlap := ticks, false
		for i := anchor % stride; i < len(labelled); i += stride {
			kept = append(kept, labelled[i])
			hasOverlap = hasOverlap || i >= stride && length*vg.Length(labelled[i].Value-labelled[i-stride].Value) < minSpacing
		}
		if !hasOverlap {
			return kept
		}
	}
}

var roundLabelPattern = regexp.MustCompile(`^(0|10*|0\.0*1|10\^0)$`)

func (a axis) getTickStyle() draw.TextStyle {
	style := noteText.TextStyle
	if !a.isCategorical {
		style.Handler = exponentHandler{style.Handler}
	}
	return style
}

// configureAxis sets up a plot axis of the given length, with labels at least minSpacing apart.
func (a axis) configureAxis(to *plot.Axis, length, minSpacing vg.Length) {
	ticks := a.selectTicks(length, minSpacing)
	to.Tick.Marker, to.Tick.Length, to.Tick.Color, to.Color, to.Padding = ticks, 3, mutedColor, mutedColor, 0
	to.Tick.Label.Font, to.Tick.Label.Color, to.Tick.Label.Handler = noteText.Font, noteText.Color, a.getTickStyle().Handler
	to.Label.TextStyle.Font, to.Label.TextStyle.Color = labelText.Font, labelText.Color
	to.Label.Text, to.Label.Padding = labelText.truncateText(a.label, length+20), 2
}

func (a axis) getMaxTickWidth() (width vg.Length) {
	for _, t := range a.ticks {
		width = max(width, a.getTickStyle().Width(t.Label))
	}
	return width
}
