package notion_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/apitest"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/sdktest"
	"github.com/patchbay-mcp/patchbay/plugins/notion"
	fake "github.com/patchbay-mcp/patchbay/plugins/notion/notiontest"
)

type args = sdktest.Args

// item holds the members of any result.
type item struct {
	ID         string         `json:"id"`
	Type       string         `json:"type"`
	Title      string         `json:"title"`
	Text       string         `json:"text"`
	URL        string         `json:"url"`
	Markdown   string         `json:"markdown"`
	Discussion string         `json:"discussion_id"`
	InTrash    bool           `json:"in_trash"`
	Parent     jsontext.Value `json:"parent"`
	Properties jsontext.Value `json:"properties"`
	Partial    []string       `json:"may_be_incomplete"`
	Sources    []item         `json:"data_sources"`
	Results    []item         `json:"results"`
	NextCursor string         `json:"next_cursor"`
	Incomplete string         `json:"incomplete"`
	Unread     []string       `json:"unread_blocks"`
}

const unshared = "dddddddd-0000-4000-8000-000000000001"

var (
	homeURL  = fake.URL("Home", fake.Home)
	tasksURL = fake.URL("Tasks", fake.Tasks) + "?v=0123456789abcdef0123456789abcdef"
)

func TestMain(m *testing.M) { apitest.Main(m, notion.Plugin()) }

func connect(t testing.TB, url string) *apitest.Connector {
	return apitest.Start(t, notion.Plugin(), sdktest.Settings{"token": fake.Token, "base_url": url})
}

func setup(t *testing.T) (*apitest.Service, *apitest.Connector) {
	service := apitest.Serve(t, fake.New(), fake.Spec)
	return service, connect(t, service.URL)
}

func call(c *apitest.Connector, tool string, in args) item { return apitest.Result[item](c, tool, in) }

func assertSent(t *testing.T, service *apitest.Service, pattern, body string) {
	t.Helper()
	assert.JSONEq(t, body, string(service.Last(pattern).Body))
}

// loose is a reply that is abridged or newer than the description.
func loose(body string) apitest.Fault { return apitest.Fault(apitest.JSON(http.StatusOK, body)) }

func TestDefinition(t *testing.T) {
	sdktest.Snapshot(t, notion.Plugin())
	tools := notion.Plugin().Manifest().GetTools()
	average := len(strings.Join(tools, "")) / len(tools)
	t.Logf("%d bytes a tool", average)
	assert.Less(t, average, 900)
}

func TestCheck(t *testing.T) {
	service, c := setup(t)
	require.NoError(t, c.Check())
	wrong := sdktest.Start(t, notion.Plugin(), sdktest.Settings{"token": "ntn_wrong", "base_url": service.URL})
	assert.ErrorContains(t, wrong.Check(), "did not accept the credential")
}

func TestFailures(t *testing.T) {
	withFile := func(t *testing.T) (*apitest.Service, *apitest.Connector) {
		workspace := fake.New()
		service := apitest.Serve(t, workspace, fake.Spec)
		workspace.Attach(service.URL, fake.Review, "minutes.txt", "Minutes")
		c := connect(t, service.URL)
		c.Workspace.SetFile("out/notes.txt", []byte("Notes"))
		return service, c
	}
	apitest.Failures(t, withFile, apitest.Calls{
		"search":          {},
		"get_page":        {"page": fake.Home},
		"list_blocks":     {"page": fake.Home},
		"get_database":    {"database": fake.Tasks},
		"query_database":  {"database": fake.Tasks},
		"list_comments":   {"page": fake.Home},
		"list_users":      {},
		"create_page":     {"parent": fake.Tasks, "properties": args{"Owner": "Ada Park"}},
		"append_content":  {"page": fake.Home, "markdown": "More"},
		"add_comment":     {"page": fake.Home, "markdown": "Hi"},
		"create_database": {"parent": fake.Home, "title": "Bugs"},
		"move_page":       {"page": fake.Launch, "parent": fake.Home},
		"update_page":     {"page": fake.Launch, "properties": args{"Points": 1}},
		"edit_content":    {"page": fake.Home, "markdown": "New"},
		"update_database": {"database": fake.Tasks, "title": "Work", "properties": []args{{"name": "Cost", "type": "number"}}},
		"delete_block":    {"block": fake.Welcome},
		"attach_file":     {"page": fake.Home, "workspace_file": "out/notes.txt"},
		"get_attachment":  {"page": fake.Review},
		"save_attachment": {"page": fake.Review},
	}, "save_attachment")
}

