package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/stepsweep/stepsweep/experiment"
	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/internal/suggest"
)

func (c *Command) declareFlags() (*pflag.FlagSet, Action) {
	flags := pflag.NewFlagSet(c.Name, pflag.ContinueOnError)
	flags.SortFlags = false
	flags.SetOutput(io.Discard)
	action := c.Setup(flags)
	flags.String("db", experiment.DefaultDB, "the database `FILE`")
	flags.Bool("version", false, "print the version")
	flags.Bool("h", false, "print this help")
	flags.Bool("help", false, "")
	flags.Lookup("help").Hidden = true
	return flags, action
}

// parseFlagName returns the name in -name, --name or -name=value.
func parseFlagName(arg string) (name string, hasValue, ok bool) {
	name, _, hasValue = strings.Cut(strings.TrimLeft(arg, "-"), "=")
	return name, hasValue, strings.HasPrefix(arg, "-") && name != "" && !strings.ContainsAny(name, " \n")
}

// findCommand removes the command's name from args. Flags may precede it.
func (p Program) findCommand(args []string) (*Command, []string, error) {
	var names []string
	takesValue := map[string]bool{}
	for _, c := range p.Commands {
		names = append(names, c.Name)
		flags, _ := c.declareFlags()
		flags.VisitAll(func(f *pflag.Flag) { takesValue[f.Name] = f.NoOptDefVal == "" })
	}
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		name, hasValue, isFlag := parseFlagName(args[i])
		needsValue, known := takesValue[name]
		switch index := slices.Index(names, args[i]); {
		case isFlag && !known:
			return &p.Commands[0], args, nil // parseFlags reports it
		case isFlag && needsValue && !hasValue:
			i++
		case isFlag:
		case index > 0:
			return &p.Commands[index], slices.Concat(args[:i], args[i+1:]), nil
		case args[i] == "help":
			return p.findCommand(slices.Concat(args[:i], args[i+1:], []string{"-h"}))
		case strings.HasSuffix(args[i], ".db"):
			return nil, nil, input.Errorf("unexpected argument %q; name a database with -db", args[i])
		case strings.HasSuffix(args[i], ".toml") && takesValue["grid"]:
			return nil, nil, input.Errorf("unexpected argument %q; name a grid with -grid", args[i])
		default:
			return nil, nil, input.Errorf("unknown command %q; %s", args[i], suggest.FormatHint(args[i], names[1:]))
		}
	}
	return &p.Commands[0], args, nil
}

// parseFlags passes every flag to pflag with two dashes, because it reads -grid as -g -r -i -d.
func parseFlags(flags *pflag.FlagSet, args []string) error {
	args = slices.Clone(args)
	for i := 0; i < len(args) && args[i] != "--"; i++ {
		name, hasValue, isFlag := parseFlagName(args[i])
		if !isFlag {
			if strings.HasPrefix(args[i], "--") {
				args[i] = " " + args[i] // an SQL comment, which pflag would take for a flag
			}
			continue
		}
		flag := flags.Lookup(name)
		if flag == nil {
			var known []string
			flags.VisitAll(func(f *pflag.Flag) { known = append(known, "-"+f.Name) })
			return fmt.Errorf("unknown flag -%s; %s", name, suggest.FormatHint("-"+name, known))
		}
		args[i] = "--" + strings.TrimLeft(args[i], "-")
		if flag.NoOptDefVal == "" && !hasValue {
			if i++; i == len(args) {
				return fmt.Errorf("-%s needs a value", name)
			}
		}
	}
	err := flags.Parse(args)
	if bad, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		cause := bad.Unwrap()
		if _, ok := errors.AsType[*strconv.NumError](cause); ok {
			cause = fmt.Errorf("it takes a value of type %s", bad.GetFlag().Value.Type())
		}
		return fmt.Errorf("-%s cannot be %q; %w", bad.GetFlag().Name, bad.GetValue(), cause)
	}
	return err
}
