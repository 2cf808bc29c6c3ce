package tracking

import (
	"crypto/rand"
	"os"
	"sync"

	"github.com/stepsweep/stepsweep/internal/redact"
	"github.com/stepsweep/stepsweep/internal/terminal"
	"github.com/stepsweep/stepsweep/problems/program"
)

// StartProgramServer starts a Server for the command args, which the caller then runs in the
// current directory with Server.Environment. The sweep is named after the script by default.
func StartProgramServer(destination Destination, args []string) (*Server, error) {
	directory, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	command := &program.Command{Args: args, Dir: directory}
	if destination.Name == "" {
		destination.Name = command.GetName()
	}
	getFingerprint := sync.OnceValues(func() (string, error) { return command.ComputeFingerprint(nil) })
	go getFingerprint() // at once, because the script may be edited while it runs
	sweep := newSweepWriter(destination, []byte(rand.Text()), &script{args, directory, getFingerprint})
	sweep.Sweep.Notes = []string{maskText("tracked " + terminal.QuoteCommand(redact.MaskArguments(args)...))}
	server, err := startServer(sweep, false)
	if err == nil {
		server.Environment = append(server.Environment, "STEPSWEEP_MAIN=1")
	}
	return server, err
}
