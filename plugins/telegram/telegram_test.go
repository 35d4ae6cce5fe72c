package telegram_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/apitest"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/sdktest"
	"github.com/patchbay-mcp/patchbay/plugins/internal/document/documenttest"
	"github.com/patchbay-mcp/patchbay/plugins/telegram"
	"github.com/patchbay-mcp/patchbay/plugins/telegram/telegramtest"
)

type (
	args   = sdktest.Args
	object = telegramtest.Object
)

const group = telegramtest.Group

func TestMain(m *testing.M) { apitest.Main(m, telegram.Plugin()) }

func start(t testing.TB) (*telegramtest.Bot, *apitest.Connector) {
	bot := telegramtest.Start(t)
	return bot, apitest.Start(t, telegram.Plugin(), sdktest.Settings{"token": telegramtest.Token + "\r\n", "base_url": bot.URL, "max_upload_mib": "1"})
}

func TestDefinition(t *testing.T) { sdktest.Snapshot(t, telegram.Plugin()) }

func TestConnection(t *testing.T) {
	bot, c := start(t)
	require.NoError(t, c.Check())
	wrong := sdktest.Start(t, telegram.Plugin(), sdktest.Settings{"token": "1:revoked", "base_url": bot.URL})
	assert.ErrorContains(t, wrong.Check(), "did not accept the credential")
	assert.ErrorContains(t, sdktest.New(t, telegram.Plugin(), sdktest.Settings{"token": "1:a/../b", "base_url": bot.URL}).Open(), "BotFather")
}

func TestBaseURLMayHaveAPath(t *testing.T) {
	service := apitest.Serve(t, nil)
	c := apitest.Start(t, telegram.Plugin(), sdktest.Settings{"token": "1:abcd", "base_url": service.URL + "/tg/"})
	service.Once("POST /tg/bot1:abcd/getFile", apitest.JSON(200, `{"ok":true,"result":{"file_path":"documents/a b.txt"}}`))
	service.Once("GET /tg/file/bot1:abcd/documents/a%20b.txt", apitest.JSON(200, "hi"))
	assert.Equal(t, "hi", c.OK("download_file", args{"file_id": "x"}).Text)
}

func TestDownloadShowsADocument(t *testing.T) {
	_, c := start(t)
	c.Workspace.SetFile("a.pdf", []byte(documenttest.PDF("Summary", "Costs")))
	c.OK("send_document", args{"chat_id": group, "file": "a.pdf"})
	assert.Equal(t, "[Page 2]\n\nCosts\n[Page 2 of 2.]", c.OK("download_file", args{"file_id": "file-1", "pages": "2"}).Text)
}

func TestFailures(t *testing.T) {
	const link = "https://example.com/a.jpg"
	message, photo := args{"chat_id": group, "message_id": 1}, args{"type": "photo", "url": link}
	apitest.Failures(t, func(t *testing.T) (*apitest.Service, *apitest.Connector) {
		bot, c := start(t)
		c.Workspace.SetFile("a.pdf", []byte("%PDF"))
		return bot.Service, c
	}, apitest.Calls{
		"get_me": {}, "get_chat": {"chat_id": group}, "list_chat_admins": {"chat_id": group}, "get_updates": {"acknowledge": 1},
		"download_file": {"file_id": telegramtest.Notes},
		"save_file":     {"file_id": telegramtest.Notes, "save_as": "notes.txt"},
		"send_message":  {"chat_id": group, "text": "Hi"}, "send_photo": {"chat_id": group, "url": link}, "send_document": {"chat_id": group, "file": "a.pdf"},
		"send_media_group": {"chat_id": group, "items": []args{photo, photo}},
		"send_location":    {"chat_id": group, "latitude": 1, "longitude": 2},
		"send_poll":        {"chat_id": group, "question": "?", "options": []string{"a", "b"}},
		"forward_message":  {"chat_id": group, "from_chat_id": group, "message_id": 1},
		"pin_message":      message, "unpin_message": message, "set_reaction": message, "delete_message": message,
		"edit_message": {"chat_id": group, "message_id": 1, "text": "New"}, "answer_callback_query": {"callback_query_id": "9"},
	}, "save_file")
}

