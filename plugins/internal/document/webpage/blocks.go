package webpage

import (
	"strconv"
	"strings"

	"golang.org/x/net/html"

	"github.com/patchbay-mcp/patchbay/plugins/internal/document/format"
)

// maxHeading is the most characters in a heading. A longer one lacks its end tag.
const maxHeading = 500

// renderer writes the elements of a page as Markdown.
type renderer struct {
	writer
	page *page
	// inCell is set in a table's cell, which can hold neither a table nor a block of code.
	inCell bool
	// keepLines is set where a style keeps the line ends of the source.
	keepLines bool
	listDepth int
}

func newRenderer(p *page, budget *format.Budget) *renderer {
	return &renderer{writer: writer{budget: budget}, page: p}
}

// head writes what a browser shows outside the page: its title, and where it goes next.
func (r *renderer) head(content *html.Node) {
	sameAsTitle := func(n *html.Node) bool { return is(n, "h2", "h3") && words(textOf(n)) == r.page.title }
	if !contains(content, "h1") && find(content, sameAsTitle) == nil {
		r.within("# ", "", func() { r.text(r.page.title) })
		r.block(newParagraph)
	}
	if target := r.page.resolve(r.page.redirect); target != "" {
		r.linked(target, func() { r.text("This page redirects") })
		r.block(newParagraph)
	}
}

func (r *renderer) children(n *html.Node) {
	for child := n.FirstChild; child != nil; child = child.NextSibling {
		r.node(child)
	}
}

func (r *renderer) node(n *html.Node) {
	if r.budget.Err() != nil {
		return
	}
	switch n.Type {
	case html.TextNode:
		r.sourceText(n.Data)
	case html.DocumentNode:
		r.children(n)
	case html.ElementNode:
		outer := r.keepLines
		if spacing := property(attribute(n, "style"), "white-space"); spacing != "" {
			r.keepLines = strings.HasPrefix(spacing, "pre")
		}
		r.element(n)
		r.keepLines = outer
	}
}

func (r *renderer) sourceText(text string) {
	if !r.keepLines {
		r.text(text)
		return
	}
	for line := range strings.Lines(text) {
		r.text(line)
		if strings.HasSuffix(line, "\n") {
			r.lineBreak()
		}
	}
}

func (r *renderer) element(n *html.Node) {
	switch n.Data {
	case "h1", "h2", "h3", "h4", "h5", "h6":
		r.heading(n)
	case "p", "dl", "figure", "details", "caption", "article", "section":
		r.separated(newParagraph, n)
	case "blockquote":
		r.block(newParagraph)
		r.within("> ", "> ", func() { r.children(n) })
		r.block(newParagraph)
	case "ul", "ol", "menu", "dir":
		r.list(n)
	case "li":
		r.item("- ", n)
	case "dd":
		r.block(newLine)
		r.within(": ", "  ", func() { r.children(n) })
		r.block(newLine)
	case "pre":
		r.codeBlock(n)
	case "table":
		r.table(n)
	case "hr":
		r.lines("---")
	case "br":
		r.lineBreak()
	default:
		if isBlock(n.Data) {
			r.separated(newLine, n)
		} else {
			r.inline(n)
		}
	}
}

func (r *renderer) separated(lineEnds int, n *html.Node) {
	r.block(lineEnds)
	r.children(n)
	r.block(lineEnds)
}

func (r *renderer) heading(n *html.Node) {
	if r.inCell || r.oneLine || measure(n).text > maxHeading {
		r.separated(newParagraph, n)
		return
	}
	r.block(newParagraph)
	r.oneLine = true
	level := int(n.Data[1] - '0')
	r.within(strings.Repeat("#", level)+" ", "", func() { r.children(n) })
	r.oneLine = false
	r.block(newParagraph)
}

func (r *renderer) list(n *html.Node) {
	around := newParagraph
	if r.listDepth > 0 {
		around = newLine
	}
	number, step := 1, 1
	if has(n, "reversed") {
		number, step = 0, -1
		for child := range n.ChildNodes() {
			if is(child, "li") {
				number++
			}
		}
	}
	number = integer(n, "start", number)

	r.block(around)
	r.listDepth++
	for child := range n.ChildNodes() {
		switch {
		case is(child, "li") && n.Data == "ol":
			number = integer(child, "value", number)
			r.item(ordinal(number, attribute(n, "type"))+". ", child)
			number += step
		case is(child, "ul", "ol"):
			// Editors put a nested list beside its item, not inside it.
			r.block(newLine)
			r.within("   ", "   ", func() { r.node(child) })
		default:
			r.node(child)
		}
	}
	r.listDepth--
	r.block(around)
}

// ordinal keeps the letters of a list, since the text may refer to "clause b".
func ordinal(number int, kind string) string {
	if (kind == "a" || kind == "A") && 1 <= number && number <= 26 {
		return string(rune(int(kind[0]) + number - 1))
	}
	return strconv.Itoa(number)
}

func (r *renderer) item(marker string, n *html.Node) {
	r.block(newLine)
	before := len(r.out)
	r.within(marker, strings.Repeat(" ", len(marker)), func() { r.children(n) })
	if len(r.out) > before && !r.oneLine {
		// The next item follows at once, even if this one ended in a paragraph.
		r.lineEnds = newLine
	}
}

// integer reads the digits at the start of an attribute, as browsers do.
func integer(n *html.Node, key string, otherwise int) int {
	text := strings.TrimSpace(attribute(n, key))
	rest := strings.TrimLeft(strings.TrimLeft(text, "+-"), "0123456789")
	number, err := strconv.ParseInt(text[:len(text)-len(rest)], 10, 32)
	if err != nil {
		return otherwise
	}
	return int(number)
}

func (r *renderer) codeBlock(n *html.Node) {
	if r.inCell || r.oneLine {
		r.keepLines = true
		r.separated(newLine, n)
		return
	}
	code := strings.TrimRight(strings.TrimLeft(textOf(n), "\n"), " \t\n")
	if code == "" {
		return
	}
	fence := backticks(code, 3)
	r.lines(fence + language(n) + "\n" + strings.ReplaceAll(code, "\u00a0", " ") + "\n" + fence)
	// A block of code cannot hold links, and those of a plain text, such as a folder's listing, matter.
	if !contains(n, "code") {
		for below := range n.Descendants() {
			if isLink(below) && !strings.HasPrefix(attribute(below, "href"), "#") {
				r.within("- ", "  ", func() { r.link(below) })
				r.block(newLine)
			}
		}
		r.block(newParagraph)
	}
}

// backticks returns a run of them that is longer than any in code.
func backticks(code string, atLeast int) string {
	run := 0
	for _, c := range []byte(code) {
		run++
		if c != '`' {
			run = 0
		}
		atLeast = max(atLeast, run+1)
	}
	return strings.Repeat("`", atLeast)
}

// language finds the name that highlighters leave in a class on or near a block of code.
func language(pre *html.Node) string {
	for _, n := range []*html.Node{pre.FirstChild, pre, pre.Parent, pre.Parent.Parent} {
		if n == nil {
			continue
		}
		for class := range strings.FieldsSeq(attribute(n, "class")) {
			for _, prefix := range []string{"language-", "lang-", "highlight-source-", "highlight-"} {
				name, found := strings.CutPrefix(class, prefix)
				if found && len(name) < 20 && !strings.Contains(name, "`") {
					return name
				}
			}
		}
	}
	return ""
}
