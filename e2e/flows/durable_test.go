package flows

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/patchbay-mcp/patchbay/e2e/flows/remote"
	"github.com/patchbay-mcp/patchbay/e2e/harness"
	"github.com/patchbay-mcp/patchbay/flow"
	"github.com/patchbay-mcp/patchbay/flow/model/modeltest"
	"github.com/patchbay-mcp/patchbay/workspace"
)

// queue calls a flow that acknowledges, and returns the id of the run.
func (r *rig) queue(tool, arguments string) string {
	r.t.Helper()
	return gjson.Get(r.call(tool, arguments), "run_id").Str
}

func (r *rig) run(id string) workspace.Run {
	return harness.JSON[workspace.Run](r.Installation, "flow", "runs", id)
}

func (r *rig) await(id string, state workspace.RunState) (run workspace.Run) {
	r.t.Helper()
	harness.Until(r.t, "the run is "+string(state)+" or has ended", func() bool { run = r.run(id); return run.State == state || !run.State.Open() })
	require.Equal(r.t, state, run.State, run.Error)
	return run
}

func (r *rig) stepData(run, step string) flow.StepData {
	r.t.Helper()
	return harness.JSON[flow.StepData](r.Installation, "flow", "runs", run, "--step", step)
}

func (r *rig) crash() {
	r.gateway.Kill()
	r.gateway = r.Serve()
}

// withTools gives crm more tools, and has the gateway list them.
func (r *rig) withTools(tools ...string) {
	r.crm.Add(tools...)
	r.Run("server", "test", "crm")
}

// calls is a node that calls one of crm's tools with a text.
func calls(name, tool, text string, settings ...string) string {
	return fmt.Sprintf("node %s @mcp-action { tool = \"crm__%s\", arguments = { text = %q } %s }\n", name, tool, text, strings.Join(settings, " "))
}

func texts(all ...string) (arguments []string) {
	for _, text := range all {
		arguments = append(arguments, fmt.Sprintf(`{"text":%q}`, text))
	}
	return arguments
}

func TestARunGoesOnAfterACrashAndRepeatsOnlyWhatIsSafe(t *testing.T) {
	r := start(t)
	const doubted = "wait_doubted" + remote.Idempotent
	r.withTools("wait"+remote.Idempotent, doubted)
	r.Run("workspace", "tool", "default", "crm", doubted, "--read-only=false")
	for name, middle := range map[string]string{
		"corrected": calls("middle", doubted, "corrected"),
		"hinted":    calls("middle", "wait"+remote.Idempotent, "hinted"), "said": calls("middle", "wait", "said", "safeToRepeat = true"), "unsafe": calls("middle", "wait", "unsafe"),
	} {
		r.tool(name, acknowledge, calls("first", "echo", name+" first")+middle+calls("last", "echo", "after {{ first.data.text }}")+
			`call.mcp -> first.input  first.result -> middle.input  middle.result -> last.input  middle.error -> last.input  last.result -> done.input`)
	}
	hinted, said, unsafe := r.queue("hinted", `{}`), r.queue("said", `{}`), r.queue("unsafe", `{}`)
	corrected := r.queue("corrected", `{}`)
	r.awaitGot("wait", 2)
	r.awaitGot("wait"+remote.Idempotent, 1)
	r.awaitGot(doubted, 1)
	// An idempotent call does not wait for the step before it to be stored.
	harness.Until(t, "the first steps are stored", func() bool { return len(r.run(hinted).Steps) == 3 && len(r.run(said).Steps) == 3 })
	r.gateway.Kill()
	r.crm.Release()
	r.gateway = r.Serve()

	r.await(hinted, workspace.RunSucceeded)
	assert.Len(t, r.await(said, workspace.RunSucceeded).Steps, 5)
	stopped := r.await(unsafe, workspace.RunInterrupted)
	assert.Contains(t, stopped.Error, "the outcome of middle is unknown")
	assert.ElementsMatch(t, texts("said", "said", "unsafe"), r.crm.Got("wait"))
	r.await(corrected, workspace.RunInterrupted)
	assert.Len(t, r.crm.Got(doubted), 1, "an owner has said that it writes")

	r.Run("flow", "retry", unsafe)
	r.await(unsafe, workspace.RunSucceeded)
	assert.ElementsMatch(t, texts("corrected first", "hinted first", "said first", "unsafe first", "after hinted first", "after said first", "after unsafe first"), r.crm.Got("echo"))
	assert.Contains(t, r.Fail("flow", "retry", unsafe), "only a failed or interrupted run")
}

