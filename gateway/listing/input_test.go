package listing

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/gateway/wire"
	"github.com/patchbay-mcp/patchbay/workspace"
)

func toolWith(schema string, s workspace.ToolSettings) *Item {
	grant := workspace.Grant{Server: "s", ToolSettings: workspace.SettingsByTool{"t": s}}
	return KnownTool(grant, workspace.Definitions{"t": []byte(`{"name":"t","inputSchema":` + schema + `}`)}, "t")
}

func fixing(value string) workspace.ToolSettings {
	return workspace.ToolSettings{Fix: map[string]workspace.FixedValue{"a": workspace.FixedValue(value)}}
}

func TestAFixedValueTakesTheSchemasType(t *testing.T) {
	for _, c := range []struct{ schema, text, sent string }{
		{`{"type":"string"}`, "5", `"5"`},
		{`{"type":"string"}`, "", `""`},
		{`{"type":"integer"}`, "9007199254740993", "9007199254740993"},
		{`{"type":"integer"}`, "1.5", ""},
		{`{"type":"integer"}`, `1,"b":2`, ""},
		{`{"type":"number"}`, "1.50", "1.50"},
		{`{"type":"boolean"}`, "yes", ""},
		{`{"anyOf":[{"type":"boolean"},{"type":"null"}]}`, "false", "false"},
		{`{"$ref":"#/$defs/n"}`, "5", `"5"`},
		{`{"type":"object"}`, `{"x": 1}`, `{"x":1}`},
		{`{"type":"object"}`, `{"x":1,"x":2}`, ""},
		{`{"type":"string","enum":["open"]}`, "Open", ""},
		{`{"enum":["1"]}`, "1", `"1"`},
		{`{}`, "5", "5"},
		{`{}`, "five", `"five"`},
	} {
		tool := toolWith(`{"properties":{"a":`+c.schema+`},"$defs":{"n":{"type":"string"}}}`, fixing(c.text))
		if c.sent == "" {
			assert.Error(t, tool.Misfit(), c)
			continue
		}
		require.NoError(t, tool.Misfit(), c)
		sent, err := tool.Adjustment.Arguments.Complete(nil)
		require.NoError(t, err)
		assert.Equal(t, `{"a":`+c.sent+`}`, string(sent))
	}
}

func TestAFixedArgumentLeavesTheSchemaWhereverItIsNamed(t *testing.T) {
	const both = `{"properties":{"a":{},"b":{}},"required":["a","b"]}`
	const rest = `{"properties":{"b":{}},"required":["b"]}`
	for schema, listed := range map[string]string{
		`{"oneOf":[` + both + `,{"required":["c"]}]}`:                          `{"oneOf":[` + rest + `,{"required":["c"]}]}`,
		`{"$ref":"#/$defs/in","$defs":{"in":` + both + `}}`:                    `{"$defs":{"in":` + both + `},` + rest[1:],
		`{"properties":{"a":{"type":"string"},"b":{"$ref":"#/properties/a"}}}`: `{"properties":{"b":{"$ref":"#/$defs/argument_a"}},"$defs":{"argument_a":{"type":"string"}}}`,
	} {
		tool := toolWith(schema, fixing("x"))
		require.NoError(t, tool.Misfit(), schema)
		assert.Equal(t, listed, string(tool.Fields.Get("inputSchema")))
	}
}

func FuzzNoCallerChangesAFixedOrHiddenArgument(f *testing.F) {
	for _, seed := range []string{`{}`, `{"A":1}`, `{"a":"x","a":2}`, `{"other":1,"\u0061":"x"}`, `{"isSafe":true}`, `{"is_safe":null}`, `null`, `[]`} {
		f.Add(seed)
	}
	settings := fixing("x")
	settings.Hide = []string{"is_safe"}
	tool := toolWith(`{"properties":{"a":{},"is_safe":{}},"additionalProperties":true,"allOf":[{"$ref":"#"}]}`, settings)
	f.Fuzz(func(t *testing.T, written string) {
		sent, err := tool.Adjustment.Arguments.Complete([]byte(written))
		if err != nil {
			return
		}
		arguments, err := wire.ParseObject(sent)
		require.NoError(t, err)
		last := len(arguments) - 1
		assert.Equal(t, wire.Member{Name: "a", Value: []byte(`"x"`)}, arguments[last])
		for _, argument := range arguments[:last] {
			assert.NotContains(t, []string{"a", "issafe"}, spelling(argument.Name))
		}
	})
}
