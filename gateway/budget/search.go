package budget

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/patchbay-mcp/patchbay/gateway/wire"
	"github.com/patchbay-mcp/patchbay/internal/xstrings"
)

// surroundings is how many bytes of its line are shown on each side of a match.
const surroundings = 120

// search lists the matches from the query's offset on, as far as its limit has room for them.
func search(text string, q query) string {
	text = xstrings.From(text, q.offset)
	var listed strings.Builder
	room := q.limit
	// The bytes before counted hold the characters before offset, and those before shown are in the list.
	counted, shown, offset := 0, 0, q.offset
	unlisted := 0
	for start, end := range matches(text, q.search) {
		if end <= shown {
			continue
		}
		if unlisted > 0 {
			unlisted++
			continue
		}
		from, to := around(text, min(shown, start), start, end)
		offset += utf8.RuneCountInString(text[counted:from])
		counted = from
		line := fmt.Sprintf("%d: %s", offset, text[from:to])
		if listed.Len() > 0 && !xstrings.Fits(line, room) {
			unlisted++
			continue
		}
		listed.WriteString(xstrings.First(line, room) + "\n")
		room -= utf8.RuneCountInString(line) + len("\n")
		shown = to
	}
	switch {
	case listed.Len() == 0:
		return "Nothing matches. The search is for the exact text, in any letter case."
	case unlisted > 0:
		return fmt.Sprintf(`%s[Each line starts with its offset. Matches left: %d. For those, repeat with "offset":%d.]`, &listed, unlisted, offset)
	default:
		return listed.String() + "[Each line starts with its offset. There are no more matches.]"
	}
}

// around returns the byte offsets of a match with some of its line, which begins no earlier than least.
func around(text string, least, start, end int) (from, to int) {
	from = max(least, start-surroundings)
	from += strings.LastIndexByte(text[from:start], '\n') + 1
	for from < start && !utf8.RuneStart(text[from]) {
		from++
	}
	after, _, _ := strings.Cut(text[end:min(end+surroundings, len(text))], "\n")
	to = end + len(after)
	for to > end && to < len(text) && !utf8.RuneStart(text[to]) {
		to--
	}
	return from, to
}

// matches yields the byte offsets at which each occurrence of a text starts and ends.
func matches(text, wanted string) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		text := foldCase(text)
		spellings := spellingsOf(wanted)
		// next has where each spelling comes next, so that the text is read once for each.
		next := slices.Repeat([]int{-1}, len(spellings))
		for from := 0; ; {
			for i, spelling := range spellings {
				if next[i] < from {
					before, _, _ := strings.Cut(text[from:], spelling)
					next[i] = from + len(before)
				}
			}
			start := slices.Min(next)
			from = start + len(spellings[slices.Index(next, start)])
			if start == len(text) || !yield(start, from) {
				return
			}
		}
	}
}

// spellingsOf returns a text as it is, and as JSON may have it. Many servers escape all that is not ASCII.
func spellingsOf(text string) []string {
	quoted := string(wire.Quote(text))
	inJSON := quoted[1 : len(quoted)-1]
	var inASCII strings.Builder
	for _, unit := range utf16.Encode([]rune(inJSON)) {
		if unit <= unicode.MaxASCII {
			inASCII.WriteByte(byte(unit))
		} else {
			fmt.Fprintf(&inASCII, `\u%04x`, unit)
		}
	}
	return slices.Compact([]string{foldCase(text), foldCase(inJSON), foldCase(inASCII.String())})
}

// foldCase puts letters in lower case, escaped ones too. Every character keeps its length in bytes, so offsets hold.
func foldCase(text string) string {
	const escapeLength = len(`\u0000`)
	var folded strings.Builder
	folded.Grow(len(text))
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if r == '\\' && len(text) >= escapeLength && text[1] == 'u' {
			if unit, err := strconv.ParseUint(text[2:escapeLength], 16, 16); err == nil {
				fmt.Fprintf(&folded, `\u%04x`, lowerCase(rune(unit)))
				text = text[escapeLength:]
				continue
			}
		}
		if lower := lowerCase(r); utf8.RuneLen(lower) == size {
			folded.WriteRune(lower)
		} else {
			folded.WriteString(text[:size])
		}
		text = text[size:]
	}
	return folded.String()
}

// lowerCase gives one form for a letter that has two small ones, as sigma has.
func lowerCase(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }
