package slurm

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/rogpeppe/go-internal/lockedfile"

	"github.com/stepsweep/stepsweep/experiment"
	"github.com/stepsweep/stepsweep/experiment/grid"
	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/store"
)

// A Request specifies a submission.
type Request struct {
	Sweep              experiment.Sweep
	Shards             int
	MaxConcurrentTasks int // for each array; 0 for no limit
	SbatchArgs         []string
}

// A Job is a validated Request.
type Job struct {
	Request
	Plan             *grid.Plan
	Directory        JobDirectory
	workingDirectory string
}

// PrepareJob checks a request and reads its grid. It writes nothing.
func PrepareJob(ctx context.Context, r Request) (j *Job, err error) {
	switch {
	case r.Shards < 1 || r.Shards > experiment.MaxShards:
		return nil, input.Errorf("-shards must give the number of tasks, from 1 to %d", experiment.MaxShards)
	case r.MaxConcurrentTasks < 0:
		return nil, input.Errorf("-at-once is %d, but must be 1 or more", r.MaxConcurrentTasks)
	case r.Sweep.Workers < 0 || r.Sweep.Workers > experiment.MaxWorkers:
		return nil, input.Errorf("-workers is %d, but must be from 1 to %d", r.Sweep.Workers, experiment.MaxWorkers)
	}
	if err := checkSbatchArgs(r.SbatchArgs); err != nil {
		return nil, err
	}
	j = &Job{Request: r}
	if j.Plan, err = j.Sweep.BuildPlan(ctx); err != nil {
		return nil, err
	}
	if j.workingDirectory, err = os.Getwd(); err != nil {
		return nil, err
	}
	j.Directory, err = getJobDirectory(j.Sweep.DB, j.Plan.ComputeFingerprint())
	return j, err
}

// A Submission is the work that was, or would be, submitted to Slurm.
type Submission struct {
	RunCount int64
	Shards   []int
	Jobs     []string // the ids of the arrays, and last of the merge
	// IsAlreadyQueued reports that nothing was submitted, because Jobs are still queued for the same sweep.
	IsAlreadyQueued bool
}

// PreviewJobs returns the sbatch calls that SubmitJobs would make.
func (j *Job) PreviewJobs(ctx context.Context) (Submission, []Batch, error) {
	pending, err := experiment.FindPendingCells(ctx, j.Sweep.DB, j.Plan)
	if err != nil || pending.CountRuns() == 0 {
		return Submission{}, nil, err
	}
	s, batches, err := j.planSubmission(ctx, pending)
	for i := range batches {
		s.Jobs = append(s.Jobs, fmt.Sprint("ARRAY", i+1))
	}
	return s, append(batches, j.buildMergeJob(s.Jobs)), err
}

// planSubmission returns the arrays that execute the pending cells.
func (j *Job) planSubmission(ctx context.Context, pending *experiment.PendingCells) (Submission, []Batch, error) {
	s, limits := Submission{RunCount: pending.CountRuns(), Shards: pending.ListShards(j.Shards)}, readClusterLimits(ctx)
	if len(s.Shards) >= limits.maxJobCount {
		return s, nil, input.Errorf("%d tasks and their merge exceed the cluster's MaxJobCount of %d, which all users share; lower -shards",
			len(s.Shards), limits.maxJobCount)
	}
	return s, j.buildArrays(s.Shards, limits.maxArrayIndex), nil
}

// SubmitJobs queues the runs that the database lacks, unless jobs for them are queued already.
// First it merges, through merge, any shards of earlier jobs.
func (j *Job) SubmitJobs(ctx context.Context, merge experiment.Merge) (s Submission, err error) {
	if err := j.checkEnvironment(ctx); err != nil {
		return s, err
	}
	unlock, err := j.lockDirectory()
	if err != nil {
		return s, err
	}
	defer unlock()
	if s.Jobs, err = j.listQueuedJobs(ctx); err != nil || len(s.Jobs) > 0 {
		s.IsAlreadyQueued = true
		return s, err
	}
	if _, err := j.Directory.MergeShards(ctx, merge); err != nil {
		return s, err
	}
	previous, err := j.FindSweep(ctx)
	if err != nil {
		return s, err
	}
	pending, err := experiment.ReserveSweep(ctx, j.Sweep, j.Plan)
	if err != nil || pending.CountRuns() == 0 {
		return s, err
	}
	s, batches, err := j.planSubmission(ctx, pending)
	if err == nil {
		err = j.Directory.saveInputs(j.Sweep.Grid, pending)
	}
	if err == nil {
		s.Jobs, err = j.submitAll(ctx, batches)
	}
	if err != nil {
		os.Remove(j.Directory.getPath(programFile))
		err = errors.Join(err, j.deleteNewSweep(context.WithoutCancel(ctx), previous))
	}
	return s, err
}

// FindSweep returns the job's sweep in its database, or nil if it is not there.
func (j *Job) FindSweep(ctx context.Context) (*store.Sweep, error) {
	db, err := store.Open(ctx, j.Sweep.DB)
	if errors.Is(err, store.ErrEmpty) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer db.Close()
	sweeps, err := db.Sweeps(ctx)
	fingerprint := j.Plan.ComputeFingerprint()
	if index := slices.IndexFunc(sweeps, func(s store.Sweep) bool { return bytes.Equal(s.Fingerprint, fingerprint) }); index >= 0 {
		return &sweeps[index], nil
	}
	return nil, err
}

