//go:build services

package replicas

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
)

func TestACaptureOutlastsTheReplicaThatAnsweredAndItsDisk(t *testing.T) {
	r := start(t)
	r.run("workspace set default --capture all")
	require.False(t, r.client(r.b.URL, harness.Modern).Call("s__echo", `{"text":"tangerine"}`).IsError())
	r.b.Kill()
	require.NoError(t, os.RemoveAll(r.b.Data))
	id := gjson.Get(r.run("--json audit --calls"), "0.id").Str
	capture := gjson.Get(r.run("--json audit show", id), "capture")
	assert.Equal(t, "tangerine", capture.Get("arguments.value.text").Str)
	assert.Contains(t, capture.Get("result").Raw, "tangerine")

	r.a.Join(nil, "ada@example.com", "--admin-of", "default")
	for range 2 {
		r.run("workspace capture-reader add default ada@example.com")
	}
	assert.Contains(t, r.run("workspace capture-reader list default"), "ada@example.com")
}
