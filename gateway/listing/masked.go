package listing

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/patchbay-mcp/patchbay/gateway/wire"
)

// Clients refuse a result that does not fit its tool's output schema. No placeholder fits "format": "email" or
// "type": "integer", and a stand-in that did would pass for the real value. So where results are masked, the
// schema that is listed says so. It still admits all that the server's own admits.

var (
	// textKeywords can refuse a string that has a placeholder in it.
	textKeywords = []string{"enum", "const", "format", "pattern", "minLength", "maxLength", "contentEncoding", "contentMediaType", "contentSchema"}
	// untenable are the keywords that masking can break although each value fits, or that a wider schema within would make stricter.
	untenable = []string{
		"not", "if", "then", "else", "uniqueItems", "contains", "minContains", "maxContains", "additionalItems", "unevaluatedItems",
		"propertyNames", "patternProperties", "unevaluatedProperties", "dependencies", "dependentSchemas",
	}
	maskedText = jsontext.Value(`{"type":"string","pattern":"\\[masked:"}`)
)

// withMaskedOutput returns a tool whose output schema admits placeholders, in the place of numbers too if the style says so.
func withMaskedOutput(tool wire.Object, s Style) wire.Object {
	widened := widener{numbers: s&MaskedNumbers != 0}.widen(tool.Get("outputSchema"), 0)
	if widened == nil {
		return tool
	}
	// A reference may lead into a keyword that has gone.
	root := &place{value: widened}
	if mended := root.mend(widened, 0); mended != nil {
		widened = mended
	}
	return tool.With("outputSchema", widened)
}

type widener struct{ numbers bool }

// widen returns nil for a schema, or an array of schemas, that admits placeholders already.
func (w widener) widen(value jsontext.Value, depth int) jsontext.Value {
	inner := func(schema jsontext.Value) jsontext.Value { return w.widen(schema, depth+1) }
	if value.Kind() == '[' {
		return wire.ChangeItems(value, inner)
	}
	schema, _ := wire.ParseObject(value)
	if len(schema) == 0 {
		return nil
	}
	if depth > mendDepth {
		return jsontext.Value(`{}`)
	}
	widened := withoutUntenable(schema)
	for i, keyword := range widened {
		var replacement jsontext.Value
		switch {
		case slices.Contains(holdSchemas, keyword.Name):
			replacement = inner(keyword.Value)
		case slices.Contains(holdNamedSchemas, keyword.Name):
			replacement = changeMembers(keyword.Value, inner)
		case keyword.Name == "type" && w.numbers:
			replacement = withStringType(keyword.Value)
		}
		if replacement != nil {
			widened[i].Value = replacement
		}
	}
	widened = withMaskedAlternative(widened)
	isSame := func(a, b wire.Member) bool { return a.Name == b.Name && string(a.Value) == string(b.Value) }
	if slices.EqualFunc(widened, schema, isSame) {
		return nil
	}
	return widened.JSON()
}

// withoutUntenable returns a copy. Since a placeholder may fit several alternatives, oneOf becomes anyOf.
func withoutUntenable(schema wire.Object) (kept wire.Object) {
	for _, keyword := range schema {
		switch name := keyword.Name; {
		case slices.Contains(untenable, name):
		case name == "additionalProperties" && schema.Has("patternProperties"):
		case name == "$ref" && leadsElsewhere(wire.Text(keyword.Value)):
		case (name == "enum" || name == "const") && holdsStructure(keyword):
		case name == "oneOf" && schema.Has("anyOf"):
		case name == "oneOf":
			kept = append(kept, wire.Member{Name: "anyOf", Value: keyword.Value})
		default:
			kept = append(kept, keyword)
		}
	}
	return kept
}

// leadsElsewhere reports whether a reference is to a part of the schema that is not widened.
func leadsElsewhere(reference string) bool {
	pointer, isLocal := strings.CutPrefix(reference, "#/")
	first, _, _ := strings.Cut(pointer, "/")
	return isLocal && !slices.Contains(holdNamedSchemas, first) && !slices.Contains(holdSchemas, first)
}

// holdsStructure reports whether enum or const names an object or an array, which may have a placeholder anywhere in it.
func holdsStructure(keyword wire.Member) bool {
	values := []jsontext.Value{keyword.Value}
	if keyword.Name == "enum" {
		values, _ = wire.ParseArray(keyword.Value)
	}
	return slices.ContainsFunc(values, func(value jsontext.Value) bool { return value.Kind() == '{' || value.Kind() == '[' })
}

// withStringType adds string to types that have a number among them. It returns nil for any others.
func withStringType(value jsontext.Value) jsontext.Value {
	types, err := wire.ParseArray(value)
	if err != nil {
		types = []jsontext.Value{value}
	}
	has := func(name string) bool {
		return slices.ContainsFunc(types, func(t jsontext.Value) bool { return wire.Text(t) == name })
	}
	if has("string") || !has("number") && !has("integer") {
		return nil
	}
	return wire.Array(append(types, wire.Quote("string")))
}

// withMaskedAlternative makes the demands on a text one of two alternatives. The other is a text with a placeholder.
func withMaskedAlternative(schema wire.Object) wire.Object {
	var demands, others wire.Object
	for _, keyword := range schema {
		if slices.Contains(textKeywords, keyword.Name) && !isNumberFormat(keyword) {
			demands = append(demands, keyword)
		} else {
			others = append(others, keyword)
		}
	}
	if demands == nil || schema.Has("type") && !strings.Contains(string(schema.Get("type")), `"string"`) {
		return schema
	}
	if schema.Has("anyOf") { // The keyword is taken, and to leave the demands out is safe.
		return others
	}
	return others.With("anyOf", wire.Array([]jsontext.Value{demands.JSON(), maskedText}))
}

// isNumberFormat is true of the formats that OpenAPI gives numbers, which say nothing about a string.
func isNumberFormat(keyword wire.Member) bool {
	format := strings.TrimRight(wire.Text(keyword.Value), "0123456789")
	return keyword.Name == "format" && slices.Contains([]string{"int", "uint", "float", "double"}, format)
}
