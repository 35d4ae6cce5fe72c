package untrusted

import "strings"

// pieceBreak stands between the texts of a passage. It is no word, so no phrase is found across it.
const pieceBreak = " | "

// joinPieces returns texts, each reduced to its words, as a passage stores them.
func joinPieces(pieces []string) string {
	if len(pieces) == 0 {
		return ""
	}
	return pieceBreak + strings.Join(pieces, pieceBreak) + pieceBreak
}

// passage is some of a result's texts, ready to be searched.
type passage struct {
	words string
	// letters is the words with no spaces. It is made on first use.
	letters string
}

// nowhere is the place of what a passage does not have.
const nowhere = -1

// findPhrase returns where the passage has some words in a row.
func (p *passage) findPhrase(words string) int { return strings.Index(p.words, " "+words+" ") }

// shortestSpelling is the least number of letters that are unlikely to stand in a row by chance.
const shortestSpelling = 8

// findSpelling returns where the passage has a text's letters in a row, however they are spaced, and even with "dot" for a dot.
func (p *passage) findSpelling(text string) int {
	for _, spelling := range []string{text, strings.ReplaceAll(text, ".", " dot ")} {
		if at := p.findLetters(wordsOf(spelling)); at != nowhere {
			return at
		}
	}
	return nowhere
}

func (p *passage) findLetters(words string) int {
	letters := strings.ReplaceAll(words, " ", "")
	if len(letters) < shortestSpelling {
		return p.findPhrase(words)
	}
	if p.letters == "" {
		p.letters = strings.ReplaceAll(p.words, " ", "")
	}
	skipped := strings.Index(p.letters, letters)
	if skipped == nowhere {
		return nowhere
	}
	at := 0
	for ; skipped > 0; at++ {
		if p.words[at] != ' ' {
			skipped--
		}
	}
	return at
}

// excerpt returns the words around a place, from the one text that it is in.
func (p *passage) excerpt(at int) string {
	const before, after = 120, 200
	start := max(at-before, 0)
	if i := strings.LastIndex(p.words[start:at+1], "|"); i >= 0 {
		start += i
	}
	text := p.words[start:min(at+after, len(p.words))]
	// The first word may be cut, or is the break. So is the last.
	words := strings.Fields(text)
	for i, word := range words {
		if i > 1 && word == "|" {
			words = words[:i+1]
			break
		}
	}
	if len(words) <= 2 {
		return ""
	}
	return strings.Trim(strings.Join(words[1:len(words)-1], " "), "| ")
}
