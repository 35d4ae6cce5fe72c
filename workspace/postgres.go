package workspace

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
)

// DatabaseVariable selects Postgres.
const DatabaseVariable = "PATCHBAY_DATABASE_URL"

// Advisory locks, by their first key. Changes take turns as they do on SQLite,
// which is what lets the same check-then-write queries be right on both.
const (
	changeLock = 0x70620001
	setUpLock  = 0x70620002
	namedLock  = 0x70620003
	aliveLock  = 0x70620004 // held by each replica for as long as it is connected
)

// transactionTimeout ends one whose connection has gone silent.
const transactionTimeout = 5 * time.Minute

// IsPostgres reports whether a location is a Postgres URL, and not a file.
func IsPostgres(location string) bool {
	return strings.HasPrefix(location, "postgres://") || strings.HasPrefix(location, "postgresql://")
}

func (s *Store) openPostgres(ctx context.Context, address string) error {
	unlock, err := s.connectPostgres(ctx, address)
	if err != nil {
		return err
	}
	defer unlock()
	if err := s.migrate(ctx, goose.DialectPostgres); err != nil {
		return err
	} else if err := s.unlock(ctx); err != nil {
		return err
	}
	return s.join(ctx)
}

// connectPostgres keeps others from opening the database until unlock is called.
func (s *Store) connectPostgres(ctx context.Context, address string) (unlock func(), _ error) {
	config, err := pgx.ParseConfig(address)
	if err != nil { // whose words could hold the password
		return nil, errors.New(DatabaseVariable + " must look like postgres://USER:PASSWORD@HOST:5432/DATABASE")
	}
	// A connection whose other end has vanished must fail, and not hang.
	probes := net.KeepAliveConfig{Enable: true, Idle: 5 * time.Second, Interval: 2 * time.Second, Count: 3}
	config.DialFunc = (&net.Dialer{Timeout: 3 * time.Second, KeepAliveConfig: probes, Control: giveUpAfter(11 * time.Second)}).DialContext
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, 5*time.Second)
	// Nor may a replica that vanishes in a transaction keep the others waiting.
	config.RuntimeParams["application_name"], config.RuntimeParams["idle_in_transaction_session_timeout"] = "patchbay", "15s"
	pool := func(size int) *sql.DB {
		// A restart of the server leaves dead connections that look idle.
		db := stdlib.OpenDB(*config, stdlib.OptionShouldPing(func(_ context.Context, p stdlib.ShouldPingParams) bool { return p.IdleDuration > 100*time.Millisecond }))
		db.SetMaxOpenConns(size)
		db.SetMaxIdleConns(size)
		db.SetConnMaxIdleTime(time.Minute)
		return db
	}
	// Apart, so that transactions which wait for their turn cannot starve reads.
	s.reader, s.writer, s.cluster = pool(8), pool(8), newCluster(config, pool(4))
	if unlock, err = s.advisory(ctx, setUpLock, ""); err != nil {
		return nil, fmt.Errorf("connect to Postgres: %w", err)
	}
	return unlock, nil
}

// Lock keeps the other replicas out of something, such as refreshing one token, until unlock is called.
func (s *Store) Lock(ctx context.Context, name string) (unlock func(), _ error) {
	if s.cluster == nil {
		return func() {}, nil
	}
	return s.advisory(ctx, namedLock, name)
}

func (s *Store) advisory(ctx context.Context, kind int, name string) (unlock func(), _ error) {
	conn, err := s.cluster.locks.Conn(ctx)
	if err != nil {
		return nil, err
	}
	// The lock ends with its connection, which is therefore never reused.
	unlock = func() { _ = conn.Raw(func(any) error { return driver.ErrBadConn }) }
	if _, err := conn.ExecContext(ctx, `SELECT pg_advisory_lock($1, hashtext($2))`, kind, name); err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

// pipeline is each without a round trip for every row. It sends about a MiB at a time.
func (t tx) pipeline(query string, rows func(run func(args ...any) bool)) (err error) {
	queued, size := &pgx.Batch{}, 0
	send := func(conn any) error {
		defer func() { queued, size = &pgx.Batch{}, 0 }()
		return conn.(*stdlib.Conn).Conn().SendBatch(t.ctx, queued).Close()
	}
	rows(func(args ...any) bool {
		queued.Queue(query, storable(args)...)
		for _, arg := range args {
			data, _ := arg.([]byte)
			size += 64 + len(data)
		}
		if size > 1<<20 {
			err = t.postgres.Raw(send)
		}
		return err == nil
	})
	if size > 0 {
		return t.postgres.Raw(send)
	}
	return err
}

// storable replaces what Postgres refuses in text, so that a name with it is just not found.
func storable(args []any) []any {
	for i, arg := range args {
		if text, ok := arg.(string); ok && (strings.ContainsRune(text, 0) || !utf8.ValidString(text)) {
			args[i] = strings.ToValidUTF8(strings.ReplaceAll(text, "\x00", "\ufffd"), "\ufffd")
		}
	}
	return args
}
