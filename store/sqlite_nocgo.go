//go:build !cgo

package store

import (
	"database/sql/driver"
	"errors"
)

func (connector) Open(string) (driver.Conn, error) {
	return nil, errors.New("this program was built without cgo, which SQLite needs; " +
		"install a C compiler (gcc or clang) and build it again with CGO_ENABLED=1")
}

func classifyError(error) errorKind { return otherError }
