package youtrack_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/apitest"
	"github.com/patchbay-mcp/patchbay/plugins/internal/document/documenttest"
	"github.com/patchbay-mcp/patchbay/plugins/youtrack/youtracktest"
)

func TestSearch(t *testing.T) {
	service, connector := setup(t)
	service.Once("POST */issuesGetter/count", apitest.JSON(200, `{"count":-1}`))
	query := args{"query": "project: APP #Unresolved", "limit": 1}
	first := apitest.Result[map[string]any](connector, "search_issues", args{"query": query["query"], "limit": 1, "count": true})
	assert.EqualValues(t, 2, first["total"])
	assert.Len(t, first["issues"], 1)
	assert.Equal(t, query["query"], service.Last("GET */issues").Form().Get("query"))

	query["cursor"] = first["next_cursor"]
	assert.JSONEq(t, `{"issues":[{"id":"APP-2","summary":"Sync drops edits made offline","updated":"2030-01-15T09:30:00Z",
		"fields":{"Priority":"Normal","State":"Open","Type":"Bug"}}]}`, connector.OK("search_issues", query).Text)
	assert.JSONEq(t, `{"issues":[],"total":0}`, connector.OK("search_issues", args{"query": "a&b=c", "count": true}).Text)
	assert.Contains(t, connector.Fails("search_issues", args{"cursor": "page two"}), "cursor")
}

func TestGetIssue(t *testing.T) {
	service, connector := setup(t)
	connector.OK("link_issues", args{"issue": "APP-1", "link": "Depends on", "target": "OPS-1"})
	id := apitest.Result[map[string]any](connector, "add_attachment", args{"issue": "OPS-1", "file": "reports/q1.pdf"})["id"]
	connector.OK("update_issue", args{"issue": "OPS-1", "description": "Due **soon**"})
	assert.JSONEq(t, fmt.Sprintf(`{"id":"OPS-1","url":"%s/youtrack/issue/OPS-1","summary":"Rotate the certificates","description":"Due **soon**",
		"created":"2030-01-15T09:30:00Z","updated":"2030-01-15T09:30:00Z","reporter":"ada","comments":0,
		"fields":{"State":"Open"},"transitions":{"State":["start"]},"attachments":[{"id":%q,"name":"q1.pdf","size":9}],
		"links":{"is required for":["APP-1 Login fails after the token expires"]}}`, service.URL, id),
		connector.OK("get_issue", args{"issue": "OPS-1"}).Text)
	assert.Contains(t, connector.Fails("link_issues", args{"issue": "APP-1", "link": "blocks", "target": "APP-2"}), `"depends on"`)
}

func TestLongTextIsReadInParts(t *testing.T) {
	_, connector := setup(t)
	connector.OK("update_issue", args{"issue": "APP-1", "description": strings.Repeat("é", 50_000) + "END"})
	assert.NotContains(t, member(connector, "get_issue", args{"issue": "APP-1"}, "description"), "END")
	assert.Equal(t, `"END"`, member(connector, "get_issue", args{"issue": "APP-1", "offset": 50_000}, "description"))
}

func TestCreateIssue(t *testing.T) {
	service, connector := setup(t)
	assert.JSONEq(t, `{"Priority":"Major","Type":"Bug","State":"In Progress","Assignee":"ada","Subsystem":"Sync","Fix versions":["2.10"],
		"Fixed in build":"1407","Estimation":"1h 30m","Due Date":"2030-01-31"}`,
		member(connector, "create_issue", args{"project": "mobile app", "summary": "New", "description": "*Text*", "fields": jsontext.Value(
			`{"priority":"MAJOR","State":"in progress","Assignee":"me","Subsystem":"Sync","Fix versions":2.10,"Fixed in build":1407,"Estimation":"1.5h","Due Date":"2030-01-31"}`,
		)}, "fields"))
	assert.Contains(t, sent(service, "/issues"), `{"name":"Due Date","$type":"DateIssueCustomField","value":1896091200000}`)
	assert.Equal(t, `"*Text*"`, member(connector, "get_issue", args{"issue": "APP-3"}, "description"))

	const rarer = `{"Platform":["iOS","Android"],"Reviewers":["ada","sam.r"],"Team":"Support","Notes":"a\nb","Deployed":"2030-01-31T08:00:00Z","Points":0,"Cost":1.5,"Ticket":"007"}`
	assert.JSONEq(t, rarer, member(connector, "create_issue", args{"project": "ALL", "summary": "New", "fields": jsontext.Value(rarer)}, "fields"))
	assert.Contains(t, connector.Fails("create_issue", args{"project": "AP", "summary": "New"}), `"Mobile App" (APP)`)
}

