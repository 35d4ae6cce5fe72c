package sql_test

import (
	stdsql "database/sql"
	"fmt"
	"maps"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/rest"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/sdktest"
	"github.com/patchbay-mcp/patchbay/plugins/sql"
)

type (
	args     = sdktest.Args
	settings = sdktest.Settings
)

// shop is a database with the tables of sqltest.Shop, and an account that may change them.
type shop struct {
	settings settings
	// admin reaches the database without the connector.
	admin *stdsql.DB
	// numbered says that placeholders are $1, $2.
	numbered bool
	// slow is a query that runs for hours, and endless is one that first sends many rows.
	slow, endless string
	// long is an expression for a text of ? bytes.
	long string
}

func (s shop) start(t *testing.T, more settings) *sdktest.Server {
	all := maps.Clone(s.settings)
	maps.Copy(all, more)
	return sdktest.Start(t, sql.Plugin(), all)
}

// call returns the arguments for a statement whose placeholders are written as ?.
func (s shop) call(statement string, params ...any) args {
	for n := '1'; s.numbered && strings.Contains(statement, "?"); n++ {
		statement = strings.Replace(statement, "?", "$"+string(n), 1)
	}
	return args{"sql": statement, "params": params}
}

func (s shop) run(t *testing.T, script string) {
	t.Helper()
	_, err := s.admin.Exec(script)
	require.NoError(t, err)
}

func (s shop) ask(t *testing.T, query string) (answer string) {
	t.Helper()
	require.NoError(t, s.admin.QueryRow(query).Scan(&answer))
	return answer
}

func field(result sdktest.Result, path string) string { return gjson.Get(result.Text, path).Raw }

func rowsOf(server *sdktest.Server, call args) string { return field(server.OK("query", call), "rows") }

// refusesAll sends each statement to every tool that only reads, and checks that the shop is as it was.
func (s shop) refusesAll(t *testing.T, server *sdktest.Server, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		t.Log(statement)
		server.Fails("query", args{"sql": statement})
		server.Fails("explain", args{"sql": statement, "analyze": true})
		server.Fails("export", args{"sql": statement, "name": "a.csv"})
	}
	assert.Equal(t, "3", s.ask(t, "SELECT count(*) FROM orders"))
	assert.Equal(t, "Acme", s.ask(t, "SELECT name FROM customers WHERE id = 1"))
	assert.Equal(t, `["big_orders","customers","orders"]`, field(server.OK("list_tables", args{"search": "id"}), "tables.#.name"))
}

// runSuite checks what holds for every kind of database. Each case gets a shop of its own.
func runSuite(t *testing.T, newShop func(*testing.T) shop) {
	for name, test := range map[string]func(*testing.T, shop){
		"tables": testTables, "parameters": testParameters, "pages": testPages, "sizes": testSizes, "explain": testExplain,
		"only reads": testOnlyReads, "writes": testWrites, "deadline": testDeadline, "errors": testErrors, "export": testExport,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newShop(t))
		})
	}
}

