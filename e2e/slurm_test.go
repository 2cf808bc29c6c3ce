//go:build unix

package e2e

import (
	"context"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stepsweep/stepsweep/internal/fixture"
)

// newClusterWorkspace uses a directory whose name may be special to a shell and Slurm's patterns.
// It needs SLURM_CONF, so that the tests never queue jobs on a shared cluster by accident.
func newClusterWorkspace(t *testing.T, directory string) workspace {
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	if os.Getenv("SLURM_CONF") == "" || exec.CommandContext(ctx, "sinfo").Run() != nil {
		fixture.SkipMissing(t, "a Slurm cluster named by SLURM_CONF")
	}
	u := newWorkspace(t)
	u.directory = u.getPath(directory)
	u.requireNoError(os.Mkdir(u.directory, 0o755))
	return u
}

var jobIDsPattern = regexp.MustCompile(`array ([\d ]+), then merge (\d+)`)

// submitJobs returns the ids of the arrays and the merge, which are cancelled when the test ends.
func (u workspace) submitJobs(message string, args ...string) []string {
	u.t.Helper()
	p := u.startSweep(args...)
	p.expectExit(0, message, "then merge")
	ids := strings.Fields(strings.Join(jobIDsPattern.FindStringSubmatch(p.readOutput())[1:], " "))
	u.t.Cleanup(func() { _ = exec.Command("scancel", ids...).Run() })
	return ids
}

// readJobFiles returns the files of the only sweep that was submitted.
func (u workspace) readJobFiles(pattern string) (content string) {
	directories, err := os.ReadDir(u.getPath("results.db.slurm"))
	u.requireNoError(err)
	for _, directory := range directories {
		if path := "results.db.slurm/" + directory.Name(); u.hasFile(path + "/jobs") {
			for name, text := range u.readFiles(path + "/" + pattern) {
				content += name + " " + collapseSpaces(text) + "\n"
			}
		}
	}
	return content
}

const clusterGrid = `problem = ["rosenbrock", "beale", { command = ["python3", "f.py"] }]
method = ["steepest", "bfgs", "lbfgs"]
rho = [0.3, 0.5, 0.8]
max_steps = 40
initial_points = [[1, 1], [-1.2, 1], [50, 1]]`

func TestSevenShardsEqualOneProcess(t *testing.T) {
	t.Parallel()
	u, expected := newGatedWorkspace(newWorkspace(t), clusterGrid)
	u.requireNoError(os.Remove(u.getPath("gate")))
	u.runCommand("sweep", u.runShards(7)...)
	u.requireExactRuns("results.db", expected)
	u.auditDatabase("results.db")
}

func TestSlurmWithACancelledTaskEqualsOneProcess(t *testing.T) {
	t.Parallel()
	u, expected := newGatedWorkspace(newClusterWorkspace(t, `it's "100%j" $HOME`), clusterGrid)
	buildArgs := func(extraArgs ...string) []string {
		return append([]string{"slurm", "-grid", "g.toml", "-shards", "3", "-set", "name=a'; touch \"b\" `c`"}, extraArgs...)
	}
	jobs := u.submitJobs("81 of 81 runs to execute, in shards 1-3 of 3", buildArgs()...)
	task := jobs[0] + "_2"
	u.waitUntil("the gate", func() bool { return u.hasFile("held") })
	u.startSweep(buildArgs()...).expectExit(0, "not submitted again")

	// A requeued task resumes its file, and the grid as it was submitted.
	u.writeFile("g.toml", "problem = 'wood'")
	u.requireNoError(os.Remove(u.getPath("held")))
	u.runCommand("scontrol", "requeue", task)
	u.waitUntil("the requeue", func() bool { return u.runCommand("squeue", "--noheader", "--format=%t", "--jobs", task) == "PD\n" })
	// Slurm would wait two minutes, and kills a task that starts again within the second of its end.
	time.Sleep(2 * time.Second)
	u.runCommand("scontrol", "update", "JobId="+task, "StartTime=now")
	u.waitUntil("the task's second start", func() bool { return u.hasFile("held") })
	u.runCommand("scancel", task)
	u.waitUntil("the merge", func() bool { return strings.Contains(u.readJobFiles("logs/merge-*"), "some runs are not done") })
	if logs := u.readJobFiles("logs/*"); strings.Count(logs, "of 27 runs stored") != 2 || !strings.Contains(logs, "unfinished shard 2 of 3") {
		t.Fatalf("the task did not save its work twice:\n%s", logs)
	}
	if actual := u.queryCSV("results.db", "SELECT status, (SELECT count(*) FROM runs WHERE outcome = 'error') FROM sweeps"); actual != "partial,0" {
		t.Errorf("after scancel, the status and the number of errors are %q", actual)
	}
	u.waitUntil("an empty queue", func() bool { return u.runCommand("squeue", "--noheader", "--jobs", strings.Join(jobs, ",")) == "" })

	u.writeFile("g.toml", clusterGrid)
	u.requireNoError(os.Remove(u.getPath("gate")))
	u.startSweep(buildArgs("-wait", "--", "--cpus-per-task=2")...).expectExit(0, "3 of 81 runs to execute, in shard 2 of 3", "81 of 81 done")
	u.requireExactRuns("results.db", expected)
	u.auditDatabase("results.db")
	if remaining := u.readJobFiles("s*"); remaining != "" || !strings.Contains(u.readJobFiles("logs/*"), "runs 3: 3 new") {
		t.Errorf("shards or the program are left (%.80q), or more than was missing ran:\n%s", remaining, u.readJobFiles("logs/*"))
	}
	if actual := u.queryCSV("results.db", "SELECT grid_path, name = 'a''; touch \"b\" `c`' FROM sweeps"); actual != "g.toml,1" {
		t.Errorf("the sweeps are %q", actual)
	}
	u.startSweep(buildArgs("-wait")...).expectExit(0, "nothing is missing")
}

