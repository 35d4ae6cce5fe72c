package sdk

import (
	"math"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
)

// fits reports whether decoded JSON is valid under a schema from [schemaFor],
// and knows no other keywords. The validator is many times slower, so it
// is asked only to say what is wrong.
func fits(s *jsonschema.Schema, value any) bool {
	if s.Not != nil || // false, for the members that a struct lacks
		s.AnyOf != nil && !slices.ContainsFunc(s.AnyOf, func(option *jsonschema.Schema) bool { return fits(option, value) }) {
		return false
	}
	switch value := value.(type) {
	case map[string]any:
		for name, member := range value {
			if inner := memberSchema(s, name); inner != nil && !fits(inner, member) {
				return false
			}
		}
		return admits(s, "object") && !slices.ContainsFunc(s.Required, func(name string) bool { return value[name] == nil })
	case []any:
		return admits(s, "array") && within(len(value), s.MinItems, s.MaxItems) &&
			(s.Items == nil || !slices.ContainsFunc(value, func(item any) bool { return !fits(s.Items, item) }))
	case float64:
		return (admits(s, "number") || admits(s, "integer") && value == math.Trunc(value)) && within(value, s.Minimum, s.Maximum)
	case string:
		return admits(s, "string") && (s.Enum == nil || slices.Contains(s.Enum, any(value)))
	case bool:
		return admits(s, "boolean")
	}
	return admits(s, "null")
}

func admits(s *jsonschema.Schema, kind string) bool {
	return s.Type == kind || s.Type == "" && (s.Types == nil || slices.Contains(s.Types, kind))
}

func within[N int | float64](n N, least, most *N) bool {
	return (least == nil || n >= *least) && (most == nil || n <= *most)
}
