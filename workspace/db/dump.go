package db

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Dump is what a Snapshot wrote, ready to become a database of either kind.
type Dump struct {
	version int64
	schemas []tableSchema
	tables  map[string]Table
	open    func(table string) (io.ReadCloser, error)
}

// ReadDump checks that this release knows every table and column, so that no other name reaches a query.
func ReadDump(ctx context.Context, version int64, tables []Table, open func(table string) (io.ReadCloser, error)) (*Dump, error) {
	if err := checkSchema("backup", version); err != nil {
		return nil, err
	}
	schemas, err := tablesAt(ctx, version)
	if err != nil {
		return nil, err
	}
	d := &Dump{version: version, schemas: schemas, tables: map[string]Table{}, open: open}
	for _, table := range tables {
		schema, known := d.schemaOf(table.Name)
		if !known {
			return nil, fmt.Errorf("the backup has a table %.80q, which Patchbay does not", table.Name)
		}
		if _, err := schema.cells(table.Columns); err != nil {
			return nil, err
		}
		d.tables[table.Name] = table
	}
	return d, nil
}

func (d *Dump) schemaOf(name string) (tableSchema, bool) {
	i := slices.IndexFunc(d.schemas, func(t tableSchema) bool { return t.name == name })
	if i < 0 {
		return tableSchema{}, false
	}
	return d.schemas[i], true
}

// Columns returns the names of a table's columns, in the order of its rows' values.
func (d *Dump) Columns(table string) []string { return d.tables[table].Columns }

// Rows yields the values of each row of a table, which are the caller's to keep, until told false.
func (d *Dump) Rows(table string, yield func(values ...any) bool) error {
	content, err := d.open(table)
	if err != nil {
		return err
	}
	defer content.Close()
	schema, _ := d.schemaOf(table)
	lines := jsontext.NewDecoder(content)
	for {
		var row []jsontext.Value
		err := json.UnmarshalDecode(lines, &row)
		if err == io.EOF { //nolint:errorlint // Only io.EOF itself is the end.
			return nil
		}
		if err != nil {
			return err
		}
		cells, _ := schema.cells(d.Columns(table)) // ReadDump has checked them.
		values, err := decodeRow(row, cells)
		if err != nil {
			return err
		}
		if !yield(values...) {
			return nil
		}
	}
}

func decodeRow(row []jsontext.Value, cells []any) ([]any, error) {
	if len(row) != len(cells) {
		return nil, fmt.Errorf("a row has %d values for %d columns", len(row), len(cells))
	}
	values := make([]any, len(row))
	for i, cell := range cells {
		if err := json.Unmarshal(row[i], cell); err != nil {
			return nil, err
		}
		value, err := driver.DefaultParameterConverter.ConvertValue(cell)
		if err != nil {
			return nil, err
		}
		values[i] = value
	}
	return values, nil
}

// insert puts all the rows into empty tables.
func (d *Dump) insert(t Tx) error {
	for _, schema := range d.schemas {
		table, dumped := d.tables[schema.name]
		if !dumped {
			continue
		}
		query := Insert(strconv.Quote(table.Name), table.columnList())
		var readErr error
		insertErr := t.Each(query, func(insert func(...any) bool) { readErr = d.Rows(table.Name, insert) })
		if err := errors.Join(insertErr, readErr); err != nil {
			return fmt.Errorf("restore table %s: %w", table.Name, err)
		}
	}
	return nil
}
