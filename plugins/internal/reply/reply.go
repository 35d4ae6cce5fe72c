// Package reply shapes the results of tools.
package reply

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
)

// MaxText is the most text in a result, unless the caller asks for more.
const MaxText = 256 << 10

// Answer keeps notes in a block of their own, so none can pass for the text.
func Answer(text string, notes ...string) sdk.Result {
	result := sdk.Result{Content: []sdk.Content{sdk.Text(text)}}
	if len(notes) > 0 {
		result.Content = append(result.Content, sdk.Text("["+strings.Join(notes, " ")+"]"))
	}
	return result
}

// Printable quotes a name that would break a result's one line per entry.
func Printable(name string) string {
	if strings.ContainsFunc(name, unicode.IsControl) || !utf8.ValidString(name) {
		return strconv.Quote(name)
	}
	return name
}

// Prefix returns at most n bytes of text, ending with a whole character.
func Prefix(text string, n int) string {
	if len(text) <= n {
		return text
	}
	for n > 0 && !utf8.RuneStart(text[n]) {
		n--
	}
	return text[:n]
}

// Count puts a number before a noun that takes an s.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