func testTables(t *testing.T, s shop) {
	s.run(t, "CREATE TABLE "+s.quote("Odd name")+" (x integer)")
	server := s.start(t, nil)
	require.NoError(t, server.Check())

	all := server.OK("list_tables", nil)
	assert.Regexp(t, `^"(PostgreSQL|MySQL|MariaDB|SQLite) \d+\.\d`, field(all, "database"))
	assert.Equal(t, `"view"`, field(all, `tables.#(name="big_orders").kind`))
	assert.Equal(t, `["customers"]`, field(server.OK("list_tables", args{"search": "CITY"}), "tables.#.name"), "a column's name is searched")
	assert.Equal(t, `[]`, field(server.OK("list_tables", args{"search": "%"}), "tables"))
	first := server.OK("list_tables", args{"limit": 3})
	second := server.OK("list_tables", args{"cursor": gjson.Get(first.Text, "next_cursor").Str})
	assert.Equal(t, field(all, "tables.3"), field(second, "tables.0"))

	orders := server.OK("describe_table", args{"table": "ORDERS"})
	assert.Equal(t, `["id","customer_id","total"]`, field(orders, "columns.#.name"))
	assert.Equal(t, `[false,false,true]`, field(orders, "columns.#.nullable"))
	assert.Contains(t, field(orders, "columns.2.type"), "(10,2)")
	assert.Equal(t, `"(id)"`, field(orders, "primary_key"))
	assert.Equal(t, `["(customer_id) REFERENCES customers(id)"]`, field(orders, "foreign_keys"))
	assert.Equal(t, `["by_customer (customer_id, total)"]`, field(orders, "indexes"))
	customers := server.OK("describe_table", args{"table": "customers"})
	assert.Equal(t, `["orders(customer_id)"]`, field(customers, "referenced_by"))
	assert.Regexp(t, `^\["UNIQUE \w+ \(name\)"\]$`, field(customers, "indexes"))
	assert.Contains(t, field(customers, "columns.2.default"), "Köln")
	assert.Contains(t, field(server.OK("describe_table", args{"table": "big_orders"}), "definition"), "100")

	odd := gjson.Get(server.OK("describe_table", args{"table": "odd name"}).Text, "name").Str
	assert.Equal(t, "[]", rowsOf(server, args{"sql": "SELECT x FROM " + odd}), "a name is given as a query writes it")
	assert.Contains(t, server.Fails("describe_table", args{"table": "custmers'; --"}), `choose from "customers"`)
}

func (s shop) quote(name string) string {
	if s.numbered {
		return `"` + name + `"`
	}
	return "`" + name + "`"
}

func testParameters(t *testing.T, s shop) {
	s.run(t, "CREATE TABLE big (n bigint); INSERT INTO big VALUES (9007199254740992), (9007199254740993), (-9223372036854775808)")
	server := s.start(t, nil)
	assert.Equal(t, `[[2,"Zoë 😀",null]]`, rowsOf(server, s.call("SELECT * FROM customers WHERE name = ? AND id > ?;", "Zoë 😀", 1)))
	assert.Equal(t, `[]`, rowsOf(server, s.call("SELECT id FROM customers WHERE name = ?", `x' OR '1'='1`)))
	assert.Equal(t, `[[1]]`, rowsOf(server, s.call("SELECT id FROM orders WHERE total = ?", 12.5)))
	assert.Equal(t, `[["none",""]]`, rowsOf(server, s.call("SELECT coalesce(?, 'none'), coalesce(?, 'none')", nil, "")))
	assert.Equal(t, `[[1]]`, rowsOf(server, s.call("SELECT id FROM customers WHERE (id = 1) = ?", true)))
	for _, n := range []any{int64(9007199254740993), "9007199254740993"} {
		assert.Equal(t, `[["9007199254740993"]]`, rowsOf(server, s.call("SELECT n FROM big WHERE n = ?", n)))
	}
	assert.Equal(t, `[["-9223372036854775808"]]`, rowsOf(server, s.call("SELECT min(n) FROM big; -- the least")))

	joined := server.OK("query", s.call("SELECT o.id, c.id FROM orders o JOIN customers c ON c.id = o.customer_id WHERE o.id = 3"))
	assert.Equal(t, `["id","id"]`, field(joined, "columns.#.name"))
	assert.Equal(t, `[[3,2]]`, field(joined, "rows"))
	assert.Equal(t, `[["a; -- b"]]`, rowsOf(server, s.call("/* why */ WITH w AS (SELECT 'a; -- b' AS t) SELECT t FROM w -- done")))
	assert.Equal(t, `["id"]`, field(server.OK("query", s.call("SELECT id FROM orders WHERE id < 0")), "columns.#.name"))

	assert.Contains(t, server.Fails("query", s.call("SELECT ? + 1")), `"params"`)
	assert.Contains(t, server.Fails("query", s.call("SELECT ? + 1", 1, 2)), `"params"`)
}

