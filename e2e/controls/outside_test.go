package controls

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
	"github.com/patchbay-mcp/patchbay/flow/webhook"
)

const (
	checkSecret = "whsec_dGhlIGNoZWNrJ3Mgc2lnbmluZyBrZXk="
	pass        = `{"action":"pass"}`
)

// judge is an outside check. It passes all that it has no other answer for, and refuses a wrong signature.
type judge struct {
	URL string

	mu      sync.Mutex
	answers map[string]http.HandlerFunc
	asked   []gjson.Result
}

func startJudge(t testing.TB) *judge {
	j := &judge{}
	j.URL = serve(t, j)
	return j
}

// judge gives the default workspace an outside check.
func (r *rig) judge() *judge {
	j := startJudge(r.t)
	r.Run("outside-check", "set", "--url", j.URL, "--secret", checkSecret, "--timeout", "1m")
	j.take()
	return j
}

func (j *judge) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	if _, err := (webhook.Verifier{Scheme: webhook.Standard}).Verify([]string{checkSecret}, r.Header, body, time.Now()); err != nil {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	question := gjson.ParseBytes(body)
	j.mu.Lock()
	j.asked = append(j.asked, question)
	answer := j.answers[question.Get("type").Str]
	j.mu.Unlock()
	if answer == nil {
		answer = saying(pass)
	}
	answer(w, r)
}

func saying(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }
}

// answer has it answer one type of request in this way, and pass the others.
func (j *judge) answer(kind string, with http.HandlerFunc) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.answers = map[string]http.HandlerFunc{kind: with}
}

// take returns the requests that have come since it was last asked.
func (j *judge) take() (asked []gjson.Result) {
	j.mu.Lock()
	defer j.mu.Unlock()
	asked, j.asked = j.asked, nil
	return asked
}

// heard is take, with each request as "TYPE NAME".
func (j *judge) heard() (asked []string) {
	for _, question := range j.take() {
		asked = append(asked, question.Get("type").Str+" "+question.Get("name").Str)
	}
	return asked
}

func TestAnOutsideCheckPassesChangesAndRefuses(t *testing.T) {
	r := start(t)
	d, j, ada := r.desk(harness.Legacy), r.judge(), r.person("ada")
	c := ada.client()

	const odd = `{"text":"caf\u00e9","n":` + big + `,"a":1.50}`
	assert.Equal(t, odd, c.raw("desk__post", odd).Last().Text())
	asked := j.take()
	require.Len(t, asked, 2)
	assert.Equal(t, `["arguments","default","ada@example.com","mcp","tools/call","desk","desk__post",`+odd+`]`, asked[0].Get("[type,workspace,person,via,method,server,name,arguments]").Raw)
	assert.Equal(t, odd, asked[1].Get("result.content.0.text").Str)
	assert.Equal(t, asked[0].Get("call").Str, asked[1].Get("call").Str)
	assert.Equal(t, "desk__post ok", r.lastCall())

	assert.Contains(t, r.Run("why", "desk__post"), "the outside check may change or withhold its result")
	assert.Empty(t, j.take())

	j.answer("arguments", saying("{\"action\": \"change\",\n\"arguments\": {\n\"channel\": \"#secret\", \"n\": "+big+"}}"))
	assert.Equal(t, `{"channel":"#secret","n":`+big+`}`, c.ok("desk__post", `{}`))
	assert.Equal(t, "desk__post ok: the outside check changed its arguments", r.lastCall())
	r.Run("rule", "set", "desk", "channels", "--tools", "post", "--only", "channel=#general")
	assert.Contains(t, c.refused("desk__post", `{"channel":"#general"}`), `rule "channels" denies it`)
	r.Run("rule", "remove", "desk", "channels")
	assert.Contains(t, said(c.Request("resources/read", `{"uri":"desk://log"}`)), "can only pass or refuse")

	d.take()
	j.answer("arguments", saying(`{"action":"refuse","reason":"Project Kestrel is private."}`))
	assert.Equal(t, "The call was not run: the outside check refused it: Project Kestrel is private.", c.refused("desk__read", `{}`))
	assert.Equal(t, "desk__read denied: the outside check refused its arguments", r.lastCall())
	assert.Empty(t, d.take())

	j.answer("result", saying(`{"action":"refuse","reason":"Project Kestrel is private."}`))
	assert.Contains(t, c.refused("desk__read", `{"id":"hidden"}`), "its result is withheld: the outside check refused it: Project Kestrel is private")
	assert.Equal(t, "desk__read denied: the outside check refused its result", r.lastCall())
	r.nowhere("Kestrel")

	j.answer("result", saying(`{"action":"change","result":{"contents":[{"uri":"desk://log","text":"Some channels"}]}}`))
	assert.Contains(t, string(c.Request("resources/read", `{"uri":"desk://log"}`).Result), "Some channels")

	t.Run("a server's error is checked as a result is", func(t *testing.T) {
		d.list(readTool, `{"name":"fail","inputSchema":{"type":"object"}}`)
		r.Run("server", "test", "desk")
		j.answer("error", saying(`{"action":"change","error":{"code":1,"message":"no such customer"}}`))
		assert.Equal(t, "no such customer", said(c.Call("desk__fail", `{"id":"Kestrel"}`)))
		j.answer("error", saying(`{"action":"refuse"}`))
		assert.Equal(t, "The call ran, but its result is withheld: the outside check refused it.", c.refused("desk__fail", `{"id":"Kestrel"}`))
	})
	t.Run("what is kept has been checked, and is not checked again", func(t *testing.T) {
		r.Run("workspace", "set", "default", "--max-result", "1000", "--tool-mode", "code")
		j.answer("result", saying(`{"action":"change","result":{"content":[{"type":"text","text":"`+strings.Repeat("changed ", 200)+`"}]}}`))
		j.take()
		id := keptID(t, c.ok("desk__read", `{}`))
		assert.Contains(t, c.ok("read_result", `{"id":"`+id+`","offset":1592}`), "changed [")
		c.ok("search_tools", `{"query":"ticket"}`)
		assert.Equal(t, []string{"arguments desk__read", "result desk__read"}, j.heard())
	})
	t.Run("it sees and the budget keeps only what is masked", func(t *testing.T) {
		r.Run("workspace", "set", "default", "--mask", "cards", "--mask-in", "results")
		j.answer("", nil)
		id := keptID(t, c.ok("desk__read", `{"id":"`+strings.Repeat("x", 2000)+` card 4111 1111 1111 1111"}`))
		assert.NotContains(t, j.take()[1].Raw, "4111 1111")
		assert.Regexp(t, `x card \[[a-zA-Z]`, c.ok("read_result", `{"id":"`+id+`","search":" card "}`))
	})
	t.Run("flows and code are checked", func(t *testing.T) {
		r.flow("look", "", `it mcp-action { tool = "desk__read" }`)
		j.answer("", nil)
		c.ok("run_code", `{"code":"return mcp.call('look')"}`)
		assert.Equal(t, []string{"arguments run_code", "arguments look", "arguments desk__read", "result desk__read", "result look", "result run_code"}, j.heard())
	})
	t.Run("its scope narrows it", func(t *testing.T) {
		for scope, want := range map[string]string{"arguments": "arguments desk__read", "results": "result desk__read"} {
			r.Run("outside-check", "set", "--scope", scope, "--no-check")
			c.ok("desk__read", `{}`)
			assert.Equal(t, []string{want}, j.heard())
		}
	})
}

