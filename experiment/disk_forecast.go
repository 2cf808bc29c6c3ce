package experiment

import (
	"github.com/dustin/go-humanize"

	"github.com/stepsweep/stepsweep/internal/disk"
)

// A diskForecast extrapolates the growth of the database to the end of the sweep.
type diskForecast struct {
	runCount, initialBytes int64
	hasWarned              bool
}

// estimateRemainingBytes returns 0 until the sample is large enough.
func (f *diskForecast) estimateRemainingBytes(doneCount, currentBytes int64) float64 {
	const minGrowthBytes, minRunCount, sufficientGrowthBytes = 1 << 20, 20, 64 << 20
	growth := currentBytes - f.initialBytes
	if growth < minGrowthBytes || doneCount < minRunCount && growth < sufficientGrowthBytes {
		return 0
	}
	return float64(growth) / float64(doneCount) * float64(f.runCount-doneCount)
}

func (s *sweepState) checkDiskSpace(f *diskForecast) {
	if f.hasWarned {
		return
	}
	remainingBytes := f.estimateRemainingBytes(s.summary.Made, s.writer.GetSizeBytes())
	if freeBytes, err := disk.GetFreeBytes(s.writer.GetDirectory()); err == nil && remainingBytes > float64(freeBytes) {
		f.hasWarned = true
		s.notef(`at this rate the sweep needs %s more, and its disk has %s free; `+
			`stop it with Ctrl-C and set record = "steps" or "runs", or free some space`,
			humanize.Bytes(uint64(remainingBytes)), humanize.Bytes(freeBytes))
	}
}
