package layout

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/bidi"
)

func classOf(r rune) bidi.Class {
	properties, _ := bidi.LookupRune(r)
	return properties.Class()
}

func isRightToLeft(r rune) bool { return r >= 0x590 && (classOf(r) == bidi.R || classOf(r) == bidi.AL) }

func isLeftToRight(r rune) bool { return classOf(r) == bidi.L }

// visualOrder turns the text of one glyph, such as an Arabic ligature, into the order of the page.
func visualOrder(text string) string {
	if len(text) <= 2 {
		return text
	}
	// Reordering twice gives back the text.
	return logicalOrder(text)
}

// logicalOrder turns a line with Hebrew or Arabic from the order of the page into the order of reading.
func logicalOrder(text string) string {
	if !strings.ContainsFunc(text, isRightToLeft) {
		return text
	}
	runes := []rune(text)
	balance := 0
	for _, r := range runes {
		if isRightToLeft(r) {
			balance++
		} else if isLeftToRight(r) {
			balance--
		}
	}
	if balance < 0 {
		for _, stretch := range stretches(runes, isRightToLeft, isLeftToRight) {
			readFromRight(stretch)
		}
	} else {
		readFromRight(runes)
	}
	return string(runes)
}

// readFromRight reverses text, except for the Latin words and the numbers in it.
func readFromRight(runes []rune) {
	slices.Reverse(runes)
	isForward := func(r rune) bool { return isLeftToRight(r) || unicode.IsDigit(r) }
	for _, stretch := range stretches(runes, isForward, isRightToLeft) {
		if slices.ContainsFunc(stretch, isLeftToRight) {
			slices.Reverse(stretch)
			continue
		}
		for _, number := range stretches(stretch, unicode.IsDigit, unicode.IsSpace) {
			slices.Reverse(number)
		}
	}
}

// stretches returns the longest parts that start and end with a member and hold no divider.
func stretches(runes []rune, isMember, isDivider func(rune) bool) (found [][]rune) {
	for start := 0; start < len(runes); start++ {
		if !isMember(runes[start]) {
			continue
		}
		end := start + 1
		for i := end; i < len(runes) && !isDivider(runes[i]); i++ {
			if isMember(runes[i]) {
				end = i + 1
			}
		}
		found = append(found, runes[start:end])
		start = end - 1
	}
	return found
}
