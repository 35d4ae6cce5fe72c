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
// Placing a point twice gives it back.
type view struct{ sin, cos float64 }

func viewAt(angle int) view {
	sin, cos := math.Sincos(float64(angle) * math.Pi / 180)
	return view{sin, cos}
}

func (v view) place(p Point) Point { return Point{p.X*v.cos + p.Y*v.sin, p.X*v.sin - p.Y*v.cos} }

// Markdown returns a page's text. It changes the glyphs, which are in the order of drawing.
// The direction with the most text comes first. It stops early when the budget is exceeded.
func Markdown(glyphs []Glyph, rules []Rule, budget *format.Budget) string {
	byAngle := map[int][]Glyph{}
	for rest := glyphs; len(rest) > 0; {
		angle := rest[0].Angle
		v := viewAt(angle)
		end := 0
		for ; end < len(rest) && rest[end].Angle == angle; end++ {
			rest[end].At = v.place(rest[end].At)
		}
		byAngle[angle] = append(byAngle[angle], rest[:end]...)
		rest = rest[end:]
	}
	angles := slices.SortedFunc(maps.Keys(byAngle), func(a, b int) int {
		return cmp.Or(len(byAngle[b])-len(byAngle[a]), a-b)
	})
	if len(angles) == 0 {
		return ""
	}
	upright := viewAt(angles[0])
	words := wordsOf(byAngle[angles[0]])
	grids := gridsOf(rules, upright)
	var turned [][]*phrase
	for _, angle := range angles[1:] {
		phrases := phrasesOf(wordsOf(byAngle[angle]))
		inCells, rest := turnIntoCells(phrases, viewAt(angle), upright, grids)
		words = append(words, inCells...)
		turned = append(turned, rest)
	}

	w := &writer{budget: budget}
	w.setBodyStyle(words)
	tables, words := ruledTables(grids, words, budget)
	for _, phrases := range slices.Insert(turned, 0, append(phrasesOf(words), tables...)) {
		for _, region := range readingOrder(phrases, 0, budget) {
			w.writeRegion(region)
		}
	}
	return strings.Join(w.blocks, "\n\n")
}
