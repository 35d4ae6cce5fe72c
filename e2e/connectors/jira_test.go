package connectors

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
	"github.com/patchbay-mcp/patchbay/plugins/jira/jiratest"
)

func TestJiraCreatesPlansAndTransitionsAnIssue(t *testing.T) {
	t.Parallel()
	jiratest.Deployments(t, func(t *testing.T, deployment string) {
		fake, p := jiratest.Start(t, deployment), harness.Install(t)
		add(p, "jira", "jira", fake.Settings())

		created := p.Run("call", "jira__create_issue", "project=PAY", "type=Task", "summary=Retry refunds",
			"description=## Plan\n\n- Retry **twice**", `fields={"Story Points":5}`)
		assert.Contains(t, created, "PAY-2")
		p.Run("call", "jira__move_to_sprint", `issues=["PAY-2"]`, "sprint=active")
		p.Run("call", "jira__transition_issue", "issue=PAY-2", "transition=Start work")

		assert.JSONEq(t, `{"key":"PAY-2","url":"`+fake.Settings()["base_url"]+`/browse/PAY-2","summary":"Retry refunds","type":"Task",
			"status":"In Progress","updated":"2027-01-04T09:00:00Z","description":"## Plan\n\n- Retry **twice**",
			"fields":{"Project":"Payments","Story Points":5,"Sprint":[{"id":"2","name":"Sprint 2","state":"active"}]}}`,
			p.Run("call", "jira__get_issue", "issue=PAY-2"))
	})
}
