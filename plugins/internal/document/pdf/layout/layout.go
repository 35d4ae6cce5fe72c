// Package layout turns the glyphs of a page into Markdown. It joins glyphs into
// words and words into phrases, finds tables and columns, and reads them in order.
//
// Distances are in ems, that is in multiples of the font size, unless they say otherwise.
package layout

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/plugins/internal/document/format"
)

// Point is a place on the page, with Y going up.
type Point struct{ X, Y float64 }

// Rule is a straight line that is drawn on the page.
type Rule struct{ From, To Point }

// Glyph is a character, or a longer text that cannot be divided.
type Glyph struct {
	Text string
	// At is the start of the glyph's baseline.
	At          Point
	Width, Size float64
	// Angle is the direction of writing, from [AngleOf].
	Angle           int
	Bold, Monospace bool
	// IsField marks the value of a form's field, which is never part of another word.
	IsField bool
}

// AngleOf returns a direction in degrees. One that is nearly along an edge of the page, as on a skewed scan, counts as along it.
func AngleOf(x, y float64) int {
	angle := math.Atan2(y, x) * 180 / math.Pi
	if square := 90 * math.Round(angle/90); math.Abs(angle-square) < 4 {
		angle = square
	}
	return (int(math.Round(angle)) + 360) % 360
}

// Covering returns the first glyph, widened over the others.
func Covering(glyphs []Glyph) Glyph {
	whole := glyphs[0]
	view := viewAt(whole.Angle)
	start := view.place(whole.At).X
	end := start
	for _, glyph := range glyphs {
		x := view.place(glyph.At).X
		end = max(end, x+glyph.Width)
		if x < start {
			start = x
			whole.At = glyph.At
		}
	}
	whole.Width = end - start
	return whole
}

// view looks at the page so that text of one angle runs to the right, and Y goes down.
type view struct{ sin, cos float64 }

func viewAt(angle int) view {
	sin, cos := math.Sincos(float64(angle) * math.Pi / 180)
	return view{sin, cos}
}

func (v view) place(p Point) Point { return Point{p.X*v.cos + p.Y*v.sin, p.X*v.sin - p.Y*v.cos} }

// Markdown returns a page's text. Glyphs are in the order in which they were drawn. The
// direction with the most text comes first. It stops early when the budget is exceeded.
func Markdown(glyphs []Glyph, rules []Rule, budget *format.Budget) string {
	byAngle := map[int][]Glyph{}
	for _, glyph := range glyphs {
		glyph.At = viewOf(glyph).place(glyph.At)
		byAngle[glyph.Angle] = append(byAngle[glyph.Angle], glyph)
	}
	angles := slices.SortedFunc(maps.Keys(byAngle), func(a, b int) int {
		return cmp.Or(len(byAngle[b])-len(byAngle[a]), a-b)
	})
	w := &writer{budget: budget}
	for i, angle := range angles {
		words := wordsOf(byAngle[angle])
		var tables []*phrase
		if i == 0 {
			w.setBodyStyle(words)
			grids := gridsOf(rules, viewAt(angle))
			tables, words = ruledTables(grids, words, budget)
		}
		for _, region := range readingOrder(append(phrasesOf(words), tables...), 0, budget) {
			w.writeRegion(region)
		}
	}
	return strings.Join(w.blocks, "\n\n")
}

func viewOf(glyph Glyph) view {
	if glyph.Angle == 0 {
		return view{0, 1}
	}
	return viewAt(glyph.Angle)
}