func TestAGatewayThatStopsLetsTheStepFinishAndLeavesTheRest(t *testing.T) {
	r := start(t)
	r.tool("job", acknowledge, waitThen("x"))
	id := r.queue("job", `{"id":1}`)
	r.awaitGot("wait", 1)
	r.stopDuringWaits()
	r.gateway = r.Serve()
	r.await(id, workspace.RunSucceeded)
	assert.Len(t, r.crm.Got("wait"), 1)
	assert.Len(t, r.crm.Got("echo"), 1)
}

func TestAnAgentGoesOnFromItsLastTurn(t *testing.T) {
	r := start(t)
	r.withTools("wait" + remote.Idempotent)
	model := r.model(modeltest.Calls("crm__echo", `{"id":`+big+`}`, "invented", `{}`), modeltest.Calls("crm__echo", `{"id":2}`, "crm__wait"+remote.Idempotent, `{}`), report)
	r.tool("ask", acknowledge, agent("", `mcp-tool-provider { server = "crm" }`))
	id := r.queue("ask", `{"q":"?"}`)
	harness.Until(t, "three calls are stored", func() bool {
		return strings.Count(r.Try("--json", "flow", "runs", id, "--step", "it").Stdout, `"tool"`) == 3 && r.run(id).Usage.Input == 20
	})
	r.gateway.Kill()
	r.crm.Release()
	r.gateway = r.Serve()

	assert.Equal(t, workspace.Usage{Input: 30, Output: 15}, r.await(id, workspace.RunSucceeded).Usage)
	assert.Len(t, model.Asked(), 3)
	assert.Equal(t, []string{`{"id":` + big + `}`, `{"id":2}`}, r.crm.Got("echo"))
	data := r.stepData(id, "it")
	assert.Equal(t, `{"id":2} | {}`, gjson.GetBytes(data.Output, "answer").Str)
	require.Len(t, data.Calls, 4)
	for _, call := range data.Calls[:2] {
		if call.Tool == "invented" {
			assert.Contains(t, call.Error, "there is no tool")
		} else {
			assert.Contains(t, string(call.Arguments), big)
		}
	}
}

func TestWaitsInALoopSurviveRestartsAndHoldUpNoOtherBranch(t *testing.T) {
	r := start(t)
	r.tool("job", acknowledge, `node each @for-each { items = ["a", "b"], concurrency = 2 }
		node pause @wait { duration = 2 }
		node long @wait { duration = "3 days" }`+"\n"+
		calls("before", "echo", "before {{ item }}")+calls("after", "echo", "after {{ input.data.text }}")+calls("sum", "echo", "{{ each.done[1].data.text }}!")+
		`call.mcp -> each.input  each.item -> before.input  before.result -> pause.input  pause.done -> after.input  each.done -> sum.input
		call.mcp -> long.input  long.done -> done.input`)
	id := r.queue("job", `{}`)
	r.await(id, workspace.RunWaiting)
	r.crash()
	r.awaitGot("echo", 5)
	run := r.await(id, workspace.RunWaiting)
	assert.ElementsMatch(t, texts("before a", "before b", "after before a", "after before b", "after before b!"), r.crm.Got("echo"))
	assert.InDelta(t, 72, run.WakesAt.Sub(run.CreatedAt).Hours(), 0.1)
	assert.Len(t, run.Steps, 10)
	assert.Contains(t, r.Run("flow", "runs", id), "waits for the time")
	assert.JSONEq(t, `"b"`, string(r.stepData(id, "each[1].before").Input))

	r.Run("flow", "cancel", id)
	assert.Equal(t, "someone cancelled it", r.await(id, workspace.RunCancelled).Error)
	assert.Contains(t, r.Fail("flow", "cancel", id), "has already ended")
}

func TestAWaitThatCannotWorkSaysWhy(t *testing.T) {
	r := start(t)
	wait := func(settings string) string {
		return "node it @wait { " + settings + " }\ncall.mcp -> it.input  it.done -> done.input"
	}
	r.tool("long", "", wait(`duration = "{{ mcp.arguments.for }}"`))
	assert.Contains(t, r.fail("long", `{"for":"1h"}`), "would outlast the trigger's timeout of 30s")
	assert.Contains(t, r.fail("long", `{"for":"soon"}`), `duration is "soon"`)
	assert.Contains(t, r.call("long", `{"for":"10ms"}`), "10ms")
	r.tool("at", acknowledge, wait(`until = "{{ mcp.arguments.at }}"`))
	r.await(r.queue("at", `{"at":"2020-01-01T00:00:00+01:00"}`), workspace.RunSucceeded)
	assert.Contains(t, r.await(r.queue("at", `{"at":"2030-01-01 09:00"}`), workspace.RunFailed).Error, "with its zone")
}

