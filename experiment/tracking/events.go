// Package tracking stores runs that stepsweep did not execute: the solver calls of a tracked
// program, and imported logs and tables.
package tracking

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/stepsweep/stepsweep/backend/protocol"
	"github.com/stepsweep/stepsweep/problems/wire"
	"github.com/stepsweep/stepsweep/record"
)

// defaultSolver is the solver of a run that names none.
const defaultSolver = "custom"

// An observedRun is a finished run whose problem has not been identified yet.
type observedRun struct {
	problemName   string // empty for the sweep's name
	call          int    // as in protocol.Event
	sequence      int64  // the order in which a tracked program began its runs
	isBounded     bool
	start         []float64
	startGradient []float64 // nil unless the solver requested it
	setting       *record.Setting
	result        record.Result
	steps         []record.Step
	duration      time.Duration
}

// RecordStep implements record.StepSink.
func (r *observedRun) RecordStep(step *record.Step) {
	stored := *step
	stored.Trials, stored.X = slices.Clone(step.Trials), nil
	r.steps = append(r.steps, stored)
}

// An eventParser divides a stream of events into runs.
type eventParser struct {
	emit func(*observedRun)

	run   *protocol.Run // nil between runs
	start *protocol.Event
	pause *protocol.Event // the last event, if it was a pause
}

// addMessage adds the next event. A run begins with a start event, or with its first evaluation.
func (p *eventParser) addMessage(message wire.Message) (*protocol.Event, error) {
	event, err := protocol.DecodeEvent(message)
	if err != nil {
		return nil, err
	}
	switch event.Kind {
	case protocol.EventStart:
		p.endRun(new(protocol.Event))
		return event, p.beginRun(event)
	case "", protocol.EventStep, protocol.EventBatch:
		if p.run == nil {
			_ = p.beginRun(new(protocol.Event)) // only an x0 can be invalid
		}
		switch p.pause = nil; event.Kind {
		case protocol.EventStep:
			return event, p.run.AddStep(event)
		case protocol.EventBatch:
			return event, p.run.AddBatch(event)
		}
		return event, p.run.AddEvaluation(event, 0)
	case protocol.EventEnd, protocol.EventPause:
		if p.run == nil {
			return nil, errors.New("the run ends before it has a start event or an evaluation")
		}
		if err := p.run.CheckEnd(event); err != nil {
			return nil, err
		}
		if p.pause = event; event.Kind == protocol.EventEnd {
			p.endRun(nil)
		}
		return event, nil
	}
	return nil, fmt.Errorf(`"event" is %.40q, but must be "start", "step" or "end"`, event.Kind)
}

func (p *eventParser) beginRun(start *protocol.Event) error {
	p.start, p.run = start, protocol.NewRun(newSetting(start, nil), nil)
	p.run.Bounded = start.Bounded.Value
	err := p.run.CheckVector("x0", start.X0)
	if err == nil {
		p.run.Start = start.X0
	}
	return err
}

// newSetting returns the setting of a start event, with additional options.
func newSetting(start *protocol.Event, additional map[string]any) *record.Setting {
	options := map[string]any{}
	maps.Copy(options, start.Options)
	maps.Copy(options, additional)
	return protocol.NewSetting(maskText(cmp.Or(string(start.Solver), defaultSolver)), maskText(string(start.Version)), maskOptions(options))
}

// endRun emits the open run, if any. It ends with its last pause, or else with end.
func (p *eventParser) endRun(end *protocol.Event) {
	if p.run == nil {
		return
	}
	end = cmp.Or(p.pause, end)
	run := &observedRun{
		problemName: string(p.start.Problem), call: p.start.Call, isBounded: p.run.Bounded,
		start: p.run.Start, setting: newSetting(p.start, end.Options),
	}
	if seconds := end.Seconds.Value; seconds > 0 && seconds < 1e9 {
		run.duration = time.Duration(seconds * float64(time.Second))
	}
	summary := p.run.Finish(end, run)
	if run.result = summary.Result; run.result.GEvals > 0 {
		run.startGradient = summary.StartGradient
	}
	if summary.IsEndUnevaluated {
		run.result.Message = strings.TrimPrefix(run.result.Message+"; the final x was not evaluated, so f is that of the last evaluation", "; ")
	}
	p.run, p.pause = nil, nil
	p.emit(run)
}
