package office

import (
	"fmt"
	"strconv"
	"strings"
)

const (
	bullet     = "-"
	listLevels = 9
)

// wordLists numbers paragraphs as Word does, since a contract's text refers to its clauses by those numbers.
type wordLists struct {
	byID map[string]*wordList
	// counts has the last number at each level, by the id of the definition that lists share.
	counts map[string]*[listLevels]listCount
	begun  map[string]bool
}

type listCount struct {
	last    int
	running bool
}

type wordList struct {
	definition string
	levels     [listLevels]*element
	// restarts has the number at which the list starts a level anew, where it does.
	restarts map[int]int
}

func readLists(root *element) wordLists {
	definitions := map[string]*element{}
	byStyle := map[string]*element{}
	for definition := range root.each("abstractNum") {
		definitions[definition.attribute("abstractNumId")] = definition
		byStyle[definition.child("styleLink").attribute("val")] = definition
	}
	lists := wordLists{byID: map[string]*wordList{}}
	for instance := range root.each("num") {
		definition := definitions[instance.child("abstractNumId").attribute("val")]
		if style, linked := definition.child("numStyleLink").lookUp("val"); linked {
			definition = byStyle[style]
		}
		list := &wordList{definition: definition.attribute("abstractNumId"), restarts: map[int]int{}}
		list.takeLevels(definition)
		for override := range instance.each("lvlOverride") {
			list.takeLevels(override)
			if start := override.child("startOverride"); start != nil {
				list.restarts[override.number("ilvl", 0)] = start.number("val", 1)
			}
		}
		lists.byID[instance.attribute("numId")] = list
	}
	return lists
}

func (l *wordList) takeLevels(parent *element) {
	for level := range parent.each("lvl") {
		if i := level.number("ilvl", -1); 0 <= i && i < listLevels {
			l.levels[i] = level
		}
	}
}

func (l *wordList) start(level int) int { return l.levels[level].child("start").number("val", 1) }

// restart makes ready to number the document from its beginning.
func (ls *wordLists) restart() {
	ls.counts = map[string]*[listLevels]listCount{}
	ls.begun = map[string]bool{}
}

// next counts a paragraph, and returns its label if it is an item of a list.
func (ls *wordLists) next(id string, level int) (label string, isItem bool) {
	list := ls.byID[id]
	if list == nil || level < 0 || level >= listLevels || list.levels[level] == nil {
		return "", false
	}
	counts := ls.countsOf(id, list)
	for i := range counts {
		switch {
		case i > level:
			counts[i] = listCount{}
		case !counts[i].running:
			counts[i] = listCount{last: list.start(i), running: true}
		case i == level:
			counts[i].last++
		}
	}
	label = list.label(level, counts)
	return label, label != ""
}

func (ls *wordLists) countsOf(id string, list *wordList) *[listLevels]listCount {
	counts := ls.counts[list.definition]
	if counts == nil {
		counts = new([listLevels]listCount)
		ls.counts[list.definition] = counts
	}
	if ls.begun[id] {
		return counts
	}
	ls.begun[id] = true
	for level, start := range list.restarts {
		if level < 0 || level >= listLevels {
			continue
		}
		counts[level] = listCount{}
		if start != list.start(level) {
			counts[level] = listCount{last: start - 1, running: true}
		}
	}
	return counts
}

// label fills in a level's pattern, such as "%1.%2".
func (l *wordList) label(level int, counts *[listLevels]listCount) string {
	styleOf := func(level int) string { return l.levels[level].child("numFmt").attribute("val") }
	if styleOf(level) == "bullet" {
		return bullet
	}
	const longestLabel = 100
	label := fmt.Sprintf("%.*s", longestLabel, l.levels[level].child("lvlText").attribute("val"))
	allDecimal := isOn(l.levels[level].child("isLgl"))
	for i := range level + 1 {
		style := styleOf(i)
		if allDecimal {
			style = "decimal"
		}
		label = strings.ReplaceAll(label, "%"+strconv.Itoa(i+1), numeral(counts[i].last, style))
	}
	return strings.TrimSpace(fmt.Sprintf("%.*s", longestLabel, label))
}

func numeral(n int, style string) string {
	const largestRoman = 3999
	if n < 1 || n > largestRoman {
		return strconv.Itoa(n)
	}
	switch style {
	case "none":
		return ""
	case "decimalZero":
		return fmt.Sprintf("%02d", n)
	case "lowerLetter": // After z comes aa, and then bb.
		return strings.Repeat(string(rune('a'+(n-1)%26)), (n-1)/26+1)
	case "upperLetter":
		return strings.ToUpper(numeral(n, "lowerLetter"))
	case "upperRoman":
		return roman(n)
	case "lowerRoman":
		return strings.ToLower(roman(n))
	}
	return strconv.Itoa(n)
}

func roman(n int) string {
	signs := strings.Fields("M CM D CD C XC L XL X IX V IV I")
	var text strings.Builder
	for i, value := range []int{1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1} {
		text.WriteString(strings.Repeat(signs[i], n/value))
		n %= value
	}
	return text.String()
}
