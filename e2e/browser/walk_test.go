//go:build browser

package browser

import (
	"encoding/base64"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
	"github.com/patchbay-mcp/patchbay/plugins/slack/slacktest"
)

func TestTheWholeWay(t *testing.T) {
	t.Run("with the script", func(t *testing.T) { walk(t, true) })
	t.Run("without it", func(t *testing.T) { walk(t, false) })
}

func walk(t *testing.T, scripted bool) {
	slack := slacktest.Start(t)
	p, b := setUp(t)
	_, err := chromedp.Call(b.ctx, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: !scripted})
	require.NoError(t, err)
	look := func(name string) {
		if scripted {
			b.look(name)
		}
	}
	look("overview-new")

	// Add a server, at the second attempt.
	b.press("Browse the catalog")
	look("catalog")
	b.press("Slack")
	assert.Contains(t, b.text(".guide .snippet"), "chat:write", "the app's manifest is at hand")
	look("add-slack")
	b.fill("settings.token", "xoxb-mistyped", "settings.base_url", slack.BaseURL())
	b.tick(`[name="workspace"]`)
	b.press("Test and save")
	assert.Contains(t, b.text(".fault"), "did not accept the credential")
	assert.Equal(t, slack.BaseURL(), b.value("settings.base_url"))
	assert.NotContains(t, eval[string](b, `document.body.outerHTML`), "xoxb-mistyped")
	assert.Equal(t, scripted, b.value("settings.token") == "xoxb-mistyped", "only the browser can keep a secret")
	look("add-refused")
	b.fill("settings.token", slacktest.BotToken)
	b.press("Test and save")
	assert.Contains(t, b.text("#notice"), "Added slack, with 23 tools")

	// Enable it, less one tool.
	b.press("Enable it in a workspace")
	b.press("default")
	b.press("slack")
	assert.Contains(t, b.text("#notice"), "Enabled slack")
	b.press("Choose tools")
	before := b.text("output")
	b.tick(`[name="tool"][value="add_reaction"]`)
	assert.Equal(t, scripted, b.text("output") != before)
	look("tools")
	b.press("Save")
	assert.Contains(t, b.text("#notice"), "22 tools of slack")
	b.press("default")
	look("workspace")

	b.press("Playground")
	b.press("send_message")
	b.fill("arguments.channel", "#general", "arguments.text", "Hello\nfrom the console")
	b.press("Call tool")
	assert.Contains(t, b.text("#result h2"), "ok")
	messages := slack.Channel(slacktest.General).Messages
	assert.Equal(t, "Hello\nfrom the console", messages[len(messages)-1].Text)
	look("playground")

	// The configuration that is shown works as it stands.
	b.press("Connect")
	b.press("Create key")
	look("connect")
	config := regexp.MustCompile(`(?s)"url": "(.*?)".*"Bearer (.*?)"`).FindStringSubmatch(b.text("#config"))
	require.Len(t, config, 3)
	client := harness.Connect(t, config[1], config[2], harness.Modern)
	assert.Contains(t, client.ToolNames(), "slack__send_message")
	assert.NotContains(t, client.ToolNames(), "slack__add_reaction")
	b.press("Keys")
	assert.NotContains(t, b.text("main"), config[2])

	b.press("Members")
	b.fill("email", "grace@example.com")
	b.press("Add member")
	look("invited")
	member := newTab(t, b.url)
	member.open(b.text(".once pre"))
	member.look("invitation")
	member.fill("name", "Grace Hopper", "password", password)
	member.press("Accept invitation")
	assert.NotContains(t, member.text(".sidebar"), "Servers")
	member.press("default")
	assert.Contains(t, member.text("main"), "slack")
	member.look("workspace-of-a-member")
	member.open("/orgs/default/servers")
	assert.Equal(t, "Not allowed", member.text("h1"))
	member.look("not-allowed")

	b.press("Plan and usage")
	b.fill("workspaces", "1", "servers", "10", "storage", "lots")
	b.press("Save limits")
	assert.Equal(t, "storage", eval[string](b, `document.querySelector("[aria-invalid=true]").name`))
	b.fill("storage", "10 GiB")
	b.press("Save limits")
	look("plan")
	b.press("Workspaces")
	b.fill("name", "second")
	b.press("Create workspace")
	assert.Contains(t, b.text("#problem"), "plan allows 1 workspace")
	assert.Equal(t, "second", b.value("name"))
	look("over-the-plan")

	b.press("default")
	b.press("Flows")
	b.press("New flow")
	if scripted {
		deployFromATemplate(b)
		assert.Equal(t, "Hello, Grace", client.Call("greet", `{"name":"Grace"}`).Text())
	} else {
		assert.Contains(t, b.text("main"), "The editor needs JavaScript")
	}

	b.press("Activity")
	b.fill("q", "SEND_MESS")
	b.press("Search")
	assert.Equal(t, "slack__send_message", b.text("tbody code"))

	// Removing the member ends their sign-in.
	p.Run("person", "remove", "grace@example.com")
	member.open("/orgs/default/workspaces")
	assert.Equal(t, "Sign in", member.text("h1"))
}

