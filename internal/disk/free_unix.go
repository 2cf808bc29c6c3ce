//go:build !windows

// Package disk measures free space and copies files.
package disk

import "golang.org/x/sys/unix"

// GetFreeBytes returns the bytes available to this user in a directory.
func GetFreeBytes(directory string) (uint64, error) {
	var fs unix.Statfs_t
	err := unix.Statfs(directory, &fs)
	return uint64(fs.Bavail) * uint64(fs.Bsize), err
}
