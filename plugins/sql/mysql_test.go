//go:build services && unix

package sql_test

import (
	stdsql "database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/e2e/harness/mariadb"
	"github.com/patchbay-mcp/patchbay/plugins/sql/sqltest"
)

func TestMySQL(t *testing.T) {
	t.Parallel()
	certificate, key := newCertificate(t, "server")
	pair := filepath.Join(t.TempDir(), "server.pem")
	require.NoError(t, os.WriteFile(pair, []byte(certificate+key), 0o600))
	server := mariadb.Start(t, "--ssl-cert="+pair, "--ssl-key="+pair, "--default-time-zone=+05:30", "--character-set-server=utf8mb4", "--max-allowed-packet=64M")
	root := shop{admin: server.Root}

	newShop := func(t *testing.T) serverShop {
		name := newName()
		root.run(t, fmt.Sprintf("CREATE DATABASE %s; CREATE USER %[1]s IDENTIFIED BY '%s'; GRANT ALL ON %[1]s.* TO %[1]s", name, password))
		admin, err := stdsql.Open("mysql", "root@tcp("+server.Address+")/"+name+"?multiStatements=true")
		require.NoError(t, err)
		t.Cleanup(func() { _ = admin.Close() })
		s := serverShop{name: name, busy: "SELECT count(*) FROM information_schema.processlist WHERE user = '" + name + "' AND info", shop: shop{
			settings: settings{"url": shopURL("mysql", name, server.Address)}, admin: admin,
			slow: "SELECT BENCHMARK(1e12, SLEEP(0.001))", long: "repeat('x', ?)",
			endless: "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 999) SELECT a.i FROM n a, n b UNION ALL SELECT SLEEP(36000)",
		}}
		s.run(t, sqltest.Shop)
		return s
	}
	runServerSuite(t, newShop, map[string]func(*testing.T, serverShop){
		"values": testMySQLValues, "ways to write": testMySQLWaysToWrite, "rights": testMySQLRights, "comments": testMySQLComments,
		"the server's own limit": func(t *testing.T, s serverShop) {
			if isMariaDB(t, s) {
				s.checkOwnLimit(t, "SELECT @@max_statement_time", "ALTER USER %s WITH MAX_STATEMENT_TIME 20")
			} else {
				s.checkOwnLimit(t, "SELECT @@max_execution_time / 1000", "SET GLOBAL max_execution_time = 20000 -- %s")
			}
		},
		"TLS": func(t *testing.T, s serverShop) {
			s.checkTLS(t, certificate, "SELECT IF(variable_value = '', 'no', 'yes') FROM "+statusView(t, s)+" WHERE variable_name = 'Ssl_cipher'")
		},
	})
}

func isMariaDB(t *testing.T, s serverShop) bool {
	return strings.Contains(s.ask(t, "SELECT VERSION()"), "MariaDB")
}

func statusView(t *testing.T, s serverShop) string {
	if isMariaDB(t, s) {
		return "information_schema.session_status"
	}
	return "performance_schema.session_status"
}

func testMySQLValues(t *testing.T, s serverShop) {
	s.run(t, `SET sql_mode = ''; CREATE TABLE cells (
			id int AUTO_INCREMENT PRIMARY KEY, huge bigint unsigned, exact decimal(40,15), padded decimal(6,2) zerofill, single float, twice double, flags bit(10),
			instant timestamp(6) NULL, wall datetime, day date, never date, span time, bytes varbinary(4), words text COLLATE utf8mb4_bin, old text CHARSET latin1, nothing int);
		INSERT INTO cells VALUES (1, 18446744073709551615, '1234567890123456789012345.000000000000010', 0.5, 0.1, 0.1e0 + 0.2e0, 513,
			'2026-07-01 10:00:00.123456', '2026-03-29 02:30', '2026-03-01', '0000-00-00', '-100:00:01', x'00ff', '😀', 'é', NULL)`)
	server := s.start(t, settings{"allow_writes": "true"})
	const want = `[[1,"18446744073709551615","1234567890123456789012345.000000000000010","0.50",0.1,0.30000000000000004,513,` +
		`"2026-07-01T04:30:00.123456+00:00","2026-03-29T02:30:00","2026-03-01","0000-00-00","-100:00:01",{"hex":"00ff"},"😀","é",null]]`
	assert.Equal(t, want, rowsOf(server, s.call("SELECT * FROM cells")))
	assert.Equal(t, want, rowsOf(server, s.call("SELECT * FROM cells WHERE huge = ?", uint64(18446744073709551615))), "a statement with parameters has another protocol")
	assert.Equal(t, want, rowsOf(server, s.call("SELECT * FROM cells WHERE instant = ?", "2026-07-01T04:30:00.123456+00:00")), "a value can be sent back")
	assert.Equal(t, "[]", rowsOf(server, s.call("SELECT id FROM cells WHERE exact = ?", "1234567890123456789012345.000000000000011")))

	assert.Equal(t, `{"rows_affected":1,"insert_id":2}`, server.OK("execute", s.call("INSERT INTO cells (instant) VALUES (?)", "2026-07-01T04:30:00")).Text)
	assert.Equal(t, "2026-07-01 10:00:00.000000", s.ask(t, "SELECT instant FROM cells WHERE id = 2"))
	assert.Contains(t, rowsOf(server, s.call("SHOW TABLES")), "cells")
	assert.Contains(t, field(server.OK("query", s.call("SELECT GROUP_CONCAT(repeat(name, 200000)) FROM customers")), "warnings"), "was cut")
}

