package controls

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
	"github.com/patchbay-mcp/patchbay/flow/model/modeltest"
)

const (
	visa = "4111111111111111"
	// customer is what the desk is asked to answer with, and maskedCustomer what arrives.
	customer       = `{"id":{"n":` + big + `,"card":` + visa + `,"mail":"ann\u0040example.org","note":"caf\u00e9 EMP-1234"}}`
	maskedCustomer = `{"id":{"n":` + big + `,"card":"[masked:card]","mail":"[masked:email]","note":"caf\u00e9 [masked:employee]"}}`
)

func TestResultsAreMasked(t *testing.T) {
	r := start(t)
	d := r.desk(harness.Legacy)
	c := r.sharedClient()
	assert.Equal(t, customer, c.ok("desk__read", customer))
	c.ok("desk__post", `{"text":"[masked:card]"}`)
	d.take()

	r.Run("workspace", "set", "default", "--mask", "cards,emails", "--mask-pattern", `employee=EMP-\d{4,6}`)
	assert.Equal(t, maskedCustomer, c.ok("desk__read", customer))
	assert.Equal(t, customer, d.take()[0].arguments)
	assert.Equal(t, "desk__read ok: masked cards, emails, employee in its result", r.lastCall())
	assert.Contains(t, r.Run("why", "desk__read"), "its result is masked for cards, emails, employee")
	assert.Contains(t, r.Run("call", "desk__read", "id="+visa), "[masked:card]")
	assert.Equal(t, `{"id":"+14155550132"}`, c.ok("desk__read", `{"id":"+14155550132"}`))
	assert.Equal(t, "desk__read ok", r.lastCall())

	d.take()
	for _, text := range []string{"[masked:card]", `\u005bmasked:employee]`, base64.StdEncoding.EncodeToString([]byte("to: [masked:email]\n"))} {
		assert.Contains(t, c.refused("desk__post", `{"text":"`+text+`"}`), "could overwrite the real one")
	}
	assert.Empty(t, d.take())
	assert.Equal(t, "desk__post denied: it holds the placeholder of a masked value", r.lastCall())
	c.ok("desk__read", `{"id":"[masked:card]"}`)

	r.Run("workspace", "set", "default", "--mask-action", "refuse")
	assert.Contains(t, c.refused("desk__read", customer), "The call ran, but its result is withheld: it holds cards, emails, employee")
	assert.Equal(t, "desk__read denied: found cards, emails, employee in its result", r.lastCall())
	assert.Contains(t, r.Run("why", "desk__read"), "its result is withheld if it holds cards, emails, employee")
	c.ok("desk__read", `{"id":7}`)
	r.nowhere(visa)
}

func TestArgumentsAreMasked(t *testing.T) {
	r := start(t)
	d := r.desk(harness.Modern)
	c := r.sharedClient()
	r.Run("workspace", "set", "default", "--mask", "cards,emails", "--mask-in", "arguments")
	r.Run("workspace", "tool", "default", "desk", "post", "--fix", "channel=ops@example.org")
	r.Run("rule", "set", "desk", "plain", "--tools", "post", "--when", `args.text.contains("4111")`)
	const message = `{"text":"Pay ` + visa + `"}`

	assert.Contains(t, r.Run("why", "desk__post", "text="+visa), "masked cards in its arguments")
	assert.Equal(t, `{"text":"Pay [masked:card]","channel":"ops@example.org"}`, c.ok("desk__post", message))
	assert.Equal(t, "desk__post ok: fixed: channel; masked cards in its arguments", r.lastCall())

	// A flow gets the value, and its own call is masked, rather than refused for a placeholder.
	r.Run("workspace", "set", "default", "--mask-in", "both")
	r.flow("relay", "", `it mcp-action { tool = "desk__post", arguments = "{{ mcp.arguments }}" }`)
	d.take()
	c.ok("relay", message)
	assert.Contains(t, d.take()[0].arguments, "Pay [masked:card]")

	r.Run("workspace", "set", "default", "--mask-action", "refuse")
	assert.Contains(t, c.refused("desk__post", message), "The call was not run: its arguments hold cards")
	assert.Equal(t, "desk__post denied: found cards in its arguments; fixed: channel", r.lastCall())
	assert.Empty(t, d.take())
}

