package store

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// A Progress describes how far a sweep has come.
type Progress struct {
	RunCount     int64
	PlannedCount int64         // 0 if unknown
	Elapsed      time.Duration // since it was last started or resumed; 0 unless it is running
	TimeLeft     time.Duration // at the mean rate during Elapsed; 0 if unknown
}

// ReadProgress returns the progress of a sweep.
func (r *Reader) ReadProgress(ctx context.Context, sweep Sweep) (p Progress, err error) {
	var seconds float64
	var initialCount int64
	err = r.db.QueryRowContext(ctx, `SELECT (SELECT count(*) FROM members WHERE sweep_id = ?1),
		coalesce(max(unixepoch('subsec') - resumed_at), 0), coalesce(max(resumed_run_count), 0)
		FROM sweep_rows WHERE sweep_id = ?1`, sweep.ID).Scan(&p.RunCount, &seconds, &initialCount)
	if sweep.Kind == KindGrid {
		p.PlannedCount = sweep.Cells
	}
	if sweep.Status == Running {
		p.Elapsed = time.Duration(max(seconds, 0) * float64(time.Second))
		if newCount := p.RunCount - initialCount; newCount > 0 && p.PlannedCount > 0 && sweep.Shards <= 1 {
			p.TimeLeft = time.Duration(min(float64(p.Elapsed)*float64(p.PlannedCount-p.RunCount)/float64(newCount), 1<<62))
		}
	}
	return p, wrapSQLiteError(r.path, err)
}

// GetResumeCommand returns the command that continues the sweep in the database at path, from the
// directory in which it was started. It returns nil if there is none.
func (s Sweep) GetResumeCommand(path string) []string {
	arguments := slices.Clone(s.Arguments)
	if len(arguments) == 0 {
		if s.Kind != KindGrid || s.GridPath == "" || s.ParentID != 0 {
			return nil
		}
		arguments = []string{"-grid", s.GridPath}
		for _, override := range s.Overrides {
			arguments = append(arguments, "-set", override)
		}
	}
	end := slices.Index(arguments, "--") // the rest is for another program
	if end < 0 {
		end = len(arguments)
	}
	if i := slices.Index(arguments[:max(end-1, 0)], "-from"); i >= 0 { // a merge or a deletion invalidates the stored id
		if s.ParentID == 0 {
			return nil
		}
		arguments[i+1] = fmt.Sprint("id:", s.ParentID)
	}
	return slices.Concat([]string{"sweep"}, arguments[:end], []string{"-db", path}, arguments[end:])
}
