package slacktest

import (
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/apitest"
)

var spec = &apitest.Spec{File: "slack.json", Prefix: "/api/", Convert: toOpenAPI, Except: []apitest.Exception{
	{Operation: "POST /api/canvases.*", Problem: apitest.Undescribed, Why: "our copy lacks them; slack-go cites each method, and its types give the members"},
	{Operation: "* /files/*", Problem: apitest.Undescribed, Why: "files move through links that the methods return"},
}}

type object = map[string]any

// fields are a method's arguments, or the members of its reply.
type fields struct {
	Required   []string          `json:"required"`
	Properties map[string]object `json:"properties"`
}

// toOpenAPI converts Slack's list of methods. That leaves its named types
// undefined, so a reply is checked only at its top level.
func toOpenAPI(file []byte) ([]byte, error) {
	var methods map[string]struct {
		Args   fields `json:"args"`
		Output fields `json:"output"`
	}
	if err := json.Unmarshal(file, &methods); err != nil {
		return nil, err
	}
	paths := object{}
	for name, method := range methods {
		// The token may come in a header instead.
		method.Args.Required = slices.DeleteFunc(method.Args.Required, func(arg string) bool { return arg == "token" })
		query := []object{}
		form := object{}
		for arg, schema := range method.Args.Properties {
			form[arg] = object{"type": scalar(schema["type"])}
			query = append(query, object{"name": arg, "in": "query", "schema": form[arg], "required": slices.Contains(method.Args.Required, arg)})
		}
		// The descriptions leave out the members that every reply can have.
		members := object{"ok": object{"type": "boolean"}, "error": object{}, "needed": object{}, "response_metadata": object{}}
		for member := range method.Output.Properties {
			members[member] = object{}
		}
		responses := object{"200": content("application/json", object{"type": "object", "properties": members, "required": []string{"ok"}, "anyOf": []object{
			{"required": []string{"error"}}, {"required": method.Output.Required},
		}})}
		retired := name == "files.upload"
		paths[name] = object{
			"get": object{"parameters": query, "responses": responses, "deprecated": retired},
			"post": object{"responses": responses, "deprecated": retired,
				"requestBody": content("application/x-www-form-urlencoded", object{"type": "object", "properties": form, "required": method.Args.Required})},
		}
	}
	return json.Marshal(object{"openapi": "3.0.3", "paths": paths})
}

func content(mediaType string, schema object) object {
	return object{"content": object{mediaType: object{"schema": schema}}}
}

// scalar is the type of an argument in a form, where arrays and objects are JSON text.
func scalar(declared any) any {
	if declared == "boolean" || declared == "integer" || declared == "number" {
		return declared
	}
	return "string"
}
