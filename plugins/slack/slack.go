// Package slack is the connector for a Slack workspace.
//
// It calls Slack through slack-go, but decodes messages itself: the library
// fails a whole page on one block element that it does not know.
package slack

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync"

	"github.com/slack-go/slack"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/rest"
)

type connector struct {
	Token   string `json:"token" secret:"true" doc:"A bot token (xoxb-) or user token (xoxp-) of your own Slack app. Search needs a user token."`
	BaseURL string `json:"base_url" default:"https://slack.com/api" doc:"The Web API's address. GovSlack's is https://slack-gov.com/api."`
	TeamID  string `json:"team_id,omitzero" doc:"The workspace's ID, for an app installed across an Enterprise organization."`

	http *rest.Client
	api  *slack.Client
	// channelIDs maps each name to the ID that it last had.
	channelIDs sync.Map
	// userNames maps IDs to names.
	userNames sync.Map
}

// Plugin defines the Slack connector.
func Plugin() *sdk.Plugin {
	return sdk.New("slack", "Read, search and send Slack messages, and work with channels, people, reactions and files.",
		sdk.OwnData[connector]("find_users", "send_message", "*_reaction", "create_*", "edit_canvas", "upload_file", "delete_message"),
		sdk.UsesNetwork[connector](),
		sdk.UsesFiles[connector](),
		sdk.OnOpen((*connector).open),
		sdk.OnCheck((*connector).check),

		sdk.ReadTool("list_channels", "List channels or direct conversations. A page can be short or empty and still have a next_cursor.", (*connector).listChannels),
		sdk.ReadTool("get_channel", "Give a channel's topic and purpose and, if asked, its members.", (*connector).getChannel),
		sdk.ReadTool("get_history", "Read a channel's messages, newest first. Replies are in get_thread.", (*connector).getHistory),
		sdk.ReadTool("get_thread", "Read a message and its replies, oldest first.", (*connector).getThread),
		sdk.ReadTool("search_messages", "Search messages. Needs a user token.", (*connector).searchMessages),
		sdk.ReadTool("find_users", "Find people by part of a name, or by email or ID.", (*connector).findUsers),
		sdk.ReadTool("get_file", "Describe a Slack file, and show it if it is text, a picture or a document.", (*connector).getFile),
		sdk.ReadTool("read_canvas", "Read a canvas as Markdown.", (*connector).readCanvas),

		sdk.WriteTool("send_message", "Send Markdown to a channel, thread or person, now or at a set time.", (*connector).sendMessage),
		sdk.WriteTool("add_reaction", "React to a message with an emoji.", (*connector).addReaction),
		sdk.WriteTool("remove_reaction", "Take back your reaction to a message.", (*connector).removeReaction),
		sdk.WriteTool("upload_file", "Share a workspace file, or text as a file, in a channel or thread or with a person.", (*connector).uploadFile),
		sdk.WriteTool("save_file", "Copy a Slack file to a new file of the workspace.", (*connector).saveFile),
		sdk.WriteTool("create_channel", "Create a channel.", (*connector).createChannel),
		sdk.WriteTool("open_group_message", "Open a conversation with several people, and give its ID for send_message and get_history.", (*connector).openGroup),
		sdk.WriteTool("create_canvas", "Create a canvas from Markdown.", (*connector).createCanvas),
		sdk.WriteTool("join_channel", "Join a public channel, as a bot must before it reads or posts there.", (*connector).joinChannel),
		sdk.WriteTool("invite_to_channel", "Add people to a channel.", (*connector).inviteToChannel),
		sdk.WriteTool("set_channel_topic", "Set a channel's topic.", (*connector).setTopic),

		sdk.DestructiveTool("update_message", "Replace the text of a message you sent.", (*connector).updateMessage),
		sdk.DestructiveTool("delete_message", "Delete a message, or cancel a scheduled one given its scheduled_id as ts.", (*connector).deleteMessage),
		sdk.DestructiveTool("edit_canvas", "Add to a canvas, or replace a section or all of it.", (*connector).editCanvas),
		sdk.DestructiveTool("archive_channel", "Archive a channel.", (*connector).archiveChannel),
	)
}

func (c *connector) open(context.Context) (err error) {
	c.Token = strings.TrimSpace(c.Token)
	if kind := strings.TrimPrefix(c.Token, "xoxe."); !strings.HasPrefix(kind, "xoxb-") && !strings.HasPrefix(kind, "xoxp-") {
		return errors.New(`setting "token" must start with xoxb- or xoxp-: copy it from your app's OAuth & Permissions page; browser and app-level tokens do not work`)
	}
	service := rest.Service{Name: "Slack", BaseURL: c.BaseURL, Authorize: rest.Bearer(c.Token), Reads: reads, Explain: explain}
	if base, err := url.Parse(strings.TrimSpace(c.BaseURL)); err == nil && (base.Host == "slack.com" || base.Host == "slack-gov.com") {
		service.Origins = []string{"https://files." + base.Host}
	}
	c.http, err = rest.New(service)
	if err != nil {
		return err
	}
	c.api = slack.New(c.Token, slack.OptionAPIURL(c.http.BaseURL()+"/"), slack.OptionHTTPClient(c.http.HTTP()))
	return nil
}

func (c *connector) check(ctx context.Context) error {
	_, err := c.api.AuthTestContext(ctx)
	return err
}

// reads names the POSTs that are safe to repeat. Opening a conversation twice
// gives the same one, and nobody sees an upload until it is completed.
func reads(req *http.Request) bool {
	switch path.Base(req.URL.Path) {
	case "auth.test", "conversations.list", "conversations.info", "conversations.members", "conversations.open",
		"canvases.getContent", "canvases.sections.lookup", "users.conversations", "users.list", "users.info", "users.lookupByEmail", "files.info", "files.getUploadURLExternal":
		return true
	}
	return false
}

type paging struct {
	Limit  int    `json:"limit" default:"50" min:"1" max:"100" doc:"The most to return."`
	Cursor string `json:"cursor,omitzero" doc:"next_cursor of the last page."`
}
