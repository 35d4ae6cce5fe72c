//go:build services

package replicas

import (
	"net/http"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
)

func TestSimultaneousStartsSetUpOnce(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t)
	var replicas []*harness.Replica
	var starts sync.WaitGroup
	for range 4 {
		replicas = append(replicas, c.Add("PATCHBAY_STARTER_SERVERS=on"))
	}
	for _, replica := range replicas {
		starts.Go(func() { replica.Start() })
	}
	starts.Wait()
	for _, replica := range replicas {
		assert.JSONEq(t, `["files","pdf"]`, gjson.Get(replica.Run("--json", "server", "list"), "#.name").Raw)
	}
}

func (r *rig) newKey() (id, key string) {
	made := gjson.Parse(r.run("--json key create"))
	return made.Get("id").Str, made.Get("key").Str
}

func TestARevocationReachesAReplicaThatMissesNotifications(t *testing.T) {
	r := start(t)
	for _, deaf := range []bool{false, true} {
		r.link.deaf.Store(deaf)
		id, key := r.newKey()
		require.Equal(t, http.StatusOK, r.status(r.b, key))
		stream := harness.Connect(t, r.b.URL+"/mcp", key, harness.Modern).Listen(t.Context())
		r.run("key revoke", id)
		assert.Equal(t, http.StatusUnauthorized, r.status(r.b, key))
		stream.Last() // which returns once it is closed
	}
}

func TestAReplicaThatIsCutOffHonoursNoKey(t *testing.T) {
	r := start(t)
	id, key := r.newKey()
	require.Equal(t, http.StatusOK, r.status(r.b, key))
	r.link.frozen.Lock()
	harness.Until(r.t, "keys are refused", func() bool { return r.status(r.b, key) == http.StatusServiceUnavailable })
	assert.False(t, r.b.Ready())
	assert.Equal(t, http.StatusOK, r.status(r.a, key))

	r.link.frozen.Unlock()
	r.link.reset()
	r.run("key revoke", id)
	harness.Until(r.t, "it serves again", func() bool { return r.status(r.b, r.key) == http.StatusOK })
	assert.Equal(t, http.StatusUnauthorized, r.status(r.b, key))
	assert.True(t, r.b.Ready())
}

func TestLimitsAreShared(t *testing.T) {
	for name, limit := range map[string]string{"rate": "workspace set default --rate 10/d", "plan": "org plan default --calls 10"} {
		t.Run(name, func(t *testing.T) {
			r := start(t)
			r.run(limit)
			c, answered := r.client(r.URL, harness.Modern), make(chan struct{}, 30)
			var calls sync.WaitGroup
			for range cap(answered) {
				calls.Go(func() {
					if m := c.Call("s__echo", "{}"); m.Error == nil && !m.IsError() {
						answered <- struct{}{}
					}
				})
			}
			calls.Wait()
			assert.Len(t, answered, 10)
		})
	}
}

func TestAPluginInstalledOnOneReplicaRunsOnAll(t *testing.T) {
	r := start(t)
	r.run("plugin install --yes", harness.Build(t, harness.Module+"/examples/greeter"))
	r.b.Run("server", "add", "greeter", "--type", "greeter", "-w", "default")
	for _, replica := range []*harness.Replica{r.a, r.b, r.Add().Start()} {
		assert.Contains(t, r.client(replica.URL, harness.Modern).Call("greeter__greet", `{"name":"Ada"}`).Text(), "Ada")
	}
}

func TestAFolderThatWasAReplicasDoesNotQuietlyStartAfresh(t *testing.T) {
	r := start(t)
	r.b.Stop()
	r.b.Env = append(r.b.Env, "PATCHBAY_DATABASE_URL=")
	assert.Contains(t, r.b.Fail("server", "list"), "PATCHBAY_DATABASE_URL")
}

func TestARevocationArrivesAfterTheDatabaseHasLostItsLatestChanges(t *testing.T) {
	r := start(t)
	id, key := r.newKey()
	require.Equal(t, http.StatusOK, r.status(r.b, key))
	// As when a standby that lagged takes over.
	conn, err := pgx.Connect(t.Context(), r.Database)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), `DELETE FROM changes`)
	require.NoError(t, err)
	r.link.reset()
	harness.Until(r.t, "it has gone back with the log", func() bool {
		var back bool
		require.NoError(t, conn.QueryRow(t.Context(), `SELECT seen = 0 FROM replicas WHERE url = $1`, r.b.URL).Scan(&back))
		return back
	})
	require.Equal(t, http.StatusOK, r.status(r.b, key))
	r.run("key revoke", id)
	assert.Equal(t, http.StatusUnauthorized, r.status(r.b, key))
}