func deployFromATemplate(b *tab) {
	b.sees("#flow-editor", "Start from")
	b.look("flow-templates")
	b.click("A tool")
	b.click("Deploy")
	b.sees("#messages", "Give the flow a name first")
	b.enter("#flow-name", "greet")
	b.click("Try it")
	b.sees("#run-panel", "Hello, Ada")
	b.deploy(1)
}

// With set-up's button and the editor's, that makes seven clicks.
func TestTheShortestWayToSlack(t *testing.T) {
	slack := slacktest.Start(t)
	_, b := setUp(t)
	b.press("Browse the catalog")
	b.press("Slack")
	create, err := url.Parse(eval[string](b, `document.querySelector(".guide .button").href`))
	require.NoError(t, err)
	assert.Equal(t, b.text(".guide pre"), create.Query().Get("manifest_yaml"))
	assert.Equal(t, "settings.token", eval[string](b, `document.activeElement.name`))
	b.fill("settings.token", slacktest.BotToken, "settings.base_url", slack.BaseURL())
	b.press("Test and save")
	b.look("server-added")
	b.press("Connect your client")
	b.press("Create key")

	install, err := url.Parse(eval[string](b, `document.querySelector("[href^=cursor]").href`))
	require.NoError(t, err)
	var entry struct {
		URL     string            `json:"url"`
		Headers map[string]string `json:"headers"`
	}
	require.NoError(t, json.UnmarshalRead(base64.NewDecoder(base64.StdEncoding, strings.NewReader(install.Query().Get("config"))), &entry))
	client := harness.Connect(t, entry.URL, strings.TrimPrefix(entry.Headers["Authorization"], "Bearer "), harness.Modern)
	assert.Contains(t, client.Call("slack__list_channels", "{}").Text(), "general")
}

func TestSigningInLeadsBackButNeverAway(t *testing.T) {
	_, b := setUp(t)
	for next, want := range map[string]string{"/orgs/default/plan": "/orgs/default/plan", "/sign-in?next=//localhost:1": "/orgs/default"} {
		b.press("Sign out")
		b.open(next)
		b.fill("email", "ada@example.com", "password", "not the password")
		b.press("Sign in")
		assert.Contains(t, b.text("#problem"), "wrong")
		assert.Empty(t, b.value("password"))
		b.look("sign-in")
		b.fill("password", password)
		b.press("Sign in")
		assert.Equal(t, b.url+want, eval[string](b, `location.href`))
	}
}

func TestThePolicyStopsInlineScript(t *testing.T) {
	_, b := setUp(t)
	eval[bool](b, `document.body.insertAdjacentHTML("beforeend", '<button id=probe onclick="window.ran = true">Probe</button>'), true`)
	eval[bool](b, `probe.click(), true`)
	assert.False(t, eval[bool](b, `Boolean(window.ran)`))
	require.Eventually(t, func() bool { return len(b.takeFaults()) > 0 }, patience, patience/1000, "a breach must be noticed")
	assert.Empty(t, eval[string](b, `document.cookie`))
}
