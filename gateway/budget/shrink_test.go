package budget

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/patchbay-mcp/patchbay/gateway/wire"
)

func validate(t *testing.T, schema, data string) error {
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(schema))
	require.NoError(t, err, schema)
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	require.NoError(t, compiler.AddResource("urn:schema", document))
	compiled, err := compiler.Compile("urn:schema")
	require.NoError(t, err, schema)
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(data))
	require.NoError(t, err, data)
	return compiled.Validate(value)
}

func TestShrinkingKeepsSmallMembersAndWholeItems(t *testing.T) {
	shrunk := gjson.ParseBytes(shrink(rows(500), []byte(`{"type":"object"}`), 1000, "Cut."))
	assert.Equal(t, `["_cut","rows","total","odd name"]`, shrunk.Get("@keys").Raw)
	assert.Equal(t, "500", shrunk.Get("total").Raw)
	assert.Greater(t, shrunk.Get("rows.#").Int(), int64(15))
	assert.Contains(t, rows(500), strings.TrimSuffix(shrunk.Get("rows").Raw, "]")+",")
}

func TestAClosedSchemaGetsTheNoticeInTheStringThatWasCut(t *testing.T) {
	const schema = `{"type":"object","properties":{"content":{"type":"string"}},"required":["content"],"additionalProperties":false}`
	shrunk := string(shrink(`{"content":`+string(wire.Quote(strings.Repeat("é\"\n", 5000)))+`}`, []byte(schema), 1000, "Cut."))
	assert.NoError(t, validate(t, schema, shrunk))
	assert.True(t, strings.HasSuffix(shrunk, `… [Cut.]"}`), shrunk)
	assert.InDelta(t, 950, utf8.RuneCountInString(shrunk), 50)
}

func TestSchemasThatReferToThemselvesEnd(t *testing.T) {
	const schema = `{"$ref":"#/$defs/a","$defs":{"a":{"allOf":[{"$ref":"#/$defs/a"},{"$ref":"#"}],"additionalProperties":{"$ref":"#"}}}}`
	assert.NotNil(t, shrink(rows(500), []byte(schema), 1000, "Cut."))
}

// sampler makes up a schema together with a value that fits it.
type sampler struct {
	*rand.Rand
	definitions []string
}

func (s *sampler) text() string {
	return strings.Repeat([]string{"a", "é\"", "😀\n"}[s.IntN(3)], s.IntN(300))
}

func (s *sampler) sample(depth int) (schema, value string) {
	if depth == 0 {
		return s.scalar()
	}
	schema, value = s.sample(depth - 1)
	count := s.IntN(12)
	repeated := "[" + strings.Repeat(value+",", count) + value + "]"
	switch s.IntN(12) {
	case 0:
		return `{"type":"array","items":` + schema + `}`, repeated
	case 1:
		return fmt.Sprintf(`{"items":%s,"minItems":%d}`, schema, s.IntN(count+1)), repeated
	case 2:
		return `{"prefixItems":[` + schema + `],"items":{"type":"integer"},"contains":{"const":7}}`, "[" + value + ",1,7]"
	case 3:
		return `{"prefixItems":[{"type":"null"},` + schema + `],"minItems":2}`, "[null," + value + "]"
	case 4:
		return `{"uniqueItems":true,"minItems":2}`, `[{"a":` + value + `,"n":1},{"a":` + value + `,"n":2}]`
	case 5:
		s.definitions = append(s.definitions, fmt.Sprintf(`"d/%d":%s`, len(s.definitions), schema))
		return fmt.Sprintf(`{"$ref":"#/$defs/d~1%d"}`, len(s.definitions)-1), value
	case 6:
		return `{"anyOf":[{"type":"null"},` + schema + `]}`, value
	case 7:
		tagged := `{"type":"object","required":["kind"],"properties":{"kind":{"const":%q},"a":%s}}`
		return `{"oneOf":[` + fmt.Sprintf(tagged, "x", "true") + "," + fmt.Sprintf(tagged, "y", schema) + `]}`, `{"a":` + value + `,"kind":"y"}`
	case 8:
		return fmt.Sprintf(`{"oneOf":[{"type":"array"},{"type":"array","maxItems":%d}]}`, count), repeated
	default:
		return s.object(schema, value, depth)
	}
}

