package layout

import (
	"math"
	"slices"
	"sort"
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

// areTooWideFor reports whether many of a line's phrases share columns. The lines above it then were titles.
func (c columns) areTooWideFor(l line) bool {
	shared := 0
	for i := 1; i < len(l); i++ {
		first, end := c.overlapped(l[i-1].right, l[i].left)
		isInside := end == first+1 && c[first].left < l[i-1].right && l[i].left < c[first].right
		if isInside && isCrowded(l[i-1:i+1]) {
			shared++
		}
	}
	return shared >= 2
}

// divide cuts phrases where a gap between their words is in a gutter, since cells can be as close as words.
func (c columns) divide(l line) (divided line) {
	for _, p := range l {
		start := 0
		for i := 1; i < len(p.words); i++ {
			before, after := p.words[i-1], p.words[i]
			_, endOfBefore := c.overlapped(before.left, before.right)
			firstOfAfter, endOfAfter := c.overlapped(after.left, after.right)
			isClear := after.left-before.right > cellGap*p.size && !after.monospace || isNumber(before.text) && isNumber(after.text)
			if isClear && endOfBefore <= firstOfAfter && firstOfAfter < endOfAfter {
				divided = append(divided, newPhrase(p.words[start:i]))
				start = i
			}
		}
		divided = append(divided, newPhrase(p.words[start:]))
	}
	return divided
}

// divideHeadings cuts a phrase that covers several columns at its wide gaps, or else at the middle of each gutter.
func (c columns) divideHeadings(l line) (divided line) {
	for _, p := range l {
		column, end := c.overlapped(p.left, p.right)
		start := 0
		wide := wideGaps(p.words)
		for i, w := range p.words {
			if i == start || column+1 >= end {
				continue
			}
			if wide[i] || len(wide) == 0 && w.left+w.right > c[column].right+c[column+1].left {
				divided = append(divided, c.within(column, p.words[start:i]))
				start = i
				column++
			}
		}
		if start > 0 {
			p = c.within(column, p.words[start:])
		}
		divided = append(divided, p)
	}
	return divided
}

// wideGaps marks the words that have more than a space before them.
func wideGaps(words []word) map[int]bool {
	space := math.Inf(1)
	for i := 1; i < len(words); i++ {
		space = min(space, words[i].left-words[i-1].right)
	}
	wide := map[int]bool{}
	for i := 1; i < len(words); i++ {
		if words[i].left-words[i-1].right > space+wordGap*words[i].size {
			wide[i] = true
		}
	}
	return wide
}

// within returns words as a phrase that lies in a given column.
func (c columns) within(column int, words []word) *phrase {
	p := newPhrase(words)
	p.left, p.right = c[column].left, c[column].right
	return p
}

// refined divides each column that has a gutter narrower than [phraseGap] in all of its rows.
func (c columns) refined(lines []line) (finer columns) {
	words := make([][]word, len(c))
	// The heading is left out, since it may be too wide to show the gutter.
	for _, l := range lines[1:] {
		for _, p := range l {
			if first, end := c.overlapped(p.left, p.right); end == first+1 {
				words[first] = append(words[first], p.words...)
			}
		}
	}
	for i, column := range c {
		slices.SortFunc(words[i], byLeft)
		reach := column.left
		start := 0
		for j, w := range words[i] {
			if w.left-reach > cellGap*w.size && !w.monospace && sharesTwoLines(words[i][start:j], words[i][j:]) {
				finer = append(finer, extent{column.left, reach})
				column.left = w.left
				start = j
			}
			reach = max(reach, w.right)
		}
		finer = append(finer, column)
	}
	if len(finer) > maxColumns {
		return c
	}
	return finer
}

// sharesTwoLines reports whether the words on both sides of a gap are on several lines.
func sharesTwoLines(left, right []word) bool {
	isTall := func(words []word) bool {
		return slices.ContainsFunc(words, func(w word) bool { return math.Abs(w.baseline-words[0].baseline) > w.size })
	}
	return isTall(left) && isTall(right)
}
