package program

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/stepsweep/stepsweep/internal/numeric"
	"github.com/stepsweep/stepsweep/problems/wire"
)

// ErrNoGradient marks a reply with a finite f and no g, from a program that never returned one.
var ErrNoGradient = errors.New(`returned no "g"`)

// A Client evaluates an objective through one process of Command, which it starts on first use
// and again after a failure. It serves one goroutine.
type Client struct {
	Command *Command

	process       *Process
	acceptsBinary bool // of process
	request       []byte
	flushProbe    flushProbe
}

type reply struct {
	wire.Evaluation
	AcceptsBinary bool `json:"accepts_binary"`
}

// Evaluate returns f(x), and fills g with the gradient unless g is nil. Any error is a *Failure.
func (c *Client) Evaluate(ctx context.Context, g, x []float64) (float64, error) {
	if !numeric.IsFiniteVector(x) {
		fillNaN(g)
		return math.NaN(), nil
	}
	if err := ctx.Err(); err != nil {
		return 0, c.Command.newFailure(err, "")
	}
	if c.process == nil {
		process, err := StartProcess(c.Command, len(x))
		if err != nil {
			return 0, err
		}
		c.process, c.acceptsBinary = process, false
	}
	c.request = wire.AppendMessage(c.request[:0], wire.Evaluation{X: x}, c.acceptsBinary, `"gradient": `+strconv.FormatBool(g != nil))
	message, err := c.exchangeWithFlushProbe(ctx)
	if err == errRetry {
		return c.Evaluate(ctx, g, x)
	} else if err != nil {
		return 0, c.abortProcess(err)
	}
	r, err := parseReply(message, g)
	c.acceptsBinary = c.acceptsBinary || r.AcceptsBinary
	if errors.Is(err, ErrNoGradient) {
		if !c.Command.hasReturnedGradient.Load() {
			return 0, c.Command.newFailure(fmt.Errorf(`%w; if it has no gradient, set gradient = "central"`, err), "")
		}
		err = errors.New(`it has no "g", though earlier replies had`)
	}
	if err != nil {
		return 0, c.abortProcess(fmt.Errorf("invalid reply %s: %w", c.Command.formatExcerpt(string(message.Line)), err))
	}
	if g != nil && numeric.IsFinite(r.F.Value) {
		c.Command.hasReturnedGradient.Store(true)
	}
	return r.F.Value, nil
}

// exchangeRequest sends c.request and returns the reply.
func (c *Client) exchangeRequest(ctx context.Context) (wire.Message, error) {
	p := c.process
	if len(p.messages) > 0 && p.hasReplied {
		line := c.Command.formatExcerpt(string((<-p.messages).Line))
		return wire.Message{}, fmt.Errorf("printed a second reply to one request, %s; only the reply may start with {", line)
	}
	if err := p.Send(ctx, c.request); err != nil {
		return wire.Message{}, err
	}
	return p.Receive(ctx)
}

// parseReply decodes message, and fills g unless it is nil.
func parseReply(message wire.Message, g []float64) (r reply, err error) {
	switch err := message.Decode(&r); {
	case err != nil:
		return r, errors.New(`it is not JSON of the form {"f": 3.25, "g": [3, 1]}`)
	case !r.F.IsSet:
		return r, errors.New(`it has no "f"`)
	case g == nil || len(r.G) == len(g):
		copy(g, r.G)
	case len(r.G) <= 1 && !numeric.IsFinite(r.F.Value):
		fillNaN(g) // outside the domain, the gradient is optional
	case r.G == nil:
		return r, ErrNoGradient
	default:
		return r, fmt.Errorf(`"g" has length %d, and x has length %d`, len(r.G), len(g))
	}
	return r, nil
}

func fillNaN(g []float64) {
	for i := range g {
		g[i] = math.NaN()
	}
}

// Close ends the process, if any, as Process.Close does.
func (c *Client) Close() {
	if c.process != nil {
		c.process.Close()
		c.process = nil
	}
}

// abortProcess ends a process whose replies may no longer match the requests.
func (c *Client) abortProcess(cause error) error {
	p := c.process
	if c.process = nil; p == nil {
		return c.Command.newFailure(cause, "")
	}
	return p.Abort(cause)
}
