package layout

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const (
	// wordGap is the least distance between two words that have no space character between them.
	wordGap = 0.11
	// phraseGap is the least distance between two cells or columns.
	phraseGap = 0.8
)

// word is text without a gap, in the order in which it appears from the left.
type word struct {
	text                        string
	left, right, baseline, size float64
	bold, monospace             bool
	// isWhole marks text, such as the value of a field, that is never part of another word.
	isWhole bool
	// order is the word's place in the order of drawing, and run is shared by words that were drawn in one go.
	order, run int
	// spaced says that a space character follows.
	spaced bool
}

// wordsOf joins glyphs that were drawn one after the other.
func wordsOf(glyphs []Glyph) (words []word) {
	glyphs = withoutRepeats(glyphs)
	for run := 0; len(glyphs) > 0; run++ {
		end := 1
		for end < len(glyphs) && continues(glyphs[end-1], glyphs[end]) {
			end++
		}
		words = appendWords(words, glyphs[:end], run)
		glyphs = glyphs[end:]
	}
	return words
}

// withoutRepeats drops glyphs that are drawn again in the same place, as where a picture divides the page into strips.
func withoutRepeats(glyphs []Glyph) []Glyph {
	// An imprint is a character in one square point of the page.
	type imprint struct{ first, x, y int32 }
	drawnAt := make(map[imprint]float64, len(glyphs))
	return slices.DeleteFunc(glyphs, func(g Glyph) bool {
		first, _ := utf8.DecodeRuneInString(g.Text)
		if first == ' ' || g.Width < 1 || g.IsField {
			return false
		}
		x, y := int32(math.Round(g.At.X)), int32(math.Round(g.At.Y))
		for near := x - 1; near <= x+1; near++ {
			if earlier, found := drawnAt[imprint{first, near, y}]; found && math.Abs(earlier-g.At.X) < min(1, 0.1*g.Size) {
				return true
			}
		}
		drawnAt[imprint{first, x, y}] = g.At.X
		return false
	})
}

func gapBetween(a, b Glyph) float64 { return (b.At.X - a.At.X - a.Width) / max(a.Size, b.Size) }

// continues reports whether b follows a closely on the same line.
func continues(a, b Glyph) bool {
	if a.IsField || b.IsField {
		return false
	}
	size := max(a.Size, b.Size)
	rise := math.Abs(b.At.Y-a.At.Y) / size
	back := (a.At.X - b.At.X) / size
	if accentOf(a.Text) != 0 || accentOf(b.Text) != 0 || isMark(b.Text) || a.Width == 0 {
		return rise < 0.6 && back < 1 && gapBetween(a, b) < phraseGap
	}
	return rise < 0.5 && back < 0.1 && gapBetween(a, b) < phraseGap && min(a.Size, b.Size) > 0.4*size
}

// appendWords divides a run of glyphs at its spaces and gaps.
func appendWords(words []word, glyphs []Glyph, run int) []word {
	threshold := gapThreshold(glyphs)
	var text []byte
	var current word
	var previous Glyph
	finish := func() {
		if len(text) > 0 {
			current.text = norm.NFC.String(string(text))
			words = append(words, current)
		}
		text = text[:0]
	}
	// accent waits for the letter that it stands over.
	var accent rune
	for i, glyph := range glyphs {
		if glyph.Text == " " {
			current.spaced = true
			continue
		}
		if mark := accentOf(glyph.Text); mark != 0 {
			if i+1 < len(glyphs) && standsOver(glyph, glyphs[i+1]) {
				accent = mark
				continue
			}
			if len(text) > 0 && standsOver(glyph, previous) {
				text = utf8.AppendRune(text, mark)
				continue
			}
		}
		if len(text) > 0 {
			if isOverprint(previous, glyph) {
				continue
			}
			gap := (glyph.At.X - current.right) / max(previous.Size, glyph.Size)
			// A space that takes no room is a trick of kerning.
			current.spaced = current.spaced && gap > 0.03
			if current.spaced || gap > threshold && !areCloseIdeographs(previous.Text, glyph.Text, gap) || isFootnoteOfNumber(previous, glyph) {
				current.spaced = true
				finish()
			}
		}
		if len(text) == 0 {
			current = word{left: glyph.At.X, right: glyph.At.X, bold: glyph.Bold, monospace: glyph.Monospace, isWhole: glyph.IsField, order: len(words), run: run}
		}
		if glyph.Size > current.size {
			current.size = glyph.Size
			current.baseline = glyph.At.Y
		}
		current.right = max(current.right, glyph.At.X+glyph.Width)
		text = append(text, visualOrder(glyph.Text)...)
		if accent != 0 {
			text = appendAccent(text, accent)
			accent = 0
		}
		previous = glyph
	}
	finish()
	return words
}

