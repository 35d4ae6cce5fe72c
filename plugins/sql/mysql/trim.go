package mysql

import (
	"strings"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
)

// token matches a comment, a quoted text or name, a word, or one mark.
var token = kit.Regexp(`(?s)#[^\n]*|--(?:[ \t\r][^\n]*|\n|$)|/\*.*?(?:\*/|$)|'(?:[^'\\]|\\.)*'?|"(?:[^"\\]|\\.)*"?|` + "`[^`]*`?" + `|\w+|\S`)

// trimmed returns a statement from its first word up to the semicolon that ends it, if it has one.
// It decides nothing about safety: the server checks and runs the text that is left.
func trimmed(text string) string {
	start := -1
	end := len(text)
	for at := 0; ; {
		found := token().FindStringIndex(text[at:])
		if found == nil {
			return text[max(start, 0):end]
		}
		from := at + found[0]
		at += found[1]
		switch word := text[from:at]; {
		case word == ";":
			end = min(end, from)
		case !isComment(word):
			end = len(text)
			if start < 0 {
				start = from
			}
		}
	}
}

// isComment is false for /*! and /*M!, whose text the server runs.
func isComment(word string) bool {
	if strings.HasPrefix(word, "/*!") || strings.HasPrefix(word, "/*M!") {
		return false
	}
	return strings.HasPrefix(word, "#") || strings.HasPrefix(word, "--") || strings.HasPrefix(word, "/*")
}
