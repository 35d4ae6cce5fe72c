package telemetry

import (
	"net/http"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
	"github.com/patchbay-mcp/patchbay/workspace"
)

func TestSIGTERMLetsACallFinish(t *testing.T) {
	t.Parallel()
	r := start(t)
	held := r.hold()
	require.NoError(t, r.gateway.Process.Signal(syscall.SIGTERM))
	harness.Until(r.t, "it takes no more", func() bool {
		resp, err := http.Get(r.gateway.URL + "/healthz")
		return err != nil || resp.Body.Close() != nil
	})
	r.crm.Release()
	answer := <-held
	require.NotNil(t, answer.Result)
	assert.False(t, answer.IsError(), answer.Text())
	assert.True(t, slices.ContainsFunc(harness.JSON[[]workspace.AuditRecord](r.Installation, "audit"), func(record workspace.AuditRecord) bool {
		return record.Name == "crm__wait" && record.Outcome == workspace.OK
	}))
}

func TestTheLogIsJSONAndRefusedTokenRequestsAreDebugLines(t *testing.T) {
	t.Parallel()
	for level, want := range map[string][]string{"info": nil, "debug": {"DEBUG"}} {
		p := harness.Install(t)
		gateway := p.Serve("--log-format", "json", "--log-level", level, "--metrics-listen", "127.0.0.1:0")
		resp, err := http.PostForm(gateway.URL+"/oauth/token", url.Values{"grant_type": {"password"}})
		require.NoError(t, err)
		require.NoError(t, resp.Body.Close())
		gateway.Stop()
		require.Contains(t, gateway.Log(), `"msg":"serving metrics"`)
		var refusals []string
		for line := range strings.Lines(gateway.Log()) {
			if assert.True(t, gjson.Valid(line), line) && gjson.Get(line, "oidc_error").Exists() {
				refusals = append(refusals, gjson.Get(line, "level").Str)
			}
		}
		assert.Equal(t, want, refusals)
	}
}

func TestBadSettingsStopTheStart(t *testing.T) {
	t.Parallel()
	p := harness.Install(t)
	assert.Contains(t, p.Fail("serve", "--log-format", "xml"), "text or json")
	assert.Contains(t, p.Fail("serve", "--metrics-listen", "9420"), "--metrics-listen takes")
	p.Env = append(p.Env, "OTEL_EXPORTER_OTLP_ENDPOINT=collector")
	assert.Contains(t, p.Fail("serve"), "must look like http://")
	_, endpoint := collect(t)
	p.Env = append(p.Env, endpoint, "OTEL_EXPORTER_OTLP_PROTOCOL=http/json")
	assert.Contains(t, p.Fail("serve"), "http/protobuf or grpc")
}
