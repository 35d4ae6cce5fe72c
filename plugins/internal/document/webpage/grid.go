package webpage

import (
	"slices"

	"golang.org/x/net/html"

	"github.com/patchbay-mcp/patchbay/plugins/internal/document/format"
)

// maxColspan is the limit that HTML sets.
const maxColspan = 1000

// cell is a table's cell, at the first row and column that it covers.
type cell struct {
	node        *html.Node
	row, column int
	// endRow is the first row below it.
	endRow int
	text   string
}

// grid has for each row and column the cell that covers it, or nil.
type grid [][]*cell

// rowGroups returns a table's rows, with the head first and the foot last, as browsers show them.
func rowGroups(table *html.Node) (groups [][]*html.Node) {
	for _, name := range []string{"thead", "tbody", "tfoot"} {
		for group := range table.ChildNodes() {
			if is(group, name) {
				groups = append(groups, childrenNamed(group, "tr"))
			}
		}
	}
	return groups
}

func childrenNamed(n *html.Node, names ...string) (children []*html.Node) {
	for child := range n.ChildNodes() {
		if is(child, names...) {
			children = append(children, child)
		}
	}
	return children
}

// gridOf places a table's cells. A cell that is not displayed gives up its
// place, as in a browser, unless the rows line up only when it keeps it.
func gridOf(groups [][]*html.Node, budget *format.Budget) grid {
	displayed := place(groups, false, budget)
	if displayed.isEven() {
		return displayed
	}
	if all := place(groups, true, budget); all.isEven() {
		return all
	}
	return displayed
}

// place returns nil if the budget runs out.
func place(groups [][]*html.Node, withAbsent bool, budget *format.Budget) (g grid) {
	for _, rows := range groups {
		// No cell reaches past the end of its group.
		endOfGroup := len(g) + len(rows)
		for _, row := range rows {
			slots := g.reachingDown()
			column := 0
			for _, n := range childrenNamed(row, "td", "th") {
				if has(n, string(absent)) && !withAbsent {
					continue
				}
				for column < len(slots) && slots[column] != nil {
					column++
				}
				c := &cell{node: n, row: len(g), column: column, endRow: endOfGroup}
				if height := integer(n, "rowspan", 1); height != 0 {
					c.endRow = min(c.row+max(height, 1), endOfGroup)
				}
				width := min(max(integer(n, "colspan", 1), 1), maxColspan)
				if budget.Hold(48+8*width) != nil {
					return nil
				}
				slots = cover(slots, c, width)
				column += width
			}
			if budget.Hold(8*len(slots)) != nil {
				return nil
			}
			g = append(g, slots)
		}
	}
	return g
}

// reachingDown starts the next row with the cells that span into it.
func (g grid) reachingDown() (slots []*cell) {
	if len(g) == 0 {
		return nil
	}
	for column, above := range g[len(g)-1] {
		if above != nil && above.endRow > len(g) {
			slots = append(slots, make([]*cell, column-len(slots))...)
			slots = append(slots, above)
		}
	}
	return slots
}

// cover gives a cell its slots. Where two cells overlap, the earlier one stays.
func cover(slots []*cell, c *cell, width int) []*cell {
	for column := c.column; column < c.column+width; column++ {
		if column == len(slots) {
			slots = append(slots, c)
		} else if slots[column] == nil {
			slots[column] = c
		}
	}
	return slots
}

func (g grid) isEven() bool {
	return !slices.ContainsFunc(g, func(row []*cell) bool { return len(row) != len(g[0]) })
}

// cells yields each cell once.
func (g grid) cells(yield func(*cell) bool) {
	for row, slots := range g {
		for column, c := range slots {
			if c != nil && c.row == row && c.column == column && !yield(c) {
				return
			}
		}
	}
}