func (s *sampler) object(schema, value string, depth int) (string, string) {
	otherSchema, other := s.sample(depth - 1)
	forms := []string{
		`{"properties":{"a":%s,"b":%s}}`,
		`{"properties":{"a":%s,"b":%s},"required":["a","b"],"additionalProperties":false}`,
		`{"properties":{"a":%s},"additionalProperties":%s,"minProperties":2}`,
		`{"patternProperties":{"^a":%s,"^b":%s},"required":["b"],"maxProperties":2}`,
		`{"allOf":[{"properties":{"a":%s},"required":["a"]}],"unevaluatedProperties":%s}`,
		`{"properties":{"a":%s,"b":%s},"dependentRequired":{"a":["b"],"b":["a"]}}`,
	}
	return fmt.Sprintf(forms[s.IntN(len(forms))], schema, otherSchema), `{"a": ` + value + ` , "b":` + other + ` }`
}

func (s *sampler) scalar() (schema, value string) {
	text := s.text()
	length := utf8.RuneCountInString(text)
	quoted := string(wire.Quote(text))
	switch s.IntN(8) {
	case 0:
		return `{"type":"integer"}`, "9007199254740993"
	case 1:
		return `{"enum":[` + quoted + `]}`, quoted
	case 2:
		return `{"type":"string","pattern":"z$"}`, string(wire.Quote(text + "z"))
	case 3:
		return `{"type":"string","format":"date-time"}`, `"2027-01-04T12:00:00.` + strings.Repeat("0", length) + `1Z"`
	case 4:
		return fmt.Sprintf(`{"minLength":%d,"maxLength":%d}`, s.IntN(length+1), length), quoted
	default:
		return `{"type":"string"}`, quoted
	}
}

func TestShrunkDataStaysValid(t *testing.T) {
	tried, fitted := 0, 0
	for seed := range uint64(600) {
		s := &sampler{Rand: rand.New(rand.NewPCG(seed, 1))}
		inner, value := s.sample(3)
		schema, data := s.object(inner, value, 1)
		schema = `{"$defs":{` + strings.Join(s.definitions, ",") + `},` + schema[1:]
		room := 500 + s.IntN(500)
		if utf8.RuneCountInString(data) <= room {
			continue
		}
		tried++
		shrunk := shrink(data, []byte(schema), room, "Cut.")
		if shrunk == nil {
			continue
		}
		fitted++
		require.LessOrEqual(t, utf8.RuneCount(shrunk), room, "seed %d", seed)
		require.NoError(t, validate(t, schema, string(shrunk)), "seed %d\n%s\n%s", seed, schema, shrunk)
	}
	t.Logf("%d of %d values could be shrunk", fitted, tried)
	assert.Greater(t, fitted, tried/2)
}

func FuzzShrink(f *testing.F) {
	f.Add(rows(30), `{"properties":{"rows":{"minItems":3,"items":{"required":["name"]}}}}`, 100)
	f.Add(`["\u0000\u0001\ud83d and more than that"]`, `{"$ref":"#","items":{"minLength":2}}`, 20)
	f.Fuzz(func(t *testing.T, data, schema string, room int) {
		data = strings.TrimSpace(data)
		if _, isJSON := parseData(data); !isJSON {
			return
		}
		room = int(uint16(room))
		if shrunk := shrink(data, []byte(schema), room, "Cut."); shrunk != nil {
			assert.True(t, gjson.ValidBytes(shrunk), "%s", shrunk)
			assert.LessOrEqual(t, utf8.RuneCount(shrunk), room)
		}
	})
}