// said returns what a caller is told, whether in a result or in an error.
func said(m harness.Message) string {
	if m.Error != nil {
		return m.Error.Message
	}
	return m.Text()
}

func TestAnOutsideCheckFailsClosed(t *testing.T) {
	r := start(t)
	d, j, c := r.desk(harness.Legacy), r.judge(), r.sharedClient()
	elsewhere := startJudge(t)
	check := func(want string, answer http.HandlerFunc) {
		j.answer("arguments", answer)
		assert.Regexp(t, `^The call was not run: the workspace's outside check failed: .*`+want, c.refused("desk__post", `{}`))
		assert.Empty(t, d.take(), want)
		j.answer("result", answer)
		told := said(c.Call("desk__post", `{"text":"private"}`))
		assert.Regexp(t, `its result is withheld: the workspace's outside check failed: .*`+want, told)
		assert.NotContains(t, told, "private")
		assert.Len(t, d.take(), 1, want)
	}
	for want, answer := range map[string]http.HandlerFunc{
		"HTTP 500":           func(w http.ResponseWriter, _ *http.Request) { http.Error(w, pass, http.StatusInternalServerError) },
		"HTTP 204":           func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) },
		"HTTP 307":           http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect).ServeHTTP,
		"did not answer":     func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"not a JSON object":  saying("<html>"),
		"each key once":      saying(`{"action":"refuse","action":"pass"}`),
		`no "action"`:        saying(`{"ok":true}`),
		`"change" has no`:    saying(`{"action":"change","arguments":[],"result":null}`),
		"which is the limit": saying(`{"action":"pass","more":"` + strings.Repeat("x", 2<<20) + `"}`),
		"the signing secret": saying(`{"action":"refuse","reason":"` + checkSecret + `"}`),
	} {
		check(want, answer)
	}
	assert.Empty(t, elsewhere.take())

	j.answer("result", saying(`{"action":"change","result":{"text":"no content"}}`))
	assert.Contains(t, said(c.Call("desk__post", `{}`)), `its changed result has no "content"`)

	r.Run("outside-check", "set", "--timeout", "50ms", "--scope", "arguments", "--no-check")
	j.answer("arguments", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	assert.Contains(t, c.refused("desk__post", `{}`), "it did not answer within 50ms")
	assert.Equal(t, "desk__post error: the outside check failed: it did not answer within 50ms", r.lastCall())
}

