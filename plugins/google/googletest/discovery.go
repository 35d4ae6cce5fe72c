package googletest

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/apitest"
)

// module holds Google's Discovery documents. Nothing imports it, so go.mod does not list it.
const module = "google.golang.org/api@v0.317.0"

var specs = sync.OnceValues(func() (list []*apitest.Spec, err error) {
	if os.Getenv(apitest.SpecsVariable) == "" {
		return nil, nil
	}
	download := exec.Command("go", "mod", "download", "-json", module)
	download.Dir = os.TempDir()
	output, err := download.Output()
	var found struct{ Dir string }
	if err != nil || json.Unmarshal(output, &found) != nil {
		return nil, fmt.Errorf("download %s: %s", module, output)
	}
	for _, file := range []string{"sheets/v4/sheets", "gmail/v1/gmail", "calendar/v3/calendar", "drive/v3/drive", "docs/v1/docs"} {
		list = append(list, &apitest.Spec{File: filepath.Join(found.Dir, file+"-api.json"), Convert: convert, Except: []apitest.Exception{{
			Operation: "PUT /upload/sessions/*", Problem: apitest.Undescribed, Why: "a resumable upload goes to the address that the service returns",
		}}})
	}
	return list, nil
})

type resource struct {
	Methods   map[string]method   `json:"methods"`
	Resources map[string]resource `json:"resources"`
}

type method struct {
	Path       string            `json:"path"`
	Verb       string            `json:"httpMethod"`
	Deprecated bool              `json:"deprecated"`
	Parameters map[string]schema `json:"parameters"`
	Request    *schema           `json:"request"`
	Response   *schema           `json:"response"`
	Uploads    bool              `json:"supportsMediaUpload"`
}

type schema struct {
	Ref        string            `json:"$ref"`
	Type       string            `json:"type"`
	Enum       []string          `json:"enum"`
	Deprecated bool              `json:"deprecated"`
	Items      *schema           `json:"items"`
	Properties map[string]schema `json:"properties"`
	Others     *schema           `json:"additionalProperties"`
	// These fields describe a parameter.
	Location string `json:"location"`
	Required bool   `json:"required"`
	Repeated bool   `json:"repeated"`
}

// convert turns a Discovery document into OpenAPI 3.
func convert(file []byte) ([]byte, error) {
	var doc struct {
		resource
		ServicePath string            `json:"servicePath"`
		Parameters  map[string]schema `json:"parameters"`
		Schemas     map[string]schema `json:"schemas"`
	}
	if err := json.Unmarshal(file, &doc); err != nil {
		return nil, err
	}
	paths := map[string]Object{}
	add := func(path string, m method, common map[string]schema) {
		path = strings.ReplaceAll(path, "{+", "{")
		if paths[path] == nil {
			paths[path] = Object{}
		}
		paths[path][strings.ToLower(m.Verb)] = m.operation(common)
	}
	var walk func(resource)
	walk = func(r resource) {
		for _, m := range r.Methods {
			add("/"+doc.ServicePath+m.Path, m, doc.Parameters)
			// This request starts a resumable upload, and its reply is empty.
			if m.Uploads {
				m.Response = nil
				add("/upload/"+doc.ServicePath+m.Path, m, doc.Parameters)
			}
		}
		for _, inner := range r.Resources {
			walk(inner)
		}
	}
	walk(doc.resource)
	return json.Marshal(Object{"openapi": "3.0.3", "paths": paths, "components": Object{"schemas": convertAll(doc.Schemas)}})
}

func (m method) operation(common map[string]schema) Object {
	all := maps.Clone(common)
	parameters := []Object{}
	maps.Copy(all, m.Parameters)
	for name, p := range all {
		value := p.convert()
		if p.Repeated {
			value = Object{"type": "array", "items": value}
		}
		parameters = append(parameters, Object{"name": name, "in": p.Location, "required": p.Required, "deprecated": p.Deprecated, "schema": value})
	}
	body := func(s *schema) Object {
		if s == nil {
			return Object{}
		}
		return Object{"content": Object{"application/json": Object{"schema": s.convert()}}}
	}
	operation := Object{"deprecated": m.Deprecated, "parameters": parameters, "responses": Object{"200": body(m.Response), "204": Object{}}}
	if m.Request != nil {
		operation["requestBody"] = body(m.Request)
	}
	return operation
}

func (s schema) convert() Object {
	if s.Ref != "" {
		return Object{"$ref": "#/components/schemas/" + s.Ref}
	}
	out := Object{"nullable": true, "deprecated": s.Deprecated} // A null unsets any member.
	if s.Type != "any" {
		out["type"] = s.Type
	}
	if s.Enum != nil {
		out["enum"] = s.Enum
	}
	if s.Items != nil {
		out["items"] = s.Items.convert()
	}
	if s.Properties != nil {
		out["properties"] = convertAll(s.Properties)
	}
	if s.Others != nil {
		out["additionalProperties"] = s.Others.convert()
	}
	return out
}

func convertAll(schemas map[string]schema) Object {
	out := Object{}
	for name, s := range schemas {
		out[name] = s.convert()
	}
	return out
}
