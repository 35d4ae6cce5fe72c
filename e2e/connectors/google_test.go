package connectors

import (
	"net/url"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
	"github.com/patchbay-mcp/patchbay/gateway/oauth/oauthtest"
	"github.com/patchbay-mcp/patchbay/plugins/google/googletest"
)

func TestGoogleFilesAnInvoiceRepliesAndBooksASlot(t *testing.T) {
	t.Parallel()
	issuer := oauthtest.New(t, oauthtest.Options{})
	fake, p := googletest.StartBehind(t, issuer.Protect), harness.Install(t)
	p.Serve()
	add(p, "files", "files", nil)
	p.Run("server", "add", "google", "--type", "google-workspace", "-w", "default",
		"--client-id", oauthtest.ClientID, "--client-secret", oauthtest.ClientSecret,
		"--set", "services=gmail", "--set", "services=sheets", "--set", "services=calendar",
		"--set", "base_url="+fake.URL, "--set", "auth_url="+issuer.AuthURL, "--set", "token_url="+issuer.TokenURL)

	page, err := url.Parse(p.Approve("server", "connect", "google"))
	require.NoError(t, err)
	consent := page.Query()
	assert.Equal(t, "offline", consent.Get("access_type"))
	assert.Equal(t, "spreadsheets gmail.modify calendar.events calendar.readonly", strings.ReplaceAll(consent.Get("scope"), "https://www.googleapis.com/auth/", ""))
	tools := p.Run("tools")
	assert.Contains(t, tools, "google__gmail_send")
	assert.NotContains(t, tools, "google__drive_")

	var found struct {
		Messages []struct{ ID string }
		Free     []struct{ From, To string }
	}
	read := func(tool string, arguments ...string) {
		output := p.Run(append([]string{"call", tool}, arguments...)...)
		require.NoError(t, json.Unmarshal([]byte(output), &found, json.MatchCaseInsensitiveNames(true)))
	}
	read("google__gmail_search", "query=invoice")
	require.Len(t, found.Messages, 1)
	mail := found.Messages[0].ID

	p.Run("call", "google__gmail_save_attachment", "message_id="+mail, "attachment=invoice.pdf")
	assert.Equal(t, googletest.InvoicePDF, p.Try("file", "download", "invoice.pdf", "-").Stdout)

	p.Run("call", "google__sheets_append", "spreadsheet="+googletest.Ledger, `rows=[["=Ada",99]]`)
	assert.Equal(t, []any{"=Ada", 99.0}, fake.Tabs[0].Rows[2])

	p.Run("call", "google__gmail_send", "in_reply_to="+mail, "body=Filed.")
	require.Len(t, fake.Messages, 2)
	assert.Equal(t, googletest.InvoiceThread, fake.Messages[1].Thread)

	morning := []string{"from=2026-03-02 09:00", "to=2026-03-02 11:00", `calendars=["primary","ada@example.com"]`}
	read("google__calendar_free_busy", morning...)
	require.Len(t, found.Free, 1)
	assert.Equal(t, "2026-03-02T10:00:00+01:00", found.Free[0].From)
	p.Run("call", "google__calendar_create_event", "title=Invoice", "start="+found.Free[0].From, "end="+found.Free[0].To, `attendees=["ada@example.com"]`)
	read("google__calendar_free_busy", morning...)
	assert.Empty(t, found.Free)
}
