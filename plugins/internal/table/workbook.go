package table

import (
	"archive/zip"
	"bufio"
	"compress/flate"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"
)

// These are Excel's own limits.
const (
	maxRows       = 1 << 20
	maxColumns    = 1 << 14
	maxCellLength = 1<<15 - 1
	// maxDigits is how many digits Excel keeps of a number.
	maxDigits = 15
)

// sampledRows is how many rows decide the widths of the columns, which the file states before any row.
const sampledRows = 100

// workbook is an .xlsx file with one sheet, whose first row is bold and stays in view.
type workbook struct {
	archive *zip.Writer
	// sheet is nil while rows gather in sample.
	sheet  *bufio.Writer
	sample [][]Cell
	rows   int
	line   []byte
}

func newWorkbook(out io.Writer) fileWriter {
	archive := zip.NewWriter(out)
	// Compressing is most of the work, so it takes the quickest level.
	archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.BestSpeed) })
	return &workbook{archive: archive}
}

func (w *workbook) Row(cells []Cell) error {
	if w.sheet != nil {
		return w.write(cells)
	}
	w.sample = append(w.sample, slices.Clone(cells))
	if len(w.sample) < sampledRows {
		return nil
	}
	return w.begin()
}

// begin writes all that comes before the rows, and then the sample.
func (w *workbook) begin() error {
	for _, part := range fixedParts {
		file, err := w.archive.Create(part.name)
		if err != nil {
			return err
		}
		if _, err := io.WriteString(file, declaration+part.content); err != nil {
			return err
		}
	}
	file, err := w.archive.Create(sheetPart)
	if err != nil {
		return err
	}
	w.sheet = bufio.NewWriterSize(file, 64<<10)
	if _, err := w.sheet.WriteString(declaration + sheetStart + columnWidths(w.sample) + "<sheetData>"); err != nil {
		return err
	}
	for _, cells := range w.sample {
		if err := w.write(cells); err != nil {
			return err
		}
	}
	w.sample = nil
	return nil
}

func columnWidths(rows [][]Cell) string {
	const narrowest, widest, margin = 8, 60, 2
	var widths []int
	for _, cells := range rows {
		for i, cell := range cells {
			if i == len(widths) {
				widths = append(widths, narrowest)
			}
			widths[i] = min(max(widths[i], utf8.RuneCountInString(cell.Text)), widest)
		}
	}
	if len(widths) == 0 {
		return ""
	}
	var columns strings.Builder
	for i, width := range widths {
		fmt.Fprintf(&columns, `<col min="%d" max="%[1]d" width="%d" customWidth="1"/>`, i+1, width+margin)
	}
	return "<cols>" + columns.String() + "</cols>"
}

func (w *workbook) write(cells []Cell) error {
	w.rows++
	if w.rows > maxRows || len(cells) > maxColumns {
		return errors.New("an .xlsx file holds at most 1,048,576 rows and 16,384 columns; write a .csv instead")
	}
	number := strconv.Itoa(w.rows)
	line := w.line[:0]
	line = append(line, `<row r="`+number+`">`...)
	for i, cell := range cells {
		if cell.Kind == Empty {
			continue
		}
		if len(cell.Text) > maxCellLength && len(utf16.Encode([]rune(cell.Text))) > maxCellLength {
			return fmt.Errorf("cell %s%s has over 32,767 characters, which an .xlsx file cannot hold; write a .csv instead", ColumnName(i), number)
		}
		line = append(line, `<c r="`+ColumnName(i)+number+`"`...)
		if w.rows == 1 {
			line = append(line, boldStyle...)
		}
		line = appendValue(line, cell)
	}
	line = append(line, "</row>"...)
	w.line = line
	_, err := w.sheet.Write(w.line)
	return err
}

// appendValue completes a cell. A number or time that Excel would alter becomes text.
func appendValue(line []byte, cell Cell) []byte {
	switch {
	case cell.Kind == Boolean && cell.Text == "true":
		return append(line, ` t="b"><v>1</v></c>`...)
	case cell.Kind == Boolean && cell.Text == "false":
		return append(line, ` t="b"><v>0</v></c>`...)
	case cell.isNumber() && fitsExcel(cell.Text):
		return append(line, "><v>"+cell.Text+"</v></c>"...)
	case cell.Kind == Time:
		if style, days, ok := excelTime(cell.Text); ok {
			return append(line, style+"><v>"+strconv.FormatFloat(days, 'f', -1, 64)+"</v></c>"...)
		}
	}
	line = append(line, ` t="inlineStr"><is><t xml:space="preserve">`...)
	return append(appendText(line, cell.Text), "</t></is></c>"...)
}

// excelTime returns a time as Excel counts it. Excel has no zones, hides parts of a second, and miscounts the days before March 1900.
func excelTime(text string) (style string, days float64, ok bool) {
	const secondsInDay, daysBefore1970 = 24 * 60 * 60, 25569
	style, layout := timeStyle, "2006-01-02T15:04:05"
	if len(text) == len(time.DateOnly) {
		style, layout = dateStyle, time.DateOnly
	}
	t, err := time.Parse(layout, text)
	if err != nil || t.Nanosecond() != 0 || text < "1900-03" {
		return "", 0, false
	}
	return style, float64(t.Unix()+daysBefore1970*secondsInDay) / secondsInDay, true
}

func fitsExcel(number string) bool {
	mantissa, _, _ := strings.Cut(strings.ToLower(number), "e")
	digits := strings.Trim(strings.Replace(mantissa, ".", "", 1), "-0")
	value, err := strconv.ParseFloat(number, 64)
	return err == nil && len(digits) <= maxDigits && (value != 0 || digits == "")
}

// appendText escapes text for XML. A character that XML cannot hold takes the workbook's own escape, _xHHHH_.
func appendText(line []byte, text string) []byte {
	for i, c := range text {
		switch {
		case c == '&':
			line = append(line, "&amp;"...)
		case c == '<':
			line = append(line, "&lt;"...)
		case c == '>':
			line = append(line, "&gt;"...)
		case c < ' ' && c != '\t' && c != '\n', c == 0xFFFE, c == 0xFFFF, c == '_' && IsEscape(text[i:]):
			line = fmt.Appendf(line, "_x%04X_", c)
		default:
			line = utf8.AppendRune(line, c)
		}
	}
	return line
}

// IsEscape reports whether a text starts with what a workbook takes for an escaped character, such as _x000D_.
func IsEscape(text string) bool {
	const length = len("_x0000_")
	if len(text) < length || !strings.HasPrefix(text, "_x") || text[length-1] != '_' {
		return false
	}
	return strings.Trim(text[2:length-1], "0123456789abcdefABCDEF") == ""
}

// ColumnName returns the letters of a column, counted from 0.
func ColumnName(column int) string {
	const letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	last := letters[column%26:][:1]
	if column < 26 {
		return last
	}
	return ColumnName(column/26-1) + last
}

func (w *workbook) Close() error {
	if w.sheet == nil {
		if err := w.begin(); err != nil {
			return err
		}
	}
	if _, err := w.sheet.WriteString("</sheetData></worksheet>"); err != nil {
		return err
	}
	if err := w.sheet.Flush(); err != nil {
		return err
	}
	return w.archive.Close()
}