func TestErrorsSayWhatToDo(t *testing.T) {
	service, c := setup(t)
	assert.Contains(t, c.Fails("get_page", args{"page": unshared}), "not shared")
	assert.Contains(t, c.Fails("create_page", args{"parent": unshared}), "Could not find page")
	assert.Contains(t, c.Fails("query_database", args{"database": unshared}), "Could not find database")
	assert.Contains(t, c.Fails("get_page", args{"page": tasksURL}), "query_database")
	assert.Contains(t, c.Fails("get_page", args{"page": "Home"}), "find it with search")

	service.Once("GET /v1/comments", fake.Error(403, "restricted_resource", "Insufficient permissions for this endpoint."))
	assert.Contains(t, c.Fails("list_comments", args{"page": fake.Home}), "lacks a capability")
	service.Once("GET /v1/users", fake.Error(429, "rate_limited", "Slow down.", "Retry-After", "90"))
	assert.Contains(t, c.Fails("list_users", nil), "Try again in 1m30s")
	service.Once("POST /v1/search", loose(`{}`))
	assert.Contains(t, c.Fails("search", nil), "not a Notion object")
}

func TestOverloadRepeatsAWrite(t *testing.T) {
	service, c := setup(t)
	service.Once("POST /v1/comments", apitest.Fault(fake.Error(529, "service_overload", "Busy.", "Retry-After", "0")))
	c.OK("add_comment", args{"page": fake.Home, "markdown": "Hi"})
	sent := service.Requests("POST /v1/comments")
	require.Len(t, sent, 2)
	assert.Equal(t, sent[0].Body, sent[1].Body)
}

func TestSecondPages(t *testing.T) {
	_, c := setup(t)
	for range 2 {
		c.OK("add_comment", args{"page": fake.Home, "markdown": "Hi"})
	}
	for tool, in := range map[string]args{
		"search": {}, "list_users": {}, "query_database": {"database": fake.Tasks},
		"list_blocks": {"page": fake.Home}, "list_comments": {"page": fake.Home},
	} {
		all := call(c, tool, in)
		assert.Empty(t, all.NextCursor, tool)
		in["limit"] = 1
		first := call(c, tool, in)
		in["cursor"] = first.NextCursor
		assert.Equal(t, all.Results[:2], append(first.Results, call(c, tool, in).Results...), tool)
	}
}

func TestListUsers(t *testing.T) {
	_, c := setup(t)
	users := c.OK("list_users", nil).Text
	assert.Contains(t, users, `{"id":"`+fake.Ada+`","name":"Ada Park","email":"ada@example.com"}`)
	assert.Contains(t, users, `{"id":"`+fake.Bot+`","name":"Patchbay","bot":true}`)
}

// thirtyRows returns a connector whose service replays its replies to a query of 30 filled rows.
func thirtyRows(t testing.TB) (c *apitest.Connector, url string, replies map[string][]byte) {
	workspace := fake.New()
	filler := connect(t, apitest.Serve(t, workspace).URL)
	for n := range 30 {
		filler.OK("create_page", args{"parent": fake.Tasks, "title": fmt.Sprint("Checkout times out on retry ", n), "properties": args{
			"Status": "Open", "Priority": "High", "Tags": []string{"web", "api"}, "Owner": fake.Ada, "Due": "2026-03-31", "Points": 3, "Notes": "Seen twice in staging.",
		}})
	}
	replies = map[string][]byte{}
	for method, paths := range map[string][]string{"GET": {"/v1/databases/" + fake.Tasks, "/v1/data_sources/" + fake.TasksSource}, "POST": {queryPath}} {
		for _, path := range paths {
			request, reply := httptest.NewRequest(method, path, strings.NewReader(`{"filter":{"property":"Priority","select":{"equals":"High"}}}`)), httptest.NewRecorder()
			request.Header = http.Header{"Authorization": {"Bearer " + fake.Token}, "Notion-Version": {"2026-03-11"}}
			workspace.ServeHTTP(reply, request)
			replies[path] = reply.Body.Bytes()
		}
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = w.Write(replies[r.URL.Path]) }))
	t.Cleanup(server.Close)
	return connect(t, server.URL), server.URL, replies
}

const queryPath = "/v1/data_sources/" + fake.TasksSource + "/query"

func TestRowsAreCompact(t *testing.T) {
	c, _, replies := thirtyRows(t)
	result := c.OK("query_database", args{"database": fake.Tasks, "limit": 30})
	var rows item
	require.NoError(t, json.Unmarshal(result.Structured, &rows))
	require.Len(t, rows.Results, 30)
	t.Logf("%d of %d bytes", len(result.Text), len(replies[queryPath]))
	assert.Less(t, len(result.Text), len(replies[queryPath])/5)
}

// BenchmarkCall has what the connector adds as the difference from the bare request.
func BenchmarkCall(b *testing.B) {
	c, url, _ := thirtyRows(b)
	b.Run("bare", func(b *testing.B) {
		for b.Loop() {
			resp, err := http.Get(url + queryPath)
			require.NoError(b, err)
			_, _ = io.Copy(io.Discard, resp.Body)
			resp.Body.Close()
		}
	})
	for name, tool := range map[string]string{"schema": "get_database", "30 rows": "query_database"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				c.OK(tool, args{"database": fake.Tasks})
			}
		})
	}
}
