// Package googletest is a fake of Google Sheets, Gmail, Calendar, Drive and Docs that keeps state, for tests.
package googletest

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/apitest"
)

// Token is the access token that the fake takes, and Me its user.
const (
	Token = "ya29.test-token"
	Me    = "me@example.com"
)

// Object is a JSON object as Google sends it.
type Object = map[string]any

// Fake is one user's account. A test reads and changes its fields between calls.
type Fake struct {
	*apitest.Service
	Tabs     []*Tab
	Messages []*Message
	Events   []Object
	Files    []*File
	Doc      Doc

	mu       sync.Mutex
	mux      *http.ServeMux
	sessions []func(content []byte) any
	labels   []Object
	serial   int
}

// Start serves an account that takes [Token].
func Start(t testing.TB) *Fake {
	return StartBehind(t, func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "Bearer "+Token {
				Error(http.StatusUnauthorized, "authError", "Invalid Credentials")(w, r)
				return
			}
			next.ServeHTTP(w, r)
		})
	})
}

// StartBehind leaves credentials to guard.
func StartBehind(t testing.TB, guard func(http.Handler) http.Handler) *Fake {
	described, err := specs()
	require.NoError(t, err)
	f := &Fake{mux: http.NewServeMux()}
	f.serveSheets()
	f.serveGmail()
	f.serveCalendar()
	f.serveDrive()
	f.serveDocs()
	f.handle("PUT /upload/sessions/{n}", func(r request) any {
		n, _ := strconv.Atoi(r.PathValue("n"))
		return f.sessions[n](r.body)
	})
	// Handlers read the service, and nothing else orders this before a request from another process.
	f.mu.Lock()
	defer f.mu.Unlock()
	f.Service = apitest.Serve(t, guard(f.mux), described...)
	return f
}

// Error is a failure in the form that Gmail, Calendar and Drive use.
func Error(status int, reason, message string) http.HandlerFunc {
	return apitest.JSON(status, Object{"error": Object{"code": status, "message": message, "errors": []Object{{"reason": reason}}}}, "Retry-After", "0")
}

func notFound() http.HandlerFunc { return Error(http.StatusNotFound, "notFound", "Not Found") }

func invalid(message string) http.HandlerFunc {
	return Error(http.StatusBadRequest, "invalid", message)
}

type request struct {
	*http.Request
	body []byte
}

func (r request) query(name string) string { return r.URL.Query().Get(name) }

func decode[T any](r request) (value T) {
	if err := json.Unmarshal(r.body, &value, json.MatchCaseInsensitiveNames(true)); err != nil {
		panic(err)
	}
	return value
}

// handle serves what answer returns: a handler, nil for no content, or else a JSON value.
func (f *Fake) handle(pattern string, answer func(request) any) {
	f.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		f.mu.Lock()
		defer f.mu.Unlock()
		body, _ := io.ReadAll(r.Body)
		switch reply := answer(request{r, body}).(type) {
		case http.HandlerFunc:
			reply(w, r)
		case nil:
			w.WriteHeader(http.StatusNoContent)
		default:
			apitest.JSON(http.StatusOK, reply)(w, r)
		}
	})
}

// handleUpload serves a POST to path, with and without a resumable upload of content.
func (f *Fake) handleUpload(path string, create func(r request, content []byte) any) {
	f.handle("POST "+path, func(r request) any { return create(r, nil) })
	f.handle("POST /upload"+path, func(r request) any {
		f.sessions = append(f.sessions, func(content []byte) any {
			if r.query("uploadType") != "resumable" || r.Header.Get("X-Upload-Content-Length") != strconv.Itoa(len(content)) {
				return invalid("The upload is not as announced")
			}
			return create(r, content)
		})
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", fmt.Sprint(f.URL, "/upload/sessions/", len(f.sessions)-1))
		})
	})
}

func (f *Fake) newID(prefix string) string {
	f.serial++
	return prefix + strconv.Itoa(f.serial)
}

// page returns the requested part of a list, whose size is in the named parameter.
func page(r request, sizeParameter, member string, items []Object) Object {
	shown, next := apitest.Page(items, apitest.Int(r.query("pageToken")), apitest.Int(r.query(sizeParameter)))
	reply := Object{member: shown}
	if next > 0 {
		reply["nextPageToken"] = strconv.Itoa(next)
	}
	return reply
}
