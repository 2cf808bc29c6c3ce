package experiment

import (
	"sync"
	"time"

	"github.com/stepsweep/stepsweep/store"
)

const (
	maxQueueBytes = 8 << 20 // workers block above this
	batchBytes    = 1 << 20 // a commit starts at this size, or after batchDelay
	batchDelay    = 100 * time.Millisecond
)

// A runQueue carries finished runs from the workers to one goroutine that commits them in batches.
type runQueue struct {
	mutex     sync.Mutex
	hasSpace  sync.Cond
	entries   []*store.Entry
	byteCount int
	isClosed  bool
	ready     chan struct{}
	done      chan error
}

// startRunQueue calls commit with each batch, which may be empty, until it fails or the queue is closed.
func startRunQueue(commit func([]*store.Entry) error) *runQueue {
	q := &runQueue{ready: make(chan struct{}, 1), done: make(chan error, 1)}
	q.hasSpace.L = &q.mutex
	go func() {
		var err error
		for isLast := false; !isLast; {
			var entries []*store.Entry
			if entries, isLast = q.takeBatch(); err == nil {
				err = commit(entries)
			}
			for _, entry := range entries {
				entry.Discard()
			}
		}
		q.done <- err
	}()
	return q
}

func (q *runQueue) takeBatch() (entries []*store.Entry, isLast bool) {
	select {
	case <-q.ready:
	case <-time.After(batchDelay):
	}
	q.mutex.Lock()
	defer q.mutex.Unlock()
	entries, q.entries, q.byteCount = q.entries, nil, 0
	q.hasSpace.Broadcast()
	return entries, q.isClosed
}

func (q *runQueue) putEntry(entry *store.Entry) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	for q.byteCount >= maxQueueBytes {
		q.hasSpace.Wait()
	}
	q.entries = append(q.entries, entry)
	if q.byteCount += entry.EstimateBytes(); q.byteCount >= batchBytes {
		q.signalReady()
	}
}

func (q *runQueue) signalReady() {
	select {
	case q.ready <- struct{}{}:
	default:
	}
}

// closeQueue waits for the last commit, and returns the first error of commit.
func (q *runQueue) closeQueue() error {
	q.mutex.Lock()
	q.isClosed = true
	q.mutex.Unlock()
	q.signalReady()
	return <-q.done
}
