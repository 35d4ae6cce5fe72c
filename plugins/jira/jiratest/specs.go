package jiratest

import (
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/apitest"
)

var (
	offsetTimes = apitest.Exception{Operation: "*", Problem: `"date-time"`, Why: "Jira's own examples write an offset with no colon"}

	cloudSpec = &apitest.Spec{File: "jira-cloud.json", Except: []apitest.Exception{
		offsetTimes,
		{Operation: "*/issue/*", Problem: "Value is not nullable", Why: "an empty field is null, in both directions"},
		{Operation: "POST */attachments", Problem: "unsupported schema of request body", Why: "the form is declared as an array of Java objects"},
	}}

	agileSpec = &apitest.Spec{File: "jira-cloud-agile.json", Patch: stateIsText}

	dataCenterSpec = &apitest.Spec{File: "jira-datacenter.json", Prefix: contextPath + "/rest", Patch: correctDataCenter, Except: []apitest.Exception{
		offsetTimes,
		{Operation: "GET */secure/attachment/*", Problem: apitest.Undescribed, Why: "an attachment's content link points outside the API"},
		{Operation: "GET */remotelink", Problem: "value must be an object", Why: "it declares one link where its text says links, and Cloud's declares a list"},
		{Operation: "POST */remotelink", Problem: "status is not supported", Why: "it leaves out the 201 that Cloud's has for a new link"},
		{Operation: "GET */transitions", Problem: `"expand" is not declared`, Why: "the operation's text asks for expand=transitions.fields"},
	}}

	adfSchema = sync.OnceValues(func() (*jsonschema.Schema, error) {
		return jsonschema.NewCompiler().Compile(filepath.Join(os.Getenv(apitest.SpecsVariable), "jira-adf-schema.json"))
	})
)

// stateIsText corrects a parameter typed as an object, whose text asks for states separated by commas.
func stateIsText(doc *openapi3.T) {
	for path, item := range doc.Paths.Map() {
		if filepath.Base(path) == "sprint" && item.Get != nil {
			if state := item.Get.Parameters.GetByInAndName("query", "state"); state != nil {
				state.Schema = openapi3.NewStringSchema().NewRef()
			}
		}
	}
}

func correctDataCenter(doc *openapi3.T) {
	stateIsText(doc)
	schemas := doc.Components.Schemas
	anything := openapi3.NewSchema().WithNullable().NewRef()
	// A field's value is typed as an object, though most are not.
	for _, name := range []string{"IssueUpdateBean", "IssueBean"} {
		schemas[name].Value.Properties["fields"].Value.AdditionalProperties.Schema = anything
	}
	// An operation is declared as its Java class, not as the verb and value that are sent.
	schemas["IssueUpdateBean"].Value.Properties["update"].Value.AdditionalProperties.Schema = anything
	// A property's value is declared as the text of JSON, and sent as that JSON.
	schemas["EntityPropertyBean"].Value.Properties["value"] = anything
	// These replies hold more than is declared.
	schemas["ProjectBean"].Value.AdditionalProperties.Has = new(true)
	schemas["IssueBean"].Value.WithProperty("expand", openapi3.NewStringSchema())
	// Lists and pages are declared as one of their items.
	reply := func(operation *openapi3.Operation) *openapi3.MediaType {
		return operation.Responses.Status(200).Value.Content.Get("application/json")
	}
	list := func(media *openapi3.MediaType) *openapi3.Schema {
		return openapi3.NewArraySchema().WithItems(media.Schema.Value)
	}
	for _, operation := range []*openapi3.Operation{
		doc.Paths.Value("/api/2/field").Get, doc.Paths.Value("/api/2/project").Get, doc.Paths.Value("/api/2/user/search").Get,
		doc.Paths.Value("/api/2/issue/{issueIdOrKey}/attachments").Post,
	} {
		reply(operation).Schema = list(reply(operation)).NewRef()
	}
	const types = "/api/2/issue/createmeta/{projectIdOrKey}/issuetypes"
	for _, path := range []string{types, types + "/{issueTypeId}", "/agile/1.0/board", "/agile/1.0/board/{boardId}/sprint"} {
		media := reply(doc.Paths.Value(path).Get)
		media.Schema = openapi3.NewObjectSchema().WithProperty("values", list(media)).WithAnyAdditionalProperties().NewRef()
	}
}

// CheckADF fails the test if decoded JSON breaks Atlassian's schema. Without the descriptions it checks nothing.
func CheckADF(t testing.TB, document any) {
	if os.Getenv(apitest.SpecsVariable) == "" {
		return
	}
	schema, err := adfSchema()
	if err == nil {
		err = schema.Validate(document)
	}
	if err != nil {
		t.Errorf("%v is not valid ADF: %.2000v", document, err)
	}
}

func (s *Site) isRichText(value any) bool {
	if document, ok := value.(object); ok && s.cloud {
		CheckADF(s.t, document)
		return document["type"] == "doc"
	}
	_, isText := value.(string)
	return isText && !s.cloud
}