// gapThreshold returns the gap that separates words in a run. It is wider where all the letters are spaced out.
func gapThreshold(glyphs []Glyph) float64 {
	var gaps []float64
	tight := 0
	for i := 1; i < len(glyphs); i++ {
		first, _ := utf8.DecodeRuneInString(glyphs[i-1].Text)
		second, _ := utf8.DecodeRuneInString(glyphs[i].Text)
		if !unicode.IsLetter(first) || !unicode.IsLetter(second) {
			continue
		}
		gap := gapBetween(glyphs[i-1], glyphs[i])
		if gap < wordGap/2 {
			tight++
		}
		if tight > 2 {
			return wordGap
		}
		gaps = append(gaps, gap)
	}
	if len(gaps) < 3 || 4*tight > len(gaps) {
		return wordGap
	}
	slices.Sort(gaps)
	if usual := gaps[len(gaps)/2]; usual < 0.45 {
		return usual + wordGap
	}
	return wordGap
}

func isOverprint(a, b Glyph) bool {
	return a.Text == b.Text && math.Abs(b.At.X-a.At.X) < 0.3*a.Width
}

// isFootnoteOfNumber tells a raised digit after a digit, which must not be read as part of the number.
func isFootnoteOfNumber(a, b Glyph) bool {
	isDigit := func(text string) bool { return len(text) == 1 && unicode.IsDigit(rune(text[0])) }
	return math.Abs(a.At.Y-b.At.Y) > 0.2*max(a.Size, b.Size) && isDigit(a.Text) && isDigit(b.Text)
}

// areCloseIdeographs tells the gaps that justify Chinese and Japanese text, which has no spaces.
func areCloseIdeographs(before, after string, gap float64) bool {
	last, _ := utf8.DecodeLastRuneInString(before)
	first, _ := utf8.DecodeRuneInString(after)
	isWide := func(r rune) bool { return 0x3000 <= r && r <= 0x9fff || 0xff00 <= r && r <= 0xffef }
	return gap < 0.6 && isWide(last) && isWide(first)
}

func isMark(text string) bool {
	r, _ := utf8.DecodeRuneInString(text)
	return r >= 0x300 && unicode.Is(unicode.Mn, r)
}

// accentOf returns the combining form of an accent that is drawn as a glyph of its own, as TeX does, or else 0.
func accentOf(text string) rune {
	if len(text) != 2 && text != "`" {
		return 0
	}
	r, _ := utf8.DecodeRuneInString(text)
	i := slices.Index([]rune("`´ˆ˜¯˘˙¨˚˝ˇ¸˛"), r)
	if i < 0 {
		return 0
	}
	return []rune("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327\u0328")[i]
}

func standsOver(accent, letter Glyph) bool {
	middle := accent.At.X + accent.Width/2
	first, _ := utf8.DecodeRuneInString(letter.Text)
	return letter.At.X < middle && middle < letter.At.X+letter.Width && unicode.IsLetter(first) && accentOf(letter.Text) == 0
}

// appendAccent also gives back the dot that an i lost to make room.
func appendAccent(text []byte, accent rune) []byte {
	if stem, isDotless := bytes.CutSuffix(text, []byte("ı")); isDotless {
		text = stem
		text = append(text, 'i')
	}
	return utf8.AppendRune(text, accent)
}

// byLeft orders words from the left, and those at one place as they were drawn.
func byLeft(a, b word) int { return cmp.Or(cmp.Compare(a.left, b.left), a.order-b.order) }
