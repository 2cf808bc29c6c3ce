package web

import (
	"context"
	"fmt"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/stepsweep/stepsweep/analysis/analysistest"
	"github.com/stepsweep/stepsweep/internal/fixture"
	"github.com/stepsweep/stepsweep/store"
)

const browserTimeout = 3 * time.Minute

// A browser is headless Chromium. It fails the test on any console message or dialog, and on a
// request for anything but data: URLs and those under baseURL.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func newBrowser(t *testing.T, baseURL string) browser {
	if testing.Short() {
		t.Skip("starts Chromium")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(fixture.RequireProgram(t, "chromium")), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.WSURLReadTimeout(time.Minute))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, cancel := context.WithTimeout(context.Background(), browserTimeout)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)

	var mu sync.Mutex
	var violations []string
	var requestCount int
	err := chromedp.Listen(ctx, func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch e := event.(type) {
		case *network.EventRequestWillBeSent:
			if strings.HasPrefix(e.Request.URL, baseURL) {
				requestCount++
			} else if !strings.HasPrefix(e.Request.URL, "data:") {
				violations = append(violations, "a request for "+e.Request.URL)
			}
		case *log.EventEntryAdded:
			violations = append(violations, e.Entry.Text)
		case *runtime.EventConsoleAPICalled, *runtime.EventExceptionThrown, *cdppage.EventJavascriptDialogOpening:
			violations = append(violations, fmt.Sprintf("%T", e))
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		mu.Lock()
		defer mu.Unlock()
		if len(violations) > 0 || requestCount == 0 {
			t.Errorf("in %d requests, the browser saw %q", requestCount, violations)
		}
	})
	return browser{t, ctx}
}

func (b browser) performActions(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, actions...); err != nil {
		b.t.Fatal(err)
	}
}

// navigate performs actions that load a new page.
func (b browser) navigate(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if response, err := chromedp.RunResponse(b.ctx, actions...); err != nil || response.Status != 200 {
		b.t.Fatalf("got %+v, %v", response, err)
	}
}

func (b browser) evaluate(expression string) string {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("{ const $ = s => document.querySelector(s); String("+expression+") }"))
	if err != nil {
		b.t.Fatal(err)
	}
	return value
}

// waitUntil polls a JavaScript condition, in which $ is querySelector.
func (b browser) waitUntil(condition string) {
	b.t.Helper()
	for deadline := time.Now().Add(browserTimeout / 3); b.evaluate("Boolean("+condition+")") != "true"; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("%s never held at %s:\n%.600s", condition, b.evaluate("location.href"), b.evaluate("document.body.innerText"))
		}
	}
}

func (b browser) waitForText(text string) {
	b.t.Helper()
	b.waitUntil(fmt.Sprintf("document.body.innerText.includes(%q)", text))
}

// pressSlash is the shortcut for the filter box. chromedp.KeyEvent would type the character despite preventDefault.
var pressSlash = chromedp.Evaluate[chromedp.Void](`void document.activeElement.dispatchEvent(new KeyboardEvent("keydown", {key: "/", bubbles: true}))`)

const fitsViewport = "document.documentElement.scrollWidth <= innerWidth"

func clickElement(selector string) chromedp.Action[chromedp.Void] {
	return chromedp.Click(chromedp.CSS(selector))
}

// saveReport writes the report of markupGrid, and returns its URL.
func saveReport(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "report.html")
	analysistest.Must(0, os.WriteFile(path, []byte(renderReport(t, newServer(t, markupGrid))), 0o644))
	return (&url.URL{Scheme: "file", Path: filepath.ToSlash(path)}).String()
}

func openServer(t *testing.T, s *Server, path string) browser {
	server := httptest.NewServer(s.NewHandler())
	t.Cleanup(server.Close)
	b := newBrowser(t, server.URL+"/")
	b.navigate(chromedp.EmulateViewport(1300, 700), chromedp.Navigate(server.URL+path+"?token="+testToken))
	b.waitUntil(`location.search === ""`)
	return b
}

func TestReportInChromium(t *testing.T) {
	reportURL := saveReport(t)
	b := newBrowser(t, reportURL)
	b.navigate(chromedp.Navigate(reportURL))
	b.waitForText(`name = "` + markup + `"`)
	b.waitUntil(`document.scripts.length === 0 && document.querySelectorAll("figure svg").length === 8 && getComputedStyle(document.body).margin === "0px"`)
	b.performActions(chromedp.EmulateViewport(380, 700))
	b.waitUntil(fitsViewport + ` && $("#rejection svg").clientWidth < 380`)
	b.performActions(clickElement("#rejection .enlarge"))
	b.waitUntil(fitsViewport + ` && $("#rejection svg").clientWidth > 800`)
}