func TestUpdateIssue(t *testing.T) {
	service, connector := setup(t)
	update := func(issue string, fields args) string {
		return member(connector, "update_issue", args{"issue": issue, "fields": fields}, "fields")
	}
	update("APP-1", args{"State": "Fixed", "Fix versions": []string{"2.1", "2.10"}, "Assignee": "Ada Byron"})
	assert.JSONEq(t, `{"customFields":[{"name":"Assignee","$type":"SingleUserIssueCustomField","value":{"login":"ada"}},
		{"name":"Fix versions","$type":"MultiVersionIssueCustomField","value":[{"name":"2.1"},{"name":"2.10"}]},
		{"name":"State","$type":"StateIssueCustomField","value":{"name":"Fixed"}}]}`, sent(service, "/issues/APP-1"))

	assert.Contains(t, update("APP-1", args{"Fix versions": nil, "Assignee": nil}), `"Assignee":null`)
	assert.JSONEq(t, `{"customFields":[{"name":"Assignee","$type":"SingleUserIssueCustomField","value":null},
		{"name":"Fix versions","$type":"MultiVersionIssueCustomField","value":[]}]}`, sent(service, "/issues/APP-1"))
	assert.Contains(t, update("ALL-1", args{"Deployed": "2030-01-31T10:00+02:00"}), `"Deployed":"2030-01-31T08:00:00Z"`)
	assert.Contains(t, update("APP-2", args{"State": "Behoben"}), `"State":"Fixed"`)

	connector.OK("update_issue", args{"issue": "APP-1", "summary": "Renamed", "description": ""})
	assert.JSONEq(t, `{"summary":"Renamed","description":""}`, sent(service, "/issues/APP-1"))
}

func TestBadFieldsChangeNothing(t *testing.T) {
	service, connector := setup(t)
	for _, bad := range []struct{ issue, fields, want string }{
		{"APP-1", `{}`, "nothing to change"},
		{"APP-1", `{"Status":"Fixed"}`, `no field is named "Status": choose from "State"`},
		{"APP-1", `{"Priority":"Major","State":"Done"}`, `field "State": no value is named "Done": choose from "Open"`},
		{"APP-1", `{"State":"Open","state":"Fixed"}`, "given twice"},
		{"APP-1", `{"State":["Open","Fixed"]}`, "one value"},
		{"APP-1", `{"State":{"name":"Fixed"}}`, "give a string"},
		{"APP-1", `{"Assignee":"Sam Lee"}`, "(sam.r)"},
		{"APP-1", `{"Estimation":90}`, "lacks a unit"},
		{"APP-1", `{"Estimation":"-1d"}`, "negative"},
		{"APP-1", `{"Estimation":"90s"}`, "whole minutes"},
		{"APP-1", `{"Due Date":"01/02/2030"}`, "YYYY-MM-DD"},
		{"ALL-1", `{"Points":1.5}`, "whole number"},
		{"ALL-1", `{"Cost":"NaN"}`, "not a number"},
		{"OPS-1", `{"State":"Fixed"}`, `transition out of "Open" as its value; no transition is named "Fixed": choose from "start"`},
	} {
		assert.Contains(t, connector.Fails("update_issue", args{"issue": bad.issue, "fields": jsontext.Value(bad.fields)}), bad.want)
	}
	assert.Empty(t, service.Requests("POST *"))
}

func TestStateMachine(t *testing.T) {
	service, connector := setup(t)
	moved := connector.OK("update_issue", args{"issue": "OPS-1", "fields": args{"State": "Start"}}).Text
	assert.JSONEq(t, `{"customFields":[{"name":"State","$type":"StateMachineIssueCustomField","event":{"id":"start","presentation":"start"}}]}`, sent(service, "/issues/OPS-1"))
	assert.Contains(t, moved, `"fields":{"State":"In Progress"},"transitions":{"State":["fix"]}`)
	assert.Equal(t, moved, connector.OK("update_issue", args{"issue": "OPS-1", "fields": args{"State": "In Progress"}}).Text)
}

func TestDeleteIssue(t *testing.T) {
	_, connector := setup(t)
	assert.Equal(t, "Deleted APP-1.", connector.OK("delete_issue", args{"issue": "APP-1"}).Text)
	assert.Contains(t, connector.Fails("get_issue", args{"issue": "APP-1"}), "APP-1 not found")
}

func TestComments(t *testing.T) {
	_, connector := setup(t)
	connector.OK("add_comment", args{"issue": "APP-1", "text": "First"})
	id := member(connector, "add_comment", args{"issue": "APP-1", "text": "`Second`"}, "id")
	first := apitest.Result[map[string]any](connector, "list_comments", args{"issue": "APP-1", "limit": 1})
	assert.JSONEq(t, `{"comments":[{"id":`+id+`,"author":"ada","created":"2030-01-15T09:30:00Z","text":"`+"`Second`"+`"}]}`,
		connector.OK("list_comments", args{"issue": "APP-1", "cursor": first["next_cursor"]}).Text)
}