func TestErrorsSayWhatToDo(t *testing.T) {
	for want, reply := range map[string]http.Handler{
		`use chat_id "-1009876543210"`: telegramtest.Refusal(400, "Bad Request: group chat was upgraded to a supergroup chat", object{"migrate_to_chat_id": -1009876543210}),
		"have started it":              telegramtest.Refusal(403, "Forbidden: bot was blocked by the user", nil),
		"give the bot that right":      telegramtest.Refusal(400, "Bad Request: not enough rights to send text messages to the chat", nil),
		"Take the ID from get_updates": telegramtest.Refusal(400, "Bad Request: chat not found", nil),
		"Try again in 5m0s":            telegramtest.Refusal(429, "Too Many Requests: retry after 300", object{"retry_after": 300}),
		"The outcome is unknown":       apitest.Fault(apitest.JSON(200, `{"ok":true}`)),
		"Cannot POST /bot[token]/":     apitest.Fault(apitest.JSON(404, "Cannot POST /bot"+telegramtest.Token+"/sendRichMessage")),
	} {
		bot, c := start(t)
		bot.Once("*", reply)
		assert.Contains(t, c.Fails("send_message", args{"chat_id": group, "text": "Hi"}), want)
		assert.Len(t, bot.Requests("*"), 1, want)
	}
}

func TestARateLimitIsWaitedOut(t *testing.T) {
	bot, c := start(t)
	bot.Once("*", telegramtest.Refusal(429, "Too Many Requests: retry after 1", object{"retry_after": 1}))
	c.OK("send_message", args{"chat_id": group, "text": "Hi"})
	assert.Len(t, bot.Messages(), 2)
}

func TestARefusedAddressShowsNoToken(t *testing.T) {
	_, c := start(t)
	c.Allow()
	text := c.Fails("get_me", nil)
	assert.Contains(t, text, "Nothing was sent")
	assert.NotContains(t, text, "/bot")
}