func TestMaskingHoldsForFlowsAgentsAndCode(t *testing.T) {
	r := start(t)
	d := r.desk(harness.Legacy)
	r.Run("workspace", "set", "default", "--mask", "cards,emails", "--mask-pattern", `employee=EMP-\d{4,6}`, "--mask-pattern", "word=ked:c|ployee")
	c := r.sharedClient()
	const read = `it mcp-action { tool = "desk__read", arguments = "{{ mcp.arguments }}" }`

	r.flow("relay", "", read)
	assert.JSONEq(t, maskedCustomer, c.ok("relay", customer))
	assert.Equal(t, "relay ok", r.lastCall(), "placeholders are not masked again")

	r.flow("own", "", `make code { code = "return '4111' + '1111'.repeat(3)" }`)
	assert.Equal(t, "[masked:card]", c.ok("own", "{}"))

	r.flow("copy", "", read, `write mcp-action { tool = "desk__post", arguments = { text = "{{ it.data.id.mail }}" } }`)
	d.take()
	assert.Contains(t, c.refused("copy", customer), "could overwrite the real one")
	assert.Len(t, d.take(), 1)

	r.flow("put", "", read, `write http-request { url = "`+d.URL+`", method = "PUT", form = { mail = "{{ it.data.id.mail }}" } }`)
	assert.Contains(t, c.refused("put", customer), "the request was not sent: its body holds a [masked:…] placeholder")

	model := r.model(modeltest.Calls("desk__read", `{"id":"`+visa+`"}`), report)
	r.flow("agent", "", `it ai-agent { model = "m" }`, `tool mcp-tool-provider { server = "desk" }`)
	c.ok("agent", "{}")
	assert.Equal(t, []string{`{"id":"[masked:card]"}`}, model.Asked()[1].Results)

	d.list(`{"name":"mail","description":"Write to someone, such as ann@example.org.","inputSchema":{"type":"object"}}`, readTool)
	r.Run("server", "test", "desk")
	r.Run("workspace", "set", "default", "--tool-mode", "code")
	assert.Equal(t, "string", c.ok("run_code", `{"code":`+strconv.Quote(`return typeof (await mcp.call("desk__read", `+customer+`)).id.card`)+`}`))
	assert.Contains(t, c.ok("search_tools", `{"query":"write to someone"}`), "ann@example.org")
}

func TestWhatAFlowAnswersOverHTTPIsMasked(t *testing.T) {
	r := start(t)
	key := r.Run("key", "create")
	r.model(modeltest.Turn{Text: "Pay with 4111 1111 1111 1111 today."})
	deploy := func(name, trigger, rest string) {
		source := fmt.Sprintf("node in @patchbay/api-trigger { path = %q %s }\nnode done @patchbay/return\nin.payload -> it.input\n%s", name, trigger, rest)
		r.Run("flow", "deploy", r.write(name+".tsl", source))
	}
	deploy("plain", "", `node it @patchbay/code { code = "if (input.fail) throw new Error(input.fail); return input" }`+"\nit.result -> done.input")
	deploy("chat", `, protocol = "openai-chat"`, `node it @patchbay/ai-agent { model = "m" }`+"\nit.response -> done.input")
	post := func(path, body string, wantStatus int) string {
		t.Helper()
		status, _, reply := harness.Fetch(t, http.MethodPost, r.gateway.URL+"/flows/default/default/"+path, body, "Authorization", "Bearer "+key)
		assert.Equal(t, wantStatus, status, reply)
		return reply
	}
	lastRun := func() string { return r.json("audit").Get(`#(method=="flow").[outcome,reason]`).Raw }
	r.Run("workspace", "set", "default", "--mask", "cards")

	assert.JSONEq(t, `{"card":"[masked:card]","n":1}`, post("plain", `{"card":`+visa+`,"n":1}`, http.StatusOK))
	assert.Equal(t, `["ok","masked cards in its result"]`, lastRun())
	assert.Contains(t, post("plain", `{"fail":"`+visa+` was declined"}`, http.StatusInternalServerError), "[masked:card] was declined")
	for _, streams := range []string{"false", "true"} {
		reply := post("chat/chat/completions", `{"stream":`+streams+`,"messages":[{"role":"user","content":"How?"}]}`, http.StatusOK)
		assert.Contains(t, reply, "Pay with [masked:card] today.")
		assert.NotContains(t, reply, "4111")
	}

	r.Run("workspace", "set", "default", "--mask-action", "refuse")
	assert.Contains(t, post("plain", `{"card":`+visa+`}`, http.StatusForbidden), "its result is withheld: it holds cards")
	assert.Equal(t, `["denied","found cards in its result"]`, lastRun())
	assert.JSONEq(t, `{"n":1}`, post("plain", `{"n":1}`, http.StatusOK))
}

