package wire

import (
	"bytes"
	"encoding/json/v2"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

var nan, inf = math.NaN(), math.Inf(1)

func haveEqualBits(a, b float64) bool {
	return math.Float64bits(a) == math.Float64bits(b) || math.IsNaN(a) && math.IsNaN(b)
}

func TestMessageEncoding(t *testing.T) {
	for expected, actual := range map[string][]byte{
		`{"x": [1.5, 2.0, -0.0, 1e+21], "gradient": true}` + "\n":        AppendMessage(nil, Evaluation{X: Vector{1.5, 2, math.Copysign(0, -1), 1e21}}, false, `"gradient": true`),
		`{"f": NaN, "g": [-Infinity]}` + "\n":                            AppendMessage(nil, Evaluation{F: Number{nan, true}, G: Vector{-inf}}, false, ""),
		`{"float64le": {"x": 1}}` + "\n\x00\x00\x00\x00\x00\x00\xf0\x3f": AppendMessage(nil, Evaluation{X: Vector{1}}, true, ""),
	} {
		if string(actual) != expected {
			t.Errorf("got %q, expected %q", actual, expected)
		}
	}
}

func TestRoundTripIsExact(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	x := Vector{5e-324, math.MaxFloat64, math.Copysign(0, -1), 0.1, inf, -inf, nan}
	for len(x) < 10000 {
		x = append(x, math.Float64frombits(random.Uint64()))
	}
	sent := Evaluation{X: x, F: Number{inf, true}, G: x[1:]}
	stream := AppendMessage(append(AppendMessage(nil, sent, true, ""), "log line\r\n"...), sent, false, "")
	reader := NewReader(iotest.HalfReader(bytes.NewReader(stream)), len(x))
	for _, lineNumber := range []int{1, 3} {
		var received Evaluation
		message, err := reader.ReadMessage()
		if err = errors.Join(err, message.Decode(&received)); err != nil || message.LineNumber != lineNumber {
			t.Fatalf("line %d, expected %d; error %v", message.LineNumber, lineNumber, err)
		}
		if received.F != sent.F || !slices.EqualFunc(received.X, sent.X, haveEqualBits) || !slices.EqualFunc(received.G, sent.G, haveEqualBits) {
			t.Errorf("line %d: the values changed", lineNumber)
		}
	}
	if _, err := reader.ReadMessage(); err != io.EOF || string(reader.LastSkippedLine) != "log line" {
		t.Errorf("error %v, skipped line %q", err, reader.LastSkippedLine)
	}
}

// validLines maps each line to its f, followed by its g.
var validLines = map[string][]float64{
	`{"f": 3.25, "g": [3, 1]}`:                             {3.25, 3, 1},
	`{"g":[1E2,-0.5],"info":{"a":[NaN]},"f":1}` + " \r":    {1, 100, -0.5},
	`{"f": NaN, "g": [Infinity, -Infinity]}`:               {nan, inf, -inf},
	`{"f": -nan, "g": [inf, null], "note": "\"nan\" inf"}`: {nan, inf, nan},
	`{"f": "Inf", "g": [1e999, "2.5"]}`:                    {inf, inf, 2.5},
	`{"f": null}`:                                          {nan},
	`{"f": Infinity, "g": null}`:                           {inf},
	`{"f":[25.2],"g":{}}`:                                  {25.2},
	`{"f":["NA"],"g":[NA, "NA"]}`:                          {nan, nan, nan},
	`{"f":4,"g":-2}`:                                       {4, -2},
	`{"f":[[4]],"g":[[1],[2],[3]]}`:                        {4, 1, 2, 3},
	`{"f":4,"g":[[1,2,3]]}`:                                {4, 1, 2, 3},
}

var invalidLines = []string{
	`{"f": 1, "g": [1, 2]`, `{'f': 1}`, `{"f": 1,5}`, `{"f": true}`, `{"f": "low"}`, `{"f": [1, 2]}`, `{"f": []}`,
	`{"f": 1, "f": 2}`, `{"f": 1}{"f": 2}`, `{"g": [[1, 2], [3, 4]]}`, `{"g": ["1,5"]}`, `{"g": {"a": 1}}`,
}

func TestDecode(t *testing.T) {
	for line, expected := range validLines {
		var e Evaluation
		err := Message{Line: []byte(line)}.Decode(&e)
		if actual := append([]float64{e.F.Value}, e.G...); err != nil || !slices.EqualFunc(actual, expected, haveEqualBits) {
			t.Errorf("%s: got %v, %v, expected %v", line, actual, err, expected)
		}
	}
	for _, line := range invalidLines {
		if err := (Message{Line: []byte(line)}).Decode(new(Evaluation)); err == nil {
			t.Errorf("%s was accepted", line)
		}
	}
}

func TestReaderErrors(t *testing.T) {
	for stream, expected := range map[string]string{
		strings.Repeat("x", 2<<20):                "a line of more than",
		`{"float64le": {"g": 3}}`:                 "the limit is 2",
		`{"float64le": {"g": -1}}`:                "invalid binary header",
		`{"float64le": {"g": 2}}` + "\n123456789": "truncated",
	} {
		if _, err := NewReader(strings.NewReader(stream), 2).ReadMessage(); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%.40s: got %v, expected %q", stream, err, expected)
		}
	}
}

// FuzzDecode compares Decode with a strict decoder, wherever that accepts the line.
func FuzzDecode(f *testing.F) {
	for line := range validLines {
		f.Add([]byte(line))
	}
	f.Add(AppendMessage(nil, Evaluation{G: Vector{1, 2}}, true, ""))
	f.Fuzz(func(t *testing.T, stream []byte) {
		message, err := NewReader(bytes.NewReader(stream), 10).ReadMessage()
		if err != nil {
			return
		}
		var actual Evaluation
		err = message.Decode(&actual)
		var strict struct {
			X []float64  `json:"x"`
			F *float64   `json:"f"`
			G []*float64 `json:"g"`
		}
		if json.Unmarshal(message.Line, &strict) != nil || strict.F == nil || message.g != nil {
			return
		}
		matchesElement := func(actual float64, expected *float64) bool {
			return expected == nil && math.IsNaN(actual) || expected != nil && haveEqualBits(actual, *expected)
		}
		if err != nil || !haveEqualBits(actual.F.Value, *strict.F) || !slices.EqualFunc(actual.G, strict.G, matchesElement) {
			t.Errorf("got %v, %v", actual, err)
		}
	})
}
