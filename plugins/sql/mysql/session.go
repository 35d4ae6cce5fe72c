package mysql

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
	"github.com/patchbay-mcp/patchbay/plugins/sql/engine"
)

const mariaDB = "MariaDB"

// The numbers of the server's errors.
const (
	errShutdown      = 1053
	errUnknownColumn = 1054
	errSyntax        = 1064
	errEmpty         = 1065
	errUnknownTable  = 1146
	errBadValue      = 1292
	errInterrupted   = 1317
	errInTransaction = 1568
	errReadOnly      = 1792
	errKilled        = 1927
	errTimeLimit     = 1969
)

type session struct {
	ctx      context.Context
	database *Database
	conn     connection
	socket   *meteredConn

	product, version string
	// id is the session's number on the server that host names.
	id, host string
	// running says that the server may still be working on a statement.
	running bool
}

func (s *session) Product() string { return s.product + " " + s.version + " (times in UTC)" }

// describes matches the statements that report on the database. They cannot be subqueries.
var describes = kit.Regexp(`(?i)^\s*(show|describe|desc|explain)\s`)

func (s *session) Query(statement engine.Statement, to engine.Receiver) error {
	statement.SQL = trimmed(statement.SQL)
	if !describes().MatchString(statement.SQL) {
		if err := s.checkQuery(statement.SQL); err != nil {
			return err
		}
	}
	return s.run(statement, to)
}

// Warnings are the only sign that the server cut or altered a value, as GROUP_CONCAT does.
func (s *session) Warnings() (warnings []string, err error) {
	rows, err := s.ask("SHOW WARNINGS LIMIT 3")
	for _, row := range rows {
		if row[0].Text != "Note" {
			warnings = append(warnings, kit.Clip(row[2].Text, 300))
		}
	}
	return warnings, err
}

// checkQuery refuses a statement that the server cannot parse as a subquery. Nothing is run.
//
// A read-only session alone is not enough. It admits SET, CALL and INTO OUTFILE, and
// on MariaDB one statement can lift the mode and write, with SET STATEMENT or BEGIN NOT ATOMIC.
func (s *session) checkQuery(text string) error {
	asSubquery := s.parse("SELECT EXISTS (\n" + text + "\n)")
	if asSubquery == nil {
		return nil
	}
	// The statement's own error is the clearer one.
	if err := s.parse(text); err != nil {
		return s.failure(err, text)
	}
	if _, isRefusal := errors.AsType[*mysql.MySQLError](asSubquery); !isRefusal {
		return s.failure(asSubquery, text)
	}
	return engine.ErrNotAQuery
}

// parse returns the driver's own error.
func (s *session) parse(text string) error {
	// The server may work out parts of a query while it prepares it.
	s.running = true
	prepared, err := s.conn.PrepareContext(s.ctx, text)
	if err != nil {
		return err
	}
	s.running = false
	return prepared.Close()
}

func (s *session) Explain(statement engine.Statement, analyze bool, to engine.Receiver) error {
	text := trimmed(statement.SQL)
	if err := s.checkQuery(text); err != nil {
		return err
	}
	switch {
	case !analyze:
		statement.SQL = "EXPLAIN\n" + text
	case s.product == mariaDB:
		statement.SQL = "ANALYZE FORMAT=TRADITIONAL\n" + text
	default:
		statement.SQL = "EXPLAIN ANALYZE\n" + text
	}
	return s.run(statement, to)
}

func (s *session) Execute(statement engine.Statement, to engine.Receiver) (effect engine.Effect, err error) {
	if err := s.run(statement, to); err != nil {
		if s.running {
			err = &engine.UncertainError{Cause: err}
		}
		return effect, err
	}
	rows, err := s.ask("SELECT GREATEST(ROW_COUNT(), 0), NULLIF(LAST_INSERT_ID(), 0)")
	if err != nil {
		return effect, &engine.UncertainError{Cause: err}
	}
	effect.RowsAffected, _ = strconv.ParseInt(rows[0][0].Text, 10, 64)
	effect.InsertID = rows[0][1]
	// The server refuses this inside a transaction, which the statement must then have begun.
	if _, err := s.ask("SET TRANSACTION READ WRITE"); errors.Is(err, engine.ErrTransaction) {
		return effect, err
	}
	return effect, nil
}