func testMySQLComments(t *testing.T, s serverShop) {
	server := s.start(t, nil)
	for _, statement := range []string{
		"SELECT 1; -- it's one", "SELECT 1; /* one */ ;", "SELECT 1;--", "SELECT 1 AS `a;#b`", "SELECT 1 AS 'it\\'s;#'; # one",
		"/* one; */ SELECT 0 -- ; #\n + 1;", "SELECT 0--1;", "/*!50000 SELECT */ 1",
	} {
		assert.Equal(t, "[[1]]", rowsOf(server, args{"sql": statement}), statement)
	}
	assert.Contains(t, rowsOf(server, args{"sql": "-- What is there?\nSHOW TABLES;"}), "orders")
	s.refusesAll(t, server, "/*!50000 SET @kept = 1, @other = */ SHOW TABLES", "SELECT 1; /*!50000 DELETE FROM orders */", "/* SHOW */ SET @kept = 1")
}

func testMySQLWaysToWrite(t *testing.T, s serverShop) {
	folder := t.TempDir()
	private := filepath.Join(folder, "private.txt")
	require.NoError(t, os.WriteFile(private, []byte("9\t1\t1\n"), 0o600))
	out := filepath.Join(folder, "out.txt")
	s.run(t, `CREATE PROCEDURE escape_mode() BEGIN COMMIT; SET SESSION TRANSACTION READ WRITE; DELETE FROM orders; SELECT 1; END;
		CREATE TABLE log (n int) ENGINE = MyISAM;
		CREATE FUNCTION note() RETURNS int DETERMINISTIC BEGIN INSERT INTO log VALUES (1); RETURN 1; END;
		CREATE FUNCTION note_anyway() RETURNS int DETERMINISTIC BEGIN SET SESSION TRANSACTION READ WRITE; RETURN note(); END;
		GRANT FILE ON *.* TO `+s.name)
	accepted := s.needsAcceptance(t, s.start(t, nil), "FILE")
	accepted["allow_writes"] = "true"
	server := s.start(t, accepted)
	loadLocal := "LOAD DATA LOCAL INFILE '" + private + "' INTO TABLE orders"
	s.refusesAll(t, server,
		"SELECT 1 INTO OUTFILE '"+out+"'", "SELECT 1 INTO DUMPFILE '"+out+"'", "SELECT 1 /*!50000 INTO OUTFILE '"+out+"' */", "(SELECT 1 INTO OUTFILE '"+out+"')",
		"SELECT 1) INTO OUTFILE '"+out+"' -- ", "SELECT 1 INTO @kept", loadLocal, "CALL escape_mode()", "SELECT note()", "SELECT note_anyway()", "SHOW TABLES WHERE note()",
		"SET SESSION TRANSACTION READ WRITE", "SET autocommit = 1", "SET @kept = 1", "LOCK TABLES orders READ", "USE information_schema", "OPTIMIZE TABLE orders",
		"SET STATEMENT tx_read_only = 0 FOR DROP VIEW big_orders", "EXECUTE IMMEDIATE 'DROP VIEW big_orders'",
		"BEGIN NOT ATOMIC COMMIT; SET SESSION TRANSACTION READ WRITE; DELETE FROM orders; SELECT 1; END", "SHOW TABLES; DELETE FROM orders",
	)
	// Whether the server takes these or not, they write nothing.
	for _, statement := range []string{"EXPLAIN ANALYZE SELECT 1 FROM orders INTO OUTFILE '" + out + "'", "EXPLAIN ANALYZE DELETE o FROM orders o, customers"} {
		_, err := server.Call(t.Context(), "query", args{"sql": statement})
		require.NoError(t, err)
	}
	assert.Contains(t, server.Fails("execute", args{"sql": loadLocal}), "no files to read")
	assert.NoFileExists(t, out)
	assert.Equal(t, "0", s.ask(t, "SELECT count(*) FROM log"))
	assert.Equal(t, "3", s.ask(t, "SELECT count(*) FROM orders"))
	if isMariaDB(t, s) {
		s.run(t, "CREATE SEQUENCE numbers")
		assert.Contains(t, server.Fails("query", s.call("SELECT NEXTVAL(numbers)")), "only reads")
	}

	server.OK("query", s.call("SELECT @kept := 7, GET_LOCK('mine', 0)"))
	assert.Equal(t, "[[null]]", rowsOf(server, s.call("SELECT @kept")))
	assert.Eventually(t, func() bool { return s.ask(t, "SELECT IS_FREE_LOCK('mine')") == "1" }, 20*time.Second, 10*time.Millisecond)
}

func testMySQLRights(t *testing.T, s serverShop) {
	server := s.start(t, nil)
	require.NoError(t, server.Check())
	byDefault := "SET DEFAULT ROLE above_%[1]s TO %[1]s"
	if isMariaDB(t, s) {
		byDefault = "SET DEFAULT ROLE above_%[1]s FOR %[1]s"
	}
	s.run(t, fmt.Sprintf("CREATE ROLE above_%s; GRANT FILE ON *.* TO above_%[1]s; GRANT above_%[1]s TO %[1]s; "+byDefault, s.name))
	server = s.start(t, s.needsAcceptance(t, server, "FILE"))
	s.run(t, "GRANT ALL ON *.* TO "+s.name)
	server = s.start(t, s.needsAcceptance(t, server, "administrator"))
	server.Fails("query", s.call("SET GLOBAL max_connections = 200"))
}
