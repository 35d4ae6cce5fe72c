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

// begin sets the session up. In a transaction, the SELECT also fixes its mode: PostgreSQL refuses a change after the first query.
func (s *session) begin(access engine.Access) error {
	settings := [][2]string{
		{"statement_timeout", fmt.Sprint(engine.Backstop(s.ctx).Milliseconds())},
		{"extra_float_digits", "3"},
		{"bytea_output", "hex"},
	}
	if path := s.server.Options["search_path"]; path != "" {
		settings = append(settings, [2]string{"search_path", path})
	}
	batch := new(pgconn.Batch)
	if access == engine.ReadOnly {
		batch.ExecParams("BEGIN READ ONLY", nil, nil, nil, nil)
	}
	isLocal := fmt.Sprint(access == engine.ReadOnly)
	for _, setting := range settings {
		batch.ExecParams("SELECT pg_catalog.set_config($1, $2, $3)", [][]byte{[]byte(setting[0]), []byte(setting[1]), []byte(isLocal)}, nil, nil, nil)
	}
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