// TestRequestsAndResults runs in order, on one bot.
func TestRequestsAndResults(t *testing.T) {
	bot, c := start(t)
	const chat, sent = `"chat_id":"` + group + `"`, `{"chat_id":"` + group + `","message_ids":`
	for _, step := range []struct{ tool, args, method, request, result string }{
		{"get_me", `{}`, "getMe", `{}`, `{"id":"7000","type":"bot","name":"Patchbay","username":"patchbay_bot","can_join_groups":true,"can_read_all_group_messages":false}`},
		{"pin_message", `{` + chat + `,"message_id":1,"silent":true}`, "pinChatMessage", `{` + chat + `,"message_id":1,"disable_notification":true}`, "Pinned."},
		{"get_chat", `{"chat_id":"https://t.me/team"}`, "getChat", `{"chat_id":"@team"}`, `{"id":"` + group + `","type":"supergroup","name":"Team","username":"team","members":12,` +
			`"pinned_message":{"message_id":1,"from":{"id":"7000","type":"bot","name":"Patchbay","username":"patchbay_bot"},"text":"Hello"}}`},
		{"get_chat", `{"chat_id":"5000000001"}`, "getChat", `{"chat_id":"5000000001"}`, `{"id":"5000000001","type":"private","name":"Ada"}`},
		{"unpin_message", `{` + chat + `,"message_id":1}`, "unpinChatMessage", `{` + chat + `,"message_id":1}`, "Unpinned."},
		{"list_chat_admins", `{` + chat + `}`, "getChatAdministrators", `{` + chat + `,"return_bots":true}`, `{"admins":[{"id":"5000000001","name":"Ada","status":"creator","title":"Lead"},` +
			`{"id":"7000","type":"bot","name":"Patchbay","username":"patchbay_bot","status":"administrator","can":["delete_messages","pin_messages"]}]}`},
		{"send_message", `{` + chat + `,"text":"# Hi","message_thread_id":7,"reply_to":1,"silent":true,"buttons":[[{"text":"Yes","callback_data":"y"},{"text":"Docs","url":"https://example.com"}]]}`,
			"sendRichMessage", `{` + chat + `,"rich_message":{"markdown":"# Hi"},"message_thread_id":7,"reply_parameters":{"message_id":1},"disable_notification":true,` +
				`"reply_markup":{"inline_keyboard":[[{"text":"Yes","callback_data":"y"},{"text":"Docs","url":"https://example.com"}]]}}`, sent + `[2]}`},
		{"send_message", `{` + chat + `,"text":"*a* <b>","format":"text"}`, "sendMessage", `{` + chat + `,"text":"*a* <b>"}`, sent + `[3]}`},
		{"send_location", `{` + chat + `,"latitude":0,"longitude":-9.14}`, "sendLocation", `{` + chat + `,"latitude":0,"longitude":-9.14}`, sent + `[4]}`},
		{"send_poll", `{` + chat + `,"question":"Q","options":["a","b"],"correct":[0],"anonymous":false}`, "sendPoll",
			`{` + chat + `,"question":"Q","options":[{"text":"a"},{"text":"b"}],"is_anonymous":false,"type":"quiz","correct_option_ids":[0]}`, sent + `[5],"poll_id":"poll-5"}`},
		{"send_poll", `{` + chat + `,"question":"Q","options":["a"],"multiple":true}`, "sendPoll",
			`{` + chat + `,"question":"Q","options":[{"text":"a"}],"is_anonymous":true,"allows_multiple_answers":true}`, sent + `[6],"poll_id":"poll-6"}`},
		{"forward_message", `{` + chat + `,"from_chat_id":"@team","message_id":1}`, "forwardMessage", `{` + chat + `,"from_chat_id":"@team","message_id":1}`, sent + `[7]}`},
		{"send_photo", `{` + chat + `,"file_id":"big","caption":"**Q3**"}`, "sendPhoto", `{` + chat + `,"photo":"big","caption":"<b>Q3</b>","parse_mode":"HTML"}`,
			sent + `[8],"files":[{"kind":"photo","file_id":"big"}]}`},
		{"send_media_group", `{` + chat + `,"items":[{"type":"document","file_id":"a","caption":"x"},{"type":"document","file_id":"b"}]}`, "sendMediaGroup",
			`{` + chat + `,"media":[{"type":"document","media":"a","caption":"x","parse_mode":"HTML"},{"type":"document","media":"b"}]}`,
			sent + `[9,10],"files":[{"kind":"document","file_id":"a"},{"kind":"document","file_id":"b"}]}`},
		{"set_reaction", `{` + chat + `,"message_id":1,"emoji":"❤\ufe0f"}`, "setMessageReaction", `{` + chat + `,"message_id":1,"reaction":[{"type":"emoji","emoji":"❤"}]}`, "Reaction set."},
		{"set_reaction", `{` + chat + `,"message_id":1}`, "setMessageReaction", `{` + chat + `,"message_id":1,"reaction":[]}`, "Reaction removed."},
		{"answer_callback_query", `{"callback_query_id":"9","text":"Done"}`, "answerCallbackQuery", `{"callback_query_id":"9","text":"Done"}`, "Answered."},
		{"edit_message", `{` + chat + `,"message_id":2,"text":"New"}`, "editMessageText", `{` + chat + `,"message_id":2,"text":"New"}`, "Edited."},
		{"edit_message", `{` + chat + `,"message_id":2,"text":"New"}`, "editMessageText", `{` + chat + `,"message_id":2,"text":"New"}`, "The message already reads so."},
		{"edit_message", `{` + chat + `,"message_id":8,"caption":""}`, "editMessageCaption", `{` + chat + `,"message_id":8,"caption":""}`, "Edited."},
		{"edit_message", `{` + chat + `,"message_id":2,"buttons":[]}`, "editMessageReplyMarkup", `{` + chat + `,"message_id":2,"reply_markup":{"inline_keyboard":[]}}`, "Edited."},
		{"delete_message", `{` + chat + `,"message_id":1}`, "deleteMessage", `{` + chat + `,"message_id":1}`, "Deleted."},
		{"download_file", `{"file_id":"notes-file"}`, "getFile", `{"file_id":"notes-file"}`, "Buy milk"},
	} {
		assert.Equal(t, step.result, c.OK(step.tool, jsontext.Value(step.args)).Text, step.tool)
		assert.JSONEq(t, step.request, string(bot.Last("*/"+step.method).Body), step.tool)
	}
}

