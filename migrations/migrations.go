// Package migrations holds the database schema as numbered scripts. A script is frozen once its
// format has been released.
package migrations

import _ "embed"

var (
	//go:embed 0001_record.sql
	format1 string
	//go:embed 0002_solver_neutral_record.sql
	format2 string
)

// Scripts holds the migrations. Scripts[n] upgrades a file from user_version n to n+1.
var Scripts = []string{format1, format2}
