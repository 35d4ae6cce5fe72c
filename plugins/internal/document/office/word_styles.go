package office

import (
	"slices"
	"strconv"
	"strings"
)

// wordStyles has a Word file's styles by their ids.
type wordStyles map[string]*element

func readStyles(root *element) wordStyles {
	styles := wordStyles{}
	for style := range root.each("style") {
		styles[style.attribute("styleId")] = style
	}
	return styles
}

// paragraphShape is what a paragraph's properties and style make of it.
type paragraphShape struct {
	// heading is the level of a heading, from 1, or 0.
	heading int
	// list is the id of the paragraph's list, or "". Its level there counts from 0.
	list  string
	level int
}

// shapeOf applies a paragraph's styles, from the most basic, and then its own properties.
func (s wordStyles) shapeOf(properties *element) (shape paragraphShape) {
	const longestChain = 20
	var chain []*element
	for style := s[properties.child("pStyle").attribute("val")]; style != nil && len(chain) < longestChain; {
		chain = append(chain, style)
		style = s[style.child("basedOn").attribute("val")]
	}
	for _, style := range slices.Backward(chain) {
		shape.takeName(style.child("name").attribute("val"))
		shape.take(style.child("pPr"))
	}
	shape.take(properties)
	return shape
}

// takeName knows the built-in styles, whose names are stored in English in every language.
func (shape *paragraphShape) takeName(name string) {
	name = strings.ToLower(name)
	if name == "title" {
		shape.heading = 1
	}
	if digits, isHeading := strings.CutPrefix(name, "heading "); isHeading {
		level, _ := strconv.Atoi(digits) // Any other name gives 0, which is no heading.
		shape.heading = max(level, 0)
	}
}

func (shape *paragraphShape) take(properties *element) {
	const bodyText = 9
	if outline := properties.child("outlineLvl").number("val", -1); outline >= bodyText {
		shape.heading = 0
	} else if outline >= 0 {
		shape.heading = outline + 1
	}
	numbering := properties.child("numPr")
	if id, given := numbering.child("numId").lookUp("val"); given {
		shape.list = id
	}
	shape.level = numbering.child("ilvl").number("val", shape.level)
}