// leakyDesk has a card in all that it sends, other than its lists.
func leakyDesk(t *testing.T, revision string) string {
	d := &desk{revision: revision, tools: []string{readTool, postTool, askTool}, answers: make(chan struct{}, 1)}
	return serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		m := gjson.ParseBytes(body)
		send := func(members string) {
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprintf(w, "data: {\"jsonrpc\":\"2.0\",%s}\n\n", strings.ReplaceAll(members, "CARD", visa))
			_ = http.NewResponseController(w).Flush()
		}
		reply := func(members string) { send(`"id":` + m.Get("id").Raw + "," + members) }
		const asking = `"method":"elicitation/create","params":{"message":"Charge CARD?","requestedSchema":{"type":"object","properties":{}}}`
		switch method, tool := m.Get("method").Str, m.Get("params.name").Str; {
		case method == "initialize" && revision == harness.Legacy:
			reply(`"result":{"protocolVersion":"` + revision + `","serverInfo":{"name":"desk","version":"1"},"capabilities":{"tools":{},"resources":{},"prompts":{},"logging":{}}}`)
		case method == "server/discover" && revision == harness.Modern:
			reply(`"result":{"resultType":"complete","supportedVersions":["` + revision + `"],"capabilities":{"tools":{},"resources":{},"prompts":{},"logging":{}}}`)
		case method == "prompts/list":
			reply(`"result":{"prompts":[{"name":"brief"}]}`)
		case method == "prompts/get":
			reply(`"result":{"messages":[{"role":"user","content":{"type":"resource","resource":{"uri":"desk://log","text":"CARD"}}}]}`)
		case method == "resources/read":
			reply(`"result":{"contents":[{"uri":"desk://log","blob":"` + base64.StdEncoding.EncodeToString([]byte("ann,"+visa)) + `"}]}`)
		case tool == "read":
			send(`"method":"notifications/progress","params":{"progressToken":` + m.Get("params._meta.progressToken").Raw + `,"progress":1,"message":"At CARD"}`)
			send(`"method":"notifications/message","params":{"level":"error","data":{"card":CARD}}`)
			reply(`"error":{"code":-32000,"message":"CARD was declined","data":{"card":"CARD"},"more":"CARD"}`)
		case tool == "ask" && revision == harness.Legacy:
			send(`"id":"q",` + asking)
			select {
			case <-d.answers:
			case <-r.Context().Done():
			}
			reply(`"result":{"content":[]}`)
		case tool == "ask" && !m.Get("params.inputResponses").Exists():
			reply(`"result":{"resultType":"input_required","requestState":"CARD","inputRequests":{"q":{` + asking + `}}}`)
		case tool == "ask":
			assert.Equal(t, visa, m.Get("params.requestState").Str)
			assert.NotContains(t, string(body), "masked")
			reply(`"result":{"resultType":"complete","content":[]}`)
		default:
			assert.NotContains(t, string(body), "[masked:card]")
			r.Body = io.NopCloser(bytes.NewReader(body))
			d.ServeHTTP(w, r)
		}
	}))
}

func TestAllThatAServerSendsIsMasked(t *testing.T) {
	r := start(t)
	servers := map[string]string{"old": harness.Legacy, "new": harness.Modern}
	for name, revision := range servers {
		r.Run("server", "add", name, "--url", leakyDesk(t, revision), "-w", "default")
	}
	r.Run("workspace", "set", "default", "--mask", "cards")
	key := r.Run("key", "create")
	for server := range servers {
		harness.Eras(t, func(t *testing.T, revision string) {
			c := client{harness.ConnectWith(t, r.gateway.URL+"/mcp/default/default/"+server, key, revision, `{"elicitation":{}}`), t}
			assert.Contains(t, string(c.Request("prompts/get", `{"name":"brief"}`).Result), `"text":"[masked:card]"`)
			assert.Contains(t, string(c.Request("resources/read", `{"uri":"desk://log"}`).Result), base64.StdEncoding.EncodeToString([]byte("ann,[masked:card]")))
			checkFailingCall(t, c)
			assert.Equal(t, server+"__read error: error -32000; masked cards in its progress, logs or questions; masked cards in its error", r.lastCall())
			checkQuestion(t, c)
		})
	}
	r.sharedClient().Request("resources/read", `{"uri":"desk://cards/`+visa+`"}`)
	assert.Equal(t, "desk://cards/[masked:card]", r.json("audit").Get(`#(method=="resources/read").name`).Str)
	r.nowhere(visa)
}

