package wide

import (
	"fmt"
	"net/url"

	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/e2e/harness/postgres"
	"github.com/patchbay-mcp/patchbay/plugins/sql/sqltest"
)

// sales is SQL for a table of n rows, on Postgres or SQLite.
func sales(n int) string {
	return fmt.Sprintf(`CREATE TABLE sales AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < %d)
		SELECT i AS id, 'Zoë "' || i || '", Шлюз' AS customer, i * 1.25 AS total, current_timestamp AS sold, NULL AS note FROM n`, n)
}

func (s *site) salesOnSQLite(n int) tools {
	return s.add("sql", settings{"file": sqltest.File(s.b, sales(n))})
}

func (s *site) salesOnPostgres(n int) tools {
	database := postgres.Database(s.b)
	address, err := url.Parse(database)
	require.NoError(s.b, err)
	db := s.add("sql", settings{"url": database, "allow_writes": "true", "accepted_rights": address.User.Username() + "@" + address.Host + ": superuser"})
	db("execute", fmt.Sprint(n), `{"sql":%s}`, escaped(sales(n)))()
	return db
}

func querySales(db tools, n int) func() {
	return db("query", fmt.Sprintf("[%d,", n), `{"sql":"SELECT * FROM sales","limit":%d}`, n)
}

func exportSales(db tools, n int, name string) func() {
	return db("export", fmt.Sprintf(":%d,", n), `{"sql":"SELECT * FROM sales","name":%q,"overwrite":true}`, name)
}

var sqlRows = []row{
	{"`query`, SQLite", 100, "rows", func(s *site, n int) func() { return querySales(s.salesOnSQLite(n), n) }},
	{"`query`, Postgres", 100, "rows", func(s *site, n int) func() { return querySales(s.salesOnPostgres(n), n) }},
	{"`export` to CSV, SQLite", 10_000, "rows", func(s *site, n int) func() { return exportSales(s.salesOnSQLite(n), n, "sales.csv") }},
	{"`export` to CSV, Postgres", 10_000, "rows", func(s *site, n int) func() { return exportSales(s.salesOnPostgres(n), n, "sales.csv") }},
	{"`export` to .xlsx, Postgres", 10_000, "rows", func(s *site, n int) func() { return exportSales(s.salesOnPostgres(n), n, "sales.xlsx") }},
	{"`describe_table`, SQLite", 100, "tables", func(s *site, n int) func() {
		file := sqltest.File(s.b, "BEGIN;"+repeat(n, "CREATE TABLE t{i} (id integer PRIMARY KEY, name text, parent integer REFERENCES t1);", "")+"COMMIT")
		return s.add("sql", settings{"file": file})("describe_table", fmt.Sprintf("t%d(parent)", n), `{"table":"t1"}`)
	}},
}
