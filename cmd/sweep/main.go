// Command sweep executes runs of line-search optimizers and records them in SQLite.
package main

import (
	"slices"

	"github.com/stepsweep/stepsweep/cmd/internal/cli"
)

// commandOrder is the order of the commands in help. The default command must be first.
var commandOrder = []string{"", "tune", "track", "import", "init", "problems", "slurm", "merge", "delete"}

var commands []cli.Command

// register adds a command, from the init function of its file.
func register(command cli.Command) { commands = append(commands, command) }

func main() {
	slices.SortFunc(commands, func(a, b cli.Command) int {
		return slices.Index(commandOrder, a.Name) - slices.Index(commandOrder, b.Name)
	})
	cli.Program{Name: "sweep", Commands: commands}.Main()
}