func TestCancellingStopsARunInItsStep(t *testing.T) {
	r := start(t)
	r.tool("job", acknowledge, waitThen("x"))
	r.tool("now", "", waitThen("x"))
	queued := r.queue("job", `{}`)
	answered := make(chan string)
	go func() { answered <- r.client().Call("now", `{}`).Text() }()
	r.awaitGot("wait", 2)
	r.Run("flow", "cancel", queued)
	r.Run("flow", "cancel", r.runs("now")[0].ID)
	assert.Contains(t, <-answered, "someone cancelled it")
	r.awaitGot("abandoned", 2)
	r.awaitRuns("now", workspace.RunCancelled, 1)
	r.await(queued, workspace.RunCancelled)
	assert.Empty(t, r.crm.Got("echo"))
}

func TestRetryKeepsWhatFinished(t *testing.T) {
	r := start(t)
	r.withTools("send")
	nodes := `node each @for-each { items = ["a", "b", "c"] }` + "\n" + calls("note", "echo", "{{ mcp.arguments.id }} {{ item }}") +
		`node second @if { condition = "item == 'b'" }` + "\n" + calls("send", "send", "{{ note.data.text }}") +
		`call.mcp -> each.input  each.item -> note.input  note.result -> second.input  second.true -> send.input  each.done -> done.input`
	r.tool("queued", acknowledge, nodes)
	r.tool("waited", "", nodes)
	r.crm.FailNext("send", 2)
	queued := r.queue("queued", `{"id":"q"}`)
	assert.Equal(t, "send", r.await(queued, workspace.RunFailed).FailedNode)
	r.fail("waited", `{"id":"w"}`)
	r.tool("waited", "", waitThen("a new version"))

	for _, id := range []string{queued, r.runs("waited")[0].ID} {
		assert.Contains(t, r.stepData(id, "each[1].send").Error, " b")
		r.Run("flow", "retry", id)
		assert.Empty(t, r.await(id, workspace.RunSucceeded).Error)
	}
	assert.ElementsMatch(t, texts("q a", "q b", "q c", "w a", "w b", "w c"), r.crm.Got("echo"))
	assert.Equal(t, texts("q b", "w b", "q b", "w b"), r.crm.Got("send"))
}

func TestRetriesRepeatOnlyWhatIsKnownToHaveFailed(t *testing.T) {
	r := start(t)
	const quickly = `retries = 2, retryDelay = 0.01`
	r.tool("action", "", step("mcp-action", `tool = "crm__echo", `+quickly))
	r.crm.FailNext("echo", 2)
	r.call("action", `{}`)
	assert.Equal(t, 2, r.runs("action")[0].Steps[1].Retries)
	r.crm.FailNext("echo", 3)
	assert.Contains(t, r.fail("action", `{}`), "after 3 attempts")

	var got atomic.Int64
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		got.Add(1)
		if req.URL.Path == "/drop" {
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(int(gjson.Parse(req.URL.Path[1:]).Int()))
	}))
	t.Cleanup(site.Close)
	post := `method = "POST", url = "` + site.URL + `/{{ mcp.arguments.path }}", ` + quickly
	r.tool("post", "", step("http-request", post))
	r.tool("safe", "", step("http-request", post+", safeToRepeat = true"))
	for _, c := range []struct {
		tool, path string
		sent       int64
	}{{"post", "503", 3}, {"post", "404", 1}, {"post", "504", 1}, {"post", "drop", 1}, {"safe", "drop", 3}} {
		got.Store(0)
		r.fail(c.tool, `{"path":"`+c.path+`"}`)
		assert.Equal(t, c.sent, got.Load(), c)
	}

	r.tool("script", "", step("code", `code = "await mcp.call('crm__echo', { text: 'once' }); throw 'no'", `+quickly))
	assert.Contains(t, r.fail("script", `{}`), "it was not tried again, since it may have acted")

	r.tool("later", acknowledge, step("mcp-action", `tool = "crm__echo", retries = 1, retryDelay = 2`))
	r.crm.FailNext("echo", 1)
	id := r.queue("later", `{}`)
	r.await(id, workspace.RunWaiting)
	r.crash()
	assert.Equal(t, 1, r.await(id, workspace.RunSucceeded).Steps[1].Retries)
}

