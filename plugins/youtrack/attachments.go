package youtrack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/rest"
	"github.com/patchbay-mcp/patchbay/plugins/internal/document"
)

const maxUpload = 50 << 20

type attachment struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	Size int64  `json:"size"`
}

type attachmentRef struct {
	issueRef
	Attachment string `json:"attachment" doc:"Its name or ID, from get_issue."`
}

func (c *connector) download(ctx context.Context, in attachmentRef) (kit.Download, error) {
	issuePath, err := c.issuePath(in.Issue)
	if err != nil {
		return kit.Download{}, err
	}
	// The URL is signed: it opens the file for anyone, so no result shows it.
	type signed struct {
		attachment
		URL string `json:"url"`
	}
	picked, err := pick(ctx, c, issuePath+"/attachments", "attachment", in.Attachment, func(a signed) kit.Names {
		return kit.Names{ID: a.ID, Name: a.Name}
	})
	if err != nil {
		return kit.Download{}, err
	}
	if picked.URL == "" {
		return kit.Download{}, fmt.Errorf("YouTrack offers no download of %q: check in YouTrack that it was not removed", picked.Name)
	}
	reply, err := c.api.Download(ctx, rest.Request{URL: picked.URL}) //nolint:bodyclose // the Download closes it
	if err != nil {
		return kit.Download{}, err
	}
	return kit.Receive(reply, picked.Name, picked.Size, "the owner must check that no proxy guards YouTrack's files"), nil
}

type attachmentPages struct {
	attachmentRef
	document.Selection
}

func (c *connector) getAttachment(ctx context.Context, in attachmentPages) (sdk.Result, error) {
	file, err := c.download(ctx, in.attachmentRef)
	if err != nil {
		return sdk.Result{}, err
	}
	return document.Show(ctx, file, in.Selection, "use save_attachment")
}

type saveAttachmentArgs struct {
	attachmentRef
	File string `json:"file,omitzero" doc:"The name to save it under. By default its own."`
}

func (c *connector) saveAttachment(ctx context.Context, in saveAttachmentArgs) (sdk.Result, error) {
	file, err := c.download(ctx, in.attachmentRef)
	if err != nil {
		return sdk.Result{}, err
	}
	return file.Save(ctx, in.File)
}

type addAttachmentArgs struct {
	issueRef
	File string `json:"file" doc:"A workspace file of up to 50 MiB."`
	Name string `json:"name,omitzero" doc:"Its name in YouTrack, if not the file's."`
}

func (c *connector) addAttachment(ctx context.Context, in addAttachmentArgs) (sdk.Result, error) {
	issuePath, err := c.issuePath(in.Issue)
	if err != nil {
		return sdk.Result{}, err
	}
	content, err := kit.ReadFile(ctx, in.File, maxUpload)
	if err != nil {
		return sdk.Result{}, err
	}
	file := rest.File{Field: "files[0]", Name: cmp.Or(in.Name, path.Base(in.File)), Content: content}
	added, err := call[[]attachment](ctx, c, rest.Request{Path: issuePath + "/attachments", Files: []rest.File{file}})
	if err != nil {
		return sdk.Result{}, err
	}
	if len(added) == 0 {
		return sdk.Result{}, errors.New("YouTrack took the upload but reported no attachment: look with get_issue before trying again")
	}
	return sdk.JSON(added[0])
}
