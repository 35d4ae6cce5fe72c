package webpage

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/html"
)

// mainContent returns the element that holds a page's main content, after taking
// out the furniture: menus, banners and footers. It believes a page's markup
// only as far as the amounts of text agree, and in doubt keeps more.
func mainContent(body *html.Node, whole size) *html.Node {
	s := survey{whole: whole}
	content := candidate{body, s.visit(body, false)}
	rest := content.size
	// Inner candidates come first, so the closest fit wins.
	for _, c := range s.candidates {
		share := 90
		if isMain(c.node) {
			share = 50
		}
		if 100*c.size.weight() >= share*rest.weight() {
			content = c
			break
		}
	}
	// On a table of contents, the menu is the content.
	if content.size.text == 0 || content.size.text < littleText && 5*content.size.text < whole.text {
		return body
	}
	for _, n := range s.furniture {
		n.Parent.RemoveChild(n)
	}
	return content.node
}

// weight counts the text of links for less, since menus consist of them.
func (s size) weight() int { return s.prose() + s.links/4 }

func (s size) prose() int { return s.text - s.links }

// candidate is an element that claims to be the content, with its size less any furniture.
type candidate struct {
	node *html.Node
	size size
}

type survey struct {
	whole      size
	candidates []candidate
	furniture  []*html.Node
	// mains counts the main elements that were visited.
	mains int
}

// visit returns the size of n less its furniture. inContent says that n is part of an article or the like.
func (s *survey) visit(n *html.Node, inContent bool) (kept size) {
	if n.Type == html.TextNode || isLink(n) {
		return measure(n)
	}
	mains, candidates := s.mains, len(s.candidates)
	for child := range n.ChildNodes() {
		kept = kept.plus(s.visit(child, inContent || isMain(n) || is(n, "article", "section", "blockquote", "figure")))
	}
	if isMain(n) {
		s.mains++
	}
	// A tag that was never closed can make furniture of the whole page.
	holdsContent := s.mains > mains || kept.prose() > littleText && 3*kept.prose() > s.whole.prose()
	if !holdsContent && isFurniture(n, kept, inContent) {
		s.furniture = append(s.furniture, n)
		s.candidates = s.candidates[:candidates]
		return size{}
	}
	if isMain(n) || is(n, "article") || is(n, "div", "section", "td") && namesContent(attribute(n, "id")) {
		s.candidates = append(s.candidates, candidate{n, kept})
	}
	return kept
}

func isMain(n *html.Node) bool { return is(n, "main") || attribute(n, "role") == "main" }

func namesContent(id string) bool {
	return slices.Contains([]string{"content", "main", "main-content", "maincontent", "page-content"}, strings.ToLower(id))
}

func isFurniture(n *html.Node, kept size, inContent bool) bool {
	// Taking a part out of a table or list would change what the rest says.
	if !is(n, "nav", "header", "footer", "aside", "div", "section", "ul", "form", "table") {
		return false
	}
	switch attribute(n, "role") {
	case "navigation", "banner", "contentinfo", "search", "menu", "menubar":
		return true
	}
	// DocBook's bars hold more titles than links.
	if class := attribute(n, "class"); class == "navheader" || class == "navfooter" {
		return true
	}
	mostlyLinks := 2*kept.links > kept.text
	switch n.Data {
	case "nav":
		return true
	case "header":
		return !inContent && (mostlyLinks || !contains(n, "h1"))
	case "footer":
		return !inContent
	case "aside":
		return !inContent && mostlyLinks
	}
	return mostlyLinks && namesFurniture(attribute(n, "id")+" "+attribute(n, "class"))
}

func namesFurniture(names string) bool {
	for word := range strings.FieldsFuncSeq(strings.ToLower(names), func(r rune) bool { return !unicode.IsLetter(r) }) {
		switch word {
		case "nav", "navbar", "navigation", "menu", "mainmenu", "sidebar", "footer", "breadcrumb", "breadcrumbs", "share":
			return true
		}
	}
	return false
}
