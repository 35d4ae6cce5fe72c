package pdf_test

import (
	"bytes"
	"io"
	"testing"

	"github.com/patchbay-mcp/patchbay/plugins/internal/document/format"
	"github.com/patchbay-mcp/patchbay/plugins/internal/document/pdf"
)

// convert goes around package document, which would hide a panic.
func convert(t *testing.T, content []byte) {
	size := int64(len(content))
	opened, err := pdf.Format().Open(format.File{
		Head:   content[:min(size, format.HeadSize)],
		Data:   io.NewSectionReader(bytes.NewReader(content), 0, size),
		Budget: format.NewBudget(t.Context(), size),
	})
	if err != nil {
		return
	}
	for page := range min(opened.Parts, 3) {
		_ = opened.Write(page, io.Discard)
	}
	opened.Notes()
}

func FuzzFile(f *testing.F) {
	for _, name := range []string{"form", "packed", "open-rc4-40", "open-aes-128", "open-aes-256-r5"} {
		f.Add(sample(f, name))
	}
	f.Add(onePage("", stream("/Filter[/AHx/RL]/DecodeParms[null<</Predictor 12/Columns 2>>]", "05 04 28 61 03 29 27>")))
	f.Fuzz(convert)
}

func FuzzPage(f *testing.F) {
	const font = "<</Subtype/Type0/Encoding 6 0 R/ToUnicode 6 0 R/DescendantFonts[<</W[1[500]2 9 600]>>]>>"
	const characterMap = "begincodespacerange<00><ff>endcodespacerange beginbfrange<20><7e><05d0><01><02>[<0301><>]endbfrange"
	table := at(55, 700, "a 1") + at(155, 700, "$") + at(255, 700, "2") + at(55, 688, "c-") + at(155, 688, "$") + at(255, 688, "4") + at(55, 676, "wide 1 2")
	f.Add(table, font, characterMap)
	f.Add("50 635 300 80 re 150 635 m 150 715 l 50 695 m 350 695 l S "+table, font, characterMap)
	f.Add("q 0 1 -1 0 700 0 cm BT/X 9 Tf 50 90 Td/S<</ActualText(a)>>BDC[(ab)-300(1)]TJ EMC 9 TL(c\001d)' ET Q", font, characterMap)
	f.Add("BT/X 9 Tf 50 90 Td(a`b)Tj/M 9 Tf 9 TL(x  y)'(z)'", "<</Subtype/Type3/FontMatrix[1]/FirstChar 96/Widths[9 9]/Encoding<</Differences[97/u1F600]>>>>", "")
	f.Fuzz(func(t *testing.T, content, font, characterMap string) {
		convert(t, drawing(content, font, stream("", characterMap)))
	})
}
