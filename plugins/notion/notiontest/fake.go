// Package notiontest is a fake of Notion's API that keeps state.
package notiontest

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/apitest"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
)

// Token is the only credential that the fake accepts.
const Token = "ntn_test"

// What a new fake holds.
const (
	// Home is a page of two paragraphs.
	Home = "aaaaaaaa-0000-4000-8000-000000000001"
	// Tasks is a database in Home.
	Tasks       = "aaaaaaaa-0000-4000-8000-000000000002"
	TasksSource = "aaaaaaaa-0000-4000-8000-000000000003"
	// Launch is a row that is Done.
	Launch = "aaaaaaaa-0000-4000-8000-000000000004"
	// Review is a row that is Open.
	Review = "aaaaaaaa-0000-4000-8000-000000000005"
	// Welcome is Home's first paragraph.
	Welcome = "aaaaaaaa-0000-4000-8000-000000000006"
	// Ada is a user.
	Ada = "aaaaaaaa-0000-4000-8000-000000000007"
	Bot = "aaaaaaaa-0000-4000-8000-000000000008"
)

const stamp = "2026-03-02T09:00:00.000Z"

// URL returns a link to a page or database, as Notion's Copy link gives it.
func URL(title, id string) string {
	return "https://www.notion.so/acme/" + strings.ReplaceAll(title, " ", "-") + "-" + strings.ReplaceAll(id, "-", "")
}

type object = map[string]any

// Fake is one workspace.
type Fake struct {
	mux *http.ServeMux

	mu        sync.Mutex
	serial    int
	pages     []*page
	databases []*database
	sources   []*source
	comments  []object
	users     []object
	uploads   []*upload
}

// New returns a workspace that holds the items named above.
func New() *Fake {
	f := &Fake{mux: http.NewServeMux(), users: []object{
		person(Ada, "Ada Park", "ada@example.com"),
		person("aaaaaaaa-0000-4000-8000-000000000009", "Sam Lee", "sam@example.com"),
		person("aaaaaaaa-0000-4000-8000-00000000000a", "Sam Lee", "lee@example.com"),
		{"object": "user", "id": Bot, "name": "Patchbay", "avatar_url": nil, "type": "bot", "bot": object{}},
	}}
	f.seed()
	for pattern, handler := range map[string]func(request) object{
		"GET /v1/users/me":                         func(request) object { return f.users[len(f.users)-1] },
		"GET /v1/users":                            func(r request) object { return r.list("user", f.users) },
		"POST /v1/search":                          f.search,
		"POST /v1/pages":                           f.createPage,
		"GET /v1/pages/{id}":                       func(r request) object { return f.showPage(f.page(r.id)) },
		"PATCH /v1/pages/{id}":                     f.updatePage,
		"POST /v1/pages/{id}/move":                 f.movePage,
		"GET /v1/pages/{id}/properties/{property}": f.listProperty,
		"GET /v1/pages/{id}/markdown":              func(r request) object { return f.page(r.id).showMarkdown() },
		"PATCH /v1/pages/{id}/markdown":            f.editMarkdown,
		"GET /v1/blocks/{id}/children":             f.listBlocks,
		"GET /v1/blocks/{id}":                      f.getBlock,
		"PATCH /v1/blocks/{id}/children":           f.appendBlocks,
		"POST /v1/file_uploads":                    f.createUpload,
		"POST /v1/file_uploads/{id}/send":          f.sendPart,
		"POST /v1/file_uploads/{id}/complete":      f.completeUpload,
		"DELETE /v1/blocks/{id}":                   f.deleteBlock,
		"GET /v1/comments":                         f.listComments,
		"POST /v1/comments":                        f.addComment,
		"POST /v1/databases":                       f.createDatabase,
		"GET /v1/databases/{id}":                   func(r request) object { return f.showDatabase(f.database(r.id)) },
		"PATCH /v1/databases/{id}":                 f.updateDatabase,
		"GET /v1/data_sources/{id}":                func(r request) object { return f.source(r.id).show() },
		"PATCH /v1/data_sources/{id}":              f.updateSource,
		"POST /v1/data_sources/{id}/query":         f.query,
	} {
		f.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			in := request{Request: r, id: r.PathValue("id")}
			isForm := strings.HasPrefix(r.Header.Get("Content-Type"), "multipart/form-data")
			if r.ContentLength > 0 && !isForm && json.UnmarshalRead(r.Body, &in.body) != nil {
				refuse("The body is not JSON.")
			}
			apitest.JSON(http.StatusOK, handler(in))(w, r)
		})
	}
	return f
}

