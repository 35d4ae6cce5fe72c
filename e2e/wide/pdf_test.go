package wide

import (
	"fmt"
	"strings"

	"codeberg.org/go-pdf/fpdf"
	"github.com/stretchr/testify/require"
)

// storePDF stores a file whose pages each have a table with a number of rows.
func (s *site) storePDF(name string, pages, rows int) {
	file := fpdf.NewCustom(&fpdf.InitType{UnitStr: "pt", Size: fpdf.SizeType{Wd: 600, Ht: float64(14*rows + 200)}})
	file.SetFont("Helvetica", "", 10)
	for page := range pages {
		file.AddPage()
		for row := range rows {
			file.CellFormat(200, 14, fmt.Sprintf("Item %d.%d", page+1, row+1), "1", 0, "", false, 0, "")
			file.CellFormat(80, 14, fmt.Sprint(row*125), "1", 1, "R", false, 0, "")
		}
	}
	var content strings.Builder
	require.NoError(s.b, file.Output(&content))
	s.Run("file", "upload", s.file(name, content.String()))
}

var pdfRows = []row{
	{"`read_file`: a whole PDF", 5, "pages", func(s *site, n int) func() {
		s.storePDF("whole.pdf", n, 20)
		return s.expect(fmt.Sprintf("Item %d.20", n), s.mcp().call("files__read_file", `{"name":"whole.pdf"}`))
	}},
	{"`read_file`: a PDF's last page", 100, "pages", func(s *site, n int) func() {
		s.storePDF("long.pdf", n, 20)
		return s.expect(fmt.Sprintf("Item %d.20", n), s.mcp().call("files__read_file", fmt.Sprintf(`{"name":"long.pdf","pages":"%d"}`, n)))
	}},
	{"`read_file`: a table in a PDF", 90, "rows", func(s *site, n int) func() {
		s.storePDF("table.pdf", 1, n)
		return s.expect(fmt.Sprintf("| Item 1.%d |", n), s.mcp().call("files__read_file", `{"name":"table.pdf"}`))
	}},
}
