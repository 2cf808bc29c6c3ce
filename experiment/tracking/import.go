package tracking

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/stepsweep/stepsweep/backend/protocol"
	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/problems/wire"
	"github.com/stepsweep/stepsweep/store"
)

const (
	// sniffBytes is the prefix of an input in which a line that starts with "{" marks it as a log.
	sniffBytes = 1 << 20
	// batchRunCount is the number of imported runs in one transaction.
	batchRunCount = 10_000
	// contentDigestBytes is the prefix of an imported sweep's fingerprint that identifies its content.
	contentDigestBytes = 24
)

// Import stores the runs of a log of events or a table of trials as one sweep. name identifies the
// source in errors. Invalid input stores nothing. isNew is false if the same content was stored before.
func Import(ctx context.Context, destination Destination, name string, source io.Reader) (summary Summary, isNew bool, err error) {
	digest := sha256.New()
	runs, notes, err := parseRuns(name, io.TeeReader(source, digest))
	if err != nil {
		return summary, false, input.Errorf("%s", maskText(err.Error()))
	}
	for _, note := range notes {
		destination.Note(note)
	}
	// The name is part of each problem's key, so sweeps that differ in it must not be merged.
	contentDigest, nameDigest := digest.Sum(nil)[:contentDigestBytes], sha256.Sum256([]byte(destination.Name))
	sweep := newSweepWriter(destination, slices.Concat(contentDigest, nameDigest[contentDigestBytes:]), nil)
	sweep.Sweep.Notes = notes
	if stored, ok := findFinishedSweep(ctx, destination.DB, contentDigest); ok {
		return Summary{stored, int64(len(runs))}, false, nil
	}
	ctx = context.WithoutCancel(ctx) // Ctrl-C may be what ended a piped program, whose runs are kept
	status := store.Finished
	for batch := range slices.Chunk(runs, batchRunCount) {
		if err = sweep.writeRuns(ctx, batch); err != nil {
			status = store.Failed
			break
		}
	}
	err = cmp.Or(err, sweep.close(ctx, status))
	return sweep.Summary, true, err
}

// findFinishedSweep ignores errors, which writing to the database then reports.
func findFinishedSweep(ctx context.Context, path string, contentDigest []byte) (store.Sweep, bool) {
	db, err := store.Open(ctx, path)
	if err != nil {
		return store.Sweep{}, false
	}
	defer db.Close()
	sweeps, _ := db.Sweeps(ctx)
	for _, sweep := range sweeps {
		if bytes.HasPrefix(sweep.Fingerprint, contentDigest) && sweep.Status == store.Finished {
			return sweep, true
		}
	}
	return store.Sweep{}, false
}

func parseRuns(name string, source io.Reader) (runs []*observedRun, notes []string, err error) {
	text := bufio.NewReaderSize(transform.NewReader(source, unicode.BOMOverride(transform.Nop)), sniffBytes)
	prefix, err := text.Peek(sniffBytes)
	switch {
	case err != nil && err != io.EOF:
		return nil, nil, fmt.Errorf("%s: %w", name, err)
	case bytes.HasPrefix(prefix, []byte("{")) || bytes.Contains(prefix, []byte("\n{")):
		runs, err = parseLog(name, text)
		return runs, nil, err
	case bytes.HasPrefix(bytes.TrimLeft(prefix, "[ \t\r\n"), []byte("{")):
		return nil, nil, fmt.Errorf(`%s:1: a log has one JSON object on each line, with "{" in the first column and no enclosing array`, name)
	}
	return parseTable(name, text)
}

func parseLog(name string, source io.Reader) (runs []*observedRun, err error) {
	parser := eventParser{emit: func(run *observedRun) { runs = append(runs, run) }}
	reader := wire.NewReader(source, 0)
	for {
		message, err := reader.ReadMessage()
		if errors.Is(err, io.EOF) {
			parser.endRun(new(protocol.Event))
			return runs, nil
		}
		if err == nil {
			_, err = parser.addMessage(message)
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: invalid event: %w", name, message.LineNumber, err)
		}
	}
}
