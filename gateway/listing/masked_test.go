package listing

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/gateway/mask"
	"github.com/patchbay-mcp/patchbay/gateway/wire"
	"github.com/patchbay-mcp/patchbay/workspace/masking"
)

func widened(schema string, s Style) jsontext.Value {
	return withMaskedOutput(wire.Object{{Name: "outputSchema", Value: []byte(schema)}}, s).Get("outputSchema")
}

func TestOnlyWhatRefusesAPlaceholderIsWidened(t *testing.T) {
	const plain = `{ "type": "object", "properties": {"pattern": {"type": "string"}, "n": {"type": "integer", "enum": [1, 2]}} }`
	assert.Equal(t, plain, string(widened(plain, Masked)))
	assert.Equal(t, `{"type":"string","title":"To","anyOf":[{"format":"email"},{"type":"string","pattern":"\\[masked:"}]}`,
		string(widened(`{"type":"string","format":"email","title":"To"}`, Masked)))
	assert.Equal(t, `{"type":["number","null","string"],"maximum":9}`, string(widened(`{"type":["number","null"],"maximum":9}`, Masked|MaskedNumbers)))
}

// fitting makes up a schema, and a value that as a rule fits it.
func fitting(random *rand.Rand, depth int) (schema, value string) {
	leaves := [][2]string{
		{`{"type":"integer","minimum":5}`, `4111111111111111`}, {`{"enum":[4111111111111111,2]}`, `4111111111111111`}, {`{"type":"number"}`, `7`},
		{`{"type":"string","format":"email"}`, `"a@b.example"`}, {`{"maxLength":11}`, `"b@b.example"`}, {`{"const":"c@b.example"}`, `"c@b.example"`},
		{`{"pattern":"^\\d+$","anyOf":[{"minLength":16}]}`, `"4111111111111111"`}, {`{"const":{"to":"a@b.example"}}`, `{"to":"a@b.example"}`},
		{`{"$ref":"#/$defs/mail"}`, `"a@b.example"`}, {`{"$ref":"#/components/mail"}`, `"a@b.example"`}, {`{"$ref":"#/$defs/either/oneOf/0"}`, `"a@b.example"`},
		{`{"type":"boolean"}`, `true`},
	}
	if depth == 0 {
		leaf := leaves[random.IntN(len(leaves))]
		return leaf[0], leaf[1]
	}
	a, first := fitting(random, random.IntN(depth))
	b, second := fitting(random, random.IntN(depth))
	forms := [][2]string{
		{`{"type":"object","properties":{"a":<a>,"o@b.example":<b>},"required":["a","o@b.example"],"additionalProperties":false}`, `{"a":<1>,"o@b.example":<2>}`},
		{`{"patternProperties":{"@":<a>},"additionalProperties":false,"propertyNames":{"format":"email"},"minProperties":2}`, `{"x@b.example":<1>,"y@b.example":<1>}`},
		{`{"allOf":[{"patternProperties":{"@":<a>}}],"unevaluatedProperties":false}`, `{"x@b.example":<1>}`},
		{`{"type":"array","prefixItems":[<a>],"items":<b>,"uniqueItems":true}`, `[<1>,<2>]`},
		{`{"contains":<a>,"maxContains":1}`, `[<1>,<2>]`},
		{`{"oneOf":[<a>,<b>]}`, `<1>`}, {`{"anyOf":[<a>],"oneOf":[<a>,<b>]}`, `<1>`}, {`{"allOf":[<a>],"not":<b>}`, `<1>`}, {`{"if":<b>,"then":false,"else":<a>}`, `<1>`},
		{`{"dependentSchemas":{"a":{"properties":{"a":<a>}}}}`, `{"a":<1>}`},
	}
	form := forms[random.IntN(len(forms))]
	fill := strings.NewReplacer("<a>", a, "<b>", b, "<1>", first, "<2>", second)
	return fill.Replace(form[0]), fill.Replace(form[1])
}

func validate(t *testing.T, schema, value []byte) error {
	t.Helper()
	parse := func(text []byte) any {
		parsed, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
		require.NoError(t, err)
		return parsed
	}
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	require.NoError(t, compiler.AddResource("urn:output", parse(schema)))
	compiled, err := compiler.Compile("urn:output")
	require.NoError(t, err, "%s", schema)
	return compiled.Validate(parse(value))
}

func TestWhatFitsASchemaFitsItsWidenedFormMaskedOrNot(t *testing.T) {
	const root = `{"properties":{"it":%s},"$defs":{"mail":%[2]s,"either":{"oneOf":[%[2]s]}},"components":{"mail":%[2]s}}`
	masker, err := mask.New(masking.Kinds, nil)
	require.NoError(t, err)
	random := rand.New(rand.NewPCG(1, 2))
	broken := 0
	for range 400 {
		inner, it := fitting(random, 3)
		schema := fmt.Appendf(nil, root, inner, `{"type":"string","format":"email"}`)
		value := []byte(`{"it":` + it + `}`)
		if validate(t, schema, value) != nil {
			continue
		}
		result, _ := masker.Message(wire.Object{{Name: "structuredContent", Value: value}}, schema)
		masked := result.Get("structuredContent")
		listed := widened(string(schema), Masked|MaskedNumbers)
		require.NoError(t, validate(t, listed, value), "%s\n%s", schema, listed)
		require.NoError(t, validate(t, listed, masked), "%s\n%s\n%s", schema, listed, masked)
		if validate(t, schema, masked) != nil {
			broken++
		}
	}
	assert.Greater(t, broken, 100, "the servers' own schemas would refuse many of these")
}
