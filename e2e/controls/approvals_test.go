package controls

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
	"github.com/patchbay-mcp/patchbay/plugins/slack/slacktest"
	"github.com/patchbay-mcp/patchbay/plugins/telegram/telegramtest"
)

const (
	held    = `{"text":"held-marker","channel":"#a","n":` + big + `}`
	isHeld  = "waiting for approval by bob@example.com"
	ruleSet = "rule set desk pair --tools post,ask --approver bob@example.com"
)

// pair has the calls of post and ask wait for bob.
func pair(r *rig, revision string) (d *desk, ada, bob *person) {
	d, ada, bob = r.desk(revision), r.person("ada"), r.person("bob")
	r.Run(strings.Fields(ruleSet)...)
	return d, ada, bob
}

func TestACallWaitsForASecondPerson(t *testing.T) {
	r := start(t, patient)
	d, ada, bob := pair(r, harness.Legacy)
	for _, revision := range []string{harness.Legacy, harness.Modern} {
		c := r.client(ada.key, revision)
		stream := c.Send(t.Context(), "tools/call", `{"name":"desk__post","arguments":`+held+`,"_meta":{"progressToken":1}}`)
		progress, _ := stream.Next()
		assert.Contains(t, string(progress.Params), isHeld)
		id := bob.pending()
		assert.Equal(t, held, gjson.Get(bob.cli().Run("--json", "approval", "show", id), "arguments|@ugly").Raw)
		r.nowhere("held-marker")
		c.ok("desk__read", `{}`)
		assert.Len(t, d.take(), 1, "other calls go on")

		assert.Contains(t, bob.cli().Run("approval", "approve", id), `"n": `+big)
		assert.Equal(t, held, stream.Last().Text())
		assert.Equal(t, "desk__post ok: approved by bob@example.com", r.lastCall())

		answer := c.begin("desk__post", held)
		bob.cli().Run("approval", "refuse", bob.pending(), "--note", "Not today.")
		assert.Equal(t, "The call was not run: bob@example.com refused it: Not today.", (<-answer).Text())
		assert.Equal(t, `desk__post denied: refused by bob@example.com under rule "pair"`, r.lastCall())
		assert.Len(t, d.take(), 1)
		assert.Equal(t, "[]", r.json("approval", "list").Raw)
	}
}

func TestOnlyAnotherNamedPersonDecides(t *testing.T) {
	r := start(t, impatient)
	r.desk(harness.Legacy)
	ada, bob, eve := r.admin("ada"), r.person("bob"), r.person("eve")
	r.Run("rule", "set", "desk", "pair", "--approver", ada.email, "--approver", "BOB@example.com")
	shared := r.client(ada.cli().Run("key", "create", "--shared"), harness.Modern)
	for _, c := range []client{ada.client(), shared} {
		assert.Contains(t, c.refused("desk__post", `{"text":"a\u202eb"}`), isHeld+" (")
		id := bob.pending()
		assert.NotZero(t, ada.cli().Try("approval", "approve", id).Code)
		assert.Contains(t, r.Fail("approval", "approve", id), "signed in as a person")
		assert.Contains(t, eve.cli().Fail("approval", "show", id), "no such request")
		assert.Contains(t, eve.cli().Fail("approval", "approve", id), "no such request")
		assert.Contains(t, bob.cli().Run("approval", "approve", id), `a\u202eb`, "what would reorder text is shown as an escape")
		assert.Contains(t, bob.cli().Fail("approval", "refuse", id), "already approved")
	}
	r.Run("rule", "set", "desk", "pair", "--approver", ada.email)
	assert.Contains(t, shared.refused("desk__post", `{}`), "names nobody else")
	assert.Contains(t, bob.client().raw("desk__post", `{"text":{"a":1,"a":2}}`).Last().Text(), "repeat a key")
	assert.Contains(t, bob.client().refused("desk__post", `{"text":"`+strings.Repeat("x", 1<<20)+`"}`), "over 1 MiB")

	bob.client().refused("desk__post", `{}`)
	id := ada.pending()
	r.Run("person", "remove", ada.email)
	assert.NotZero(t, ada.cli().Try("approval", "approve", id).Code)
}

