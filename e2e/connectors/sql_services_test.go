//go:build services && unix

package connectors

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
	"github.com/patchbay-mcp/patchbay/e2e/harness/postgres"
)

func TestSQLOnPostgresAsASuperuser(t *testing.T) {
	t.Parallel()
	const password = "never-shown-4711"
	url := strings.Replace(postgres.StartServer(t).URL(), "postgres@", "postgres:"+password+"@", 1)
	p := harness.Install(t)
	gateway := p.Serve()
	add := []string{"server", "add", "db", "--type", "sql", "--set", "url=" + url, "-w", "default"}
	assert.Contains(t, p.Fail(add...), "superuser")

	p.Run(append(add, "--no-check")...)
	client := connect(t, p, gateway, "default")
	const exact = `{"sql":"SELECT $1::bigint + 1, 1.10, $2::text","params":[9007199254740992, null]}`
	assert.Contains(t, client.Call("db__query", exact).Text(), "accepted_rights")

	p.Run("server", "edit", "db", "--set", "timeout_seconds=1", "--yes")
	assert.Contains(t, succeed(t, client, "db__query", exact), `[["9007199254740993","1.10",null]]`)
	assert.Contains(t, client.Call("db__query", `{"sql":"SELECT pg_sleep(600)"}`).Text(), "cancelled")
	assert.Contains(t, succeed(t, client, "db__query", `{"sql":"SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'"}`), "[[0]]")

	assert.NotContains(t, p.Run("server", "show", "db")+p.Run("server", "list")+p.Run("server", "logs", "db")+p.Run("audit", "--json")+gateway.Log(), password)
}
