package slurm

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stepsweep/stepsweep/experiment"
	"github.com/stepsweep/stepsweep/internal/fixture"
	"github.com/stepsweep/stepsweep/store"
)

func prepareJob(t *testing.T, r Request) *Job {
	t.Helper()
	r.Sweep.Grid = "problem = 'rosenbrock'\nrho = [0.3, 0.4, 0.5, 0.6]"
	j, err := PrepareJob(t.Context(), r)
	if err == nil {
		err = os.MkdirAll(string(j.Directory), 0o755)
	}
	if err != nil {
		t.Fatal(err)
	}
	return j
}

func TestScriptsQuoteArguments(t *testing.T) {
	const specialText = "a b'c\"d $(exit 1) `e` \\ %j\nSCRIPT\n#SBATCH -x"
	t.Chdir(t.TempDir())
	j := prepareJob(t, Request{Shards: 2000, Sweep: experiment.Sweep{DB: specialText, GridFile: "-" + specialText, Set: []string{`name=$x 'y'`}}})
	if err := os.WriteFile(j.Directory.getPath(programFile), []byte("#!/bin/sh\nprintf '%s|' $GOMAXPROCS \"$@\""), 0o755); err != nil {
		t.Fatal(err)
	}
	for expected, batch := range map[string]Batch{
		"-grid|-" + specialText + "|-shards|2000|-set|name=$x 'y'|-task|1005|": j.buildArrays([]int{1005}, 1000)[0],
		"-db|" + specialText + "|-merge|":                                      j.buildMergeJob([]string{"1"}),
	} {
		shell := exec.Command(fixture.RequireProgram(t, "sh"), "-c", "sbatch() { sh; }\n"+batch.String())
		shell.Env = append(os.Environ(), "SLURM_ARRAY_TASK_ID=5", "SLURM_CPUS_ON_NODE=12")
		if got, err := shell.CombinedOutput(); string(got) != "12|slurm|-directory|"+string(j.Directory)+"|"+expected {
			t.Errorf("got %q (%v), expected it to end in %q", got, err, expected)
		}
	}
}

func TestArraysKeepWithinTheClustersLimit(t *testing.T) {
	j := prepareJob(t, Request{Shards: 25, MaxConcurrentTasks: 4, Sweep: experiment.Sweep{DB: filepath.Join(t.TempDir(), "r.db")}})
	for config, expected := range map[string]string{
		"":                        "[1-3,7,10-11,25%4]",
		"MaxArraySize     = 11\n": "[1-3,7,10%4 1%4 5%4]",
		"MaxArraySize = 500\nSchedulerParameters = bf_continue,max_array_tasks=20": "[1-3,7,10-11%4 5%4]",
	} {
		var got []string
		for _, b := range j.buildArrays([]int{1, 2, 3, 7, 10, 11, 25}, parseClusterLimits(config).maxArrayIndex) {
			got = append(got, strings.TrimPrefix(b.Args[len(b.Args)-2], "--array="))
		}
		if fmt.Sprint(got) != expected {
			t.Errorf("under %q the arrays are %v, expected %s", config, got, expected)
		}
	}
}

func TestMergeShardsRemovesOnlyWhatItMerged(t *testing.T) {
	j := prepareJob(t, Request{Shards: 4, Sweep: experiment.Sweep{DB: filepath.Join(t.TempDir(), "r.db")}})
	shard := j.Sweep
	shard.Shard, shard.DB = experiment.Shard{Index: 1, Count: 4}, j.Directory.getPath("shard-1-of-4.db")
	if _, err := experiment.Run(t.Context(), shard); err != nil {
		t.Fatal(err)
	}
	content, _ := os.ReadFile(shard.DB)
	for name, text := range map[string][]byte{"shard-2-of-4.db": nil, "shard-3-of-4.db": content[:len(content)/2]} {
		if err := os.WriteFile(j.Directory.getPath(name), text, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	mergeShards := func(db string) (remaining []string, err error) {
		_, err = j.Directory.MergeShards(t.Context(), experiment.Merge{DB: db, OnFile: func(string, store.MergeSummary, error) {}})
		entries, _ := os.ReadDir(string(j.Directory))
		for _, entry := range entries {
			remaining = append(remaining, entry.Name())
		}
		return remaining, err
	}
	if remaining, err := mergeShards(filepath.Join(t.TempDir(), "no", "r.db")); err == nil || len(remaining) != 3 {
		t.Errorf("without a destination, %v are remaining: %v", remaining, err)
	}
	if remaining, err := mergeShards(j.Sweep.DB); err != nil || !slices.Equal(remaining, []string{"unmerged-shard-3-of-4.db"}) {
		t.Errorf("%v are remaining: %v", remaining, err)
	}
	if s, _, err := j.PreviewJobs(t.Context()); err != nil || !slices.Equal(s.Shards, []int{2, 3, 4}) {
		t.Errorf("%v are missing: %v", s.Shards, err)
	}
}

func TestCheckSbatchArgs(t *testing.T) {
	for args, expected := range map[string]string{
		"--time=30 -p debug -c8 --mem 4G --hold -vH --exclusive -Hp debug -k --wait-all-nodes=1 -J -Q": "",
		"--quiet": "job id", "--qui": "job id", "-vQ": "job id", "-a1-9": "-shards", "--arr 1": "-shards", "--wait": "-wait",
		"job.sh": "the script", "--hold job.sh": "the script", "-p debug 30": "the script", "--time=30 :": "the script",
		"--nice 5": "the script", "--": "the script", "--time": "needs a value", "-Hp": "needs a value",
	} {
		if err := checkSbatchArgs(strings.Fields(args)); (err == nil) != (expected == "") || !strings.Contains(fmt.Sprint(err), expected) {
			t.Errorf("%s: got %v, expected %q", args, err, expected)
		}
	}
}