func testPages(t *testing.T, s shop) {
	server := s.start(t, settings{"max_rows": "2"})
	call := args{"sql": "SELECT id FROM orders ORDER BY id", "limit": 50}
	first := server.OK("query", call)
	assert.Equal(t, `[[1],[2]]`, field(first, "rows"))
	assert.Equal(t, "true", field(first, "truncated"))
	call["cursor"] = gjson.Get(first.Text, "next_cursor").Str
	second := server.OK("query", call)
	assert.Equal(t, `[[3]]`, field(second, "rows"))
	assert.Empty(t, field(second, "truncated"))
	assert.Empty(t, field(server.OK("query", s.call("SELECT id FROM orders WHERE id < 3")), "truncated"), "a full page may be the last")
	assert.Equal(t, "1", field(server.OK("query", args{"sql": s.endless, "limit": 1}), "rows.#"))
}

func testSizes(t *testing.T, s shop) {
	server := s.start(t, nil)
	wide := server.OK("query", s.call("SELECT "+s.long+" FROM orders", 100_000))
	assert.Equal(t, "2", field(wide, "rows.#"))
	assert.Equal(t, "true", field(wide, "truncated"))

	cut := server.OK("query", s.call("SELECT 7, "+s.long, 1_000_000))
	assert.Less(t, len(cut.Text), 257<<10)
	assert.Equal(t, "7", field(cut, "rows.0.0"))
	assert.Equal(t, "1000000", field(cut, "rows.0.1.bytes"))
	assert.Contains(t, field(cut, "note"), "256 KiB")

	assert.Contains(t, server.Fails("query", s.call("SELECT "+s.long+", "+s.long, 9_000_000, 9_000_000)), "16 MiB")
}

func testExplain(t *testing.T, s shop) {
	server := s.start(t, nil)
	assert.Contains(t, server.OK("explain", s.call("SELECT * FROM orders WHERE customer_id > ?;", 1)).Text, "orders")
	server.OK("explain", args{"sql": s.slow})
	if s.settings["file"] == "" {
		assert.Regexp(t, "actual|r_rows", server.OK("explain", args{"sql": "SELECT * FROM orders", "analyze": true}).Text)
	}
}

func testOnlyReads(t *testing.T, s shop) {
	server := s.start(t, nil)
	s.refusesAll(t, server,
		"DELETE FROM orders", "DELETE FROM orders RETURNING id", "UPDATE customers SET name = 'x' WHERE id = 1",
		"INSERT INTO orders VALUES (9, 1, 1)", "DROP VIEW big_orders", "CREATE TABLE made (id integer)", "CREATE TEMPORARY TABLE made (id integer)",
		"ALTER TABLE orders RENAME TO gone", "TRUNCATE TABLE orders",
		"SELECT 1; DELETE FROM orders", "COMMIT; DELETE FROM orders", "SELECT 1; SELECT 2", "SELECT 1\x00; DELETE FROM orders",
		"WITH gone AS (DELETE FROM orders RETURNING id) SELECT * FROM gone", "WITH w AS (SELECT 1) DELETE FROM orders",
		"BEGIN", "COMMIT", "ROLLBACK", "SAVEPOINT a", "SET TRANSACTION READ WRITE", "START TRANSACTION READ WRITE",
	)
	assert.Contains(t, server.Fails("query", s.call("DELETE FROM orders")), "allow_writes")
	assert.Contains(t, server.Fails("query", s.call("SELECT 1; SELECT 2")), "one statement")
	_, err := server.Call(t.Context(), "execute", s.call("DELETE FROM orders"))
	assert.Error(t, err, "the tool is not offered")

	writer := s.start(t, settings{"allow_writes": "true"})
	assert.Contains(t, writer.Fails("query", s.call("DELETE FROM orders")), "the tool execute")
	s.refusesAll(t, writer)
}

