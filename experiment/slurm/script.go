package slurm

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"
)

// A Batch is one call of sbatch, which reads the script from stdin.
type Batch struct {
	Args   []string
	Script string
}

// String returns the call as a shell command.
func (b Batch) String() string {
	delimiter := "SCRIPT"
	for strings.Contains(b.Script, delimiter) {
		delimiter += "_"
	}
	return fmt.Sprintf("sbatch %s <<'%s'\n%s%[2]s\n", shellescape.QuoteCommand(b.Args), delimiter, b.Script)
}

// buildArrays returns the job arrays that run some shards: one, unless their indexes exceed
// maxIndex.
func (j *Job) buildArrays(shards []int, maxIndex int) (batches []Batch) {
	for len(shards) > 0 {
		offset := (shards[0] - 1) / maxIndex * maxIndex
		var indexes []int
		for ; len(shards) > 0 && shards[0] <= offset+maxIndex; shards = shards[1:] {
			indexes = append(indexes, shards[0]-offset)
		}
		array := "--array=" + FormatRanges(indexes)
		if j.MaxConcurrentTasks > 0 {
			array += fmt.Sprint("%", j.MaxConcurrentTasks)
		}
		batches = append(batches, Batch{j.buildSbatchArgs("", "task-%A_%a.log", array), j.buildTaskScript(offset)})
	}
	return batches
}

func (j *Job) buildTaskScript(offset int) string {
	words := []string{"-grid", j.Sweep.GridFile, "-shards", strconv.Itoa(j.Shards)}
	for _, set := range j.Sweep.Set {
		words = append(words, "-set", set)
	}
	if j.Sweep.Workers > 0 {
		words = append(words, "-workers", strconv.Itoa(j.Sweep.Workers))
	}
	task := `"$SLURM_ARRAY_TASK_ID"`
	if offset > 0 {
		task = fmt.Sprintf(`"$((%d + SLURM_ARRAY_TASK_ID))"`, offset)
	}
	return j.buildScript(shellescape.QuoteCommand(words) + " -task " + task)
}

// buildMergeJob returns the job that follows the arrays, however they end.
func (j *Job) buildMergeJob(arrayIDs []string) Batch {
	required := []string{"--dependency=afterany:" + strings.Join(arrayIDs, ":")}
	if !slices.ContainsFunc(j.SbatchArgs, func(arg string) bool { return strings.HasPrefix(arg, "--cpus-per-gpu") }) {
		required = append(required, "--cpus-per-task=1") // sbatch refuses the two together
	}
	return Batch{j.buildSbatchArgs("-merge", "merge-%j.log", required...), j.buildScript("-db " + shellescape.Quote(j.Sweep.DB) + " -merge")}
}

// buildScript ends in exec so that Slurm's signals reach the program itself.
func (j *Job) buildScript(args string) string {
	return fmt.Sprintf(`#!/bin/sh
#SBATCH --requeue
#SBATCH --open-mode=append
export GOMAXPROCS="${SLURM_CPUS_ON_NODE:-${SLURM_CPUS_PER_TASK:-1}}"
cd %s || exit
exec %s slurm -directory %s %s
`, shellescape.Quote(j.workingDirectory), shellescape.Quote(j.Directory.getPath(programFile)), shellescape.Quote(string(j.Directory)), args)
}

// buildSbatchArgs puts the user's arguments after our defaults and before the required ones: the last one applies.
func (j *Job) buildSbatchArgs(suffix, log string, required ...string) []string {
	defaults := []string{"--job-name=" + j.Plan.Name + suffix, "--output=" + buildLogPattern(j.Directory.GetLogDirectory(), log)}
	return slices.Concat(defaults, j.SbatchArgs, required, []string{"--parsable"})
}

// buildLogPattern escapes a directory for Slurm's filename patterns. A backslash disables all
// patterns, so then the jobs share a log.
func buildLogPattern(directory, pattern string) string {
	if strings.Contains(directory, `\`) {
		return strings.ReplaceAll(directory, `\`, `\\`) + "/all.log"
	}
	return strings.ReplaceAll(directory, "%", "%%") + "/" + pattern
}

// FormatRanges formats ascending numbers as Slurm does: 1-3,7.
func FormatRanges(numbers []int) string {
	var parts []string
	for len(numbers) > 0 {
		n := 1
		for n < len(numbers) && numbers[n] == numbers[0]+n {
			n++
		}
		part := strconv.Itoa(numbers[0])
		if n > 1 {
			part += "-" + strconv.Itoa(numbers[n-1])
		}
		parts, numbers = append(parts, part), numbers[n:]
	}
	return strings.Join(parts, ",")
}
