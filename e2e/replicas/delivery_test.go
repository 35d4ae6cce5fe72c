//go:build services

package replicas

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
	"github.com/patchbay-mcp/patchbay/internal/xslices"
)

func TestOneReplicaAtATimeDeliversTheAuditLog(t *testing.T) {
	c := harness.StartCollector(t)
	r := start(t)
	r.run("audit destination add siem --type webhook --backfill --url " + c.URL)
	// deliver makes calls through replicas, and waits until the collector has the whole log.
	deliver := func(through ...*harness.Replica) {
		for range 20 {
			for _, replica := range through {
				r.status(replica, r.key)
			}
		}
		stored := xslices.Map(gjson.Get(through[0].Run("--json", "audit", "-n", "1000"), "#.id").Array(), gjson.Result.String)
		harness.Until(t, "all is delivered", func() bool {
			got := c.Got("metadata.uid")
			return !slices.ContainsFunc(stored, func(id string) bool { return !slices.Contains(got, id) })
		})
		assert.Len(t, c.Got("metadata.uid"), len(stored), "nothing came twice")
	}
	deliver(r.a, r.b)
	// Whichever replica was delivering, it is gone by the end.
	r.a.Stop()
	deliver(r.b)
	r.a.Start()
	r.b.Stop()
	deliver(r.a)
}
