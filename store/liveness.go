package store

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	heartbeatInterval = 10 * time.Second
	heartbeatTimeout  = 120 * time.Second // as in the sweeps view
)

// getHostID identifies the namespace in which this process's pid is valid. Containers can share a
// host name, and pids are reassigned after a reboot.
var getHostID = sync.OnceValue(func() string {
	name, _ := os.Hostname()
	namespace, _ := os.Readlink("/proc/self/ns/pid") // both are empty except on Linux
	bootID, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return name + " " + namespace + " " + string(bootID)
})

// readStartTicks returns the start time of a process, which tells it from a later one with its pid.
// It returns -1 for a zombie, and 0 if /proc does not show the process.
func readStartTicks(pid int64) int64 {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])) // from the state, field 3
	if len(fields) < 20 {
		return 0
	} else if fields[0] == "Z" {
		return -1
	}
	ticks, _ := strconv.ParseInt(fields[19], 10, 64)
	return ticks
}

// processColumnsSQL selects the arguments of isProcessAlive from sweep_rows.
const processColumnsSQL = "coalesce(host, ''), coalesce(pid, 0), coalesce(start_ticks, 0), coalesce(heartbeat_at, 0)"

// isProcessAlive reports whether the process that wrote a heartbeat, in Unix time, still exists. On
// its own host a kill is detected at once, and elsewhere after heartbeatTimeout.
func isProcessAlive(hostID string, pid, startTicks, heartbeat int64) bool {
	if hostID == getHostID() {
		if ticks := readStartTicks(pid); ticks != 0 { // also right for a suspended or blocked process
			return ticks == startTicks
		}
		process, err := os.FindProcess(int(pid))
		if err != nil {
			return false
		}
		defer process.Release()
		if errors.Is(process.Signal(syscall.Signal(0)), os.ErrProcessDone) {
			return false
		}
	}
	return time.Since(time.Unix(heartbeat, 0)) <= heartbeatTimeout
}

// isAliveSQL tests whether a row of sweep_rows has a live process. Only a Reader has the function.
const isAliveSQL = "is_process_alive(" + processColumnsSQL + ")"

// claimSweep marks a sweep as running in this process, and renews that mark until SetStatus or Close
// ends it. It must run inside a transaction.
func (w *Writer) claimSweep(sweep *Sweep) error {
	if !slices.Contains(w.runningSweeps, sweep.ID) {
		w.runningSweeps = append(w.runningSweeps, sweep.ID)
	}
	if w.stopHeartbeat == nil {
		ctx, cancel := context.WithCancel(context.Background())
		var group sync.WaitGroup
		group.Go(func() { w.sendHeartbeats(ctx) })
		w.stopHeartbeat = func() { cancel(); group.Wait() }
	}
	sweep.Status, sweep.FinishedAt = Running, ""
	return cmp.Or(w.exec(`UPDATE sweep_rows SET status = 'running', finished_at = NULL, resumed_at = unixepoch('subsec'),
		resumed_run_count = (SELECT count(*) FROM members WHERE sweep_id = ?1) WHERE sweep_id = ?1`, sweep.ID), w.writeHeartbeat())
}

// writeHeartbeat also restores the status if another process of the same sweep was interrupted.
func (w *Writer) writeHeartbeat() error {
	pid := int64(os.Getpid())
	return w.exec(`UPDATE sweep_rows SET status = 'running', host = ?, pid = ?, start_ticks = ?, heartbeat_at = unixepoch()
		WHERE status IN ('running', 'interrupted') AND sweep_id IN (SELECT value FROM json_each(?))`,
		getHostID(), pid, readStartTicks(pid), formatJSON(w.runningSweeps))
}

func (w *Writer) sendHeartbeats(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(heartbeatInterval):
		}
		_ = w.runTransaction(ctx, func(context.Context) error { return w.writeHeartbeat() }) // affects no result
	}
}

// releaseSweeps stops the heartbeat. A sweep that is still running becomes Partial: its remaining
// cells are left to other processes.
func (w *Writer) releaseSweeps() {
	if w.stopHeartbeat == nil {
		return
	}
	if w.stopHeartbeat(); len(w.runningSweeps) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = w.runTransaction(ctx, func(context.Context) error { // on failure, the sweep reads as killed
		return w.exec("UPDATE sweep_rows SET status = 'partial' WHERE status = 'running' AND host = ? AND pid = ? "+
			"AND sweep_id IN (SELECT value FROM json_each(?))", getHostID(), os.Getpid(), formatJSON(w.runningSweeps))
	})
}

// hasLocalSweep reports whether a process on this host is executing a sweep.
func (w *Writer) hasLocalSweep() bool {
	sweeps, _ := readSweeps(context.Background(), w.conn, "sweep_rows") // fails on format 1
	return slices.ContainsFunc(sweeps, func(s Sweep) bool { return s.Status == Running && s.hostID == getHostID() })
}
