package tracking

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stepsweep/stepsweep/backend/protocol"
	"github.com/stepsweep/stepsweep/problems/wire"
	"github.com/stepsweep/stepsweep/python"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/store"
)

const (
	// drainTimeout is how long a connection may stay silent once the tracked program has exited.
	drainTimeout = time.Second
	// commitInterval is the shortest time between two transactions that no client waits for.
	commitInterval = 200 * time.Millisecond
)

// A Server receives runs from Python processes on the loopback interface, one connection a run.
// A client sends the server's random token and then events. Each start and end is acknowledged.
type Server struct {
	// Environment holds the variables under which a Python process sends its solver calls here.
	Environment []string

	listener        net.Listener
	token           string
	isSynchronous   bool // an end is acknowledged only after its commit
	isDraining      atomic.Bool
	connectionCount atomic.Int64
	handlers        sync.WaitGroup
	connections     sync.Map // of *net.TCPConn

	queueMutex sync.Mutex
	queue      []*observedRun

	writeMutex sync.Mutex // guards the fields below
	sweep      *sweepWriter
	writeErr   error // the first; later runs are then discarded
}

// StartServer starts a Server for a notebook or program that sweep did not start. Each run is
// committed before its end is acknowledged, so that the client can query it.
func StartServer(ctx context.Context, destination Destination) (*Server, error) {
	sweep := newSweepWriter(destination, []byte(rand.Text()), nil)
	if err := sweep.openDatabase(ctx); err != nil {
		return nil, err
	}
	return startServer(sweep, true)
}

func startServer(sweep *sweepWriter, isSynchronous bool) (*Server, error) {
	pathVariable, err := python.GetPathVariable()
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	s := &Server{listener: listener, token: rand.Text(), isSynchronous: isSynchronous, sweep: sweep}
	s.Environment = []string{pathVariable, fmt.Sprintf("STEPSWEEP_ADDRESS=%d:%s", listener.Addr().(*net.TCPAddr).Port, s.token)}
	if executable, err := os.Executable(); err == nil {
		s.Environment = append(s.Environment, "STEPSWEEP_EXECUTABLE="+executable)
	}
	s.handlers.Go(s.acceptConnections)
	return s, nil
}

func (s *Server) acceptConnections() {
	for {
		connection, err := s.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil { // as when no file descriptor is free
			time.Sleep(10 * time.Millisecond)
			continue
		}
		s.connections.Store(connection, nil)
		s.handlers.Go(func() {
			defer s.connections.Delete(connection)
			defer connection.Close()
			s.serveConnection(connection)
		})
	}
}

// A drainingReader reads from a connection, with a timeout once the server is draining.
type drainingReader struct {
	net.Conn
	server *Server
}

func (r drainingReader) Read(buffer []byte) (int, error) {
	if r.server.isDraining.Load() {
		_ = r.SetReadDeadline(time.Now().Add(drainTimeout)) // a closed connection fails in Read
	}
	return r.Conn.Read(buffer)
}

func (s *Server) serveConnection(connection net.Conn) {
	source, token := drainingReader{connection, s}, make([]byte, len(s.token))
	if _, err := io.ReadFull(source, token); err != nil || subtle.ConstantTimeCompare(token, []byte(s.token)) != 1 {
		return
	}
	sequence := s.connectionCount.Add(1)
	parser := eventParser{emit: func(run *observedRun) {
		run.sequence = sequence
		s.enqueueRun(run)
	}}
	interruption := "the program ended during the run"
	defer func() {
		parser.endRun(&protocol.Event{Outcome: protocol.Text(record.Error), Message: protocol.Text(interruption)})
	}()
	messages := make(chan wire.Message, 2) // so that the client can send while inference runs
	var readErr error
	go func() {
		defer close(messages)
		for reader := wire.NewReader(source, 0); readErr == nil; {
			var message wire.Message
			if message, readErr = reader.ReadMessage(); readErr == nil {
				messages <- message
			}
		}
	}()
	var eventErr error
	for message := range messages {
		if eventErr != nil {
			continue // the client reads the error when the run ends
		}
		switch event, err := parser.addMessage(message); {
		case err != nil:
			eventErr = fmt.Errorf("recording stopped at an invalid event: %w", err)
			interruption = eventErr.Error()
			acknowledge(connection, eventErr)
		case event.Kind == protocol.EventStart:
			acknowledge(connection, nil)
		case event.Kind == protocol.EventEnd:
			if s.isSynchronous {
				err = s.commitRuns()
			}
			acknowledge(connection, err)
		}
	}
	if errors.Is(readErr, wire.ErrTooLarge) {
		interruption = "recording stopped: " + readErr.Error()
	}
}

func acknowledge(connection net.Conn, err error) {
	reply := map[string]string{}
	if err != nil {
		reply["error"] = maskText(err.Error())
	}
	line, _ := json.Marshal(reply)
	_, _ = connection.Write(append(line, '\n')) // a client that has gone needs no reply
}

// enqueueRun never blocks, so that a locked database does not stop the program.
func (s *Server) enqueueRun(run *observedRun) {
	s.queueMutex.Lock()
	defer s.queueMutex.Unlock()
	if s.queue = append(s.queue, run); len(s.queue) == 1 {
		time.AfterFunc(commitInterval, func() { _ = s.commitRuns() }) // Close returns the error
	}
}

// commitRuns stores the queued runs, and returns the first error of any commit.
func (s *Server) commitRuns() error {
	s.writeMutex.Lock()
	defer s.writeMutex.Unlock()
	s.queueMutex.Lock()
	runs := s.queue
	s.queue = nil
	s.queueMutex.Unlock()
	if len(runs) > 0 && s.writeErr == nil {
		slices.SortFunc(runs, func(a, b *observedRun) int { return cmp.Compare(a.sequence, b.sequence) })
		s.writeErr = s.sweep.writeRuns(context.Background(), runs)
	}
	return s.writeErr
}

// Close stores the runs of the remaining connections, and ends the sweep with status.
func (s *Server) Close(status store.Status) (Summary, error) {
	s.listener.Close()
	s.isDraining.Store(true)
	for connection := range s.connections.Range {
		_ = connection.(net.Conn).SetReadDeadline(time.Now().Add(drainTimeout)) // it may have closed
	}
	s.handlers.Wait()
	err := s.commitRuns()
	if err != nil {
		status = store.Failed
	}
	s.writeMutex.Lock()
	defer s.writeMutex.Unlock()
	err = cmp.Or(err, s.sweep.close(context.Background(), status))
	return s.sweep.Summary, err
}
