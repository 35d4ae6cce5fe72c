package layout

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"
)

// box is a rectangle in a [view].
type box struct{ left, top, right, bottom float64 }

// phrase is words that are close together on a line, such as a table's cell or
// one line of a column. A ruled table takes part in the reading order as one phrase.
type phrase struct {
	box
	words          []word
	baseline, size float64
	// length is the number of bytes of text, and order that of the first word.
	length, order int
	// rows is set for a ruled table, which has no words.
	rows [][]string
}

func newPhrase(words []word) *phrase {
	p := &phrase{words: words, order: words[0].order}
	p.left = words[0].left
	p.right = words[0].right
	longest := 0
	for _, w := range words {
		p.right = max(p.right, w.right)
		p.length += len(w.text) + 1
		if len(w.text) > longest {
			longest = len(w.text)
			p.baseline, p.size = w.baseline, w.size
		}
	}
	p.top = p.baseline - 0.7*p.size
	p.bottom = p.baseline + 0.1*p.size
	return p
}

// phrasesOf joins words that are close, in whatever order they were drawn.
func phrasesOf(words []word) (phrases []*phrase) {
	var runs []*phrase
	for len(words) > 0 {
		end := 1
		for end < len(words) && words[end].run == words[0].run && !words[end].isWhole && !isFar(words[end-1], words[end]) {
			end++
		}
		runs = append(runs, newPhrase(words[:end]))
		words = words[end:]
	}
	for _, l := range linesOf(runs) {
		for len(l) > 0 {
			joined := slices.Clone(l[0].words)
			right := l[0].right
			end := 1
			for ; end < len(l) && adjoins(l[end-1], l[end], right); end++ {
				joined = append(joined, l[end].words...)
				right = max(right, l[end].right)
			}
			phrases = append(phrases, newPhrase(withoutOverprints(joined)))
			l = l[end:]
		}
	}
	return phrases
}

// isFar tells two words with several spaces between them.
func isFar(a, b word) bool { return b.left-a.right > phraseGap*max(a.size, b.size) }

// adjoins reports whether b goes on where a line has reached right with a.
func adjoins(a, b *phrase, right float64) bool {
	widest := 0.5
	if a.words[0].monospace && b.words[0].monospace {
		widest = phraseGap
	}
	return b.left-right < widest*min(a.size, b.size)
}

// withoutOverprints drops words that are drawn twice, for bold type or a shadow.
func withoutOverprints(words []word) []word {
	slices.SortFunc(words, byLeft)
	return slices.CompactFunc(words, func(a, b word) bool {
		return a.text == b.text && math.Abs(a.left-b.left) < min(0.2*a.size, (a.right-a.left)/2)
	})
}

// line is phrases on one baseline, from the left.
type line []*phrase

// linesOf groups phrases into lines, from the top.
func linesOf(phrases []*phrase) (lines []line) {
	phrases = slices.Clone(phrases)
	slices.SortStableFunc(phrases, func(a, b *phrase) int { return cmp.Compare(a.baseline, b.baseline) })
	for len(phrases) > 0 {
		// The longest phrase so far sets the baseline, so that raised and lowered text both join it.
		anchor := phrases[0]
		end := 1
		for ; end < len(phrases) && sharesLine(anchor, phrases[end]); end++ {
			if phrases[end].length > anchor.length {
				anchor = phrases[end]
			}
		}
		l := line(phrases[:end:end])
		slices.SortStableFunc(l, func(a, b *phrase) int { return cmp.Compare(a.left, b.left) })
		lines = append(lines, l)
		phrases = phrases[end:]
	}
	return lines
}

func sharesLine(a, b *phrase) bool {
	reach := min(0.45*max(a.size, b.size), 0.7*min(a.size, b.size))
	return a.rows == nil && b.rows == nil && math.Abs(a.baseline-b.baseline) < reach
}

// main returns the phrase with the most text, which gives the line its size and baseline.
func (l line) main() *phrase {
	return slices.MaxFunc(l, func(a, b *phrase) int { return a.length - b.length })
}

// all reports whether every word passes a test.
func (l line) all(test func(word) bool) bool {
	for _, p := range l {
		for _, w := range p.words {
			if !test(w) {
				return false
			}
		}
	}
	return true
}

func (l line) isMonospace() bool { return l.all(func(w word) bool { return w.monospace }) }

func (l line) text() string {
	var text strings.Builder
	var previous word
	for _, p := range l {
		for _, w := range p.words {
			if text.Len() > 0 && !touches(previous, w) {
				text.WriteByte(' ')
			}
			text.WriteString(w.text)
			previous = w
		}
	}
	return logicalOrder(shortenLeaders(strings.TrimSpace(text.String())))
}

// touches reports whether two pieces that were drawn separately are one word.
func touches(a, b word) bool {
	gap := (b.left - a.right) / max(a.size, b.size)
	isLevel := math.Abs(a.baseline-b.baseline) < 0.2*a.size
	if a.isWhole || b.isWhole || a.spaced && gap > 0.03 || a.run == b.run || !isLevel {
		return false
	}
	return -0.3 < gap && gap < wordGap || areCloseIdeographs(a.text, b.text, gap)
}

// shortenLeaders cuts the rows of dots that lead to a page number.
func shortenLeaders(text string) string {
	for _, leader := range []string{". . . . . ", "......"} {
		if before, after, found := strings.Cut(text, leader); found {
			return strings.TrimSpace(strings.TrimRight(before, " ") + " … " + strings.TrimLeft(after, ". "))
		}
	}
	return text
}

// isNumber reports whether text is mostly digits, as an amount or a date is.
func isNumber(text string) bool {
	digits, letters := 0, 0
	for _, r := range text {
		if unicode.IsDigit(r) {
			digits++
		} else if unicode.IsLetter(r) {
			letters++
		}
	}
	return digits > letters
}
