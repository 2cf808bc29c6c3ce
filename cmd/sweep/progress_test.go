package main

import (
	"testing"
	"time"
)

func TestTimingOfASlowSweep(t *testing.T) {
	for done, expected := range map[int64]string{0: "10m0s", 2: "10m0s, ETA 40m0s", 10: "10m0s, ETA 0s"} {
		if got := formatTiming(done, 10, 10*time.Minute, 0); got != expected {
			t.Errorf("after %d of 10 runs: got %q, expected %q", done, got, expected)
		}
	}
}

func TestBudgetCapsTheETA(t *testing.T) {
	if actual, expected := formatTiming(1, 100, time.Minute, 3*time.Minute), "1m0s, ETA 2m0s"; actual != expected {
		t.Errorf("got %q, expected %q", actual, expected)
	}
}
