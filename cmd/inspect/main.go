// Command inspect reads the database that sweep writes: it lists, diagnoses, ranks and exports.
package main

import (
	"slices"

	"github.com/stepsweep/stepsweep/cmd/internal/cli"
)

// commandOrder is the order of the commands in help. The summary, which has no name, must be first.
var commandOrder = []string{"", "health", "best", "pivot", "show", "compare", "race", "sweeps", "runs", "export", "sql", "plot", "report", "serve"}

var commands []cli.Command

// registerCommand adds a command, from the init function of its file.
func registerCommand(c cli.Command) { commands = append(commands, c) }

func buildProgram() cli.Program {
	return cli.Program{Name: "inspect", Commands: slices.SortedFunc(slices.Values(commands), func(a, b cli.Command) int {
		return slices.Index(commandOrder, a.Name) - slices.Index(commandOrder, b.Name)
	})}
}

func main() { buildProgram().Main() }
