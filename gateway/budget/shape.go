package budget

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/patchbay-mcp/patchbay/internal/xstrings"
	"github.com/patchbay-mcp/patchbay/workspace"
)

const (
	// maxShape is the most characters that describe a result's JSON.
	maxShape      = 1500
	maxShapeDepth = 6
	// shownMembers is how many of an object's members are named, and longString the length from which a string's is given.
	shownMembers = 30
	longString   = 200
)

// shapeOf describes a result's JSON in at most room characters. It returns "" for a result that has none.
func shapeOf(kept workspace.KeptResult, room int) string {
	data, isJSON := parseData(cmp.Or(kept.Data, kept.Text))
	if !isJSON {
		return ""
	}
	return shapeWithin(data, room)
}

// parseData accepts an object or an array.
func parseData(text string) (_ gjson.Result, isJSON bool) {
	data := gjson.Parse(strings.TrimSpace(text))
	if data.Type != gjson.JSON {
		return data, false
	}
	// This check has a limit on depth, which gjson's own lacks.
	return data, jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// shapeWithin describes a value to the greatest depth that there is room for, as in {rows: [1000 × {id: number}]}.
func shapeWithin(value gjson.Result, room int) string {
	o := outlineOf(value, maxShapeDepth)
	for depth := maxShapeDepth; depth > 1; depth-- {
		if shape := o.describe(depth); xstrings.Fits(shape, room) {
			return shape
		}
	}
	shape := o.describe(1)
	if xstrings.Fits(shape, room) {
		return shape
	}
	return xstrings.First(shape, room-1) + "…"
}

// outline is what a shape tells of a value. An array's first item stands for all of them.
type outline struct {
	// label is the name of the value, if it is a member.
	label string
	kind  string
	// count is the number of items or members, of which inner has the first.
	count int
	inner []outline
}

func outlineOf(value gjson.Result, depth int) outline {
	o := outline{kind: kindOf(value)}
	if value.Type != gjson.JSON {
		return o
	}
	for name, inner := range value.ForEach {
		o.count++
		switch {
		case depth == 0:
		case value.IsArray() && o.count == 1:
			o.inner = append(o.inner, outlineOf(inner, depth-1))
		case value.IsObject() && o.count <= shownMembers:
			member := outlineOf(inner, depth-1)
			member.label = labelOf(name.Str)
			o.inner = append(o.inner, member)
		}
	}
	return o
}

func kindOf(value gjson.Result) string {
	switch {
	case value.IsObject():
		return "object"
	case value.IsArray():
		return "array"
	case value.IsBool():
		return "boolean"
	case len(value.Str) >= longString:
		return fmt.Sprintf("string(%d)", utf8.RuneCountInString(value.Str))
	default:
		return strings.ToLower(value.Type.String())
	}
}

// labelOf quotes a name that a path would have to quote.
func labelOf(name string) string {
	name = xstrings.First(name, 60)
	isPlain := name != "" && !strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-' })
	if isPlain {
		return name
	}
	return strconv.Quote(name)
}

func (o outline) describe(depth int) string {
	switch {
	case o.kind == "array" && (depth == 0 || o.count == 0):
		return fmt.Sprintf("[%d items]", o.count)
	case o.kind == "array":
		return fmt.Sprintf("[%d × %s]", o.count, o.inner[0].describe(depth-1))
	case o.kind != "object" || depth == 0:
		return o.kind
	}
	var members []string
	for _, member := range o.inner {
		members = append(members, member.label+": "+member.describe(depth-1))
	}
	if o.count > len(o.inner) {
		members = append(members, fmt.Sprintf("and %d more", o.count-len(o.inner)))
	}
	return "{" + strings.Join(members, ", ") + "}"
}