func TestSlurmTasksRefuseChangedData(t *testing.T) {
	t.Parallel()
	u := newClusterWorkspace(t, `back\slash %a`)
	u.requireNoError(os.Mkdir(u.getPath("grids"), 0o755))
	u.writeFile("grids/g.toml", "problem = { logistic = 'd.csv', l2 = 0.1 }\nrho = [0.3, 0.4, 0.5]")
	const data = "x,y\n0,0\n1,1\n2,0\n3,1\n"
	u.writeFile("grids/d.csv", data)
	u.runCommand("sweep", "-grid", "grids/g.toml", "-set", "rho=0.4")
	buildArgs := func(extraArgs ...string) []string {
		return append([]string{"slurm", "-grid", "grids/g.toml", "-shards", "3"}, extraArgs...)
	}
	u.startSweep(buildArgs("--", "--partition=none")...).expectExit(1, "sbatch failed", "partition")
	u.startSweep(buildArgs("-shards", "100000", "-set", "c1={ from = 1e-5, to = 0.3, step = 1e-5 }")...).expectExit(2, "MaxJobCount")
	if actual := u.queryCSV("results.db", "SELECT status, runs FROM sweeps"); actual != "finished,1" {
		t.Errorf("after refused submissions the sweeps are %q", actual)
	}

	jobs := u.submitJobs("2 of 3 runs to execute, in shards 1,3 of 3", buildArgs("--", "--hold")...)
	waiting := u.startSweep(buildArgs("-wait")...)
	u.waitUntil("the second command", func() bool { return strings.Contains(waiting.readOutput(), "not submitted again") })
	u.writeFile("grids/d.csv", data+"4,0\n")
	u.runCommand("scontrol", "release", strings.Join(jobs, ","))
	waiting.expectExit(1, "1 of 3 done", "missing shards 1,3 of 3")
	if logs := u.readJobFiles("logs/*"); strings.Count(logs, "have changed since this sweep was submitted") != 2 {
		t.Errorf("the tasks printed:\n%s", logs)
	}

	u.writeFile("grids/d.csv", data)
	u.startSweep(buildArgs("-wait")...).expectExit(0, "3 of 3 done")
}

func TestSlurmSplitsALongArrayAndRecoversFromCanceledMerge(t *testing.T) {
	t.Parallel()
	u := newClusterWorkspace(t, "plain")
	u.writeFile("g.toml", "problem = 'rosenbrock'\nrho = [0.3, 0.4, 0.5]")
	u.runCommand("sweep", "-grid", "g.toml", "-db", "whole.db")
	u.requireNoError(os.WriteFile(u.getPath("scontrol"), []byte("#!/bin/sh\necho 'MaxArraySize = 3'"), 0o755))
	buildArgs := []string{"slurm", "-grid", "g.toml", "-shards", "3"}
	cmd := u.newCommand("sweep", append(buildArgs, "--", "--hold")...)
	cmd.Env = append(cmd.Env, "PATH="+u.directory+":"+getSearchPath())
	p := u.startCommand(cmd)
	p.expectExit(0, "then merge")
	ids := jobIDsPattern.FindStringSubmatch(p.readOutput())
	u.runCommand("scancel", ids[2])
	if u.runCommand("scontrol", "release", strings.ReplaceAll(ids[1], " ", ",")); len(strings.Fields(ids[1])) != 2 {
		t.Errorf("the arrays are %s", ids[1])
	}
	u.startSweep(append(buildArgs, "-wait")...).expectExit(0, "3 of 3 done")
	u.requireExactRuns("results.db", u.readRunDigests("whole.db"))
}

func TestSlurmWithOtherSolversEqualsOneProcess(t *testing.T) {
	t.Parallel()
	u := newClusterWorkspace(t, "solvers")
	fixture.RequirePythonModules(t, "scipy")
	u.writeFile("solver.py", `import json, sys
for line in sys.stdin:
    x = json.loads(line)["x0"]
    for _ in range(3):
        print(json.dumps({"x": x, "gradient": True}), flush=True)
        x = [a - 1e-4 * b for a, b in zip(x, json.loads(input())["g"])]
    print(json.dumps({"event": "end", "x": x, "converged": False}), flush=True)
`)
	u.writeFile("g.toml", `problem = ["rosenbrock", "beale"]
solver = ["builtin", "scipy", { command = ["python3", "solver.py"], name = "descent" }]`)
	u.runCommand("sweep", "-grid", "g.toml", "-db", "whole.db")
	u.startSweep("slurm", "-grid", "g.toml", "-shards", "2", "-wait").expectExit(0, "6 of 6 done")
	u.requireExactRuns("results.db", u.readRunDigests("whole.db"))
	u.startSweep("slurm", "-grid", "g.toml", "-shards", "2").expectExit(0, "nothing is missing")
}