func TestAnApprovalIsGoodOnceForThatCallAndSurvivesRestarts(t *testing.T) {
	r := start(t, impatient)
	d, ada, bob := pair(r, harness.Modern)
	first := ada.client().refused("desk__post", held)
	assert.Contains(t, first, "Repeat the call later")
	assert.Equal(t, `desk__post waiting: rule "pair"`, r.lastCall())
	r.restart()
	assert.Equal(t, first, ada.client().refused("desk__post", held), "it is the same request")
	bob.approve()
	r.Run("secrets", "rotate")
	r.restart()

	otherKey := r.client(ada.cli().Run("key", "create"), harness.Modern)
	assert.Contains(t, otherKey.refused("desk__post", held), isHeld)
	assert.Contains(t, ada.client().refused("desk__ask", held), isHeld)
	assert.Contains(t, ada.client().refused("desk__post", strings.Replace(held, big, "9007199254740992", 1)), isHeld)

	d.locked(func() { d.down = true })
	assert.NotContains(t, ada.client().refused("desk__post", held), isHeld)
	d.locked(func() { d.down = false })
	r.Run("server", "test", "desk")

	var answers []<-chan harness.Message
	for range 8 {
		answers = append(answers, ada.client().begin("desk__post", `{"channel": "#a", "n": `+big+`, "text": "held-marker"}`))
	}
	var waiting int
	for _, answer := range answers {
		waiting += strings.Count((<-answer).Text(), isHeld)
	}
	assert.Equal(t, []int{1, 7}, []int{len(d.take()), waiting}, "a call that did not run spent nothing, and one of these did")
}

func TestAnApprovalEndsWithItsRuleOrServer(t *testing.T) {
	r := start(t, impatient)
	d, ada, bob := pair(r, harness.Legacy)
	for _, edit := range []string{"server edit desk --call-timeout 1m", ruleSet + " --when true"} {
		ada.client().refused("desk__post", held)
		bob.approve()
		r.Run(strings.Fields(edit)...)
		assert.Equal(t, "[]", r.json("approval", "list").Raw, edit)
		assert.Contains(t, ada.client().refused("desk__post", held), isHeld, edit)
	}
	bob.approve()
	r.Run(strings.Fields(ruleSet + " --when true")...)
	r.Run("rule", "set", "desk", "other", "--tools", "read")
	ada.client().ok("desk__post", held)
	assert.Len(t, d.take(), 1)

	c := ada.client()
	for i := range 100 {
		require.Contains(t, c.refused("desk__post", fmt.Sprintf(`{"text":%d}`, i)), isHeld)
	}
	assert.Contains(t, c.refused("desk__post", `{}`), "which is the limit")
}

func TestAWaitingCallObeysChanges(t *testing.T) {
	r := start(t, patient)
	d, ada, bob := pair(r, harness.Legacy)
	carol := r.person("carol")
	r.Run("rule", "set", "desk", "third", "--tools", "post", "--approver", carol.email)
	answer := ada.client().begin("desk__post", held)
	bob.approve()
	carol.pending()
	assert.Empty(t, d.take(), "each rule needs its approval")
	r.Run("rule", "remove", "desk", "third")
	assert.Equal(t, held, (<-answer).Text())

	answer = ada.client().begin("desk__post", held)
	bob.pending()
	r.Run("rule", "set", "desk", "never", "--tools", "post")
	assert.Contains(t, (<-answer).Text(), `rule "never" denies it`)

	answer = ada.client().begin("desk__ask", `{}`)
	harness.Until(r.t, "it waits", func() bool { return r.json("approval", "list").Get(`#(tool=="ask")`).Exists() })
	r.Run("workspace", "disable", "default", "desk")
	assert.Contains(t, (<-answer).Error.Message, "unknown tool")

	r.Run("workspace", "enable", "default", "desk")
	assert.Empty(t, r.json("approval", "list").Array(), "disabling ended the request")
	r.Run("rule", "remove", "desk", "never")
	r.Run(strings.Fields(ruleSet)...)
	answer = ada.client().begin("desk__post", held)
	bob.pending()
	require.True(t, r.gateway.Stop())
	assert.Contains(t, (<-answer).Text(), "Repeat the call later")
	assert.Len(t, d.take(), 1)
}

func TestOneApprovalCoversAConversation(t *testing.T) {
	t.Parallel()
	harness.Eras(t, func(t *testing.T, servers string) {
		r := start(t, impatient)
		d, ada, bob := pair(r, servers)
		approved := func(c client) client {
			require.Contains(t, c.refused("desk__ask", `{"id":1}`), isHeld)
			bob.approve()
			return c
		}
		const params, yes = `{"name":"desk__ask","arguments":{"id":1}`, `{"action":"accept","content":{}}`

		c := approved(r.client(ada.key, harness.Legacy))
		stream := c.Send(t.Context(), "tools/call", params+"}")
		for range 2 {
			asked, _ := stream.Next()
			require.Equal(t, "elicitation/create", asked.Method, asked.Text())
			c.Post(t.Context(), fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, asked.ID, yes), nil)
		}
		assert.Equal(t, `{"id":1}`, stream.Last().Text())

		c = approved(ada.client())
		var answers []string
		m := c.Request("tools/call", params+"}")
		for range 2 {
			asked := gjson.ParseBytes(m.Result)
			require.Equal(t, "input_required", asked.Get("resultType").Str, asked.Raw)
			assert.Contains(t, c.refused("desk__ask", `{"id":1}`), isHeld, "it cannot begin a second")
			answer := fmt.Sprintf(`%s,"requestState":%s,"inputResponses":{%s:%s}}`, params, asked.Get("requestState").Raw, asked.Get("inputRequests.@keys.0").Raw, yes)
			m, answers = c.Request("tools/call", answer), append(answers, answer)
		}
		assert.Equal(t, `{"id":1}`, m.Text())
		for _, answer := range answers {
			again := c.Request("tools/call", answer)
			assert.True(t, again.Error != nil || strings.Contains(again.Text(), isHeld), "%s", again.Result)
		}
		assert.Len(t, d.take(), 2)
	})
}

