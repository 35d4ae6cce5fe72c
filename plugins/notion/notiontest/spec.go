package notiontest

import (
	"slices"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/apitest"
)

// Spec is Notion's description of its API.
var Spec = &apitest.Spec{File: "notion.json", Patch: func(doc *openapi3.T) {
	for _, schema := range doc.Components.Schemas {
		openParts(schema.Value, false)
	}
	declareMarkdownVersion(doc)
	// The file has the type "object", though its description says that it is raw bytes.
	form := doc.Paths.Value("/v1/file_uploads/{file_upload_id}/send").Post.RequestBody.Value.Content.Get("multipart/form-data")
	form.Schema.Value.WithProperty("file", openapi3.NewStringSchema().WithFormat("binary"))
	// These have the format "date", though their descriptions allow a time.
	for _, name := range []string{"dateRequest", "dateResponse"} {
		date := doc.Components.Schemas[name].Value.Properties
		date["start"].Value.Format = ""
		date["end"].Value.OneOf[0].Value.Format = ""
	}
}, Except: []apitest.Exception{
	{Operation: "*", Problem: "/has_more is not declared", Why: "Notion's reference for page properties gives has_more on a relation"},
	{Operation: "GET " + storagePath + "*", Problem: apitest.Undescribed, Why: "a file is at the signed link that Notion returns"},
	{Operation: "POST /v1/file_uploads/*/send", Problem: "path file: unsupported content type", Why: "a part states its file's own type, which the checker cannot decode"},
}}

// openParts lets each part of an allOf have the members of the others. The
// description closes them, so no reply could fit. Undeclared names are still caught.
func openParts(schema *openapi3.Schema, isPart bool) {
	if isPart {
		schema.AdditionalProperties.Has = nil
	}
	for _, part := range schema.AllOf {
		openParts(part.Value, true)
	}
	for _, choice := range slices.Concat(schema.OneOf, schema.AnyOf) {
		openParts(choice.Value, isPart)
	}
}

// declareMarkdownVersion adds a parameter that is newer than the description,
// where Notion's guide "Migrate to Notion-flavored Markdown" lists it.
func declareMarkdownVersion(doc *openapi3.T) {
	const name = "markdown_version"
	version := openapi3.NewStringSchema().WithEnum("v1", "v2")
	markdown := doc.Paths.Value("/v1/pages/{page_id}/markdown")
	markdown.Get.AddParameter(openapi3.NewQueryParameter(name).WithSchema(version))
	for _, operation := range []*openapi3.Operation{markdown.Patch, doc.Paths.Value("/v1/pages").Post, doc.Paths.Value("/v1/comments").Post} {
		operation.RequestBody.Value.Content.Get("application/json").Schema.Value.WithProperty(name, version)
	}
}
