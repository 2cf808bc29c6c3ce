// Package protocol interprets the events of a solver: those that a solver subprocess sends, those
// of a tracked program, and those in an imported log. Package wire has their encoding.
package protocol

import (
	"encoding/json/v2"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/stepsweep/stepsweep/problems/wire"
)

// The values of "event". An evaluation has none.
const (
	EventStart = "start"
	EventStep  = "step"
	EventEnd   = "end"
	// EventPause is an end that further evaluations revoke, for a solver that the program calls repeatedly.
	EventPause = "pause"
	// EventBatch holds many evaluations and steps in its x; see Run.AddBatch.
	EventBatch = "batch"
)

// An Event is one message of a solver. Each kind uses a subset of the fields.
type Event struct {
	wire.Evaluation
	Kind     Text        `json:"event"`
	Alpha    wire.Number `json:"alpha"`     // of a trial or a step
	AtLatest Flag        `json:"at_latest"` // a step's x is that of the latest evaluation

	Dim int `json:"dim"` // of the vectors in a batch

	// A request for an evaluation.
	Gradient      Flag `json:"gradient"`
	Value         Flag `json:"value"`   // false if only the gradient is requested
	Hessian       Flag `json:"hessian"` // the product with G, or the matrix if G is absent
	AcceptsBinary Flag `json:"accepts_binary"`
	AcceptsStop   Flag `json:"accepts_stop"`

	// The start.
	X0      wire.Vector `json:"x0"`
	Options Options     `json:"options"` // at the end, additions to those of the start
	Solver  Text        `json:"solver"`
	Version Text        `json:"version"`
	Problem Text        `json:"problem"`
	Call    int         `json:"call"` // the index among a script's solver calls, from 1; 0 if it cannot be repeated
	Bounded Flag        `json:"bounded"`

	// The end.
	Converged Flag        `json:"converged"`
	Outcome   Text        `json:"outcome"`
	Status    wire.Number `json:"status"` // SciPy's
	Message   Text        `json:"message"`
	Seconds   wire.Number `json:"seconds"`
	FEvals    wire.Number `json:"f_evals"` // the solver's own count, which includes unreported evaluations
	HEvals    wire.Number `json:"h_evals"`
}

// DecodeEvent decodes a message. An error names the invalid member, if there is one.
func DecodeEvent(message wire.Message) (*Event, error) {
	event := new(Event)
	err := message.Decode(event)
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok && semantic.JSONPointer != "" {
		return nil, fmt.Errorf("the value of %.40q has the wrong type", strings.TrimPrefix(string(semantic.JSONPointer), "/"))
	} else if err != nil {
		return nil, errors.New("it is not a JSON object; write each event on one line, with its keys in double quotes")
	}
	return event, nil
}

// unboxValue removes the brackets that R's jsonlite puts around a scalar.
func unboxValue(text []byte) string { return strings.Trim(string(text), "[] \t") }

// isAbsent reports whether a value is null, or {} as R's jsonlite writes it.
func isAbsent(text string) bool { return text == "null" || text == "{}" || text == "" }

// A Flag is a boolean that may be absent, boxed in an array, or written as 0 or 1.
type Flag struct{ Value, IsSet bool }

// UnmarshalJSON implements json.Unmarshaler.
func (f *Flag) UnmarshalJSON(text []byte) (err error) {
	if word := unboxValue(text); !isAbsent(word) {
		f.IsSet = true
		f.Value, err = strconv.ParseBool(word)
	}
	return err
}

// Text is a string that may be absent or boxed in an array.
type Text string

// UnmarshalJSON implements json.Unmarshaler.
func (t *Text) UnmarshalJSON(text []byte) error {
	if quoted := unboxValue(text); !isAbsent(quoted) {
		return json.Unmarshal([]byte(quoted), (*string)(t))
	}
	return nil
}

// Options is a JSON object whose values may be boxed in arrays.
type Options map[string]any

// UnmarshalJSON implements json.Unmarshaler.
func (o *Options) UnmarshalJSON(text []byte) error {
	if isAbsent(unboxValue(text)) {
		return nil
	}
	err := json.Unmarshal(text, (*map[string]any)(o))
	for name, value := range *o {
		if list, ok := value.([]any); ok && len(list) == 1 {
			(*o)[name] = list[0]
		}
	}
	return err
}