func TestAFlowRunsWhenAnotherFails(t *testing.T) {
	r := start(t)
	r.deploy("alert", `node failed @failure-trigger { flows = ["job-*"] }`+"\n"+calls("tell", "echo", "{{ failure.flow }} {{ failure.node }} {{ failure.run_id }}")+
		calls("broken", "fail", "x")+`failed.failure -> tell.input  tell.result -> broken.input`)
	r.deploy("watch-all", `node failed @failure-trigger { flows = ["alert"] }`+"\n"+calls("tell", "echo", "loop")+`failed.failure -> tell.input`)
	fails := step("mcp-action", `tool = "crm__fail"`)
	r.tool("job-queued", acknowledge, fails)
	r.tool("job-waited", "", fails)
	r.tool("other", "", fails)
	r.fail("other", `{}`)
	r.Fail("flow", "run", "job-waited.tsl")
	queued := r.queue("job-queued", `{}`)
	r.fail("job-waited", `{}`)
	assert.Equal(t, "failure", r.awaitRuns("alert", workspace.RunFailed, 2)[0].Trigger)
	assert.ElementsMatch(t, texts("job-queued it "+queued, "job-waited it "+r.runs("job-waited")[0].ID), r.crm.Got("echo"))
	assert.Empty(t, r.runs("watch-all"))
}

func TestAStepsWholeDataIsKeptWithVariablesMasked(t *testing.T) {
	r := start(t)
	r.Run("var", "set", "TOKEN", "variable-marker-77")
	long := strings.Repeat("x", 5000)
	nodes := step("mcp-action", `tool = "crm__echo", arguments = { id = "{{ vars.TOKEN }}", text = "{{ mcp.arguments.text }}" }`)
	r.tool("queued", acknowledge, nodes)
	r.tool("waited", "", nodes)
	r.await(r.queue("queued", `{"text":"`+long+`"}`), workspace.RunSucceeded)
	r.call("waited", `{"text":"`+long+`"}`)
	r.Run("var", "set", "TOKEN", "another-value-88")
	for _, run := range r.runs() {
		data := r.stepData(run.ID, "it")
		assert.Equal(t, long, gjson.GetBytes(data.Input, "arguments.text").Str)
		assert.Contains(t, string(data.Output), long)
		assert.JSONEq(t, `{"id":"[TOKEN]","text":"`+long+`"}`, string(data.Calls[0].Arguments))
		assert.NotContains(t, r.Run("flow", "runs", run.ID, "--step", "it"), "variable-marker-77")
		assert.Contains(t, r.Fail("flow", "runs", run.ID, "--step", "dome"), `did you mean "done"`)
	}
}

func TestOutputsAreDroppedOnceNothingNeedsThem(t *testing.T) {
	r := start(t)
	r.gateway.Stop()
	r.gateway = r.Serve("--message-memory", "128MiB")
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, strings.Repeat("x", 4<<20)) }))
	t.Cleanup(site.Close)
	// Each output is read by the next node, so 100 MiB pass through a workspace's share of 64.
	var chain strings.Builder
	fmt.Fprintf(&chain, "node n0 @http-request { url = %q }\ncall.mcp -> n0.input\n", site.URL)
	for i := 1; i < 25; i++ {
		fmt.Fprintf(&chain, "node n%d @http-request { url = \"%s/{{ input.status }}\" }\nn%d.response -> n%[1]d.input\n", i, site.URL, i-1)
	}
	r.tool("chain", acknowledge, chain.String()+calls("last", "echo", "{{ n0.body.length }} {{ n24.status }}")+"n24.response -> last.input  last.result -> done.input")
	id := r.queue("chain", `{}`)
	r.await(id, workspace.RunSucceeded)
	assert.Equal(t, texts("4194304 200"), r.crm.Got("echo"))
	assert.Contains(t, r.Fail("flow", "runs", id, "--step", "n3"), "was not kept")
}

func TestQueuedInputCountsTowardThePlan(t *testing.T) {
	r := start(t)
	r.Run("org", "plan", "default", "--storage", "1MiB")
	r.tool("job", acknowledge, "node it @wait { duration = \"1d\" }\ncall.mcp -> it.input  it.done -> done.input")
	large := `{"text":"` + strings.Repeat("x", 400<<10) + `"}`
	id := r.queue("job", large)
	r.await(id, workspace.RunWaiting)
	assert.Contains(t, r.fail("job", large), "plan allows 1.0 MiB of files and queued runs")
	r.Run("flow", "cancel", id)
	r.queue("job", large)
}

func TestABusyWorkspaceHoldsUpNoOther(t *testing.T) {
	r := start(t)
	r.tool("job", acknowledge, waitThen("x"))
	client := r.client()
	for range 40 {
		client.Call("job", `{}`)
	}
	r.awaitGot("wait", 32)
	r.Run("workspace", "create", "other")
	r.Run("flow", "deploy", "-w", "other", r.write("quick", `node call @mcp-trigger { tool_name = "quick", tool_description = "A test.", `+acknowledge+` }
		node it @code { code = "return 1" }  call.mcp -> it.input`))
	r.Run("call", "-w", "other", "quick")
	harness.Until(t, "the other workspace's run has ended", func() bool { return len(r.runs("-w", "other", "--state", "succeeded")) == 1 })
	assert.Len(t, r.crm.Got("wait"), 32)
}