func TestHistory(t *testing.T) {
	service, connector := setup(t)
	for range 42 {
		connector.OK("update_issue", args{"issue": "APP-1", "fields": args{"Priority": "Major"}})
	}
	connector.OK("update_issue", args{"issue": "APP-1", "fields": args{"State": "Fixed", "Due Date": "2030-01-31", "Estimation": "2h"}})
	first := apitest.Result[map[string]any](connector, "get_issue_history", args{"issue": "APP-1", "since": "2030-01-01"})
	assert.Equal(t, "1893456000000", service.Last("GET */activitiesPage").Form().Get("start"))
	assert.JSONEq(t, `{"changes":[
		{"time":"2030-01-15T09:30:00Z","author":"ada","field":"Due Date","added":"2030-01-31"},
		{"time":"2030-01-15T09:30:00Z","author":"ada","field":"Estimation","added":"120m"},
		{"time":"2030-01-15T09:30:00Z","author":"ada","field":"State","added":"Fixed","removed":"Open"}]}`,
		connector.OK("get_issue_history", args{"issue": "APP-1", "cursor": first["next_cursor"]}).Text)
}

func TestCommands(t *testing.T) {
	service, connector := setup(t)
	issues := []string{"APP-1", "APP-2"}
	assert.JSONEq(t, `{"applied":false,"steps":["Add tag R&D"]}`, connector.OK("apply_command", args{"issues": issues, "command": "tag R&D", "dry_run": true}).Text)
	assert.Contains(t, connector.Fails("apply_command", args{"issues": issues, "command": "delete"}), "use delete_issue")
	assert.Contains(t, connector.Fails("apply_command", args{"issues": issues, "command": "frob"}), "Unknown command: frob")
	service.Once("POST */assist", apitest.JSON(200, `{"commands":[]}`))
	assert.Contains(t, connector.Fails("apply_command", args{"issues": []string{"2-15"}, "command": " "}), "no command")
	assert.Contains(t, sent(service, "/commands/assist"), `"issues":[{"id":"2-15"}]`)
	assert.Empty(t, service.Requests("POST */commands"))

	assert.Equal(t, "true", member(connector, "apply_command", args{"issues": issues, "command": "tag urgent", "comment": "Why", "silent": true}, "applied"))
	assert.JSONEq(t, `{"query":"tag urgent","issues":[{"idReadable":"APP-1"},{"idReadable":"APP-2"}],"comment":"Why","silent":true}`, sent(service, "/commands"))
	assert.JSONEq(t, `["urgent"]`, member(connector, "get_issue", args{"issue": "APP-2"}, "tags"))
}

func TestAttachments(t *testing.T) {
	service, connector := setup(t)
	pdf := documenttest.PDF("Summary", "Costs")
	connector.Workspace.SetFile("reports/q1.pdf", []byte(pdf))
	assert.Equal(t, "token expired\n", connector.OK("get_attachment", args{"issue": "APP-1", "attachment": "trace.log"}).Text)
	assert.Equal(t, `"Q1.pdf"`, member(connector, "add_attachment", args{"issue": "APP-1", "file": "reports/q1.pdf", "name": "Q1.pdf"}, "name"))
	assert.Contains(t, sent(service, "/issues/APP-1/attachments"), "Content-Type: application/pdf")
	assert.Contains(t, connector.OK("get_attachment", args{"issue": "APP-1", "attachment": "Q1.pdf", "pages": "2"}).Text, "Costs\n[Page 2 of 2.]")
	assert.NotContains(t, connector.OK("get_issue", args{"issue": "APP-1"}).Text, youtracktest.Signature)

	save := args{"issue": "APP-1", "attachment": "Q1.pdf", "file": "copy.pdf"}
	assert.JSONEq(t, fmt.Sprintf(`{"file":"copy.pdf","bytes":%d}`, len(pdf)), connector.OK("save_attachment", save).Text)
	content, _ := connector.Workspace.File("copy.pdf")
	assert.Equal(t, pdf, string(content))
	assert.Contains(t, connector.Fails("save_attachment", save), "already has a file")
}

func TestBrokenDownloadSavesNothing(t *testing.T) {
	service, connector := setup(t)
	for _, broken := range []http.HandlerFunc{
		apitest.JSON(403, `{}`),
		apitest.JSON(200, `"half`, "Content-Length", "100"),
		apitest.JSON(200, "<html>Sign in</html>", "Content-Type", "text/html"),
	} {
		service.Once("GET */files/*", apitest.Fault(broken))
		assert.NotContains(t, connector.Fails("save_attachment", args{"issue": "APP-1", "attachment": "trace.log", "file": "t.log"}), youtracktest.Signature)
		_, exists := connector.Workspace.File("t.log")
		assert.False(t, exists)
	}
}

func TestAnEmbeddedPictureIsNeitherShownNorLost(t *testing.T) {
	_, connector := setup(t)
	const picture = "![](data:image/png;base64,"
	whole, shown := picture+strings.Repeat("A", 4000)+") Words", picture+"…3.0kB-left-out) Words"
	connector.OK("update_issue", args{"issue": "OPS-1", "description": whole})
	assert.Contains(t, connector.OK("get_issue", args{"issue": "OPS-1"}).Text, shown)
	assert.Contains(t, connector.Fails("update_issue", args{"issue": "OPS-1", "description": shown}), "would destroy it")
	assert.Contains(t, connector.Fails("update_article", args{"article": "APP-A-1", "content": shown}), "would destroy it")
}
