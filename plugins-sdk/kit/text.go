// Package kit holds what the tools of most connectors need: cursors, names,
// times, files, and text cut to size.
package kit

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

// Clip keeps the first limit characters of text, and says so if that cuts any.
func Clip(text string, limit int) string {
	kept := 0
	for i := range text {
		if kept == limit {
			return fmt.Sprintf("%s… [cut: %d more characters]", text[:i], utf8.RuneCountInString(text[i:]))
		}
		kept++
	}
	return text
}

// Mentions reports whether any of the texts holds part, in any letter case.
func Mentions(part string, texts ...string) bool {
	part = strings.ToLower(part)
	return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(strings.ToLower(text), part) })
}

// Regexp compiles a pattern on first use, so that a package variable costs no process time at its start.
func Regexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
