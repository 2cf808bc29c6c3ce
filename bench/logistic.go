package main

import (
	"bufio"
	"encoding/json/v2"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strconv"
)

func runLogisticSuite(b *harness) {
	const features, l2 = 100, "1e-4"
	b.printParagraph("## Logistic regression")
	versions := b.getModuleVersions("sklearn", "pandas")
	if versions == "" {
		return
	}
	rows := b.scaleCount(100_000)
	t := &table{headings: "correlation of neighbouring features | job | stepsweep | peer | speed-up | target"}
	for _, correlation := range []float64{0, 0.9} {
		data := b.writeLabelledData(rows, features, correlation)
		peer := command{args: []string{b.python, b.getScriptPath("with_sklearn.py"), data, l2}, captureStdout: true}
		loss := fmt.Sprint(b.getReportedMedian(b.measureOnce(peer), "loss"))
		measurements := b.measureInterleaved(command{args: b.buildArguments("logistic", "-data", data, "-l2", l2, "-loss", loss), captureStdout: true}, peer)
		both := func(key string) (ours, theirs float64) {
			return b.getReportedMedian(measurements[0], key), b.getReportedMedian(measurements[1], key)
		}

		ours, theirs := both("read")
		t.addRow(correlation, "read the CSV file", seconds(ours), seconds(theirs), theirs/ours, "")
		ours, theirs = both("fit")
		t.addRow("", "fit", seconds(ours), seconds(theirs), theirs/ours, formatLowerBound(theirs/ours, 2))
		ours, theirs = both("steps")
		t.addRow("", "steps of the fit", ours, theirs, "", "")
	}
	b.printParagraph("L-BFGS on %s × %d, down to the loss at which scikit-learn stops (%s). Each side times itself, after one warm-up.",
		formatNumber(float64(rows)), features, versions)
	b.printTable(t)
}

// getReportedMedian is the median of a number in the JSON object that each turn printed.
func (b *harness) getReportedMedian(c measurement, key string) float64 {
	return computeMedian(c.outputs, func(output string) float64 {
		var numbers map[string]float64
		if !b.checkError(json.Unmarshal([]byte(output), &numbers)) {
			return math.NaN()
		}
		return numbers[key]
	})
}

// writeLabelledData writes a CSV file of normal features, each correlated with the last, and of labels
// drawn from a logistic model of them.
func (b *harness) writeLabelledData(rows, features int, correlation float64) string {
	name := fmt.Sprintf("%dx%d.csv", rows, features)
	file, err := os.Create(b.getPath(name))
	if !b.checkError(err) {
		return name
	}
	out, random := bufio.NewWriter(file), rand.New(rand.NewPCG(1, 2))
	weights := make([]float64, features)
	for j := range weights {
		weights[j] = 3 * random.NormFloat64() / math.Sqrt(float64(features))
		fmt.Fprintf(out, "x%d,", j+1)
	}
	out.WriteString("label\n")
	for range rows {
		value, score := random.NormFloat64(), 0.0
		for _, weight := range weights {
			value = correlation*value + math.Sqrt(1-correlation*correlation)*random.NormFloat64()
			score += weight * value
			out.Write(append(strconv.AppendFloat(out.AvailableBuffer(), value, 'g', -1, 64), ','))
		}
		label := "0\n"
		if random.Float64() < 1/(1+math.Exp(-score)) {
			label = "1\n"
		}
		out.WriteString(label)
	}
	b.checkError(errors.Join(out.Flush(), file.Close()))
	return name
}
