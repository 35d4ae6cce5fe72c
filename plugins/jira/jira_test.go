package jira_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/apitest"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/sdktest"
	"github.com/patchbay-mcp/patchbay/plugins/jira"
	"github.com/patchbay-mcp/patchbay/plugins/jira/jiratest"
)

type (
	args   = sdktest.Args
	object = map[string]any
)

type list struct {
	Items []object `json:"items"`
	Next  string   `json:"next_cursor"`
}

func (l list) column(name string) (values []any) {
	for _, item := range l.Items {
		values = append(values, item[name])
	}
	return values
}

// site is a fake with the connector pointed at it.
type site struct {
	*jiratest.Site
	*apitest.Connector
	cloud bool
}

func (s site) get(tool string, in args) object { return apitest.Result[object](s.Connector, tool, in) }

func (s site) list(tool string, in args) list { return apitest.Result[list](s.Connector, tool, in) }

func (s site) issue(key string) object { return s.get("get_issue", args{"issue": key}) }

// pages follows the cursors of a tool, an item at a time.
func (s site) pages(tool string, in args, column string) (values []any) {
	for in["limit"] = 1; in["cursor"] != ""; {
		page := s.list(tool, in)
		values, in["cursor"] = append(values, page.column(column)...), page.Next
	}
	return values
}

func (s site) sent(pattern string) string { return string(s.Last(pattern).Body) }

func (s site) either(cloud, dataCenter string) string {
	if s.cloud {
		return cloud
	}
	return dataCenter
}

func start(t testing.TB, deployment string) site {
	fake := jiratest.Start(t, deployment)
	return site{fake, apitest.Start(t, jira.Plugin(), fake.Settings()), deployment == jiratest.Cloud}
}

func both(t *testing.T, test func(*testing.T, site)) {
	jiratest.Deployments(t, func(t *testing.T, deployment string) { test(t, start(t, deployment)) })
}

func TestMain(m *testing.M) { apitest.Main(m, jira.Plugin()) }

func TestDefinition(t *testing.T) {
	sdktest.Snapshot(t, jira.Plugin())
	tools := jira.Plugin().Manifest().GetTools()
	average := len(strings.Join(tools, "")) / len(tools)
	t.Log("average bytes in a tool's definition:", average)
	assert.Less(t, average, 900)
}

func TestFailures(t *testing.T) {
	const key = "PAY-1"
	jiratest.Deployments(t, func(t *testing.T, deployment string) {
		apitest.Failures(t, func(t *testing.T) (*apitest.Service, *apitest.Connector) {
			s := start(t, deployment)
			s.Workspace.SetFile("a.txt", []byte("a"))
			return s.Service, s.Connector
		}, apitest.Calls{
			"get_me":            {},
			"find_users":        {"query": "ada"},
			"search_issues":     {"jql": "project = PAY", "fields": []string{"Labels"}},
			"get_issue":         {"issue": key},
			"list_comments":     {"issue": key},
			"list_worklogs":     {"issue": key},
			"list_transitions":  {"issue": key},
			"read_attachment":   {"attachment": "1"},
			"list_projects":     {},
			"get_project":       {"project": "PAY"},
			"get_create_fields": {"project": "PAY", "type": "Task"},
			"search_fields":     {},
			"list_boards":       {},
			"list_sprints":      {"board": "PAY board"},
			"create_issue":      {"project": "PAY", "type": "Task", "summary": "New", "assignee": "me"},
			"add_comment":       {"issue": key, "text": "Hi"},
			"transition_issue":  {"issue": key, "transition": "21"},
			"list_remote_links": {"issue": key},
			"add_remote_link":   {"issue": key, "url": "https://example.com", "title": "Example"},
			"link_issues":       {"issue": key, "relation": "blocks", "other": key},
			"add_worklog":       {"issue": key, "time_spent": "1h"},
			"attach_file":       {"issue": key, "file": "a.txt"},
			"save_attachment":   {"attachment": "1"},
			"create_sprint":     {"board": "7", "name": "Next"},
			"move_to_sprint":    {"issues": []string{key}, "sprint": "active"},
			"update_issue":      {"issue": key, "summary": "Changed"},
			"update_sprint":     {"sprint": 2, "state": "closed"},
			"delete_issue":      {"issue": key},
		}, "save_attachment")
	})
}

func TestConnection(t *testing.T) {
	both(t, func(t *testing.T, s site) {
		assert.Empty(t, s.Requests("*"), "opening reads nothing")
		require.NoError(t, s.Check())
		settings := s.Settings()
		settings["token"] = "expired"
		assert.ErrorContains(t, sdktest.Start(t, jira.Plugin(), settings).Check(), "did not accept the credential")
	})
}

func TestCloudUnderAnotherName(t *testing.T) {
	s := start(t, jiratest.DataCenter)
	s.Once("*/myself", apitest.Fault(apitest.JSON(http.StatusOK, `{"accountId":"1"}`)))
	assert.ErrorContains(t, s.Check(), "set deployment to cloud")
}

func TestAnonymousAnswersAreFailures(t *testing.T) {
	both(t, func(t *testing.T, s site) {
		const refused = "did not accept the credential"
		s.Once("POST */search*", apitest.JSON(http.StatusOK, `{"issues":[{"key":"PUB-1"}]}`, "X-Seraph-LoginReason", "AUTHENTICATED_FAILED"))
		assert.Contains(t, s.Fails("search_issues", args{"jql": "project = PAY"}), refused)

		s.Once("*/issue/PAY-1", apitest.Fault(apitest.JSON(http.StatusNotFound, `{}`, "X-AUSERNAME", "anonymous")))
		assert.Contains(t, s.Fails("get_issue", args{"issue": "PAY-1"}), refused)

		for tool, in := range map[string]args{
			"search_issues": {"jql": "project = NONE"}, "list_projects": {"query": "none"}, "find_users": {"query": "none"},
			"search_fields": {"query": "none"}, "list_boards": {"name": "none"},
		} {
			assert.JSONEq(t, `{"items":[]}`, s.OK(tool, in).Text, tool)
			s.Once("*/myself", apitest.Fault(apitest.JSON(http.StatusUnauthorized, `{}`)))
			assert.Contains(t, s.Fails(tool, in), refused, tool)
		}
	})
}

func TestErrors(t *testing.T) {
	s := start(t, jiratest.Cloud)
	for want, reply := range map[string]http.HandlerFunc{
		"No. a: One. b: Two.":       apitest.JSON(400, `{"errorMessages":["No."],"errors":{"b":"Two.","a":"One."}}`),
		"lacks a scope":             apitest.JSON(401, `{"code":401,"message":"Unauthorized; scope does not match"}`),
		"The account is locked":     apitest.JSON(403, `{}`, "X-Seraph-LoginReason", "AUTHENTICATION_DENIED"),
		"quota). Try again in 1h0m": apitest.JSON(429, `{}`, "Retry-After", "3600", "RateLimit-Reason", "quota"),
	} {
		s.Once("*/comment", apitest.Fault(reply))
		assert.Contains(t, s.Fails("add_comment", args{"issue": "PAY-1", "text": "Hi"}), want)
	}
}

// BenchmarkCall includes the fake's time and the loopback round trip.
func BenchmarkCall(b *testing.B) {
	s := start(b, jiratest.Cloud)
	for b.Loop() {
		s.OK("get_issue", args{"issue": "PAY-1"})
	}
}
