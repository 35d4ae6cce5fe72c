package table

import (
	"bufio"
	"io"
	"strings"
)

// csvFile is a table in UTF-8, with quotes as RFC 4180 has them. Package csv cannot
// quote an empty text, which is how databases tell it from NULL.
type csvFile struct {
	out       *bufio.Writer
	separator byte
	// special has the characters that call for quotes.
	special string
}

func newCSV(out io.Writer, separator byte) fileWriter {
	return &csvFile{out: bufio.NewWriterSize(out, 64<<10), separator: separator, special: string(separator) + "\"\r\n"}
}

func (f *csvFile) Row(cells []Cell) error {
	line := f.out.AvailableBuffer()
	for i, cell := range cells {
		if i > 0 {
			line = append(line, f.separator)
		}
		line = f.appendCell(line, cell)
	}
	// Readers skip an empty line.
	if len(line) == 0 {
		line = append(line, `""`...)
	}
	_, err := f.out.Write(append(line, '\n'))
	return err
}

func (f *csvFile) appendCell(line []byte, cell Cell) []byte {
	if cell.Kind == Empty {
		return line
	}
	text := cell.Text
	if looksLikeFormula(text) && !cell.isNumber() {
		text = "'" + text
	}
	// Some readers drop a space before a field, and PostgreSQL takes \. for the end of the data.
	if text != "" && text[0] > ' ' && text != `\.` && !strings.ContainsAny(text, f.special) {
		return append(line, text...)
	}
	return append(line, `"`+strings.ReplaceAll(text, `"`, `""`)+`"`...)
}

// looksLikeFormula reports whether a spreadsheet would run a text. CSV has no way but an apostrophe to say that it is text.
func looksLikeFormula(text string) bool {
	text = strings.TrimLeft(text, " \t\r\n")
	return text != "" && strings.IndexByte("=+-@", text[0]) >= 0
}

func (f *csvFile) Close() error { return f.out.Flush() }
