package jira_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/apitest"
	"github.com/patchbay-mcp/patchbay/plugins/internal/document/documenttest"
	"github.com/patchbay-mcp/patchbay/plugins/jira/jiratest"
)

func TestCreateWithFieldsByName(t *testing.T) {
	both(t, func(t *testing.T, s site) {
		const description = "## Cause\n\nThe **amount** is `nil`."
		created := s.get("create_issue", args{
			"project": "PAY", "type": "task", "summary": "A *plain* title", "description": description, "assignee": "ada@example.com",
			"fields": args{
				"priority": "high", "Labels": "urgent", "Story Points": "3.5", "Platforms": []string{"web", "iOS"}, "Steps": "1. Pay\n2. Refund",
				"Region": "Europe > Spain", "customfield_10005": "*Core*", "Due date": "2027-02-01", "Seen at": "2027-01-03T10:00+02:00", "Sprint": 3,
			},
		})
		link := s.Settings()["base_url"] + "/browse/PAY-2"
		assert.Equal(t, object{"key": "PAY-2", "url": link}, created)
		for _, part := range []string{
			`"customfield_10001":3.5`, `"customfield_10002":[{"id":"21"},{"id":"20"}]`, `"customfield_10004":{"id":"30","child":{"id":"31"}}`,
			`"customfield_10007":"2027-01-03T10:00:00.000+0200"`, `"customfield_10020":3`,
			s.either(`"assignee":{"accountId":"5b10a2844c20165700ede000"}`, `"assignee":{"name":"ada"}`),
			s.either(`"customfield_10003":{"type":"doc"`, `"customfield_10003":"# Pay\n# Refund"`),
		} {
			assert.Contains(t, s.sent("POST */issue"), part)
		}
		assert.Equal(t, object{
			"key": "PAY-2", "url": link, "summary": "A *plain* title", "type": "Task", "status": "To Do", "priority": "High",
			"assignee": "Ada Byron", "updated": "2027-01-04T09:00:00Z", "description": description,
			"fields": object{
				"Project": "Payments", "Labels": []any{"urgent"}, "Story Points": 3.5, "Platforms": []any{"Web", "iOS"}, "Steps": "1. Pay\n2. Refund",
				"Region": "Europe > Spain", "Team": "*Core*", "Due date": "2027-02-01", "Seen at": "2027-01-03T10:00:00+02:00",
				"Sprint": []any{object{"id": "3", "name": "Sprint 3", "state": "future"}},
			},
		}, s.issue(link))
	})
}

func TestBadFieldsWriteNothing(t *testing.T) {
	both(t, func(t *testing.T, s site) {
		for want, fields := range map[string]args{
			`"Team" (customfield_10005), "Team" (customfield_10006)`: {"Team": "Core"},
			`choose from "Story Points"`:                             {"Story": 1},
			`choose from "iOS" (20), "Web" (21)`:                     {"Platforms": []string{"Mac"}},
			`more than one user is named "Sam Lee"`:                  {"Assignee": "Sam Lee"},
			`no user is named "Ad": choose from "Ada Byron"`:         {"Assignee": "Ad"},
			`no active user matches`:                                 {"Assignee": "Zed"},
			`"three" is not a number`:                                {"Story Points": "three"},
			`is not a date`:                                          {"Due date": "1/2/2027"},
			`"Summary" is given twice`:                               {"Summary": "Other"},
			`"summary" is given twice`:                               {"summary": "Other"},
		} {
			assert.Contains(t, s.Fails("create_issue", args{"project": "PAY", "type": "Task", "summary": "New", "fields": fields}), want)
		}
		assert.Contains(t, s.Fails("create_issue", args{"project": "PAY", "type": "Bug", "summary": "New"}), `"Task" (10001)`)
		assert.Empty(t, s.Requests("POST *"))
	})
}