func TestExplorationInChromium(t *testing.T) {
	b := openServer(t, newServer(t, markupGrid), "/")
	b.performActions(clickElement("#theme"))
	b.waitUntil(`getComputedStyle($("#convergence text")).fill === "rgb(227, 232, 239)"`)

	var x, y float64
	fmt.Sscan(b.evaluate(`($("#rejection").scrollIntoView(), (r => r.x + r.width / 2 + " " + (r.y + r.height / 2))($("#rejection .hover").getBoundingClientRect()))`), &x, &y)
	b.performActions(chromedp.MouseEvent("mouseMoved", x, y))
	b.waitUntil(`$(".tooltip").textContent.includes("rho: 0.31")`)
	b.navigate(chromedp.MouseClickXY(x, y))
	b.waitForText("Runs 1 to 2 of 2") // a cell pools two values of rho
	b.waitUntil(`document.documentElement.dataset.theme === "dark"`)

	b.navigate(clickElement(".chips a:not(.chip)"))
	b.navigate(clickElement(`th a[href*="order=rho"]`))
	b.performActions(clickElement(`input[name=method][value=bfgs]`))
	b.waitForText("Runs 1 to 60 of 60")
	b.performActions(pressSlash, chromedp.KeyEvent("beale rho < 40%\r"))
	b.waitForText("Runs 1 to 5 of 5")
	b.waitUntil(`["sweep=1", "method=bfgs", "order=rho", "where=beale"].every(part => location.search.includes(part))`)
	b.evaluate("history.back()")
	b.waitUntil(`document.body.innerText.includes("Runs 1 to 60 of 60") && $("#where").value === ""`)

	b.performActions(chromedp.KeyEvent(kb.Escape), chromedp.KeyEvent("jxjx"))
	b.navigate(clickElement("#overlay button"))
	b.waitUntil(`document.querySelectorAll("tbody tr").length === 2 && $("#convergence")`)
	b.navigate(chromedp.KeyEvent("j\r"))
	b.waitForText("The trials of step")

	b.performActions(chromedp.EmulateViewport(380, 700))
	for _, path := range []string{"/runs/1", "/", "/runs", "/sweeps", "/compare"} {
		b.navigate(chromedp.Navigate(b.evaluate("location.origin") + path))
		b.waitUntil(fitsViewport)
	}
}

func TestLiveUpdatePreservesStateInChromium(t *testing.T) {
	streamAllPages(t)
	s := newServer(t)
	b := openServer(t, s, "/runs")
	b.waitForText("Waiting for the first sweep")
	sweep := beginManualSweep(t, s, store.KindGrid)
	sweep.addRuns(120, converged)
	b.waitForText("120 of 200 runs")

	b.performActions(clickElement(`input[name=method][value=cg]`))
	b.waitForText("Runs 1 to 60 of 60")
	b.performActions(clickElement("#run-4 input"), clickElement("#control-outcome summary"), clickElement("#exports summary"), pressSlash, chromedp.KeyEvent("steps >"))
	b.evaluate(`(scrollTo(0, 300), window.isSamePage = true)`)
	sweep.addRuns(20, converged)
	b.waitForText("Runs 1 to 70 of 70")
	const state = `[window.isSamePage, scrollY, document.activeElement.value, $("#run-4 input").checked, $("input[value=cg]").checked,
		$("#control-outcome").open, $("#exports").open, $("progress").value]`
	if actual, expected := b.evaluate(state), "true,300,steps >,true,true,false,true,140"; actual != expected {
		t.Errorf("%s is %s, expected %s", state, actual, expected)
	}

	b.navigate(clickElement(`nav a[href^="/?"]`))
	b.performActions(clickElement("#winner summary"))
	b.evaluate(`getSelection().selectAllChildren($("#terms dt"))`)
	sweep.addRuns(60, converged)
	sweep.setStatus(store.Finished)
	b.waitUntil(`!$("#status") && $(".tiles b").innerText === "100" && $("#winner").open && String(getSelection()) === "run"`)
	b.performActions(clickElement(`input[name=method][value=bfgs]`))
	b.waitUntil(`$(".tiles b").innerText === "200" && $("#chips b").innerText === "200" && !$("#pending")`)
}
