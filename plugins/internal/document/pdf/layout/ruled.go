package layout

import (
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/plugins/internal/document/format"
)

// ruledTables makes a table of each grid that holds one, and returns the words that are in none.
func ruledTables(grids []*grid, words []word, budget *format.Budget) (tables []*phrase, rest []word) {
	for _, g := range grids {
		if budget.Err() != nil {
			break
		}
		var inside, outside []word
		cells := make([][][]word, len(g.ys)-1)
		for i := range cells {
			cells[i] = make([][]word, len(g.xs)-1)
		}
		for _, w := range words {
			row, column, found := g.cellAt((w.left+w.right)/2, w.baseline-0.3*w.size)
			if found {
				cells[row][column] = append(cells[row][column], w)
				inside = append(inside, w)
			} else {
				outside = append(outside, w)
			}
		}
		if rows := rowsOf(cells); rows != nil {
			b := g.bounds()
			tables = append(tables, &phrase{box: b, rows: rows, baseline: b.top, size: inside[0].size, order: inside[0].order, length: len(inside)})
			words = outside
		}
	}
	return tables, words
}

// turnIntoCells makes an upright word of each turned phrase that fits in a cell, as a narrow column's heading does.
func turnIntoCells(phrases []*phrase, turned, upright view, grids []*grid) (words []word, rest []*phrase) {
	for _, p := range phrases {
		middle := (p.top + p.bottom) / 2
		start := upright.place(turned.place(Point{p.left + 1, middle}))
		end := upright.place(turned.place(Point{p.right - 1, middle}))
		i := slices.IndexFunc(grids, func(g *grid) bool {
			row, column, inside := g.cellAt(start.X, start.Y)
			lastRow, lastColumn, endsInside := g.cellAt(end.X, end.Y)
			return inside && endsInside && row == lastRow && column == lastColumn
		})
		if i < 0 {
			rest = append(rest, p)
			continue
		}
		row, _, _ := grids[i].cellAt(start.X, start.Y)
		words = append(words, word{
			text: visualOrder(line{p}.text()), size: p.size, run: -1, isWhole: true,
			left: start.X - p.size/2, right: start.X + p.size/2, baseline: (grids[i].ys[row] + grids[i].ys[row+1]) / 2,
		})
	}
	return words, rest
}

// rowsOf returns the text of cells, or nil if the lines do not divide the text as a table's would.
func rowsOf(cells [][][]word) (rows [][]string) {
	// A line is crowded if it has columns of its own.
	filled, crowded := make([]int, len(cells[0])), make([]int, len(cells[0]))
	tallest := 0
	for _, row := range cells {
		lines := make([][]line, len(row))
		for column, words := range row {
			lines[column] = linesOf(phrasesOf(words))
			filled[column] += len(lines[column])
			for _, l := range lines[column] {
				if isCrowded(l) {
					crowded[column]++
				}
			}
		}
		if holdsRecords(lines) {
			rows = append(rows, recordsOf(lines)...)
			continue
		}
		texts := make([]string, len(row))
		for column, cell := range lines {
			tallest = max(tallest, len(cell))
			texts[column] = strings.Join(textsOf(cell), " ")
		}
		rows = append(rows, texts)
	}
	for column, count := range crowded {
		if count >= 2 && 2*count > filled[column] {
			return nil
		}
	}
	rows = withoutEmpty(rows)
	const tallestCell = 30
	if len(rows) < 2 || len(rows[0]) < 2 || tallest > tallestCell {
		return nil
	}
	return rows
}

// isCrowded reports whether a line holds several values. A currency sign or a bullet may stand apart from one.
func isCrowded(l line) bool {
	values := 0
	for i, p := range l {
		isApart := i == 0 || p.left-l[i-1].right > 1.2*p.size
		if isApart && strings.ContainsFunc(line{p}.text(), isAlphanumeric) {
			values++
		}
	}
	return values > 1
}

// holdsRecords reports whether a ruled row is several rows without lines between them, as on an invoice or a statement.
func holdsRecords(cells [][]line) bool {
	tall, numeric := 0, 0
	for _, cell := range cells {
		if len(cell) < 2 {
			continue
		}
		tall++
		numbers := 0
		for _, l := range cell {
			if isNumber(l.text()) {
				numbers++
			}
		}
		if numbers >= 2 && 3*numbers >= 2*len(cell) {
			numeric++
		}
	}
	return tall >= 2 && numeric >= 1
}

// recordsOf makes a row of each line.
func recordsOf(cells [][]line) (rows [][]string) {
	columnOf := map[*phrase]int{}
	var phrases []*phrase
	for column, cell := range cells {
		for _, p := range slices.Concat(cell...) {
			columnOf[p] = column
			phrases = append(phrases, p)
		}
	}
	for _, l := range linesOf(phrases) {
		rows = append(rows, rowOf(l, len(cells), func(p *phrase) int { return columnOf[p] }))
	}
	return rows
}

// rowOf puts each phrase of a line in its column.
func rowOf(l line, columns int, columnOf func(*phrase) int) []string {
	cells := make([]line, columns)
	for _, p := range l {
		column := columnOf(p)
		cells[column] = append(cells[column], p)
	}
	row := make([]string, columns)
	for column, cell := range cells {
		row[column] = cell.text()
	}
	return row
}

// withoutEmpty drops the rows and columns that have no text.
func withoutEmpty(rows [][]string) [][]string {
	rows = slices.DeleteFunc(rows, func(row []string) bool { return strings.Join(row, "") == "" })
	if len(rows) == 0 {
		return nil
	}
	kept := make([][]string, len(rows))
	for column := range rows[0] {
		if slices.ContainsFunc(rows, func(row []string) bool { return row[column] != "" }) {
			for i, row := range rows {
				kept[i] = append(kept[i], row[column])
			}
		}
	}
	return kept
}
