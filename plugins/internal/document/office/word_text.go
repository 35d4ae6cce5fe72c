package office

import (
	"cmp"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/plugins/internal/document/format"
)

const trackedChanges = "The document has tracked changes. It is shown as if all were accepted."

// wordText converts the text of one part of a Word file.
type wordText struct {
	*wordFile
	related map[string]relationship
}

// blocks converts a paragraph, a table, or something that wraps them.
func (t wordText) blocks(e *element) []block {
	switch e.name {
	case "p":
		return t.paragraph(e)
	case "tbl":
		return t.table(e)
	case "del", "moveFrom":
		t.add(trackedChanges)
		return nil
	case "altChunk":
		t.add("The document embeds another file, which is not shown.")
		return nil
	case "AlternateContent":
		return t.blocksIn(alternative(e))
	}
	return t.blocksIn(e)
}

func (t wordText) blocksIn(e *element) (blocks []block) {
	for child := range e.each("") {
		blocks = append(blocks, t.blocks(child)...)
	}
	return blocks
}

// flat returns the text in an element as plain lines.
func (t wordText) flat(e *element) string { return flatten(t.blocksIn(e)) }

func (t wordText) paragraph(p *element) []block {
	content := &wordLine{wordText: t}
	content.addAll(p)
	text := strings.TrimSpace(content.text.String())
	shape := t.styles.shapeOf(p.child("pPr"))
	// A paragraph that is deleted gives up its number, and one that is only empty does not.
	if text == "" && p.child("pPr", "rPr", "del") != nil {
		return content.boxes
	}
	label, isItem := t.lists.next(shape.list, shape.level)
	var converted block
	switch {
	case text == "":
		return content.boxes
	case shape.heading > 0 && isItem && label != bullet:
		converted = heading(shape.heading, label+" "+text)
	case shape.heading > 0:
		converted = heading(shape.heading, text)
	case isItem:
		converted = item(shape.level, label, text)
	default:
		converted = block{text: text}
	}
	return append([]block{converted}, content.boxes...)
}

func (t wordText) table(table *element) []block {
	const widest = 64 // Word has no more columns.
	var rows [][]string
	for _, row := range table.find("tr") {
		if row.child("trPr", "del") != nil {
			t.add(trackedChanges)
			continue
		}
		cells := make([]string, min(max(row.child("trPr", "gridBefore").number("val", 0), 0), widest))
		for _, cell := range row.find("tc") {
			cells = append(cells, t.cellText(cell))
			for range min(cell.child("tcPr", "gridSpan").number("val", 1)-1, widest-len(cells)) {
				cells = append(cells, format.MergedLeft)
			}
		}
		rows = append(rows, cells)
	}
	if !slices.ContainsFunc(rows, func(row []string) bool { return len(valuesOf(row)) > 0 }) {
		return nil
	}
	return []block{{rows: rows}}
}

func (t wordText) cellText(cell *element) string {
	continues := func(name string) bool {
		merge := cell.child("tcPr", name)
		return merge != nil && merge.attribute("val") != "restart"
	}
	text := t.flat(cell)
	if continues("vMerge") {
		return cmp.Or(text, format.MergedAbove)
	}
	if continues("hMerge") {
		return cmp.Or(text, format.MergedLeft)
	}
	return text
}
