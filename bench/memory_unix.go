//go:build unix

package main

import (
	"os"
	"runtime"
	"syscall"
)

// getPeakMemory is that of the largest process in a command's tree. Linux starts a child's count at
// its parent's, which is why all heavy work is left to other programs.
func getPeakMemory(state *os.ProcessState) byteCount {
	peak := byteCount(state.SysUsage().(*syscall.Rusage).Maxrss)
	if runtime.GOOS == "darwin" {
		return peak
	}
	return 1024 * peak
}
