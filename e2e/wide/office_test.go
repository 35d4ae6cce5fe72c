package wide

import (
	"archive/zip"
	"fmt"
	"io"
	"strings"

	"github.com/stretchr/testify/require"
)

// writeTable returns a call that saves rows under a name.
func (s *site) writeTable(name string, rows int) func() {
	lines := make([]string, rows)
	for i := range lines {
		lines[i] = fmt.Sprintf(`[%d,"Kunde %[1]d",%[1]d.25]`, i+1)
	}
	return s.expect("Wrote", s.mcp().call("files__write_table", `{"name":"`+name+`","columns":["id","name","total"],"rows":[`+strings.Join(lines, ",")+`]}`))
}

// readOffice uploads a file whose main part is the first of some, each a name and its content. It returns a call that reads it.
func (s *site) readOffice(name, wanted string, parts ...string) func() {
	var file strings.Builder
	archive := zip.NewWriter(&file)
	parts = append(parts, "_rels/.rels", `<Relationships><Relationship Id="main" Type="x/officeDocument" Target="`+parts[0]+`"/></Relationships>`)
	for i := 0; i < len(parts); i += 2 {
		part, err := archive.Create(parts[i])
		require.NoError(s.b, err)
		_, err = io.WriteString(part, parts[i+1])
		require.NoError(s.b, err)
	}
	require.NoError(s.b, archive.Close())
	s.Run("file", "upload", s.file(name, file.String()), "--overwrite")
	return s.expect(wanted, s.mcp().call("files__read_file", `{"name":"`+name+`"}`))
}

var officeRows = []row{
	{"`write_table`: .xlsx", 1000, "rows", func(s *site, n int) func() { return s.writeTable("out.xlsx", n) }},
	{"`write_table`: CSV", 1000, "rows", func(s *site, n int) func() { return s.writeTable("out.csv", n) }},
	{"`read_file`: Excel", 100, "rows", func(s *site, n int) func() {
		s.writeTable("in.xlsx", n)()
		return s.expect(fmt.Sprintf("| Kunde %d |", n), s.mcp().call("files__read_file", `{"name":"in.xlsx"}`))
	}},
	{"`read_file`: Word", 100, "paragraphs", func(s *site, n int) func() {
		paragraph := func(text string) string { return `<w:p><w:r><w:rPr><w:b/></w:rPr><w:t>` + text + `</w:t></w:r></w:p>` }
		body := strings.Repeat(paragraph("The parties agree to this."), n-1) + paragraph("The end.")
		return s.readOffice("in.docx", "The end.", "word/document.xml", `<w:document><w:body>`+body+`</w:body></w:document>`)
	}},
	{"`read_file`: PowerPoint", 10, "slides", func(s *site, n int) func() {
		slides := strings.Repeat(`<p:sldId r:id="s"/>`, n)
		shapes := strings.Repeat(`<p:sp><p:txBody><a:p><a:r><a:t>A point to make</a:t></a:r></a:p></p:txBody></p:sp>`, 8)
		return s.readOffice("in.pptx", fmt.Sprintf("[Slide %d]", n), "ppt/show.xml", `<p:presentation><p:sldIdLst>`+slides+`</p:sldIdLst></p:presentation>`,
			"ppt/_rels/show.xml.rels", `<Relationships><Relationship Id="s" Type="x/slide" Target="slide.xml"/></Relationships>`,
			"ppt/slide.xml", `<p:sld><p:cSld><p:spTree>`+shapes+`</p:spTree></p:cSld></p:sld>`)
	}},
}