func TestParentsAndDeleting(t *testing.T) {
	both(t, func(t *testing.T, s site) {
		s.OK("create_issue", args{"project": "PAY", "type": "Task", "summary": "In the epic", "parent": "PAY-1"})
		assert.Contains(t, s.sent("POST */issue"), s.either(`"parent":{"key":"PAY-1"}`, `"customfield_10014":"PAY-1"`))
		s.OK("update_issue", args{"issue": "PAY-2", "parent": ""})
		assert.JSONEq(t, s.either(`{"update":{"parent":[{"set":{"none":true}}]}}`, `{"fields":{"customfield_10014":null}}`), s.sent("PUT *"))
		assert.NotContains(t, s.issue("PAY-2"), "parent")

		s.OK("create_issue", args{"project": "PAY", "type": "Subtask", "summary": "Part", "parent": "PAY-2"})
		assert.Equal(t, object{"key": "PAY-2", "summary": "In the epic", "status": "To Do"}, s.issue("PAY-3")["parent"])
		assert.Equal(t, []any{object{"key": "PAY-3", "summary": "Part"}}, s.issue("PAY-2")["subtasks"])

		assert.Contains(t, s.Fails("delete_issue", args{"issue": "PAY-2"}), "has subtasks")
		assert.Equal(t, "Deleted PAY-2.", s.OK("delete_issue", args{"issue": "PAY-2", "subtasks": true}).Text)
		assert.Contains(t, s.Fails("get_issue", args{"issue": "PAY-2"}), "does not exist")
	})
}

func TestUpdateSendsOnlyWhatChanges(t *testing.T) {
	both(t, func(t *testing.T, s site) {
		s.OK("update_issue", args{"issue": "PAY-1", "fields": args{"Labels": []string{"a", "b"}, "Story Points": 2}})
		updated := s.OK("update_issue", args{
			"issue": "PAY-1", "assignee": "", "description": nil, "fields": args{"Story Points": nil},
			"add": args{"Labels": []string{"c"}}, "remove": args{"Labels": "a"},
		})
		assert.Equal(t, "Updated PAY-1.", updated.Text)
		assert.JSONEq(t, `{"fields":{"assignee":null,"customfield_10001":null},"update":{"labels":[{"remove":"a"},{"add":"c"}]}}`, s.sent("PUT *"))
		assert.Equal(t, object{"Labels": []any{"b", "c"}}, s.issue("PAY-1")["fields"])
		assert.NotContains(t, s.issue("PAY-1"), "assignee")

		s.OK("update_issue", args{"issue": "PAY-1", "assignee": s.either("5b10a2844c20165700ede002", "sam2"), "fields": args{"customfield_10005": "A", "customfield_10006": "B", "Labels": nil}})
		assert.Equal(t, "Sam Lee", s.issue("PAY-1")["assignee"])
		assert.Equal(t, object{"Team (customfield_10005)": "A", "Team (customfield_10006)": "B"}, s.issue("PAY-1")["fields"])

		assert.Contains(t, s.Fails("update_issue", args{"issue": "PAY-1"}), "nothing to change")
		assert.Contains(t, s.Fails("update_issue", args{"issue": "PAY-1", "add": args{"Story Points": 1}}), "is no list")
	})
}

func TestAnAssigneeWithAHiddenEmail(t *testing.T) {
	s := start(t, jiratest.Cloud)
	const id = "5b10a2844c20165700ede002"
	sam := object{"accountId": id, "displayName": "Sam Lee", "active": true}
	s.Once("GET */user/search", apitest.JSON(http.StatusOK, []object{sam}))
	s.OK("update_issue", args{"issue": "PAY-1", "assignee": "sam@example.com"})
	assert.JSONEq(t, `{"fields":{"assignee":{"accountId":"`+id+`"}}}`, s.sent("PUT *"))

	sam["emailAddress"] = "sam@example.com.au"
	s.Once("GET */user/search", apitest.JSON(http.StatusOK, []object{sam}))
	assert.Contains(t, s.Fails("update_issue", args{"issue": "PAY-1", "assignee": "sam@example.com"}), "no user is named")
}

