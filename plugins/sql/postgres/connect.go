// Package postgres runs the SQL connector's statements on PostgreSQL.
package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"

	"github.com/patchbay-mcp/patchbay/plugins/sql/engine"
)

// Database is a database on a PostgreSQL server.
type Database struct {
	server *engine.Server
	config *pgconn.Config
}

// New connects to nothing yet.
func New(server *engine.Server) (*Database, error) {
	// The driver has no switch that keeps it from PGPASSWORD, PGSERVICE and the like.
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "PG") {
			_ = os.Unsetenv(name)
		}
	}
	binding := cmp.Or(server.Options["channel_binding"], "prefer")
	if binding != "prefer" && binding != "require" && binding != "disable" {
		return nil, errors.New(`channel_binding in the setting "url" must be require, prefer or disable`)
	}
	// It looks in the home folder for each file that is not named here.
	config, err := pgconn.ParseConfig("host=unused user=unused password=unused sslmode=disable passfile='' sslrootcert='' sslcert='' sslkey=''")
	if err != nil {
		return nil, fmt.Errorf("set up the PostgreSQL driver: %w", err)
	}
	config.Host = server.Host
	config.Port = server.Port
	config.User = server.User
	config.Password = server.Password
	config.Database = server.Database
	config.ChannelBinding = binding
	config.MaxProtocolMessageBodyLen = engine.MaxRow
	// A pooler such as PgBouncer refuses most other parameters, so the rest are set after signing in.
	config.RuntimeParams = map[string]string{"application_name": "patchbay", "client_encoding": "UTF8", "DateStyle": "ISO"}
	if options := server.Options["options"]; options != "" {
		config.RuntimeParams["options"] = options
	}
	// The address rules need the name, so it is looked up when it is dialled.
	config.LookupFunc = func(_ context.Context, host string) ([]string, error) { return []string{host}, nil }
	config.BuildContextWatcherHandler = func(conn *pgconn.PgConn) ctxwatch.Handler {
		return &pgconn.CancelRequestContextWatcherHandler{Conn: conn, DeadlineDelay: engine.Grace}
	}
	return &Database{server, config}, nil
}

// Open implements [engine.Database].
func (d *Database) Open(ctx context.Context, access engine.Access) (engine.Session, error) {
	conn, err := d.connect(ctx)
	if err != nil {
		return nil, err
	}
	s := &session{ctx: ctx, server: d.server, conn: conn}
	if err := s.begin(access); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (d *Database) connect(ctx context.Context) (conn *pgconn.PgConn, err error) {
	config := d.config.Copy()
	config.TLSConfig, err = d.server.TLSConfig(ctx)
	if err != nil {
		return nil, err
	}
	// A cancellation is a connection of its own, which the driver dials after ctx has ended.
	config.DialFunc = func(dialling context.Context, _, _ string) (net.Conn, error) {
		underRules, cancel := context.WithCancel(context.WithoutCancel(ctx))
		defer cancel()
		defer context.AfterFunc(dialling, cancel)()
		return d.server.Dial(underRules)
	}
	conn, err = pgconn.ConnectConfig(ctx, config)
	// The driver has no value for this error.
	if err != nil && strings.Contains(err.Error(), "server refused TLS connection") {
		if d.server.TLS.Mode != engine.Prefer {
			return nil, d.server.ConnectError(engine.ErrNoTLS)
		}
		config.TLSConfig = nil
		conn, err = pgconn.ConnectConfig(ctx, config)
	}
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return nil, d.server.SignInError(refusal.Message)
	}
	if err != nil {
		return nil, d.server.ConnectError(err)
	}
	return conn, nil
}

// setUp keeps a shorter time limit that the account already has. Its settings last for the transaction if $1 is true.
const setUp = `
SELECT pg_catalog.set_config('statement_timeout', least(nullif(reset_val::int, 0), $2)::text, $1),
	pg_catalog.set_config('extra_float_digits', '3', $1),
	pg_catalog.set_config('bytea_output', 'hex', $1),
	CASE WHEN $3 <> '' THEN pg_catalog.set_config('search_path', $3, $1) END
FROM pg_catalog.pg_settings WHERE name = 'statement_timeout'`

// begin also fixes a transaction's mode, since PostgreSQL refuses to set that after the first query.
func (s *session) begin(access engine.Access) error {
	inTransaction := access == engine.ReadOnly
	batch := new(pgconn.Batch)
	if inTransaction {
		batch.ExecParams("BEGIN READ ONLY", nil, nil, nil, nil)
	}
	params := [][]byte{fmt.Append(nil, inTransaction), fmt.Append(nil, engine.Backstop(s.ctx).Milliseconds()), []byte(s.server.Options["search_path"])}
	batch.ExecParams(setUp, params, nil, nil, nil)
	return s.failure(s.conn.ExecBatch(s.ctx, batch).Close(), "")
}

// Close never commits, so the server rolls back whatever a query did.
func (s *session) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), engine.Grace)
	defer cancel()
	_ = s.conn.Close(ctx)
	// If the connection broke, the driver is now cancelling the statement.
	select {
	case <-s.conn.CleanupDone():
	case <-ctx.Done():
	}
}
