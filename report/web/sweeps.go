package web

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stepsweep/stepsweep/analysis/race"
	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/internal/terminal"
	"github.com/stepsweep/stepsweep/store"
)

// A sweepSummary is a sweep with its progress, prepared for display.
type sweepSummary struct {
	store.Progress
	ID                     int64
	Name, Label, Overrides string
	Kind                   store.Kind
	Status                 string // store.Status, or "killed"
	StartedAt              string
	Time                   string // the time left or else, if that is unknown, the time elapsed
	BudgetPercent          int    // of a running tune; 0 if unknown
	ResumeCommand          string // empty if it is running or finished
	URL                    string
	Parent, Comparison     link
}

func (p *page) summarizeSweep(ctx context.Context, sweep store.Sweep) (*sweepSummary, error) {
	progress, err := p.DB.ReadProgress(ctx, sweep)
	s := &sweepSummary{
		Progress: progress, ID: sweep.ID, Kind: sweep.Kind, Status: string(sweep.Status),
		Name: p.cleanText(200, sweep.Name), Label: p.cleanText(300, sweep.FormatLabel()), Overrides: p.cleanText(2000, strings.Join(sweep.Overrides, " ")),
		StartedAt: fmt.Sprintf("%.16s UTC", strings.Replace(sweep.StartedAt, "T", " ", 1)),
		URL:       p.BuildLink("/", sweepParameter, "sweep", sweep.ID),
	}
	if sweep.Killed {
		s.Status = "killed"
	}
	if progress.TimeLeft > 0 {
		s.Time = fmt.Sprintf("about %v left", max(time.Second, progress.TimeLeft.Round(time.Second)))
	} else if progress.Elapsed >= time.Second {
		s.Time = fmt.Sprintf("%v so far", progress.Elapsed.Round(time.Second))
	}
	if sweep.Kind == store.KindTune && sweep.Status == store.Running {
		s.addBudgetUse(ctx, p.DB, sweep)
	}
	if command := sweep.GetResumeCommand(p.DB.Path()); sweep.Status != store.Running && sweep.Status != store.Finished && command != nil {
		s.ResumeCommand = p.cleanText(20000, terminal.QuoteCommand(command...))
	}
	if sweep.ParentID != 0 {
		s.Parent = link{Text: fmt.Sprint("sweep ", sweep.ParentID), URL: p.BuildLink("/", sweepParameter, "sweep", sweep.ParentID)}
	}
	if baseline := p.findRelatedSweep(sweep); baseline != nil {
		s.Comparison = link{Text: fmt.Sprint("Compare with sweep ", baseline.ID), URL: p.BuildLink("/compare", sweepParameter, "sweep", sweep.ID, "baseline", baseline.ID)}
	}
	return s, err
}

// addBudgetUse adds the progress of a tune that has a budget. It may stop before the budget ends.
func (s *sweepSummary) addBudgetUse(ctx context.Context, db *store.Reader, sweep store.Sweep) {
	r, err := race.ReadRace(ctx, db, sweep.ID)
	if err != nil || r.BudgetFraction < 0.01 { // a new tune has no race yet
		return
	}
	fraction := min(r.BudgetFraction, 1)
	s.BudgetPercent = int(100 * fraction)
	// Elapsed covers only the current attempt, so it gives no pace for a tune that was resumed.
	if startTime, err := time.Parse(time.RFC3339, sweep.StartedAt); err == nil && time.Since(startTime)-s.Elapsed < 5*time.Second {
		s.Time = fmt.Sprintf("up to %v left", max(time.Second, time.Duration(float64(s.Elapsed)*(1-fraction)/fraction).Round(time.Second)))
	}
}

// findRelatedSweep returns the parent of a sweep, or else the latest earlier sweep of its name, or nil.
func (p *page) findRelatedSweep(sweep store.Sweep) (related *store.Sweep) {
	for i, other := range p.Sweeps {
		if other.ID == sweep.ParentID {
			return &p.Sweeps[i]
		} else if other.ID < sweep.ID && other.Name == sweep.Name {
			related = &p.Sweeps[i]
		}
	}
	return related
}

// loadHeader titles the page with its sweep.
func (p *page) loadHeader(ctx context.Context) (err error) {
	if p.Title = "All sweeps"; p.Sweep != nil {
		p.Header, err = p.summarizeSweep(ctx, *p.Sweep)
		p.Title = p.Header.Name
	}
	return err
}

// findSweep resolves the value of a URL parameter, in which a number is always an id.
func (r *request) findSweep(ctx context.Context, selector string) (*store.Sweep, error) {
	if _, err := strconv.ParseInt(selector, 10, 64); err == nil {
		selector = "id:" + selector
	}
	sweep, err := r.DB.FindSweep(ctx, selector)
	if input.IsInputError(err) {
		return nil, notFoundError{err}
	}
	return &sweep, err
}

// selectSweep sets the sweep of the page, and a selection of all its runs.
func (r *request) selectSweep(ctx context.Context) (err error) {
	if selector := cmp.Or(r.Query.Get("sweep"), r.server.Sweep); selector != "all" {
		if r.Sweep, err = r.findSweep(ctx, selector); err != nil {
			return err
		}
		r.Selection.Sweep = r.Sweep.ID
	}
	if r.dataRevision, err = r.readDataRevision(ctx, r.Sweep); err != nil {
		return err
	}
	r.Selection, err = r.Band.ApplyTo(ctx, r.DB, r.Selection)
	return err
}

// readDataRevision returns a text that changes when the runs of a sweep do. Any write to the file
// may affect the latest sweep, or all sweeps (nil). An earlier one stays cached during later sweeps.
func (r *request) readDataRevision(ctx context.Context, sweep *store.Sweep) (string, error) {
	if sweep == nil || sweep.ID == r.Sweeps[len(r.Sweeps)-1].ID {
		return r.Revision, nil
	}
	runCount, err := r.DB.CountRuns(ctx, store.Selection{Sweep: sweep.ID})
	return hashText(fmt.Sprint(*sweep, runCount)), err
}

func (r *request) loadSweepList(ctx context.Context) error {
	var summaries []*sweepSummary
	for _, sweep := range slices.Backward(r.Sweeps) {
		summary, err := r.summarizeSweep(ctx, sweep)
		if err != nil {
			return err
		}
		summaries = append(summaries, summary)
	}
	r.Template, r.Title, r.Body = "sweeps", "Sweeps", summaries
	return nil
}

// An option is an entry of a select element.
type option struct {
	Value, Text string
	IsSelected  bool
}

// ListSweepOptions lists the sweeps, latest first.
func (p *page) ListSweepOptions(selected *store.Sweep) (options []option) {
	for _, sweep := range slices.Backward(p.Sweeps) {
		label := p.cleanText(120, sweep.FormatLabel())
		if sweep.Kind != store.KindGrid {
			label += " · " + string(sweep.Kind)
		}
		options = append(options, option{fmt.Sprint(sweep.ID), label, selected != nil && selected.ID == sweep.ID})
	}
	return options
}
