package layout

import (
	"cmp"
	"math"
	"slices"
	"sort"
)

const (
	// slack is how far apart, in points, lines may be and still meet.
	slack = 2.5
	// maxStrokes in one direction and maxCells in one grid are more than a table has.
	maxStrokes = 2000
	maxCells   = 20_000
	maxGrids   = 100
)

// stroke is a horizontal or vertical line. It lies at one coordinate, and runs along the other.
type stroke struct{ at, from, to float64 }

func (s stroke) covers(place float64) bool { return s.from-slack <= place && place <= s.to+slack }

// grid is lines that are connected, as those of a table are.
type grid struct {
	// The strokes are sorted by where they lie.
	horizontals, verticals []stroke
	// xs and ys are the edges of the columns and the rows.
	xs, ys []float64
}

// gridsOf returns the grids with at least two columns and a row, the smallest first.
func gridsOf(rules []Rule, v view) (grids []*grid) {
	var horizontals, verticals []stroke
	for _, rule := range rules {
		p, q := v.place(rule.From), v.place(rule.To)
		width, height := math.Abs(p.X-q.X), math.Abs(p.Y-q.Y)
		if height < 1 && width > 1 {
			horizontals = append(horizontals, stroke{p.Y, min(p.X, q.X), max(p.X, q.X)})
		} else if width < 1 && height > 1 {
			verticals = append(verticals, stroke{p.X, min(p.Y, q.Y), max(p.Y, q.Y)})
		}
	}
	horizontals = joinStrokes(horizontals)
	verticals = joinStrokes(verticals)
	if len(horizontals) > maxStrokes || len(verticals) > maxStrokes {
		return nil
	}
	for len(horizontals) > 0 && len(grids) < maxGrids {
		g := &grid{horizontals: []stroke{horizontals[0]}}
		horizontals = horizontals[1:]
		for h, v := 0, 0; h < len(g.horizontals); {
			for ; h < len(g.horizontals); h++ {
				g.verticals, verticals = takeCrossing(g.verticals, verticals, g.horizontals[h])
			}
			for ; v < len(g.verticals); v++ {
				g.horizontals, horizontals = takeCrossing(g.horizontals, horizontals, g.verticals[v])
			}
		}
		g.xs = edgesOf(g.verticals, g.horizontals)
		g.ys = edgesOf(g.horizontals, g.verticals)
		if len(g.xs) > 2 && len(g.ys) > 1 && len(g.xs)*len(g.ys) <= maxCells {
			grids = append(grids, g)
		}
	}
	slices.SortStableFunc(grids, func(a, b *grid) int { return cmp.Compare(a.area(), b.area()) })
	return grids
}

func byPlace(a, b stroke) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.from, b.from)) }

// joinStrokes makes one line of the pieces that are drawn cell by cell, and of a double line.
func joinStrokes(strokes []stroke) (joined []stroke) {
	slices.SortFunc(strokes, byPlace)
	for i := 1; i < len(strokes); i++ {
		if strokes[i].at-strokes[i-1].at < slack {
			strokes[i].at = strokes[i-1].at
		}
	}
	slices.SortFunc(strokes, byPlace)
	for _, s := range strokes {
		if last := len(joined) - 1; last >= 0 && joined[last].at == s.at && joined[last].covers(s.from) {
			joined[last].to = max(joined[last].to, s.to)
		} else {
			joined = append(joined, s)
		}
	}
	return slices.DeleteFunc(joined, func(s stroke) bool { return s.to-s.from < 2*slack })
}

// takeCrossing moves the strokes that meet a line from free to taken.
func takeCrossing(taken, free []stroke, line stroke) (nowTaken, stillFree []stroke) {
	stillFree = free[:0]
	for _, s := range free {
		if line.covers(s.at) && s.covers(line.at) {
			taken = append(taken, s)
		} else {
			stillFree = append(stillFree, s)
		}
	}
	return taken, stillFree
}

// edgesOf sorts strokes and returns where they lie. A table without a frame ends where the crossing strokes do.
func edgesOf(strokes, crossing []stroke) (edges []float64) {
	if len(strokes) == 0 || len(crossing) == 0 {
		return nil
	}
	slices.SortFunc(strokes, byPlace)
	first, last := math.Inf(1), math.Inf(-1)
	for _, s := range crossing {
		first = min(first, s.from)
		last = max(last, s.to)
	}
	if first < strokes[0].at-2*slack {
		edges = append(edges, first)
	}
	for _, s := range strokes {
		edges = append(edges, s.at)
	}
	if last > strokes[len(strokes)-1].at+2*slack {
		edges = append(edges, last)
	}
	return slices.Compact(edges)
}

func (g *grid) bounds() box { return box{g.xs[0], g.ys[0], g.xs[len(g.xs)-1], g.ys[len(g.ys)-1]} }

func (g *grid) area() float64 {
	b := g.bounds()
	return (b.right - b.left) * (b.bottom - b.top)
}

// cellAt returns the cell that holds a point. A cell that spans columns is known by the first of them.
func (g *grid) cellAt(x, y float64) (row, column int, inside bool) {
	column = sort.SearchFloat64s(g.xs, x) - 1
	row = sort.SearchFloat64s(g.ys, y) - 1
	if column < 0 || row < 0 || column == len(g.xs)-1 || row == len(g.ys)-1 {
		return 0, 0, false
	}
	for column > 0 && !isDrawn(g.verticals, g.xs[column], y) {
		column--
	}
	return row, column, true
}

// isDrawn reports whether a stroke that lies at a coordinate passes a place.
func isDrawn(strokes []stroke, at, place float64) bool {
	after := sort.Search(len(strokes), func(i int) bool {
		return strokes[i].at > at || strokes[i].at == at && strokes[i].from-slack > place
	})
	return after > 0 && strokes[after-1].at == at && strokes[after-1].covers(place)
}