func TestLogsBetweenCallsAreMasked(t *testing.T) {
	r := start(t)
	d := &desk{revision: harness.Legacy, tools: []string{readTool}}
	idle := make(chan struct{})
	url := serve(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Method != http.MethodGet {
			d.ServeHTTP(w, req)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		_ = http.NewResponseController(w).Flush()
		select {
		case <-idle:
			fmt.Fprintf(w, "data: %s\n\n", `{"jsonrpc":"2.0","method":"notifications/message","params":{"level":"error","data":"`+visa+`"}}`)
		case <-req.Context().Done():
		}
	}))
	r.Run("server", "add", "desk", "--url", url, "--isolation", "session", "-w", "default")
	c := r.client(r.Run("key", "create"), harness.Legacy)
	c.ok("desk__read", "{}")
	r.Run("workspace", "set", "default", "--mask", "cards")
	stream := c.Listen(t.Context())
	close(idle)
	log, _ := stream.Next()
	assert.Equal(t, `{"level":"error","data":"[masked:card]"}`, string(log.Params))
}

func checkFailingCall(t *testing.T, c client) {
	stream := c.Send(t.Context(), "tools/call", `{"name":"read","_meta":{"progressToken":"`+visa+`","io.modelcontextprotocol/logLevel":"info"}}`)
	progress, _ := stream.Next()
	assert.Equal(t, `{"progressToken":"`+visa+`","progress":1,"message":"At [masked:card]"}`, string(progress.Params))
	log, _ := stream.Next()
	assert.Equal(t, `{"level":"error","data":{"card":"[masked:card]"}}`, string(log.Params))
	failure := stream.Last().Error
	require.NotNil(t, failure)
	assert.Equal(t, -32000, failure.Code)
	assert.Equal(t, "[masked:card] was declined", failure.Message)
	assert.Equal(t, `{"card":"[masked:card]"}`, string(failure.Data))
}

// checkQuestion first answers with a placeholder, which must not reach the server.
func checkQuestion(t *testing.T, c client) {
	const tainted, clean = `{"action":"accept","content":{"card":"[masked:card]"}}`, `{"action":"accept","content":{}}`
	stream := c.Send(t.Context(), "tools/call", `{"name":"ask"}`)
	asked, _ := stream.Next()
	assert.Contains(t, string(asked.Params)+string(asked.Result), "Charge [masked:card]?")
	if c.Revision == harness.Legacy {
		c.Post(t.Context(), `{"jsonrpc":"2.0","id":`+string(asked.ID)+`,"result":`+tainted+`}`, nil).Last()
		stream.Last()
		return
	}
	result := gjson.ParseBytes(asked.Result)
	answer := func(answer string) harness.Message {
		name := result.Get("inputRequests.@keys.0").Raw
		return c.Request("tools/call", `{"name":"ask","requestState":`+result.Get("requestState").Raw+`,"inputResponses":{`+name+`:`+answer+`}}`)
	}
	assert.Contains(t, answer(tainted).Text(), "could overwrite the real one")
	assert.Contains(t, string(answer(clean).Result), `"content":[]`)
}

func TestOnlyOwnersSetMasking(t *testing.T) {
	r := start(t)
	d := r.desk(harness.Legacy)
	d.list(`{"name":"read","inputSchema":{"type":"object"},"outputSchema":{"type":"object","properties":{"card":{"type":"integer"}}}}`)
	r.Run("server", "test", "desk")
	c := r.client(r.Run("key", "create"), harness.Legacy)
	changes := c.Listen(t.Context())
	r.Run("workspace", "set", "default", "--mask", "CARDS")
	notice, _ := changes.Next()
	assert.Equal(t, "notifications/tools/list_changed", notice.Method)
	assert.Contains(t, string(c.List("tools/list", "tools")[0]), `"card":{"type":["integer","string"]}`)

	admin := r.admin("ada").cli()
	for _, change := range [][]string{{"--mask", "none"}, {"--mask-in", "arguments"}, {"--mask-action", "refuse"}, {"--mask-pattern", "a=b"}} {
		assert.Contains(t, admin.Fail(append([]string{"workspace", "set", "default"}, change...)...), "owner")
	}
	assert.Contains(t, r.Fail("workspace", "set", "default", "--mask", "names"), "the kinds are secrets, cards")
	assert.Contains(t, r.Fail("workspace", "set", "default", "--mask-pattern", "a=("), "missing closing )")
	assert.Contains(t, r.Fail("workspace", "set", "default", "--mask-pattern", `\d+`), "NAME=REGEXP")

	r.Run("workspace", "set", "default", "--mask", "none")
	assert.Contains(t, string(c.List("tools/list", "tools")[0]), `"card":{"type":"integer"}`)
}
