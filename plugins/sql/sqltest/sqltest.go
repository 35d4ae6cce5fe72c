// Package sqltest makes SQLite files for tests.
package sqltest

import (
	"database/sql"
	"net/url"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite" // This is the driver of Open.
)

// Shop is SQL for a small database, which every kind of database takes.
const Shop = `
CREATE TABLE customers (id integer PRIMARY KEY, name varchar(80) NOT NULL UNIQUE, city varchar(80) DEFAULT 'Köln');
CREATE TABLE orders (id integer PRIMARY KEY, customer_id integer NOT NULL, total decimal(10,2), FOREIGN KEY (customer_id) REFERENCES customers (id));
CREATE INDEX by_customer ON orders (customer_id, total);
CREATE VIEW big_orders AS SELECT id FROM orders WHERE total > 100;
INSERT INTO customers VALUES (1, 'Acme', 'Köln'), (2, 'Zoë 😀', NULL), (3, '=1+1', '007');
INSERT INTO orders VALUES (1, 1, 12.5), (2, 1, 250), (3, 2, NULL);
`

// File returns the path of a new database, in a folder of its own, on which a script has run.
func File(t testing.TB, script string) string {
	path := filepath.Join(t.TempDir(), "shop.db")
	db := Open(t, path)
	_, err := db.Exec(script)
	require.NoError(t, err)
	require.NoError(t, db.Close())
	return path
}

// Open opens or creates a database as its own application would, until the test ends.
func Open(t testing.TB, path string) *sql.DB {
	uri := url.URL{Scheme: "file", Path: path, RawQuery: "_pragma=synchronous(off)&_pragma=busy_timeout(10000)"}
	db, err := sql.Open("sqlite", uri.String())
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}
