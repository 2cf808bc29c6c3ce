// Package examples embeds the example programs that `sweep init` writes.
package examples

import "embed"

// Files holds the examples.
//
//go:embed */*.py */*.R */*.toml
var Files embed.FS
