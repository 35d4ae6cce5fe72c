package layout

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxColumns = 100
	// cellGap is wider than a space between words.
	cellGap = 0.45
	// maxRowGap is the furthest that two rows' baselines are apart.
	maxRowGap = 3.5
	// maxLoneLines is how many lines with one cell may follow each other in a table.
	maxLoneLines = 4
)

// hasCells reports whether a line has gaps that justifying it does not explain.
// Those stretch with the other spaces, and are at most three times as wide.
func hasCells(l line) bool {
	widest := 0.0
	var spaces []float64
	for i, p := range l {
		if i > 0 {
			widest = max(widest, (p.left-l[i-1].right)/p.size)
		}
		for j := 1; j < len(p.words); j++ {
			if isNumber(p.words[j].text) || p.words[j].monospace {
				continue
			}
			spaces = append(spaces, (p.words[j].left-p.words[j-1].right)/p.size)
		}
	}
	if len(l) < 2 || len(spaces) < max(2, len(l)-1) {
		return len(l) > 1
	}
	slices.Sort(spaces)
	return widest > 3.3*spaces[len(spaces)/2]
}

// alignedTable reads the table without rules that starts at the first line. It returns how many
// lines it looked at, and their rows, which are nil if they are no table.
func alignedTable(lines []line) (rows [][]string, count int) {
	if !hasCells(lines[0]) {
		return nil, 1
	}
	var accepted []line
	var all, settled columns
	full, spanning := 0, 0
	for i, l := range lines {
		main := l.main()
		if main.rows != nil || i-count > maxLoneLines || i > 0 && main.baseline-lines[i-1].main().baseline > maxRowGap*main.size {
			break
		}
		l = all.divide(l)
		widened, fits := all.with(l)
		// A long description or a subheading may span the columns, if it is as close as a row.
		if !fits && len(l) == 1 && full >= 2 && spanning < 2 && spacingOf(lines[i-1], l) < 2.2 {
			spanning++
			accepted = append(accepted, l)
			continue
		}
		if !fits || all.areTooWideFor(l) {
			break
		}
		all = widened
		accepted = append(accepted, l)
		// A lone phrase at the end belongs to the table only as the rest of a later column's cell.
		first, _ := all.overlapped(l[0].left, l[0].right)
		isRest := i == count && first > 0 && main.baseline-lines[i-1].main().baseline < 1.4*main.size
		isRow := hasCells(l)
		if isRow {
			full++
			spanning = 0
		}
		if isRow || isRest {
			count = i + 1
			settled = all
		}
	}
	if full < 2 {
		return nil, 1
	}
	settled = settled.refined(accepted[:count])
	for i, l := range accepted[:count] {
		if i == 0 {
			l = settled.divideHeadings(l)
		} else if len(l) > 1 {
			l = settled.divide(l)
		}
		rows = append(rows, rowOf(l, len(settled), func(p *phrase) int {
			first, _ := settled.overlapped(p.left, p.right)
			return min(first, len(settled)-1)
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