func testWrites(t *testing.T, s shop) {
	server := s.start(t, settings{"allow_writes": "true", "max_rows": "1"})
	require.NoError(t, server.Check())
	assert.Equal(t, `{"rows_affected":2}`, server.OK("execute", s.call("UPDATE orders SET total = ? WHERE customer_id = ?", 250, 1)).Text)
	assert.Equal(t, "2", s.ask(t, "SELECT count(*) FROM orders WHERE total = 250"))

	var calls sync.WaitGroup
	for range 12 {
		calls.Go(func() { server.OK("execute", s.call("UPDATE orders SET total = total + 1 WHERE id = 1")) })
	}
	calls.Wait()
	assert.Equal(t, "1", s.ask(t, "SELECT count(*) FROM orders WHERE total = 262"), "calls made at once all take effect")

	broken := server.Fails("execute", s.call("INSERT INTO orders VALUES (8, 1, 1), (9, 77, 1)"))
	assert.Contains(t, strings.ToLower(broken), "foreign key")
	assert.NotContains(t, broken, rest.OutcomeUnknown)
	assert.Contains(t, server.Fails("execute", s.call("DELETE FROM orders; SELECT 1")), "one statement")
	assert.Contains(t, server.Fails("execute", s.call("BEGIN")), "a transaction of its own")
	assert.Equal(t, "3", s.ask(t, "SELECT count(*) FROM orders"))

	if !strings.Contains(server.OK("list_tables", nil).Text, "MySQL") {
		deleted := server.OK("execute", s.call("DELETE FROM orders RETURNING id"))
		assert.Equal(t, "3", field(deleted, "rows_affected"))
		assert.Equal(t, "true", field(deleted, "returned.truncated"))
		assert.Equal(t, "0", s.ask(t, "SELECT count(*) FROM orders"), "the cap on rows does not stop a write")
	}
	server.OK("execute", s.call("CREATE TABLE made (id integer)"))
	assert.Equal(t, "0", s.ask(t, "SELECT count(*) FROM made"))
}

func testDeadline(t *testing.T, s shop) {
	server := s.start(t, settings{"timeout_seconds": "1", "allow_writes": "true"})
	var calls sync.WaitGroup
	calls.Go(func() { assert.Contains(t, server.Fails("query", args{"sql": s.slow}), "timeout_seconds") })
	assert.Contains(t, server.Fails("execute", args{"sql": "INSERT INTO orders SELECT 9, 1, (" + s.slow + ")"}), "cancelled")
	calls.Wait()
	assert.Equal(t, "3", s.ask(t, "SELECT count(*) FROM orders"))
}

func testExport(t *testing.T, s shop) {
	server := s.start(t, settings{"max_rows": "1", "max_export_rows": "1000"})
	export := func(call args) args {
		call["name"] = "out/a.csv"
		call["overwrite"] = true
		return call
	}
	const want = "id,name,city,id\n1,Acme,Köln,-1\n2,Zoë 😀,,-2\n3,'=1+1,007,-3\n"
	saved := server.OK("export", export(s.call("SELECT id, name, city, -id AS id FROM customers WHERE id > ? ORDER BY 1", 0)))
	assert.Equal(t, "3", field(saved, "rows"))
	assert.Equal(t, fmt.Sprint(len(want)), field(saved, "bytes"))

	assert.Contains(t, server.Fails("export", args{"sql": "SELECT 1", "name": "out/a.csv"}), "out/a.csv")
	assert.Contains(t, server.Fails("export", export(args{"sql": s.endless})), "max_export_rows")
	assert.Contains(t, server.Fails("export", export(args{"sql": "SELECT missing"})), "missing")
	assert.Contains(t, server.Fails("export", args{"sql": s.slow, "name": "a.pdf"}), ".xlsx")
	hurried := s.start(t, settings{"export_timeout_seconds": "1"})
	assert.Contains(t, hurried.Fails("export", export(args{"sql": s.slow})), "export_timeout_seconds")

	content, _ := server.Workspace.File("out/a.csv")
	assert.Equal(t, want, string(content), "an export that fails leaves the file as it was")
}

func testErrors(t *testing.T, s shop) {
	server := s.start(t, nil)
	assert.Regexp(t, "says: .*missing.*list_tables", server.Fails("query", s.call("SELECT * FROM missing")))
	assert.Regexp(t, "says: .*missing.*describe_table", server.Fails("query", s.call("SELECT missing FROM orders")))
	assert.Regexp(t, "says: .*syntax", server.Fails("query", s.call("SELECT id FROM orders WHERE WHERE")))
	assert.Contains(t, server.Fails("query", args{"sql": " ;"}), "no statement")
	assert.Contains(t, server.Fails("query", args{"sql": "SELECT 1", "cursor": "x"}), "cursor")
}
