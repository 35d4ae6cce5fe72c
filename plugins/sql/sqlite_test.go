package sql_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/sdktest"
	"github.com/patchbay-mcp/patchbay/plugins/sql"
	"github.com/patchbay-mcp/patchbay/plugins/sql/sqltest"
)

func sqliteShop(t *testing.T) shop {
	const counting = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "
	path := sqltest.File(t, "PRAGMA journal_mode = WAL;"+sqltest.Shop)
	return shop{
		settings: settings{"file": path}, admin: sqltest.Open(t, path),
		slow: counting + "SELECT count(*) FROM n", endless: counting + "SELECT i FROM n", long: "hex(zeroblob(? / 2))",
	}
}

func TestSQLite(t *testing.T) {
	t.Parallel()
	runSuite(t, sqliteShop)
}

func TestSQLiteValuesAreWhatTheCellsHold(t *testing.T) {
	t.Parallel()
	s := sqliteShop(t)
	s.run(t, `CREATE TABLE cells (v DATETIME); INSERT INTO cells VALUES ('2026-03-01 10:00:00.120+05:30'), ('2026-03-01'), (9007199254740991), (9007199254740992),
		(0.1 + 0.2), (1e300), (-9e999), (x'00ff'), (x''), (''), (NULL), ('a' || char(0) || 'b'), (CAST(x'e9' AS TEXT))`)
	server := s.start(t, nil)
	assert.Equal(t, `[["2026-03-01 10:00:00.120+05:30"],["2026-03-01"],[9007199254740991],["9007199254740992"],`+
		`[0.30000000000000004],[1e+300],["-Infinity"],[{"hex":"00ff"}],[{"hex":""}],[""],[null],["a\u0000b"],[{"hex":"e9"}]]`, rowsOf(server, s.call("SELECT v FROM cells")))
	assert.Equal(t, `[["b","a","b"]]`, rowsOf(server, s.call("SELECT $2, $1, $2", "a", "b")))
}

func TestSQLiteReachesNoOtherFileAndKeepsNoSetting(t *testing.T) {
	t.Parallel()
	s := sqliteShop(t)
	other := sqltest.File(t, "CREATE TABLE secrets (s)")
	copied := filepath.Join(t.TempDir(), "copy.db")
	server := s.start(t, settings{"allow_writes": "true"})
	neverAllowed := []string{
		"ATTACH '" + other + "' AS other", "ATTACH '' || '" + copied + "' AS other", "VACUUM INTO '" + copied + "'", "SELECT load_extension('" + other + "')",
		"PRAGMA query_only = OFF", "PRAGMA writable_schema = ON", "PRAGMA hard_heap_limit = 1", "PRAGMA journal_mode = DELETE",
		"PRAGMA temp_store_directory = '/'", "EXPLAIN PRAGMA hard_heap_limit = 1", "SELECT 1; PRAGMA hard_heap_limit = 1",
	}
	s.refusesAll(t, server, append(neverAllowed, "PRAGMA user_version = 7", "PRAGMA wal_checkpoint", "SELECT * FROM pragma_optimize", "VACUUM", "ANALYZE", "REINDEX")...)
	for _, statement := range neverAllowed {
		server.Fails("execute", args{"sql": statement})
	}
	assert.NoFileExists(t, copied)

	assert.Contains(t, rowsOf(server, s.call("PRAGMA table_info(orders)")), "customer_id")
	server.OK("execute", s.call("PRAGMA user_version = 7"))
	server.OK("execute", s.call("VACUUM"))
	require.NoError(t, server.Check())
	assert.Equal(t, "[[7]]", rowsOf(server, s.call("PRAGMA user_version")))
	assert.Equal(t, `{"rows_affected":1,"insert_id":4}`, server.OK("execute", s.call("INSERT INTO customers (name) VALUES (?)", "New")).Text)
	assert.Contains(t, server.Fails("execute", s.call("DELETE FROM orders RETURNING zeroblob(9e6), zeroblob(9e6)")), "16 MiB")
	assert.Equal(t, "3", s.ask(t, "SELECT count(*) FROM orders"), "a write that is reported as failed has changed nothing")
}

func TestSQLiteSearchesFullTextBesideABrokenView(t *testing.T) {
	t.Parallel()
	path := sqltest.File(t, `CREATE VIRTUAL TABLE notes USING fts5(body); INSERT INTO notes VALUES ('red parcel');
		CREATE VIRTUAL TABLE areas USING rtree(id, west, east); INSERT INTO areas VALUES (1, 2, 3);
		CREATE TABLE gone (x); CREATE VIEW broken AS SELECT x FROM gone; DROP TABLE gone`)
	server := sdktest.Start(t, sql.Plugin(), settings{"file": path})
	assert.Equal(t, `[["red parcel"]]`, rowsOf(server, args{"sql": "SELECT body FROM notes WHERE notes MATCH 'parcel'"}))
	assert.Equal(t, `[[1]]`, rowsOf(server, args{"sql": "SELECT id FROM areas WHERE west < 5"}))
	assert.Equal(t, `["notes"]`, field(server.OK("list_tables", args{"search": "body"}), "tables.#.name"))
	assert.Equal(t, `["body"]`, field(server.OK("describe_table", args{"table": "notes"}), "columns.#.name"))
}

func TestSQLiteFilesThatAreOdd(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "a?mode=memory #%41.db")
	require.NoError(t, os.Rename(sqltest.File(t, sqltest.Shop), path))
	server := sdktest.Start(t, sql.Plugin(), settings{"file": path, "allow_writes": "true"})
	assert.Equal(t, "[[3]]", rowsOf(server, args{"sql": "SELECT count(*) FROM orders"}))

	require.NoError(t, os.WriteFile(path, []byte("This is a letter, and no database."), 0o600))
	assert.ErrorContains(t, server.Check(), "is not a SQLite database")

	require.NoError(t, os.Remove(path))
	assert.Contains(t, server.Fails("execute", args{"sql": "CREATE TABLE a (b)"}), "no longer a file")
	assert.NoFileExists(t, path)

	require.NoError(t, os.Symlink(sqltest.File(t, sqltest.Shop), path))
	assert.Contains(t, server.Fails("list_tables", nil), "no longer a file")
}
