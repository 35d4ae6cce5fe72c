// Package pdf is the connector that makes PDF files from Markdown, tables and charts.
//
// Each tool lays its content out in a [document] and hands that to
// [save]. fpdf only draws: line and page breaking are ours.
package pdf

import (
	"cmp"
	"context"
	"errors"
	"path"
	"strings"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
)

type connector struct {
	fonts fonts
}

// Plugin defines the PDF connector.
func Plugin() *sdk.Plugin {
	return sdk.New("pdf", "Make PDF files from Markdown, tables and charts, and save them to Files.",
		sdk.OwnData[connector]("*"),
		sdk.UsesFiles[connector](),
		sdk.OnCheck((*connector).check),

		sdk.DestructiveTool("markdown_to_pdf", "Make a PDF from GitHub-flavored Markdown and save it to Files. Images must be names in Files or data: URIs.", (*connector).markdownToPDF),
		sdk.DestructiveTool("create_report", "Make a PDF report with a title page, contents, and sections of text, charts, tables and images, and save it to Files.", (*connector).createReport),
		sdk.DestructiveTool("table_to_pdf", "Make a PDF of one table, from rows or a stored CSV file, and save it to Files.", (*connector).tableToPDF),
	)
}

// check makes a document and stores nothing.
func (c *connector) check(ctx context.Context) error {
	d := newDocument(ctx, &c.fonts, pageOptions{Paper: "A4"})
	d.markdown("# Check", "", 0)
	_, _, err := d.render()
	return err
}

type markdownInput struct {
	Markdown     string `json:"markdown,omitzero" doc:"The Markdown text. Give this or markdown_file."`
	MarkdownFile string `json:"markdown_file,omitzero" doc:"The name of a Markdown file in Files."`
	Encoding     string `json:"encoding,omitzero" doc:"The encoding of markdown_file if it is not Unicode, such as windows-1252."`
	Title        string `json:"title,omitzero" doc:"The title in the file's properties. By default the first heading."`
	outputOptions
}

func (c *connector) markdownToPDF(ctx context.Context, in markdownInput) (_ saved, err error) {
	if (in.Markdown == "") == (in.MarkdownFile == "") {
		return saved{}, errors.New("give either markdown, the text, or markdown_file, a name in Files")
	}
	if in.MarkdownFile != "" {
		in.Markdown, err = readText(ctx, in.MarkdownFile, in.Encoding, maxMarkdown)
		if err != nil {
			return saved{}, err
		}
	}
	d := newDocument(ctx, &c.fonts, in.pageOptions)
	d.direction = documentDirection(in.Markdown)
	d.markdown(in.Markdown, path.Dir(in.MarkdownFile), 0)
	d.title = in.Title
	if d.title == "" && len(d.headings) > 0 {
		d.title = d.headings[0].text
	}
	d.title = cmp.Or(d.title, stem(in.MarkdownFile))
	return save(d, in.outputOptions)
}

type tableInput struct {
	titledTable
	outputOptions
}

func (c *connector) tableToPDF(ctx context.Context, in tableInput) (saved, error) {
	g, preamble, err := in.load(ctx)
	if err != nil {
		return saved{}, err
	}
	d := newDocument(ctx, &c.fonts, in.pageOptions)
	d.title = cmp.Or(in.Title, stem(in.CSVFile))
	d.direction = documentDirection(in.Title + " " + g.sample())
	d.margin = 0.75 * d.margin
	columns := d.columns(g)
	if in.Orientation == "auto" && total(columns, column.comfortable) > 1.1*d.body().width {
		d.paper.Wd, d.paper.Ht = d.paper.Ht, d.paper.Wd
	}
	if in.Title != "" {
		d.heading(d.body(), 2, headingStyle(2).of(in.Title))
		d.addGap(paragraphGap + 2)
	}
	d.preamble(d.body(), preamble)
	d.measuredTable(d.body(), g, columns)
	return save(d, in.outputOptions)
}

// stem is a file's name without its folders and extension.
func stem(name string) string {
	_, file := path.Split(name)
	return strings.TrimSuffix(file, path.Ext(file))
}
