package web

import (
	"bytes"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stepsweep/stepsweep/analysis/analysistest"
	"github.com/stepsweep/stepsweep/analysis/health"
	"github.com/stepsweep/stepsweep/experiment"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/store"
)

const (
	testToken = "test-token"
	markup    = "<script>alert(1)</script>"
	// markupGrid has 2 × 2 × 30 runs.
	markupGrid = `name = "</title>` + markup + `"
problem = [{ formula = "100*(y-x^2)^2 + (1-x)^2", name = "` + markup + `" }, "beale"]
method = ["steepest", "bfgs"]
search = "wolfe"
rho = { from = 0.31, to = 0.89, step = 0.02 }
max_steps = 60
initial_points = [[-1.2, 1]]`
)

// newServer returns a server of a new database with a sweep for each grid.
func newServer(t *testing.T, grids ...string) *Server {
	t.Helper()
	s := &Server{Band: health.DefaultBand, Path: filepath.Join(t.TempDir(), "results.db"), Token: testToken, FilterTimeout: time.Minute}
	for _, grid := range grids {
		sweepGrid(t, s, grid)
	}
	return s
}

func sweepGrid(t *testing.T, s *Server, grid string, overrides ...string) {
	analysistest.Must(experiment.Run(t.Context(), experiment.Sweep{Grid: grid, DB: s.Path, Set: overrides}))
}

// A manualSweep is a running sweep that stores runs only when a test tells it to.
type manualSweep struct {
	t        *testing.T
	writer   *store.Writer
	sweep    *store.Sweep
	runCount int64

	closeWriter func()
}

// beginManualSweep begins a sweep of 200 runs.
func beginManualSweep(t *testing.T, s *Server, kind store.Kind) *manualSweep {
	m := &manualSweep{t: t, writer: analysistest.Must(store.Create(t.Context(), s.Path, store.WriterOptions{})),
		sweep: &store.Sweep{Fingerprint: []byte("manual"), Name: "manual", Kind: kind, GridPath: "my grid.toml", Cells: 200}}
	m.closeWriter = sync.OnceFunc(func() { m.writer.Close() })
	t.Cleanup(m.closeWriter)
	analysistest.Must(0, m.writer.BeginSweep(t.Context(), m.sweep, nil, nil))
	m.setStatus(store.Running)
	return m
}

func (m *manualSweep) setStatus(status store.Status) {
	analysistest.Must(0, m.writer.SetStatus(m.t.Context(), m.sweep, status))
}

// addRuns stores runs that alternate between bfgs and cg, and reject 1 of their 5 trials.
func (m *manualSweep) addRuns(count int, result record.Result) {
	var entries []*store.Entry
	problem := &record.Problem{Key: "p", Name: "p", Dim: 1}
	result.Steps, result.Trials, result.Rejected, result.FEvals, result.HasDecreaseTest, result.FStart = 4, 5, 1, 6, true, 1
	for range count {
		setting := &record.Setting{Key: fmt.Sprint(m.runCount % 2), Solver: "other", Options: "{}"}
		setting.SetValue(record.ParameterMethod, record.Value{Word: []string{"bfgs", "cg"}[m.runCount%2]})
		spec := record.RunSpec{Setting: setting, Start: &record.Start{Key: fmt.Sprint(m.runCount / 2), Problem: problem, Point: []float64{float64(m.runCount / 2)}}}
		recorder := m.writer.NewRunRecorder()
		recorder.BeginRun(spec)
		entries = append(entries, analysistest.Must(recorder.EndRun(m.runCount, spec, &result)))
		m.runCount++
	}
	analysistest.Must(0, m.writer.WriteRuns(m.t.Context(), m.sweep, entries, false))
}

var converged = record.Result{Outcome: record.Converged}

func sendRequest(s *Server, r *http.Request) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	s.NewHandler().ServeHTTP(w, r)
	return w
}

// requirePage requires the status and some texts of a response, and returns its body.
func requirePage(t *testing.T, s *Server, target string, status int, texts ...string) string {
	t.Helper()
	request := httptest.NewRequest("GET", "http://localhost"+target, nil)
	request.Header.Set("Authorization", "Bearer "+testToken)
	w := sendRequest(s, request)
	body := w.Body.String()
	if isHTML := strings.HasPrefix(body, "<!doctype"); w.Code != status || isHTML && strings.Contains(body, markup) {
		t.Fatalf("%s: status %d, expected %d and no injected markup\n%s", target, w.Code, status, body[max(0, len(body)-1500):])
	}
	for _, text := range texts {
		if !strings.Contains(html.UnescapeString(body), text) {
			t.Errorf("%s lacks %q", target, text)
		}
	}
	return body
}

// findMatches returns the unescaped groups of each match in a page. There must be at least one.
func findMatches(t *testing.T, body, pattern string) (matches [][]string) {
	t.Helper()
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(body, -1) {
		for i := range match {
			match[i] = html.UnescapeString(match[i])
		}
		matches = append(matches, match[1:])
	}
	if len(matches) == 0 {
		t.Fatalf("the page has no match for %s", pattern)
	}
	return matches
}

// renderReport returns the report of the latest sweep.
func renderReport(t *testing.T, s *Server) string {
	db := analysistest.Must(store.Open(t.Context(), s.Path))
	defer db.Close()
	sweep := analysistest.Must(db.FindSweep(t.Context(), ""))
	var report bytes.Buffer
	analysistest.Must(0, WriteReport(t.Context(), &report, View{Options: s.Options, DB: db, Sweep: &sweep, Selection: store.Selection{Sweep: sweep.ID}}))
	return report.String()
}
