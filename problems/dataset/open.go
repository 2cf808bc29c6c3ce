package dataset

import (
	"bufio"
	"compress/bzip2"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/ulikunitz/xz"
)

// decoders convert a file to text, by its extension.
var decoders = map[string]func(io.Reader) (io.Reader, error){
	".gz":   func(source io.Reader) (io.Reader, error) { return gzip.NewReader(source) },
	".bz2":  func(source io.Reader) (io.Reader, error) { return bzip2.NewReader(source), nil },
	".xz":   func(source io.Reader) (io.Reader, error) { return xz.NewReader(source) },
	".xlsx": convertWorkbook,
	".xlsm": convertWorkbook,
}

// GetStem returns the base name of a data file without its extension and any compression suffix.
func GetStem(path string) string {
	name := filepath.Base(path)
	extension := filepath.Ext(name)
	if name = strings.TrimSuffix(name, extension); decoders[strings.ToLower(extension)] != nil && !strings.HasPrefix(strings.ToLower(extension), ".xls") {
		name = strings.TrimSuffix(name, filepath.Ext(name))
	}
	return name
}

// OpenFile opens a data file. By its extension, it decompresses .gz, .bz2 and .xz, and converts the
// first sheet of numbers in an .xlsx workbook to CSV.
func OpenFile(path string) (io.ReadCloser, error) {
	file, err := os.Open(path)
	extension := strings.ToLower(filepath.Ext(path))
	if err != nil {
		return nil, err
	} else if decoders[extension] == nil {
		return file, nil
	}
	decoded := &decodedFile{file: file, extension: extension}
	if decoded.text, err = decoders[extension](bufio.NewReaderSize(file, bufferSize)); err != nil {
		file.Close()
		return nil, &os.PathError{Op: "open", Path: path, Err: decoded.wrapError(err)}
	}
	return decoded, nil
}

type decodedFile struct {
	file      *os.File
	text      io.Reader
	extension string
}

func (d *decodedFile) Read(p []byte) (int, error) {
	n, err := d.text.Read(p)
	if err != nil && err != io.EOF {
		err = d.wrapError(err)
	}
	return n, err
}

func (d *decodedFile) Close() error { return d.file.Close() }

func (d *decodedFile) wrapError(err error) error {
	return fmt.Errorf("not a valid %s file (%v); if it is truncated, copy it again, or else correct its extension", d.extension, err)
}
