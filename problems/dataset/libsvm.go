package dataset

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/stepsweep/stepsweep/internal/numeric"
)

const maxFeatures = 10_000_000

// Sparse is labelled data in compressed rows: row i has Values[Starts[i]:Starts[i+1]], in the
// increasing Columns at the same indices. Zeros are left out.
type Sparse struct {
	Labels
	Starts  []int
	Columns []int32 // from 0
	Values  []float64
	Width   int
	Base    int // the index of the first column in the file: 0 or 1
}

var libsvmLinePattern = regexp.MustCompile(`^[^\s,;]+(\s+(\d+|qid):[^\s:;,]*)+$`)

// IsLIBSVM reports whether most of a file's first lines are of the form "label index:value index:value ...".
func IsLIBSVM(path string) (bool, error) {
	return readFile(path, func(text io.Reader, _ int64) (bool, error) {
		head, err := readSample(normalizeLines(text))
		const maxSampledLines = 20
		sampledCount, matchedCount := 0, 0
		for line := range strings.Lines(head) {
			// A lone label is a row of zeros, and is not evidence.
			if line = stripComment(line); sampledCount < maxSampledLines && strings.ContainsAny(line, " \t,;") {
				if sampledCount++; libsvmLinePattern.MatchString(line) {
					matchedCount++
				}
			}
		}
		return matchedCount > 0 && 2*matchedCount >= sampledCount, err
	})
}

func stripComment(line string) string {
	line, _, _ = strings.Cut(line, "#")
	return strings.TrimSpace(line)
}

// ReadLIBSVM reads two classes of data in LIBSVM's format. Indices count from 1, or from 0 if
// that one occurs.
func ReadLIBSVM(path string) (*Sparse, error) { return readFile(path, parseLIBSVM) }

type entry struct {
	index int32
	value float64
}

func parseLIBSVM(text io.Reader, _ int64) (*Sparse, error) {
	s := &Sparse{Starts: []int{0}, Base: 1}
	labels := column{description: "the label column"}
	scanner := bufio.NewScanner(normalizeLines(text))
	scanner.Buffer(nil, 2*maxLineBytes)
	var row []entry
	for line := 1; scanner.Scan(); line++ {
		fields := strings.Fields(stripComment(scanner.Text()))
		if len(fields) == 0 {
			continue
		}
		if strings.Contains(fields[0], ":") {
			return nil, fmt.Errorf("line %d starts with %.40q; put the label first", line, fields[0])
		}
		if strings.Contains(fields[0], ",") {
			return nil, fmt.Errorf("line %d has the labels %.40q; give each row one of two classes", line, fields[0])
		}
		labels.appendCell(fields[0], line)
		var err error
		if row, err = parseEntries(row[:0], fields[1:]); err != nil {
			return nil, cmp.Or(scanner.Err(), fmt.Errorf("line %d: %w", line, err))
		}
		s.addRow(row)
	}
	if err := scanner.Err(); err != nil {
		return nil, err
	}
	if s.Width == 0 {
		return nil, errors.New("no line has an index:value pair")
	}
	s.Width -= s.Base
	for i := range s.Columns {
		s.Columns[i] -= int32(s.Base)
	}
	var err error
	s.Labels, err = labels.getLabels()
	return s, err
}

func (s *Sparse) addRow(row []entry) {
	for _, e := range row {
		s.Base, s.Width = min(s.Base, int(e.index)), max(s.Width, int(e.index)+1)
		if e.value != 0 {
			s.Columns, s.Values = append(s.Columns, e.index), append(s.Values, e.value)
		}
	}
	s.Starts = append(s.Starts, len(s.Values))
}

// parseEntries appends a line's index:value pairs to row, in the order of their indices.
func parseEntries(row []entry, fields []string) ([]entry, error) {
	for _, field := range fields {
		before, after, _ := strings.Cut(field, ":")
		if before == "qid" {
			continue
		}
		index, err := strconv.ParseUint(before, 10, 64)
		if err != nil {
			return nil, fmt.Errorf("%.40q is not of the form index:value, such as 3:0.5", field)
		}
		if index > maxFeatures {
			return nil, fmt.Errorf("index %d is over the limit of %d; renumber the features", index, maxFeatures)
		}
		value, err := strconv.ParseFloat(after, 64)
		if err != nil || !numeric.IsFinite(value) {
			return nil, fmt.Errorf("the value in %.40q is not a finite number; write one such as %d:0.5", field, index)
		}
		row = append(row, entry{int32(index), value})
	}
	slices.SortFunc(row, func(a, b entry) int { return cmp.Compare(a.index, b.index) })
	for i := 1; i < len(row); i++ {
		if row[i].index == row[i-1].index {
			return nil, fmt.Errorf("index %d appears twice; keep one value", row[i].index)
		}
	}
	return row, nil
}
