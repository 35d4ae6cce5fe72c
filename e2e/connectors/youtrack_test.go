package connectors

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/apitest"
	"github.com/patchbay-mcp/patchbay/plugins/youtrack/youtracktest"
)

func TestYouTrackSearchSetFieldsAndLogTime(t *testing.T) {
	service := apitest.Serve(t, youtracktest.New(), youtracktest.Spec)
	p := harness.Install(t)
	gateway := p.Serve()
	add(p, "yt", "youtrack", at(service.URL+youtracktest.Prefix, youtracktest.Token))
	client := connect(t, p, gateway, "default")
	call := func(tool, arguments string) string { return succeed(t, client, "yt__"+tool, arguments) }

	const search = `{"query":"project: APP #Unresolved Login"}`
	assert.Contains(t, call("search_issues", search), `"id":"APP-1"`)
	call("update_issue", `{"issue":"APP-1","fields":{"state":"fixed","Fix versions":["2.1","2.10"]}}`)
	call("log_work", `{"issue":"APP-1","duration":"1h 30m","date":"2030-01-14","type":"Development"}`)

	issue := call("get_issue", `{"issue":"APP-1"}`)
	assert.Contains(t, issue, `"State":"Fixed"`)
	assert.Contains(t, issue, `"Fix versions":["2.1","2.10"]`)
	assert.Contains(t, call("list_work_items", `{"issue":"APP-1"}`), `"date":"2030-01-14","minutes":90,"type":"Development"`)
	assert.JSONEq(t, `{"issues":[]}`, call("search_issues", search))
}