// ask runs a statement of our own.
func (s *session) ask(query string) ([][]engine.Value, error) {
	var table engine.Table
	err := s.run(engine.Statement{SQL: query}, &table)
	return table.Rows, err
}

func (s *session) run(statement engine.Statement, to engine.Receiver) error {
	rows, err := s.send(statement)
	if err != nil {
		return err
	}
	columns := columnsOf(rows)
	if err := to.Columns(columns); err != nil {
		return s.abandon(rows, err)
	}
	received := make([]driver.Value, len(columns))
	row := make([]engine.Value, len(columns))
	for {
		s.socket.received = 0
		if err := rows.Next(received); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return s.abandon(rows, s.failure(err, statement.SQL))
		}
		for i, value := range received {
			row[i] = valueOf(columns[i].Type, value)
		}
		if err := to.Row(row); err != nil {
			return s.abandon(rows, err)
		}
	}
	// A procedure can fail after its first result.
	if err := rows.Close(); err != nil {
		return s.failure(err, statement.SQL)
	}
	s.running = false
	return nil
}

// abandon cuts the socket, or the driver would read all the other rows.
func (s *session) abandon(rows driver.Rows, cause error) error {
	_ = s.socket.Close()
	_ = rows.Close()
	return cause
}

// send prepares only a statement with parameters, since the server cannot prepare every kind.
func (s *session) send(statement engine.Statement) (rows driver.Rows, err error) {
	if len(statement.Params) == 0 {
		s.running = true
		rows, err = s.conn.QueryContext(s.ctx, statement.SQL, nil)
		return rows, s.failure(err, statement.SQL)
	}
	prepared, err := s.conn.PrepareContext(s.ctx, statement.SQL)
	if err != nil {
		return nil, s.failure(err, statement.SQL)
	}
	if err := engine.CheckParams(statement, prepared.NumInput(), "?"); err != nil {
		return nil, err
	}
	s.running = true
	rows, err = prepared.(driver.StmtQueryContext).QueryContext(s.ctx, argumentsOf(statement))
	return rows, s.failure(err, statement.SQL)
}

// failure words an error of the driver's, and notes when it shows that the statement has ended.
func (s *session) failure(err error, query string) error {
	if err == nil {
		return nil
	}
	refusal, isRefusal := errors.AsType[*mysql.MySQLError](err)
	switch {
	case s.socket.isSpent():
		return engine.ErrRowTooLarge
	case !isRefusal && strings.HasPrefix(err.Error(), "local file "):
		s.running = false
		return errors.New("LOAD DATA LOCAL has no files to read here: use INSERT")
	case !isRefusal:
		return s.database.server.LostError(err)
	}
	text := fmt.Sprintf("%s says: %s (%d)", s.product, kit.Clip(refusal.Message, 1000), refusal.Number)
	switch refusal.Number {
	case errInterrupted, errKilled, errTimeLimit, errShutdown:
		// The statement was cut off, and only some kinds of table undo its work.
		return errors.New(text)
	}
	s.running = false
	isAboutPlaceholders := strings.Contains(refusal.Message, "'?") || strings.Contains(refusal.Message, "'$1")
	switch {
	case refusal.Number == errEmpty:
		return engine.ErrNoStatement
	case refusal.Number == errInTransaction:
		return engine.ErrTransaction
	case refusal.Number == errReadOnly:
		return fmt.Errorf("%s; %w", text, engine.ErrOnlyReads)
	case refusal.Number == errBadValue && strings.Contains(refusal.Message, "datetime"):
		return errors.New(text + ". Give a time in UTC with no offset, as 2026-03-01 10:00:00")
	case isAboutPlaceholders:
		return errors.New(text + `. Each placeholder is a ?, and needs a value in "params"`)
	case refusal.Number == errUnknownTable || refusal.Number == errUnknownColumn:
		return fmt.Errorf("%s; %w", text, engine.ErrUnknownName)
	case refusal.Number == errSyntax && strings.Contains(query, ";"):
		return fmt.Errorf("%s; %w", text, engine.ErrSeveral)
	}
	return errors.New(text)
}
