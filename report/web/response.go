package web

import (
	"bytes"
	"fmt"
	"net/http"
)

// contentTag divides every page into a head, which is cheap and has the filter, and the content.
const contentTag = `<div id="content">`

// minStreamedRunCount is the number of runs from which the content takes a noticeable time. Tests lower it.
var minStreamedRunCount = 20_000

// sendPageHead sends the head of the page, so that the browser shows the counts and accepts another
// filter while the content is computed. The status is then 200, even if the content is an error.
func (r *request) sendPageHead() {
	var html bytes.Buffer
	if r.writeHTML(&html) != nil {
		return // sendPage reports the error
	}
	head, _, _ := bytes.Cut(html.Bytes(), []byte(contentTag))
	r.isHeadSent = true
	r.response.Header().Set("Content-Type", "text/html; charset=utf-8")
	fmt.Fprintf(r.response, `%s%s<p id="pending" class="card" role="status">Analysing the runs…</p>`, head, contentTag)
	_ = http.NewResponseController(r.response).Flush() // the browser may have disconnected
}

// sendPage sends the page, or the part of it that sendPageHead has not.
func (r *request) sendPage(status int) {
	var html bytes.Buffer
	if err := r.writeHTML(&html); err != nil {
		http.Error(r.response, err.Error(), http.StatusInternalServerError)
		return
	}
	unsent := html.Bytes()
	if r.isHeadSent {
		_, unsent, _ = bytes.Cut(unsent, []byte(contentTag))
	} else {
		r.response.Header().Set("Content-Type", "text/html; charset=utf-8")
		r.response.WriteHeader(status)
	}
	_, _ = r.response.Write(unsent) // the browser may have disconnected
}
