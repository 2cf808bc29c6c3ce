// Package input marks errors caused by invalid usage or input, for which commands exit with code 2.
package input

import (
	"errors"
	"fmt"
)

type inputError struct{ error }

func (e inputError) Unwrap() error { return e.error }

// Errorf formats an error and marks it as bad usage or input.
func Errorf(format string, args ...any) error { return inputError{fmt.Errorf(format, args...)} }

// IsInputError reports whether err, or an error that it wraps, was created by Errorf.
func IsInputError(err error) bool {
	_, ok := errors.AsType[inputError](err)
	return ok
}
