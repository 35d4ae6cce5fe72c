package sql

import (
	"context"
	"encoding/hex"
	"fmt"
	"iter"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
	"github.com/patchbay-mcp/patchbay/plugins/internal/table"
	"github.com/patchbay-mcp/patchbay/plugins/sql/engine"
)

// rowsPerReport is how often an export reports its progress.
const rowsPerReport = 100_000

type exportInput struct {
	statementInput
	Name      string `json:"name" doc:"The file to write, ending in .csv, .tsv or .xlsx."`
	Overwrite bool   `json:"overwrite,omitzero" doc:"Replace a file of that name."`
}

type exportResult struct {
	Name     string   `json:"name"`
	Rows     int      `json:"rows"`
	Bytes    int64    `json:"bytes"`
	Columns  []string `json:"columns"`
	Warnings []string `json:"warnings,omitzero"`
}

func (c *connector) export(ctx context.Context, in exportInput) (sdk.Result, error) {
	statement, err := in.statement()
	if err != nil {
		return sdk.Result{}, err
	}
	if err := table.CheckName(in.Name); err != nil {
		return sdk.Result{}, err
	}
	var result exportResult
	err = c.withSession(ctx, engine.ReadOnly, timeLimit{c.ExportTimeoutSeconds, "export_timeout_seconds"}, func(session engine.Session) error {
		rows := startStream(session, statement)
		defer rows.stop()
		if rows.err != nil {
			return rows.err
		}
		file, err := table.Store(ctx, in.Name, in.Overwrite, rows.columns, func(to table.Writer) (err error) {
			result.Rows, err = c.copyRows(ctx, rows, to)
			return err
		})
		result.Name = file.Name
		result.Bytes = file.Size
		result.Columns = rows.columns
		result.Warnings = rows.warnings
		return err
	})
	if err != nil {
		return sdk.Result{}, err
	}
	return sdk.JSON(result)
}

func (c *connector) copyRows(ctx context.Context, rows *stream, to table.Writer) (count int, err error) {
	cells := make([]table.Cell, len(rows.columns))
	for {
		row, more := rows.next()
		if !more {
			return count, rows.err
		}
		count++
		if count > c.MaxExportRows {
			return 0, fmt.Errorf("the result has over %d rows, so nothing was saved. Export it in parts, or ask an owner to raise the setting max_export_rows", c.MaxExportRows)
		}
		for i, value := range row {
			cells[i] = cellOf(value)
		}
		if err := to.Row(cells); err != nil {
			return 0, err
		}
		if count%rowsPerReport == 0 {
			sdk.Progress(ctx, float64(count), 0, "rows")
		}
	}
}

func cellOf(value engine.Value) table.Cell {
	switch value.Kind {
	case engine.Null:
		return table.Cell{}
	case engine.Integer, engine.Decimal, engine.Float:
		return table.Cell{Kind: table.Number, Text: value.Text}
	case engine.Boolean:
		return table.Cell{Kind: table.Boolean, Text: value.Text}
	case engine.Time:
		return table.Cell{Kind: table.Time, Text: value.Text}
	case engine.Binary:
		return table.Cell{Kind: table.Text, Text: `\x` + hex.EncodeToString([]byte(value.Text))}
	}
	return table.Cell{Kind: table.Text, Text: value.Text}
}

// stream gives a query's rows on demand, since a file is begun only once the columns are known.
type stream struct {
	columns []string
	next    func() (row []engine.Value, more bool)
	stop    func()
	// err and warnings are set when the query has ended.
	err      error
	warnings []string

	yield func([]engine.Value) bool
}

// startStream returns when the query has its columns, or has failed.
func startStream(session engine.Session, statement engine.Statement) *stream {
	s := new(stream)
	s.next, s.stop = iter.Pull(func(yield func([]engine.Value) bool) {
		s.yield = yield
		s.err = session.Query(statement, s)
		if s.err == nil {
			s.warnings, s.err = session.Warnings()
		}
	})
	s.next()
	return s
}

func (s *stream) Columns(columns []engine.Column) error {
	s.columns = kit.Each(columns, func(c engine.Column) string { return c.Name })
	return s.Row(nil)
}

func (s *stream) Row(values []engine.Value) error {
	if !s.yield(values) {
		return errFull
	}
	return nil
}
