package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
	"github.com/patchbay-mcp/patchbay/plugins/sql/engine"
)

// session sends callers' statements by the extended protocol, in which the server takes only one at a time.
type session struct {
	ctx    context.Context
	server *engine.Server
	conn   *pgconn.PgConn
}

func (s *session) Product() string {
	version, _, _ := strings.Cut(s.conn.ParameterStatus("server_version"), " ")
	return "PostgreSQL " + version
}

func (s *session) Query(statement engine.Statement, to engine.Receiver) error {
	columns, err := s.describe(statement)
	if err != nil {
		return err
	}
	// A read-only transaction admits SET, COMMIT, DO, LOCK and COPY TO. None of them returns rows.
	if len(columns) == 0 {
		return engine.ErrNotAQuery
	}
	if err := to.Columns(columns); err != nil {
		return err
	}
	if _, err := s.run(statement, to); err != nil {
		return err
	}
	return s.checkUnchanged()
}

// Warnings has none, since PostgreSQL fails a query sooner than alter a value.
func (*session) Warnings() ([]string, error) { return nil, nil }

// checkUnchanged fails a query that got a write past the transaction's mode, as lo_create and
// EXPLAIN ANALYZE CREATE TABLE AS can. Nothing is committed, so its caller must not think that it worked.
func (s *session) checkUnchanged() error {
	rows, err := s.ask(`SELECT pg_catalog.txid_current_if_assigned() IS NULL AND pg_catalog.current_setting('transaction_read_only')::bool`)
	if err != nil {
		return err
	}
	if rows[0][0].Text != "true" {
		return fmt.Errorf("the statement tried to write and was rolled back: %w", engine.ErrOnlyReads)
	}
	return nil
}

func (s *session) Explain(statement engine.Statement, analyze bool, to engine.Receiver) error {
	statement.SQL = fmt.Sprintf("EXPLAIN (ANALYZE %t, BUFFERS %[1]t)\n%s", analyze, statement.SQL)
	return s.Query(statement, to)
}

// clientCopy matches a COPY whose data would have to come from the connector, or go to it.
var clientCopy = kit.Regexp(`(?is)^\s*copy\b.*\b(from\s+stdin|to\s+stdout)\b`)

func (s *session) Execute(statement engine.Statement, to engine.Receiver) (engine.Effect, error) {
	if clientCopy().MatchString(statement.SQL) {
		return engine.Effect{}, errors.New("COPY has no STDIN or STDOUT here: use INSERT, or the tool export")
	}
	columns, err := s.describe(statement)
	if err != nil {
		return engine.Effect{}, err
	}
	if err := to.Columns(columns); err != nil {
		return engine.Effect{}, err
	}
	tag, err := s.run(statement, to)
	if err != nil {
		// Only a server that has reported an error, and is ready again, has surely rolled back.
		if s.conn.IsClosed() {
			err = &engine.UncertainError{Cause: err}
		}
		return engine.Effect{}, err
	}
	switch tag.String() {
	case "":
		return engine.Effect{}, engine.ErrNoStatement
	case "BEGIN", "START TRANSACTION", "COMMIT", "ROLLBACK":
		return engine.Effect{}, engine.ErrTransaction
	}
	return engine.Effect{RowsAffected: tag.RowsAffected()}, nil
}

// describe has the server parse a statement without running it.
func (s *session) describe(statement engine.Statement) ([]engine.Column, error) {
	description, err := s.conn.Prepare(s.ctx, "", statement.SQL, nil)
	if err != nil {
		return nil, s.failure(err, statement.SQL)
	}
	if err := engine.CheckParams(statement, len(description.ParamOIDs), "$1, $2, …"); err != nil {
		return nil, err
	}
	return s.columnsOf(description.Fields)
}

// run sends every value as text and asks for text back, so the server does all the converting.
func (s *session) run(statement engine.Statement, to engine.Receiver) (pgconn.CommandTag, error) {
	params := make([][]byte, len(statement.Params))
	for i, param := range statement.Params {
		if param.Kind != engine.Null {
			params[i] = []byte(param.Text)
		}
	}
	result := s.conn.ExecParams(s.ctx, statement.SQL, params, nil, nil, nil)
	var row []engine.Value
	for result.NextRow() {
		row = row[:0]
		for i, text := range result.Values() {
			row = append(row, valueOf(result.FieldDescriptions()[i].DataTypeOID, text))
		}
		if err := to.Row(row); err != nil {
			// The driver would read all the other rows. With its socket cut, it cancels the statement instead.
			_ = s.conn.Conn().Close()
			_, _ = result.Close()
			return pgconn.CommandTag{}, err
		}
	}
	tag, err := result.Close()
	return tag, s.failure(err, statement.SQL)
}

// ask runs a query of our own.
func (s *session) ask(query string) ([][]engine.Value, error) {
	var table engine.Table
	_, err := s.run(engine.Statement{SQL: query}, &table)
	return table.Rows, err
}

// failure words an error of the driver's.
func (s *session) failure(err error, query string) error {
	if err == nil {
		return nil
	}
	if _, ok := errors.AsType[*pgproto3.ExceededMaxBodyLenErr](err); ok {
		return engine.ErrRowTooLarge
	}
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	if !ok {
		return s.server.LostError(err)
	}
	text := fmt.Sprintf("PostgreSQL says: %s (%s)", kit.Clip(refusal.Message, 1000), refusal.Code)
	if characters := []rune(query); refusal.Position > 0 && int(refusal.Position) <= len(characters) {
		rest := characters[refusal.Position-1:]
		text += fmt.Sprintf(", at %q", string(rest[:min(len(rest), 40)]))
	}
	sentences := []string{text}
	for _, more := range []string{refusal.Detail, refusal.Hint} {
		if more != "" {
			sentences = append(sentences, kit.Clip(strings.TrimSuffix(more, "."), 1000))
		}
	}
	text = strings.Join(sentences, ". ")
	switch {
	case refusal.Code == "25006" && s.conn.TxStatus() != 'I':
		return fmt.Errorf("%s; %w", text, engine.ErrOnlyReads)
	case strings.Contains(refusal.Message, "multiple commands"):
		return engine.ErrSeveral
	case refusal.Code == "42P01" || refusal.Code == "42703":
		return fmt.Errorf("%s; %w", text, engine.ErrUnknownName)
	case refusal.Code == "42601" && strings.Contains(query, "?"):
		return errors.New(text + ". Its placeholders are $1, $2, …")
	}
	return errors.New(text)
}
