// Package jiratest is a fake of Jira Cloud and Data Center that keeps state.
// It has the project PAY, with one scrum board and the issue PAY-1.
package jiratest

import (
	"fmt"
	"net/http"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/apitest"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/sdktest"
)

// The deployments, and the credential that both accept.
const (
	Cloud      = "cloud"
	DataCenter = "datacenter"
	Email      = "ada@example.com"
	Token      = "test-token"
)

// contextPath is where the fake Data Center is installed.
const contextPath = "/jira"

type object = map[string]any

// Site is a running fake.
type Site struct {
	*apitest.Service
	t     testing.TB
	cloud bool

	mu      sync.Mutex
	issues  []*issue
	sprints []object
	files   []file
}

// Deployments runs a test for each kind of Jira.
func Deployments(t *testing.T, test func(t *testing.T, deployment string)) {
	for _, deployment := range []string{Cloud, DataCenter} {
		t.Run(deployment, func(t *testing.T) { test(t, deployment) })
	}
}

// Start serves a fake until the test ends.
func Start(t testing.TB, deployment string) *Site {
	s := &Site{t: t, cloud: deployment == Cloud}
	for i, state := range []string{"closed", "active", "future"} {
		s.sprints = append(s.sprints, object{"id": i + 1, "name": fmt.Sprint("Sprint ", i+1), "state": state, "originBoardId": 7})
	}
	s.files = []file{{"notes.txt", []byte("Refunds take 5 days.")}}
	s.Seed(1)
	s.issues[0].fields["attachment"] = []any{s.attachment(1)}
	if s.cloud {
		s.Service = apitest.Serve(t, s.routes("", "/rest/api/3"), cloudSpec, agileSpec)
	} else {
		s.Service = apitest.Serve(t, s.routes(contextPath, "/rest/api/2"), dataCenterSpec)
	}
	return s
}

// Settings point the connector at the fake.
func (s *Site) Settings() sdktest.Settings {
	if s.cloud {
		return sdktest.Settings{"base_url": s.URL, "token": Token, "user": Email, "deployment": Cloud}
	}
	return sdktest.Settings{"base_url": s.URL + contextPath, "token": Token}
}

// handler answers a request, whose JSON body it is given, with a status and a body.
type handler func(r *http.Request, body object) (int, any)

func (s *Site) routes(root, api string) http.Handler {
	mux := http.NewServeMux()
	const agile = "/rest/agile/1.0"
	route := func(method, path string, h handler) { mux.Handle(method+" "+root+path, s.serve(h)) }
	route("GET", api+"/myself", func(*http.Request, object) (int, any) { return http.StatusOK, s.user(0) })
	route("GET", api+"/user/search", s.searchUsers)
	route("GET", api+"/field", s.listFields)
	route("GET", api+"/project/PAY", s.getProject)
	route("GET", api+"/issue/createmeta/PAY/issuetypes", s.listTypes)
	route("GET", api+"/issue/createmeta/PAY/issuetypes/{type}", s.listCreateFields)
	route("GET", api+"/issueLinkType", func(*http.Request, object) (int, any) { return http.StatusOK, object{"issueLinkTypes": linkTypes()} })
	route("POST", api+"/issueLink", s.link)
	route("POST", api+"/issue", s.create)
	route("GET", api+"/issue/{key}", s.onIssue(s.get))
	route("PUT", api+"/issue/{key}", s.onIssue(s.edit))
	route("DELETE", api+"/issue/{key}", s.onIssue(s.remove))
	route("GET", api+"/issue/{key}/transitions", s.onIssue(s.listTransitions))
	route("POST", api+"/issue/{key}/transitions", s.onIssue(s.transition))
	route("GET", api+"/issue/{key}/comment", s.onIssue(s.listComments))
	route("POST", api+"/issue/{key}/comment", s.onIssue(s.addComment))
	route("GET", api+"/issue/{key}/worklog", s.onIssue(s.listWorklogs))
	route("POST", api+"/issue/{key}/worklog", s.onIssue(s.addWorklog))
	route("GET", api+"/issue/{key}/remotelink", s.onIssue(listRemoteLinks))
	route("POST", api+"/issue/{key}/remotelink", s.onIssue(addRemoteLink))
	route("POST", api+"/issue/{key}/attachments", s.onIssue(s.attach))
	route("GET", api+"/attachment/{id}", s.describeFile)
	route("GET", agile+"/board", s.listBoards)
	route("GET", agile+"/board/7/sprint", s.listSprints)
	route("POST", agile+"/sprint", s.createSprint)
	route("POST", agile+"/sprint/{id}", s.updateSprint)
	route("POST", agile+"/sprint/{id}/issue", s.move)
	route("POST", agile+"/backlog/issue", s.move)
	if s.cloud {
		route("GET", api+"/project/search", s.listProjects)
		route("POST", api+"/search/jql", s.search)
		route("POST", api+"/search/approximate-count", s.count)
		route("POST", api+"/issue/bulkfetch", s.fetch)
		route("GET", api+"/attachment/content/{id}", s.download)
	} else {
		route("GET", api+"/project", s.listProjects)
		route("POST", api+"/search", s.search)
		route("GET", "/secure/attachment/{id}/{name}", s.download)
	}
	return mux
}

func (s *Site) serve(h handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		user, password, _ := r.BasicAuth()
		if s.cloud && (user != Email || password != Token) || !s.cloud && r.Header.Get("Authorization") != "Bearer "+Token {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		var body object
		if r.Header.Get("Content-Type") == "application/json" {
			if err := json.UnmarshalRead(r.Body, &body); err != nil {
				s.t.Errorf("the body of %s: %v", r.URL, err)
			}
		}
		status, reply := h(r, body)
		if content, isFile := reply.([]byte); isFile || reply == nil {
			w.WriteHeader(status)
			_, _ = w.Write(content)
			return
		}
		apitest.JSON(status, reply)(w, r)
	}
}

func refuse(status int, message string) (int, any) {
	return status, object{"errorMessages": []string{message}, "errors": object{}}
}

func refuseField(id, message string) (int, any) {
	return http.StatusBadRequest, object{"errorMessages": []string{}, "errors": object{id: message}}
}

// paged answers by offset. Like Jira, it may send fewer than were asked for.
func paged(r *http.Request, name string, all []object) object {
	start := apitest.Int(r.FormValue("startAt"))
	limit := min(apitest.Int(r.FormValue("maxResults")), 10)
	shown, next := apitest.Page(all, start, limit)
	page := object{name: shown, "startAt": start, "maxResults": limit, "total": len(all)}
	if name == "values" {
		page["isLast"] = next == 0
	}
	return page
}
