package logistic

import "math"

// A valueRange is the range of a column over some rows.
type valueRange struct {
	low, high   float64
	storedCount int
}

func (s *valueRange) includeValue(value float64) {
	if s.storedCount == 0 || value < s.low {
		s.low = value
	}
	if s.storedCount == 0 || value > s.high {
		s.high = value
	}
	s.storedCount++
}

// A Column is the range of one feature in each class.
type Column struct{ negative, positive valueRange }

func (c Column) getMin() float64 { return min(c.negative.low, c.positive.low) }
func (c Column) getMax() float64 { return max(c.negative.high, c.positive.high) }

// IsConstant reports whether all values are equal. A computed deviation would not be exactly 0.
func (c Column) IsConstant() bool { return c.getMin() == c.getMax() }

// SeparatesClasses reports whether a threshold on this column alone separates the classes, apart from rows
// that lie on it. The unpenalised loss then has no minimiser.
func (c Column) SeparatesClasses() bool {
	return !c.IsConstant() && (c.negative.high <= c.positive.low || c.positive.high <= c.negative.low)
}

// SummarizeColumns describes each feature. The data must have both classes, and not be standardised yet.
func (d *Data) SummarizeColumns() []Column {
	columns := make([]Column, d.FeatureCount)
	positives := 0
	for i, sign := range d.signs {
		indices, values := d.matrix.getRow(i)
		if sign > 0 {
			positives++
		}
		for k, j := range indices {
			if sign > 0 {
				columns[j].positive.includeValue(values[k])
			} else {
				columns[j].negative.includeValue(values[k])
			}
		}
	}
	for j := range columns {
		columns[j].positive.includeZeros(positives)
		columns[j].negative.includeZeros(d.RowCount - positives)
	}
	return columns
}

// includeZeros includes the implicit zeros of sparse rows.
func (s *valueRange) includeZeros(rows int) {
	if s.storedCount < rows {
		s.low, s.high = min(s.low, 0), max(s.high, 0)
	}
}

// moments are a column's mean and population deviation, in a unit that keeps squares in range.
type moments struct {
	unit, mean, deviation float64
	zeroCount             int // implicit zeros
}

func (d *Data) computeMoments(columns []Column) []moments {
	all := make([]moments, d.FeatureCount)
	for j, c := range columns {
		_, exponent := math.Frexp(max(-c.getMin(), c.getMax()))
		all[j] = moments{unit: math.Ldexp(0.5, exponent), zeroCount: d.RowCount - c.negative.storedCount - c.positive.storedCount}
	}
	for j, value := range d.iterateEntries {
		all[j].mean += *value / all[j].unit
	}
	for j := range all {
		all[j].mean /= float64(d.RowCount)
	}
	for j, value := range d.iterateEntries {
		offset := *value/all[j].unit - all[j].mean
		all[j].deviation += offset * offset
	}
	for j, m := range all {
		all[j].deviation = math.Sqrt((m.deviation + float64(m.zeroCount)*m.mean*m.mean) / float64(d.RowCount))
	}
	return all
}

// iterateEntries yields each stored value with its column.
func (d *Data) iterateEntries(yield func(column int32, value *float64) bool) {
	for i := range d.RowCount {
		columns, values := d.matrix.getRow(i)
		for k, j := range columns {
			if !yield(j, &values[k]) {
				return
			}
		}
	}
}

// Standardize gives each of the data's columns mean 0 and population deviation 1, and makes
// the constant ones 0.
func (d *Data) Standardize(columns []Column) {
	all := d.computeMoments(columns)
	for j, m := range all {
		// A zero keeps the mean within √rows deviations, so shifting later loses few digits.
		if m.zeroCount > 0 && !columns[j].IsConstant() {
			if d.shift == nil {
				d.shift = make([]float64, d.FeatureCount)
			}
			d.shift[j], all[j].mean = m.mean/m.deviation, 0
		}
	}
	for j, value := range d.iterateEntries {
		if m := &all[j]; columns[j].IsConstant() {
			*value = 0
		} else {
			*value = (*value/m.unit - m.mean) / m.deviation
		}
	}
}
