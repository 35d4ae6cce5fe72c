package email

import (
	"html"
	"regexp"
	"strings"
	"sync"
)

type rewrite struct {
	pattern *regexp.Regexp
	with    string
}

// These control characters stand for the tags of a quotation until its lines are known.
const (
	quoteStart = "\x01"
	quoteEnd   = "\x02"
)

// htmlRewrites stand in for x/net/html, whose tables every child process would build at its start.
var htmlRewrites = sync.OnceValue(func() (rewrites []rewrite) {
	// rest matches the rest of a tag. It stops at the next "<", which keeps the time linear.
	const rest = `(?:"[^"<]*"|'[^'<]*'|[^<>])*>`
	for _, r := range [][2]string{
		{`<!--.*?(?:-->|$)|<style\b.*?(?:</style>|$)|<script\b.*?(?:</script>|$)|<title\b.*?(?:</title>|$)`, ""},
		{`[\s` + quoteStart + quoteEnd + `]+`, " "},
		{`<blockquote\b` + rest, "\n" + quoteStart},
		{`</blockquote\s*>`, quoteEnd + "\n\n"},
		{`</?(?:s|del|strike)(?:\s` + rest + `|>)`, "~~"},
		{`<a\s(?:[^<>]*\s)?href=["'](https?://[^"'<>]*)["']` + rest, " [$1] "},
		{`<li\b` + rest, "\n- "},
		{`</(?:p|h[1-6]|table|[ou]l)>`, "\n\n"},
		{`<(?:br|hr|div|p|tr|h[1-6])\b` + rest + `|</div>`, "\n"},
		{`</t[dh]>`, " "},
		{`<[a-z/!?]` + rest, ""},
		{` +`, " "},
		{` ?\n ?`, "\n"},
	} {
		rewrites = append(rewrites, rewrite{regexp.MustCompile("(?is)" + r[0]), r[1]})
	}
	return rewrites
})

// HTMLText keeps a page's words, lines and link targets, for a model to read.
func HTMLText(page string) string {
	for _, r := range htmlRewrites() {
		page = r.pattern.ReplaceAllString(page, r.with)
	}
	return strings.TrimSpace(html.UnescapeString(markQuotations(page)))
}

// deepestQuote bounds the marks on a line, which would otherwise outgrow the page.
const deepestQuote = 8

// markQuotations starts each quoted line with >, as plain mail does. Unmarked,
// the mail that a reply quotes would read as the sender's own words.
func markQuotations(text string) string {
	var out strings.Builder
	depth := 0
	blank := false
	for line := range strings.Lines(text) {
		depth += strings.Count(line, quoteStart)
		words := strings.Trim(strings.ReplaceAll(strings.ReplaceAll(line, quoteStart, ""), quoteEnd, ""), " \n")
		switch {
		case words != "" && depth > 0:
			out.WriteString(strings.Repeat(">", min(depth, deepestQuote)) + " " + words + "\n")
		case words != "" || !blank:
			out.WriteString(words + "\n")
		}
		blank = words == ""
		depth = max(0, depth-strings.Count(line, quoteEnd))
	}
	return out.String()
}
