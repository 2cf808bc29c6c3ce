package main

import (
	"fmt"
	"io"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/stepsweep/stepsweep/cmd/internal/cli"
)

// A progressBar is a bar with an ETA on a terminal, and nothing elsewhere.
type progressBar struct {
	terminal  io.Writer
	bar       *progressbar.ProgressBar
	startTime time.Time
	timeLimit time.Duration // caps the ETA, unless it is 0
}

func newProgressBar(stderr io.Writer) *progressBar {
	if cli.IsTerminal(stderr) {
		return &progressBar{terminal: stderr}
	}
	return &progressBar{}
}

func (p *progressBar) setProgress(done, total int64) {
	if p.terminal == nil {
		return
	}
	if p.bar == nil {
		p.startTime = time.Now()
		p.bar = progressbar.NewOptions64(total,
			progressbar.OptionSetWriter(p.terminal), progressbar.OptionSetWidth(30),
			progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetRenderBlankState(true),
			progressbar.OptionShowCount(), progressbar.OptionShowDescriptionAtLineEnd(),
			progressbar.OptionSetPredictTime(false), progressbar.OptionSetElapsedTime(false))
	}
	p.bar.Describe(formatTiming(done, total, time.Since(p.startTime), p.timeLimit))
	_ = p.bar.Set64(done) // a terminal that went away must not stop the sweep
}

// formatTiming uses the mean rate of the whole sweep. The bar's own estimate uses the last five seconds,
// in which an expensive objective often ends no run.
func formatTiming(done, total int64, elapsed, timeLimit time.Duration) string {
	const maxSeconds = 1e9 // seconds, which a Duration still holds
	text := elapsed.Round(time.Second).String()
	if done == 0 {
		return text
	}
	remainingSeconds := min(elapsed.Seconds()*float64(total-done)/float64(done), maxSeconds)
	if timeLimit > 0 {
		remainingSeconds = min(remainingSeconds, max(timeLimit-elapsed, 0).Seconds())
	}
	return fmt.Sprintf("%s, ETA %s", text, time.Duration(remainingSeconds*float64(time.Second)).Round(time.Second))
}

func (p *progressBar) clearLine() {
	if p.bar != nil {
		_ = p.bar.Clear()
	}
}
