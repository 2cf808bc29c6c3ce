package scoring

import (
	"context"
	"slices"

	"github.com/stepsweep/stepsweep/analysis/internal/collection"
	"github.com/stepsweep/stepsweep/store"
)

// ReadSettings loads the settings of the runs. In each chunk of ids it scans only the columns that
// vary there, so that a million settings take well under a second.
func (s *RunSet) ReadSettings(ctx context.Context, db *store.Reader) (Axes, error) {
	keys, ids := store.ListSettingKeys(), s.SettingIDs.IDs
	if len(ids) == 0 {
		return nil, nil
	}
	axes, values := make(Axes, len(keys)), make([]collection.Indexer[any], len(keys))
	for i, key := range keys {
		axes[i] = &Axis{Key: key}
	}
	err := store.ReadRangeInChunks(ctx, slices.Min(ids), slices.Max(ids), func(ctx context.Context, low, high int64) (func(), error) {
		settings := s.SettingIDs.listRange(low, high)
		// The driver pays for a cancellable context on every row, and a chunk is short.
		chunk, err := s.readSettingChunk(context.WithoutCancel(ctx), db, keys, settings)
		return func() {
			for i, axis := range chunk {
				axes[i].mergeChunk(axis, settings, &values[i], len(ids))
			}
		}, err
	})
	return axes, err
}

// mergeChunk copies the values of settings from chunk, whose codes are its own.
func (a *Axis) mergeChunk(chunk *Axis, settings []int32, values *collection.Indexer[any], settingCount int) {
	codes := make([]int32, len(chunk.Values))
	for i, value := range chunk.Values {
		codes[i] = values.GetIndex(value)
	}
	if a.Values = values.Keys; !a.Varies() {
		return
	}
	if a.codes == nil {
		a.codes = make([]int32, settingCount)
	}
	for i, setting := range settings {
		a.codes[setting] = codes[chunk.GetCode(int32(i))]
	}
}

// readSettingChunk loads settings, which must be in ascending order of id.
func (s *RunSet) readSettingChunk(ctx context.Context, db *store.Reader, keys []string, settings []int32) (chunk Axes, err error) {
	if len(settings) == 0 {
		return nil, nil
	}
	ids := s.SettingIDs.IDs
	firstID, lastID := ids[settings[0]], ids[settings[len(settings)-1]]
	firstValues, varyingIndexes, err := db.FindVaryingKeys(ctx, keys, firstID, lastID)
	for i, value := range firstValues {
		chunk = append(chunk, &Axis{Key: keys[i], Values: []any{value}})
	}
	if err != nil || len(varyingIndexes) == 0 {
		return chunk, err
	}
	var varying Axes
	for _, i := range varyingIndexes {
		chunk[i].codes, varying = make([]int32, len(settings)), append(varying, chunk[i])
	}
	values, next := make([]collection.Indexer[any], len(varying)), 0
	for row, err := range db.ScanSettings(ctx, varying.ListKeys(), firstID, lastID) {
		if err != nil {
			return nil, err
		}
		if store.ToInt64(row[0]) == ids[settings[next]] {
			for i, axis := range varying {
				axis.codes[next] = values[i].GetIndex(row[1+i])
				axis.Values = values[i].Keys
			}
			next++
		}
	}
	return chunk, nil
}
