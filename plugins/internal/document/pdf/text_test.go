package pdf_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWords(t *testing.T) {
	for name, c := range map[string]struct{ operators, want string }{
		"kerning and a gap":        {"[(W)80(ord)-250(gap)]TJ", "Word gap"},
		"escapes":                  {`(a\(b\)\\ \101\` + "\n" + `B (c))Tj`, `a(b)\ AB (c)`},
		"hexadecimal":              {"<48 69 2>Tj", "Hi"},
		"spaced-out letters":       {"2.5 Tc(TITLE TEXT)Tj", "TITLE TEXT"},
		"letter spacing as a gap":  {"(on)Tj 3 Tc(et)Tj 0 Tc[300(wo)]TJ", "one two"},
		"a space without room":     {"[(wo )278(rd)]TJ", "word"},
		"drawn backwards":          {"11.12 0 Td(cd)Tj -11.12 0 Td(ab)Tj", "abcd"},
		"drawn twice":              {"(bold)Tj 0.6 0 Td(bold)Tj", "bold"},
		"drawn again in pieces":    {"(12.5)Tj 5.56 0 Td(2.5)Tj", "12.5"},
		"an accent of its own":     {`[(caf\264)440(e)]TJ`, "café"},
		"a footnote on a number":   {"(750)Tj/F 6 Tf 4 Ts(1)Tj", "750 1"},
		"a divided word":           {"12 TL(a docu-)Tj(ment here)'", "a document\nhere"},
		"a divided address":        {"12 TL(a.example/new-)Tj(page)'", "a.example/new-page"},
		"a stated text":            {"/Span<</ActualText(Acme)>>BDC(#)Tj EMC", "Acme"},
		"text off the page":        {"(seen)Tj 900 0 Td(unseen)Tj", "seen"},
		"turned text":              {"0 1 -1 0 300 300 Tm(up the page)Tj 0 -12 Td(next)Tj", "up the page\nnext"},
		"a watermark":              {"(the body text)Tj .7 .7 -.7 .7 60 690 Tm(DRAFT)Tj", "the body text\n\nDRAFT"},
		"a bullet":                 {`(\225 milk)Tj`, "- milk"},
		"a sign that is no markup": {"(# of items)Tj", `\# of items`},
		"an inline picture":        {"BI/W 1 ID (EI \xff\xfe EI (after)Tj", "after"},
		"a picture in ASCII85":     {"BI/F/A85 ID aEI\n(bcdefghijklm~>EI (after)Tj", "after"},
		"code":                     {"/M 10 Tf 12 TL(if a:)Tj(    b  =  1)'", "```\nif a:\n    b  =  1\n```"},
	} {
		assert.Equal(t, c.want, mustRead(t, drawing("BT/F 10 Tf 50 700 Td "+c.operators+" ET")).Markdown, name)
	}
}

func TestFonts(t *testing.T) {
	const composite = "<</Subtype/Type0/DescendantFonts[<</CIDSystemInfo<</Ordering(%s)>>>>]/Encoding %s>>"
	for name, c := range map[string]struct{ font, stream, shown, want string }{
		"names of glyphs": {"<</Encoding<</Differences[1/f_f_i/fl/uni0416/Euro/one.alt]>>>>", "", "<0102030405>", "ffiflЖ€1"},
		"Mac Roman":       {"<</Encoding/MacRomanEncoding>>", "", "<8e>", "é"},
		"Symbol":          {"<</Subtype/Type1/BaseFont/Symbol>>", "", "(abg)", "αβγ"},
		"a built-in encoding": {
			"<</FontDescriptor<</FontFile 6 0 R>>>>", "/Encoding 256 array dup 65 /Omegagreek put readonly def eexec", "(A)", "Ω",
		},
		"ToUnicode": {
			fmt.Sprintf(composite, "Identity", "/Identity-H/ToUnicode 6 0 R"),
			"1 beginbfchar<0001><D83DDE00>endbfchar 2 beginbfrange<0002><0003><0061><0004><0005>[<FB01><00660074>]endbfrange",
			"<00010002000300040005>", "😀abfift",
		},
		"Adobe's Japanese glyphs": {fmt.Sprintf(composite, "Japan1", "/Identity-H"), "", "<034b04650022>", "あ亜A"},
		"vertical writing":        {fmt.Sprintf(composite, "Japan1", "/Identity-V"), "", "<034b>Tj<0465>", "あ亜"},
		"Shift JIS":               {fmt.Sprintf(composite, "Japan1", "/90ms-RKSJ-H"), "", "<4182a0>", "Aあ"},
		"UCS-2":                   {fmt.Sprintf(composite, "GB1", "/UniGB-UCS2-H"), "", "<4e2d6587>", "中文"},
		"codes of two sizes": {
			fmt.Sprintf(composite, "Japan1", "6 0 R"),
			"2 begincodespacerange<00><7f><8000><ffff>endcodespacerange 2 begincidrange<01><02>34<8000><8001>843 endcidrange",
			"<02800001>", "BあA",
		},
	} {
		file := drawing("BT/X 10 Tf 50 700 Td "+c.shown+"Tj ET", c.font, stream("", c.stream))
		assert.Equal(t, c.want, mustRead(t, file).Markdown, name)
	}

	unknown := mustRead(t, drawing("BT/X 10 Tf 50 700 Td<00010002>Tj ET", fmt.Sprintf(composite, "Identity", "/Identity-H")))
	assert.Equal(t, "\ufffd\ufffd", unknown.Markdown)
	assert.Contains(t, unknown.Notes[0], "A font on page 1 does not say which letters")
}

