package web

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stepsweep/stepsweep/analysis/health"
	"github.com/stepsweep/stepsweep/experiment"
	"github.com/stepsweep/stepsweep/record"
	"github.com/stepsweep/stepsweep/store"
	"github.com/stepsweep/stepsweep/tuning"
)

func buildFilterURL(condition string) string { return "/runs?where=" + url.QueryEscape(condition) }

func TestRunsArePagedFilteredAndSorted(t *testing.T) {
	s := newServer(t, markupGrid)
	next := findMatches(t, requirePage(t, s, "/runs?order=-run_id", 200, "Runs 1 to 100 of 120"), `rel="next" href="(.*?)"`)[0][0]
	requirePage(t, s, "/runs?page=99", 200, "Runs 101 to 120 of 120")
	for _, target := range []string{
		buildFilterURL("method = 'bfgs' AND rho < 0.4"), buildFilterURL("BFGS rho < 40%"), "/runs?method=bfgs&rho.max=0.4&rho.min=",
	} {
		requirePage(t, s, target, 200, "Runs 1 to 10 of 10")
	}
	requirePage(t, s, "/?where=rho>1", 200, "No run matches the filter")
	requirePage(t, s, buildFilterURL("method = 'bfg'"), 200, "No run matches the filter", `did you mean "bfgs"`)
	requirePage(t, s, "/runs/1?step=3", 200, "The trials of step 3", "rejection_rate", "sweep 1 (</title>"+markup+")")

	sweepGrid(t, s, markupGrid, "rho=0.5")
	if first := findMatches(t, requirePage(t, s, next, 200, "Runs 101 to 120 of 120"), `id="run-(\d+)"`)[0][0]; first != "20" {
		t.Errorf("after a newer sweep, the second page starts with run %s", first)
	}
	requirePage(t, s, "/runs", 200, "Runs 1 to 4 of 4", "<code>rho=0.5</code>")
	requirePage(t, s, "/sweeps", 200, ") with rho=0.5", "Compare with sweep 1")
	requirePage(t, s, "/runs/1", 200, `href="/runs?sweep=1"`)
}

// requireCountsMatchLinks follows each tile and finding of an overview, and requires as many runs as it states.
func requireCountsMatchLinks(t *testing.T, s *Server, target string) {
	t.Helper()
	body, sums := requirePage(t, s, target, 200), [2]int{}
	for _, pattern := range []string{`<li><a href="([^"]*)"><b class="\w*">(\d+)`, `scope"><a href="([^"]*)">(\d+) run`} {
		for _, match := range findMatches(t, body, pattern) {
			requirePage(t, s, match[0], 200, fmt.Sprintf("<b>%s</b> of", match[1]))
			if parameters := strings.TrimPrefix(match[0], "/runs"); strings.Contains(parameters, "outcome=") {
				sums[0] += parseInt(match[1])
			} else if strings.Contains(parameters, "health=") {
				sums[1] += parseInt(match[1])
			}
		}
	}
	if sums[0] != sums[1] {
		t.Errorf("%s: the tiles count %d runs by outcome, and %d by health", target, sums[0], sums[1])
	}
}

func parseInt(text string) (number int) {
	fmt.Sscan(text, &number)
	return number
}

func TestCountsMatchTheirLinksUnderACustomBand(t *testing.T) {
	s := newServer(t, strings.Replace(markupGrid, `"wolfe"`, `["wolfe", "golden"]`, 1))
	s.Band = health.Band{Low: 0.2, High: 0.4}
	requireCountsMatchLinks(t, s, "/")
	requireCountsMatchLinks(t, s, "/?method=steepest&where=rho>0.5")
	expected := findMatches(t, requirePage(t, s, buildFilterURL("rate > 0.4"), 200), `(Runs 1 to \d+ of \d+)`)
	for _, target := range []string{buildFilterURL("health = 'high'"), "/runs?health=high"} {
		if actual := findMatches(t, requirePage(t, s, target, 200), `(Runs 1 to \d+ of \d+)`); actual[0][0] != expected[0][0] {
			t.Errorf("%s lists %s, expected %s", target, actual, expected)
		}
	}
	if body := requirePage(t, s, "/runs?outcome=max_steps&health=healthy", 200, ">in band<"); strings.Contains(body, `<td class="healthy"`) {
		t.Error("a failed run is shown as healthy")
	}
}

func TestCappedRunsAreCountedSeparately(t *testing.T) {
	s := newServer(t)
	sweep := beginManualSweep(t, s, store.KindTune)
	sweep.addRuns(4, converged)
	sweep.addRuns(2, record.Result{Outcome: record.MaxEvals})
	sweep.addRuns(6, record.Result{Outcome: record.MaxEvals, StopReason: record.StopCapped})
	requireCountsMatchLinks(t, s, "/")
	requirePage(t, s, "/runs?capped=1", 200, "Runs 1 to 6 of 6", ">capped<")
	if err := sweep.writer.SaveRace(t.Context(), sweep.sweep, `{"budget_fraction": 0.25}`); err != nil {
		t.Fatal(err)
	}
	requirePage(t, s, "/runs", 200, "12 runs · 25% of the budget")
}

