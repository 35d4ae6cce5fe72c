// Package notion is the connector for a Notion workspace: pages, databases and comments.
package notion

import (
	"bytes"
	"context"
	"net/http"
	"strings"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/rest"
)

const (
	apiVersion = "2026-03-11"
	// markdownVersion is the dialect in which a blank line ends a block, as in
	// ordinary Markdown. This API version defaults to the deprecated v1.
	markdownVersion = "v2"

	statusOverloaded = 529
)

type connector struct {
	Token   string `json:"token" secret:"true" doc:"An internal connection's token, a personal access token or an OAuth access token."`
	BaseURL string `json:"base_url" default:"https://api.notion.com" doc:"The API's address, without /v1."`

	api *rest.Client
	// storage fetches files by their signed links. It has no credential to give away.
	storage *rest.Client
}

// Plugin defines the Notion connector.
func Plugin() *sdk.Plugin {
	return sdk.New("notion", "Read and write Notion pages, databases and comments.",
		sdk.OwnData[connector]("list_users", "create_*", "add_comment", "append_content", "attach_file"),
		sdk.UsesFiles[connector](),
		sdk.UsesNetwork[connector](),
		sdk.OnOpen((*connector).open),
		sdk.OnCheck((*connector).check),

		sdk.ReadTool("search", "Find pages and databases by title. It can miss new ones; to find rows, use query_database.", (*connector).search),
		sdk.ReadTool("get_page", "Read a page or database row: its properties, and its content as Markdown.", (*connector).getPage),
		sdk.ReadTool("list_blocks", "List one level of the blocks in a page or block, with their IDs.", (*connector).listBlocks),
		sdk.ReadTool("get_attachment", "Show a file from a page's content or properties: text, a picture, or a document as Markdown.", (*connector).getAttachment),
		sdk.ReadTool("get_database", "Describe a database: its data sources, their properties and options.", (*connector).getDatabase),
		sdk.ReadTool("query_database", "List a database's rows, without empty properties. A view in the URL is not applied.", (*connector).queryDatabase),
		sdk.ReadTool("list_comments", "List the unresolved comments on a page, or on one of its blocks.", (*connector).listComments),
		sdk.ReadTool("list_users", "List the workspace's members and bots, but not its guests.", (*connector).listUsers),

		sdk.WriteTool("create_page", "Create a page under a page, or a row in a database.", (*connector).createPage),
		sdk.WriteTool("append_content", "Add Markdown to a page.", (*connector).appendContent),
		sdk.WriteTool("attach_file", "Upload a workspace file, and add it to the end of a page.", (*connector).attachFile),
		sdk.WriteTool("save_attachment", "Save a file from a page as a new workspace file.", (*connector).saveAttachment),
		sdk.WriteTool("add_comment", "Comment on a page or block, or reply in a discussion. Give one of the three.", (*connector).addComment),
		sdk.WriteTool("create_database", "Create a database.", (*connector).createDatabase),
		sdk.WriteTool("move_page", "Move a page under another page or into a database.", (*connector).movePage),

		sdk.DestructiveTool("update_page", "Change a page's title, properties or icon, or trash or restore it. A list replaces the old one.", (*connector).updatePage),
		sdk.DestructiveTool("edit_content", "Edit a page's Markdown, or replace all of it. Child pages and databases are never deleted.", (*connector).editContent),
		sdk.DestructiveTool("update_database", "Change a database's title or properties, or trash or restore it.", (*connector).updateDatabase),
		sdk.DestructiveTool("delete_block", "Move a block and all that it holds to the trash.", (*connector).deleteBlock),
	)
}

func (c *connector) open(context.Context) (err error) {
	c.api, err = rest.New(rest.Service{
		Name:      "Notion",
		BaseURL:   c.BaseURL,
		Authorize: rest.Bearer(c.Token),
		Header:    http.Header{"Notion-Version": {apiVersion}},
		Explain:   explain,
	})
	if err != nil {
		return err
	}
	c.storage, err = rest.New(rest.Service{Name: "Notion's file storage", BaseURL: c.BaseURL})
	return err
}

func (c *connector) check(ctx context.Context) error {
	_, err := rest.Get[user](ctx, c.api, "/v1/users/me", nil)
	return err
}

func explain(reply *rest.Reply) *rest.Error {
	if reply.Status < 400 {
		// Loose decoding would take any other JSON for an empty result.
		if bytes.HasPrefix(reply.Body, []byte("{")) && !bytes.Contains(reply.Body, []byte(`"object"`)) {
			return &rest.Error{Kind: rest.BadReply, Detail: "it is not a Notion object"}
		}
		return nil
	}
	var body struct {
		Code    string `json:"code"`
		Message string `json:"message"`
	}
	if reply.Decode(&body) != nil {
		return nil
	}
	failure := &rest.Error{Code: body.Code, Detail: body.Message}
	switch {
	case reply.Status == statusOverloaded:
		failure.Kind = rest.RateLimited
	case body.Code == "object_not_found":
		failure.Remedy = "If the ID is right, it is not shared: its owner must add the connection under ••• > Connections on the page or one above it"
	case body.Code == "restricted_resource":
		failure.Remedy = "Unless that names another cause, the connection lacks a capability, which its owner must turn on in Notion's developer portal"
	case isDatabase(failure):
		failure.Remedy = "Use get_database, query_database or update_database"
	}
	return failure
}

func isDatabase(failure *rest.Error) bool {
	return strings.Contains(failure.Detail, "is a database, not a page")
}

// otherKind reports whether an ID may have failed for naming another kind of object.
func otherKind(err error) bool {
	code := rest.As(err).Code
	return code == "object_not_found" || code == "validation_error"
}

func (c *connector) patch(ctx context.Context, path string, body any) (entry, error) {
	return rest.Call[entry](ctx, c.api, rest.Request{Method: http.MethodPatch, Path: path, JSON: body})
}
