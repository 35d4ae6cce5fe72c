// Package documenttest makes documents for the tests of connectors.
package documenttest

import (
	"strings"

	"codeberg.org/go-pdf/fpdf"
)

// PDF returns a file with a page for each text.
func PDF(pages ...string) string {
	document := fpdf.New("P", "pt", "A4", "")
	document.SetFont("Helvetica", "", 10)
	for _, text := range pages {
		document.AddPage()
		document.MultiCell(0, 12, text, "", "L", false)
	}
	var file strings.Builder
	if err := document.Output(&file); err != nil {
		panic(err)
	}
	return file.String()
}