func TestTransitions(t *testing.T) {
	both(t, func(t *testing.T, s site) {
		assert.JSONEq(t, `{"items":[{"id":"21","name":"Start work","to":"In Progress"},{"id":"31","name":"Finish","to":"Done",
			"fields":[{"id":"resolution","name":"Resolution","type":"resolution","required":true,"choices":["Fixed"]}]}]}`,
			s.OK("list_transitions", args{"issue": "PAY-1"}).Text)
		for _, name := range []string{"21", "start work", "In Progress"} {
			assert.Equal(t, "PAY-1 is now In Progress.", s.OK("transition_issue", args{"issue": "PAY-1", "transition": name}).Text)
		}
		assert.Contains(t, s.Fails("transition_issue", args{"issue": "PAY-1", "transition": "Close"}), `"Finish" (31)`)
		assert.Contains(t, s.Fails("transition_issue", args{"issue": "PAY-1", "transition": "Done"}), "Resolution is required")
		s.OK("transition_issue", args{"issue": "PAY-1", "transition": "Done", "fields": args{"Resolution": "Fixed"}})
		assert.JSONEq(t, `{"transition":{"id":"31"},"fields":{"resolution":{"id":"1"}}}`, s.sent("POST */transitions"))
		assert.Equal(t, "Done", s.issue("PAY-1")["status"])
	})
}

func TestLinksReadAsGiven(t *testing.T) {
	both(t, func(t *testing.T, s site) {
		s.Seed(2)
		assert.Equal(t, "PAY-1 blocks PAY-2.", s.OK("link_issues", args{"issue": "PAY-1", "relation": "Blocks", "other": "PAY-2"}).Text)
		assert.JSONEq(t, `{"type":{"id":"1"},"inwardIssue":{"key":"PAY-1"},"outwardIssue":{"key":"PAY-2"}}`, s.sent("POST */issueLink"))
		s.OK("link_issues", args{"issue": "PAY-1", "relation": "is blocked by", "other": "PAY-3"})
		s.OK("link_issues", args{"issue": "PAY-1", "relation": "relates to", "other": "PAY-3"})
		assert.Equal(t, []any{
			object{"relation": "blocks", "key": "PAY-2", "status": "To Do"},
			object{"relation": "is blocked by", "key": "PAY-3", "status": "To Do"},
			object{"relation": "relates to", "key": "PAY-3", "status": "To Do"},
		}, s.issue("PAY-1")["links"])
	})
}

func TestCommentsAndWorklogs(t *testing.T) {
	both(t, func(t *testing.T, s site) {
		added := s.OK("add_comment", args{"issue": "PAY-1", "text": "**First**"})
		assert.JSONEq(t, `{"id":"1","author":"Ada Byron","time":"2027-01-04T09:00:00Z"}`, added.Text)
		s.OK("add_comment", args{"issue": "PAY-1", "text": "Over to [@sam1](mention:sam1)"})
		assert.Contains(t, s.sent("POST */comment"), s.either(`{"type":"mention","attrs":{"id":"sam1"`, "Over to [~sam1]"))
		assert.Equal(t, []any{"Over to [@sam1](mention:sam1)", "**First**"}, s.pages("list_comments", args{"issue": "PAY-1"}, "text"))

		logged := s.OK("add_worklog", args{"issue": "PAY-1", "time_spent": "1h 30m", "started": "2027-01-03T10:00", "comment": "*Review*"})
		assert.JSONEq(t, `{"id":"1","author":"Ada Byron","time":"2027-01-03T10:00:00Z","time_spent":"1h 30m","seconds":5400}`, logged.Text)
		s.OK("add_worklog", args{"issue": "PAY-1", "time_spent": "5m"})
		assert.Equal(t, []any{"*Review*", nil}, s.pages("list_worklogs", args{"issue": "PAY-1"}, "text"))
	})
}

func TestATransitionKeepsItsComment(t *testing.T) {
	both(t, func(t *testing.T, s site) {
		s.OK("transition_issue", args{"issue": "PAY-1", "transition": "Start work", "comment": "**Mine**"})
		assert.NotContains(t, s.sent("POST */transitions"), "Mine", "it has no screen")
		s.OK("transition_issue", args{"issue": "PAY-1", "transition": "Finish", "fields": object{"Resolution": "Fixed", "Comment": "Shipped"}})
		assert.Contains(t, s.sent("POST */transitions"), `"update":{"comment":[{"add":{"body":`)
		assert.Equal(t, []any{"Shipped", "**Mine**"}, s.pages("list_comments", args{"issue": "PAY-1"}, "text"))
		assert.Contains(t, s.Fails("transition_issue", args{"issue": "PAY-1", "transition": "Finish", "comment": "a", "fields": object{"comment": "b"}}), "twice")
	})
}

