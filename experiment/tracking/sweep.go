package tracking

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"strings"

	"github.com/stepsweep/stepsweep/backend/external"
	"github.com/stepsweep/stepsweep/internal/redact"
	"github.com/stepsweep/stepsweep/internal/version"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/store"
)

// maxTextBytes limits the length of a stored name or message.
const maxTextBytes = 4000

// A Destination says where runs are stored.
type Destination struct {
	DB   string
	Name string       // of the sweep
	Note func(string) // receives notes for the user; called by one goroutine at a time
}

// A Summary describes what was stored.
type Summary struct {
	Sweep    store.Sweep // its ID is 0 if there was no run
	RunCount int64
}

// A sweepWriter stores observed runs as one sweep. It creates the database and the sweep on first use.
type sweepWriter struct {
	Summary
	destination Destination
	catalog     *catalog
	writer      *store.Writer
}

func newSweepWriter(destination Destination, fingerprint []byte, tracked *script) *sweepWriter {
	name := maskText(destination.Name)
	sweep := store.Sweep{Kind: store.KindTracked, Fingerprint: fingerprint, Name: name, Version: version.String()}
	return &sweepWriter{Sweep: sweep, destination: destination, catalog: newCatalog(name, tracked)}
}

func (s *sweepWriter) openDatabase(ctx context.Context) (err error) {
	if s.writer == nil {
		s.writer, err = store.Create(ctx, s.destination.DB, store.WriterOptions{OnLockWait: func() {
			s.destination.Note("waiting for another process to release its lock on " + s.destination.DB)
		}})
	}
	return err
}

// writeRuns stores runs in one transaction.
func (s *sweepWriter) writeRuns(ctx context.Context, runs []*observedRun) error {
	err := s.openDatabase(ctx)
	if err == nil && s.Sweep.ID == 0 {
		if err = s.writer.BeginSweep(ctx, &s.Sweep, nil, nil); err == nil {
			err = s.writer.SetStatus(ctx, &s.Sweep, store.Running)
		}
	}
	if err != nil {
		return err
	}
	var secretArgs []string
	if s.catalog.script != nil {
		secretArgs = s.catalog.script.args
	}
	recorder, entries := s.writer.NewRunRecorder(), make([]*store.Entry, len(runs))
	for i, run := range runs {
		spec := record.RunSpec{Start: s.catalog.findStart(run), Setting: run.setting, Depth: record.DepthTrials}
		sink := recorder.BeginRun(spec)
		for j := range run.steps {
			sink.RecordStep(&run.steps[j])
		}
		run.result.Message = maskText(run.result.Message, secretArgs...)
		if entries[i], err = recorder.EndRun(s.RunCount+int64(i), spec, &run.result); err != nil {
			return err
		}
		entries[i].Duration = run.duration
	}
	if err = s.writer.WriteRuns(ctx, &s.Sweep, entries, false); err == nil {
		s.RunCount += int64(len(runs))
	}
	return err
}

// close sets the status of the sweep, if there is one, and closes the database.
func (s *sweepWriter) close(ctx context.Context, status store.Status) (err error) {
	if s.writer == nil {
		return nil
	}
	if s.Sweep.ID != 0 {
		err = s.writer.SetStatus(ctx, &s.Sweep, status)
	}
	if closeErr := s.writer.Close(); !errors.Is(closeErr, store.ErrInUse) {
		err = cmp.Or(err, closeErr)
	}
	return err
}

// maskText returns text without secrets, and shortened to maxTextBytes.
func maskText(text string, args ...string) string {
	text = redact.MaskText(text, args...)
	return strings.ToValidUTF8(text[:min(len(text), maxTextBytes)], "")
}

// maskOptions returns options without secrets.
func maskOptions(options map[string]any) map[string]any {
	masked := map[string]any{}
	_ = json.Unmarshal([]byte(redact.MaskText(external.EncodeOptions(options))), &masked) // masking keeps JSON valid
	return masked
}
