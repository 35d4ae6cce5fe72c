package slack_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/apitest"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/sdktest"
	"github.com/patchbay-mcp/patchbay/plugins/internal/document/documenttest"
	"github.com/patchbay-mcp/patchbay/plugins/slack"
	"github.com/patchbay-mcp/patchbay/plugins/slack/slacktest"
)

type args = sdktest.Args

// result has the members of the tools' results that tests read.
type result struct {
	ID        string `json:"id"`
	Channel   string `json:"channel"`
	TS        string `json:"ts"`
	Scheduled string `json:"scheduled_id"`
	Next      string `json:"next_cursor"`
	Note      string `json:"note"`
	Messages  []struct {
		Text string `json:"text"`
	} `json:"messages"`
}

func (r result) texts() (texts []string) {
	for _, m := range r.Messages {
		texts = append(texts, m.Text)
	}
	return texts
}

var call = apitest.Result[result]

func TestMain(m *testing.M) { apitest.Main(m, slack.Plugin()) }

func start(t testing.TB) (*slacktest.Workspace, *apitest.Connector) {
	return startAs(t, slacktest.UserToken)
}

func startAs(t testing.TB, token string) (*slacktest.Workspace, *apitest.Connector) {
	fake := slacktest.Start(t)
	return fake, apitest.Start(t, slack.Plugin(), sdktest.Settings{"token": token, "base_url": fake.BaseURL()})
}

func TestDefinition(t *testing.T) {
	sdktest.Snapshot(t, slack.Plugin())
	tools := slack.Plugin().Manifest().GetTools()
	assert.Less(t, len(strings.Join(tools, ""))/len(tools), 900, "average bytes in a tool's definition")
}

func TestPostReplyAndUpload(t *testing.T) {
	fake, c := startAs(t, slacktest.BotToken)
	pdf := []byte(documenttest.PDF("Summary", "Costs"))
	c.Workspace.SetFile("reports/q3.pdf", pdf)

	post := call(c, "send_message", args{"channel": "#general", "text": "# Q3\n**Up** 4% & rising"})
	c.OK("send_message", args{"channel": "#general", "thread_ts": post.TS, "text": "Details follow."})
	c.OK("upload_file", args{"channel": "#general", "thread_ts": post.TS, "file": "reports/q3.pdf", "comment": "a < b"})

	thread := call(c, "get_thread", args{"channel": post.Channel, "ts": post.TS})
	assert.Equal(t, []string{"# Q3\n**Up** 4% & rising", "Details follow.", "a < b"}, thread.texts())
	file := fake.File(fake.Channel(slacktest.General).Messages[3].Files[0])
	assert.Equal(t, "q3.pdf", file.Name)
	assert.Equal(t, pdf, file.Content)
	assert.Contains(t, c.OK("get_file", args{"file": fake.Channel(slacktest.General).Messages[3].Files[0], "pages": "2"}).Text, "Costs\n[Page 2 of 2.]")
}

func TestFailures(t *testing.T) {
	const general = "#general"
	welcome := args{"channel": general, "ts": slacktest.Welcome}
	reaction := args{"channel": general, "ts": slacktest.Welcome, "emoji": "eyes"}
	apitest.Failures(t, func(t *testing.T) (*apitest.Service, *apitest.Connector) {
		fake, c := start(t)
		c.Server.OK("send_message", args{"channel": slacktest.General, "text": "Mine"})
		return fake.Service, c
	}, apitest.Calls{
		"read_canvas":        {"canvas": slacktest.Canvas},
		"create_canvas":      {"title": "Plan", "text": "Ship it"},
		"edit_canvas":        {"canvas": slacktest.Canvas, "text": "More"},
		"open_group_message": {"users": []string{slacktest.Ada, slacktest.Self}},
		"list_channels":      {},
		"get_channel":        {"channel": general, "members": true},
		"get_history":        {"channel": general},
		"get_thread":         welcome,
		"search_messages":    {"query": "Welcome"},
		"find_users":         {"query": "ada"},
		"get_file":           {"file": slacktest.Notes},
		"send_message":       {"channel": "@ada", "text": "Hi"},
		"add_reaction":       reaction,
		"remove_reaction":    reaction,
		"upload_file":        {"channel": general, "content": "a", "name": "a.txt"},
		"create_channel":     {"name": "new"},
		"join_channel":       {"channel": "#random"},
		"invite_to_channel":  {"channel": general, "users": []string{"sam@example.com"}},
		"set_channel_topic":  {"channel": general, "topic": "News"},
		"save_file":          {"file": slacktest.Notes, "save_as": "notes.txt"},
		"update_message":     {"channel": general, "ts": "1767225660.000100", "text": "Edited"},
		"delete_message":     {"channel": general, "ts": "1767225660.000100"},
		"archive_channel":    {"channel": general},
	}, "save_file", "open_group_message") // Opening a conversation again gives the same one.
}

func TestTokens(t *testing.T) {
	fake, c := startAs(t, " "+slacktest.BotToken+"\n")
	assert.Empty(t, fake.Requests("*"), "opening reads nothing")
	require.NoError(t, c.Check())
	assert.Contains(t, c.Fails("search_messages", args{"query": "a"}), "takes a user token")

	_, c = startAs(t, "xoxb-revoked")
	assert.EqualError(t, c.Check(), "Slack did not accept the credential (invalid_auth). It is wrong, expired or revoked: the owner must renew it in the server's settings.")

	browser := sdktest.New(t, slack.Plugin(), sdktest.Settings{"token": "xoxc-browser", "base_url": fake.BaseURL()})
	assert.ErrorContains(t, browser.Open(), "must start with xoxb- or xoxp-")
}

func TestErrorsUnderStatus200(t *testing.T) {
	fake, c := start(t)
	for reply, want := range map[string]string{
		`{"ok":false,"error":"missing_scope","needed":"chat:write"}`: "the token needs the scope chat:write. The owner must add it",
		`{"ok":false,"error":"fatal_error"}`:                         "The outcome is unknown",
		`{"ok":false,"error":"channel_not_found"}`:                   "Check it with list_channels",
		`{}`: "no usable reply",
		``:   "it is empty",
	} {
		fake.Once("*/chat.postMessage", apitest.Fault(apitest.JSON(http.StatusOK, reply)))
		assert.Contains(t, c.Fails("send_message", args{"channel": slacktest.General, "text": "Hi"}), want)
	}
	fake.Once("*/chat.postMessage", apitest.JSON(http.StatusTooManyRequests, `{"ok":false,"error":"ratelimited"}`, "Retry-After", "0"))
	c.OK("send_message", args{"channel": slacktest.General, "text": "Hi"})
	assert.Len(t, fake.Channel(slacktest.General).Messages, 2, "a rate limit is waited out, and the message sent once")
}

func BenchmarkCall(b *testing.B) {
	_, c := start(b)
	for b.Loop() {
		c.OK("get_history", args{"channel": slacktest.General})
	}
}