func TestHeadings(t *testing.T) {
	content := "BT/F 20 Tf 50 750 Td(Title)Tj/F 14 Tf 0 -30 Td(Part)Tj/B 10 Tf 0 -25 Td(Topic)Tj ET " +
		at(50, 670, "The first line of the body") + at(50, 658, "and the second.") + at(50, 634, "Another paragraph.")
	assert.Equal(t, "# Title\n\n## Part\n\n### Topic\n\nThe first line of the body\nand the second.\n\nAnother paragraph.", mustRead(t, drawing(content)).Markdown)
}

func TestColumns(t *testing.T) {
	var left, right, inTurn, across []string
	for i := range 8 {
		left = append(left, fmt.Sprintf("this is line %d of the column on one side", i))
		right = append(right, fmt.Sprintf("that is line %d of the column beside it too", i))
		across = append(across, at(50, 700-12*i, left[i]), at(300, 700-12*i, right[i]))
		inTurn = append(inTurn, at(50, 700-12*i, left[i]))
	}
	for i, text := range right {
		inTurn = append(inTurn, at(300, 700-12*i, text))
	}
	const title = "A line that is long enough to run across the gutter between the two columns."
	want := title + "\n\n" + strings.Join(left, "\n") + "\n\n" + strings.Join(right, "\n") + "\n\n7"
	for _, order := range [][]string{inTurn, across} {
		assert.Equal(t, want, mustRead(t, drawing(at(50, 60, "7")+strings.Join(order, "")+at(50, 730, title))).Markdown)
	}
}

func TestTables(t *testing.T) {
	rows := [][]string{{"Item", "Debit", "Credit"}, {"Rent", "900.00", ""}, {"Refund", "", "12.50"}, {"Fee", "3.00", "1.00"}}
	const want = "| Item | Debit | Credit |\n| --- | --- | --- |\n| Rent | 900.00 |  |\n| Refund |  | 12.50 |\n| Fee | 3.00 | 1.00 |"
	var byRow, byColumn string
	for i := range 12 {
		byRow += at(55+100*(i%3), 700-20*(i/3), rows[i/3][i%3])
		byColumn += at(55+100*(i/4), 700-20*(i%4), rows[i%4][i/4])
	}
	const frame = "50 635 300 80 re 150 635 m 150 715 l 250 635 m 250 715 l 50 695 m 350 695 l S "
	for name, content := range map[string]string{
		"no rules":               byRow,
		"drawn column by column": byColumn,
		"no rules between rows":  frame + byRow,
		"all rules":              frame + "50 675 300 .5 re 50 655 300 .5 re f " + byColumn,
		"on a turned page":       "0 1 -1 0 750 0 cm " + frame + byRow,
	} {
		assert.Equal(t, want, mustRead(t, drawing(content)).Markdown, name)
	}

	wrapped := frame + "BT/F 10 Tf 0 1 -1 0 100 698 Tm(No)Tj ET " + at(155, 700, "Note") + at(55, 680, "1") + at(155, 680, "on two") + at(155, 668, "lines")
	assert.Equal(t, "| No | Note |\n| --- | --- |\n| 1 | on two lines |", mustRead(t, drawing(wrapped)).Markdown)
}

func TestListsAndJustifiedTextAreNoTables(t *testing.T) {
	list := at(50, 700, "1.") + at(80, 700, "Mix") + at(50, 688, "2.") + at(80, 688, "Bake")
	assert.Equal(t, "1. Mix\n2. Bake", mustRead(t, drawing(list)).Markdown)
	loose := "BT/F 10 Tf 50 700 Td 2 Tw[(It ends.)-1100(Then more words follow)]TJ 0 -12 Td[(It does.)-1100(Then some words come)]TJ ET"
	assert.Equal(t, "It ends. Then more words follow\nIt does. Then some words come", mustRead(t, drawing(loose)).Markdown)
}

func TestFieldsAndComments(t *testing.T) {
	const annotations = `/Annots[
		<</Subtype/Widget/Parent<</FT/Ch/V(de)/Opt[[(fr)(France)][(de)(Germany)]]>>/Rect[150 697 250 710]>>
		<</Subtype/Widget/FT/Btn/V/Yes/AS/Off/Rect[150 677 160 690]>>
		<</Subtype/Widget/FT/Tx/Ff 8192/V(a password)/Rect[150 600 250 610]>>
		<</Subtype/Widget/FT/Tx/F 2/V(hidden)/Rect[150 580 250 590]>>
		<</Subtype/Stamp/AP<</N 5 0 R>>/Rect[50 300 150 320]>>
		<</Subtype/Text/T(Sales)/Contents(Check this)>>]`
	stamp := stream("/BBox[0 0 100 20]", at(0, 5, "Paid"))
	file := onePage(annotations, stream("", at(50, 700, "Country")+at(50, 680, "Member")), stamp)
	assert.Equal(t, "| Country | Germany |\n| --- | --- |\n| Member | [ ] |\n\nPaid\n\n> Comment by Sales: Check this", mustRead(t, file).Markdown)
}

func TestAScanSaysThatItHasNoText(t *testing.T) {
	const picture = "q 600 0 0 800 0 0 cm/X Do Q "
	scan := mustRead(t, drawing(picture, stream("/Subtype/Image", "")))
	assert.Empty(t, scan.Markdown)
	assert.Equal(t, []string{"The document has no text.", "A scan or picture fills page 1. Words in it have no text to read, and need OCR."}, scan.Notes)

	recognized := mustRead(t, drawing(picture+"3 Tr "+at(50, 700, strings.Repeat("word ", 21)), stream("/Subtype/Image", "")))
	assert.Contains(t, recognized.Markdown, "word word")
	assert.Empty(t, recognized.Notes)
}
