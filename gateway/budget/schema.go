package budget

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/patchbay-mcp/patchbay/gateway/wire"
)

// A result is shrunk only in ways that no part of its schema can object to, so it needs no validator. One
// would not do: clients' validators check formats and patterns that Go's cannot even compile.

// These bound the schemas that are read for one value, and for all of a result. Past them, values are left whole.
const (
	maxApplying = 64
	maxReadings = 100_000
)

// fixingKeywords are those under which a value could become invalid by being shorter, other than by a count.
var fixingKeywords = []string{
	"const", "enum", "pattern", "format", "contentEncoding", "contentMediaType", "contains", "not", "if",
	"dependencies", "dependentRequired", "dependentSchemas", "$dynamicRef", "$recursiveRef",
}

// schema is one object of a JSON Schema. The objects within it are parsed once, when they are first needed.
type schema struct {
	wire.Object
	root  *schema
	inner map[string]*schema
	lists map[string][]*schema
	// readings counts, in the root, the schemas and pairs of alternatives that have been looked at.
	readings int
}

func parseSchema(raw jsontext.Value, root *schema) *schema {
	fields, _ := wire.ParseObject(raw) // True and false say nothing about what is inside a value.
	s := &schema{Object: fields, root: root, inner: map[string]*schema{}, lists: map[string][]*schema{}}
	if root == nil {
		s.root = s
	}
	return s
}

// at returns the object under a name. It is empty if there is none.
func (s *schema) at(name string) *schema {
	if s.inner[name] == nil {
		s.inner[name] = parseSchema(s.Get(name), s.root)
	}
	return s.inner[name]
}

// listAt returns the schemas in the array under a name.
func (s *schema) listAt(name string) []*schema {
	list, parsed := s.lists[name]
	if !parsed {
		items, _ := wire.ParseArray(s.Get(name))
		for _, item := range items {
			list = append(list, parseSchema(item, s.root))
		}
		s.lists[name] = list
	}
	return list
}

// referred returns the schema that $ref names, or nil if that is not an object within the same document.
func (s *schema) referred() *schema {
	fragment, isLocal := strings.CutPrefix(s.Text("$ref"), "#")
	pointer, err := url.PathUnescape(fragment)
	if !isLocal || err != nil || !jsontext.Pointer(pointer).IsValid() {
		return nil
	}
	target := s.root
	for name := range jsontext.Pointer(pointer).Tokens() {
		target = target.at(name)
		if target.Object == nil || target.Has("$id") {
			return nil
		}
	}
	return target
}

// demands are all the schemas that may apply to a value. Of alternatives it has every one.
type demands struct {
	schemas []*schema
	// fixed says that the value must stay as it is.
	fixed bool
}

func (d *demands) add(s *schema) {
	if d.fixed || len(s.Object) == 0 || slices.Contains(d.schemas, s) {
		return
	}
	d.schemas = append(d.schemas, s)
	alternatives := s.listAt("oneOf")
	s.root.readings += 1 + len(alternatives)*len(alternatives)/2
	isTooMuch := len(d.schemas) > maxApplying || s.root.readings > maxReadings
	hasOwnReferences := s != s.root && s.Has("$id")
	isFixing := func(keyword string) bool { return s.Get(keyword) != nil }
	if isTooMuch || hasOwnReferences || slices.ContainsFunc(fixingKeywords, isFixing) || !areDistinct(alternatives) {
		d.fixed = true
		return
	}
	if s.Has("$ref") {
		target := s.referred()
		if target == nil {
			d.fixed = true
			return
		}
		d.add(target)
	}
	for _, branch := range slices.Concat(s.listAt("allOf"), s.listAt("anyOf"), alternatives) {
		d.add(branch)
	}
}

// areDistinct reports whether a shorter value still fits only one of some alternatives. That is
// so if each has a type of its own, or, as in a tagged union, a constant of its own in a required member.
func areDistinct(alternatives []*schema) bool {
	for i, a := range alternatives {
		if slices.ContainsFunc(alternatives[:i], func(b *schema) bool { return !a.resolved().excludes(b.resolved()) }) {
			return false
		}
	}
	return true
}

func (s *schema) resolved() *schema { return cmp.Or(s.referred(), s) }

func (s *schema) excludes(other *schema) bool {
	kindOf := func(s *schema) string { return strings.Replace(s.Text("type"), "integer", "number", 1) }
	if kindOf(s) == "" || kindOf(other) == "" {
		return false
	}
	if kindOf(s) != kindOf(other) {
		return true
	}
	isTag := func(name string) bool {
		ours := s.at("properties").at(name).Text("const")
		theirs := other.at("properties").at(name).Text("const")
		return ours != "" && theirs != "" && ours != theirs
	}
	return kindOf(s) == "object" && slices.ContainsFunc(wire.Texts(s.Get("required")), isTag)
}

// ofMember returns the demands on a member of the value.
func (d demands) ofMember(name string) (inner demands) {
	for _, s := range d.schemas {
		if s.at("properties").Has(name) {
			inner.add(s.at("properties").at(name))
		} else {
			inner.add(s.at("additionalProperties"))
			inner.add(s.at("unevaluatedProperties"))
		}
		for _, pattern := range s.at("patternProperties").Object {
			inner.add(s.at("patternProperties").at(pattern.Name))
		}
	}
	return inner
}

// ofItem returns the demands on an item of the value.
func (d demands) ofItem(index int) (inner demands) {
	for _, s := range d.schemas {
		// Two items could become the same if they were shrunk.
		inner.fixed = inner.fixed || s.True("uniqueItems")
		for _, keyword := range []string{"items", "additionalItems", "unevaluatedItems"} {
			inner.add(s.at(keyword))
		}
		for _, tuple := range [][]*schema{s.listAt("prefixItems"), s.listAt("items")} {
			if index < len(tuple) {
				inner.add(tuple[index])
			}
		}
	}
	return inner
}

// least returns the greatest value of a keyword such as minItems.
func (d demands) least(keyword string) (count int) {
	for _, s := range d.schemas {
		number, _ := strconv.ParseFloat(string(s.Get(keyword)), 64)
		count = max(count, int(min(number, wire.MaxSize)))
	}
	return count
}

func (d demands) required() map[string]bool {
	names := map[string]bool{}
	for _, s := range d.schemas {
		for _, name := range wire.Texts(s.Get("required")) {
			names[name] = true
		}
	}
	return names
}

// admitsMember reports whether the value can be given one more member, of any kind.
func (d demands) admitsMember(name string) bool {
	objects := func(s *schema) bool {
		isClosed := func(keyword string) bool { return s.Has(keyword) && !s.True(keyword) && string(s.Get(keyword)) != "{}" }
		closing := []string{"additionalProperties", "unevaluatedProperties", "patternProperties", "propertyNames", "maxProperties"}
		return slices.ContainsFunc(closing, isClosed) || s.at("properties").Has(name)
	}
	return !d.fixed && !slices.ContainsFunc(d.schemas, objects)
}
