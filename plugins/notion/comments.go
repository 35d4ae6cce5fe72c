package notion

import (
	"cmp"
	"context"
	"errors"
	"strings"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/rest"
)

type comment struct {
	ID         string   `json:"id"`
	Discussion string   `json:"discussion_id"`
	Created    string   `json:"created_time"`
	Author     named    `json:"created_by"`
	Text       richText `json:"rich_text"`
	Display    struct {
		Name string `json:"resolved_name"`
	} `json:"display_name"`
	Attachments []storedFile `json:"attachments"`
}

type commentView struct {
	ID          string `json:"id"`
	Discussion  string `json:"discussion_id,omitzero"`
	Author      string `json:"author,omitzero"`
	Created     string `json:"created,omitzero"`
	Text        string `json:"text,omitzero"`
	Attachments []file `json:"attachments,omitempty"`
}

func (c comment) view() commentView {
	return commentView{c.ID, c.Discussion, cmp.Or(c.Display.Name, c.Author.ID), c.Created, c.Text.linked(), kit.Each(c.Attachments, storedFile.file)}
}

func (c *connector) listComments(ctx context.Context, in holder) (sdk.Result, error) {
	ref, err := parseReference(in.Page)
	if err != nil {
		return sdk.Result{}, err
	}
	query := in.query()
	query.Set("block_id", ref.blockOrPage())
	found, err := rest.Get[list[comment]](ctx, c.api, "/v1/comments", query)
	return kit.Result(present(found, comment.view), err)
}

type newComment struct {
	Page       string `json:"page,omitzero" doc:"A page's URL or ID."`
	Block      string `json:"block,omitzero" doc:"A block's ID or link."`
	Discussion string `json:"discussion_id,omitzero" doc:"From list_comments."`
	Markdown   string `json:"markdown" doc:"The comment, with inline formatting only."`
}

func (c *connector) addComment(ctx context.Context, in newComment) (_ sdk.Result, err error) {
	body := struct {
		Parent     parent `json:"parent,omitzero"`
		Discussion string `json:"discussion_id,omitzero"`
		Markdown   string `json:"markdown"`
		Version    string `json:"markdown_version"`
	}{Discussion: in.Discussion, Markdown: in.Markdown, Version: markdownVersion}
	switch target := cmp.Or(in.Page, in.Block, in.Discussion); {
	case target == "" || target != in.Page+in.Block+in.Discussion:
		err = errors.New("give exactly one of page, block and discussion_id")
	case strings.TrimSpace(in.Markdown) == "":
		err = errors.New("markdown is empty: give the comment")
	case in.Page != "":
		body.Parent.Type = "page_id"
		body.Parent.Page, err = pageRef{in.Page}.id()
	case in.Block != "":
		body.Parent.Type = "block_id"
		body.Parent.Block, err = parseBlock(in.Block)
	}
	if err != nil {
		return sdk.Result{}, err
	}
	created, err := rest.Call[comment](ctx, c.api, rest.Request{Path: "/v1/comments", JSON: body})
	return kit.Result(created.view(), err)
}