func TestTuneShowsItsVerdictAndRace(t *testing.T) {
	s := newServer(t)
	grid := "problem = \"rosenbrock\"\nmethod = [\"steepest\", \"bfgs\", \"cg\"]\nc2 = [0.1, 0.5, 0.9]\ninitial_points = { random = 8, low = -2, high = 2 }"
	if _, _, err := tuning.Tune(t.Context(), experiment.Sweep{Grid: grid, DB: s.Path}, tuning.Options{}); err != nil {
		t.Fatal(err)
	}
	requirePage(t, s, "/", 200, "The search tried", `id="verdict"`, `<figure id="race"`)
	requireCountsMatchLinks(t, s, "/")
}

func TestHeatMapCellsAndRankingRowsLinkToTheirRuns(t *testing.T) {
	s := newServer(t, `problem = "beale"
method = "steepest"
search = "armijo"
max_steps = 20
alpha_init = ["unit", 1e-5, 2]
rho = { from = 0.1, to = 0.9, count = 96 }`)
	body := requirePage(t, s, "/", 200)
	cells := findMatches(t, body, `<a href="/runs(\?[^"]*)" tabindex="-1">[^\n]*\n(?:.*\n)*?trials: (\d+)`)
	for _, cell := range cells[:6] {
		trialCount := 0
		for _, row := range findMatches(t, requirePage(t, s, "/exports/trials.csv"+cell[0], 200), `(?m)^(\d+),`) {
			trialCount += min(1, parseInt(row[0]))
		}
		if trialCount != parseInt(cell[1]) {
			t.Errorf("the cell %s pools %s trials, and links to %d", cell[0], cell[1], trialCount)
		}
	}
	for _, row := range findMatches(t, body, `<tr><td class=""><a href="([^"]*)">`) {
		requirePage(t, s, row[0], 200, "Runs 1 to 1 of 1")
	}
}

func TestComparisonAndOverlay(t *testing.T) {
	const grid = `problem = "rosenbrock"
initial_points = { random = 8, low = -2, high = 2 }
max_steps = 200`
	s := newServer(t, grid+"\nmethod = \"steepest\"")
	requirePage(t, s, "/compare", 200, "needs two different sweeps")
	sweepGrid(t, s, grid, "method=bfgs")
	requirePage(t, s, "/compare", 200, "B is better", "only B solved", `id="budget"`)
	requirePage(t, s, "/compare?baseline=2&sweep=1", 200, "B is worse", "only A solved")
	requirePage(t, s, "/plots/pairs.csv?baseline=1&sweep=2", 200, "run_id_a,run_id_b,", "\n1,9,")
	requirePage(t, s, "/overlay?run=1&run=9", 200, "run 1: rosenbrock, steepest", "run 9: rosenbrock, bfgs", `id="path"`)
}

func TestDownloads(t *testing.T) {
	s := newServer(t, markupGrid)
	if body := requirePage(t, s, "/exports/runs.csv?method=bfgs&rho.max=0.4", 200, ",sweep_id,solved\r\n"); strings.Count(body, "\n") != 11 {
		t.Errorf("the export of 10 runs is\n%s", body)
	}
	// Steepest descent does not reach the minimum that bfgs finds, also if it is exported alone.
	requirePage(t, s, "/exports/runs.csv?run=1", 200, ",1,0\r\n")
	prefixes := map[string]string{"csv": "", "xlsx": "PK", "parquet": "PAR1", "svg": "<svg", "png": "\x89PNG", "pdf": "%PDF"}
	for _, match := range findMatches(t, requirePage(t, s, "/runs/2", 200), `href="(/(?:exports|plots)/(?:runs|steps|trials|search)\.(\w+)[^"]*)"`) {
		if body := requirePage(t, s, match[0], 200); !strings.HasPrefix(body, prefixes[match[1]]) {
			t.Errorf("%s starts with %.20q", match[0], body)
		}
	}
}

