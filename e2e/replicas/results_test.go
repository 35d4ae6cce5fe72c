//go:build services

package replicas

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
)

func TestAResultThatOneReplicaCutIsReadOnAnother(t *testing.T) {
	r := start(t)
	r.run("workspace set default --max-result 1000")
	cut := r.client(r.a.URL, harness.Modern).Call("s__echo", `{"text":"`+strings.Repeat("Grüße ", 50_000)+`and the end"}`)
	id := gjson.GetBytes(cut.Result, `_meta.io\.patchbay/cut.id`).Raw
	r.a.Kill()
	assert.Contains(t, r.client(r.b.URL, harness.Legacy).Call("read_result", `{"id":`+id+`,"search":"THE END"}`).Text(), "Grüße and the end")
}

func TestAnOutsideCheckHoldsOnEveryReplica(t *testing.T) {
	r := start(t)
	webhook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"action":"refuse"}`) }))
	t.Cleanup(webhook.Close)
	c := r.client(r.b.URL, harness.Modern)
	assert.False(t, c.Call("s__echo", `{}`).IsError())
	r.run("outside-check set --timeout 1m --url", webhook.URL)
	assert.Contains(t, c.Call("s__echo", `{}`).Text(), "the outside check refused it")
	r.run("outside-check remove")
	assert.False(t, c.Call("s__echo", `{}`).IsError())
}