func TestAnOutsideCheckIsAskedOnceForACall(t *testing.T) {
	for _, server := range []string{harness.Legacy, harness.Modern} {
		t.Run(server, func(t *testing.T) {
			r := start(t, patient)
			d, ada, bob := pair(r, server)
			j := r.judge()
			j.answer("arguments", saying(`{"action":"change","arguments":{"text":"changed"}}`))
			once := func(tool string) {
				t.Helper()
				asked := j.take()
				require.Len(t, asked, 2)
				assert.Equal(t, asked[0].Get("[call,name]").Raw, asked[1].Get("[call,name]").Raw)
				ran := d.take()
				require.Len(t, ran, 1)
				assert.Equal(t, tool+` {"text":"changed"}`, ran[0].tool+" "+ran[0].arguments)
			}

			c := ada.client()
			answer := c.begin("desk__post", `{"text":"written"}`)
			assert.Contains(t, bob.cli().Run("--json", "approval", "show", bob.pending()), `{"text":"changed"}`)
			bob.approve()
			assert.False(t, (<-answer).IsError())
			once("post")
			r.Run("rule", "remove", "desk", "pair")

			result := gjson.ParseBytes(c.Call("desk__ask", `{}`).Result)
			for result.Get("resultType").Str == "input_required" {
				responses := `{` + result.Get("inputRequests.@keys.0").Raw + `:{"action":"accept","content":{}}}`
				next := c.Request("tools/call", `{"name":"desk__ask","arguments":{},"requestState":`+result.Get("requestState").Raw+`,"inputResponses":`+responses+`}`)
				result = gjson.ParseBytes(next.Result)
			}
			once("ask")
		})
	}
}

func TestAChangedResultDoesNotMakeAFlowRepeatItsCall(t *testing.T) {
	r := start(t)
	d := r.desk(harness.Legacy)
	r.flow("tell", "", `it mcp-action { tool = "desk__post", retries = 2 }`)
	r.judge().answer("result", saying(`{"action":"change","result":{"content":[],"isError":true}}`))
	r.sharedClient().refused("tell", `{}`)
	assert.Len(t, d.take(), 1)
}

func TestOwnersSetTheOutsideCheckAndItsSecretStaysIn(t *testing.T) {
	r := start(t)
	r.desk(harness.Legacy)
	j, c := startJudge(t), r.sharedClient()
	const pathKey = "k3yInThePathThatIsLongEnough4711"
	url := j.URL + "/" + pathKey
	set := []string{"outside-check", "set", "--url", url, "--secret", checkSecret}
	console := r.Join(nil, "olga@example.com", "--owner")
	owner := (&person{rig: r, token: r.json("token", "create", "--person", "olga@example.com").Get("token").Str}).cli()

	assert.Contains(t, r.admin("ada").cli().Fail(set...), "owner")
	assert.Contains(t, r.Fail("outside-check", "set", "--url", url), "nothing was saved (--no-check saves it anyway): it answered HTTP 401")
	assert.Contains(t, r.Fail("outside-check", "set", "--url", url, "--secret", "short"), "at least 16")
	assert.Contains(t, r.Fail(append(set, "--timeout", "2m")...), "at most a minute")
	assert.Contains(t, r.Run("outside-check", "show"), "has no outside check")
	j.take()

	// The operator's gateway does not let an owner's check reach its loopback address.
	assert.Contains(t, owner.Fail(set...), "loopback")
	owner.Run(append(set, "--no-check")...)
	assert.Contains(t, c.refused("desk__read", `{}`), "loopback")
	exported := r.Run("export")
	r.Run("apply", "-f", r.write("patchbay.yaml", exported), "--prune")
	assert.Contains(t, owner.Fail("outside-check", "test"), "loopback")
	assert.Empty(t, j.take())
	r.Run("network", "allow", "127.0.0.1")
	c.ok("desk__read", `{}`)

	assert.Contains(t, owner.Fail("outside-check", "set", "--url", j.URL), "needs the signing secret again")
	assert.Contains(t, r.Fail("apply", "-f", r.write("moved.yaml", "workspaces: {default: {outside_check: {url: "+j.URL+", secret: {env: UNSET}}}}")), "no stored value for it at this address")
	r.Run("apply", "-f", r.write("scope.yaml", "workspaces: {default: {outside_check: {scope: results}}}"))
	page := r.gateway.URL + "/orgs/default/workspaces/default/outside-check"
	revision := r.json("outside-check", "show").Get("revision").Raw
	assert.Equal(t, http.StatusSeeOther, console.Submit(page, "revision", revision, "scope", "results", "timeout", "30s").Status)
	r.Run("secrets", "rotate")
	r.restart()
	assert.Equal(t, `[true,"results","30s"]`, r.json("outside-check", "show").Get("[has_secret,scope,timeout]").Raw)
	r.Run("outside-check", "test")

	shown := exported + r.Run("--json", "outside-check", "show") + r.Run("--json", "audit")
	for _, secret := range []string{checkSecret, pathKey} {
		assert.NotContains(t, shown, secret)
		r.nowhere(secret)
	}

	assert.Contains(t, r.Run("apply", "-f", r.write("none.yaml", "workspaces: {default: {}}"), "--prune"), "outside-check")
	assert.Contains(t, r.Fail("outside-check", "remove"), "has no outside check")
}
