package web

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

// A cache keeps the latest revision of each of the most recently used values.
type cache[V any] struct {
	capacity int
	mutex    sync.Mutex
	entries  []*cacheEntry[V] // most recently used first
}

type cacheEntry[V any] struct {
	key      string
	mutex    sync.Mutex // held while the value is built, so that concurrent requests build it once
	isValid  bool
	revision string
	value    V
}

func newCache[V any](capacity int) *cache[V] { return &cache[V]{capacity: capacity} }

// getOrBuild returns the value of a key at a revision. It does not cache errors.
func (c *cache[V]) getOrBuild(key, revision string, build func() (V, error)) (_ V, err error) {
	c.mutex.Lock()
	entry := &cacheEntry[V]{key: key}
	if i := slices.IndexFunc(c.entries, func(e *cacheEntry[V]) bool { return e.key == key }); i >= 0 {
		entry = c.entries[i]
		c.entries = slices.Delete(c.entries, i, i+1)
	}
	c.entries = append([]*cacheEntry[V]{entry}, c.entries[:min(len(c.entries), c.capacity-1)]...)
	c.mutex.Unlock()

	entry.mutex.Lock()
	defer entry.mutex.Unlock()
	if !entry.isValid || entry.revision != revision {
		entry.value, err = build()
		entry.isValid, entry.revision = err == nil, revision
	}
	return entry.value, err
}

// readFileRevision returns the size and modification time of a database and of its write-ahead log.
func readFileRevision(path string) (revision string) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	for _, suffix := range []string{"", "-wal"} {
		if info, err := os.Stat(path + suffix); err == nil && info.Size() > 0 { // a reader may create an empty log
			revision += fmt.Sprintln(info.Size(), info.ModTime().UnixNano())
		}
	}
	return revision
}

// hashText returns a short digest that is valid in an id, a cookie name and an entity tag.
func hashText(text string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))) }
