package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/stepsweep/stepsweep/internal/input"
	"github.com/stepsweep/stepsweep/store"
)

// A Server shows a database as it is at each request.
type Server struct {
	Options
	// Path is opened for each request: an idle connection would prevent a sweep from checkpointing
	// its log when it finishes. The file need not exist yet.
	Path          string
	Token         string        // required of every request
	Sweep         string        // NAME|ID|all for a URL that names none; empty for the latest
	FilterTimeout time.Duration // for a page with an SQL filter

	initCaches sync.Once
	indexes    *cache[*runIndex]
	bodies     *cache[any]
}

// Serve answers requests until ctx ends, which also cancels those in progress.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	const shutdownTimeout = 2 * time.Second // for requests to stop the programs that they started
	server := &http.Server{
		Handler: s.NewHandler(), ReadHeaderTimeout: 10 * time.Second, MaxHeaderBytes: 64 << 10,
		BaseContext: func(net.Listener) context.Context { return ctx },
	}
	stopped := make(chan struct{})
	defer context.AfterFunc(ctx, func() {
		defer close(stopped)
		shutdownCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
		defer cancel()
		if server.Shutdown(shutdownCtx) != nil {
			server.Close()
		}
	})()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	<-stopped
	return nil
}

// NewHandler returns the handler of all routes, which accept only GET and HEAD.
func (s *Server) NewHandler() http.Handler {
	s.initCaches.Do(func() { s.indexes, s.bodies = newCache[*runIndex](3), newCache[any](32) })
	mux := http.NewServeMux()
	for pattern, load := range map[string]func(*request, context.Context) error{
		"/{$}":            (*request).loadOverview,
		"/runs":           (*request).loadRunList,
		"/runs/{id}":      (*request).loadRun,
		"/overlay":        (*request).loadOverlay,
		"/compare":        (*request).loadComparison,
		"/sweeps":         (*request).loadSweepList,
		"/exports/{file}": (*request).sendExport,
		"/plots/{file}":   (*request).sendPlot,
		"/":               func(*request, context.Context) error { return errNoPage },
	} {
		mux.HandleFunc("GET "+pattern, func(w http.ResponseWriter, r *http.Request) { s.handleRequest(w, r, load) })
	}
	mux.HandleFunc("GET /app.js", func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, assets, "static/app.js") })
	return s.requireAuthorization(mux)
}

// A notFoundError is answered with status 404.
type notFoundError struct{ error }

var errNoPage = notFoundError{errors.New("there is no page at this address")}

// A request is a page that a server is loading.
type request struct {
	page
	server   *Server
	http     *http.Request
	response http.ResponseWriter

	isSent     bool // the response was a download, or 304
	isHeadSent bool // by sendPageHead

	fileRevision string // changes with any write to the database
	dataRevision string // changes with the runs of the selected sweep
}

// handleRequest responds with a whole page, a download, or an error page.
func (s *Server) handleRequest(w http.ResponseWriter, httpRequest *http.Request, load func(*request, context.Context) error) {
	r := &request{server: s, http: httpRequest, response: w}
	r.Options, r.Query, r.Path = s.Options, httpRequest.URL.Query(), httpRequest.URL.Path
	r.Query.Del("token")
	ctx := httpRequest.Context()
	if r.Query.Get("where") != "" {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, s.FilterTimeout)
		defer cancel()
	}
	err := r.openAndLoad(ctx, load)
	if err != nil && r.isSent {
		panic(http.ErrAbortHandler) // so that the browser discards the incomplete download
	} else if r.isSent {
		return
	}
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = input.Errorf("the filter took more than %v; simplify it, or serve with a longer -filter-time", s.FilterTimeout)
	}
	r.sendPage(r.showError(err))
}

func (r *request) openAndLoad(ctx context.Context, load func(*request, context.Context) error) (err error) {
	r.fileRevision = readFileRevision(r.server.Path)
	if r.DB, err = store.Open(ctx, r.server.Path); err == nil {
		defer r.DB.Close()
		r.Sweeps, err = r.DB.Sweeps(ctx)
	}
	r.Revision = hashText(fmt.Sprint(r.fileRevision, r.Sweeps)) // a killed sweep changes status without a write
	switch {
	case r.http.Header.Get("If-None-Match") == `"`+r.Revision+`"`:
		r.isSent = true
		r.response.WriteHeader(http.StatusNotModified)
		return nil
	case r.http.Pattern == "GET /":
		return load(r, ctx)
	case errors.Is(err, store.ErrEmpty) || err == nil && len(r.Sweeps) == 0:
		r.Template, r.Title, r.Body = "waiting", "Waiting for the first sweep", r.server.Path
		return nil
	case err != nil:
		return err
	}
	if err := r.selectSweep(ctx); err != nil {
		return err
	}
	err = load(r, ctx)
	return r.Selection.WrapFilterError(err)
}

// showError replaces the body of the page if err is not nil, and returns the HTTP status.
func (r *request) showError(err error) (status int) {
	_, isNotFound := errors.AsType[notFoundError](err)
	switch {
	case err == nil:
		return http.StatusOK
	case isNotFound:
		status, r.Title, r.Filter = http.StatusNotFound, "Not found", nil
	case input.IsInputError(err):
		status = http.StatusBadRequest
	default:
		status, r.Revision = http.StatusInternalServerError, "" // the next poll retries
	}
	r.Template, r.Title, r.Body = "error", cmp.Or(r.Title, http.StatusText(status)), err.Error()
	return status
}

// loadCachedBody sets the body of the page, and calls build only if its URL or its runs have changed.
// runCount is the number of runs that build scans, including those that a filter excludes.
func (r *request) loadCachedBody(revision string, runCount int, build func() (any, error)) (err error) {
	r.Body, err = r.server.bodies.getOrBuild(r.BuildLink(r.Path, allParameters), revision, func() (any, error) {
		if runCount >= minStreamedRunCount {
			r.sendPageHead()
		}
		return build()
	})
	return err
}
