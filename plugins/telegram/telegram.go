// Package telegram is the connector for a Telegram bot.
package telegram

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/rest"
)

type connector struct {
	Token     string `json:"token" secret:"true" doc:"The bot's token, from @BotFather."`
	BaseURL   string `json:"base_url" default:"https://api.telegram.org" doc:"The Bot API's address, if you host it yourself."`
	MaxUpload int    `json:"max_upload_mib" default:"50" doc:"The most that one call uploads, in MiB. Raise it only for a Bot API server of your own."`

	api *rest.Client
}

// Plugin defines the Telegram connector.
func Plugin() *sdk.Plugin {
	return sdk.New("telegram", "Send and receive messages, files and polls as a Telegram bot.",
		sdk.OwnData[connector]("get_me", "send_*", "*pin_message", "set_reaction", "delete_message"),
		sdk.UsesNetwork[connector](),
		sdk.UsesFiles[connector](),
		sdk.OnOpen((*connector).open),
		sdk.OnCheck((*connector).check),

		sdk.ReadTool("get_me", "Describe the bot.", (*connector).getMe),
		sdk.ReadTool("get_chat", "Describe a chat. A bot cannot list chats or read history: IDs come from get_updates.", (*connector).getChat),
		sdk.ReadTool("list_chat_admins", "List the administrators of a group or channel, with their rights.", (*connector).listAdmins),
		sdk.ReadTool("download_file", "Show a Telegram file: text, a picture, or a document as Markdown.", (*connector).downloadFile),

		sdk.WriteTool("save_file", "Save a Telegram file as a new workspace file.", (*connector).saveFile),
		sdk.WriteTool("send_message", "Send Markdown or plain text. A long text becomes several messages.", (*connector).sendMessage),
		sdk.WriteTool("send_photo", "Send a picture, which Telegram compresses.", (*connector).sendPhoto),
		sdk.WriteTool("send_document", "Send any file unchanged.", (*connector).sendDocument),
		sdk.WriteTool("send_media_group", "Send an album. Only photos and videos mix.", (*connector).sendAlbum),
		sdk.WriteTool("send_location", "Send a point on the map.", (*connector).sendLocation),
		sdk.WriteTool("send_poll", "Send a poll or quiz. Votes arrive in get_updates.", (*connector).sendPoll),
		sdk.WriteTool("forward_message", "Forward a message.", (*connector).forwardMessage),
		sdk.WriteTool("pin_message", "Pin a message.", (*connector).pinMessage),
		sdk.WriteTool("unpin_message", "Unpin a message.", (*connector).unpinMessage),
		sdk.WriteTool("set_reaction", "Set or remove the bot's reaction to a message.", (*connector).setReaction),
		sdk.WriteTool("answer_callback_query", "Answer a button press, within seconds of it.", (*connector).answerCallback),

		sdk.DestructiveTool("get_updates", "Read what the bot has received in the last 24 hours, oldest first. Updates stay until acknowledged.", (*connector).getUpdates),
		sdk.DestructiveTool("edit_message", "Replace the text, caption or buttons of the bot's message. Buttons not given again are removed.", (*connector).editMessage),
		sdk.DestructiveTool("delete_message", "Delete a message under 48 hours old.", (*connector).deleteMessage),
	)
}

func (c *connector) open(context.Context) (err error) {
	c.Token = strings.TrimSpace(c.Token)
	if !regexp.MustCompile(`^[\w:-]+$`).MatchString(c.Token) {
		return errors.New(`setting "token" must look like 123456:ABC-def: copy it alone from @BotFather's message`)
	}
	if c.MaxUpload < 1 || c.MaxUpload > 2000 {
		return errors.New(`setting "max_upload_mib" must be from 1 to 2000`)
	}
	c.api, err = rest.New(rest.Service{Name: "Telegram", BaseURL: c.BaseURL, Authorize: c.authorize, Explain: explain})
	return err
}

// authorize turns /METHOD into /botTOKEN/METHOD and /file/PATH into
// /file/botTOKEN/PATH, so that no URL outside the transport holds the token.
func (c *connector) authorize(req *http.Request) error {
	// A redirect names its own path.
	if req.Response != nil {
		return nil
	}
	base, err := url.Parse(c.api.BaseURL())
	if err != nil {
		return err
	}
	path, isFile := strings.CutPrefix(strings.TrimPrefix(req.URL.Path, base.Path), "/file/")
	if isFile {
		base.Path += "/file"
		path = "/" + path
	}
	req.URL.Path = base.Path + "/bot" + c.Token + path
	req.URL.RawPath = ""
	return nil
}

func (c *connector) check(ctx context.Context) error {
	_, err := call[user](ctx, c, "getMe", struct{}{})
	return err
}
