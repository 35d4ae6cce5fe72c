package format

import (
	"io"
	"strings"
)

// These stand in a cell that is merged with the one above it or to its left. Repeating the value would count a number twice.
const (
	MergedAbove = "(merged ↑)"
	MergedLeft  = "(merged ←)"
)

// Table writes a Markdown table one row at a time. The first row is the header.
// Put an empty line before and after a table.
type Table struct {
	out     io.Writer
	columns int
	begun   bool
	line    []byte
}

// NewTable starts a table whose rows are padded to a number of columns.
func NewTable(out io.Writer, columns int) *Table {
	return &Table{out: out, columns: max(columns, 1)}
}

// Row writes one row. Bars and line breaks in a cell are escaped; any other
// Markdown in it is kept. Cells beyond the table's columns are written too.
func (t *Table) Row(cells []string) error {
	columns := max(t.columns, len(cells))
	t.line = append(t.line[:0], '|')
	for i := range columns {
		t.line = append(t.line, ' ')
		if i < len(cells) {
			t.line = appendCell(t.line, cells[i])
		}
		t.line = append(t.line, " |"...)
	}
	t.line = append(t.line, '\n')
	if !t.begun {
		t.begun = true
		t.line = append(t.line, "|"+strings.Repeat(" --- |", columns)+"\n"...)
	}
	_, err := t.out.Write(t.line)
	return err
}

func appendCell(line []byte, cell string) []byte {
	cell = strings.Trim(cell, "\r\n")
	for i := range len(cell) {
		switch c := cell[i]; {
		case c == '|':
			line = append(line, `\|`...)
		case c == '\r' && cell[i+1] == '\n':
		case c == '\r', c == '\n':
			line = append(line, "<br>"...)
		default:
			line = append(line, c)
		}
	}
	return line
}

// WriteTable writes a whole table, as wide as its longest row.
func WriteTable(out io.Writer, rows [][]string) error {
	columns := 0
	for _, row := range rows {
		columns = max(columns, len(row))
	}
	table := NewTable(out, columns)
	for _, row := range rows {
		if err := table.Row(row); err != nil {
			return err
		}
	}
	return nil
}