func TestInternalComments(t *testing.T) {
	both(t, func(t *testing.T, s site) {
		s.OK("add_comment", args{"issue": "PAY-1", "text": "We are on it"})
		s.OK("add_comment", args{"issue": "PAY-1", "text": "Do not refund", "internal": true})
		assert.Contains(t, s.sent("POST */comment"), `"properties":[{"key":"sd.public.comment","value":{"internal":true}}]`)
		assert.Equal(t, []any{true, nil}, s.pages("list_comments", args{"issue": "PAY-1"}, "internal"))
	})
}

func TestAttachments(t *testing.T) {
	both(t, func(t *testing.T, s site) {
		pdf := []byte(documenttest.PDF("Summary", "Refunds"))
		s.Workspace.SetFile("reports/q3 #1.pdf", pdf)
		attached := s.get("attach_file", args{"issue": "PAY-1", "file": "reports/q3 #1.pdf"})
		assert.Equal(t, object{"id": "2", "name": "q3 #1.pdf", "bytes": float64(len(pdf))}, attached)
		assert.Contains(t, s.issue("PAY-1")["attachments"], attached)

		assert.Equal(t, "Refunds take 5 days.", s.OK("read_attachment", args{"attachment": "1"}).Text)
		assert.Contains(t, s.OK("read_attachment", args{"attachment": "2", "pages": "2"}).Text, "Refunds\n[Page 2 of 2.]")
		s.OK("save_attachment", args{"attachment": "2"})
		saved, _ := s.Workspace.File("q3 #1.pdf")
		assert.Equal(t, pdf, saved)
		assert.Contains(t, s.Fails("save_attachment", args{"attachment": "1", "file": "q3 #1.pdf"}), "already has a file")

		s.Once(s.either("*/content/1", "*/notes.txt"), apitest.Fault(apitest.JSON(http.StatusOK, "<html>Sign in</html>\n", "Content-Type", "text/html")))
		assert.Contains(t, s.Fails("save_attachment", args{"attachment": "1"}), "sign-in page")
	})
}

func TestKeysStayInTheirSegment(t *testing.T) {
	both(t, func(t *testing.T, s site) {
		s.Fails("delete_issue", args{"issue": "PAY-1/comment?x"})
		assert.Len(t, s.Requests("DELETE */issue/PAY-1%2Fcomment%3Fx"), 1)
	})
}

func TestSearch(t *testing.T) {
	both(t, func(t *testing.T, s site) {
		s.Seed(1)
		s.OK("create_issue", args{"project": "PAY", "type": "Task", "summary": "Not indexed yet", "fields": args{"Story Points": 5}})
		assert.Equal(t, []any{"PAY-1", "PAY-2", "PAY-3"}, s.pages("search_issues", args{"jql": "project = PAY"}, "key"))
		assert.Equal(t, 3.0, s.get("search_issues", args{"jql": "project = PAY", "limit": 1})[s.either("approximate_total", "total")])
		found := s.list("search_issues", args{"jql": "project = PAY", "fields": []string{"story points"}})
		assert.Equal(t, []any{nil, nil, object{"Story Points": 5.0}}, found.column("fields"))

		assert.Contains(t, s.Fails("search_issues", args{"jql": "project = PAY", "fields": []string{"Team"}}), "more than one field")
		assert.Contains(t, s.Fails("search_issues", args{"jql": "nonsense"}), "Error in the JQL Query")
		assert.Contains(t, s.Fails("search_issues", args{"jql": "project = PAY", "cursor": "?"}), "cursor")
	})
}

func TestSearchIsCompact(t *testing.T) {
	both(t, func(t *testing.T, s site) {
		s.Seed(29)
		result := s.OK("search_issues", args{"jql": "project = PAY"})
		require.Len(t, s.list("search_issues", args{"jql": "project = PAY"}).Items, 30)

		asked := s.Last("POST *")
		again := httptest.NewRequest(asked.Method, s.URL+asked.URL.Path, bytes.NewReader(asked.Body))
		again.Header, again.RequestURI = asked.Header, ""
		reply, err := http.DefaultClient.Do(again)
		require.NoError(t, err)
		defer reply.Body.Close()
		sent, err := io.ReadAll(reply.Body)
		require.NoError(t, err)
		t.Logf("%d bytes for Jira's %d", len(result.Text), len(sent))
		assert.Less(t, len(result.Text), len(sent)/5)
	})
}
