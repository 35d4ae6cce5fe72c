package jira

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"path"

	"github.com/go-json-experiment/json/jsontext"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/rest"
	"github.com/patchbay-mcp/patchbay/plugins/internal/document"
)

const maxUpload = 100 << 20

type attachment struct {
	// Jira sends the ID as a string in lists, and as a number for a single attachment.
	ID       jsontext.Value `json:"id"`
	Filename string         `json:"filename"`
	Size     int64          `json:"size"`
}

type attachmentView struct {
	ID    string `json:"id"`
	Name  string `json:"name"`
	Bytes int64  `json:"bytes"`
}

func (a attachment) view() attachmentView { return attachmentView{scalar(a.ID), a.Filename, a.Size} }

type attachInput struct {
	issueRef
	File string `json:"file" doc:"The workspace file's name."`
}

func (c *connector) attachFile(ctx context.Context, in attachInput) (sdk.Result, error) {
	_, address, err := c.issuePath(in.issueRef, "/attachments")
	if err != nil {
		return sdk.Result{}, err
	}
	content, err := kit.ReadFile(ctx, in.File, maxUpload)
	if err != nil {
		return sdk.Result{}, err
	}
	added, err := rest.Call[[]attachment](ctx, c.api, rest.Request{
		Path: address, Header: http.Header{"X-Atlassian-Token": {"no-check"}},
		Files: []rest.File{{Field: "file", Name: path.Base(in.File), Content: content}},
	})
	if err != nil {
		return sdk.Result{}, err
	}
	if len(added) == 0 {
		return sdk.Result{}, errors.New("the upload was answered with no attachment: check the issue before you try again")
	}
	return sdk.JSON(added[0].view())
}

type attachmentRef struct {
	Attachment string `json:"attachment" doc:"Its ID, from get_issue."`
}

func (c *connector) download(ctx context.Context, id string) (kit.Download, error) {
	file, err := rest.Get[attachment](ctx, c.api, c.path("/attachment/%s", id), nil)
	if err != nil {
		return kit.Download{}, err
	}
	request := rest.Request{Path: rest.Path("/secure/attachment/%s/%s", id, file.Filename), Header: http.Header{"Accept": {"*/*"}}}
	if c.cloud {
		request.Path = c.path("/attachment/content/%s", id)
		request.Query = url.Values{"redirect": {"false"}}
	}
	resp, err := c.api.Download(ctx, request) //nolint:bodyclose // the Download closes it
	if err != nil {
		return kit.Download{}, err
	}
	return kit.Receive(resp, file.Filename, file.Size, "the owner must let the credential reach attachments, which on Data Center can take a password in place of a token"), nil
}

type attachmentPages struct {
	attachmentRef
	document.Selection
}

func (c *connector) readAttachment(ctx context.Context, in attachmentPages) (sdk.Result, error) {
	file, err := c.download(ctx, in.Attachment)
	if err != nil {
		return sdk.Result{}, err
	}
	return document.Show(ctx, file, in.Selection, "use save_attachment")
}

type saveInput struct {
	attachmentRef
	File string `json:"file,omitzero" doc:"The name to save it under. By default its own."`
}

func (c *connector) saveAttachment(ctx context.Context, in saveInput) (sdk.Result, error) {
	file, err := c.download(ctx, in.Attachment)
	if err != nil {
		return sdk.Result{}, err
	}
	return file.Save(ctx, in.File)
}
