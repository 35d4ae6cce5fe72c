// Package controls tests personal credentials, rules, approvals, rate limits,
// pins and tool modes through the built binary.
package controls

import (
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
	"github.com/patchbay-mcp/patchbay/flow/model/modeltest"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	big = "9007199254740993"
	// impatient has a client told at once to repeat a call that waits, and patient never.
	impatient, patient = "--approval-wait=1ms", "--approval-wait=1h"
)

// rig is a running gateway. Its commands are the operator's.
type rig struct {
	*harness.Installation
	t       testing.TB
	gateway *harness.Gateway
	flags   []string
}

func start(t testing.TB, flags ...string) *rig {
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	r := &rig{Installation: harness.Install(t), t: t, flags: flags}
	r.gateway = r.Serve(flags...)
	return r
}

func (r *rig) restart() {
	r.gateway.Kill()
	r.gateway = r.Serve(r.flags...)
}

// desk adds a fake remote server of that name to the default workspace.
func (r *rig) desk(revision string, flags ...string) *desk {
	d := startDesk(r.t, revision)
	r.Run(append([]string{"server", "add", "desk", "--url", d.URL, "-w", "default"}, flags...)...)
	return d
}

func (r *rig) json(args ...string) gjson.Result {
	r.t.Helper()
	return gjson.Parse(r.Run(append([]string{"--json"}, args...)...))
}

// lastCall is the newest audit record of a call, as "NAME OUTCOME: REASON".
func (r *rig) lastCall() string {
	r.t.Helper()
	record := r.json("audit").Get(`#(method=="tools/call")`)
	return strings.TrimSuffix(fmt.Sprintf("%s %s: %s", record.Get("name"), record.Get("outcome"), record.Get("reason")), ": ")
}

// nowhere checks that text is in no file of the data folder, nor in the gateway's log.
func (r *rig) nowhere(text string) {
	r.t.Helper()
	assert.NotContains(r.t, r.gateway.Log(), text)
	require.NoError(r.t, filepath.WalkDir(r.Data, func(path string, _ fs.DirEntry, _ error) error {
		content, _ := os.ReadFile(path) // journals come and go
		assert.False(r.t, strings.Contains(string(content), text), "%s has %s", path, text)
		return nil
	}))
}

// person is a member of a workspace, with a key there and an administration token.
type person struct {
	rig               *rig
	email, key, token string
}

func (r *rig) person(name string) *person { return r.join(name, "--workspace", "default") }
func (r *rig) admin(name string) *person  { return r.join(name, "--admin-of", "default") }

func (r *rig) join(name, as, ws string) *person {
	p := &person{rig: r, email: name + "@example.com"}
	r.Join(nil, p.email, as, ws)
	p.token = r.json("token", "create", "--person", p.email).Get("token").Str
	p.key = p.cli().Run("key", "create", "-w", ws)
	return p
}

// cli runs commands as the person, over the REST API.
func (p *person) cli() *harness.Installation {
	own := *p.rig.Installation
	own.Env = append(slices.Clone(own.Env), "PATCHBAY_URL="+p.rig.gateway.URL, "PATCHBAY_TOKEN="+p.token)
	return &own
}

func (p *person) client() client { return p.rig.client(p.key, harness.Modern) }

// pending waits for a request that the person can decide, and returns its id.
func (p *person) pending() (id string) {
	p.rig.t.Helper()
	harness.Until(p.rig.t, "a request is made", func() bool {
		id = gjson.Get(p.cli().Run("--json", "approval", "list"), "#(yours==true).id").Str
		return id != ""
	})
	return id
}

func (p *person) approve() { p.cli().Run("approval", "approve", p.pending()) }

type client struct {
	*harness.Client
	t testing.TB
}

func (r *rig) client(key, revision string) client {
	return client{harness.ConnectWith(r.t, r.gateway.URL+"/mcp", key, revision, `{"elicitation":{}}`), r.t}
}

func (r *rig) sharedClient() client { return r.client(r.Run("key", "create"), harness.Modern) }

func (c client) answer(tool, arguments string, fails bool) string {
	c.t.Helper()
	m := c.Call(tool, arguments)
	require.Nil(c.t, m.Error)
	require.Equal(c.t, fails, m.IsError(), m.Text())
	return m.Text()
}

func (c client) ok(tool, arguments string) string {
	c.t.Helper()
	return c.answer(tool, arguments, false)
}

func (c client) refused(tool, arguments string) string {
	c.t.Helper()
	return c.answer(tool, arguments, true)
}

// begin makes a call whose answer comes later.
func (c client) begin(tool, arguments string) <-chan harness.Message {
	answer := make(chan harness.Message, 1)
	go func() { answer <- c.Call(tool, arguments) }()
	return answer
}

// raw makes a call with arguments that no JSON library would write. It has ended when raw returns.
func (c client) raw(tool, arguments string) *harness.Reply {
	var meta string
	header := http.Header{}
	if c.Revision == harness.Modern {
		meta = `,"_meta":{"io.modelcontextprotocol/protocolVersion":"` + harness.Modern + `","io.modelcontextprotocol/clientCapabilities":{}}`
		header = http.Header{"Mcp-Method": {"tools/call"}, "Mcp-Name": {tool}}
	}
	header.Set("Accept", "application/json")
	return c.Post(c.t.Context(), callMessage(tool, arguments+meta), header)
}

func callMessage(tool, arguments string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, tool, arguments)
}

func (r *rig) write(name, content string) (path string) {
	path = filepath.Join(r.Dir, name)
	require.NoError(r.t, os.WriteFile(path, []byte(content), 0o644))
	return path
}

// flow deploys a tool whose nodes, each "NAME TYPE { SETTINGS }", run one after another. Those named tool… serve the agent before them.
func (r *rig) flow(name, trigger string, nodes ...string) {
	r.t.Helper()
	source := fmt.Sprintf("node call @patchbay/mcp-trigger { tool_name = %q, tool_description = \"A test.\" %s }\n", name, trigger)
	last, from := "call", "call.mcp"
	for _, node := range append(nodes, "done return") {
		name, rest, _ := strings.Cut(node, " ")
		source += fmt.Sprintf("node %s @patchbay/%s\n", name, rest)
		switch kind, _, _ := strings.Cut(rest, " "); {
		case strings.HasPrefix(name, "tool"):
			source += fmt.Sprintf("%s.tools -> %s.input\n", last, name)
		case kind == "http-request" || kind == "ai-agent":
			source, last, from = source+from+" -> "+name+".input\n", name, name+".response"
		default:
			source, last, from = source+from+" -> "+name+".input\n", name, name+".result"
		}
	}
	r.Run("flow", "deploy", r.write(name+".tsl", source))
}

var report = modeltest.Turn{Text: modeltest.Results}

func (r *rig) model(script ...modeltest.Turn) *modeltest.Fake {
	fake := modeltest.Start(r.t, script...)
	r.Run("var", "set", "OPENAI_BASE_URL", fake.URL+"/v1")
	r.Run("var", "set", "OPENAI_API_KEY", modeltest.Key)
	return fake
}

// fetching is a code node that posts the text of an expression to the desk, which is attached.
func fetching(d *desk, body string) string {
	return fmt.Sprintf(`code { server = "desk", code = """return (await fetch(%q, { method: "POST", body: %s, headers: { "Content-Type": "application/json" } })).text()""" }`, d.URL, body)
}
