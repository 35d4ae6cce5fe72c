package github_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/patchbay-mcp/patchbay/plugins/github/githubtest"
)

func TestTheTreeComesInPages(t *testing.T) {
	r := start(t)
	assert.JSONEq(t, `{"items":["docs/guide.md"],"total":1}`, r.call("get_tree", args{"ref": "docs", "path": "/docs/"}))
	assert.Contains(t, r.call("get_tree", args{"ref": "docs", "path": "./docs"}), "docs/guide.md")
	assert.Contains(t, r.call("get_tree", args{"ref": "docs", "path": "."}), "docs/guide.md")
	assert.Contains(t, r.fails("get_tree", args{"ref": "docs", "path": "doc"}), `no directory "doc"`)
	many := map[string]string{}
	for i := range 1200 {
		many[fmt.Sprintf("data/%04d", i)] = ""
	}
	r.fake.Push("main", "Add data", many)
	first := r.call("get_tree", nil)
	r.fake.Push("main", "Add more", map[string]string{"a": ""})
	second := r.call("get_tree", args{"cursor": member[string](t, first, "next_cursor")})
	assert.Len(t, append(member[[]string](t, first, "items"), member[[]string](t, second, "items")...), 1203)
	assert.Contains(t, r.fails("get_tree", args{"ref": "../x"}), "is not a ref")
}

func TestLabelsAreListedMadeAndRenamed(t *testing.T) {
	r := start(t)
	assert.JSONEq(t, `{"name":"good first/issue","color":"00ff00"}`, r.call("set_label", args{"name": "good first/issue", "color": "#00ff00"}))
	r.call("set_label", args{"name": "BUG", "new_name": "defect"})
	assert.JSONEq(t, `{"items":[{"name":"defect","color":"d73a4a"},{"name":"good first/issue","color":"00ff00"}],"issue_types":["Bug","Task"]}`, r.call("list_labels", nil))
	r.fails("set_label", args{"name": "missing", "new_name": "other"})

	r.refuse("GET */issue-types", http.StatusNotFound, "Not Found")
	assert.Len(t, member[[]object](t, r.call("list_labels", nil), "items"), 2, "a failed rename makes no label")
}

func TestSubIssuesAndTypes(t *testing.T) {
	r := start(t)
	made := r.call("create_issue", args{"title": "Find the cause", "type": "Task", "parent": 1})
	assert.Contains(t, made, `"type":"Task","parent":"acme/app#1"`)
	assert.Contains(t, r.call("get_issue", args{"number": 1}), `"sub_issues":[{"issue":"acme/app#3","title":"Find the cause","state":"open"}]`)

	r.call("create_issue", args{"title": "Epic"})
	for _, parent := range []string{"#4", "acme/app#4", "https://127.0.0.1/acme/app/issues/4#top"} {
		assert.Contains(t, r.call("update_issue", args{"number": 3, "parent": parent}), `"parent":"acme/app#4"`, parent)
	}
	assert.NotContains(t, r.call("get_issue", args{"number": 1}), "sub_issues")
	assert.NotContains(t, r.call("update_issue", args{"number": 3, "parent": "none", "type": "Bug"}), "parent")

	assert.Contains(t, r.fails("create_issue", args{"title": "Lost", "parent": "the epic"}), "parent must be")
	assert.Contains(t, r.fails("create_issue", args{"title": "Orphan", "parent": 99}), "issue 5 was created, but")
}

func TestRepositoriesAreMadePrivateAndForked(t *testing.T) {
	r := start(t)
	assert.Regexp(t, `"repo":"acme/tools".*"private":true`, r.OK("create_repo", args{"name": "tools", "organization": "acme"}).Text)
	assert.NotContains(t, r.OK("create_repo", args{"name": "blog", "public": true}).Text, "private")
	assert.Contains(t, r.Fails("create_repo", args{"name": "tools", "organization": "../user"}), "is not a name")
	assert.Regexp(t, `"repo":"ada/app".*"fork":true`, r.call("fork_repo", nil))

	assert.Contains(t, r.call("update_pull_request_branch", args{"number": 2}), "in the background")
	assert.Contains(t, r.fails("update_pull_request_branch", args{"number": 2, "head_sha": "0123"}), "didn't match")
}

func TestNotifications(t *testing.T) {
	r := start(t)
	assert.JSONEq(t, `{"items":[{"id":"71","repo":"acme/app","type":"PullRequest","number":2,"title":"Add a guide","reason":"review_requested","unread":true,"updated":"T"}]}`,
		r.call("list_notifications", nil))
	r.OK("mark_notification", args{"id": "71"})
	r.OK("mark_notification", args{"id": 71, "state": "done"})
	assert.JSONEq(t, `{"items":[]}`, r.OK("list_notifications", args{}).Text)
	assert.Contains(t, r.Fails("mark_notification", args{"id": "../71"}), "not a notification's id")
}

func TestSecurityAlertsNeverShowASecret(t *testing.T) {
	r := start(t)
	assert.Contains(t, r.call("list_security_alerts", args{"kind": "dependabot"}), `"rule":"GHSA-aaaa-bbbb-cccc","package":"left-pad","fixed_in":"1.3.1"`)
	assert.Contains(t, r.call("list_security_alerts", args{"kind": "code_scanning"}), `"location":"src/old.go:3"`)
	secrets := r.call("list_security_alerts", args{"kind": "secret_scanning", "state": "all"})
	assert.Contains(t, secrets, `"summary":"Acme key","rule":"acme_key","location":".env:1"`)
	assert.NotContains(t, secrets, githubtest.LeakedSecret)
}
