package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/stepsweep/stepsweep/record"
)

// The completeness of a run. Only a completeRun is reused, and a run never replaces a more complete
// one in its own sweep.
const (
	failedRun = iota
	cappedRun
	completeRun
)

// buildCompletenessSQL returns the completeness of the row of run_rows with the given alias.
func buildCompletenessSQL(alias string) string {
	return fmt.Sprintf("CASE WHEN %s.outcome = 'error' THEN %d WHEN %[1]s.stop_reason = '%[3]s' THEN %d ELSE %d END",
		alias, failedRun, record.StopCapped, cappedRun, completeRun)
}

// buildIsSharedSQL returns whether a sweep other than sweepID contains the run with the given id.
func buildIsSharedSQL(runID string, sweepID int64) string {
	return fmt.Sprintf(`EXISTS (SELECT 1 FROM main.sweep_rows other CROSS JOIN main.members USING (sweep_id)
		WHERE other.sweep_id != %d AND members.run_id = %s)`, sweepID, runID)
}

// An existingRun is a stored revision of an entry's run. The zero value is no run.
type existingRun struct {
	id, revision, completeness int64
	depth                      record.Depth
	isShared                   bool
}

// A placement holds the identity of an entry and the stored runs with that identity.
type placement struct {
	startID, settingID, revision int64
	member, latest               existingRun // the revision in the sweep, and the highest revision
	isIDTaken                    bool        // one of them has the id that is reserved for the cell
}

// WriteRuns stores entries and their traces as runs of a sweep, in one transaction, and sets each
// Entry.RunID. Unless overwrite is true, a stored run that is complete and has sufficient depth is
// used instead of the entry. A run that another sweep contains is never modified.
func (w *Writer) WriteRuns(ctx context.Context, sweep *Sweep, entries []*Entry, overwrite bool) error {
	entries = slices.Clone(entries)
	slices.SortStableFunc(entries, func(a, b *Entry) int { return cmp.Compare(a.Cell, b.Cell) })
	return w.updateSweep(ctx, sweep, func(ctx context.Context) error {
		if err := w.growSweep(sweep, len(entries), func(i int) *int64 { return &entries[i].Cell }); err != nil {
			return err
		}
		placements, err := w.placeEntries(sweep, entries)
		if err != nil {
			return err
		}
		return w.insertRuns(ctx, sweep, entries, placements, overwrite && sweep.Kind != KindTracked)
	})
}

// placeEntries stores the problems, starts and settings of entries, and finds their existing runs.
func (w *Writer) placeEntries(sweep *Sweep, entries []*Entry) ([]placement, error) {
	problemIDs, err := w.internProblems(len(entries), func(i int) *record.Problem { return entries[i].spec.Start.Problem })
	if err != nil {
		return nil, err
	}
	startIDs, firstNewStart, err := w.internRows(startTable, &w.cache.starts, len(entries),
		func(i int) string { return entries[i].spec.Start.Key },
		func(i int) []any { return []any{problemIDs[i], formatPointJSON(entries[i].spec.Start.Point)} })
	if err != nil {
		return nil, err
	}
	settingIDs, firstNewSetting, err := w.internRows(settingTable, &w.cache.settings, len(entries),
		func(i int) string { return entries[i].spec.Setting.Key },
		func(i int) []any { return listSettingValues(entries[i].spec.Setting) })
	if err != nil {
		return nil, err
	}
	revisionTest := "revision >= column4"
	if sweep.Kind == KindTracked {
		revisionTest = "revision = column4"
	}
	placements := make([]placement, len(entries))
	lookup := newBulkStatement(w.conn, fmt.Sprintf("SELECT column1, r.run_id, revision, %s, depth, m.run_id NOT NULL, %s FROM (VALUES ",
		buildCompletenessSQL("r"), buildIsSharedSQL("r.run_id", sweep.ID)), 4,
		fmt.Sprintf(`) CROSS JOIN run_rows r ON start_id = column2 AND setting_id = column3 AND %s
		LEFT JOIN members m ON m.sweep_id = %d AND m.run_id = r.run_id`, revisionTest, sweep.ID))
	lookup.onRow = func(row []any) {
		p := &placements[toInt(row[0])]
		run := existingRun{row[1].(int64), row[2].(int64), row[3].(int64), record.Depth(toInt(row[4])), toInt(row[6]) == 1}
		p.isIDTaken = p.isIDTaken || run.id == sweep.firstRunID+entries[toInt(row[0])].Cell
		if toInt(row[5]) == 1 {
			p.member = run
		}
		if p.latest.id == 0 || run.revision > p.latest.revision {
			p.latest = run
		}
	}
	for i, entry := range entries {
		p := &placements[i]
		p.startID, p.settingID = startIDs[i], settingIDs[i]
		if sweep.Kind == KindTracked {
			p.revision = -1 - int64(xxh3.HashSeed(sweep.Fingerprint, uint64(entry.Cell))>>1)
		}
		if p.startID < firstNewStart && p.settingID < firstNewSetting {
			lookup.addValues(int64(i), p.startID, p.settingID, p.revision)
		}
	}
	return placements, lookup.flush()
}