// deleteNewSweep deletes the job's sweep after a failed submission, unless it is the previous one.
func (j *Job) deleteNewSweep(ctx context.Context, previous *store.Sweep) error {
	sweep, err := j.FindSweep(ctx)
	if sweep == nil || previous != nil && previous.ID == sweep.ID {
		return err
	}
	writer, err := store.Create(ctx, j.Sweep.DB, store.WriterOptions{Portable: true})
	if err != nil {
		return err
	}
	defer writer.Close()
	_, _, err = writer.DeleteSweep(ctx, sweep)
	return err
}

func (j *Job) printNote(note string) {
	if j.Sweep.Note != nil {
		j.Sweep.Note(note)
	}
}

// checkEnvironment checks the database and the presence of sbatch, before anything is written.
func (j *Job) checkEnvironment(ctx context.Context) error {
	if _, err := j.FindSweep(ctx); err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Dir(j.Sweep.DB)); err != nil {
		return input.Errorf("%s: its directory does not exist; create it, or choose another file with -db", j.Sweep.DB)
	}
	if _, err := exec.LookPath("sbatch"); err != nil {
		return errors.New("sbatch is not installed here; run this on a cluster's login node, or see the scripts with -dry-run")
	}
	return nil
}

// lockDirectory creates the job directory, and prevents concurrent submissions of one sweep.
func (j *Job) lockDirectory() (unlock func(), err error) {
	if err := os.MkdirAll(string(j.Directory), 0o777); err != nil {
		return nil, fmt.Errorf("%w; choose with -db a directory that you and the nodes may write to", err)
	}
	unlock, err = lockedfile.MutexAt(j.Directory.getPath(lockFile)).Lock()
	if errors.Is(err, syscall.ENOSYS) || errors.Is(err, syscall.ENOLCK) {
		err = fmt.Errorf("%s: %w", j.Directory, store.ErrNoLocks)
	}
	return unlock, err
}

// submitAll queues the arrays and their merge, or else none of them.
func (j *Job) submitAll(ctx context.Context, batches []Batch) (ids []string, err error) {
	record := jobRecord{User: os.Getuid()}
	submitAndRecord := func(b Batch) {
		// A full queue makes sbatch retry for two minutes.
		timer := time.AfterFunc(3*time.Second, func() { j.printNote("waiting for sbatch; the controller is slow, or the queue is full") })
		defer timer.Stop()
		var id jobID
		if id, err = submitBatch(ctx, b); err == nil {
			record.JobIDs = append(record.JobIDs, id)
			text, _ := json.Marshal(record) // cannot fail on numbers and strings
			err = errors.Join(os.WriteFile(j.Directory.getPath(jobsFile), text, 0o666), ctx.Err())
		}
	}
	for i := 0; i < len(batches) && err == nil; i++ {
		submitAndRecord(batches[i])
	}
	if err == nil {
		submitAndRecord(j.buildMergeJob(stripClusters(record.JobIDs)))
	}
	if ids = stripClusters(record.JobIDs); err != nil && len(ids) > 0 {
		_, cancelErr := runOnCluster(context.WithoutCancel(ctx), record.JobIDs, "scancel", ids...)
		err = errors.Join(err, cancelErr)
	}
	return ids, err
}

// A jobRecord is the content of jobsFile: the last submission.
type jobRecord struct {
	User   int
	JobIDs []jobID `json:"Tickets"`
}

func (j *Job) listQueuedJobs(ctx context.Context) ([]string, error) {
	var record jobRecord
	text, err := os.ReadFile(j.Directory.getPath(jobsFile))
	if errors.Is(err, fs.ErrNotExist) || err == nil && json.Unmarshal(text, &record) != nil {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return listQueuedJobs(ctx, record.JobIDs, record.User)
}

// WaitForJobs returns when the sweep's jobs have left the queue and their shards are merged.
// If ctx ends, the jobs continue.
func (j *Job) WaitForJobs(ctx context.Context, merge experiment.Merge) error {
	const maxPollInterval, squeueTimeout = 30 * time.Second, 10 * time.Minute
	startTime := time.Now()
	for lastReplyTime := startTime; ; {
		switch queuedIDs, err := j.listQueuedJobs(ctx); {
		case err == nil && len(queuedIDs) == 0:
			return j.mergeRemainingShards(ctx, merge)
		case err == nil:
			lastReplyTime = time.Now()
		case time.Since(lastReplyTime) > squeueTimeout:
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(min(time.Second/4+time.Since(startTime)/20, maxPollInterval)):
		}
	}
}

// mergeRemainingShards does the work of a merge job that was canceled or timed out.
func (j *Job) mergeRemainingShards(ctx context.Context, merge experiment.Merge) error {
	unlock, err := j.lockDirectory()
	if err != nil {
		return err
	}
	defer unlock()
	if queuedIDs, err := j.listQueuedJobs(ctx); err != nil || len(queuedIDs) > 0 { // another command has submitted it again
		return err
	}
	_, err = j.Directory.MergeShards(ctx, merge)
	return err
}
