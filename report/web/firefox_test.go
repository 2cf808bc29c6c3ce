package web

import (
	"bytes"
	"context"
	"fmt"
	"image/color"
	"image/png"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stepsweep/stepsweep/analysis/analysistest"
	"github.com/stepsweep/stepsweep/internal/fixture"
	"github.com/stepsweep/stepsweep/store"
)

// newFirefoxCommand returns headless Firefox with a new profile, in which its own background
// requests go to a proxy that refuses them.
func newFirefoxCommand(ctx context.Context, t *testing.T, args ...string) *exec.Cmd {
	if testing.Short() {
		t.Skip("starts Firefox")
	}
	program, profile := fixture.RequireProgram(t, "firefox-esr"), t.TempDir()
	proxy := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(proxy.Close)
	preferences := `user_pref("network.proxy.type", 1); user_pref("network.proxy.failover_direct", false); user_pref("network.proxy.allow_bypass", false);
		user_pref("network.dns.disablePrefetch", true); user_pref("network.connectivity-service.enabled", false);
		user_pref("datareporting.policy.dataSubmissionEnabled", false); user_pref("termsofuse.bypassNotification", true);`
	for _, scheme := range []string{"http", "ssl"} {
		preferences += fmt.Sprintf(`user_pref("network.proxy.%s", "127.0.0.1"); user_pref("network.proxy.%[1]s_port", %d);`, scheme, proxy.Listener.Addr().(*net.TCPAddr).Port)
	}
	analysistest.Must(0, os.WriteFile(filepath.Join(profile, "user.js"), []byte(preferences), 0o644))
	command := exec.CommandContext(ctx, program, append([]string{"--headless", "--no-remote", "--profile", profile}, args...)...)
	command.Env, command.WaitDelay = append(os.Environ(), "HOME="+profile), 5*time.Second
	return command
}

func TestReportInFirefox(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), browserTimeout)
	defer cancel()
	screenshot := filepath.Join(t.TempDir(), "report.png")
	if output, err := newFirefoxCommand(ctx, t, "--window-size=1200", "--screenshot", screenshot, saveReport(t)).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	image, pixelCounts := analysistest.Must(png.Decode(bytes.NewReader(analysistest.Must(os.ReadFile(screenshot))))), map[color.Color]int{}
	for y := range image.Bounds().Dy() {
		for x := range image.Bounds().Dx() {
			pixelCounts[color.NRGBAModel.Convert(image.At(x, y))]++
		}
	}
	for name, expected := range map[string]color.NRGBA{"page": {0xf5, 0xf6, 0xf8, 0xff}, "band of the heat map": {0xff, 0xf5, 0xc4, 0xff}} {
		if pixelCounts[expected] < 1000 {
			t.Errorf("only %d pixels have the colour of the %s", pixelCounts[expected], name)
		}
	}
}

// A poll quotes the revision in the document, so a second revision shows that the script patched it.
func TestLiveUpdateInFirefox(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), browserTimeout)
	defer cancel()
	s := newServer(t)
	sweep := beginManualSweep(t, s, store.KindGrid)
	sweep.addRuns(4, converged)
	var mutex sync.Mutex
	revisions, loadCount := map[string]bool{}, 0
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mutex.Lock()
		defer mutex.Unlock()
		if revision := r.Header.Get("If-None-Match"); revision == "" && r.URL.Path == "/" {
			loadCount++
		} else if revision != "" && !revisions[revision] && ctx.Err() == nil {
			if revisions[revision] = true; len(revisions) == 3 {
				cancel()
			}
			sweep.addRuns(2, converged)
		}
		s.NewHandler().ServeHTTP(w, r)
	}))
	output, _ := newFirefoxCommand(ctx, t, server.URL+"/?token="+testToken).CombinedOutput() // cancel kills it
	server.Close()
	if len(revisions) < 3 || loadCount != 1 {
		t.Errorf("Firefox showed %d revisions in %d page loads, expected 3 in 1\n%s", len(revisions), loadCount, output)
	}
}
