package program

import (
	"context"
	"errors"
	"time"

	"github.com/stepsweep/stepsweep/problems/wire"
)

// ErrUnflushed marks a program whose replies arrive only when it exits.
var ErrUnflushed = errors.New("replied only after its stdin was closed; " +
	"it must read one line at a time, end each reply with a newline and flush stdout")

// errRetry reports that the flush probe ended the process, so the request must be sent again.
var errRetry = errors.New("retry the request")

var (
	initialFlushTimeout  = 2 * time.Second        // for the first reply, before the probe closes stdin
	bufferedReplyTimeout = 100 * time.Millisecond // for a buffered reply after a run's timeout
)

// A flushProbe distinguishes a program that does not flush from a slow one, when the run has no
// timeout. It closes stdin if the reply is late. A slow program replies regardless. A program that
// buffers its reply releases it immediately, and does so again after a longer wait.
type flushProbe struct {
	extraTimeout      time.Duration
	wasReplyImmediate bool // after stdin was last closed
}

// exchangeWithFlushProbe is exchangeRequest, under the flush probe until the Command has passed it.
func (c *Client) exchangeWithFlushProbe(ctx context.Context) (wire.Message, error) {
	if _, hasDeadline := ctx.Deadline(); hasDeadline || c.Command.isFlushTested.Load() {
		return c.exchangeRequest(ctx)
	}
	stdin, timeout, startTime := c.process.stdin, initialFlushTimeout+c.flushProbe.extraTimeout, time.Now()
	closeTimer := time.AfterFunc(timeout, func() { stdin.Close() })
	message, err := c.exchangeRequest(ctx)
	if closeTimer.Stop() || ctx.Err() != nil {
		if err == nil {
			c.Command.isFlushTested.Store(true)
		}
		return message, err
	}
	elapsed := time.Since(startTime)
	isImmediate := elapsed < timeout+timeout/4
	if err == nil && isImmediate && c.flushProbe.wasReplyImmediate {
		return message, ErrUnflushed
	}
	c.flushProbe = flushProbe{extraTimeout: 2 * elapsed, wasReplyImmediate: isImmediate}
	c.Close()
	if err != nil { // the program may discard pending work at the end of stdin
		c.Command.isFlushTested.Store(true)
		return message, errRetry
	}
	return message, nil
}
