package webpage

import (
	"bytes"
	"fmt"
	"net/url"
	"strings"

	"golang.org/x/net/html"

	"github.com/patchbay-mcp/patchbay/plugins/internal/document/format"
)

// page is a parsed page, less what a browser would not show.
type page struct {
	body  *html.Node
	title string
	// base is where relative links start. It is nil if that is not known.
	base *url.URL
	// redirect is where the page sends a browser on to.
	redirect string
	// hiddenText counts the characters that were left out as hidden.
	hiddenText                 int
	hasScripts, asksForScripts bool
}

func parse(source []byte, address string, budget *format.Budget) (*page, error) {
	source = bytes.TrimPrefix(source, []byte("\ufeff"))
	sheet := newStylesheet()
	root, err := buildTree(source, &simplifier{sheet: sheet, budget: budget})
	if err != nil && budget.Err() == nil {
		// The parser refuses deep nesting, which a page gets by never closing a tag.
		root, err = buildTree(source, &simplifier{sheet: sheet, budget: budget, flatten: true})
	}
	if exceeded := budget.Err(); exceeded != nil {
		return nil, exceeded
	}
	if err != nil {
		return nil, fmt.Errorf("%w: its elements are nested more than 512 deep", format.ErrLimit)
	}

	p := &page{body: root}
	if address != "" {
		p.base, _ = url.Parse(address) // Without a base, links stay as they are written.
	}
	if base := find(root, func(n *html.Node) bool { return n.Data == "base" && has(n, "href") }); base != nil {
		p.base, _ = url.Parse(p.resolve(attribute(base, "href")))
	}
	p.prune(root, sheet)
	return p, nil
}

func buildTree(source []byte, s *simplifier) (*html.Node, error) {
	simple, err := s.simplify(source)
	if err != nil {
		return nil, err
	}
	// The budget's reader ends the parsing when the time is up.
	root, err := html.ParseWithOptions(s.budget.Expand(bytes.NewReader(simple)), html.ParseOptionEnableScripting(false))
	if err != nil {
		s.budget.Release(s.held)
		return nil, err
	}
	s.budget.Release(len(simple))
	return root, nil
}

// prune takes out what is not shown below parent, and keeps the facts that it holds.
func (p *page) prune(parent *html.Node, sheet *stylesheet) {
	for n, next := parent.FirstChild, (*html.Node)(nil); n != nil; n = next {
		next = n.NextSibling
		if n.Type != html.ElementNode {
			continue
		}
		n.Data = strings.TrimPrefix(n.Data, plainPrefix)
		p.learn(n)
		if neverShown(n) {
			parent.RemoveChild(n)
			continue
		}
		p.prune(n, sheet)
		look := sheet.visibilityOf(n)
		if look == visible {
			continue
		}
		p.hiddenText += measure(n).text
		if !isCell(n) {
			parent.RemoveChild(n)
			continue
		}
		// The table decides whether a hidden cell keeps its place.
		for n.FirstChild != nil {
			n.RemoveChild(n.FirstChild)
		}
		n.Attr = append(n.Attr, html.Attribute{Key: string(look)})
	}
}

func (p *page) learn(n *html.Node) {
	switch n.Data {
	case "title":
		if p.title == "" && n.Namespace == "" {
			p.title = words(textOf(n))
		}
	case "script":
		p.hasScripts = p.hasScripts || !strings.Contains(attribute(n, "type"), "json")
	case "noscript":
		p.asksForScripts = p.asksForScripts || strings.Contains(strings.ToLower(textOf(n)), "javascript")
	case "meta":
		if strings.EqualFold(attribute(n, "http-equiv"), "refresh") {
			_, target, _ := strings.Cut(attribute(n, "content"), "=")
			p.redirect = strings.Trim(target, `'" `)
		}
	}
}

func neverShown(n *html.Node) bool {
	switch n.Data {
	case "script", "style", "meta", "link", "base", "datalist", "rp", "noembed", "noframes":
		return true
	case "title":
		return n.Namespace == ""
	case "template":
		return !has(n, "shadowrootmode")
	}
	// KaTeX writes each formula twice.
	return attribute(n, "class") == "katex-html"
}

// maxURL is the length of the longest address that is kept.
const maxURL = 4096

// resolve returns the address that a link leads to, or "" if it is none that a reader could follow.
func (p *page) resolve(reference string) string {
	reference = strings.Map(func(r rune) rune {
		if r < ' ' {
			return -1
		}
		return r
	}, strings.TrimSpace(reference))
	if reference == "" || len(reference) > maxURL {
		return ""
	}
	target, err := url.Parse(reference)
	if err != nil {
		// Browsers accept a percent sign that starts no escape.
		target, err = url.Parse(strings.ReplaceAll(reference, "%", "%25"))
	}
	if err != nil {
		return ""
	}
	switch target.Scheme {
	case "javascript", "vbscript", "data", "blob", "about", "cid":
		return ""
	}
	if p.base != nil && p.base.IsAbs() {
		target = p.base.ResolveReference(target)
	}
	return target.String()
}
