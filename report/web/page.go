// Package web shows sweeps as HTML: as a report in one file without scripts, or live from a server.
// Neither makes a request to any other host.
package web

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"
	"github.com/mattn/go-runewidth"

	"github.com/stepsweep/stepsweep/analysis/health"
	"github.com/stepsweep/stepsweep/internal/numeric"
	"github.com/stepsweep/stepsweep/internal/redact"
	"github.com/stepsweep/stepsweep/internal/terminal"
	"github.com/stepsweep/stepsweep/internal/version"
	"github.com/stepsweep/stepsweep/store"
)

var (
	//go:embed static/style.css
	styleSheet string
	//go:embed templates static/app.js
	assets embed.FS
)

var getTemplates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"getStyleSheet":       func() template.CSS { return template.CSS(styleSheet) },
		"buildSecurityPolicy": buildSecurityPolicy,
		"getVersion":          version.String,
		"formatCount":         func(count any) string { return humanize.Comma(reflect.ValueOf(count).Int()) },
		"formatRunCount":      func(count any) string { return numeric.FormatCount(reflect.ValueOf(count).Int(), "run") },
		"formatInlineCode":    formatInlineCode,
		"truncateText":        truncateText,
	}).ParseFS(assets, "templates/*.html"))
})

// buildSecurityPolicy allows a page only its own style sheet and images and, if isLive, its server's script.
func buildSecurityPolicy(isLive bool) string {
	// A browser removes the carriage returns of a Windows checkout before it hashes.
	hash := sha256.Sum256([]byte(strings.ReplaceAll(styleSheet, "\r\n", "\n")))
	policy := "default-src 'none'; img-src data:; style-src 'sha256-" + base64.StdEncoding.EncodeToString(hash[:]) + "'; base-uri 'none'"
	if isLive {
		policy += "; script-src 'self'; connect-src 'self'; form-action 'self'"
	}
	return policy
}

func truncateText(maxWidth int, text string) string { return runewidth.Truncate(text, maxWidth, "…") }

var inlineCodePattern = regexp.MustCompile("`([^`]*)`")

// formatInlineCode escapes text, and marks what is between backquotes as code.
func formatInlineCode(text string) template.HTML {
	return template.HTML(inlineCodePattern.ReplaceAllString(template.HTMLEscapeString(text), "<code>$1</code>"))
}

// Options apply to all pages.
type Options struct {
	Band        health.Band
	RunPrograms bool // a replay may start a program that the database names
}

// A View is the runs that a page is about.
type View struct {
	Options
	DB          *store.Reader
	Sweep       *store.Sweep    // nil for all sweeps
	Selection   store.Selection // of Sweep, with the column health following Band
	Description string          // of the filter of Selection; empty for none
}

// A page is the data of every template.
type page struct {
	View
	Template string // the name of its file, without .html
	Title    string
	Header   *sweepSummary // nil if the page is not about one sweep
	Body     any

	// The remaining fields are set only by a server.
	Path     string
	Query    url.Values // the whole state of the page
	Revision string     // changes whenever the page might
	Sweeps   []store.Sweep
	Filter   *filterForm
}

// IsLive reports whether the page comes from a server, and so can link to other pages.
func (p *page) IsLive() bool { return p.Query != nil }

// A parameterSet selects the parameters of a page's URL that a link keeps.
type parameterSet int

const (
	sweepParameter   parameterSet = iota
	filterParameters              // with the sweep and the order
	allParameters
)

// pageParameters are those that neither select runs nor order them.
var pageParameters = []string{"page", "step", "run", "baseline", "x", "y", "by"}

// BuildLink returns the URL of a path with some of the page's parameters, and with pairs of keys and
// values replacing them. A nil value removes its key. The URL names the sweep, so that it keeps
// its meaning after a newer sweep starts. In a report, the result is empty.
func (p *page) BuildLink(path string, kept parameterSet, pairs ...any) string {
	if !p.IsLive() {
		return ""
	}
	query := url.Values{}
	for key, values := range p.Query {
		if kept == allParameters || kept == filterParameters && !slices.Contains(pageParameters, key) {
			query[key] = values
		}
	}
	if query.Set("sweep", "all"); p.Sweep != nil {
		query.Set("sweep", fmt.Sprint(p.Sweep.ID))
	} else if p.Template == "error" && p.Filter == nil || len(p.Sweeps) == 0 {
		query.Del("sweep")
	}
	for pair := range slices.Chunk(pairs, 2) {
		switch key := pair[0].(string); value := pair[1].(type) {
		case nil:
			query.Del(key)
		case []string:
			query[key] = value
		default:
			query.Set(key, fmt.Sprint(value))
		}
	}
	return (&url.URL{Path: path, RawQuery: query.Encode()}).String()
}

// A link has no URL in a report.
type link struct {
	Text, URL string
	IsCurrent bool
}

// ListNavigation returns the links of the page's header.
func (p *page) ListNavigation() []link {
	return []link{
		{"Overview", p.BuildLink("/", filterParameters), p.Path == "/"},
		{"Runs", p.BuildLink("/runs", filterParameters), p.Path == "/runs"},
		{"Compare", p.BuildLink("/compare", sweepParameter), p.Path == "/compare"},
		{"Sweeps", p.BuildLink("/sweeps", sweepParameter), p.Path == "/sweeps"},
	}
}

func (p *page) buildRunLink(runID int64, pairs ...any) string {
	return p.BuildLink(fmt.Sprint("/runs/", runID), filterParameters, pairs...)
}

// cleanText prepares text from users or their programs for display: it masks secrets, shortens
// absolute paths in a report, and truncates the result to maxWidth.
func (p *page) cleanText(maxWidth int, text string) string {
	text = text[:min(len(text), 8*maxWidth+1000)] // bounds the time for a huge point
	if text = redact.MaskText(text); !p.IsLive() {
		text = redact.ShortenPaths(text)
	}
	return truncateText(maxWidth, terminal.SanitizeText(strings.ReplaceAll(text, "\r\n", "\n")))
}

func (p *page) writeHTML(w io.Writer) error {
	return getTemplates().ExecuteTemplate(w, p.Template+".html", p)
}
