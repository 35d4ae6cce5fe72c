package controls

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
)

// lastID is that of the newest record of a call.
func (r *rig) lastID() string { return r.json("audit", "--calls", "-n", "1").Get("0.id").Str }

func (r *rig) captureOf(id string) gjson.Result {
	return r.json("audit", "show", id).Get("capture|@ugly")
}

func (r *rig) lastCapture() gjson.Result { return r.captureOf(r.lastID()) }

func TestCaptureKeepsWhatWasWrittenSentAndAnswered(t *testing.T) {
	r := start(t)
	const deskToken, otherToken, variable = "plain-desk-words", "Zq8Lw3Nv7Kd2Xs9Rb4Tm6Yc1Hf5Jg0Pa", "a quiet variable"
	r.desk(harness.Legacy, "--bearer", deskToken)
	r.Run("server", "add", "other", "--url", startDesk(t, harness.Legacy).URL, "--bearer", otherToken)
	r.Run("var", "set", "PHRASE", variable)
	c := r.sharedClient()
	c.ok("desk__post", `{"text":"unkept"}`)
	assert.False(t, r.lastCapture().Exists())

	r.Run("workspace", "set", "default", "--capture", "arguments")
	const written = `{"text":{"z":` + big + `,"a":"tangerine"}}`
	c.ok("desk__post", written)
	assert.Equal(t, `{"arguments":{"value":`+written+`,"bytes":47}}`, r.lastCapture().Raw)
	assert.Contains(t, r.Run("why", "desk__post"), "its arguments are captured")
	c.Request("resources/read", `{"uri":"desk://log?day=2"}`)
	assert.Equal(t, "desk://log?day=2", r.lastCapture().Get("arguments.value.uri").Str)

	r.Run("workspace", "set", "default", "--capture", "all", "--mask", "cards")
	r.setTool("post", "--fix", "channel=#a")
	c.ok("desk__post", `{"text":"hi"}`)
	assert.Equal(t, `[{"text":"hi"},{"text":"hi","channel":"#a"},"{\"text\":\"hi\",\"channel\":\"#a\"}"]`,
		r.lastCapture().Get("[arguments.value,sent.value,result.value.content.0.text]").Raw)
	c.refused("desk__post", `{"channel":"#b"}`)
	refused := r.lastCapture()
	assert.Equal(t, "#b", refused.Get("arguments.value.channel").Str)
	assert.False(t, refused.Get("sent").Exists())
	assert.Contains(t, refused.Get("result").Raw, "The call was not run")
	c.Call("desk__nothing", `{"a":"\u202e<b>"}`)
	assert.Contains(t, r.lastCapture().Get("error.value.message").Str, "unknown tool")
	assert.Contains(t, r.Run("audit", "show", r.lastID()), `"a": "\u202e<b>"`)

	secrets := []string{deskToken, otherToken, variable, "ghp_" + strings.Repeat("aB3dE6gH9", 4), "4111 1111 1111 1111"}
	c.ok("desk__read", `{"id":["`+strings.Join(secrets, `","`)+`","ada@example.com"]}`)
	masked := r.lastCapture()
	for _, secret := range secrets {
		assert.NotContains(t, masked.Raw, secret)
	}
	assert.Contains(t, masked.Raw, "ada@example.com", "the workspace does not mask that kind")
	assert.Equal(t, `["secrets","cards"]`, masked.Get("arguments.masked").Raw)

	c.ok("desk__read", `{"padding":"`+strings.Repeat("é", 200_000)+`","id":"last"}`)
	long := r.lastCapture()
	assert.Equal(t, `[true,400026,"last",true]`, long.Get("[arguments.cut,arguments.bytes,arguments.value.id,result.cut]").Raw)
	assert.Less(t, len(long.Raw), 2*64<<10)

	r.flow("look", "", `it mcp-action { tool = "desk__read", arguments = { id = "inner" } }`)
	c.ok("look", `{}`)
	assert.Equal(t, "inner", r.captureOf(r.json("audit", "--calls", "-n", "2").Get("1.id").Str).Get("arguments.value.id").Str)
	r.nowhere("tangerine")
}

func TestAnApprovedCallKeepsItsArgumentsWhateverTheSettings(t *testing.T) {
	r := start(t, impatient)
	r.desk(harness.Legacy)
	c, bob := r.sharedClient(), r.person("bob")
	r.Run("rule", "set", "desk", "held", "--tools", "post", "--approver", bob.email)
	text := strings.Repeat("many words ", 20_000)
	approved := func() string {
		c.refused("desk__post", `{"text":"`+text+`"}`)
		bob.approve()
		c.ok("desk__post", `{"text":"`+text+`"}`)
		return r.lastID()
	}
	first := approved()
	assert.Equal(t, `["arguments"]`, r.captureOf(first).Get("@keys").Raw)
	r.Run("workspace", "set", "default", "--capture", "all")
	second := approved()
	assert.Equal(t, `["arguments","result"]`, r.captureOf(second).Get("@keys").Raw)

	c.ok("desk__read", `{}`)
	r.Run("workspace", "set", "default", "--capture-retention", "1ms")
	assert.False(t, r.lastCapture().Exists())
	for _, id := range []string{first, second} {
		assert.Equal(t, `["arguments"]`, r.captureOf(id).Get("@keys").Raw)
		assert.Equal(t, text, r.captureOf(id).Get("arguments.value.text").Str)
	}
}

