package google_test

import (
	"maps"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/apitest"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/sdktest"
	"github.com/patchbay-mcp/patchbay/plugins/google"
	"github.com/patchbay-mcp/patchbay/plugins/google/googletest"
)

type (
	args   = sdktest.Args
	object = googletest.Object
	list   = []string
)

func TestMain(m *testing.M) { apitest.Main(m, google.Plugin()) }

func start(t testing.TB) (*googletest.Fake, *apitest.Connector) {
	return startWith(t, sdktest.Settings{"token": googletest.Token})
}

func startWith(t testing.TB, settings sdktest.Settings) (*googletest.Fake, *apitest.Connector) {
	fake := googletest.Start(t)
	all := sdktest.Settings{"base_url": fake.URL, "token_url": fake.URL + "/token"}
	maps.Copy(all, settings)
	return fake, apitest.Start(t, google.Plugin(), all)
}

type paged[T any] struct {
	Rows     []T    `json:"rows"`
	Messages []T    `json:"messages"`
	Events   []T    `json:"events"`
	Files    []T    `json:"files"`
	Next     string `json:"next_cursor"`
}

// pages follows a tool's cursor to the end.
func pages[T any](c *apitest.Connector, tool string, given args) (all [][]T) {
	for {
		page := apitest.Result[paged[T]](c, tool, given)
		all = append(all, append(append(append(page.Rows, page.Messages...), page.Events...), page.Files...))
		given["cursor"] = page.Next
		if page.Next == "" {
			return all
		}
	}
}

type item struct {
	ID string `json:"id"`
}

func TestSchemas(t *testing.T) { sdktest.Snapshot(t, google.Plugin()) }

func TestFailures(t *testing.T) {
	const ledger = googletest.Ledger
	cells := args{"spreadsheet": ledger, "range": "A1", "rows": [][]int{{1}}}
	attached := args{"message_id": googletest.Invoice, "attachment": "invoice.pdf"}
	answer := args{"in_reply_to": googletest.Invoice, "reply_all": true, "body": "Thanks"}
	apitest.Failures(t, func(t *testing.T) (*apitest.Service, *apitest.Connector) {
		fake, c := start(t)
		fake.Invite()
		return fake.Service, c
	}, apitest.Calls{
		"sheets_get_info":         {"spreadsheet": ledger},
		"sheets_read":             {"spreadsheet": ledger},
		"sheets_create":           {"title": "New"},
		"sheets_add_tab":          {"spreadsheet": ledger, "name": "New"},
		"sheets_append":           cells,
		"sheets_write":            cells,
		"sheets_clear":            {"spreadsheet": ledger, "range": "A1"},
		"gmail_search":            {},
		"gmail_get_message":       {"message_id": googletest.Invoice},
		"gmail_get_thread":        {"thread_id": googletest.InvoiceThread},
		"gmail_get_attachment":    attached,
		"gmail_save_attachment":   attached,
		"gmail_list_labels":       {},
		"gmail_list_drafts":       {},
		"gmail_create_label":      {"name": "Paid"},
		"gmail_create_draft":      answer,
		"gmail_send":              answer,
		"gmail_modify_labels":     {"thread_id": googletest.InvoiceThread, "add": list{"Bills"}},
		"gmail_trash":             {"message_id": googletest.Invoice},
		"calendar_list_calendars": {},
		"calendar_list_events":    {"calendar": "Team"},
		"calendar_free_busy":      {"from": "2026-03-02", "to": "2026-03-02"},
		"calendar_create_event":   {"title": "Off", "start": "2026-03-02"},
		"calendar_respond":        {"event_id": googletest.Standup, "response": "accepted"},
		"calendar_update_event":   {"event_id": googletest.Standup, "title": "Sync"},
		"calendar_delete_event":   {"event_id": googletest.Standup},
		"drive_search":            {"drive": "Finance"},
		"drive_list_drives":       {},
		"drive_read_file":         {"file": googletest.Plan},
		"drive_save_file":         {"file": googletest.Notes},
		"drive_upload":            {"name": "a.txt", "content": "a"},
		"drive_create_folder":     {"name": "New"},
		"drive_copy":              {"file": googletest.Plan},
		"drive_append_to_doc":     {"file": googletest.Plan, "text": "More"},
		"drive_replace_in_doc":    {"file": googletest.Plan, "old_text": "Hire", "new_text": "Train"},
		"drive_update":            {"file": googletest.Notes, "folder": googletest.Finance},
		"drive_share":             {"file": googletest.Plan, "with": "ada@example.com"},
	}, "gmail_save_attachment", "drive_save_file")
}

func TestOnlyEnabledServicesAreOfferedAndChecked(t *testing.T) {
	fake, c := start(t)
	require.NoError(t, c.Check())
	assert.Len(t, fake.Requests("*"), 4)

	fake, c = startWith(t, sdktest.Settings{"token": googletest.Token, "services": "sheets"})
	require.NoError(t, c.Check())
	assert.Len(t, fake.Requests("*"), 1)
	tools, err := c.Request(t.Context(), "tools/list", nil)
	require.NoError(t, err)
	assert.Equal(t, 7, strings.Count(string(tools), `"inputSchema"`))
	assert.NotContains(t, string(tools), "gmail_")

	fake.Once("*", apitest.Fault(http.NotFound))
	assert.Error(t, c.Check(), "a 404 from something that is not Sheets")
	_, c = startWith(t, sdktest.Settings{"token": "wrong", "services": "sheets"})
	assert.ErrorContains(t, c.Check(), "did not accept the credential")
}

func TestGooglesErrorsSayWhatToDo(t *testing.T) {
	fake, c := start(t)
	fake.Once("POST /drive/v3/files", googletest.Error(http.StatusForbidden, "userRateLimitExceeded", "Slow down"))
	c.OK("drive_create_folder", args{"name": "New"})
	assert.Len(t, fake.Files, 4, "a rate limit under 403 is waited out")

	for reason, want := range map[string]string{
		"storageQuotaExceeded": "shared drive", "accessNotConfigured": "enable this API", "insufficientPermissions": "server connect", "dailyLimitExceeded": "some hours",
	} {
		fake.Once("*", googletest.Error(http.StatusForbidden, reason, "No"))
		assert.Contains(t, c.Fails("drive_create_folder", args{"name": "New"}), want)
	}
	fake.Once("*", apitest.JSON(http.StatusForbidden, `{"error":{"message":"Off","status":"PERMISSION_DENIED","details":[{"links":[]},{"reason":"SERVICE_DISABLED"}]}}`))
	assert.Contains(t, c.Fails("sheets_create", args{"title": "New"}), "enable this API")
	fake.Once("*", googletest.Error(http.StatusForbidden, "SERVICE_DISABLED", "Off"))
	assert.Contains(t, c.Fails("drive_append_to_doc", args{"file": googletest.Plan, "text": "More"}), "enable the Google Docs API")
}

func BenchmarkCall(b *testing.B) {
	_, c := start(b)
	for b.Loop() {
		c.OK("sheets_read", args{"spreadsheet": googletest.Ledger})
	}
}
