package delivery

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/patchbay-mcp/patchbay/crypto"
	"github.com/patchbay-mcp/patchbay/gateway/audit"
	"github.com/patchbay-mcp/patchbay/gateway/outbound"
	"github.com/patchbay-mcp/patchbay/workspace"
)

func newDeliverer(t testing.TB) *Deliverer {
	dir := t.TempDir()
	store, err := workspace.Open(t.Context(), filepath.Join(dir, "db"), crypto.MasterSource{File: filepath.Join(dir, "key")}, workspace.EverySettingIsSecret)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, store.Close()) })
	log, err := audit.Open(t.Context(), store, filepath.Join(dir, "audit"), time.Hour)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, log.Close()) })
	network, err := outbound.Open(t.Context(), store.Network)
	require.NoError(t, err)
	return New(store, log, network, func() string { return "https://gateway.example.com" })
}

// deliverTo adds a destination that is served by a handler.
func (d *Deliverer) deliverTo(t testing.TB, kind workspace.DestinationType, handler http.HandlerFunc) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	collector := workspace.Collector{Type: kind, URL: crypto.Secret(server.URL), Trusted: true}
	require.NoError(t, d.destinationStore.Save(t.Context(), workspace.Destination{Name: "siem", Collector: collector}))
}

func (d *Deliverer) record(t testing.TB, calls int) (names []string) {
	for i := range calls {
		subject := workspace.AuditSubject{Org: "default", Person: "pat@example.com", Via: "mcp", Method: "tools/call", Name: fmt.Sprint("tool", i%7), Outcome: workspace.OK}
		_, err := d.auditLog.Append(workspace.AuditRecord{AuditSubject: subject})
		require.NoError(t, err)
		names = append(names, subject.Name)
	}
	require.NoError(t, d.auditLog.Flush(t.Context()))
	return names
}

func TestABacklogArrivesInOrderInBatchesThatTheCollectorTakes(t *testing.T) {
	t.Parallel()
	d := newDeliverer(t)
	var got []string
	d.deliverTo(t, workspace.ToWebhook, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if bytes.Count(body, []byte(`"class_uid"`)) > 300 {
			w.WriteHeader(http.StatusRequestEntityTooLarge)
			return
		}
		for _, name := range gjson.GetBytes(body, `#(api.operation=="tools/call")#.resources.0.name`).Array() {
			got = append(got, name.Str)
		}
	})
	want := d.record(t, batchSize+100)
	for range 2 {
		d.finish(t.Context())
		d.running.Wait()
		assert.Equal(t, want, got)
	}
}

func BenchmarkDelivering(b *testing.B) {
	for _, kind := range []workspace.DestinationType{workspace.ToWebhook, workspace.ToOTLP} {
		b.Run(string(kind), func(b *testing.B) {
			d := newDeliverer(b)
			d.deliverTo(b, kind, func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) })
			d.record(b, b.N)
			b.ResetTimer()
			d.finish(b.Context())
			d.running.Wait()
		})
	}
}
