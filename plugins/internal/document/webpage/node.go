package webpage

import (
	"slices"
	"strings"

	"golang.org/x/net/html"
)

func attribute(n *html.Node, key string) string {
	for _, a := range n.Attr {
		if a.Key == key {
			return a.Val
		}
	}
	return ""
}

func has(n *html.Node, key string) bool {
	return slices.ContainsFunc(n.Attr, func(a html.Attribute) bool { return a.Key == key })
}

// is reports whether n is an element with one of the names.
func is(n *html.Node, names ...string) bool {
	return n != nil && n.Type == html.ElementNode && slices.Contains(names, n.Data)
}

func isCell(n *html.Node) bool { return is(n, "td", "th") }

func isLink(n *html.Node) bool { return is(n, "a") && has(n, "href") }

func isBlock(name string) bool {
	switch name {
	case "address", "article", "aside", "blockquote", "caption", "center", "dd", "details", "dialog", "div", "dl", "dt",
		"fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6", "header", "hgroup",
		"legend", "li", "main", "nav", "ol", "p", "pre", "section", "summary", "table", "tbody", "thead", "tr", "ul":
		return true
	}
	return false
}

// find returns the first element below n that matches, or nil.
func find(n *html.Node, matches func(*html.Node) bool) *html.Node {
	for child := n.FirstChild; child != nil; child = child.NextSibling {
		if child.Type != html.ElementNode {
			continue
		}
		if matches(child) {
			return child
		}
		if found := find(child, matches); found != nil {
			return found
		}
	}
	return nil
}

// contains reports whether an element below n has one of the names.
func contains(n *html.Node, names ...string) bool {
	return find(n, func(below *html.Node) bool { return is(below, names...) }) != nil
}

// textOf returns the text below n with its spaces, and with a line for each block.
func textOf(n *html.Node) string { return string(appendText(nil, n)) }

func appendText(text []byte, n *html.Node) []byte {
	if n.Type == html.TextNode {
		return append(text, n.Data...)
	}
	if is(n, "br") {
		return append(text, '\n')
	}
	for child := range n.ChildNodes() {
		block := child.Type == html.ElementNode && isBlock(child.Data)
		if block {
			text = endLine(text)
		}
		text = appendText(text, child)
		if block {
			text = endLine(text)
		}
	}
	return text
}

func endLine(text []byte) []byte {
	if len(text) == 0 || text[len(text)-1] == '\n' {
		return text
	}
	return append(text, '\n')
}

// words returns text on one line, with single spaces.
func words(text string) string { return strings.Join(strings.Fields(text), " ") }

// size counts characters other than spaces: all of them, and those in links.
type size struct{ text, links int }

func (s size) plus(other size) size { return size{s.text + other.text, s.links + other.links} }

func measure(n *html.Node) (total size) {
	if n.Type == html.TextNode {
		for _, r := range n.Data {
			if !isSpace(r) && !isFiller(r) {
				total.text++
			}
		}
	}
	for child := n.FirstChild; child != nil; child = child.NextSibling {
		total = total.plus(measure(child))
	}
	if isLink(n) {
		total.links = total.text
	}
	return total
}
