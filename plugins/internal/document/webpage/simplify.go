package webpage

import (
	"bytes"
	"slices"

	"golang.org/x/net/html"

	"github.com/patchbay-mcp/patchbay/plugins/internal/document/format"
)

const (
	// nodeSize and attributeSize are the bytes that the parser keeps for each, besides their text.
	nodeSize      = 128
	attributeSize = 48
	// plainPrefix makes the parser treat a formatting element as any other.
	plainPrefix = "plain-"
	// maxUnclosed is how many elements of one name stay open when a page is flattened.
	maxUnclosed = 24
)

// simplifier rewrites a page so that the size of its tree is known before the
// parser builds it, and holds that much of the budget. The parser has no limit of its own.
type simplifier struct {
	sheet  *stylesheet
	budget *format.Budget
	// flatten drops the tags that nest too deeply, and keeps their text.
	flatten bool

	out  []byte
	held int
	// unclosed says, by name, whether each start tag that awaits its end was written.
	unclosed map[string][]bool
	// last is the name of the latest tag, after a slash if it was an end tag.
	last string
}

func (s *simplifier) simplify(source []byte) ([]byte, error) {
	s.unclosed = map[string][]bool{}
	s.out = make([]byte, 0, len(source)+len(source)/16)
	tokens := html.NewTokenizer(bytes.NewReader(source))
	for s.budget.Err() == nil {
		before := len(s.out)
		switch kind := tokens.Next(); kind {
		case html.ErrorToken:
			return s.out, nil
		case html.DoctypeToken:
			s.out = append(s.out, "<!DOCTYPE html>"...)
		case html.TextToken:
			s.text(tokens.Text())
		case html.StartTagToken, html.SelfClosingTagToken:
			s.start(tokens, kind == html.SelfClosingTagToken)
		case html.EndTagToken:
			name, _ := tokens.TagName()
			s.end(plainName(name))
		}
		if written := len(s.out) - before; written > 0 {
			// The text is held here and in the tree.
			s.hold(2 * written)
		}
	}
	return nil, s.budget.Err()
}

// hold leaves any error with the budget.
func (s *simplifier) hold(n int) {
	s.held += n
	_ = s.budget.Hold(n)
}

func (s *simplifier) text(text []byte) {
	switch s.last {
	case "style":
		s.sheet.read(string(text), s.budget)
		return
	case "script", "iframe", "noembed", "noframes":
		return
	case "tr", "/tr", "/td", "/th":
		if len(bytes.TrimSpace(text)) == 0 {
			return
		}
	}
	s.hold(nodeSize)
	s.escape(text)
}

func (s *simplifier) escape(text []byte) {
	for _, c := range text {
		switch c {
		case '&':
			s.out = append(s.out, "&amp;"...)
		case '<':
			s.out = append(s.out, "&lt;"...)
		case '"':
			s.out = append(s.out, "&#34;"...)
		default:
			s.out = append(s.out, c)
		}
	}
}

func (s *simplifier) start(tokens *html.Tokenizer, selfClosing bool) {
	rawName, more := tokens.TagName()
	name := plainName(rawName)
	element := html.Node{Type: html.ElementNode, Data: name}
	for more {
		var key, value []byte
		key, value, more = tokens.TagAttr()
		if isUsed(string(key)) && !has(&element, string(key)) && !bytes.HasPrefix(value, []byte("data:")) {
			element.Attr = append(element.Attr, html.Attribute{Key: string(key), Val: string(value)})
		}
	}
	if selfClosing || name == "noscript" {
		tokens.NextIsNotRawText()
	}
	s.last = name

	dropped := s.flatten && len(s.unclosed[name]) >= maxUnclosed && canDrop(name) && s.sheet.visibilityOf(&element) == visible
	s.unclosed[name] = append(s.unclosed[name], !dropped)
	if dropped {
		s.separate(name)
	} else {
		s.writeStart(&element)
	}
	// XHTML and SVG close any element this way. A <script/> left open would swallow the page.
	// On a table or a link, the slash is more often a slip, which browsers ignore.
	if selfClosing && canDrop(name) {
		s.end(name)
	}
}

func (s *simplifier) writeStart(element *html.Node) {
	s.hold(nodeSize + attributeSize*len(element.Attr))
	s.out = append(s.out, '<')
	s.out = append(s.out, element.Data...)
	for _, attribute := range element.Attr {
		s.out = append(s.out, ' ')
		s.out = append(s.out, attribute.Key...)
		s.out = append(s.out, `="`...)
		s.escape([]byte(attribute.Val))
		s.out = append(s.out, '"')
	}
	s.out = append(s.out, '>')
}

func (s *simplifier) end(name string) {
	s.last = "/" + name
	open := s.unclosed[name]
	if len(open) == 0 {
		// Of the stray end tags, these have an effect. The parser makes an element of some.
		if isBlock(name) || name == "br" {
			s.hold(nodeSize)
			s.out = append(s.out, "</"+name+">"...)
		}
		return
	}
	s.unclosed[name] = open[:len(open)-1]
	if open[len(open)-1] {
		s.out = append(s.out, "</"+name+">"...)
	} else {
		s.separate(name)
	}
}

// separate keeps the text of a dropped block on lines of its own.
func (s *simplifier) separate(name string) {
	if isBlock(name) {
		s.hold(nodeSize)
		s.out = append(s.out, "<legend></legend>"...)
	}
}

// plainName renames the formatting elements. The parser would copy each one
// that is left open into every later paragraph, which lets a small page fill the memory.
func plainName(name []byte) string {
	switch string(name) {
	case "b", "big", "code", "em", "font", "i", "nobr", "s", "small", "strike", "strong", "tt", "u":
		return plainPrefix + string(name)
	case "xmp", "plaintext", "listing":
		return "pre"
	}
	return string(name)
}

func isUsed(attribute string) bool {
	switch attribute {
	case "href", "src", "alt", "title", "aria-label", "alttext", "encoding", "id", "class", "role", "style", "hidden", "open",
		"colspan", "rowspan", "start", "reversed", "value", "type", "checked", "selected", "http-equiv", "content", "shadowrootmode":
		return true
	}
	return false
}

func isVoid(name string) bool {
	return slices.Contains([]string{"br", "hr", "img", "input", "meta", "link", "base", "col", "frame", "embed", "source", "wbr", "area"}, name)
}

// canDrop is false for the parts of tables, and for elements that need no end tag or show no text.
func canDrop(name string) bool {
	kept := []string{"table", "thead", "tbody", "tfoot", "tr", "td", "th", "p", "li", "dt", "dd", "a", "option", "template"}
	return !isVoid(name) && !slices.Contains(kept, name)
}