func (f *Fake) seed() {
	options := func(names ...string) object {
		return object{"options": kit.Each(names, func(name string) any { return object{"name": name} })}
	}
	tasks := &database{item: item{id: Tasks, title: "Tasks"}, parent: object{"type": "page_id", "page_id": Home}}
	f.databases = []*database{tasks}
	rows := f.addSource(tasks, TasksSource, object{
		"Name": object{"title": object{}}, "Notes": object{"rich_text": object{}}, "Points": object{"number": object{}},
		"Status": object{"status": options("Open", "Done")}, "Priority": object{"select": options("High", "Low")},
		"Tags": object{"multi_select": options("web", "api")}, "Due": object{"date": object{}}, "Owner": object{"people": object{}},
		"Urgent": object{"checkbox": object{}}, "Link": object{"url": object{}}, "Files": object{"files": object{}},
		"Created":    object{"created_time": object{}},
		"Blocked by": object{"relation": object{"data_source_id": TasksSource, "single_property": object{}}},
	})
	row := func(id, title, status string) *page {
		return &page{id: id, source: rows, values: object{"Name": text(title), "Status": rows.option("Status", status)}}
	}
	f.pages = []*page{
		{id: Home, parent: object{"type": "workspace", "workspace": true}, values: object{"title": text("Home")},
			blocks: []block{{id: Welcome, text: "Welcome to the team."}, {id: f.newID(), text: "Ask the team anything."}}},
		row(Launch, "Launch", "Done"), row(Review, "Review", "Open"),
	}
}

// failure is thrown by a handler, and becomes an error reply.
type failure struct {
	status        int
	code, message string
}

func refuse(format string, args ...any) {
	panic(failure{http.StatusBadRequest, "validation_error", fmt.Sprintf(format, args...)})
}

func missing(kind, id string) failure {
	return failure{http.StatusNotFound, "object_not_found", fmt.Sprintf("Could not find %s with ID: %s.", kind, id)}
}

// Error is a reply in the form of Notion's errors.
func Error(status int, code, message string, headers ...string) http.HandlerFunc {
	return apitest.JSON(status, object{"object": "error", "status": status, "code": code, "message": message}, headers...)
}

func (f *Fake) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	defer func() {
		switch thrown := recover().(type) {
		case nil:
		case failure:
			Error(thrown.status, thrown.code, thrown.message)(w, r)
		default:
			panic(thrown)
		}
	}()
	switch {
	case strings.HasPrefix(r.URL.Path, storagePath):
		f.serveFile(w, r)
	case r.Header.Get("Authorization") != "Bearer "+Token:
		Error(http.StatusUnauthorized, "unauthorized", "API token is invalid.")(w, r)
	case r.Header.Get("Notion-Version") != "2026-03-11":
		Error(http.StatusBadRequest, "missing_version", "The version is not 2026-03-11.")(w, r)
	default:
		f.mux.ServeHTTP(w, r)
	}
}

type request struct {
	*http.Request
	id   string
	body object
}

// list returns the requested page of items. A cursor is an offset in the form of an ID.
func (r request) list(kind string, items []object) object {
	const prefix = "cccccccc-0000-4000-8000-"
	size := cmp.Or(apitest.Int(r.FormValue("page_size")), int(at[float64](r.body, "page_size")), 100)
	from := apitest.Int(strings.TrimPrefix(r.FormValue("start_cursor")+at[string](r.body, "start_cursor"), prefix))
	shown, next := apitest.Page(items, from, size)
	out := object{"object": "list", "type": kind, kind: object{}, "results": shown, "has_more": next > 0, "next_cursor": nil}
	if next > 0 {
		out["next_cursor"] = fmt.Sprintf("%s%012d", prefix, next)
	}
	return out
}

// at returns what is at a path in decoded JSON, or the zero T.
func at[T any](value any, path ...string) T {
	for _, name := range path {
		members, _ := value.(object)
		value = members[name]
	}
	found, _ := value.(T)
	return found
}

// find throws absent unless an item fits.
func find[T any](items []T, absent failure, fits func(T) bool) T {
	i := slices.IndexFunc(items, fits)
	if i < 0 {
		panic(absent)
	}
	return items[i]
}

func sameID(a, b string) bool {
	return strings.EqualFold(strings.ReplaceAll(a, "-", ""), strings.ReplaceAll(b, "-", ""))
}

func (f *Fake) newID() string {
	f.serial++
	return fmt.Sprintf("bbbbbbbb-0000-4000-8000-%012d", f.serial)
}

func person(id, name, email string) object {
	return object{"object": "user", "id": id, "name": name, "avatar_url": nil, "type": "person", "person": object{"email": email}}
}

func author() object { return object{"object": "user", "id": Bot} }

// text is rich text as a reply has it.
func text(content string) []any {
	if content == "" {
		return nil
	}
	return []any{object{
		"type": "text", "text": object{"content": content, "link": nil}, "plain_text": content, "href": nil,
		"annotations": object{"bold": false, "italic": false, "strikethrough": false, "underline": false, "code": false, "color": "default"},
	}}
}

func plain(richText any) string {
	return strings.Join(kit.Each(at[[]any](richText), func(span any) string { return at[string](span, "text", "content") }), "")
}

// common is what pages, databases and data sources all have.
func common(kind, id, title string, parent object, trashed bool) object {
	return object{
		"object": kind, "id": id, "parent": parent, "in_trash": trashed, "created_time": stamp, "last_edited_time": stamp,
		"icon": nil, "cover": nil, "url": URL(title, id), "public_url": nil,
	}
}
