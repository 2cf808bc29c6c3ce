package disk

import (
	"cmp"
	"io"
	"io/fs"
	"os"
)

// CopyFile copies source to destination, which is created with mode or truncated.
func CopyFile(source, destination string, mode fs.FileMode) error {
	input, err := os.Open(source)
	if err != nil {
		return err
	}
	defer input.Close()
	output, err := os.OpenFile(destination, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(output, input)
	return cmp.Or(err, output.Close())
}
