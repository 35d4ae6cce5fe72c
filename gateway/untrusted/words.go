package untrusted

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// wordsOf reduces a text to its words, in lower case and with one space between them.
// Spellings that a model would read alike then compare as equal.
func wordsOf(text string) string {
	var words strings.Builder
	words.Grow(len(text))
	atBreak := false
	for _, c := range norm.NFKD.String(text) {
		c = revealed(c)
		if c > unicode.MaxASCII && unicode.In(c, unicode.Mn, unicode.Cf) { // Accents and invisible characters do not part a word.
			continue
		}
		if !unicode.IsLetter(c) && !unicode.IsNumber(c) {
			atBreak = true
			continue
		}
		alone := isWordByItself(c)
		if (atBreak || alone) && words.Len() > 0 {
			words.WriteByte(' ')
		}
		words.WriteRune(unicode.ToLower(c))
		atBreak = alone
	}
	return words.String()
}

// revealed turns a Unicode tag, which people do not see but models read, into the ASCII character that it stands for.
func revealed(c rune) rune {
	const firstTag, lastTag, offset = 0xE0020, 0xE007E, 0xE0000
	if firstTag <= c && c <= lastTag {
		return c - offset
	}
	return c
}

// isWordByItself reports whether a letter is of a script that puts no spaces between words.
func isWordByItself(c rune) bool {
	return c > unicode.MaxLatin1 && unicode.In(c, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar)
}

func countWords(words string) int {
	if words == "" {
		return 0
	}
	return strings.Count(words, " ") + 1
}

// nameWords returns the words of a name in a program, such as replyTo or file_id.
func nameWords(name string) []string {
	var spaced strings.Builder
	var last rune
	for _, c := range name {
		if unicode.IsUpper(c) && unicode.IsLower(last) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(c)
		last = c
	}
	return strings.Fields(wordsOf(spaced.String()))
}

// vocabulary is a list of words with a space around each.
type vocabulary string

func (v vocabulary) has(word string) bool { return strings.Contains(string(v), " "+word+" ") }

// hasWordOf reports whether any word of a name in a program is in the vocabulary.
func (v vocabulary) hasWordOf(name string) bool {
	return slices.ContainsFunc(nameWords(name), v.has)
}
