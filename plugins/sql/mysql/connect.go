// Package mysql runs the SQL connector's statements on MySQL and MariaDB.
package mysql

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/patchbay-mcp/patchbay/plugins/sql/engine"
)

// Database is a MySQL or MariaDB server.
type Database struct{ server *engine.Server }

// New connects to nothing yet.
func New(server *engine.Server) *Database { return &Database{server} }

// connection is the driver's own. Package database/sql would send a statement again if the connection broke.
type connection interface {
	driver.Conn
	driver.ConnPrepareContext
	driver.QueryerContext
}

// Open implements [engine.Database].
func (d *Database) Open(ctx context.Context, access engine.Access) (engine.Session, error) {
	s, err := d.connect(ctx)
	if err != nil {
		return nil, err
	}
	if err := s.begin(access); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// connect leaves the driver's defaults, under which it takes one statement at a time and sends no file for LOAD DATA LOCAL.
func (d *Database) connect(ctx context.Context) (_ *session, err error) {
	s := &session{ctx: ctx, database: d, product: "MySQL"}
	config := mysql.NewConfig()
	config.Addr = d.server.Address()
	config.User = d.server.User
	config.Passwd = d.server.Password
	config.DBName = d.server.Database
	config.ConnectionAttributes = "program_name:patchbay"
	config.Logger = new(mysql.NopLogger)
	// PostgreSQL and SQLite also count a row that an UPDATE matched and left as it was.
	config.ClientFoundRows = true
	config.AllowFallbackToPlaintext = d.server.TLS.Mode == engine.Prefer
	config.TLS, err = d.server.TLSConfig(ctx)
	if err != nil {
		return nil, err
	}
	config.DialFunc = func(ctx context.Context, _, _ string) (net.Conn, error) {
		conn, err := d.server.Dial(ctx)
		s.socket = &meteredConn{Conn: conn}
		return s.socket, err
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, fmt.Errorf("set up the MySQL driver: %w", err)
	}
	conn, err := connector.Connect(ctx)
	if refusal, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return nil, d.server.SignInError(refusal.Message)
	}
	if errors.Is(err, mysql.ErrNoTLS) {
		err = engine.ErrNoTLS
	}
	if err != nil {
		return nil, d.server.ConnectError(err)
	}
	s.conn = conn.(connection)
	return s, s.identify()
}

// identify learns which server answered, and the session's number there. It closes the session if it fails.
func (s *session) identify() error {
	rows, err := s.ask("SELECT VERSION(), CONNECTION_ID(), CONCAT(@@hostname, ':', @@port)")
	if err != nil {
		_ = s.conn.Close()
		return err
	}
	version := rows[0][0].Text
	if strings.Contains(version, mariaDB) {
		s.product = mariaDB
	}
	s.version, _, _ = strings.Cut(version, "-")
	s.id = rows[0][1].Text
	s.host = rows[0][2].Text
	return nil
}

func (s *session) begin(access engine.Access) error {
	limit := "max_execution_time = CAST(" + atMost("max_execution_time", engine.Backstop(s.ctx).Milliseconds()) + " AS UNSIGNED)"
	if s.product == mariaDB {
		limit = "max_statement_time = " + atMost("max_statement_time", int64(engine.Backstop(s.ctx).Seconds()))
	}
	// A TIMESTAMP comes with no offset, so it is exact only in a zone whose clocks never change.
	steps := []string{"SET NAMES utf8mb4, time_zone = '+00:00', autocommit = 1, " + limit}
	if access == engine.ReadOnly {
		// The session's mode is needed too: DDL commits the transaction, and runs in a new one.
		steps = append(steps, "SET SESSION TRANSACTION READ ONLY", "START TRANSACTION READ ONLY")
	}
	for _, step := range steps {
		if _, err := s.ask(step); err != nil {
			return err
		}
	}
	return nil
}

// atMost is SQL for a time limit, which keeps a shorter one that the account already has.
func atMost(variable string, limit int64) string {
	return fmt.Sprintf("IF(@@%[1]s > 0 AND @@%[1]s < %[2]d, @@%[1]s, %[2]d)", variable, limit)
}

func (s *session) Close() {
	_ = s.conn.Close()
	if s.running {
		s.kill()
	}
}

// kill ends the session from another, since the server carries on with a statement whose client has gone.
// If that fails, the server's own time limit ends the statement.
func (s *session) kill() {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(s.ctx), engine.Grace)
	defer cancel()
	other, err := s.database.connect(ctx)
	if err != nil {
		return
	}
	defer other.conn.Close()
	// Behind a balancer, the number could be that of somebody's session on another server.
	if other.host == s.host {
		_, _ = other.ask("KILL " + s.id)
	}
}

// meteredConn fails when more than a row's worth of bytes arrives at once. The driver has no such limit.
type meteredConn struct {
	net.Conn
	received int
}

// readAhead covers what the driver reads beyond the row that it wants.
const readAhead = 256 << 10

func (c *meteredConn) Read(p []byte) (int, error) {
	if c.isSpent() {
		return 0, engine.ErrRowTooLarge
	}
	n, err := c.Conn.Read(p[:min(len(p), readAhead)])
	c.received += n
	return n, err
}

func (c *meteredConn) isSpent() bool { return c.received > engine.MaxRow+readAhead }
