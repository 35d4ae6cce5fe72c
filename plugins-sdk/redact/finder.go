package redact

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/redact/escaped"
)

const (
	// minLength is that of the shortest value that is hidden wherever it stands.
	// Hiding "1" or "on" would wreck a text, and the gaps would give the value away.
	minLength = 4
	// maxEscapes is how many levels of escapes are undone, as for a URL in JSON in JSON.
	maxEscapes = 3
	// longestGap is how much punctuation may stand between a name and its value.
	longestGap = 8
)

// needle is one way in which a secret may be written.
type needle struct {
	text string
	// name is the secret's name.
	name string
	// label is the text that replaces the secret.
	label string
	// wholeWord says that it does not count inside a longer word.
	wholeWord bool
	// afterName says that it counts only after its name.
	afterName bool
	// guessed says that it may be no secret after all.
	guessed bool
}

// span is where a text has a secret.
type span struct {
	start, end int
	*needle
}

// finder finds secrets in text.
type finder struct {
	needles []needle
	known   map[needle]bool
	sieve   *sieve
}

func newFinder() *finder { return &finder{known: map[needle]bool{}, sieve: newSieve()} }

// add takes a needle in all its spellings and encodings.
func (f *finder) add(n needle) {
	n.text = strings.TrimSpace(n.text)
	if n.text == "" {
		return
	}
	if n.afterName || isTrivial(n.text) {
		n.afterName = true
		n.wholeWord = true
		f.sieve.add(n.name + "=" + n.text)
		f.addForms(n, n.text)
		return
	}
	f.sieve.add(n.text)
	f.addForms(n, spellings(n.text)...)
	n.wholeWord = false
	f.addForms(n, base64Forms(n.text)...)
}

// only returns a finder for the needles that pass a test.
func (f *finder) only(test func(needle) bool) *finder {
	return &finder{needles: slices.DeleteFunc(slices.Clone(f.needles), func(n needle) bool { return !test(n) }), sieve: f.sieve}
}

func isTrivial(text string) bool { return len(text) < minLength || text == "true" || text == "false" }

func (f *finder) addForms(n needle, forms ...string) {
	for _, form := range forms {
		n.text = form
		if !f.known[n] {
			f.known[n] = true
			f.needles = append(f.needles, n)
		}
	}
}

func (f *finder) replaceIn(text string) string {
	if f == nil || len(f.needles) == 0 {
		return text
	}
	data := []byte(text)
	if !f.sieve.mayHold(data) {
		return text
	}
	spans := f.find(data, maxEscapes)
	if len(spans) == 0 {
		return text
	}
	return string(replace(data, spans))
}

// find returns the spans of a text's secrets, in order and without overlaps. It
// looks under as many levels of escapes as depth says.
func (f *finder) find(text []byte, depth int) (spans []span) {
	for i := range f.needles {
		spans = f.needles[i].appendSpans(spans, text)
	}
	if depth == 0 {
		return merge(spans)
	}
	for _, e := range []escaped.Scheme{escaped.Backslashes, escaped.Percents} {
		if undone := e.Undo(text); len(undone.Plain) < len(text) {
			inner := f.find(undone.Plain, depth-1)
			locate(undone.Cursor(), inner)
			spans = append(spans, inner...)
		}
	}
	return merge(spans)
}

// locate moves spans, which are in order, from the plain form of a text to that text.
func locate(cursor *escaped.Cursor, spans []span) {
	for i := range spans {
		spans[i].start = cursor.Escaped(spans[i].start)
		spans[i].end = cursor.Escaped(spans[i].end)
	}
}

func (n *needle) appendSpans(spans []span, text []byte) []span {
	sought := []byte(n.text)
	for from := 0; ; {
		at := bytes.Index(text[from:], sought)
		if at < 0 {
			return spans
		}
		start := from + at
		end := start + len(sought)
		if n.fits(text[:start], text[end:]) && !n.isInLabel(text, start) {
			spans = append(spans, span{start, end, n})
			from = end
		} else {
			from = start + 1
		}
	}
}

// isInLabel reports whether the needle was found in its own label, so that masking twice changes nothing more.
func (n *needle) isInLabel(text []byte, start int) bool {
	offset := strings.Index(n.label, n.text)
	return offset > 0 && offset <= start && bytes.HasPrefix(text[start-offset:], []byte(n.label))
}

// fits reports whether the needle counts between two texts.
func (n *needle) fits(before, after []byte) bool {
	if !n.wholeWord {
		return true
	}
	if len(before) > 0 && inWord(before[len(before)-1]) || len(after) > 0 && inWord(after[0]) {
		return false
	}
	return !n.afterName || n.follows(before)
}

// follows reports whether a text ends by giving the needle's name a value, as `NAME=`, `"NAME": "` and `--flag ` do.
func (n *needle) follows(before []byte) bool {
	near := before[max(0, len(before)-len(n.name)-longestGap):]
	named := bytes.TrimRight(near, "\"' :=,\n")
	signs := ":="
	if n.isAfterFlag() {
		signs = "= ,\n"
	}
	return bytes.ContainsAny(near[len(named):], signs) && bytes.HasSuffix(named, []byte(n.name))
}

func (n *needle) isAfterFlag() bool { return strings.HasPrefix(n.name, "-") }

func isLetter(c byte) bool       { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isAlphanumeric(c byte) bool { return isLetter(c) || '0' <= c && c <= '9' }
func inWord(c byte) bool         { return isAlphanumeric(c) || c == '_' }

// merge sorts spans and joins those that overlap, so that no end of a secret is left over.
func merge(spans []span) []span {
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	merged := spans[:0]
	for _, s := range spans {
		last := len(merged) - 1
		if last >= 0 && s.start < merged[last].end {
			merged[last].end = max(merged[last].end, s.end)
		} else {
			merged = append(merged, s)
		}
	}
	return merged
}

// replace returns a copy of text with a label in place of each span.
func replace(text []byte, spans []span) []byte {
	replaced := make([]byte, 0, len(text))
	copied := 0
	for _, s := range spans {
		replaced = append(replaced, text[copied:s.start]...)
		replaced = append(replaced, s.label...)
		copied = s.end
	}
	return append(replaced, text[copied:]...)
}
