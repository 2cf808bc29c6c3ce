package wire

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
)

// MaxDim is the largest supported vector length.
const MaxDim = 10_000_000

// ErrTooLarge marks a line or a binary vector that exceeds the limit of its Reader.
var ErrTooLarge = errors.New("message too large")

// A Reader splits a stream into messages, and skips lines that do not start with "{".
type Reader struct {
	// LastSkippedLine is the latest non-empty line that was not a message.
	LastSkippedLine []byte

	source     *bufio.Reader
	maxDim     int
	lineNumber int
}

// NewReader returns a Reader for vectors of up to maxDim elements, and lines of up to
// 1 MiB + 64*maxDim bytes. A maxDim of 0 means MaxDim.
func NewReader(source io.Reader, maxDim int) *Reader {
	return &Reader{source: bufio.NewReaderSize(source, 1<<16), maxDim: cmp.Or(maxDim, MaxDim)}
}

// ReadMessage returns the next message, which the caller owns, or io.EOF at the end of the stream.
func (r *Reader) ReadMessage() (Message, error) {
	for {
		line, err := r.readLine()
		if err != nil {
			return Message{LineNumber: r.lineNumber}, err
		}
		if bytes.HasPrefix(line, []byte("{")) {
			message := Message{Line: line, LineNumber: r.lineNumber}
			err := r.readVectors(&message)
			return message, err
		}
		if len(line) > 0 {
			r.LastSkippedLine = line
		}
	}
}

func (r *Reader) readLine() (line []byte, err error) {
	maxLength := 1<<20 + 64*r.maxDim
	r.lineNumber++
	for err = bufio.ErrBufferFull; err == bufio.ErrBufferFull; {
		var part []byte
		part, err = r.source.ReadSlice('\n')
		if line = append(line, part...); len(line) > maxLength {
			return nil, fmt.Errorf("%w: a line of more than %d bytes", ErrTooLarge, maxLength)
		}
	}
	if len(line) > 0 {
		err = nil // the next call reports it
	}
	return bytes.TrimRight(line, "\r\n"), err
}

func (r *Reader) readVectors(message *Message) (err error) {
	if !bytes.Contains(message.Line, []byte(`"float64le"`)) {
		return nil
	}
	var header struct {
		Lengths struct {
			X uint64 `json:"x"`
			G uint64 `json:"g"`
		} `json:"float64le"`
	}
	if json.Unmarshal(message.Line, &header) != nil && json.Unmarshal(quoteNonFinite(message.Line), &header) != nil {
		return errors.New(`invalid binary header; expected a member such as "float64le": {"g": 1000}`)
	}
	if message.x, err = r.readVector(header.Lengths.X); err == nil {
		message.g, err = r.readVector(header.Lengths.G)
	}
	return err
}

func (r *Reader) readVector(length uint64) (Vector, error) {
	if length == 0 {
		return nil, nil
	}
	if length > uint64(r.maxDim) {
		return nil, fmt.Errorf("%w: a binary vector of length %d, where the limit is %d", ErrTooLarge, length, r.maxDim)
	}
	vector := make(Vector, length)
	if _, err := io.ReadFull(r.source, vector.viewBytes()); err != nil {
		return nil, fmt.Errorf("a binary vector of length %d is truncated: %w", length, io.ErrUnexpectedEOF)
	}
	convertByteOrder(vector.viewBytes())
	return vector, nil
}
