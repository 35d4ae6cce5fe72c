package telemetry

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
)

func (r *rig) metrics() string {
	status, page := r.get(r.gateway.URL+"/metrics", r.Token())
	assert.Equal(r.t, http.StatusOK, status)
	return page
}

func TestMetricsCountWhatHappens(t *testing.T) {
	t.Parallel()
	r := start(t)
	r.Run("server", "add", "fake", "-w", "default", "--", harness.Build(t, harness.Module+"/e2e/fake"))
	r.deploy("job", "", "crm__echo")
	client := r.client(harness.Modern)
	for _, tool := range []string{"crm__echo", "job", "fake__crash", "fake__echo", marker, "crm__" + marker, marker + "__echo"} {
		client.Call(tool, `{}`)
	}
	client.Request("resources/read", `{"uri":"file:///`+marker+`"}`)
	held := r.hold()
	page := r.metrics()
	for _, line := range []string{
		`calls_total{method="tools/call",org="default",outcome="ok",server="crm"} 2`,
		`calls_total{method="tools/call",org="default",outcome="error",server="fake"} 1`,
		`calls_total{method="tools/call",org="default",outcome="denied",server=""} 3`,
		`call_duration_seconds_count{org="default",server="fake"} 2`,
		`calls_in_flight 1`, `server_restarts_total 1`, `accepting_calls 1`,
		`flow_runs_total{state="succeeded"} 1`, `flow_runs_in_flight 0`, `flow_run_duration_seconds_count 1`,
	} {
		assert.Contains(t, page, "\npatchbay_"+line+"\n")
	}
	assert.Contains(t, page, "\ngo_goroutines ")
	assert.Contains(t, page, "\nprocess_open_fds ")
	assert.NotContains(t, page, marker)

	r.crm.Release()
	<-held
	harness.Until(r.t, "the gateway is at rest", func() bool {
		page := r.metrics()
		return strings.Contains(page, "\npatchbay_calls_in_flight 0\n") && strings.Contains(page, "\npatchbay_audit_backlog_records 0\n") &&
			strings.Contains(page, "\npatchbay_processes 1\n")
	})
}

func TestMetricsAreForOperatorsOrOnTheirOwnAddress(t *testing.T) {
	t.Parallel()
	r := start(t, "PATCHBAY_METRICS_LISTEN=127.0.0.1:0")
	r.Join(http.DefaultTransport, "ada@example.com", "--owner")
	owner := r.Run("token", "create", "--person", "ada@example.com")
	for token, want := range map[string]int{"": 401, r.key: 401, owner: 403, r.Token(): 200} {
		for _, path := range []string{"/metrics", "/api/v1/diagnosis"} {
			status, _ := r.get(r.gateway.URL+path, token)
			assert.Equal(t, want, status, path)
		}
	}
	own := regexp.MustCompile(`url=(\S+)/metrics`).FindStringSubmatch(r.gateway.Log())
	require.NotNil(t, own, r.gateway.Log())
	_, page := r.get(own[1]+"/metrics", "")
	assert.Contains(t, page, "patchbay_build_info")
	status, _ := r.get(own[1]+"/api/v1/status", r.Token())
	assert.Equal(t, http.StatusNotFound, status)
}
