package slack_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/apitest"
	"github.com/patchbay-mcp/patchbay/plugins/slack/slacktest"
)

func TestACanvasIsMadeEditedAndRead(t *testing.T) {
	fake, c := start(t)
	id := apitest.Result[map[string]string](c, "create_canvas", args{"title": "Plan", "text": "# Goals\n\nShip it", "channel": "#general"})["canvas"]
	assert.Equal(t, slacktest.General, fake.Last("POST */canvases.create").Form().Get("channel_id"))
	c.OK("edit_canvas", args{"canvas": id, "text": "Last"})
	c.OK("edit_canvas", args{"canvas": id, "text": "Test it", "section": "Goals"})
	c.OK("edit_canvas", args{"canvas": id, "text": "Ship on Monday", "section": "Ship", "action": "replace"})
	assert.Contains(t, c.Fails("edit_canvas", args{"canvas": id, "text": "Lost", "section": "s", "action": "replace"}), "3 sections have the words")
	assert.Equal(t, "# Goals\n\nTest it\n\nShip on Monday\n\nLast", c.OK("read_canvas", args{"canvas": "https://acme.slack.com/docs/T0123ABCD/" + id}).Text)
}

func TestOwnChannelsAndGroupMessages(t *testing.T) {
	fake, c := start(t)
	all := c.OK("list_channels", args{}).Text
	mine := c.OK("list_channels", args{"mine": true}).Text
	assert.Contains(t, mine, slacktest.General)
	assert.Contains(t, mine, `"joined":true`)
	assert.Less(t, len(mine), len(all))

	people := []string{slacktest.Ada, slacktest.Self}
	group := call(c, "open_group_message", args{"users": people}).ID
	assert.Equal(t, group, call(c, "open_group_message", args{"users": people}).ID)
	c.OK("send_message", args{"channel": group, "text": "Lunch?"})
	assert.Len(t, fake.Channel(group).Messages, 1)
}
