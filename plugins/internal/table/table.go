// Package table writes rows as an Excel workbook or as CSV, one at a time, so
// that a table of any length takes little memory. Text stays text in both.
package table

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
)

// Kind is what a cell holds.
type Kind int

// The zero kind is an empty cell, which also stands for NULL.
const (
	Empty Kind = iota
	Text
	// Number is written in decimal digits, with all of them.
	Number
	// Boolean is "true" or "false".
	Boolean
	// Time is a date, or a date and time, as in RFC 3339. It may lack an offset.
	Time
)

// Cell is one value of a row.
type Cell struct {
	Kind Kind
	Text string
}

// FromJSON returns the cell for a JSON value. An array or object becomes its text.
func FromJSON(value jsontext.Value) Cell {
	switch value.Kind() {
	case 0, 'n':
		return Cell{}
	case '0':
		return Cell{Number, kit.Plain(value)}
	case 't', 'f':
		return Cell{Boolean, kit.Plain(value)}
	default:
		return Cell{Text, kit.Plain(value)}
	}
}

// isNumber reports whether a cell is a number that a spreadsheet reads as one. NaN and Infinity are not.
func (c Cell) isNumber() bool {
	value := jsontext.Value(c.Text)
	return c.Kind == Number && value.Kind() == '0' && value.IsValid()
}

// Writer takes a table's rows. It does not keep the slice that it is given.
type Writer interface {
	Row(cells []Cell) error
}

type fileWriter interface {
	Writer
	Close() error
}

// CheckName refuses a file's name that does not say which format to write.
func CheckName(name string) error {
	_, err := writerFor(name)
	return err
}

func writerFor(name string) (func(io.Writer) fileWriter, error) {
	switch strings.ToLower(path.Ext(name)) {
	case ".xlsx":
		return newWorkbook, nil
	case ".csv":
		return func(out io.Writer) fileWriter { return newCSV(out, ',') }, nil
	case ".tsv":
		return func(out io.Writer) fileWriter { return newCSV(out, '\t') }, nil
	}
	return nil, fmt.Errorf("the name %q must end in .xlsx, .csv or .tsv", name)
}

// Write writes a table in the format that a file's name says. fill supplies the rows below the columns' names.
func Write(out io.Writer, name string, columns []string, fill func(Writer) error) error {
	open, err := writerFor(name)
	if err != nil {
		return err
	}
	w := open(out)
	if err := w.Row(kit.Each(columns, func(name string) Cell { return Cell{Text, name} })); err != nil {
		return err
	}
	if err := fill(w); err != nil {
		return err
	}
	return w.Close()
}

var errNotStored = errors.New("the file is not being stored")

// Store streams a table into the workspace's files. Nothing is stored if fill fails. It has returned when Store does.
func Store(ctx context.Context, name string, overwrite bool, columns []string, fill func(Writer) error) (sdk.File, error) {
	if err := CheckName(name); err != nil {
		return sdk.File{}, err
	}
	content, out := io.Pipe()
	written := make(chan error)
	go func() {
		err := Write(out, name, columns, fill)
		_ = out.CloseWithError(err) // It always returns nil.
		written <- err
	}()
	file, storeErr := sdk.StoreFile(ctx, name, content, overwrite)
	_ = content.CloseWithError(errNotStored)
	if err := <-written; err != nil && !errors.Is(err, errNotStored) {
		return sdk.File{}, err
	}
	return file, storeErr
}
