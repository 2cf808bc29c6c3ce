package store

import (
	"os"
	"testing"
	"time"
)

func TestLocalProcessIsIdentifiedByItsStartTime(t *testing.T) {
	pid := int64(os.Getpid())
	if !isProcessAlive(getHostID(), pid, readStartTicks(pid), 0) {
		t.Error("a process without a recent heartbeat, as after Ctrl-Z, reads as killed")
	}
	if isProcessAlive(getHostID(), pid, readStartTicks(pid)-1, time.Now().Unix()) {
		t.Error("an earlier process with the same pid reads as alive")
	}
}
