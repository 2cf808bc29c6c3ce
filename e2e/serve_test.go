//go:build unix

package e2e

import (
	"bufio"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"
)

func TestServeFollowsTheLatestSweepUntilInterrupted(t *testing.T) {
	u := newWorkspace(t)
	u.writeFile("g.toml", `problem = "rosenbrock"`)
	server := u.newCommand("inspect", "serve", "-port", "0")
	stdout, err := server.StdoutPipe()
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	defer server.Process.Kill()
	line, _ := bufio.NewReader(stdout).ReadString('\n')
	serverURL, err := url.Parse(strings.TrimSpace(line))
	if err != nil || serverURL.Hostname() != "127.0.0.1" {
		t.Fatalf("serve printed %q", line)
	}

	u.runCommand("sweep", "-grid", "g.toml")
	if response, err := http.Get("http://" + serverURL.Host + "/runs"); err != nil || response.Body.Close() != nil || response.StatusCode != http.StatusForbidden {
		t.Errorf("a request without the token got %v, %v", response, err)
	}
	u.runCommand("sweep", "-grid", "g.toml", "-set", "rho=[0.2, 0.4, 0.6]")
	response, err := http.Get(serverURL.JoinPath("runs").String())
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if page, _ := io.ReadAll(response.Body); !strings.Contains(string(page), "Runs 1 to 3 of 3") {
		t.Errorf("the page is not that of the later sweep:\n%s", page)
	}
	if _, err := os.Stat(u.getPath("results.db-wal")); err == nil {
		t.Error("the server kept the sweep from checkpointing its log")
	}
	if _, stderr, code := u.runWithStatus("inspect", "serve", "-port", serverURL.Port()); code != 1 || !strings.Contains(stderr, "-port 0") {
		t.Errorf("a second server on the port: exit %d\n%s", code, stderr)
	}

	if err := server.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	if err := server.Wait(); server.ProcessState.ExitCode() != 130 {
		t.Errorf("after Ctrl-C: %v", err)
	}
}
