package webpage

import (
	"maps"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"github.com/patchbay-mcp/patchbay/plugins/internal/document/format"
)

const (
	// longCell is the number of characters from which a cell may be a column of the page.
	longCell = 1000
	// maxRepeated is the most bytes of a header that are written again in each column that it spans.
	maxRepeated = 200
	// maxHeaderRows is how many rows are joined into a table's header.
	maxHeaderRows = 4
)

func (r *renderer) table(n *html.Node) {
	for _, caption := range childrenNamed(n, "caption") {
		r.node(caption)
	}
	groups := rowGroups(n)
	rows := slices.Concat(groups...)
	if r.inCell || r.oneLine || !holdsData(n, rows) {
		r.layout(rows)
		return
	}
	g := gridOf(groups, r.budget)
	for c := range g.cells {
		c.text = r.cellText(c.node)
	}
	r.dataTable(g)
}

// holdsData tells a table of values from one that only arranges a page.
func holdsData(table *html.Node, rows []*html.Node) bool {
	var text, inBlocks, largest, filledRows, wideRows, widest int
	headed := false
	for _, row := range rows {
		filled := 0
		for _, n := range childrenNamed(row, "td", "th") {
			length := measure(n).text
			if length == 0 {
				continue
			}
			filled++
			text += length
			headed = headed || n.Data == "th" || is(row.Parent, "thead")
			if length > longCell || contains(n, "table", "h1", "h2", "h3", "pre", "blockquote") {
				inBlocks += length
				largest = max(largest, length)
			}
		}
		widest = max(widest, filled)
		filledRows += min(filled, 1)
		if filled >= 3 {
			wideRows++
		}
	}
	role := attribute(table, "role")
	switch {
	case filledRows < 2 || widest < 2:
		return false
	case role == "presentation" || role == "none":
		// Mails give this role to every table, even to the items of a receipt.
		return (headed || wideRows >= 3) && inBlocks == 0
	case headed:
		return largest < 2*longCell || 10*largest < 9*text
	}
	return 2*inBlocks <= text
}

// layout writes each row's content in order. Short cells stay on one line.
func (r *renderer) layout(rows []*html.Node) {
	for _, row := range rows {
		r.block(newLine)
		for _, n := range childrenNamed(row, "td", "th") {
			r.node(n)
			r.tab()
		}
	}
	r.block(newLine)
}

func (r *renderer) cellText(n *html.Node) string {
	inner := newRenderer(r.page, r.budget)
	inner.inCell = true
	inner.node(n)
	return strings.ReplaceAll(inner.finish(), "\n\n", "\n")
}

func (r *renderer) dataTable(g grid) {
	// Rows and columns in which no text starts are only spacing.
	filledRows, filledColumns := map[int]bool{}, map[int]bool{}
	for c := range g.cells {
		if c.text != "" {
			filledRows[c.row] = true
			filledColumns[c.column] = true
		}
	}
	if len(filledRows) == 0 {
		return
	}
	columns := slices.Sorted(maps.Keys(filledColumns))
	rows := slices.Sorted(maps.Keys(filledRows))
	// A cell across the top is the table's title, and names no column.
	for len(rows) > 1 {
		title := g.at(rows[0], columns[0])
		if title == nil || title != g.at(rows[0], columns[len(columns)-1]) {
			break
		}
		r.lines(title.text)
		rows = rows[1:]
	}
	headers := g.headerRows(rows)

	// A failure of the budget ends the loop, and a Builder has none of its own.
	var markdown strings.Builder
	table := format.NewTable(&markdown, len(columns))
	_ = table.Row(g.header(rows[:headers], columns))
	for _, row := range rows[headers:] {
		before := markdown.Len()
		_ = table.Row(g.values(row, columns))
		if r.budget.Hold(markdown.Len()-before) != nil {
			return
		}
	}
	r.lines(markdown.String())
	r.budget.Release(markdown.Len())
}

// headerRows counts the rows at the top that name the columns. Markdown needs at least one.
func (g grid) headerRows(rows []int) int {
	isValue := func(c *cell) bool {
		return c != nil && c.text != "" && c.node.Data == "td" && !is(c.node.Parent.Parent, "thead")
	}
	count := slices.IndexFunc(rows, func(row int) bool { return slices.ContainsFunc(g[row], isValue) })
	if count < 1 || count > maxHeaderRows {
		return 1
	}
	// A last row that is one cell across the table is the title of the first section.
	last := g[rows[count-1]]
	if count > 1 && last[0] == last[len(last)-1] {
		count--
	}
	return count
}

// header names each column by all the cells above it, as in "2026 / Sales".
func (g grid) header(rows, columns []int) []string {
	names := make([]string, len(columns))
	for i, column := range columns {
		var parts []string
		for _, row := range rows {
			c := g.at(row, column)
			if c != nil && c.text != "" && (c.column == column || len(c.text) <= maxRepeated) {
				parts = append(parts, c.text)
			}
		}
		names[i] = strings.Join(slices.Compact(parts), " / ")
	}
	return names
}

// values returns a row. A cell's text is in the first place that it covers.
func (g grid) values(row int, columns []int) []string {
	values := make([]string, len(columns))
	for i, column := range columns {
		c := g.at(row, column)
		switch {
		case c == nil || c.text == "":
		case c.row < row:
			values[i] = format.MergedAbove
		case c.column < column:
			values[i] = format.MergedLeft
		default:
			values[i] = c.text
		}
	}
	return values
}

func (g grid) at(row, column int) *cell {
	if column >= len(g[row]) {
		return nil
	}
	return g[row][column]
}
