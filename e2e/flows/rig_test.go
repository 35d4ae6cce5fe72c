// Package flows tests flows through the built binary, with fakes of models and servers.
package flows

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/e2e/flows/remote"
	"github.com/patchbay-mcp/patchbay/e2e/harness"
	"github.com/patchbay-mcp/patchbay/flow/model/modeltest"
	"github.com/patchbay-mcp/patchbay/workspace"
)

func TestMain(m *testing.M) { harness.Main(m) }

const (
	big         = "9007199254740993"
	serverToken = "server-marker-0815"
)

// rig is a running gateway whose default workspace has a remote server, crm.
type rig struct {
	*harness.Installation
	t       *testing.T
	gateway *harness.Gateway
	key     string
	crm     *remote.Server
}

func start(t *testing.T) *rig {
	t.Parallel()
	r := &rig{Installation: harness.Install(t), t: t, crm: remote.Start(t, serverToken)}
	r.gateway, r.key = r.Serve(), r.Run("key", "create", "-w", "default")
	r.Run("server", "add", "crm", "--url", r.crm.URL, "--bearer", serverToken, "-w", "default")
	return r
}

func (r *rig) model(script ...modeltest.Turn) *modeltest.Fake {
	fake := modeltest.Start(r.t, script...)
	for provider, url := range map[string]string{"OPENAI": fake.URL + "/v1", "ANTHROPIC": fake.URL} {
		r.Run("var", "set", provider+"_BASE_URL", url)
		r.Run("var", "set", provider+"_API_KEY", modeltest.Key)
	}
	return fake
}

func (r *rig) write(name, source string) (path string) {
	path = filepath.Join(r.Dir, name+".tsl")
	require.NoError(r.t, os.WriteFile(path, []byte(strings.ReplaceAll(source, " @", " @patchbay/")), 0o644))
	return path
}

// deploy takes a flow whose types are written @TYPE.
func (r *rig) deploy(name, source string) {
	r.t.Helper()
	r.Run("flow", "deploy", r.write(name, source))
}

// tool deploys nodes after a trigger, call, and before a return, done.
func (r *rig) tool(name, settings, nodes string) {
	r.t.Helper()
	r.deploy(name, fmt.Sprintf("node call @mcp-trigger { tool_name = %q, tool_description = \"A test.\" %s }\n%s\nnode done @return", name, settings, nodes))
}

// step is for a tool of one node, which it names it.
func step(kind, settings string) string {
	in, out := "input", "result"
	if kind == "http-request" || kind == "ai-agent" {
		out = "response"
	}
	return fmt.Sprintf("node it @%s { %s }\ncall.mcp -> it.%s\nit.%s -> done.input\n", kind, settings, in, out)
}

func script(code string) string { return step("code", `code = """`+code+`"""`) }

func (r *rig) client() *harness.Client {
	return harness.Connect(r.t, r.gateway.URL+"/mcp", r.key, harness.Modern)
}

func (r *rig) answer(tool, arguments string, fails bool) string {
	r.t.Helper()
	m := r.client().Call(tool, arguments)
	require.Nil(r.t, m.Error)
	require.Equal(r.t, fails, m.IsError(), m.Text())
	return m.Text()
}

func (r *rig) call(tool, arguments string) string {
	r.t.Helper()
	return r.answer(tool, arguments, false)
}
func (r *rig) fail(tool, arguments string) string {
	r.t.Helper()
	return r.answer(tool, arguments, true)
}

func (r *rig) runs(args ...string) []workspace.Run {
	r.t.Helper()
	return harness.JSON[[]workspace.Run](r.Installation, append([]string{"flow", "runs", "-n", "1000"}, args...)...)
}

func (r *rig) awaitRuns(flow string, state workspace.RunState, n int) (runs []workspace.Run) {
	r.t.Helper()
	harness.Until(r.t, "the runs are there", func() bool { runs = r.runs(flow, "--state", string(state)); return len(runs) >= n })
	return runs
}

func (r *rig) awaitGot(what string, n int) {
	r.t.Helper()
	harness.Until(r.t, "the server has the calls", func() bool { return len(r.crm.Got(what)) >= n })
}

type reply struct {
	status int
	header http.Header
	body   string
}

// request goes to an API trigger, with the key unless headers, as names and values in turn, are given.
func (r *rig) request(method, path, body string, headers ...string) reply {
	r.t.Helper()
	if headers == nil {
		headers = []string{"Authorization", "Bearer " + r.key}
	}
	status, header, text := harness.Fetch(r.t, method, r.gateway.URL+"/flows/default/default"+path, body, headers...)
	return reply{status, header, text}
}