func TestApproversAreNotified(t *testing.T) {
	r := start(t, impatient)
	_, ada, bob := pair(r, harness.Legacy)
	slack, bot := slacktest.Start(t), telegramtest.Start(t)
	r.Run("server", "add", "slack", "--type", "slack", "--set", "token="+slacktest.BotToken, "--set", "base_url="+slack.BaseURL())
	r.Run("server", "add", "bot", "--type", "telegram", "--set", "token="+telegramtest.Token, "--set", "base_url="+bot.URL)
	r.Run(strings.Fields(ruleSet + " --notify slack:#general")...)
	r.Run("rule", "set", "desk", "also", "--tools", "post", "--approver", bob.email, "--notify", "bot:"+telegramtest.Group)
	r.Run("workspace", "set", "default", "--rate", "2/d") // which the two calls use up
	j := r.judge()
	posts, sent := len(slack.Channel(slacktest.General).Messages), len(bot.Messages())

	ada.client().refused("desk__post", held)
	assert.Contains(t, ada.client().refused("desk__post", held), isHeld)
	harness.Until(r.t, "both are told", func() bool {
		return len(slack.Channel(slacktest.General).Messages) > posts && len(bot.Messages()) > sent
	})
	requests := r.json("approval", "list")
	for rule, text := range map[string]string{"pair": slack.Channel(slacktest.General).Messages[posts].Text, "also": bot.Messages()[sent].Markdown + bot.Messages()[sent].HTML} {
		assert.Regexp(t, "ada@example.com.* wants to call .*desk__post", text)
		assert.Contains(t, text, r.gateway.URL+"/approvals/default/"+requests.Get(`#(rule=="`+rule+`").id`).Str)
		assert.NotContains(t, text, "held-marker")
	}
	assert.Equal(t, []string{"arguments desk__post", "arguments desk__post"}, j.heard(), "the outside check is not asked about notices")
	assert.NotContains(t, ada.client().ToolNames(), "slack__send_message")
	require.True(t, r.gateway.Stop())
	assert.Equal(t, []int{posts + 1, sent + 1}, []int{len(slack.Channel(slacktest.General).Messages), len(bot.Messages())}, "once for each request")
}

func TestFlowsWaitForApproval(t *testing.T) {
	r := start(t, impatient) // which flows are not
	d, ada, bob := pair(r, harness.Legacy)
	const first = `first mcp-action { tool = "desk__read" }`
	r.flow("inner", "", `deep mcp-action { tool = "desk__post", arguments = { text = "nested" } }`)
	answers := map[string]<-chan harness.Message{}
	for name, node := range map[string]string{
		"action":  `mcp-action { tool = "desk__post", arguments = { text = "action" } }`,
		"script":  `code { code = """await mcp.call("desk__read"); return mcp.call("desk__post", { text: "script" })""" }`,
		"fetch":   fetching(d, "'"+callMessage("post", `{"text":"fetch"}`)+"'"),
		"request": `http-request { server = "desk", method = "POST", url = "` + d.URL + `", body = ` + callMessage("post", `{"text":"request"}`) + ` }`,
		"nested":  `mcp-action { tool = "inner" }`,
	} {
		r.flow(name, "", first, "it "+node)
		answer := ada.client().begin(name, `{}`)
		id := bob.pending()
		assert.Equal(t, ada.email, r.json("approval", "show", id).Get("caller").Str)
		bob.cli().Run("approval", "approve", id)
		got := <-answer
		assert.False(t, got.IsError(), got.Text())
		assert.Contains(t, got.Text(), name)
		r.flow(name, "timeout = 3", first, "it "+node)
		answers[name] = nil
	}
	d.take()
	for name := range answers {
		answers[name] = ada.client().begin(name, `{}`)
	}
	for name, answer := range answers {
		done := map[bool]string{false: `first`, true: `first, it's call of desk__read`}[name == "script"]
		assert.Regexp(t, `timeout of 3s, while node "it" waited for approval \(request req_\w+\) \(run \w+; already done: `+done+`\)`, (<-answer).Text(), name)
	}
	for _, ran := range d.take() {
		assert.Equal(t, "read", ran.tool)
	}
}