// selectExistingRun returns the id of the stored run to use instead of entry, or 0 for none.
func (p *placement) selectExistingRun(entry *Entry, overwrite bool) int64 {
	for _, run := range [...]existingRun{p.member, p.latest} {
		if run.revision < 0 || !overwrite && run.completeness == completeRun && run.depth >= entry.trace.depth {
			return run.id
		}
	}
	if p.member.completeness > entry.completeness {
		if entry.completeness == failedRun {
			entry.rejectedError = new(entry.result.Message)
		}
		return p.member.id
	}
	return 0
}

func (w *Writer) insertRuns(ctx context.Context, sweep *Sweep, entries []*Entry, placements []placement, overwrite bool) error {
	traces, err := w.newTraceWriter(ctx)
	if err != nil {
		return err
	}
	nextRunID, err := w.queryInt("SELECT " + nextRunIDSQL)
	if err != nil {
		return err
	}
	columns := []string{"run_id", "start_id", "setting_id", "revision", "depth", "first_step", "first_block", "blocks", "seconds"}
	runs := newBulkInsert(w.conn, "run_rows", append(columns, listResultColumns()...)...)
	runs.setRow(append(slices.Repeat([]string{"?"}, len(columns)), w.encoder.listTerms(entries)...)...)
	members := w.newMemberInsert(sweep)
	written := make(map[[3]int64]int64, len(entries))
	var revisedIDs []int64
	for i, entry := range entries {
		p := &placements[i]
		identity := [3]int64{p.startID, p.settingID, p.revision}
		if entry.RunID = written[identity]; entry.RunID != 0 { // two random starts can be equal
			continue
		}
		if entry.RunID = p.selectExistingRun(entry, overwrite); entry.RunID == 0 {
			if err := w.assignRunID(sweep, entry, p, &nextRunID); err != nil {
				return err
			}
			location, err := traces.writeTrace(ctx, &entry.trace)
			if err != nil {
				return err
			}
			runs.addInts(entry.RunID, p.startID, p.settingID, p.revision, int64(entry.trace.depth))
			runs.addValues(nullIfZero(location.firstStep), nullIf(location.blockCount == 0, location.firstBlock), nullIfZero(location.blockCount))
			runs.addFloats(entry.Duration.Seconds())
			w.encoder.addValues(runs, entry)
		}
		written[identity] = entry.RunID
		members.addInts(entry.RunID, entry.Cell)
		members.addValues(nullIfZero(entry.ParentRunID))
		if p.member.id != 0 && p.member.id != entry.RunID {
			revisedIDs = append(revisedIDs, entry.RunID)
		}
	}
	if err := cmp.Or(traces.flush(), runs.flush(), members.flush(), w.extendOrdinals(traces.maxStepCount)); err != nil || revisedIDs == nil {
		return err
	}
	return w.removeOtherRevisions(sweep, "SELECT value FROM json_each(?)", formatJSON(revisedIDs))
}

// assignRunID sets the id and the revision of an entry that is to be inserted. If only this sweep
// contains the previous run, that is deleted and its id reused.
func (w *Writer) assignRunID(sweep *Sweep, entry *Entry, p *placement, nextRunID *int64) (err error) {
	replacesMember := p.member.id != 0 && !p.member.isShared
	if p.latest.id != 0 {
		if p.revision = p.latest.revision; !replacesMember || p.member != p.latest {
			p.revision++
		}
	}
	switch {
	case replacesMember:
		entry.RunID, w.hasReplacedRuns = p.member.id, true
		return w.exec("DELETE FROM run_rows WHERE run_id = ?", entry.RunID)
	case sweep.Kind != KindGrid:
		entry.RunID = *nextRunID
		*nextRunID++
	case !p.isIDTaken:
		entry.RunID = sweep.firstRunID + entry.Cell
	default:
		err = w.reserveRevisionIDs(sweep)
		entry.RunID = sweep.firstRevisionID + entry.Cell
	}
	return err
}
