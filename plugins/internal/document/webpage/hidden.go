package webpage

import (
	"strconv"
	"strings"
	"unicode"

	"golang.org/x/net/html"

	"github.com/patchbay-mcp/patchbay/plugins/internal/document/format"
)

// visibility is how a browser shows an element.
type visibility string

const (
	visible visibility = "visible"
	// blank takes up its place, and shows nothing.
	blank visibility = "blank"
	// absent takes up no place.
	absent visibility = "absent"
)

// stylesheet is what a page's own <style> elements say about names, such as
// ".note" and "#top". It errs toward showing: a name counts as hidden only if a
// rule for that name alone hides it, and no rule of any kind may show it again.
type stylesheet struct {
	hidden, shown map[string]bool
}

func newStylesheet() *stylesheet {
	return &stylesheet{hidden: map[string]bool{}, shown: map[string]bool{}}
}

func (s *stylesheet) read(css string, budget *format.Budget) {
	css = withoutComments(css)
	depth := 0
	for piece := range strings.SplitSeq(css, "}") {
		depth += strings.Count(piece, "{")
		conditional := depth > 1
		depth = max(0, depth-1)
		open := strings.LastIndexByte(piece, '{')
		if open < 0 {
			continue
		}
		display := property(piece[open+1:], "display")
		if display == "" {
			continue
		}
		selectors := piece[strings.LastIndexAny(piece[:open], "{;")+1 : open]
		for selector := range strings.SplitSeq(selectors, ",") {
			selector = strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(selector), "<!--"))
			for _, name := range namesIn(selector) {
				if budget.Hold(attributeSize+len(name)) != nil {
					return
				}
				if display != "none" {
					s.shown[name] = true
				} else if name == selector && !conditional {
					s.hidden[name] = true
				}
			}
		}
	}
}

func withoutComments(css string) string {
	var kept strings.Builder
	for css != "" {
		before, rest, _ := strings.Cut(css, "/*")
		kept.WriteString(before)
		_, css, _ = strings.Cut(rest, "*/")
	}
	return kept.String()
}

// namesIn returns the classes and IDs of the element that a selector picks, each with its sign.
func namesIn(selector string) (names []string) {
	subject := selector[strings.LastIndexAny(selector, " \n\t>+~")+1:]
	var name []rune
	escaped := false
	for _, r := range subject + " " {
		if r == '\\' && !escaped {
			escaped = true
			continue
		}
		inName := escaped || r == '-' || r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r)
		escaped = false
		if inName && name != nil {
			name = append(name, r)
			continue
		}
		if name != nil {
			names = append(names, string(name))
			name = nil
		}
		if r == '.' || r == '#' {
			name = []rune{r}
		}
	}
	return names
}

// property returns the last value that declarations give to a property, in lower case.
func property(declarations, name string) (value string) {
	for declaration := range strings.SplitSeq(declarations, ";") {
		key, text, _ := strings.Cut(declaration, ":")
		if strings.EqualFold(strings.TrimSpace(key), name) {
			text, _, _ = strings.Cut(text, "!")
			value = strings.ToLower(strings.TrimSpace(text))
		}
	}
	return value
}

func (s *stylesheet) visibilityOf(n *html.Node) visibility {
	// A page hides its body until it has loaded, and a tab until the reader picks it.
	if is(n, "html", "body") || attribute(n, "role") == "tabpanel" {
		return visible
	}
	style := attribute(n, "style")
	display := property(style, "display")
	switch {
	case display == "none",
		has(n, "hidden") && attribute(n, "hidden") != "until-found",
		is(n, "dialog") && !has(n, "open"),
		display == "" && s.hides(n):
		return absent
	case style == "":
		return visible
	case property(style, "visibility") == "hidden",
		isZero(property(style, "max-height")) && property(style, "overflow") == "hidden",
		// Layouts set these two on a wrapper, and undo them inside it or by an animation.
		isZero(property(style, "font-size")) && holdsOnlyText(n),
		isZero(property(style, "opacity")) && holdsOnlyText(n) && property(style, "transform") == "":
		return blank
	}
	return visible
}

func (s *stylesheet) hides(n *html.Node) bool {
	if len(s.hidden) == 0 {
		return false
	}
	id := "#" + attribute(n, "id")
	hidden := s.hidden[id]
	shown := s.shown[id]
	for class := range strings.FieldsSeq(attribute(n, "class")) {
		hidden = hidden || s.hidden["."+class]
		shown = shown || s.shown["."+class]
	}
	return hidden && !shown
}

func isZero(length string) bool {
	number, err := strconv.ParseFloat(strings.TrimRight(length, "ptxrem%"), 64)
	return err == nil && number == 0
}

func holdsOnlyText(n *html.Node) bool {
	return n.FirstChild != nil && find(n, func(*html.Node) bool { return true }) == nil
}
