package store

import (
	"database/sql"
	"sync"
	"sync/atomic"
	"time"
)

// A checkpointer copies the write-ahead log into the database in the background, so that the copying
// and its fsync calls overlap with the Writer's next transactions. Its errors affect no result: the
// data stays in the log, and Close reports a failure to copy it.
type checkpointer struct {
	path string
	db   *sql.DB

	group        sync.WaitGroup
	isRunning    atomic.Bool
	logPageCount atomic.Int64  // at the last checkpoint
	busyTime     time.Duration // of the transactions since the last checkpoint
}

// afterCommit takes the duration of a transaction, as a measure of how much it wrote.
func (c *checkpointer) afterCommit(duration time.Duration) {
	const minBusyTime, maxLogPageCount = 10 * time.Millisecond, 1000
	if c.busyTime += duration; c.logPageCount.Load() >= maxLogPageCount {
		// SQLite restarts the log only if all of it is copied when a transaction begins.
		c.group.Wait()
		c.runCheckpoint()
		c.logPageCount.Store(0)
	} else if c.busyTime >= minBusyTime && !c.isRunning.Swap(true) {
		c.busyTime = 0
		c.group.Go(func() {
			c.runCheckpoint()
			c.isRunning.Store(false)
		})
	}
}

func (c *checkpointer) runCheckpoint() {
	if c.db == nil {
		c.db = openDatabase(c.path, "mode=rw&_busy_timeout=0", false)
	}
	var isBusy, pageCount, copiedCount int64
	_ = c.db.QueryRow("PRAGMA wal_checkpoint(PASSIVE)").Scan(&isBusy, &pageCount, &copiedCount)
	c.logPageCount.Store(pageCount)
}

func (c *checkpointer) close() {
	if c.group.Wait(); c.db != nil {
		c.db.Close()
	}
}
