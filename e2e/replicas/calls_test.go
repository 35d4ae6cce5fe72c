//go:build services

package replicas

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
	"github.com/patchbay-mcp/patchbay/gateway/oauth/oauthtest"
)

func TestASessionWorksThroughAnyReplicaAndOutlivesItsOwn(t *testing.T) {
	r := start(t)
	c := r.client(r.a.URL, harness.Legacy)
	other := harness.Connect(t, r.b.URL+"/mcp", r.key, harness.Modern)
	other.Revision, other.Header = harness.Legacy, c.Header

	held := c.Post(t.Context(), `{"jsonrpc":"2.0","id":"held","method":"tools/call","params":{"name":"s__wait","arguments":{"gate":"never"},"_meta":{"progressToken":1}}}`, nil)
	progress, _ := held.Next()
	require.Equal(t, "notifications/progress", progress.Method)
	other.Post(t.Context(), `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"held"}}`, nil)
	held.Last()
	assert.Equal(t, "cancelled", gjson.Get(r.run("--json audit --calls"), "0.outcome").Str)

	stream := other.Listen(t.Context())
	c.Call("s__relist", `{"add":"new"}`)
	changed, _ := stream.Next()
	assert.Equal(t, "notifications/tools/list_changed", changed.Method)

	r.a.Kill()
	assert.Equal(t, "here", other.Call("s__wait", r.opened("here")).Text())
}

func (r *rig) opened(gate string) (arguments string) {
	require.NoError(r.t, os.WriteFile(filepath.Join(r.a.Dir, gate), nil, 0o644))
	return fmt.Sprintf(`{"gate":%q}`, gate)
}

func TestAnApprovalOnOneReplicaReleasesACallOnAnother(t *testing.T) {
	r := start(t, "--approval-wait=1h")
	r.a.Join(nil, "bob@example.com", "--workspace", "default")
	r.run("rule set s pair --approver bob@example.com")
	bob := *r.a.Installation
	bob.Env = append(bob.Env, "PATCHBAY_URL="+r.a.URL, "PATCHBAY_TOKEN="+gjson.Get(r.run("--json token create --person bob@example.com"), "token").Str)

	held := r.client(r.b.URL, harness.Modern).Send(t.Context(), "tools/call", `{"name":"s__echo","arguments":{"n":1},"_meta":{"progressToken":1}}`)
	progress, _ := held.Next()
	require.Contains(t, string(progress.Params), "waiting for approval")
	bob.Run("approval", "approve", gjson.Get(bob.Run("--json", "approval", "list"), "0.id").Str)
	assert.Equal(t, `{"n":1}`, gjson.GetBytes(held.Last().Result, "structuredContent").Raw)
}

func TestReplicasRefreshATokenOnce(t *testing.T) {
	r := start(t)
	provider := oauthtest.New(t, oauthtest.Options{})
	tools := server.NewMCPServer("remote", "1")
	tools.AddTool(mcp.NewTool("ping"), func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return mcp.NewToolResultText("pong"), nil
	})
	remote := httptest.NewServer(provider.Protect(server.NewStreamableHTTPServer(tools, server.WithStateLess(true))))
	t.Cleanup(func() { remote.CloseClientConnections(); remote.Close() })
	r.run("network allow 127.0.0.1")
	r.run("server add remote -w default --url", remote.URL+"/mcp")
	r.a.Approve("server", "connect", "remote")

	c := r.client(r.URL, harness.Modern)
	for round := range 4 {
		var calls sync.WaitGroup
		for range 8 {
			calls.Go(func() { assert.Equal(t, "pong", c.Call("remote__ping", "{}").Text()) })
		}
		calls.Wait()
		assert.Equal(t, round, provider.Counts().Refreshes)
		provider.ExpireAccessTokens()
	}
}

func TestARollingRestartFailsNoCallAndLosesNoRecord(t *testing.T) {
	r := start(t, "--drain-delay=2s")
	var answered atomic.Int64
	var done atomic.Bool
	var load sync.WaitGroup
	for worker := range 4 {
		c := r.client(r.URL, []string{harness.Modern, harness.Legacy}[worker%2])
		load.Go(func() {
			for n := 0; !done.Load() && !t.Failed(); n++ {
				sent := fmt.Sprintf(`{"worker":%d,"n":%d}`, worker, n)
				reply := c.Send(t.Context(), "tools/call", `{"name":"s__echo","arguments":`+sent+`}`)
				if assert.Equal(t, http.StatusOK, reply.Status) && assert.Equal(t, sent, gjson.GetBytes(reply.Last().Result, "structuredContent").Raw) {
					answered.Add(1)
				}
			}
		})
	}
	someMore := func() {
		goal := answered.Load() + 100
		harness.Until(r.t, "calls are answered", func() bool { return answered.Load() > goal || t.Failed() })
	}
	for _, replica := range []*harness.Replica{r.a, r.b} {
		someMore()
		assert.True(t, replica.Stop())
		replica.Start("--drain-delay=0s")
	}
	someMore()
	r.link.reset()
	someMore()
	done.Store(true)
	load.Wait()
	r.b.Stop()

	var recorded int64
	for before := []string{}; ; {
		page := gjson.Parse(r.run("--json audit --calls -n 1000", before...)).Array()
		if len(page) == 0 {
			break
		}
		recorded, before = recorded+int64(len(page)), []string{"--before", page[len(page)-1].Get("at").Str}
	}
	assert.Equal(t, answered.Load(), recorded)
}

func TestAKilledReplicasAddressGetsNoKey(t *testing.T) {
	r := start(t)
	c := r.client(r.a.URL, harness.Legacy)
	r.a.Kill()
	listener, err := net.Listen("tcp", strings.TrimPrefix(r.a.URL, "http://"))
	require.NoError(t, err)
	newcomer := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(func(_ http.ResponseWriter, got *http.Request) {
		assert.Empty(t, got.Header.Get("Authorization"))
	})}}
	newcomer.Start()
	defer newcomer.Close()
	c.URL = r.Add().Start().URL + "/mcp"
	assert.JSONEq(t, `{"n":1}`, gjson.GetBytes(c.Call("s__echo", `{"n":1}`).Result, "structuredContent").Raw)
}
