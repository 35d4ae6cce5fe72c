package layout

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/plugins/internal/document/format"
)

const (
	maxSplits = 16
	// maxGutters is how many left edges are tried as the start of a column.
	maxGutters = 16
	// proseLength is the number of bytes from which a phrase looks like a line of running text.
	proseLength = 25
)

// band is phrases that no horizontal line can separate.
type band struct {
	top, bottom float64
	phrases     []*phrase
}

// split is a stretch of bands that a gutter divides into two columns.
type split struct {
	first, end  int
	left, right []*phrase
	score       int
}

// readingOrder divides phrases into regions without columns, in the order in which they are read.
func readingOrder(phrases []*phrase, depth int, budget *format.Budget) (regions [][]*phrase) {
	if len(phrases) == 0 || budget.Err() != nil {
		return nil
	}
	bands := bandsOf(phrases)
	var best split
	if depth < maxSplits {
		best = bestSplit(bands, phrases)
	}
	if best.score == 0 {
		return [][]*phrase{phrases}
	}
	if runsFromRight(best.right) {
		best.left, best.right = best.right, best.left
	}
	for _, part := range [][]*phrase{phrasesIn(bands[:best.first]), best.left, best.right, phrasesIn(bands[best.end:])} {
		regions = append(regions, readingOrder(part, depth+1, budget)...)
	}
	return regions
}

func bandsOf(phrases []*phrase) (bands []band) {
	slices.SortStableFunc(phrases, func(a, b *phrase) int { return cmp.Compare(a.top, b.top) })
	for _, p := range phrases {
		if len(bands) == 0 || p.top > bands[len(bands)-1].bottom {
			bands = append(bands, band{top: p.top, bottom: p.bottom})
		}
		last := &bands[len(bands)-1]
		last.bottom = max(last.bottom, p.bottom)
		last.phrases = append(last.phrases, p)
	}
	return bands
}

func phrasesIn(bands []band) (phrases []*phrase) {
	for _, b := range bands {
		phrases = append(phrases, b.phrases...)
	}
	return phrases
}

func bestSplit(bands []band, phrases []*phrase) (best split) {
	for _, gutter := range guttersOf(phrases) {
		crosses := func(p *phrase) bool { return p.left < gutter && p.right > gutter }
		for first := 0; first < len(bands); first++ {
			end := first
			for end < len(bands) && !slices.ContainsFunc(bands[end].phrases, crosses) {
				end++
			}
			if candidate := splitAt(bands, first, end, gutter); candidate.score > best.score {
				best = candidate
			}
			first = end
		}
	}
	return best
}

// guttersOf returns places just before the left edges at which the most text starts.
func guttersOf(phrases []*phrase) []float64 {
	weights := map[float64]int{}
	for _, p := range phrases {
		weights[2*math.Floor(p.left/2)-2] += p.length
	}
	gutters := slices.SortedFunc(maps.Keys(weights), func(a, b float64) int {
		return cmp.Or(weights[b]-weights[a], cmp.Compare(a, b))
	})
	return gutters[:min(len(gutters), maxGutters)]
}

// splitAt scores bands that a gutter runs through. The score is 0 unless the two sides are columns.
func splitAt(bands []band, first, end int, gutter float64) split {
	// A running head, a footer or the next heading stands apart from the columns.
	for range 2 {
		if end-first > 2 && standsApart(bands[first], bands[first+1].top-bands[first].bottom) {
			first++
		}
		if end-first > 2 && standsApart(bands[end-1], bands[end-1].top-bands[end-2].bottom) {
			end--
		}
	}
	s := split{first: first, end: end}
	phrases := phrasesIn(bands[first:end])
	slices.SortFunc(phrases, func(a, b *phrase) int { return a.order - b.order })
	// switches counts how often the drawing went from one side to the other.
	switches := 0
	for i, p := range phrases {
		if p.left < gutter {
			s.left = append(s.left, p)
		} else {
			s.right = append(s.right, p)
		}
		if i > 0 && (p.left < gutter) != (phrases[i-1].left < gutter) {
			switches++
		}
	}
	if len(s.left) > 0 && len(s.right) > 0 && areColumns(sideOf(s.left), sideOf(s.right), switches) {
		s.score = len(phrases)
	}
	return s
}

func standsApart(b band, gap float64) bool {
	size := b.phrases[0].size
	return gap > 1.3*size && b.bottom-b.top < 1.5*size
}

// side describes the text on one side of a gutter.
type side struct {
	lines []line
	width float64
	// isProse says that most text is in long phrases, and isJustified that most lines fill the width.
	isProse, isJustified bool
	hasTable             bool
	// numbers counts the lines that are only an amount or the like.
	numbers int
	// fields counts the phrases that are the values of a form.
	fields int
}

func sideOf(phrases []*phrase) side {
	s := side{lines: linesOf(phrases)}
	left, right := math.Inf(1), math.Inf(-1)
	total, inProse, proseLines := 0, 0, 0
	for _, p := range phrases {
		left = min(left, p.left)
		right = max(right, p.right)
		total += p.length
		s.hasTable = s.hasTable || p.rows != nil
		if p.rows == nil && p.words[0].isWhole {
			s.fields++
		}
		if p.length >= proseLength {
			inProse += p.length
			proseLines++
		}
	}
	s.width = right - left
	full := 0
	for _, l := range s.lines {
		main := l.main()
		if main.right-main.left > 0.8*s.width {
			full++
		}
		if !slices.ContainsFunc(l, func(p *phrase) bool { return !isNumber(line{p}.text()) }) {
			s.numbers++
		}
	}
	s.isProse = proseLines >= 2 && 3*inProse > 2*total
	s.isJustified = 3*full > 2*len(s.lines)
	return s
}

// areColumns tells columns, which are read one after the other, from a table,
// which is read across. Programs nearly always draw text in the order of reading.
func areColumns(left, right side, switches int) bool {
	shorter := min(len(left.lines), len(right.lines))
	isDrawnApart := switches <= 1+shorter/5
	areAlike := min(left.width, right.width) > 0.75*max(left.width, right.width)
	switch {
	case 2*right.fields >= len(right.lines), 2*left.fields >= len(left.lines):
		// Fields are drawn last, but belong beside their labels.
		return false
	case !isDrawnApart:
		return left.isProse && right.isProse && left.isJustified && right.isJustified && areAlike && shorter >= 6
	case left.hasTable || right.hasTable:
		return true
	case 2*left.numbers > len(left.lines) || 2*right.numbers > len(right.lines):
		return false
	case left.isProse && right.isProse, areAlike && shorter >= 15 && left.numbers+right.numbers < shorter/4:
		return true
	}
	return shorter >= 2 && 4*countAligned(left.lines, right.lines) < 3*shorter
}

// countAligned counts the baselines that two sides share.
func countAligned(left, right []line) (count int) {
	for len(left) > 0 && len(right) > 0 {
		a, b := left[0].main(), right[0].main()
		if math.Abs(a.baseline-b.baseline) < 0.2*a.size {
			count++
		}
		if a.baseline < b.baseline {
			left = left[1:]
		} else {
			right = right[1:]
		}
	}
	return count
}

// runsFromRight reports whether most words are Hebrew or Arabic, whose columns start on the right.
func runsFromRight(phrases []*phrase) bool {
	balance := 0
	for _, p := range phrases {
		for _, w := range p.words {
			if strings.ContainsFunc(w.text, isRightToLeft) {
				balance++
			} else {
				balance--
			}
		}
	}
	return balance > 0
}
