// Package slacktest is a fake Slack workspace that keeps state.
//
// It starts with the channels #general and #random, of which the token's user
// has joined the first, and the people Ada Lovelace, and two called Sam Lee.
package slacktest

import (
	"cmp"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/apitest"
)

// What the workspace starts with.
const (
	BotToken  = "xoxb-test-bot"
	UserToken = "xoxp-test-user"
	Self      = "U0000SELF"
	Ada       = "U00000ADA"
	General   = "C0GENERAL"
	Random    = "C00RANDOM"
	// Welcome is the ts of Ada's message in #general, and Notes the ID of the text file in it.
	Welcome = "1767225600.000100"
	Notes   = "F000NOTES"
)

// maxPage is small, as Slack's pages may be, so that every search for a name takes several.
const maxPage = 2

// Workspace is the running fake.
type Workspace struct {
	*apitest.Service

	mu       sync.Mutex
	serial   int
	channels []*Channel
	files    map[string]*File
	canvases map[string][]string
}

// Canvas is the ID of the one that the workspace starts with.
const Canvas = "F0CANVAS01"

// Channel is a conversation.
type Channel struct {
	ID, Name, Topic string
	// With is the other person of a direct conversation.
	With              string
	Private, Archived bool
	Members           []string
	// Messages are oldest first, and include the replies.
	Messages []Message
	// Scheduled messages have their IDs in TS.
	Scheduled []Message
}

// Message is a message or a reply. Text is as it was sent.
type Message struct {
	TS, Thread, User, Text string
	Reactions, Files       []string
}

// File is an upload.
type File struct {
	Name    string
	Content []byte
	length  int
}

// Start serves a fresh workspace until the test ends.
func Start(t testing.TB) *Workspace {
	w := &Workspace{
		channels: []*Channel{
			{ID: General, Name: "general", Members: []string{Self, Ada}, Messages: []Message{{TS: Welcome, User: Ada, Text: "Welcome!", Files: []string{Notes}}}},
			{ID: Random, Name: "random", Members: []string{Ada}},
		},
		files: map[string]*File{Notes: {Name: "notes.txt", Content: []byte("Agenda")}},
	}
	// Handlers read the service, and nothing else orders this before a request from another process.
	w.mu.Lock()
	defer w.mu.Unlock()
	w.canvases = map[string][]string{Canvas: {"# Notes"}}
	w.Service = apitest.Serve(t, http.HandlerFunc(w.serve), spec)
	return w
}

// BaseURL is the value for the connector's setting base_url.
func (w *Workspace) BaseURL() string { return w.URL + "/api" }

// Channel returns a conversation as it is now. It must exist.
func (w *Workspace) Channel(id string) Channel {
	w.mu.Lock()
	defer w.mu.Unlock()
	ch := *w.channel(id)
	ch.Members = slices.Clone(ch.Members)
	ch.Messages = slices.Clone(ch.Messages)
	ch.Scheduled = slices.Clone(ch.Scheduled)
	return ch
}

// Rename gives a channel another name, as a person in Slack might.
func (w *Workspace) Rename(id, name string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.channel(id).Name = name
}

// File returns an upload. It must exist.
func (w *Workspace) File(id string) File {
	w.mu.Lock()
	defer w.mu.Unlock()
	return *w.files[id]
}

func (w *Workspace) channel(id string) *Channel {
	if i := slices.IndexFunc(w.channels, func(ch *Channel) bool { return ch.ID == id }); i >= 0 {
		return w.channels[i]
	}
	return nil
}

func (w *Workspace) newID(prefix string) string {
	w.serial++
	return prefix + strconv.Itoa(10_000_000+w.serial)
}

func (w *Workspace) serve(out http.ResponseWriter, r *http.Request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	token := cmp.Or(r.PostFormValue("token"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	known := token == BotToken || token == UserToken
	if strings.HasPrefix(r.URL.Path, "/files/") {
		w.transfer(out, r, known)
		return
	}
	method := strings.TrimPrefix(r.URL.Path, "/api/")
	reply := failure("invalid_auth")
	if token == BotToken && method == "search.messages" {
		reply = failure("not_allowed_token_type")
	} else if known {
		reply = w.call(method, r.Form)
	}
	reply["ok"] = reply["error"] == nil
	apitest.JSON(http.StatusOK, reply)(out, r)
}

func (w *Workspace) transfer(out http.ResponseWriter, r *http.Request, authorized bool) {
	switch file := w.files[path.Base(r.URL.Path)]; {
	case file == nil:
		out.Header().Set("Content-Type", "text/html")
		_, _ = io.WriteString(out, "<html>Sign in</html>")
	case r.Method == http.MethodPost:
		file.Content, _ = io.ReadAll(r.Body)
		_, _ = io.WriteString(out, "OK - "+strconv.Itoa(len(file.Content)))
	case authorized:
		_, _ = out.Write(file.Content)
	default:
		http.Redirect(out, r, "/files/sign-in", http.StatusFound)
	}
}

func failure(code string) object { return object{"error": code} }

// page returns the reply that holds one page of items under the given name.
func page[T any](name string, items []T, form url.Values) object {
	shown, end := apitest.Page(items, apitest.Int(strings.TrimPrefix(form.Get("cursor"), "at:")), min(apitest.Int(form.Get("limit")), maxPage))
	next := ""
	if end > 0 {
		next = "at:" + strconv.Itoa(end)
	}
	return object{name: shown, "response_metadata": object{"next_cursor": next}}
}
