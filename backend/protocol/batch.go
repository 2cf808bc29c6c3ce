package protocol

import (
	"errors"

	"github.com/stepsweep/stepsweep/problems/wire"
)

// The flags of an event in a batch.
const (
	flagHasF = 1 << iota
	flagHasG
	flagIsStep
)

// AddBatch adds the events of a batch, which spares the Python package a line of JSON for each.
// Its x is a sequence of events: flags, f, alpha, then Dim values of x, and Dim of g if flagged.
func (r *Run) AddBatch(batch *Event) (err error) {
	var event Event
	for values, dim := batch.X, batch.Dim; len(values) > 0 && err == nil; {
		flags, length := int(values[0]), 3+dim
		if flags&flagHasG != 0 {
			length += dim
		}
		if dim < 1 || dim > wire.MaxDim || len(values) < length {
			return errors.New("the batch is truncated")
		}
		event.F, event.Alpha.Value = wire.Number{Value: values[1], IsSet: flags&flagHasF != 0}, values[2]
		event.X, event.G = values[3:3+dim], nil
		if flags&flagHasG != 0 {
			event.G = values[3+dim : length]
		}
		if values = values[length:]; flags&flagIsStep != 0 {
			err = r.AddStep(&event)
		} else {
			err = r.AddEvaluation(&event, 0)
		}
	}
	return err
}
