package store

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/internal/suggest"
)

// A Status is the state of a sweep.
type Status string

// The statuses, as the sweeps view spells them.
const (
	Running     Status = "running"
	Finished    Status = "finished"
	Partial     Status = "partial" // only some of its cells were requested, as by a shard
	Interrupted Status = "interrupted"
	Failed      Status = "failed"
)

// A Kind is the origin of a sweep's runs.
type Kind string

// The kinds, as the sweeps view spells them. Only the size of a grid is known in advance.
const (
	KindGrid    Kind = "grid"
	KindTune    Kind = "tune"
	KindTracked Kind = "tracked" // observed in another program; its runs are never reused
)

// A Sweep is a set of runs.
type Sweep struct {
	ID          int64
	Kind        Kind   // KindGrid by default
	ParentID    int64  // the sweep from whose runs it derives; 0 for none
	Fingerprint []byte // identifies the sweep for resuming and merging
	Name        string
	Grid        string   // the text of the grid file
	GridPath    string   // as typed; empty for a grid from Go
	Overrides   []string // each KEY=VALUE given with -set
	Arguments   []string // of the sweep command that resumes it, without -db; optional
	Notes       []string
	Version     string
	Cells       int64 // the number of runs, whether stored or not
	Shards      int   // 0 if it was never sharded
	StartedAt   string
	FinishedAt  string
	Status      Status
	Killed      bool   // its process ended without setting a status; Status is then Interrupted
	Selector    string // selects it unambiguously in a command: its id, with "id:" if necessary

	firstRunID, firstRevisionID int64  // of the reserved ranges of run ids
	hostID                      string // of its last process
}

// Sweeps lists the sweeps, with the most recently executed last.
func (r *Reader) Sweeps(ctx context.Context) ([]Sweep, error) {
	sweeps, err := readSweeps(ctx, r.db, "sweep_rows")
	names := map[string]bool{}
	for _, s := range sweeps {
		names[s.Name] = true
	}
	for i := range sweeps {
		s := &sweeps[i]
		if s.Selector = strconv.FormatInt(s.ID, 10); names[s.Selector] {
			s.Selector = "id:" + s.Selector
		}
	}
	return sweeps, wrapSQLiteError(r.path, err)
}

func readSweeps(ctx context.Context, q querier, table string) (sweeps []Sweep, err error) {
	var s Sweep
	var pid, startTicks, heartbeat int64
	err = scanRows(ctx, q, `SELECT sweep_id, kind, coalesce(parent_sweep_id, 0), fingerprint, name, grid, grid_path,
		overrides, arguments, notes, version, cells, coalesce(shards, 0), started_at, coalesce(finished_at, ''), status, first_run,
		`+processColumnsSQL+` FROM `+table+` ORDER BY recency`, nil,
		[]any{&s.ID, &s.Kind, &s.ParentID, &s.Fingerprint, &s.Name, &s.Grid, &s.GridPath,
			(*stringList)(&s.Overrides), (*stringList)(&s.Arguments), (*stringList)(&s.Notes),
			&s.Version, &s.Cells, &s.Shards, &s.StartedAt, &s.FinishedAt, &s.Status, &s.firstRunID, &s.hostID, &pid, &startTicks, &heartbeat},
		func() error {
			if s.Killed = s.Status == Running && !isProcessAlive(s.hostID, pid, startTicks, heartbeat); s.Killed {
				s.Status = Interrupted
			}
			sweeps = append(sweeps, s)
			return nil
		})
	return sweeps, err
}

// ReadRace returns the history that Writer.SaveRace stored for a sweep, or "" for none.
func (r *Reader) ReadRace(ctx context.Context, sweepID int64) (race string, err error) {
	err = r.db.QueryRowContext(ctx, "SELECT coalesce(max(race), '') FROM sweep_rows WHERE sweep_id = ?", sweepID).Scan(&race)
	return race, wrapSQLiteError(r.path, err)
}

// FindSweep returns the sweep with an id, the latest with a name, or for "" the latest of all.
// A selector that is one sweep's id and another's name needs the prefix "id:" or "name:".
func (r *Reader) FindSweep(ctx context.Context, selector string) (Sweep, error) {
	matches, err := r.matchSweeps(ctx, selector)
	if err != nil {
		return Sweep{}, err
	}
	return matches[len(matches)-1], nil
}

// FindUniqueSweep is like FindSweep, but refuses a selector that matches several sweeps.
func (r *Reader) FindUniqueSweep(ctx context.Context, selector string) (Sweep, error) {
	if selector == "" {
		return Sweep{}, input.Errorf("the sweep's name is empty; `inspect sweeps` lists names and ids")
	}
	matches, err := r.matchSweeps(ctx, selector)
	if err != nil {
		return Sweep{}, err
	}
	if len(matches) == 1 {
		return matches[0], nil
	}
	var list strings.Builder
	for _, s := range matches {
		fmt.Fprintf(&list, "\n  %s  started %s, %s, grid of %d", s.Selector, s.StartedAt, s.Status, s.Cells)
	}
	return Sweep{}, input.Errorf("%d sweeps in %s are called %q; give the id of one:%s", len(matches), r.path, selector, &list)
}

// matchSweeps returns the sweeps that a selector matches, at least one, with the latest last.
func (r *Reader) matchSweeps(ctx context.Context, selector string) (matches []Sweep, err error) {
	sweeps, err := r.Sweeps(ctx)
	if err != nil {
		return nil, err
	}
	if len(sweeps) == 0 {
		return nil, input.Errorf("%w in %s; run `sweep -grid FILE` first", ErrEmpty, r.path)
	}
	name := strings.TrimPrefix(selector, "name:")
	id, isID := strings.CutPrefix(selector, "id:")
	index := slices.IndexFunc(sweeps, func(s Sweep) bool { return strconv.FormatInt(s.ID, 10) == id })
	var names []string
	for i, s := range sweeps {
		if selector == "" || s.Name == name && !(isID && index >= 0) && i != index {
			matches = append(matches, s)
		}
		if !slices.Contains(names, s.Name) {
			names = slices.Insert(names, 0, s.Name)
		}
	}
	if index >= 0 && matches != nil {
		return nil, input.Errorf("%q is ambiguous: it is the id of the sweep named %q, and the name of sweep %d; write id:%s or name:%[4]s",
			selector, sweeps[index].Name, matches[len(matches)-1].ID, selector)
	} else if index >= 0 {
		return sweeps[index : index+1], nil
	}
	if matches == nil {
		return nil, input.Errorf("%s has no sweep %q; %s", r.path, selector, suggest.FormatHint(selector, names))
	}
	return matches, nil
}
