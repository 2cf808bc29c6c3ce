package slurm

import (
	"slices"
	"strings"

	"github.com/stepsweep/stepsweep/internal/input"
)

// refusedOptions gives the remedy for each sbatch option that would break the array or its merge.
var refusedOptions = []struct{ long, short, remedy string }{
	{"--array", "a", "-shards sizes the array, and -at-once limits how many tasks run together"},
	{"--wait", "W", "put -wait before the --"},
	{"--wrap", "", "-dry-run before the -- prints the scripts"},
	{"--test-only", "", "-dry-run before the -- prints the scripts"},
	{"--quiet", "Q", "it hides the job id, which the merge job needs"},
	{"--help", "h", "it submits no job"},
	{"--usage", "", "it submits no job"},
	{"--version", "V", "it submits no job"},
}

// The other options of sbatch that do not take the next argument as their value.
const shortFlags = "HOsv"

var longFlags = strings.Fields(`--consolidate-segments --contiguous --exclusive --get-user-env --hold --ignore-pbs --nice
	--no-kill --no-requeue --oom-kill-step --overcommit --oversubscribe --parsable --propagate --reboot --requeue
	--spread-job --spread-segments --stepmgr --use-min-nodes --verbose`)

// checkSbatchArgs parses args as getopt does, with abbreviated and grouped options. It refuses
// refusedOptions, and positional arguments, which sbatch would submit in place of our script.
func checkSbatchArgs(args []string) error {
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if !strings.HasPrefix(arg, "-") || strings.Trim(arg, "-") == "" {
			return input.Errorf("%q cannot be passed to sbatch, which would take it for the script; give only options, as in --time=30", arg)
		}
		name, _, hasValue := strings.Cut(arg, "=")
		isLong, letters := strings.HasPrefix(arg, "--"), strings.TrimLeft(arg[1:], shortFlags)
		for _, option := range refusedOptions {
			if isLong && strings.HasPrefix(option.long, name) || !isLong && option.short != "" && strings.HasPrefix(letters, option.short) {
				return input.Errorf("%s cannot be passed to sbatch; %s", arg, option.remedy)
			}
		}
		needsValue := len(letters) == 1 && letters != "k" // the value of -k is optional
		if isLong {
			needsValue = !hasValue && !slices.ContainsFunc(longFlags, func(flag string) bool { return strings.HasPrefix(flag, name) })
		}
		if needsValue {
			if i++; i == len(args) {
				return input.Errorf("the sbatch option %s needs a value", arg)
			}
		}
	}
	return nil
}