func TestBadRequestsNameTheCause(t *testing.T) {
	s := newServer(t, markupGrid)
	for target, message := range map[string]string{
		buildFilterURL("rhoo > 1"):                 `did you mean "rho"?`,
		buildFilterURL("1); DELETE FROM run_rows"): "has no matching",
		buildFilterURL("json(method)"):             "malformed JSON",
		"/?where=json(method)":                     "malformed JSON",
		"/exports/runs.csv?where=json(method)":     "malformed JSON",
		buildFilterURL("\xff"):                     "no such column",
		buildFilterURL(markup + "("):               markup,
		"/runs?order=size":                         "unknown column",
		"/runs?page=two":                           "not a positive integer",
		"/runs?metod=bfgs":                         `did you mean "method"`,
		"/runs?rho.min=low":                        "is not a number",
		"/runs?cause=none":                         "unknown cause",
		"/runs/1?step=61":                          "has no step 61",
		"/overlay":                                 "from 1 to 9 runs",
	} {
		requirePage(t, s, target, http.StatusBadRequest, message)
	}
	for target, message := range map[string]string{
		"/runs?sweep=7": "has no sweep", "/runs/121": "has no run 121", "/runs/one": "not a run id",
		"/missing": "no page", "/plots/none.svg": "no page", "/exports/runs.exe": "no page",
	} {
		requirePage(t, s, target, http.StatusNotFound, message, "Not found", `href="/sweeps"`)
	}
	requirePage(t, s, "/runs", 200, "of 120")
}

func TestInfiniteFilterTimesOut(t *testing.T) {
	s := newServer(t, markupGrid)
	s.FilterTimeout = 100 * time.Millisecond
	infinite := "steps < (WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i) FROM n)"
	for _, path := range []string{"/", "/runs", "/exports/runs.csv"} {
		requirePage(t, s, path+"?where="+url.QueryEscape(infinite), http.StatusBadRequest, "took more than 100ms")
	}
}

func TestRequestsNeedTheTokenAndALoopbackName(t *testing.T) {
	s := newServer(t, `problem = "beale"`)
	cookie := sendRequest(s, httptest.NewRequest("GET", "http://localhost:7878/runs?token="+testToken, nil)).Result().Cookies()[0]
	for _, c := range []struct {
		method, host, target, site, cookie string
		expected                           int
	}{
		{target: "/runs?token=" + testToken, host: "127.0.0.1:9000", site: "cross-site", expected: 200},
		{cookie: cookie.Value, site: "same-origin", expected: 200},
		{cookie: cookie.Value, method: "HEAD", host: "[::1]:7878", expected: 200},
		{expected: 403},
		{target: "/runs?token=", expected: 403},
		{target: "/runs?token=wrong", expected: 403},
		{target: "/exports/runs.csv", expected: 403},
		{target: "/plots/alpha.svg", cookie: "wrong", expected: 403},
		{cookie: cookie.Value, site: "cross-site", expected: 403},
		{cookie: cookie.Value, host: "localhost.other.test:7878", expected: 403},
		{cookie: cookie.Value, method: "POST", expected: 405},
	} {
		r := httptest.NewRequest(cmp.Or(c.method, "GET"), cmp.Or(c.target, "/runs"), nil)
		r.Host = cmp.Or(c.host, "LOCALHOST:7878")
		r.Header.Set("Sec-Fetch-Site", c.site)
		r.AddCookie(&http.Cookie{Name: cookie.Name, Value: c.cookie})
		w := sendRequest(s, r)
		if w.Code != c.expected || strings.Contains(w.Body.String(), testToken) || !strings.HasPrefix(w.Header().Get("Content-Security-Policy"), "default-src 'none'") {
			t.Errorf("%+v: status %d, with headers %v", c, w.Code, w.Header())
		}
	}
}

func TestPagesFollowASweep(t *testing.T) {
	s := newServer(t)
	requirePage(t, s, "/", 200, "Waiting for the first sweep")
	sweep := beginManualSweep(t, s, store.KindGrid)
	requirePage(t, s, "/", 200, "Running", "0 of 200 runs", "No run is stored yet")
	sweep.addRuns(50, converged)
	sendPoll := func(body string) int {
		request := httptest.NewRequest("GET", "http://localhost/runs?token="+testToken, nil)
		request.Header.Set("If-None-Match", `"`+findMatches(t, body, `data-revision="(\w+)"`)[0][0]+`"`)
		return sendRequest(s, request).Code
	}
	body := requirePage(t, s, "/runs", 200, "50 of 200 runs", " left", "of 50<")
	sweep.addRuns(2, converged)
	if status := sendPoll(body); status != http.StatusOK {
		t.Errorf("a poll after a write has the status %d", status)
	}
	sweep.setStatus(store.Interrupted)
	sweep.closeWriter()
	body = requirePage(t, s, "/", 200, "Unfinished (interrupted)", "52 of 200 runs", "sweep -grid 'my grid.toml' -db ")
	if status := sendPoll(body); status != http.StatusNotModified {
		t.Errorf("a poll of an unchanged database has the status %d", status)
	}
	if files, _ := os.ReadDir(filepath.Dir(s.Path)); len(files) != 1 {
		t.Errorf("the server kept the log of the database: %v", files)
	}
}

