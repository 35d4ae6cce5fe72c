package sql

import (
	"context"
	"errors"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
	"github.com/patchbay-mcp/patchbay/plugins/internal/reply"
	"github.com/patchbay-mcp/patchbay/plugins/sql/engine"
)

type statementInput struct {
	SQL    string       `json:"sql" doc:"One statement. Placeholders are $1, $2 in PostgreSQL, and ? in the others."`
	Params []sdk.Scalar `json:"params,omitzero" doc:"The placeholders' values, in order."`
}

func (in statementInput) statement() (engine.Statement, error) {
	if strings.Trim(in.SQL, "; \t\r\n") == "" {
		return engine.Statement{}, engine.ErrNoStatement
	}
	// A database would take it for the end of the statement, and drop a WHERE that follows.
	if strings.ContainsRune(in.SQL, 0) {
		return engine.Statement{}, errors.New(`argument "sql" holds a NUL character; put such a text in "params"`)
	}
	return engine.Statement{SQL: in.SQL, Params: kit.Each(in.Params, paramOf)}, nil
}

type queryInput struct {
	statementInput
	Limit  int    `json:"limit" default:"100" min:"1" doc:"The most rows to return."`
	Cursor string `json:"cursor,omitzero" doc:"next_cursor of the same query, which runs again and so needs ORDER BY."`
}

func (c *connector) query(ctx context.Context, in queryInput) (sdk.Result, error) {
	statement, err := in.statement()
	if err != nil {
		return sdk.Result{}, err
	}
	offset, err := offsetOf(in.Cursor)
	if err != nil {
		return sdk.Result{}, err
	}
	rows := &page{skip: offset, limit: min(in.Limit, c.MaxRows)}
	var warnings []string
	err = c.withSession(ctx, engine.ReadOnly, c.statementTime(), func(session engine.Session) (err error) {
		if err := session.Query(statement, rows); err != nil {
			return unlessFull(err)
		}
		warnings, err = session.Warnings()
		return err
	})
	if err != nil {
		return sdk.Result{}, err
	}
	result := rows.result()
	result.Warnings = warnings
	if result.Truncated {
		result.NextCursor = kit.Cursor(offset + len(result.Rows))
		result.addNote("There are more rows: pass next_cursor, or save them all with the tool export.")
	}
	return sdk.JSON(result)
}

// offsetOf returns the number of rows that earlier pages held.
func offsetOf(cursor string) (int, error) {
	offset, err := kit.Position[uint32](cursor)
	return int(offset), err
}

type explainInput struct {
	statementInput
	Analyze bool `json:"analyze,omitzero" doc:"Also run it, and give the real rows and times. Not in SQLite."`
}

func (c *connector) explain(ctx context.Context, in explainInput) (sdk.Result, error) {
	statement, err := in.statement()
	if err != nil {
		return sdk.Result{}, err
	}
	var plan planText
	err = c.withSession(ctx, engine.ReadOnly, c.statementTime(), func(session engine.Session) error {
		return unlessFull(session.Explain(statement, in.Analyze, &plan))
	})
	if err != nil {
		return sdk.Result{}, err
	}
	if plan.Len() > reply.MaxText {
		return reply.Answer(reply.Prefix(plan.String(), reply.MaxText), "The rest of the plan was cut."), nil
	}
	return reply.Answer(plan.String()), nil
}

// planText writes a plan a step a line. One that is a table gets its heading, and bars between its cells.
type planText struct{ strings.Builder }

func (p *planText) Columns(columns []engine.Column) error {
	if len(columns) == 1 {
		return nil
	}
	return p.Row(kit.Each(columns, func(c engine.Column) engine.Value { return engine.TextOf(c.Name) }))
}

func (p *planText) Row(values []engine.Value) error {
	p.WriteString(strings.Join(kit.Each(values, func(v engine.Value) string { return v.Text }), " | ") + "\n")
	if p.Len() > reply.MaxText {
		return errFull
	}
	return nil
}

type executeResult struct {
	RowsAffected int64          `json:"rows_affected"`
	InsertID     jsontext.Value `json:"insert_id,omitzero"`
	Returned     *rowsResult    `json:"returned,omitzero"`
}

func (c *connector) execute(ctx context.Context, in statementInput) (sdk.Result, error) {
	statement, err := in.statement()
	if err != nil {
		return sdk.Result{}, err
	}
	// Stopping at the limit would cancel the write.
	rows := &page{limit: c.MaxRows, readsToEnd: true}
	var effect engine.Effect
	err = c.withSession(ctx, engine.ReadWrite, c.statementTime(), func(session engine.Session) (err error) {
		effect, err = session.Execute(statement, rows)
		return err
	})
	if err != nil {
		return sdk.Result{}, err
	}
	result := executeResult{RowsAffected: effect.RowsAffected}
	if effect.InsertID.Kind != engine.Null {
		result.InsertID = appendJSON(nil, effect.InsertID)
	}
	if len(rows.columns) > 0 {
		result.Returned = rows.result()
		// MariaDB counts no rows for a statement that returns them.
		result.RowsAffected = max(result.RowsAffected, rows.received)
	}
	return sdk.JSON(result)
}
