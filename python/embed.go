// Package python embeds the Python package stepsweep, so that sweep needs nothing installed in Python.
package python

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
)

//go:embed sitecustomize.py stepsweep/*.py
var files embed.FS

// GetPathVariable returns the environment entry PYTHONPATH=... under which Python imports the
// embedded package and its startup hook. The files are written once, to the user's cache directory.
var GetPathVariable = sync.OnceValues(func() (string, error) {
	directory, err := extractToCache()
	if err != nil { // as on a cluster node whose home directory is read-only
		if directory, err = os.MkdirTemp("", "stepsweep-python-"); err == nil {
			err = os.CopyFS(directory, files)
		}
	}
	if err != nil {
		return "", fmt.Errorf("cannot write stepsweep's Python package; set XDG_CACHE_HOME or TMPDIR to a writable directory: %w", err)
	}
	if inherited := os.Getenv("PYTHONPATH"); inherited != "" {
		directory += string(os.PathListSeparator) + inherited
	}
	return "PYTHONPATH=" + directory, nil
})

// extractToCache returns a directory that is named after the content of files, and contains them.
func extractToCache() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	cache = filepath.Join(cache, "stepsweep")
	directory := filepath.Join(cache, "client-"+computeDigest(files))
	isComplete := func() bool { return filepath.Base(directory) == "client-"+computeDigest(os.DirFS(directory)) }
	if isComplete() {
		return directory, nil
	}
	if _, err := os.Stat(filepath.Dir(filepath.Dir(cache))); err != nil {
		return "", err // a home directory that does not exist is not created
	}
	if err := os.MkdirAll(cache, 0o700); err != nil {
		return "", err
	}
	staging, err := os.MkdirTemp(cache, "staging-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(staging)
	if err := os.CopyFS(staging, files); err != nil {
		return "", err
	}
	if err := os.Rename(staging, directory); err != nil && !isComplete() { // another process may have been first
		return "", err
	}
	return directory, nil
}

// computeDigest hashes the content that source has under the names of the embedded files.
func computeDigest(source fs.FS) string {
	digest := sha256.New()
	names, _ := fs.Glob(files, "*/*.py")
	for _, name := range append(names, "sitecustomize.py") {
		content, _ := fs.ReadFile(source, name) // a missing file changes the digest
		fmt.Fprintf(digest, "%s %d %s", name, len(content), content)
	}
	return fmt.Sprintf("%x", digest.Sum(nil)[:8])
}
