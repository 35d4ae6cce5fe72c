package layout

import (
	"slices"
	"sort"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxColumns = 100
	// maxRowGap is the furthest that two rows' baselines are apart.
	maxRowGap = 3.5
	// maxLoneLines is how many lines with one cell may follow each other in a table.
	maxLoneLines = 4
)

// extent is the stretch from left to right that a column's text covers.
type extent struct{ left, right float64 }

// columns are sorted and do not overlap.
type columns []extent

// overlapped returns the range of columns that a stretch touches.
func (c columns) overlapped(left, right float64) (first, end int) {
	first = sort.Search(len(c), func(i int) bool { return c[i].right >= left })
	end = sort.Search(len(c), func(i int) bool { return c[i].left > right })
	return first, end
}

// with returns the columns after a line is added, or false if the line would join two of them.
func (c columns) with(l line) (columns, bool) {
	c = slices.Clone(c)
	for _, p := range l {
		first, end := c.overlapped(p.left, p.right)
		switch {
		case end-first > 1 || len(c) > maxColumns:
			return nil, false
		case end > first:
			c[first] = extent{min(c[first].left, p.left), max(c[first].right, p.right)}
		default:
			c = slices.Insert(c, first, extent{p.left, p.right})
		}
	}
	return c, true
}

// divide cuts phrases where a gap between their words is in a gutter, since cells can be as close as words.
func (c columns) divide(l line) (divided line) {
	for _, p := range l {
		start := 0
		for i := 1; i < len(p.words); i++ {
			before, after := p.words[i-1], p.words[i]
			_, endOfBefore := c.overlapped(before.left, before.right)
			firstOfAfter, endOfAfter := c.overlapped(after.left, after.right)
			isClear := after.left-before.right > 0.45*p.size && !after.monospace || isNumber(before.text) && isNumber(after.text)
			if isClear && endOfBefore <= firstOfAfter && firstOfAfter < endOfAfter {
				divided = append(divided, newPhrase(p.words[start:i]))
				start = i
			}
		}
		divided = append(divided, newPhrase(p.words[start:]))
	}
	return divided
}

// alignedTable reads the table without rules that starts at the first line. It returns how many
// lines it looked at, and their rows, which are nil if they are no table.
func alignedTable(lines []line) (rows [][]string, count int) {
	if len(lines[0]) < 2 {
		return nil, 1
	}
	var accepted []line
	var all, settled columns
	full := 0
	for i, l := range lines {
		main := l.main()
		if main.rows != nil || i-count > maxLoneLines || i > 0 && main.baseline-lines[i-1].main().baseline > maxRowGap*main.size {
			break
		}
		l = all.divide(l)
		widened, fits := all.with(l)
		if !fits {
			break
		}
		all = widened
		accepted = append(accepted, l)
		// A lone phrase at the end belongs to the table only as the rest of a later column's cell.
		first, _ := all.overlapped(l[0].left, l[0].right)
		isRest := i == count && first > 0 && main.baseline-lines[i-1].main().baseline < 1.4*main.size
		if len(l) > 1 {
			full++
		}
		if len(l) > 1 || isRest {
			count = i + 1
			settled = all
		}
	}
	if full < 2 {
		return nil, 1
	}
	for _, l := range accepted[:count] {
		rows = append(rows, rowOf(l, len(settled), func(p *phrase) int {
			first, _ := settled.overlapped(p.left, p.right)
			return first
		}))
	}
	rows = joinHalves(rows)
	if !isTable(rows) {
		return nil, count
	}
	return rows, count
}

// joinHalves joins neighbouring columns that are one: a heading that is aligned
// differently from its values, or a currency sign and its amount.
func joinHalves(rows [][]string) [][]string {
	for column := 0; column+1 < len(rows[0]); column++ {
		left, right := contentOf(rows, column), contentOf(rows, column+1)
		if left == onlySigns || left == onlyHeading && right == onlyValues || left == onlyValues && right == onlyHeading && !hasValuesAfter(rows, column+1) {
			for i, row := range rows {
				row[column] = strings.TrimSpace(row[column] + " " + row[column+1])
				rows[i] = slices.Delete(row, column+1, column+2)
			}
			if left == onlySigns {
				column--
			}
		}
	}
	return rows
}

// hasValuesAfter reports whether the next column has values that lack a heading.
func hasValuesAfter(rows [][]string, column int) bool {
	return column+1 < len(rows[0]) && contentOf(rows, column+1) == onlyValues
}

type content int

const (
	headingAndValues content = iota
	onlyHeading
	onlyValues
	onlySigns
)

func contentOf(rows [][]string, column int) content {
	values, signs := 0, 0
	for _, row := range rows[1:] {
		if row[column] != "" {
			values++
		}
		if r, size := utf8.DecodeRuneInString(row[column]); size == len(row[column]) && unicode.Is(unicode.Sc, r) {
			signs++
		}
	}
	switch {
	case values == 0:
		return onlyHeading
	case signs == values:
		return onlySigns
	case rows[0][column] == "":
		return onlyValues
	}
	return headingAndValues
}

// isTable tells a table from a list, and from lines that have wide gaps by chance.
func isTable(rows [][]string) bool {
	width := len(rows[0])
	markers, firsts := 0, 0
	filled := make([]int, width)
	for _, row := range rows {
		if row[0] != "" {
			firsts++
		}
		if isMarker(row[0]) {
			markers++
		}
		for column, cell := range row {
			if cell != "" {
				filled[column]++
			}
		}
	}
	shared := len(slices.DeleteFunc(filled, func(count int) bool { return count < 2 }))
	isList := width == 2 && 2*markers > firsts
	return shared >= 2 && !isList
}

// isMarker tells the start of an item in a list, such as "•", "3." or "(a)".
func isMarker(text string) bool {
	if text == "" || len(text) > 6 {
		return false
	}
	return !strings.ContainsFunc(text, isAlphanumeric) || strings.ContainsAny(text[len(text)-1:], ".)]")
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
