package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/pflag"

	"github.com/stepsweep/stepsweep/cmd/internal/cli"
	"github.com/stepsweep/stepsweep/examples"
	"github.com/stepsweep/stepsweep/grids"
)

func init() { register(initCommand) }

var initCommand = cli.Command{
	Name: "init", Usage: "[DIR]", MaxArgs: 1,
	Summary:  "Write the examples to DIR/grids and DIR/examples. No file is overwritten.",
	Examples: []string{"sweep init", "sweep init ~/tuning"},
	Setup: func(*pflag.FlagSet) cli.Action {
		return func(_ context.Context, call *cli.Invocation) error {
			directory := filepath.Join(call.Args...)
			if err := writeExampleFiles(call, grids.Files, filepath.Join(directory, "grids")); err != nil {
				return err
			}
			if err := writeExampleFiles(call, examples.Files, filepath.Join(directory, "examples")); err != nil {
				return err
			}
			fmt.Fprintf(call.Stdout, "next: %s -grid %s\n", formatInvocation("sweep"), shellescape.Quote(filepath.Join(directory, "grids", "wolfe.toml")))
			return nil
		}
	},
}

// writeExampleFiles copies files into directory, and keeps each file that already exists.
func writeExampleFiles(call *cli.Invocation, files fs.FS, directory string) error {
	return fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		path := filepath.Join(directory, name)
		if err != nil || entry.IsDir() {
			return errors.Join(err, os.MkdirAll(path, 0o777))
		}
		content, err := fs.ReadFile(files, name)
		if err != nil {
			return err
		}
		switch existingContent, err := os.ReadFile(path); {
		case errors.Is(err, fs.ErrNotExist):
			if err := os.WriteFile(path, content, 0o666); err != nil {
				return err
			}
			fmt.Fprintln(call.Stdout, "wrote", path)
		case err != nil:
			return err
		case !bytes.Equal(existingContent, content):
			call.Notef("kept %s, which differs from the example; delete it to restore the example", path)
		}
		return nil
	})
}