func TestReportStandsAloneAndLeaksNothing(t *testing.T) {
	s := newServer(t, strings.Replace(markupGrid, `"beale"`, `{ formula = "x^2 + y^4", name = "/home/someone/fit.py" }`, 1)+"\n# run with --token=hunter2secret from /home/someone/project/data.csv")
	report := renderReport(t, s)
	for _, text := range []string{"hunter2secret", "/home/someone", filepath.Dir(s.Path), "<script", `href="/`} {
		if strings.Contains(report, text) {
			t.Errorf("the report contains %q", text)
		}
	}
	for _, text := range []string{"<dt>trial</dt>", "<dt>rejection</dt>", "<dt>band</dt>", "evals: ", ", steepest, wolfe, c1 = 0.0001", "data.csv"} {
		if !strings.Contains(report, text) {
			t.Errorf("the report lacks %q", text)
		}
	}
}

func TestLargePlotIsRasterized(t *testing.T) {
	if testing.Short() {
		t.Skip("sweeps 6,400 runs")
	}
	report := renderReport(t, newServer(t, `problem = [{ quadratic = [1, 2] }, { quadratic = [1, 3] }, { quadratic = [1, 4] }, { quadratic = [1, 5] }]
initial_points = { lattice = 40, low = -2, high = 2 }
record = "runs"`))
	if !strings.Contains(report, `<img src="data:image/png`) {
		t.Error("the plot of 6,400 starts is not a PNG")
	}
	for plot := range strings.SplitSeq(report, "<figure") {
		if len(plot) > 5_000_000/9 {
			t.Errorf("%d bytes are more than a ninth of 5 MB: %.40s", len(plot), plot)
		}
	}
}

// A flushRecorder keeps the part of a response that was written before its first Flush.
type flushRecorder struct {
	*httptest.ResponseRecorder
	head string
}

func (r *flushRecorder) Flush() { r.head = cmp.Or(r.head, r.Body.String()) }

// streamAllPages makes every page that is not cached arrive in two parts.
func streamAllPages(t *testing.T) {
	previous := minStreamedRunCount
	minStreamedRunCount = 2
	t.Cleanup(func() { minStreamedRunCount = previous })
}

func TestLargePageSendsItsCountsFirst(t *testing.T) {
	streamAllPages(t)
	s := newServer(t)
	sweep := beginManualSweep(t, s, store.KindGrid)
	sweep.addRuns(50, converged)
	sweep.setStatus(store.Finished)
	sweep.closeWriter() // any later write would invalidate the cache
	w := &flushRecorder{ResponseRecorder: httptest.NewRecorder()}
	s.NewHandler().ServeHTTP(w, httptest.NewRequest("GET", "http://localhost/?method=cg&token="+testToken, nil))
	if !strings.Contains(w.head, "<b>25</b> of 50 runs") || !strings.HasSuffix(w.head, "Analysing the runs…</p>") {
		t.Errorf("the head ends in %q", w.head[max(0, len(w.head)-300):])
	}
	cached := requirePage(t, s, "/?method=cg", 200, "Findings")
	_, expected, _ := strings.Cut(cached, contentTag)
	if content := strings.TrimPrefix(w.Body.String(), w.head); content != expected || strings.Contains(cached, "Analysing") {
		t.Error("the streamed content differs from the cached content")
	}
}

func TestUnknownOutcomeIsNotCalledConverged(t *testing.T) {
	s := newServer(t)
	beginManualSweep(t, s, store.KindTracked).addRuns(2, record.Result{Outcome: record.Unknown})
	requirePage(t, s, "/", 200, "No run is known to have failed")
	runURL := findMatches(t, requirePage(t, s, "/runs", 200), `href="(/runs/\d+[^"]*)"`)[0][0]
	requirePage(t, s, runURL, 200, "This run is not known to have failed")
}

func TestComparisonDefaultsToARelatedSweep(t *testing.T) {
	const grid = "problem = \"rosenbrock\"\ninitial_points = { random = 8, low = -2, high = 2 }\nmax_steps = 3\n"
	s := newServer(t, grid+`name = "a"`, "problem = \"beale\"\nname = \"b\"", grid+"name = \"a\"\nmethod = \"cg\"")
	if body := requirePage(t, s, "/sweeps", 200, "Compare with sweep 1"); strings.Count(body, "Compare with") != 1 {
		t.Error("a sweep links to a comparison with an unrelated one")
	}
	if body := requirePage(t, s, "/compare", 200, "A: sweep 1 (a)"); strings.Contains(body, "95%") {
		t.Error("the page explains intervals, but no run solved its instance")
	}
	requirePage(t, s, "/runs?where=newton", 400, `"newton" is neither a value of these runs nor a column`)
}
