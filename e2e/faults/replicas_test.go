//go:build faults && linux

package faults

import (
	"math/rand/v2"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
	"github.com/patchbay-mcp/patchbay/e2e/harness/postgres"
)

// cluster is two replicas, which the load reaches through their balancer.
type cluster struct {
	*rig
	database *postgres.Server
	replicas [2]*harness.Replica
	add      func() *harness.Replica
}

func startCluster(t *testing.T) *cluster {
	c := &cluster{database: postgres.StartServer(t)}
	shared := harness.NewClusterOn(t, c.database.URL())
	files := t.TempDir()
	c.add = func() *harness.Replica { return shared.Add("PATCHBAY_FILES_URL=" + files).Start() }
	c.replicas = [2]*harness.Replica{c.add(), c.add()}
	c.rig = (&rig{Installation: c.replicas[0].Installation, t: t}).furnish()
	c.url.Store(&shared.URL)
	// A data folder's token is good at its own replica only.
	c.actAsAda()
	c.Run("person", "set", "ada@example.com", "operator") // Only an operator can verify the whole log.
	return c
}

func (c *cluster) finish(l *load) {
	l.recovered()
	l.verify()
	assert.Positive(c.t, l.failed.Load(), "no fault hit a call")
	for _, replica := range c.replicas {
		replica.Stop()
	}
	noChildLeft(c.t)
}

func TestPostgresRestarts(t *testing.T) {
	c := startCluster(t)
	l, key := c.busy(), c.newKey()
	cutOff := func(r *harness.Replica) bool {
		reply := harness.Connect(t, r.URL+"/mcp", key.Key, harness.Modern).Send(t.Context(), "server/discover", "{}")
		reply.Last()
		return reply.Status == http.StatusServiceUnavailable
	}
	for round := range scale(2, 20) {
		l.recovered()
		failed := l.failed.Load()
		if round%2 == 0 {
			c.database.Crash()
		} else {
			c.database.Stop()
		}
		if round%4 == 0 { // and stays away for longer than the replicas serve without it
			harness.Until(c.t, "both refuse calls", func() bool { return l.failed.Load() > failed && cutOff(c.replicas[0]) && cutOff(c.replicas[1]) })
		}
		c.database.Start()
	}
	c.finish(l)
}

func TestReplicasAreLostWithTheirDisks(t *testing.T) {
	c := startCluster(t)
	l := c.busy()
	for round := range scale(2, 20) {
		l.recovered()
		time.Sleep(rand.N(100 * time.Millisecond))
		c.replicas[round%2].Kill()
		l.recovered()
		c.replicas[round%2] = c.add()
	}
	c.finish(l)
}
