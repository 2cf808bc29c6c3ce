package slurm

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// runCommand runs a Slurm command and returns its output.
func runCommand(ctx context.Context, stdin, name string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, name, args...)
	var stderr bytes.Buffer
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { // these would hide jobs, block, or repeat the merge
		return strings.HasPrefix(v, "SQUEUE_") || strings.HasPrefix(v, "SBATCH_WAIT=") || strings.HasPrefix(v, "SBATCH_ARRAY_INX=")
	})
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s failed (%w): %s", name, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(out), nil
}

// clusterLimits holds the limits of a cluster's configuration.
type clusterLimits struct {
	maxArrayIndex int // of an array that counts from 1
	maxJobCount   int // of all users together, with each task as one job
}

func readClusterLimits(ctx context.Context) clusterLimits {
	config, _ := runCommand(ctx, "", "scontrol", "show", "config") // on failure, Slurm's default array size applies
	return parseClusterLimits(config)
}

func parseClusterLimits(config string) clusterLimits {
	getSetting := func(name string, value int) int {
		if match := regexp.MustCompile(`\b` + name + `\s*=\s*(\d{1,9})`).FindStringSubmatch(config); match != nil {
			value, _ = strconv.Atoi(match[1])
		}
		return value
	}
	maxIndex := getSetting("MaxArraySize", 1001) - 1
	return clusterLimits{max(min(maxIndex, getSetting("max_array_tasks", maxIndex)), 1), getSetting("MaxJobCount", math.MaxInt)}
}

// A jobID is the output of sbatch --parsable: the id, followed by ";CLUSTER" for a remote cluster.
type jobID string

var jobIDPattern = regexp.MustCompile(`(?m)^\d+(;\S+)?$`)

func submitBatch(ctx context.Context, b Batch) (jobID, error) {
	out, err := runCommand(context.WithoutCancel(ctx), b.Script, "sbatch", b.Args...) // a job must not be left unrecorded
	if err != nil {
		return "", err
	}
	if id := jobIDPattern.FindString(out); id != "" { // a site's wrapper may print more
		return jobID(id), nil
	}
	return "", fmt.Errorf("sbatch printed no job id: %s", out)
}

func stripClusters(jobIDs []jobID) (ids []string) {
	for _, t := range jobIDs {
		id, _, _ := strings.Cut(string(t), ";")
		ids = append(ids, id)
	}
	return ids
}

// runOnCluster runs a command on the cluster that has the jobs.
func runOnCluster(ctx context.Context, jobIDs []jobID, name string, args ...string) (string, error) {
	if _, cluster, ok := strings.Cut(string(jobIDs[0]), ";"); ok {
		args = append([]string{"--clusters=" + cluster}, args...)
	}
	return runCommand(ctx, "", name, args...)
}

// listQueuedJobs returns the ids of those jobs that are still pending or running.
// It queries by user, because squeue fails on an id that Slurm has purged.
func listQueuedJobs(ctx context.Context, jobIDs []jobID, user int) ([]string, error) {
	if len(jobIDs) == 0 {
		return nil, nil
	}
	out, err := runOnCluster(ctx, jobIDs, "squeue", "--noheader", "--all", "--user="+strconv.Itoa(user), "--format=%F")
	listed := strings.Fields(out)
	return slices.DeleteFunc(stripClusters(jobIDs), func(id string) bool { return !slices.Contains(listed, id) }), err
}
