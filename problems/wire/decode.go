package wire

import (
	"bytes"
	"encoding/json/v2"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
)

// A Message is one line of JSON and the vectors that followed it in binary form.
type Message struct {
	Line       []byte
	LineNumber int // counted from 1; binary data does not count
	x, g       Vector
}

// A Destination is a pointer to an Evaluation, or to a struct that embeds one.
type Destination interface{ getEvaluation() *Evaluation }

func (e *Evaluation) getEvaluation() *Evaluation { return e }

// Decode unmarshals the message into dst. Unlike JSON, it allows bare NaN and Infinity.
func (m Message) Decode(dst Destination) error {
	err := json.Unmarshal(m.Line, dst)
	if err != nil {
		err = json.Unmarshal(quoteNonFinite(m.Line), dst)
	}
	if m.x != nil {
		dst.getEvaluation().X = m.x
	}
	if m.g != nil {
		dst.getEvaluation().G = m.g
	}
	return err
}

// stringOrNonFinite matches whole strings too, so that words inside them are not quoted.
var stringOrNonFinite = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|[-+]?(?i:nan|inf(?:inity)?|na)`)

func quoteNonFinite(line []byte) []byte {
	return stringOrNonFinite.ReplaceAllFunc(line, func(match []byte) []byte {
		if match[0] == '"' {
			return match
		}
		return fmt.Appendf(nil, `"%s"`, match)
	})
}

// A Number is a float64 as programs print it: quoted or not, with null and "NA" for NaN, or as
// R's vector of length 1.
type Number struct {
	Value float64
	IsSet bool
}

// UnmarshalJSON implements json.Unmarshaler.
func (n *Number) UnmarshalJSON(text []byte) (err error) {
	n.Value, err = parseNumber(text)
	n.IsSet = true
	return err
}

func parseNumber(text []byte) (float64, error) {
	text = bytes.Trim(text, "[] \t\r")
	if len(text) > 1 && text[0] == '"' && text[len(text)-1] == '"' {
		text = text[1 : len(text)-1]
	}
	switch string(text) {
	case "null", "NA", "-nan", "-NaN":
		return math.NaN(), nil
	}
	value, err := strconv.ParseFloat(string(text), 64)
	if errors.Is(err, strconv.ErrRange) {
		return value, nil // overflow gives an infinity
	}
	return value, err
}

// A Vector is an array of Numbers, or nil if absent. It also accepts what R's jsonlite writes:
// a scalar for length 1, a matrix with one row or one column, and {} for NULL.
type Vector []float64

// UnmarshalJSON implements json.Unmarshaler.
func (v *Vector) UnmarshalJSON(text []byte) error {
	switch {
	case string(text) == "null" || len(bytes.Trim(text, "{} \t")) == 0:
		*v = nil
		return nil
	case len(bytes.Trim(text, "[] \t")) == 0:
		*v = Vector{}
		return nil
	}
	length := bytes.Count(text, []byte(",")) + 1
	if arrayCount := bytes.Count(text, []byte("[")); arrayCount > 2 && arrayCount != length+1 {
		return errors.New("expected a vector, not a matrix")
	}
	*v = make(Vector, 0, length)
	for element := range bytes.SplitSeq(text, []byte(",")) {
		value, err := parseNumber(element)
		if err != nil {
			return err
		}
		*v = append(*v, value)
	}
	return nil
}
