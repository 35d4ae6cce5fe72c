package workspace

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
)

// tx is a database handle bound to a context: a transaction, or the readers.
type tx struct {
	ctx context.Context
	db  interface {
		ExecContext(context.Context, string, ...any) (sql.Result, error)
		QueryContext(context.Context, string, ...any) (*sql.Rows, error)
		PrepareContext(context.Context, string) (*sql.Stmt, error)
	}
	postgres *sql.Conn // the connection of a transaction there
}

func (t tx) exec(query string, args ...any) error {
	_, err := t.db.ExecContext(t.ctx, query, storable(args)...)
	return err
}

// must runs a statement, and returns otherwise if it touched no row.
func (t tx) must(otherwise error, query string, args ...any) error {
	result, err := t.db.ExecContext(t.ctx, query, storable(args)...)
	if err != nil {
		return err
	}
	if n, err := result.RowsAffected(); err != nil || n > 0 {
		return err
	}
	return otherwise
}

// each runs one statement for each row that rows yields, which stops when told false. A row's values must not change afterwards.
func (t tx) each(query string, rows func(run func(args ...any) bool)) error {
	if t.postgres != nil {
		return t.pipeline(query, rows)
	}
	statement, err := t.db.PrepareContext(t.ctx, query)
	if err != nil {
		return err
	}
	defer statement.Close()
	rows(func(args ...any) bool {
		_, err = statement.ExecContext(t.ctx, args...)
		return err == nil
	})
	return err
}

// all returns a value for each row; columns says where a row's columns go.
func all[T any](t tx, columns func(*T) []any, query string, args ...any) ([]T, error) {
	rows, err := t.db.QueryContext(t.ctx, query, storable(args)...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	values := []T{}
	for rows.Next() {
		var value T
		if err := rows.Scan(columns(&value)...); err != nil {
			return nil, err
		}
		values = append(values, value)
	}
	return values, rows.Err()
}

// conditions builds a WHERE clause.
type conditions struct {
	parts []string
	args  []any
}

// and adds a condition, in which %d stands for the number of its value.
func (c *conditions) and(given bool, condition string, value any) {
	if given {
		c.args = append(c.args, value)
		c.parts = append(c.parts, fmt.Sprintf(condition, len(c.args)))
	}
}

// place adds a value for use elsewhere in the query.
func (c *conditions) place(value any) string {
	c.args = append(c.args, value)
	return fmt.Sprint("$", len(c.args))
}

func (c *conditions) String() string { return strings.Join(c.parts, " AND ") }

func single[T any](value *T) []any { return []any{value} }

// first returns the first of values, or missing if there is none.
func first[T any](values []T, err, missing error) (T, error) {
	if err == nil && len(values) > 0 {
		return values[0], nil
	}
	var none T
	if err == nil {
		err = missing
	}
	return none, err
}

// inJSON scans a column that holds JSON.
func inJSON(into any) sql.Scanner {
	return scanFunc(func(column any) error {
		text, _ := column.(string)
		return json.Unmarshal([]byte(text), into)
	})
}

// stamp scans Unix microseconds into a time; 0 is the zero time.
type stamp struct{ *time.Time }

func (s stamp) Scan(value any) error {
	if micros, _ := value.(int64); micros != 0 {
		*s.Time = time.UnixMicro(micros).UTC()
	}
	return nil
}

func micros(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMicro()
}

func now() time.Time { return time.Now().UTC().Truncate(time.Microsecond) }

type scanFunc func(any) error

func (f scanFunc) Scan(column any) error { return f(column) }
