package plugins_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/patchbay-mcp/patchbay/plugins"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/contract"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/protocol"
)

// marker divides a page: above it is written, below it is generated.
const marker = "<!-- Below is generated from the manifests: UPDATE_SNAPSHOTS=1 go test ./plugins -->\n"

func TestEveryConnectorFollowsTheSchemaRules(t *testing.T) {
	for kind, define := range plugins.Builtin {
		manifest := define().Manifest()
		assert.Equal(t, kind, manifest.GetType())
		assert.NoError(t, contract.Check(manifest), kind)
		if manifest.GetUsesNetwork() && len(manifest.GetTools()) > 0 {
			assert.Less(t, len(strings.Join(manifest.GetTools(), ""))/len(manifest.GetTools()), 900, "the average size of %s's tool definitions", kind)
		}
	}
}

// Some clients refuse a tool whose schema has true or false in place of an object.
func TestNoSchemaIsABareBoolean(t *testing.T) {
	for kind, define := range plugins.Builtin {
		for _, definition := range define().Manifest().GetTools() {
			tool := gjson.Parse(definition)
			for _, schema := range []string{"inputSchema", "outputSchema"} {
				assert.Empty(t, bareBooleans(tool.Get(schema), schema), "%s: %s", kind, tool.Get("name"))
			}
		}
	}
}

// bareBooleans returns their paths. Only additionalProperties may be one.
func bareBooleans(schema gjson.Result, path string) (paths []string) {
	if schema.IsBool() {
		return []string{path}
	}
	for keyword, value := range schema.Map() {
		switch keyword {
		case "items", "contains", "not", "propertyNames", "if", "then", "else":
			paths = append(paths, bareBooleans(value, path+"."+keyword)...)
		case "additionalProperties":
			if !value.IsBool() {
				paths = append(paths, bareBooleans(value, path+".*")...)
			}
		case "properties", "patternProperties", "$defs", "anyOf", "oneOf", "allOf", "prefixItems":
			for name, each := range value.ForEach {
				paths = append(paths, bareBooleans(each, path+"."+name.String())...)
			}
		}
	}
	return paths
}

func TestReferencePagesAreCurrent(t *testing.T) {
	index := []string{"| Type | Tools | Does |\n|---|---|---|\n"}
	for _, kind := range slices.Sorted(maps.Keys(plugins.Builtin)) {
		manifest := plugins.Builtin[kind]().Manifest()
		folder, _, _ := strings.Cut(kind, "-")
		checkPage(t, filepath.Join(folder, "README.md"), reference(t, manifest))
		tools := fmt.Sprint(len(manifest.GetTools()))
		if len(manifest.GetTools()) == 0 {
			tools = "Yours"
		}
		index = append(index, row("[`"+kind+"`](../plugins/"+folder+"/README.md)", tools, manifest.GetDescription()))
	}
	checkPage(t, "../docs/connectors.md", strings.Join(index, ""))
}

func checkPage(t *testing.T, path, generated string) {
	page, err := os.ReadFile(path)
	require.NoError(t, err)
	written, _, _ := strings.Cut(string(page), marker)
	current := strings.TrimSpace(written) + "\n\n" + marker + "\n" + generated
	if os.Getenv("UPDATE_SNAPSHOTS") == "1" {
		require.NoError(t, os.WriteFile(path, []byte(current), 0o644))
		return
	}
	assert.Equal(t, current, string(page), "%s is stale; run UPDATE_SNAPSHOTS=1 go test ./plugins", path)
}

func reference(t *testing.T, manifest *protocol.Manifest) string {
	var sections []string
	if settings := manifest.GetSettings(); len(settings) > 0 {
		rows := []string{"## Settings\n\n| Name | Type | Meaning |\n|---|---|---|\n"}
		for _, s := range settings {
			rows = append(rows, row("`"+s.GetName()+"`", traits(s), s.GetHelp()))
		}
		sections = append(sections, strings.Join(rows, ""))
	}
	if tools := manifest.GetTools(); len(tools) > 0 {
		rows := []string{"## Tools\n\nRequired arguments are in bold. `patchbay tools SERVER__TOOL` describes each argument.\n\n| Tool | Effect | Arguments | Does |\n|---|---|---|---|\n"}
		for _, tool := range tools {
			rows = append(rows, toolRow(t, tool))
		}
		sections = append(sections, strings.Join(rows, ""))
	}
	return strings.Join(sections, "\n")
}

func traits(s *protocol.Setting) string {
	text := strings.ToLower(s.GetKind().String())
	if len(s.GetChoices()) > 0 {
		text += " (" + strings.Join(s.GetChoices(), ", ") + ")"
	}
	if s.GetRequired() {
		text += ", required"
	}
	if s.GetSecret() {
		text += ", secret"
	}
	if s.GetDefault() != "" {
		text += ", default `" + strings.ReplaceAll(s.GetDefault(), "\n", ", ") + "`"
	}
	return text
}

func toolRow(t *testing.T, definition string) string {
	var tool struct {
		Name        string `json:"name"`
		Description string `json:"description"`
		Input       struct {
			Properties map[string]struct{} `json:"properties"`
			Required   []string            `json:"required"`
		} `json:"inputSchema"`
		Hints struct {
			ReadOnly    bool  `json:"readOnlyHint"`
			Destructive bool  `json:"destructiveHint"`
			OpenWorld   *bool `json:"openWorldHint"`
		} `json:"annotations"`
	}
	require.NoError(t, json.Unmarshal([]byte(definition), &tool))
	effect := "writes"
	if tool.Hints.ReadOnly {
		effect = "reads"
	} else if tool.Hints.Destructive {
		effect = "destructive"
	}
	if tool.Hints.OpenWorld != nil && !*tool.Hints.OpenWorld {
		effect += "; own data"
	}
	var arguments []string
	for _, name := range tool.Input.Required {
		arguments = append(arguments, "**"+name+"**")
		delete(tool.Input.Properties, name)
	}
	arguments = append(arguments, slices.Sorted(maps.Keys(tool.Input.Properties))...)
	return row("`"+tool.Name+"`", effect, strings.Join(arguments, ", "), tool.Description)
}

func row(cells ...string) string {
	for i, cell := range cells {
		cells[i] = strings.NewReplacer("|", `\|`, "\n", " ", "<", "&lt;").Replace(cell)
	}
	return "| " + strings.Join(cells, " | ") + " |\n"
}
