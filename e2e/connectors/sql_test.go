package connectors

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
	"github.com/patchbay-mcp/patchbay/plugins/sql/sqltest"
)

const countOrders = `{"sql":"SELECT count(*) FROM orders"}`

func TestSQLiteBesideItsApplication(t *testing.T) {
	t.Parallel()
	p := harness.Install(t)
	gateway := p.Serve()
	path := sqltest.File(t, "PRAGMA journal_mode = WAL;"+sqltest.Shop)
	link := filepath.Join(p.Dir, "current.db")
	require.NoError(t, os.Symlink(path, link))
	add(p, "shop", "sql", settings{"file": link})
	client := connect(t, p, gateway, "default")
	assert.NotContains(t, client.ToolNames(), "shop__execute")

	assert.Contains(t, succeed(t, client, "shop__query", countOrders), "[[3]]", "nobody has it open, so it has no log")
	// The application makes a new log each time that it starts, and the new row is only there.
	for _, want := range []string{"[[4]]", "[[5]]"} {
		application := sqltest.Open(t, path)
		_, err := application.Exec("INSERT INTO orders (customer_id) VALUES (1)")
		require.NoError(t, err)
		assert.Contains(t, succeed(t, client, "shop__query", countOrders), want)
		require.NoError(t, application.Close())
	}

	p.Run("server", "edit", "shop", "--set", "allow_writes=true")
	assert.Contains(t, succeed(t, client, "shop__execute", `{"sql":"DELETE FROM orders WHERE id > ?","params":[1]}`), `"rows_affected":4`)
	assert.True(t, client.Call("shop__query", `{"sql":"DELETE FROM orders RETURNING id"}`).IsError())
	assert.Contains(t, succeed(t, client, "shop__query", countOrders), "[[1]]")
}

func TestSQLiteIsNeverTheGatewaysOwnStore(t *testing.T) {
	t.Parallel()
	p := harness.Install(t)
	p.Serve()
	stores, err := filepath.Glob(filepath.Join(p.Data, "*.db"))
	require.NoError(t, err)
	require.Len(t, stores, 1)
	soft, hard := filepath.Join(p.Dir, "soft.db"), filepath.Join(p.Dir, "hard.db")
	require.NoError(t, os.Symlink(stores[0], soft))
	require.NoError(t, os.Link(stores[0], hard))
	for _, path := range []string{stores[0], soft, hard} {
		assert.Contains(t, p.Fail("server", "add", "own", "--type", "sql", "--set", "file="+path, "--no-check"), "Patchbay's data folder")
	}

	// A file beside the data folder can be read, and opens nothing else.
	beside := filepath.Join(filepath.Dir(p.Data), "shop.db")
	require.NoError(t, os.Rename(sqltest.File(t, sqltest.Shop), beside))
	add(p, "shop", "sql", settings{"file": beside})
	assert.Contains(t, p.Run("call", "shop__query", "sql=SELECT count(*) FROM orders"), "3")
	assert.Contains(t, p.Fail("call", "shop__query", "sql=ATTACH '"+stores[0]+"' AS own"), "only reads")
}

// BenchmarkExport saves a million rows, and reads the peak memory of the connector. It needs Linux.
func BenchmarkExport(b *testing.B) {
	const million = `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000000) SELECT i, i * 1.25, hex(randomblob(40)), datetime() FROM n`
	p := harness.Install(b)
	gateway := p.Serve()
	add(p, "files", "files", nil)
	add(p, "shop", "sql", settings{"file": sqltest.File(b, sqltest.Shop)})
	client := connect(b, p, gateway, "default")
	for _, format := range []string{"csv", "xlsx"} {
		b.Run(format, func(b *testing.B) {
			for b.Loop() {
				assert.Contains(b, succeed(b, client, "shop__export", `{"sql":"`+million+`","name":"million.`+format+`","overwrite":true}`), `"rows":1000000`)
			}
			status, err := os.ReadFile("/proc/" + process(b, p, "shop") + "/status")
			require.NoError(b, err)
			kib, err := strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s+(\d+)`).FindSubmatch(status)[1]), 64)
			require.NoError(b, err)
			b.ReportMetric(kib/1024, "peak-MiB")
		})
	}
}
