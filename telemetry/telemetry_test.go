package telemetry

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/patchbay-mcp/patchbay/gateway/wire"
	"github.com/patchbay-mcp/patchbay/workspace"
)

func record(server string) *workspace.AuditRecord {
	return &workspace.AuditRecord{AuditSubject: workspace.AuditSubject{Org: "default", Server: server, Method: wire.CallTool, Outcome: workspace.OK}}
}

// untraced returns every hook that a call passes, with metrics on.
func untraced() func() {
	StartMetrics("test", func() Load { return Load{} }, noBacklogs)
	r, request := record("s"), httptest.NewRequest(http.MethodPost, "/mcp", nil)
	meta := wire.Object{{Name: parentKey, Value: wire.Quote("00-1")}}
	return func() {
		ctx, _, call := BeginCall(Carry(context.Background(), Continue(request).Context()), meta)
		Header(ctx, request.Header)
		call.End(r, true)
	}
}

func TestACallAllocatesNothingWithoutTracing(t *testing.T) {
	assert.Zero(t, testing.AllocsPerRun(100, untraced()))
}

func BenchmarkCallWithoutTracing(b *testing.B) {
	for call := untraced(); b.Loop(); {
		call()
	}
}

func TestServersPastTheLimitShareASeries(t *testing.T) {
	handler, page := StartMetrics("test", func() Load { return Load{} }, noBacklogs), httptest.NewRecorder()
	for i := range 2 * (maxServers + 50) {
		_, _, call := BeginCall(t.Context(), nil)
		call.End(record(fmt.Sprint("s", i%(maxServers+50))), true)
	}
	handler.ServeHTTP(page, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	assert.Equal(t, maxServers+1, strings.Count(page.Body.String(), "\npatchbay_calls_total{"))
	assert.Contains(t, page.Body.String(), `patchbay_calls_total{method="tools/call",org="(other)",outcome="ok",server="(other)"} 100`+"\n")
}

func noBacklogs(context.Context) ([]workspace.Backlog, error) { return nil, nil }
