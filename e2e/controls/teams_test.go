package controls

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
	"github.com/patchbay-mcp/patchbay/e2e/harness/sshhost"
	"github.com/patchbay-mcp/patchbay/plugins/github/githubtest"
	"github.com/patchbay-mcp/patchbay/plugins/slack/slacktest"
)

const teams = `servers:
  github:
    type: github
    personal: true
    settings: {base_url: "$github"}
  slack:
    type: slack
    settings: {base_url: "$slack", token: {env: SLACK_TOKEN}}
  production:
    type: ssh
    settings: {host: "$host", port: $port, user: $user, host_key: "$host_key", password: {env: SSH_PASSWORD}}
workspaces:
  web:
    grants:
      github:
  mobile:
    tool_mode: search
    grants:
      github: {read_only: true}
  support:
    grants:
      slack:
        rules:
          - {name: channels, only: {channel: ["#general"]}}
  platform:
    grants:
      production:
        rules:
          - {name: second-pair, tools: [run_command], approvers: [sam@example.com], notify: {server: slack, to: "#general"}}
  security:
    grants:
      slack: {read_only: true, pinned: true}
`

func TestFiveTeamsFromAFile(t *testing.T) {
	r, github, slack, host := start(t, patient), githubtest.Start(t), slacktest.Start(t), sshhost.Start(t)
	values := host.Settings
	values["github"], values["slack"] = github.URL, slack.BaseURL()
	r.Env = append(r.Env, "SLACK_TOKEN="+slacktest.BotToken, "SSH_PASSWORD="+values["password"])
	r.Run("apply", "-f", r.write("teams.yaml", os.Expand(teams, func(name string) string { return values[name] })))
	member := func(name, team string) *person { return r.join(name, "--workspace", team) }
	wes, mia, sue, pat, sid := member("wes", "web"), member("mia", "mobile"), member("sue", "support"), member("pat", "platform"), member("sid", "security")
	sam := &person{rig: r, token: r.json("token", "create", "--person", "sam@example.com").Get("token").Str} // whom the file made a member

	wes.cli().Run("connection", "set", "github", "--set", "token="+githubtest.TokenOf("wes"))
	assert.Contains(t, mia.client().refused("call_tool", `{"name":"github__get_me"}`), notConnected)
	mia.cli().Run("connection", "set", "github", "--set", "token="+githubtest.TokenOf("mia"))
	assert.Equal(t, "wes", login(r.client(wes.key, harness.Legacy)))
	assert.Contains(t, mia.client().ok("call_tool", `{"name":"github__get_me"}`), `"login":"mia"`)
	assert.Contains(t, sue.cli().Fail("connection", "set", "github", "--set", "token="+githubtest.TokenOf("sue")), "no server")

	posts := func() int { return len(slack.Requests("POST */chat.postMessage")) }
	for _, channel := range []string{"#random", "random", slacktest.Random} {
		assert.Contains(t, sue.client().refused("slack__send_message", `{"channel":"`+channel+`","text":"Hi"}`), `rule "channels" denies it`)
	}
	sue.client().ok("slack__send_message", `{"channel":"#general","text":"Hi"}`)
	assert.NotNil(t, sid.client().Call("slack__send_message", `{"channel":"#general","text":"Hi"}`).Error)
	assert.Equal(t, 1, posts())

	before := host.Commands.Load()
	answer := pat.client().begin("production__run_command", `{"command":"greet"}`)
	harness.Until(r.t, "sam is told", func() bool { return posts() == 2 })
	id := sam.pending()
	assert.Contains(t, pat.cli().Fail("approval", "approve", id), "does not name you")
	assert.Equal(t, before, host.Commands.Load())
	assert.Contains(t, sam.cli().Run("approval", "approve", id), `"command": "greet"`)
	assert.Contains(t, (<-answer).Text(), "Hello")
	assert.Equal(t, before+1, host.Commands.Load())
}