func TestReadingACaptureIsARightOfItsOwnAndIsRecorded(t *testing.T) {
	r := start(t)
	r.desk(harness.Legacy)
	ada, bob := r.admin("ada"), r.person("bob")
	assert.Contains(t, ada.cli().Fail("workspace", "set", "default", "--capture", "all"), "owners")
	r.Run("workspace", "set", "default", "--capture", "arguments")
	r.sharedClient().ok("desk__post", `{"text":"tangerine"}`)
	id := r.lastID()
	readings := func() string {
		return r.json("audit", "--search", "read a capture: "+id).Get("#.[person,outcome]|@ugly").Raw
	}
	fetch := func(token string) int {
		status, _, _ := harness.Fetch(t, http.MethodGet, r.gateway.URL+"/api/v1/orgs/default/audit/"+id+"/capture", "", "Authorization", "Bearer "+token)
		return status
	}

	shown := ada.cli().Run("audit", "show", id)
	assert.Contains(t, shown, "It has a capture, but only")
	assert.NotContains(t, shown+r.Run("audit", "show", id, "--no-capture"), "tangerine")
	assert.Equal(t, `[]`, readings())
	assert.Equal(t, http.StatusForbidden, fetch(ada.token))
	assert.Contains(t, ada.cli().Fail("workspace", "capture-reader", "add", "default", ada.email), "owners")
	r.Run("workspace", "capture-reader", "add", "default", "Ada@example.com")
	r.Run("workspace", "capture-reader", "add", "default", bob.email)
	assert.Contains(t, ada.cli().Run("audit", "show", id), "tangerine")
	assert.Equal(t, `[["ada@example.com","ok"],["ada@example.com","denied"]]`, readings())
	assert.Equal(t, http.StatusNotFound, fetch(bob.token), "a member sees only their own records")
	assert.Equal(t, http.StatusForbidden, fetch(r.json("token", "create", "--person", ada.email, "--scope", "audit").Get("token").Str))

	members := r.gateway.URL + "/api/v1/orgs/default/workspaces/default/members/" + ada.email
	for _, method := range []string{http.MethodDelete, http.MethodPut} {
		status, _, reply := harness.Fetch(t, method, members, `{"role":"admin"}`, "Authorization", "Bearer "+r.Token(), "Content-Type", "application/json")
		require.Equal(t, http.StatusOK, status, reply)
	}
	assert.Equal(t, http.StatusForbidden, fetch(ada.token), "the right ended when she left")

	owner, page := r.consoleOwner(), r.gateway.URL+"/orgs/default/activity/"+id
	assert.NotContains(t, owner.Open(page).Text, "tangerine")
	assert.Contains(t, owner.Submit(page+"/capture").Text, "tangerine")
	assert.True(t, strings.HasPrefix(readings(), `[["owner@example.com","ok"]`), readings())
}

func TestACaptureSurvivesAKillARotationAndARestore(t *testing.T) {
	r := start(t)
	r.desk(harness.Legacy)
	r.Run("workspace", "set", "default", "--capture", "all")
	c := r.sharedClient()
	c.ok("desk__post", `{"text":"tangerine"}`)
	r.gateway.Kill()
	r.nowhere("tangerine")
	r.gateway = r.Serve()
	id := r.lastID()
	r.Run("secrets", "rotate", "--master")
	assert.Equal(t, "tangerine", r.captureOf(id).Get("arguments.value.text").Str)

	r.Run("call", "desk__post", "text=just-before")
	archive := filepath.Join(r.Dir, "backup.zip")
	r.Run("backup", archive)
	restored := &rig{Installation: harness.Install(t), t: t}
	restored.Run("restore", archive, "--key-file", filepath.Join(r.Data, "master.key"))
	assert.Equal(t, "just-before", restored.lastCapture().Get("arguments.value.text").Str)
	assert.True(t, restored.captureOf(id).Get("result").Exists())
}

func TestTheOldestCapturesMakeRoomForNewOnes(t *testing.T) {
	r := start(t)
	r.desk(harness.Legacy)
	r.Run("workspace", "set", "default", "--capture", "all", "--capture-space", "1MiB")
	c := r.sharedClient()
	c.ok("desk__post", `{"text":"first"}`)
	first := r.lastID()
	require.True(t, r.captureOf(first).Exists())
	for range 12 {
		c.ok("desk__post", `{"text":"`+strings.Repeat("word ", 12_000)+`"}`)
	}
	harness.Until(t, "the log says that captures were removed", func() bool { return strings.Contains(r.gateway.Log(), "--capture-space is used up") })
	assert.False(t, r.captureOf(first).Exists())
	assert.True(t, r.lastCapture().Exists())
}

func TestARecordNamesTheApproverOfACallWhoseResultIsWithheld(t *testing.T) {
	r := start(t, impatient)
	r.desk(harness.Legacy)
	c, bob := r.sharedClient(), r.person("bob")
	r.Run("rule", "set", "desk", "held", "--tools", "post", "--approver", bob.email)
	r.Run("workspace", "set", "default", "--mask", "cards", "--mask-action", "refuse")
	const payment = `{"text":"` + visa + `"}`
	c.refused("desk__post", payment)
	bob.approve()

	assert.Contains(t, c.refused("desk__post", payment), "its result is withheld")
	assert.Equal(t, "desk__post denied: approved by bob@example.com; found cards in its result", r.lastCall())
	assert.Equal(t, "[masked:card]", r.lastCapture().Get("arguments.value.text").Str)
}
