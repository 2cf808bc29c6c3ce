// Package dataset reads users' data files: tables as spreadsheets save them, lists of
// points, and LIBSVM data.
package dataset

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxBytes     = 2_000_000_000
	maxLineBytes = 32_000_000
	bufferSize   = 1 << 16
)

const encodingRemedy = `the file is not UTF-8; save it as UTF-8 (in Excel, as "CSV UTF-8")`

var errTooLarge = fmt.Errorf("the file is over the limit of %d GB; use a part of it", maxBytes/1_000_000_000)

// ReadText returns a file of up to 2 GB as UTF-8. A byte-order mark selects UTF-8 or UTF-16,
// and is dropped.
func ReadText(path string) ([]byte, error) {
	return readFile(path, func(text io.Reader, _ int64) ([]byte, error) { return io.ReadAll(text) })
}

// readFile passes a file's text and its size on disk to parse, and prefixes any error with path.
func readFile[T any](path string, parse func(text io.Reader, size int64) (T, error)) (result T, err error) {
	defer func() {
		if pathError, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathError.Err
		}
		if err != nil {
			err = fmt.Errorf("%s: %w", path, err)
		}
	}()
	info, err := os.Stat(path)
	if err != nil {
		return result, err
	}
	if info.Size() > maxBytes {
		return result, errTooLarge
	}
	file, err := OpenFile(path)
	if err != nil {
		return result, err
	}
	defer file.Close()
	return parse(decodeText(file), info.Size())
}

func decodeText(source io.Reader) io.Reader {
	return &textValidator{source: transform.NewReader(bufio.NewReaderSize(source, bufferSize), unicode.BOMOverride(transform.Nop))}
}

// A textValidator fails on a NUL byte, and after maxBytes.
type textValidator struct {
	source    io.Reader
	byteCount int64
}

func (g *textValidator) Read(p []byte) (int, error) {
	n, err := g.source.Read(p)
	if bytes.IndexByte(p[:n], 0) >= 0 {
		return 0, errors.New("this is not a text file; save it as UTF-8 text, or give it the extension of its format (.xlsx, .gz, .bz2 or .xz)")
	}
	if g.byteCount += int64(n); g.byteCount > maxBytes {
		return 0, errTooLarge
	}
	return n, err
}

// normalizeLines buffers text, with every line ending in LF.
func normalizeLines(text io.Reader) *bufio.Reader {
	return bufio.NewReaderSize(&lineNormalizer{source: text}, bufferSize)
}

// lineNormalizer turns CRLF and CR into LF, and fails on a line that is too long.
type lineNormalizer struct {
	source  io.Reader
	afterCR bool
	length  int // of the unfinished line
}

func (l *lineNormalizer) Read(p []byte) (int, error) {
	n, err := l.source.Read(p)
	kept := p[:0]
	for rest := p[:n]; len(rest) > 0; {
		if l.afterCR {
			rest = bytes.TrimPrefix(rest, []byte("\n"))
		}
		var line []byte
		line, rest, l.afterCR = bytes.Cut(rest, []byte("\r"))
		if kept = append(kept, line...); l.afterCR {
			kept = append(kept, '\n')
		}
	}
	if end := bytes.LastIndexByte(kept, '\n'); end >= 0 {
		l.length = len(kept) - end - 1
	} else if l.length += len(kept); l.length > maxLineBytes {
		return 0, fmt.Errorf("a line is over the limit of %d MB; expected one row on each line", maxLineBytes/1_000_000)
	}
	return len(kept), err
}
