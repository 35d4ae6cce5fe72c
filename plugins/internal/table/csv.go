package table

import (
	"encoding/csv"
	"io"
	"strings"
)

// csvFile is a table in UTF-8, with quotes as RFC 4180 has them.
type csvFile struct {
	file   io.Writer
	out    *csv.Writer
	record []string
}

func newCSV(out io.Writer, separator rune) fileWriter {
	w := csv.NewWriter(out)
	w.Comma = separator
	return &csvFile{file: out, out: w}
}

func (f *csvFile) Row(cells []Cell) error {
	f.record = f.record[:0]
	for _, cell := range cells {
		text := cell.Text
		if looksLikeFormula(text) && !cell.isNumber() {
			text = "'" + text
		}
		f.record = append(f.record, text)
	}
	if len(f.record) == 1 && f.record[0] == "" {
		return f.writeEmptyCell()
	}
	return f.out.Write(f.record)
}

// writeEmptyCell writes a row of one empty cell. The library would write an empty line, which readers skip.
func (f *csvFile) writeEmptyCell() error {
	f.out.Flush()
	if err := f.out.Error(); err != nil {
		return err
	}
	_, err := io.WriteString(f.file, `""`+"\n")
	return err
}

// looksLikeFormula reports whether a spreadsheet would run a text. CSV has no way but an apostrophe to say that it is text.
func looksLikeFormula(text string) bool {
	text = strings.TrimLeft(text, " \t\r\n")
	return text != "" && strings.IndexByte("=+-@", text[0]) >= 0
}

func (f *csvFile) Close() error {
	f.out.Flush()
	return f.out.Error()
}
