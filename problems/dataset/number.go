package dataset

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/stepsweep/stepsweep/internal/numeric"
)

// A decimalMark separates the integer and fractional parts of a number.
type decimalMark uint8

const (
	noMark decimalMark = iota
	point
	comma
)

func (m decimalMark) getOpposite() decimalMark { return point + comma - m }

// A number is a cell's value, and the decimal mark that it uses.
type number struct {
	value float64
	mark  decimalMark
	// isAmbiguous marks a form such as 1,234, where mark may group thousands instead.
	isAmbiguous bool
}

// parseNumber reads a finite number with either decimal mark.
func parseNumber(cell string) (n number, ok bool) {
	if cell == "" || 'A' <= cell[0] && cell[0] <= 'z' {
		return n, false
	}
	plain := cell
	at := strings.IndexByte(cell, ',')
	if at >= 0 {
		n.mark, plain = comma, cell[:at]+"."+cell[at+1:]
	} else if at = strings.IndexByte(cell, '.'); at >= 0 {
		n.mark = point
	} else if strings.Contains(cell, "_") { // 2021_03 is an identifier, although ParseFloat may accept it
		return n, false
	}
	var err error
	if n.value, err = strconv.ParseFloat(plain, 64); err != nil {
		return parseFormattedNumber(cell)
	}
	n.isAmbiguous = at > 0 && len(cell)-at == 4 && mayBeThousands(cell[:at], cell[at+1:])
	return n, !math.IsInf(n.value, 0)
}

// mayBeThousands reports whether the digits around a mark could be thousands and units.
func mayBeThousands(before, after string) bool {
	before = strings.TrimLeft(before, "+-")
	return before != "" && len(before) <= 3 && before[0] != '0' && !strings.ContainsAny(after, "eEpP")
}

var groupings = []struct {
	pattern *regexp.Regexp
	group   string
	mark    decimalMark
}{
	{regexp.MustCompile(`^[+-]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$`), ",", point},
	{regexp.MustCompile(`^[+-]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?$`), ".", comma},
	{regexp.MustCompile(`^[+-]?[1-9]\d{0,2}( \d{3})+([.,]\d*)?$`), " ", noMark},
}

var typography = strings.NewReplacer("\u2212", "-", "\u00a0", " ", "\u202f", " ", "\u2009", " ", "'", " ", "\u2019", " ")

// fortranNumber requires a point or a signed exponent, since 3D1 is more likely an identifier.
var fortranNumber = regexp.MustCompile(`^[+-]?(\d*\.\d*[dD][+-]?|\d+[dD][+-])\d+$`)

// ParseNumber reads one cell with a decimal point or comma, and takes 1,234 and 1.234 as decimals.
// Unlike a Table, it accepts infinities, and returns NaN for NaN and NA.
func ParseNumber(cell string) (value float64, ok bool) {
	if n, ok := parseNumber(cell); ok {
		return n.value, true
	}
	if value, err := strconv.ParseFloat(cell, 64); err == nil && !numeric.IsFinite(value) {
		return value, true
	}
	return math.NaN(), cell == "NA"
}

// parseFormattedNumber reads a number with a typographic minus, grouped thousands or Fortran's exponent.
func parseFormattedNumber(cell string) (number, bool) {
	if plain := typography.Replace(cell); plain != cell {
		return parseNumber(plain)
	}
	if fortranNumber.MatchString(cell) {
		return parseNumber(strings.Replace(strings.ToLower(cell), "d", "e", 1))
	}
	for _, g := range groupings {
		if g.pattern.MatchString(cell) {
			n, ok := parseNumber(strings.ReplaceAll(cell, g.group, ""))
			if g.mark != noMark {
				n.mark = g.mark
			}
			return n, ok
		}
	}
	return number{}, false
}

// parseNumberOrBoolean also reads true and false, which distinguish data from a header as numbers do.
func parseNumberOrBoolean(cell string) (float64, bool) {
	if strings.EqualFold(cell, "true") || strings.EqualFold(cell, "false") {
		return booleanValues[strings.ToLower(cell)], true
	}
	n, ok := parseNumber(cell)
	return n.value, ok
}

func isNumber(cell string) bool {
	_, ok := parseNumberOrBoolean(cell)
	return ok
}

var booleanValues = map[string]float64{"false": 0, "true": 1, "no": 0, "yes": 1}

var missingMarkers = []string{
	"", "?", "na", "n/a", "nan", "<na>", "null", "inf", "-inf", "+inf", "infinity", "-infinity",
	"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!",
}

// isMissing reports whether a cell is a common marker for a missing or infinite value.
func isMissing(cell string) bool {
	return slices.ContainsFunc(missingMarkers, func(marker string) bool { return strings.EqualFold(marker, cell) })
}
