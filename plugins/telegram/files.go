package telegram

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/rest"
	"github.com/patchbay-mcp/patchbay/plugins/internal/document"
)

const maxPhoto = 10 << 20

type attachment struct {
	File    string `json:"file,omitzero" doc:"A workspace file, or:"`
	URL     string `json:"url,omitzero" doc:"A link for Telegram to fetch, or:"`
	ID      string `json:"file_id,omitzero" doc:"A file that Telegram has."`
	Caption string `json:"caption,omitzero" doc:"Markdown, up to 1024 characters."`
}

// uploads gathers the files of one request.
type uploads struct {
	files []rest.File
	room  int64
}

func (c *connector) newUploads() *uploads { return &uploads{room: int64(c.MaxUpload) << 20} }

// add returns the attachment's caption, and what Telegram has to fetch. A
// workspace file has no such thing, and becomes the form's part named field.
func (u *uploads) add(ctx context.Context, a attachment, kind, field string) (remote string, text caption, err error) {
	if source := cmp.Or(a.File, a.URL, a.ID); source == "" || source != a.File+a.URL+a.ID {
		return "", text, errors.New("give exactly one of file, url and file_id")
	}
	// A self-hosted Bot API server would read a file: address from its own disk.
	if scheme, _, _ := strings.Cut(strings.ToLower(a.URL), "://"); a.URL != "" && scheme != "http" && scheme != "https" || strings.ContainsAny(a.ID, ":/") {
		return "", text, errors.New("url must start with https:// or http://, and file_id must be one that Telegram gave")
	}
	text, err = (styled{}).caption(a.Caption)
	if err != nil || a.File == "" {
		return a.URL + a.ID, text, err
	}
	limit := u.room
	if kind == "photo" {
		limit = min(limit, maxPhoto)
	}
	content, err := kit.ReadFile(ctx, a.File, limit)
	if err == nil && len(content) == 0 {
		err = fmt.Errorf("%q is empty, and Telegram takes no empty file", a.File)
	}
	u.files = append(u.files, rest.File{Field: field, Name: path.Base(a.File), Content: content})
	u.room -= int64(len(content))
	return "", text, err
}

type newFile struct {
	sendOptions
	attachment
}

func (c *connector) sendPhoto(ctx context.Context, in newFile) (sdk.Result, error) {
	return c.sendFile(ctx, in, "sendPhoto", "photo")
}

func (c *connector) sendDocument(ctx context.Context, in newFile) (sdk.Result, error) {
	return c.sendFile(ctx, in, "sendDocument", "document")
}

func (c *connector) sendFile(ctx context.Context, in newFile, method, kind string) (sdk.Result, error) {
	to, err := in.delivery()
	if err != nil {
		return sdk.Result{}, err
	}
	uploads := c.newUploads()
	remote, text, err := uploads.add(ctx, in.attachment, kind, kind)
	if err != nil {
		return sdk.Result{}, err
	}
	params := struct {
		delivery
		caption
		Remote map[string]string `json:",embed"`
	}{delivery: to, caption: text}
	if remote != "" {
		params.Remote = map[string]string{kind: remote}
	}
	return receiptFor(call[event](ctx, c, method, params, uploads.files...))
}

type albumItem struct {
	Type string `json:"type" enum:"photo,video,document,audio" doc:"What it is."`
	attachment
}

type newAlbum struct {
	replyTarget
	Items []albumItem `json:"items" min:"2" max:"10" doc:"Its files."`
}

func (c *connector) sendAlbum(ctx context.Context, in newAlbum) (sdk.Result, error) {
	type medium struct {
		Type  string `json:"type"`
		Media string `json:"media"`
		caption
	}
	params := struct {
		delivery
		Media []medium `json:"media"`
	}{delivery: in.delivery()}
	uploads := c.newUploads()
	for i, item := range in.Items {
		field := fmt.Sprint("file", i)
		remote, text, err := uploads.add(ctx, item.attachment, item.Type, field)
		if err != nil {
			return sdk.Result{}, fmt.Errorf("item %d: %w", i+1, err)
		}
		params.Media = append(params.Media, medium{item.Type, cmp.Or(remote, "attach://"+field), text})
	}
	sent, err := call[[]event](ctx, c, "sendMediaGroup", params, uploads.files...)
	return kit.Result(new(receipt).add(sent...), err)
}

type fileRef struct {
	ID string `json:"file_id" doc:"From get_updates."`
}

func (c *connector) download(ctx context.Context, ref fileRef) (kit.Download, error) {
	stored, err := call[struct {
		Path string `json:"file_path"`
		Size int64  `json:"file_size"`
	}](ctx, c, "getFile", ref)
	if err != nil {
		return kit.Download{}, err
	}
	if stored.Path == "" || path.IsAbs(stored.Path) {
		return kit.Download{}, errors.New("the Bot API server offers no download of this file, as happens when it runs with --local: the owner must run it without")
	}
	resp, err := c.api.Download(ctx, rest.Request{Path: "/file/" + rest.Segments(stored.Path)}) //nolint:bodyclose // the Download closes it
	if err != nil {
		return kit.Download{}, err
	}
	return kit.Receive(resp, stored.Path, stored.Size, "the owner must check that no proxy guards the Bot API's files"), nil
}

type filePages struct {
	fileRef
	document.Selection
}

func (c *connector) downloadFile(ctx context.Context, in filePages) (sdk.Result, error) {
	content, err := c.download(ctx, in.fileRef)
	if err != nil {
		return sdk.Result{}, err
	}
	return document.Show(ctx, content, in.Selection, "use save_file")
}

type fileCopy struct {
	fileRef
	As string `json:"save_as" doc:"Its name among the workspace's files."`
}

func (c *connector) saveFile(ctx context.Context, in fileCopy) (sdk.Result, error) {
	content, err := c.download(ctx, in.fileRef)
	if err != nil {
		return sdk.Result{}, err
	}
	return content.Save(ctx, in.As)
}
