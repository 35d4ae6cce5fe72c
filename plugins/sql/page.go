package sql

import (
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/patchbay-mcp/patchbay/plugins/internal/reply"
	"github.com/patchbay-mcp/patchbay/plugins/sql/engine"
)

// errFull is how a receiver stops a query of which it has enough.
var errFull = errors.New("the page is full")

func unlessFull(err error) error {
	if errors.Is(err, errFull) {
		return nil
	}
	return err
}

// page receives as many rows as fit in a result.
type page struct {
	skip, limit int
	// readsToEnd has it drop the other rows, and not stop the statement.
	readsToEnd bool

	columns  []engine.Column
	rows     []jsontext.Value
	size     int
	received int64
	hasMore  bool
	isCut    bool
}

func (p *page) Columns(columns []engine.Column) error {
	p.columns = columns
	return nil
}

func (p *page) Row(values []engine.Value) error {
	p.received++
	if p.received <= int64(p.skip) {
		return nil
	}
	if !p.hasMore && p.add(values) {
		return nil
	}
	p.hasMore = true
	if p.readsToEnd {
		return nil
	}
	return errFull
}

// add reports whether the row fitted. The first always does, if need be with its long values cut.
func (p *page) add(values []engine.Value) bool {
	if len(p.rows) == p.limit {
		return false
	}
	row, isCut := encodeRow(values, reply.MaxText)
	if isCut || p.size+len(row) > reply.MaxText {
		if len(p.rows) > 0 {
			return false
		}
		for most := reply.MaxText / 2; len(row) > reply.MaxText && most > 0; most /= 2 {
			row, isCut = encodeRow(values, most)
		}
		p.isCut = isCut
	}
	p.rows = append(p.rows, row)
	p.size += len(row)
	return true
}

// rowsResult has each row as a list, so that two columns can have one name.
type rowsResult struct {
	Columns    []engine.Column  `json:"columns"`
	Rows       []jsontext.Value `json:"rows"`
	Truncated  bool             `json:"truncated,omitzero"`
	NextCursor string           `json:"next_cursor,omitzero"`
	Note       string           `json:"note,omitzero"`
	Warnings   []string         `json:"warnings,omitzero"`
}

func (p *page) result() *rowsResult {
	result := &rowsResult{Columns: p.columns, Rows: p.rows, Truncated: p.hasMore}
	if p.isCut {
		result.addNote(fmt.Sprintf("The row is over %d KiB, so its long values show their start and their full size in bytes.", reply.MaxText>>10))
	}
	return result
}

func (r *rowsResult) addNote(note string) { r.Note = strings.TrimSpace(r.Note + " " + note) }
