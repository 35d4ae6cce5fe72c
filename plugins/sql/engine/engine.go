// Package engine is what the SQL connector asks of a kind of database, and what the kinds share.
package engine

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// MaxRow is the most bytes in one row.
const MaxRow = 16 << 20

// Grace is how long a database gets to stop a statement that was cancelled.
const Grace = 2 * time.Second

// Access says whether a session may change the database.
type Access int

// The kinds of access.
const (
	ReadOnly Access = iota
	ReadWrite
)

// Database opens sessions.
type Database interface {
	// Open signs in. The session serves one call, so nothing carries over to the next.
	// When ctx ends, what the session is running is cancelled at the server.
	Open(ctx context.Context, access Access) (Session, error)
	// Catalog returns the queries that describe the database.
	Catalog() Catalog
}

// Session is one connection. It is not safe for concurrent use.
type Session interface {
	// Product names the database's program and version.
	Product() string
	// ExcessRights lists the account's rights that a ReadOnly session does not hold back.
	ExcessRights() ([]Right, error)
	// Query runs a statement that returns rows, in a ReadOnly session.
	Query(statement Statement, to Receiver) error
	// Warnings returns what the database had to say about a query whose rows were all read.
	Warnings() ([]string, error)
	// Explain returns a statement's plan, in a ReadOnly session. With analyze it also runs the statement.
	Explain(statement Statement, analyze bool, to Receiver) error
	// Execute runs a statement once and commits it, in a ReadWrite session.
	Execute(statement Statement, to Receiver) (Effect, error)
	// Close also stops a statement whose rows were not all read.
	Close()
}

// Statement is SQL with the values of its placeholders.
type Statement struct {
	SQL    string
	Params []Value
}

// Receiver takes a result as it arrives. An error from it ends the session's use, and is returned as it is.
type Receiver interface {
	// Columns is called once, before any row.
	Columns(columns []Column) error
	// Row must not keep the slice.
	Row(values []Value) error
}

// Column describes a column of a result.
type Column struct {
	Name string `json:"name"`
	Type string `json:"type,omitzero"`
}

// Effect is what a statement changed.
type Effect struct {
	RowsAffected int64
	// InsertID is the key that the database chose for a new row. It is NULL if there is none.
	InsertID Value
}

// Right is a right with which a query could do more than read.
type Right struct {
	// Name has no comma.
	Name string
	// Allows completes "which can".
	Allows string
}

// Catalog holds queries. Each but Tables takes a table's schema and name as its two parameters.
type Catalog struct {
	// Tables returns each table's name as a query writes it, its schema, its own name, its kind, its estimated
	// rows and its comment. It takes a text in lower case, which the name, the comment or a column's name must hold.
	Tables string
	// Columns returns each column's name, type, whether it takes NULL, default and comment.
	Columns string
	// Details return pairs of a kind and a text. The kinds are primary_key, foreign_key,
	// referenced_by, index, check and definition.
	Details []string
}

// The failures that every kind of database can have.
var (
	ErrOnlyReads   = errors.New("this tool only reads")
	ErrNotAQuery   = fmt.Errorf("the statement is not a query, and %w", ErrOnlyReads)
	ErrSeveral     = errors.New("a call takes one statement: send each in a call of its own")
	ErrNoStatement = errors.New(`argument "sql" holds no statement`)
	ErrUnknownName = errors.New("the tools list_tables and describe_table show what there is")
	ErrRowTooLarge = fmt.Errorf("a row is over the limit of %d MiB: select fewer columns, or part of a long value with substr", MaxRow>>20)
	ErrTransaction = errors.New("each call is a transaction of its own and is committed at once, so none can be begun or ended")
)

// UncertainError is the failure of a write that was sent, and may have taken effect.
type UncertainError struct{ Cause error }

func (e *UncertainError) Error() string { return e.Cause.Error() }
func (e *UncertainError) Unwrap() error { return e.Cause }

// CheckParams refuses a statement that has another number of parameters than the database wants.
// style shows how a placeholder is written.
func CheckParams(statement Statement, wanted int, style string) error {
	if len(statement.Params) == wanted {
		return nil
	}
	return fmt.Errorf(`the number of placeholders (%s) is %d, but the number of "params" is %d`, style, wanted, len(statement.Params))
}

// Backstop is the time limit for the server itself, which holds if a cancellation does not reach it.
// It passes after the deadline, since MySQL may answer with a made-up value when its own limit passes.
func Backstop(ctx context.Context) time.Duration {
	deadline, _ := ctx.Deadline()
	return max(time.Until(deadline), 0) + Grace
}
