//go:build services

package replicas

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
)

func TestWhatAKeyReadsOnOneReplicaHoldsItsCallOnAnother(t *testing.T) {
	r := start(t, "--approval-wait=1ms")
	r.run("workspace set default --untrusted strict")
	r.run("workspace tool default s echo --acts=true")
	require.False(t, r.client(r.a.URL, harness.Modern).Call("s__echo", `{"n":1}`).IsError())
	assert.Contains(t, r.client(r.b.URL, harness.Modern).Call("s__echo", `{"n":2}`).Text(), "outside content could have steered it")

	r.run("untrusted forget", gjson.Get(r.run("--json untrusted list"), "0.actor").Str)
	assert.False(t, r.client(r.b.URL, harness.Modern).Call("s__echo", `{"n":3}`).IsError())
}
