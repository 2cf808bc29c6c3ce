package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/migrations"
)

// applicationID is "StSw". It distinguishes our files from those of other programs.
const applicationID = 0x53745377

var errForeignApplication = errors.New("another program's database, not stepsweep's")

// readFormat returns the format of a file, or 0 if it is empty. It refuses foreign and newer files.
func readFormat(ctx context.Context, q querier, path string) (int, error) {
	var id, format, objectCount int
	err := q.QueryRowContext(ctx, `SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
		FROM pragma_application_id, pragma_user_version`).Scan(&id, &format, &objectCount)
	switch {
	case err != nil:
		return 0, err
	case id == 0 && format == 0 && objectCount == 0:
		return 0, nil
	case id != applicationID || format < 1:
		return 0, input.Errorf("%s is %w; choose another file with -db", path, errForeignApplication)
	case format > len(migrations.Scripts):
		return 0, input.Errorf("%s has format %d, which is newer than this stepsweep supports (%d); upgrade stepsweep",
			path, format, len(migrations.Scripts))
	}
	return format, nil
}

// migrateFile upgrades a file to the current format. It must run inside a transaction.
func migrateFile(ctx context.Context, conn *sql.Conn, path string) error {
	format, err := readFormat(ctx, conn, path)
	if err != nil || format == len(migrations.Scripts) {
		return err
	}
	_, err = conn.ExecContext(ctx, fmt.Sprintf("%s\nPRAGMA application_id = %d; PRAGMA user_version = %d",
		strings.Join(migrations.Scripts[format:], "\n"), applicationID, len(migrations.Scripts)))
	return err
}

// stopReasonSQL is the migration's expression for the stop reason of a format 1 run.
var stopReasonSQL = regexp.MustCompile(`SET stop_reason = ([^;]+);`).FindStringSubmatch(migrations.Scripts[1])[1]

// format1Columns gives, for each table that format 2 changed, the select list that presents a
// format 1 table as the migration would leave it.
var format1Columns = map[string]string{
	"sweep_rows": `*, CAST('grid' AS TEXT) AS kind, CAST(NULL AS INTEGER) AS parent_sweep_id, '[]' AS arguments,
		NULL AS host, NULL AS pid, NULL AS start_ticks, NULL AS heartbeat_at, NULL AS race, NULL AS resumed_at, NULL AS resumed_run_count`,
	"members":      "*, CAST(NULL AS INTEGER) AS parent_run_id",
	"problem_rows": "*, folder AS directory, 0.0 AS precision_relative, 0.0 AS precision_absolute, '' AS code_revision",
	"settings": `*, CAST('builtin' AS TEXT) AS solver, CAST('1' AS TEXT) AS solver_version, CAST('{}' AS TEXT) AS options,
		CAST('none' AS TEXT) AS x_scale, CAST('none' AS TEXT) AS f_scale, CAST(1 AS INTEGER) AS safeguards, '' AS solver_definition`,
	"run_rows": `*, 0 AS revision, CAST(0 AS INTEGER) AS alpha_relative, CAST(` + stopReasonSQL + ` AS TEXT) AS stop_reason,
		CAST(NULL AS TEXT) AS suspect_variables, CAST(NULL AS REAL) AS remaining_decrease,
		CAST(NULL AS REAL) AS scaling_ratio, CAST(NULL AS TEXT) AS scaling_variables`,
	"step_rows": "*, place AS value_offset, NULL AS step_length",
}

// buildTableSQL returns a subquery that presents a table of a schema in the current format.
func buildTableSQL(schema, table string, format int) string {
	columns := "*"
	if format == 1 {
		columns = cmp.Or(format1Columns[table], columns)
	}
	return fmt.Sprintf("(SELECT %s FROM %s.%s)", columns, schema, table)
}

var sweepsViewPattern = regexp.MustCompile(`CREATE VIEW sweeps [^;]+;`)

// buildReaderViews returns a script of TEMP views, which shadow those of the file without modifying
// it. They present format 1 as the current format, and detect a killed sweep without delay.
func buildReaderViews(format int) string {
	script := migrations.Scripts[1][strings.Index(migrations.Scripts[1], "CREATE VIEW"):]
	if format == 1 {
		for table := range format1Columns {
			script += fmt.Sprintf("CREATE VIEW %s AS SELECT * FROM %s;\n", table, buildTableSQL("main", table, 1))
		}
	} else {
		script = sweepsViewPattern.FindString(script)
	}
	return strings.NewReplacer("CREATE VIEW", "CREATE TEMP VIEW", "heartbeat_at < strftime('%s', 'now') - 120", "NOT "+isAliveSQL).Replace(script)
}
