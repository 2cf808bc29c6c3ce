//go:build unix && !linux

package program

import "os"

func getOwnExecutable() (string, error) { return os.Executable() }

// adoptOrphans does nothing here, so the supervisor can kill only the program's process group.
func adoptOrphans() {}

func listChildren() []int { return nil }
