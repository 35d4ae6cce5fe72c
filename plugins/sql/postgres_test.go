//go:build services && unix

package sql_test

import (
	stdsql "database/sql"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/e2e/harness/postgres"
	"github.com/patchbay-mcp/patchbay/plugins/sql/sqltest"
)

func openPostgres(t *testing.T, address string) *stdsql.DB {
	db, err := stdsql.Open("pgx", address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

// writeOnServer has the server write a file into its data folder, which is closed to other users.
func writeOnServer(t *testing.T, root shop, name, content string) {
	lines := "'" + strings.ReplaceAll(strings.TrimSpace(content), "\n", "','") + "'"
	root.run(t, fmt.Sprintf("COPY (SELECT unnest(ARRAY[%s])) TO PROGRAM 'umask 077; cat > %s'", lines, name))
}

// startPostgres starts a server that asks for passwords, and returns what makes a shop on it.
func startPostgres(t *testing.T) (root shop, newShop func(*testing.T) serverShop) {
	address, err := url.Parse(postgres.StartServer(t).URL())
	require.NoError(t, err)
	root = shop{admin: openPostgres(t, address.String())}
	writeOnServer(t, root, "pg_hba.conf", "host all postgres all trust\nhostssl all by_certificate all cert\nhost all all all scram-sha-256")
	root.run(t, "SELECT pg_reload_conf()")
	return root, func(t *testing.T) serverShop {
		name := newName()
		root.run(t, fmt.Sprintf("CREATE ROLE %s LOGIN PASSWORD '%s'", name, password))
		root.run(t, fmt.Sprintf("CREATE DATABASE %s OWNER %[1]s", name))
		s := serverShop{name: name, busy: "SELECT count(*) FROM pg_stat_activity WHERE usename = '" + name + "' AND query", shop: shop{
			settings: settings{"url": shopURL("postgres", name, address.Host)}, numbered: true,
			admin: openPostgres(t, "postgres://postgres@"+address.Host+"/"+name+"?sslmode=disable"),
			slow:  "SELECT count(*) FROM pg_sleep(36000)", endless: "SELECT generate_series(1, 1e15::bigint)", long: "repeat('x', ?)",
		}}
		s.run(t, "SET ROLE "+name+";"+sqltest.Shop+"RESET ROLE; ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO "+name)
		return s
	}
}

func TestPostgres(t *testing.T) {
	t.Parallel()
	root, newShop := startPostgres(t)
	checkPostgresTLS(t, root, newShop(t))
	runServerSuite(t, newShop, map[string]func(*testing.T, serverShop){
		"values": testPostgresValues, "ways to write": testPostgresWaysToWrite, "rights": testPostgresRights, "schemas": testPostgresSchemas,
		"the server's own limit": func(t *testing.T, s serverShop) {
			s.checkOwnLimit(t, "SELECT extract(epoch FROM current_setting('statement_timeout')::interval)", "ALTER ROLE %s SET statement_timeout = '20s'")
		},
	})
}

func testPostgresValues(t *testing.T, s serverShop) {
	s.run(t, fmt.Sprintf(`CREATE DOMAIN price AS numeric(8,2); ALTER ROLE %s SET timezone = 'Europe/Berlin';
		ALTER ROLE %[1]s SET datestyle = 'German'; ALTER ROLE %[1]s SET bytea_output = 'escape'; ALTER ROLE %[1]s SET extra_float_digits = -3`, s.name))
	server := s.start(t, nil)
	for expression, want := range map[string]string{
		"9223372036854775807":                             `"9223372036854775807"`,
		"123456789012345678901234567890.000000000000010":  `"123456789012345678901234567890.000000000000010"`,
		"12.5::price":                                     `"12.50"`,
		"'NaN'::numeric":                                  `"NaN"`,
		"0.1::float8 + 0.2::float8":                       `0.30000000000000004`,
		"'-Infinity'::float4":                             `"-Infinity"`,
		"'2026-07-01 10:00:00.123456+05:30'::timestamptz": `"2026-07-01T06:30:00.123456+02:00"`,
		"'2026-03-29 02:30'::timestamp":                   `"2026-03-29T02:30:00"`,
		"'10:00+05:30'::timetz":                           `"10:00:00+05:30"`,
		"'2026-03-01'::date":                              `"2026-03-01"`,
		"'0044-03-15 BC'::date":                           `"0044-03-15 BC"`,
		"'infinity'::timestamptz":                         `"infinity"`,
		`'\x00ff'::bytea`:                                 `{"hex":"00ff"}`,
		`'{"n": 12345678901234567890}'::jsonb`:            `"{\"n\": 12345678901234567890}"`,
		"ARRAY[1, NULL]":                                  `"{1,NULL}"`,
		"true, NULL, ''":                                  `true,null,""`,
	} {
		assert.Equal(t, "[["+want+"]]", rowsOf(server, args{"sql": "SELECT " + expression}), expression)
	}
	assert.Equal(t, `["numeric(10,2)"]`, field(server.OK("query", s.call("SELECT total FROM orders")), "columns.#.type"))
	assert.Equal(t, `[[1],[3]]`, rowsOf(server, s.call("SELECT id FROM orders WHERE id = ANY(?) ORDER BY 1", "{1,3}")))
	assert.Contains(t, server.Fails("query", args{"sql": "SELECT id FROM orders WHERE id = ?", "params": []int{1}}), "$1")
}

func testPostgresWaysToWrite(t *testing.T, s serverShop) {
	s.run(t, "CREATE FUNCTION wipe() RETURNS int LANGUAGE sql SECURITY DEFINER AS 'DELETE FROM orders RETURNING 1'")
	server := s.start(t, nil)
	s.refusesAll(t, server,
		"COPY orders TO STDOUT", "COPY orders FROM STDIN", "COPY orders TO PROGRAM 'true'", "SELECT * INTO made FROM orders", "SELECT wipe()",
		"SELECT * FROM orders FOR UPDATE", "DO 'BEGIN DELETE FROM orders; END'", "LOCK orders", "NOTIFY a", "PREPARE p AS SELECT 1", "VACUUM orders",
		"SET default_transaction_read_only = off", "SET statement_timeout = 0", "RESET transaction_read_only", "SET SESSION CHARACTERISTICS AS TRANSACTION READ WRITE",
		"SELECT set_config('transaction_read_only', 'off', false)", "SELECT set_config('transaction_read_only', NULL, true)",
		"SELECT set_config('transaction_read_only', NULL, true), wipe()", "EXPLAIN ANALYZE CREATE TABLE made AS SELECT 1 AS id", "SELECT lo_create(0)",
	)
	assert.Equal(t, "0", s.ask(t, "SELECT count(*) FROM pg_largeobject_metadata"))

	server.OK("query", s.call("SELECT set_config('search_path', '', false), set_config('app.tenant', '7', false), pg_advisory_lock(1)"))
	assert.Equal(t, "[[3,null]]", rowsOf(server, s.call("SELECT count(*), current_setting('app.tenant', true) FROM orders")))
	assert.Equal(t, `[["on"]]`, rowsOf(server, s.call("SHOW transaction_read_only")))
	assert.Eventually(t, func() bool { return s.ask(t, "SELECT pg_try_advisory_lock(1)") == "true" }, 20*time.Second, 10*time.Millisecond)

	assert.Contains(t, s.start(t, settings{"allow_writes": "true"}).Fails("execute", s.call("COPY orders FROM STDIN")), "use INSERT")
}

func testPostgresRights(t *testing.T, s serverShop) {
	server := s.start(t, nil)
	require.NoError(t, server.Check())
	grants := [][2]string{
		{"pg_write_server_files", "GRANT pg_write_server_files TO %s"},
		{"function lo_export", "GRANT EXECUTE ON FUNCTION lo_export TO %s"},
		{"function dblink_exec", "CREATE EXTENSION dblink -- %s"},
		{"replication", "ALTER ROLE %s REPLICATION"},
	}
	if s.ask(t, "SHOW server_version_num") < "160000" {
		grants = append(grants, [2]string{"sequences", "CREATE SEQUENCE numbers; GRANT USAGE ON numbers TO %s"})
	}
	grants = append(grants, [2]string{"superuser", "CREATE ROLE above_%s SUPERUSER; ALTER ROLE %[1]s NOINHERIT; GRANT above_%[1]s TO %[1]s"})
	for _, grant := range grants {
		s.run(t, fmt.Sprintf(grant[1], s.name))
		server = s.start(t, s.needsAcceptance(t, server, grant[0]))
	}
	// Even a superuser's COPY is no query.
	s.refusesAll(t, server, "COPY orders TO PROGRAM 'true'", "DELETE FROM orders")
}

func testPostgresSchemas(t *testing.T, s serverShop) {
	s.run(t, `CREATE SCHEMA "Sales"; CREATE SCHEMA closed; CREATE TABLE closed.plans (x int); GRANT USAGE ON SCHEMA "Sales" TO `+s.name+`;
		CREATE TYPE mood AS ENUM ('calm', 'cross');
		CREATE TABLE "Sales".orders (year int CHECK (year > 2000), mood mood) PARTITION BY LIST (year);
		CREATE TABLE "Sales".orders_2026 PARTITION OF "Sales".orders FOR VALUES IN (2026);
		COMMENT ON TABLE "Sales".orders IS 'Won deals'; COMMENT ON COLUMN "Sales".orders.year IS 'Fiscal'`)
	server := s.start(t, nil)
	assert.Equal(t, `["big_orders","customers","orders","\"Sales\".orders"]`, field(server.OK("list_tables", nil), "tables.#.name"))
	assert.Equal(t, `["Won deals"]`, field(server.OK("list_tables", args{"search": "deal"}), "tables.#.comment"))
	assert.Equal(t, `"id"`, field(server.OK("describe_table", args{"table": "public.orders"}), "columns.0.name"))
	sales := server.OK("describe_table", args{"table": "sales.orders"})
	assert.Equal(t, `[{"name":"year","type":"integer","nullable":true,"comment":"Fiscal"},{"name":"mood","type":"mood enum('calm','cross')","nullable":true}]`, field(sales, "columns"))
	assert.Equal(t, `["(year > 2000)"]`, field(sales, "checks"))

	inSales := s.start(t, s.changedURL(t, func(u *url.URL) { u.RawQuery = "schema=Sales" }))
	assert.Equal(t, "[]", rowsOf(inSales, s.call("SELECT year FROM orders")))
}

func checkPostgresTLS(t *testing.T, root shop, s serverShop) {
	const isEncrypted = "SELECT CASE WHEN ssl THEN 'yes' ELSE 'no' END FROM pg_stat_ssl WHERE pid = pg_backend_pid()"
	assert.Equal(t, `[["no"]]`, rowsOf(s.start(t, nil), s.call(isEncrypted)))
	strict := s.start(t, s.changedURL(t, func(u *url.URL) { u.RawQuery = "sslmode=require" }))
	assert.ErrorContains(t, strict.Check(), "offers no TLS")

	certificate, key := newCertificate(t, "server")
	client, clientKey := newCertificate(t, "by_certificate")
	writeOnServer(t, root, "server.crt", certificate)
	writeOnServer(t, root, "server.key", key)
	writeOnServer(t, root, "clients.crt", client)
	for _, step := range []string{"CREATE ROLE by_certificate LOGIN", "ALTER SYSTEM SET ssl = on", "ALTER SYSTEM SET ssl_ca_file = 'clients.crt'", "SELECT pg_reload_conf()"} {
		root.run(t, step)
	}
	require.Eventually(t, func() bool { return strict.Check() == nil }, 20*time.Second, 10*time.Millisecond)
	s.checkTLS(t, certificate, isEncrypted)

	assert.ErrorContains(t, s.start(t, settings{"user": "by_certificate"}).Check(), "certificate")
	assert.NoError(t, s.start(t, settings{"user": "by_certificate", "client_certificate": client, "client_key": clientKey}).Check())
}

func TestPostgresReadsNoAmbientSettings(t *testing.T) {
	_, newShop := startPostgres(t)
	s := newShop(t)
	home := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(home, ".pgpass"), []byte("*:*:*:*:"+password+"\n"), 0o600))
	for name, value := range map[string]string{"HOME": home, "PGPASSWORD": password, "PGSERVICE": "missing", "PGOPTIONS": "-c search_path=none"} {
		t.Setenv(name, value)
	}
	assert.Equal(t, "[[3]]", rowsOf(s.start(t, nil), s.call("SELECT count(*) FROM orders")))
	withoutPassword := s.changedURL(t, func(u *url.URL) { u.User = url.User(s.name) })
	assert.ErrorContains(t, s.start(t, withoutPassword).Check(), "refused the connection")
}
