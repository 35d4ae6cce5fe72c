package office_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/plugins/internal/document"
	"github.com/patchbay-mcp/patchbay/plugins/internal/table"
)

func read(t testing.TB, name string, content []byte, selection document.Selection) (document.Excerpt, error) {
	return document.Read(t.Context(), document.File{Name: name, Data: bytes.NewReader(content), Size: int64(len(content))}, selection)
}

func markdown(t *testing.T, content []byte) string {
	t.Helper()
	excerpt, err := read(t, "", content, document.Selection{})
	require.NoError(t, err)
	return excerpt.Markdown
}

func saved(t testing.TB, name string) []byte {
	content, err := os.ReadFile("testdata/" + name)
	require.NoError(t, err)
	return content
}

// pack makes an archive of parts, each a name and its content. The first is the main one.
func pack(t testing.TB, parts ...string) []byte {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	parts = append([]string{"_rels/.rels", related("officeDocument", parts[0])}, parts...)
	for i := 0; i < len(parts); i += 2 {
		part, err := archive.Create(parts[i])
		require.NoError(t, err)
		_, err = io.WriteString(part, parts[i+1])
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	return file.Bytes()
}

// related lists relationships, each a kind, which is also its id, and a target.
func related(pairs ...string) (list string) {
	for i := 0; i < len(pairs); i += 2 {
		list += fmt.Sprintf(`<Relationship Id="%s" Type="http://example.com/%[1]s" Target="%s"/>`, pairs[i], pairs[i+1])
	}
	return "<Relationships>" + list + "</Relationships>"
}

// workbook has one sheet, whose style 0 has the number format.
func workbook(t testing.TB, settings, numberFormat, shared, sheet string) []byte {
	return pack(t, "xl/book.xml", `<workbook>`+settings+`<sheets><sheet name="S" r:id="worksheet"/></sheets></workbook>`,
		"xl/_rels/book.xml.rels", related("worksheet", "/xl/Sheet.xml", "styles", "styles.xml", "sharedStrings", "texts.xml"),
		"xl/styles.xml", `<styleSheet><numFmts><numFmt numFmtId="164" formatCode='`+numberFormat+`'/></numFmts><cellXfs><xf numFmtId="164"/><xf numFmtId="14"/></cellXfs></styleSheet>`,
		"xl/texts.xml", `<sst>`+shared+`</sst>`, "xl/sheet.xml", "\ufeff<x:worksheet><x:sheetData>"+sheet+"</x:sheetData></x:worksheet>")
}

func wordFile(t testing.TB, numbering, body string) []byte {
	return pack(t, "word/main.xml", `<w:document><w:body>`+body+`</w:body></w:document>`,
		"word/_rels/main.xml.rels", related("numbering", "numbering.xml"), "word/numbering.xml", `<w:numbering>`+numbering+`</w:numbering>`)
}

func TestFilesThatLibreOfficeSaved(t *testing.T) {
	for _, name := range []string{"orders.xlsx", "terms.docx", "plan.pptx"} {
		excerpt, err := read(t, name, saved(t, name), document.Selection{})
		require.NoError(t, err)
		assert.Equal(t, string(saved(t, name+".md")), excerpt.Markdown+"\n\n"+strings.Join(excerpt.Notes, "\n")+"\n")
		assert.Equal(t, excerpt.Markdown, markdown(t, saved(t, name)), "a file that has lost its name")
	}
}

func TestANumberIsShownAsWhatItMeans(t *testing.T) {
	for _, c := range [][3]string{
		{"General", "0.30000000000000004", "0.3"},
		{"General", "9007199254740993", "9007199254740993"},
		{"0.00", "1.23456", "1.23456"},
		{"0.00E+00", "1.5E3", "1500"},
		{"0.0%", "7.0000000000000007E-2", "7%"},
		{`0.0"%"`, "7", "7 %"},
		{`0 "days"`, "3", "3 days"},
		{`0\ \m`, "3", "3 m"},
		{`General" kg"`, "3", "3 kg"},
		{`#,##0.00\ "zł"`, "2", "2 zł"},
		{`#,##0.00 USD`, "1234.5", "1234.5 USD"},
		{`0.00 CHF`, "0.5", "0.5 CHF"},
		{`"$"0.0,,"M"`, "2500000", "2500000 $"},
		{`0\.0000"万"`, "12345", "12345"},
		{`"Yes";;"No"`, "1", "1"},
		{`00000-0000`, "21340001", "02134-0001"},
		{`000\.000\.000\-00`, "1234567890", "012.345.678-90"},
		{`"INV-"0000`, "42", "INV-0042"},
		{`000`, "12345", "12345"},
		{"yyyy-mm-dd", "0", "0"},
		{"h:mm", "1.0625", "25:30:00"},
		{"h:mm", "47910.5", "2031-03-03 12:00:00"},
		{"hh:mm:ss.000", "0.5", "12:00:00"},
		{`#,##0,"K"`, "12000", "12000"},
		{`[Red]0.00;[Blue]-0.00`, "2", "2"},
		{`_("$"* #,##0.00_);_("$"* \(#,##0.00\)`, "-2.5", "-2.5 $"},
		{`#,##0.00\ "CHF"`, "2", "2 CHF"},
		{`[$-409]mmmm\ yyyy;@`, "47910", "2031-03-03"},
		{"yyyy-mm-dd", "47910.5", "2031-03-03 12:00:00"},
		{"yyyy-mm-dd hh:mm", "47910.99999999999", "2031-03-04 00:00:00"},
		{"d/m/y", "59", "1900-02-28"},
		{"d/m/y", "61", "1900-03-01"},
		{"mm:ss.0", "0.000715277777777778", "00:01:01.8"},
		{"[mm]", "-0.0625", "-01:30:00"},
	} {
		assert.Contains(t, markdown(t, workbook(t, "", c[0], "", `<row><c><v>`+c[1]+`</v></c></row>`)), "| "+c[2]+" |", c)
	}
	assert.Contains(t, markdown(t, workbook(t, `<workbookPr date1904="true"/>`, "", "", `<row><c s="1"><v>46448</v></c></row>`)), "2031-03-03")
}

func TestCellsKeepTheirPlacesAndTexts(t *testing.T) {
	shared := `<si><t>東京</t><rPh><t>トウキョウ</t></rPh></si><si><t>a_x000D_b _x005F_x0041_</t></si>`
	sheet := `<row r="2"><c r="B2" t="s"><v>0</v></c><c r="D2" t="s"><v>1</v></c></row>` +
		`<row><c/><c t="str"><f>IF(1,"","")</f><v></v></c><c><f>1+1</f><v>0</v></c><c t="d"><v>2031-03-03</v></c></row>`
	assert.Equal(t, "[Sheet 1: S]\n\n|  | 東京 |  | a<br>b _x0041_ |\n| --- | --- | --- | --- |\n|  |  | =1+1 | 2031-03-03 |",
		markdown(t, workbook(t, `<calcPr fullCalcOnLoad="1"/>`, "", shared, sheet)))
}

func TestWhatASheetHidesOrStrikesOutIsTold(t *testing.T) {
	content := pack(t, "xl/book.xml", `<workbook><sheets><sheet name="S" r:id="worksheet"/></sheets></workbook>`,
		"xl/_rels/book.xml.rels", related("worksheet", "sheet.xml", "styles", "styles.xml"),
		"xl/styles.xml", `<styleSheet><fonts><font><strike val="0"/></font><font><strike/></font></fonts><cellXfs><xf/><xf fontId="1"/></cellXfs></styleSheet>`,
		"xl/sheet.xml", `<worksheet><cols><col min="1" max="1" hidden="false"/><col hidden="1" max="4" min="3"/></cols><sheetData><row>`+
			`<c><v>1</v></c><c><v>2</v></c><c s="1"><v>3</v></c>`+
			`<c t="inlineStr"><is><r><t>10</t></r><r><rPr><vertAlign val="superscript"/></rPr><t>3</t></r></is></c>`+
			`</row></sheetData><mergeCells><mergeCell ref="A1:B1"/></mergeCells></worksheet>`)
	excerpt, err := read(t, "a.xlsx", content, document.Selection{})
	require.NoError(t, err)
	assert.Contains(t, excerpt.Markdown, "| 1 | 2 | ~~3~~ | 10<sup>3</sup> |")
	notes := strings.Join(excerpt.Notes, " ")
	assert.Contains(t, notes, "hidden columns (C-D)")
	assert.Contains(t, notes, "values that a merged cell covers")
}

func TestClausesHaveTheirNumbers(t *testing.T) {
	level := func(i int, style, pattern string) string {
		return fmt.Sprintf(`<w:lvl w:ilvl="%d"><w:start w:val="1"/><w:numFmt w:val="%s"/><w:lvlText w:val="%s"/></w:lvl>`, i, style, pattern)
	}
	numbering := `<w:abstractNum w:abstractNumId="0">` + level(0, "upperRoman", "%1.") + level(1, "decimal", "%1.%2") + level(2, "lowerLetter", "(%3)") + `</w:abstractNum>` +
		`<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>` +
		`<w:num w:numId="2"><w:abstractNumId w:val="0"/><w:lvlOverride w:ilvl="0"><w:startOverride w:val="9"/></w:lvlOverride></w:num>`
	var body strings.Builder
	for _, place := range [][2]int{{1, 0}, {1, 1}, {1, 2}, {1, 2}, {1, 1}, {1, 2}, {1, 0}, {1, 1}, {2, 0}, {2, 0}} {
		fmt.Fprintf(&body, `<w:p><w:pPr><w:numPr><w:numId w:val="%d"/><w:ilvl w:val="%d"/></w:numPr></w:pPr><w:r><w:t>x</w:t></w:r></w:p>`, place[0], place[1])
	}
	labels := strings.Fields(strings.ReplaceAll(markdown(t, wordFile(t, numbering, body.String())), " x", ""))
	assert.Equal(t, []string{"I.", "I.1", "(a)", "(b)", "I.2", "(a)", "II.", "II.1", "IX.", "X."}, labels)
}

func TestATextBoxIsReadOnce(t *testing.T) {
	box := `<w:txbxContent><w:p><w:r><w:t>Boxed</w:t></w:r></w:p></w:txbxContent>`
	body := `<w:sdt><w:sdtContent><w:p><w:r><w:t>Anchor</w:t><w:instrText>PAGE</w:instrText><mc:AlternateContent>` +
		`<mc:Choice><w:drawing>` + box + `</w:drawing></mc:Choice><mc:Fallback><w:pict>` + box + `</w:pict></mc:Fallback></mc:AlternateContent></w:r></w:p></w:sdtContent></w:sdt>`
	assert.Equal(t, "Anchor\n\nBoxed", markdown(t, wordFile(t, "", body)))
}

func TestWhatCannotBeReadIsRefused(t *testing.T) {
	whole := saved(t, "orders.xlsx")
	longText := `<si><t>` + strings.Repeat("a", 1<<20) + `</t></si>`
	for _, c := range []struct {
		name, refusal string
		content       []byte
	}{
		{"locked.xlsx", "is encrypted", saved(t, "locked.xlsx")},
		{"old.xls", "Office 97", saved(t, "old.xls")},
		{"cut.xlsx", "is damaged", whole[:len(whole)/2]},
		{"unclosed.docx", "is damaged", wordFile(t, "", "<w:p><w:r><w:r><w:r>")},
		{"deep.docx", "nested more than", wordFile(t, "", strings.Repeat("<w:p>", 1000))},
		{"dangling.xlsx", "a text that is missing", workbook(t, "", "", "", `<row><c t="s"><v>3</v></c></row>`)},
		{"blank.xlsx", "it expands to more than", workbook(t, "", "", "", strings.Repeat(" ", 48<<20))},
		{"repeated.xlsx", "of memory", workbook(t, "", "", longText, `<row>`+strings.Repeat(`<c t="s"><v>0</v></c>`, 200)+`</row>`)},
	} {
		_, err := read(t, c.name, c.content, document.Selection{})
		assert.ErrorContains(t, err, c.refusal, c.name)
	}
}

func written(t testing.TB, rows [][]table.Cell) []byte {
	var file bytes.Buffer
	require.NoError(t, table.Write(&file, "t.xlsx", []string{"a", "b"}, func(w table.Writer) error {
		for _, row := range rows {
			require.NoError(t, w.Row(row))
		}
		return nil
	}))
	return file.Bytes()
}

func TestAWrittenWorkbookIsReadBackWholeByItsCursor(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"=1+1", "<", "&amp;", "_x0041_", "\x01", "é", "😀", "007", "a b", `"`}
	var rows [][]table.Cell
	var wanted []string
	for range 3000 {
		text := pieces[random.IntN(len(pieces))] + pieces[random.IntN(len(pieces))]
		number := fmt.Sprint(random.Int64() >> random.IntN(64))
		rows = append(rows, []table.Cell{{Kind: table.Text, Text: text}, {Kind: table.Number, Text: number}})
		wanted = append(wanted, "| "+text+" | "+number+" |")
	}
	file := written(t, rows)
	var got []string
	for selection := (document.Selection{}); ; {
		excerpt, err := read(t, "t.xlsx", file, selection)
		require.NoError(t, err)
		_, body, hasHeader := strings.Cut(excerpt.Markdown, "| a | b |\n| --- | --- |\n")
		require.True(t, hasHeader)
		got = append(got, strings.Split(body, "\n")...)
		selection.Cursor = excerpt.NextCursor
		if selection.Cursor == "" {
			break
		}
	}
	assert.Equal(t, wanted, got)
}

func FuzzParts(f *testing.F) {
	f.Add(`<row r="1"><c r="B1" s="0"><v>1.5</v></c></row></x:sheetData><mergeCell ref="B1:C9"/><x:sheetData>`, `[$€-407]0.0%;h:mm "x" \y`)
	f.Add(`<w:tbl><w:tr><w:tc><w:tcPr><w:gridSpan w:val="3"/></w:tcPr><w:p><w:r><w:t>x</w:t></w:r></w:p></w:tc></w:tr></w:tbl>`, `<w:num w:numId=""/>`)
	f.Fuzz(func(t *testing.T, body, side string) {
		for _, content := range [][]byte{workbook(t, "", side, "", body), wordFile(t, side, body)} {
			if _, err := read(t, "f.xlsx", content, document.Selection{}); err != nil {
				assert.NotContains(t, err.Error(), "runtime error")
			}
		}
	})
}
