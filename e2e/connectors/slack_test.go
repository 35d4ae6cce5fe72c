package connectors

import (
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
	"github.com/patchbay-mcp/patchbay/plugins/slack/slacktest"
)

func TestSlackPostsRepliesAndUploadsAPDF(t *testing.T) {
	t.Parallel()
	fake, p := slacktest.Start(t), harness.Install(t)
	add(p, "files", "files", nil)
	add(p, "pdf", "pdf", nil)
	add(p, "slack", "slack", at(fake.BaseURL(), slacktest.BotToken))

	var post struct {
		TS string `json:"ts"`
	}
	require.NoError(t, json.Unmarshal([]byte(p.Run("call", "slack__send_message", "channel=#general", "text=# Q3\n**Up** 4%")), &post))
	p.Run("call", "slack__send_message", "channel=#general", "thread_ts="+post.TS, "text=The report follows.")
	p.Run("call", "pdf__markdown_to_pdf", "markdown=# Q3", "name=q3.pdf")
	p.Run("call", "slack__upload_file", "channel=#general", "thread_ts="+post.TS, "file=q3.pdf")

	messages := fake.Channel(slacktest.General).Messages
	require.Len(t, messages, 4)
	assert.Equal(t, "# Q3\n**Up** 4%", messages[1].Text)
	assert.Equal(t, []string{post.TS, post.TS}, []string{messages[2].Thread, messages[3].Thread})
	assert.Equal(t, p.Try("file", "download", "q3.pdf", "-").Stdout, string(fake.File(messages[3].Files[0]).Content))
}
