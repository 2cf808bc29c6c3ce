package main

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

func init() {
	suites = append(suites, suite{"browser", "the pages of inspect serve at a million runs", runBrowserSuite})
}

func runBrowserSuite(b *harness) {
	b.printParagraph("## Browser")
	b.printParagraph("The time to fetch each page of `inspect serve`, in this order, from one server. The first bytes of an overview hold its counts and controls.")
	runCount := b.scaleCount(1_000_000)
	grid := b.writeFile("grid.toml", "record = \"runs\"\n"+formatStudyGrid(runCount))
	b.measureOnce(b.newSweepCommand(grid, "browser.db", "-set", "max_steps=20"))
	secondSweep := b.newSweepCommand(grid, "browser.db")
	secondSweep.outputPath = "" // keeps the first sweep
	b.measureOnce(secondSweep)
	server := b.newProcess(b.newInspectCommand("browser.db", "serve", "-port", "0").args)
	stdout, err := server.StdoutPipe()
	if !b.checkError(err) || !b.checkError(server.Start()) {
		return
	}
	defer server.Wait()
	defer server.Process.Kill()
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	origin, token, _ := strings.Cut(strings.TrimSpace(line), "/?token=")
	t := &table{headings: "page | first byte | first load | again | target"}
	for _, path := range []string{
		"/runs", "/runs?method=bfgs&rho=0.5", "/runs?page=9000", "/runs?order=-f_final", "/runs?where=" + url.QueryEscape("rate > 30%"),
		"/", "/?method=bfgs", "/compare?baseline=1&sweep=2", "/runs/100", "/overlay?run=1&run=100", "/sweeps",
	} {
		firstByte, first := b.measureRequest(origin+path, token)
		_, again := b.measureRequest(origin+path, token)
		t.addRow("`"+path+"`", firstByte, first, again, formatUpperBound(again, 1))
	}
	b.printTable(t)
}

func (b *harness) measureRequest(address, token string) (firstByte, total seconds) {
	request, err := http.NewRequestWithContext(b.ctx, http.MethodGet, address, nil)
	if !b.checkError(err) {
		return 0, 0
	}
	request.Header.Set("Authorization", "Bearer "+token)
	startTime := time.Now()
	response, err := http.DefaultClient.Do(request)
	if !b.checkError(err) {
		return 0, 0
	}
	defer response.Body.Close()
	firstByte = seconds(time.Since(startTime).Seconds())
	if _, err := io.Copy(io.Discard, response.Body); b.checkError(err) && response.StatusCode != http.StatusOK {
		b.checkError(fmt.Errorf("%s: status %d", address, response.StatusCode))
	}
	return firstByte, seconds(time.Since(startTime).Seconds())
}
