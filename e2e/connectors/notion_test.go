package connectors

import (
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/apitest"
	"github.com/patchbay-mcp/patchbay/plugins/notion/notiontest"
)

func TestNotionQueriesAddsARowAndEditsItsPage(t *testing.T) {
	t.Parallel()
	fake, p := apitest.Serve(t, notiontest.New(), notiontest.Spec), harness.Install(t)
	add(p, "notion", "notion", at(fake.URL, notiontest.Token))

	type page struct {
		Title    string `json:"title"`
		URL      string `json:"url"`
		Markdown string `json:"markdown"`
		Results  []page `json:"results"`
	}
	call := func(tool string, arguments ...string) (result page) {
		require.NoError(t, json.Unmarshal([]byte(p.Run(append([]string{"call", "notion__" + tool}, arguments...)...)), &result))
		return result
	}
	pasted := notiontest.URL("Tasks", notiontest.Tasks) + "?v=0123456789abcdef0123456789abcdef&source=copy_link"
	openTasks := func() (titles []string) {
		for _, row := range call("query_database", "database="+pasted, `filter={"property":"Status","status":{"equals":"Open"}}`).Results {
			titles = append(titles, row.Title)
		}
		return titles
	}

	assert.Equal(t, []string{"Review"}, openTasks())
	row := call("create_page", "parent="+pasted, "markdown=# Plan\n\n- [ ] Draft",
		`properties={"Name":"Write the guide","Status":"open","Owner":"ada@example.com","Due":"2026-03-31"}`)
	assert.Equal(t, []string{"Review", "Write the guide"}, openTasks())

	call("edit_content", "page="+row.URL, `edits=[{"old_str":"[ ] Draft","new_str":"[x] Draft"}]`)
	call("append_content", "page="+row.URL, "markdown=Ready for **review**.")
	assert.Equal(t, "# Plan\n\n- [x] Draft\n\nReady for **review**.", call("get_page", "page="+row.URL).Markdown)
	assert.Contains(t, p.Run("call", "notion__get_page", "page="+row.URL), "Ada Park")
}
