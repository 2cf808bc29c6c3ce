package store

import (
	"cmp"

	"github.com/zeebo/xxh3"

	"github.com/stepsweep/stepsweep/record"
)

// An idCache maps keys to the ids of stored rows, to avoid lookups and duplicate traces.
type idCache struct {
	problems, starts, settings boundedMap[string, int64]
	shapes                     boundedMap[xxh3.Uint128, int64]
	traces                     boundedMap[xxh3.Uint128, traceLocation]
}

// A boundedMap is cleared when it is full.
type boundedMap[K comparable, V any] map[K]V

func (m *boundedMap[K, V]) setValue(key K, value V) {
	const capacity = 1 << 15
	if *m == nil {
		*m = boundedMap[K, V]{}
	} else if len(*m) >= capacity {
		clear(*m)
	}
	(*m)[key] = value
}

// A keyedTable has an integer id, a unique key and the listed columns.
type keyedTable struct {
	name    string
	columns []string
}

var (
	problemTable = keyedTable{"problem_rows", []string{
		"problem", "dim", "l2", "standardize", "condition", "constants", "f_min", "differenced", "definition", "directory",
		"precision_relative", "precision_absolute", "code_revision"}}
	startTable   = keyedTable{"starts", []string{"problem_id", "initial_point"}}
	settingTable = keyedTable{"settings", append(record.ParameterKeys[:], "solver", "solver_version", "options", "solver_definition")}
)

func listProblemValues(p *record.Problem) []any {
	return []any{p.Name, int64(p.Dim), nullIfNil(p.L2), nullIfNil(p.Standardize), nullIfNil(p.Condition), nullIfNil(p.Constants),
		nullIfNil(p.Minimum), p.Differenced, nullIfNil(p.Definition), p.Directory, p.Precision.Relative, p.Precision.Absolute, p.Revision}
}

func listSettingValues(s *record.Setting) []any {
	values := make([]any, record.ParameterCount, len(settingTable.columns))
	for id := range record.ParameterCount {
		switch value, isSet := s.GetValue(id); {
		case !isSet:
		case value.Word == "":
			values[id] = value.Number
		case id == record.ParameterSafeguards:
			values[id] = value.Word == "true"
		default:
			values[id] = value.Word
		}
	}
	return append(values, s.Solver, s.SolverVersion, cmp.Or(s.Options, "{}"), s.SolverDefinition)
}

// internRows returns the ids of count rows, and inserts those whose keys the table lacks. The
// inserted rows have the ids from firstNewID on.
func (w *Writer) internRows(table keyedTable, cache *boundedMap[string, int64],
	count int, getKey func(int) string, listValues func(int) []any) (ids []int64, firstNewID int64, err error) {
	ids = make([]int64, count)
	firstIndexByKey := map[string]int{}
	lookup := newBulkStatement(w.conn, "SELECT column1, t.rowid FROM (VALUES ", 2, ") CROSS JOIN "+table.name+" t ON key = column2")
	lookup.onRow = func(row []any) { ids[toInt(row[0])] = row[1].(int64) }
	for i := range ids {
		key := getKey(i)
		if ids[i] = (*cache)[key]; ids[i] != 0 {
			continue
		}
		if _, isListed := firstIndexByKey[key]; !isListed {
			firstIndexByKey[key] = i
			lookup.addValues(int64(i), []byte(key))
		}
	}
	firstNewID, err = w.queryInt("SELECT " + buildNextIDSQL(table.name))
	if err := cmp.Or(err, lookup.flush()); err != nil {
		return nil, 0, err
	}
	insert := newBulkInsert(w.conn, table.name, append([]string{"key"}, table.columns...)...)
	nextID := firstNewID
	for i := range ids {
		key := getKey(i)
		first, isListed := firstIndexByKey[key]
		if !isListed {
			continue
		}
		if ids[first] == 0 {
			ids[first] = nextID
			nextID++
			insert.addValues([]byte(key))
			insert.addValues(listValues(i)...)
		}
		if ids[i] = ids[first]; i == first {
			cache.setValue(key, ids[i])
		}
	}
	return ids, firstNewID, insert.flush()
}

func (w *Writer) internProblems(count int, getProblem func(int) *record.Problem) ([]int64, error) {
	ids, _, err := w.internRows(problemTable, &w.cache.problems, count,
		func(i int) string { return getProblem(i).Key }, func(i int) []any { return listProblemValues(getProblem(i)) })
	return ids, err
}

// buildNextIDSQL returns the rowid that SQLite assigns to the next row of a table.
func buildNextIDSQL(table string) string {
	return "(SELECT coalesce(max(rowid), 0) + 1 FROM main." + table + ")"
}