func TestBadInputSendsNothing(t *testing.T) {
	bot, c := start(t)
	c.Workspace.SetFile("empty", nil)
	c.Workspace.SetFile("half", make([]byte, 600<<10))
	half := args{"type": "document", "file": "half"}
	for _, each := range []struct {
		tool string
		args args
		want string
	}{
		{"send_message", args{"text": " \n"}, "blank"},
		{"send_message", args{"text": strings.Repeat("x", 100_000), "format": "text"}, "needs 25 messages"},
		{"send_message", args{"text": strings.Repeat("> ", 200)}, "nested"},
		{"send_message", args{"text": "x", "buttons": [][]args{{{"text": "a"}}}}, "either url or callback_data"},
		{"send_message", args{"text": "x", "buttons": [][]args{{{"text": "a", "callback_data": strings.Repeat("я", 33)}}}}, "64 bytes"},
		{"send_document", args{}, "exactly one"},
		{"send_document", args{"file": "half", "file_id": "x"}, "exactly one"},
		{"send_document", args{"file": "empty"}, "is empty"},
		{"send_document", args{"file": "missing"}, "missing"},
		{"send_document", args{"url": "file:///report.pdf"}, "https://"},
		{"send_document", args{"file_id": "file:///report.pdf"}, "one that Telegram gave"},
		{"send_photo", args{"file_id": "x", "caption": strings.Repeat("😀", 513)}, "over 1024"},
		{"send_media_group", args{"items": []args{half, half}}, "item 2"},
		{"send_poll", args{"question": "?", "options": []string{"a"}, "correct": []int{1}}, "count them from 0"},
		{"edit_message", args{"message_id": 1}, "give text or caption"},
		{"edit_message", args{"message_id": 1, "text": strings.Repeat("word ", 8000)}, "too long for one message"},
	} {
		each.args["chat_id"] = group
		assert.Contains(t, c.Fails(each.tool, each.args), each.want)
	}
	assert.Empty(t, bot.Requests("*"))
}

func TestFilesGoUpAndComeDown(t *testing.T) {
	bot, c := start(t)
	c.Workspace.SetFile("a/Отчёт.pdf", []byte("%PDF\x00\xff one"))
	c.Workspace.SetFile("b/Отчёт.pdf", []byte("%PDF two"))

	sent := c.OK("send_document", args{"chat_id": group, "file": "a/Отчёт.pdf", "caption": "a < b", "reply_to": 1, "silent": true})
	assert.Contains(t, sent.Text, `"file_id":"file-1"`)
	assert.Equal(t, url.Values{"chat_id": {group}, "caption": {"a &lt; b"}, "parse_mode": {"HTML"}, "reply_parameters": {`{"message_id":1}`}, "disable_notification": {"true"}},
		bot.Last("*/sendDocument").Form())
	assert.Contains(t, c.OK("download_file", args{"file_id": "file-1"}).Text, "save_file")
	assert.JSONEq(t, `{"file":"copy.pdf","bytes":10}`, c.OK("save_file", args{"file_id": "file-1", "save_as": "copy.pdf"}).Text)
	saved, _ := c.Workspace.File("copy.pdf")
	assert.Equal(t, "%PDF\x00\xff one", string(saved))

	c.OK("send_media_group", args{"chat_id": group, "items": []args{{"type": "document", "file": "a/Отчёт.pdf"}, {"type": "document", "file": "b/Отчёт.pdf"}}})
	assert.Equal(t, telegramtest.File{Name: "Отчёт.pdf", Content: saved}, bot.Messages()[2].File)
	assert.Equal(t, telegramtest.File{Name: "Отчёт.pdf", Content: []byte("%PDF two")}, bot.Messages()[3].File)

	bot.Once("GET /file/*", apitest.Fault(apitest.JSON(200, "half", "Content-Length", "100")))
	assert.Contains(t, c.Fails("save_file", args{"file_id": "file-1", "save_as": "half.pdf"}), "cut off")
	bot.Once("GET /file/*", apitest.Fault(apitest.JSON(200, "<html>Sign in</html>", "Content-Type", "text/html")))
	assert.Contains(t, c.Fails("save_file", args{"file_id": "file-1", "save_as": "half.pdf"}), "sign-in page")
	_, stored := c.Workspace.File("half.pdf")
	assert.False(t, stored)
	assert.Contains(t, c.Fails("save_file", args{"file_id": telegramtest.Notes, "save_as": "copy.pdf"}), "already has")
	kept, _ := c.Workspace.File("copy.pdf")
	assert.Equal(t, saved, kept)
}

// BenchmarkCall includes the fake and the test's own client.
func BenchmarkCall(b *testing.B) {
	_, c := start(b)
	for b.Loop() {
		c.OK("send_message", args{"chat_id": group, "text": "# Deployed\n\n**v2** is [live](https://example.com)."})
	}
}
