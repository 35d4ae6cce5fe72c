package layout

import (
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/patchbay-mcp/patchbay/plugins/internal/document/format"
)

const (
	// paragraphGap is the distance of baselines that starts a paragraph.
	paragraphGap = 1.55
	// longestHeading is in bytes.
	longestHeading = 150
)

// writer collects a page's blocks of Markdown.
type writer struct {
	budget *format.Budget
	blocks []string
	// bodySize and bodyIsBold describe most of the page's text. Headings stand out from it.
	bodySize   float64
	bodyIsBold bool
}

func (w *writer) setBodyStyle(words []word) {
	amounts := map[float64]int{}
	boldness := 0
	for _, word := range words {
		size := math.Round(2*word.size) / 2
		amounts[size] += len(word.text)
		if amounts[size] > amounts[w.bodySize] {
			w.bodySize = size
		}
		if word.bold {
			boldness += len(word.text)
		} else {
			boldness -= len(word.text)
		}
	}
	w.bodyIsBold = boldness > 0
}

// writeRegion writes text without columns from the top.
func (w *writer) writeRegion(phrases []*phrase) {
	lines := linesOf(phrases)
	var prose []line
	for len(lines) > 0 && w.budget.Err() == nil {
		rows, count := lines[0][0].rows, 1
		if rows == nil && !lines[0].isMonospace() {
			rows, count = alignedTable(lines)
		}
		if rows == nil {
			prose = append(prose, lines[:count]...)
		} else {
			w.writeProse(prose)
			prose = nil
			w.writeTable(rows)
		}
		lines = lines[count:]
	}
	w.writeProse(prose)
}

func (w *writer) writeTable(rows [][]string) {
	var table strings.Builder
	_ = format.WriteTable(&table, rows) // A Builder does not fail.
	w.blocks = append(w.blocks, strings.TrimSuffix(table.String(), "\n"))
}

// writeProse divides lines into paragraphs, headings and code.
func (w *writer) writeProse(lines []line) {
	spacing := usualSpacing(lines)
	for len(lines) > 0 {
		end := 1
		for end < len(lines) && !startsBlock(lines[end-1], lines[end], spacing) {
			end++
		}
		w.blocks = append(w.blocks, w.block(lines[:end]))
		lines = lines[end:]
	}
}

// usualSpacing returns a distance of baselines that is common within paragraphs.
func usualSpacing(lines []line) float64 {
	const fewest = 6
	if len(lines) < fewest {
		return 0
	}
	var gaps []float64
	for i := 1; i < len(lines); i++ {
		gaps = append(gaps, spacingOf(lines[i-1], lines[i]))
	}
	slices.Sort(gaps)
	return min(gaps[len(gaps)/4], 2.4)
}

func spacingOf(above, below line) float64 {
	a, b := above.main(), below.main()
	return (b.baseline - a.baseline) / max(a.size, b.size)
}

func startsBlock(above, below line, usual float64) bool {
	if above.isMonospace() && below.isMonospace() {
		return false
	}
	ratio := above.main().size / below.main().size
	return spacingOf(above, below) > max(paragraphGap, 1.2*usual) || ratio > 1.15 || ratio < 1/1.15
}

func (w *writer) block(lines []line) string {
	if len(lines) > 1 && !slices.ContainsFunc(lines, func(l line) bool { return !l.isMonospace() }) {
		return codeOf(lines)
	}
	texts := textsOf(lines)
	if prefix := w.headingPrefix(lines, texts); prefix != "" {
		return prefix + strings.Join(texts, " ")
	}
	for i, text := range texts {
		texts[i] = markLine(text)
	}
	return strings.Join(texts, "\n")
}

// headingPrefix returns nothing for lines that are no heading.
func (w *writer) headingPrefix(lines []line, texts []string) string {
	text := strings.Join(texts, " ")
	if len(lines) > 3 || len(text) > longestHeading || strings.HasSuffix(text, ".") || !strings.ContainsFunc(text, unicode.IsLetter) || len(lines[0]) > 2 {
		return ""
	}
	size := lines[0].main().size
	isBold := len(lines) == 1 && lines[0].all(func(w word) bool { return w.bold }) && !w.bodyIsBold
	isLabelled := strings.Contains(text, ": ")
	// Ordinary text is no heading just because the page is full of small print.
	const smallestBody = 9
	switch ratio := size / max(w.bodySize, smallestBody); {
	case ratio >= 1.7:
		return "# "
	case ratio >= 1.3:
		return "## "
	case ratio >= 1.15, isBold && !isLabelled && size > 0.95*w.bodySize:
		return "### "
	}
	return ""
}

// textsOf returns the text of lines, and mends words that a hyphen divides between two of them.
func textsOf(lines []line) (texts []string) {
	for _, l := range lines {
		text := l.text()
		if last := len(texts) - 1; last >= 0 && isDivided(texts[last], text) {
			ending, rest, _ := strings.Cut(text, " ")
			texts[last] = mend(texts[last], ending)
			text = rest
		}
		if text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

// mend drops the hyphen that ends a line, except in an address, a path or a word that has other hyphens.
func mend(above, ending string) string {
	_, hyphen := utf8.DecodeLastRuneInString(above)
	bare := above[:len(above)-hyphen]
	if strings.ContainsAny(bare[strings.LastIndexByte(bare, ' ')+1:]+ending, "/@_-") {
		return above + ending
	}
	return bare + ending
}

func isDivided(above, below string) bool {
	const longestLine = 2000
	hyphen, size := utf8.DecodeLastRuneInString(above)
	before, _ := utf8.DecodeLastRuneInString(above[:len(above)-size])
	after, _ := utf8.DecodeRuneInString(below)
	return (hyphen == '-' || hyphen == '‐') && unicode.IsLetter(before) && unicode.IsLower(after) && len(above) < longestLine
}

// markLine turns a bullet into Markdown's, and keeps other text from passing for a heading, a table or code.
func markLine(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	isSymbol := (first == utf8.RuneError || unicode.Is(unicode.Co, first)) && strings.HasPrefix(text[size:], " ")
	if isSymbol || strings.ContainsRune("•◦▪●■‣", first) {
		return "- " + strings.TrimSpace(text[size:])
	}
	if first == '#' || first == '|' || strings.HasPrefix(text, "```") {
		return `\` + text
	}
	return text
}

// codeOf keeps the columns of text in a typewriter font, which may be a program or a printed report.
func codeOf(lines []line) string {
	const widestGap = 80
	margin := math.Inf(1)
	for _, l := range lines {
		margin = min(margin, l[0].left)
	}
	var code strings.Builder
	for i, l := range lines {
		if i > 0 && spacingOf(lines[i-1], l) > 2 {
			code.WriteByte('\n')
		}
		first := l.main().words[0]
		pitch := max((first.right-first.left)/float64(utf8.RuneCountInString(first.text)), 0.3*first.size)
		column := 0
		for j, p := range l {
			spaces := max(min(j, 1), min(int(math.Round((p.left-margin)/pitch))-column, widestGap))
			text := line{p}.text()
			code.WriteString(strings.Repeat(" ", spaces) + text)
			column += spaces + utf8.RuneCountInString(text)
		}
		code.WriteByte('\n')
	}
	fence := "```"
	if strings.Contains(code.String(), fence) {
		fence = "~~~~~~"
	}
	return fence + "\n" + code.String() + fence
}
