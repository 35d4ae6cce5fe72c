package pdf

import (
	"github.com/patchbay-mcp/patchbay/plugins/internal/document/pdf/layout"
)

const (
	// maxRules is more lines than a table has. A page with more is a drawing.
	maxRules = 50_000
	// thickestRule is the widest filled shape that counts as a line.
	thickestRule = 3
)

// path is the shape that is being built. Only its straight lines matter, since they may be a table's.
type path struct {
	start, current layout.Point
	// edges are what stroking draws. bars are the thin parts, which filling draws as lines.
	edges, bars []layout.Rule
	// extent bounds the part that began at start.
	extent rectangle
}

func (c *canvas) operatePath(operator string, args *operands) {
	p := &c.path
	point := func(i int) layout.Point { return c.transform.apply(args[i].Float(), args[i+1].Float()) }
	switch operator {
	case "m":
		p.moveTo(point(0))
	case "l":
		p.lineTo(point(0))
	case "c":
		p.reach(point(4))
		c.curves++
	case "v", "y":
		p.reach(point(2))
	case "h":
		p.lineTo(p.start)
	case "re":
		x, y, width, height := args[0].Float(), args[1].Float(), args[2].Float(), args[3].Float()
		p.moveTo(point(0))
		p.lineTo(c.transform.apply(x+width, y))
		p.lineTo(c.transform.apply(x+width, y+height))
		p.lineTo(c.transform.apply(x, y+height))
		p.lineTo(p.start)
	case "s", "b", "b*":
		p.lineTo(p.start)
		c.paint(p.edges)
	case "S", "B", "B*":
		c.paint(p.edges)
	case "f", "F", "f*":
		p.moveTo(p.start)
		c.paint(p.bars)
	case "n":
		c.paint(nil)
	}
}

func (c *canvas) paint(rules []layout.Rule) {
	for _, rule := range rules {
		const margin = 1000
		if len(c.rules) < maxRules && c.bounds.isNear(rule.From, margin) && c.bounds.isNear(rule.To, margin) {
			c.rules = append(c.rules, rule)
		}
	}
	c.path = path{edges: c.path.edges[:0], bars: c.path.bars[:0]}
}

func (p *path) moveTo(to layout.Point) {
	r := p.extent
	isBar := min(r.width(), r.height()) <= thickestRule && max(r.width(), r.height()) > thickestRule
	if isBar && len(p.bars) < maxRules {
		x, y := (r.left+r.right)/2, (r.bottom+r.top)/2
		bar := layout.Rule{From: layout.Point{X: r.left, Y: y}, To: layout.Point{X: r.right, Y: y}}
		if r.height() > r.width() {
			bar = layout.Rule{From: layout.Point{X: x, Y: r.bottom}, To: layout.Point{X: x, Y: r.top}}
		}
		p.bars = append(p.bars, bar)
	}
	p.start = to
	p.current = to
	p.extent = between(to, to)
}

func (p *path) lineTo(to layout.Point) {
	if len(p.edges) < maxRules {
		p.edges = append(p.edges, layout.Rule{From: p.current, To: to})
	}
	p.reach(to)
}

func (p *path) reach(to layout.Point) {
	p.current = to
	r := p.extent
	p.extent = rectangle{min(r.left, to.X), min(r.bottom, to.Y), max(r.right, to.X), max(r.top, to.Y)}
}
