package slack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/slack-go/slack"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/rest"
	"github.com/patchbay-mcp/patchbay/plugins/internal/document"
)

const maxUpload = 100 << 20

type upload struct {
	target
	File    string `json:"file,omitzero" doc:"The workspace file to share."`
	Content string `json:"content,omitzero" doc:"Text to share in place of a file."`
	Name    string `json:"name,omitzero" doc:"The file name to show. Needed with content."`
	Comment string `json:"comment,omitzero" doc:"Plain text to post with it."`
}

func (u upload) read(ctx context.Context) (name string, content []byte, err error) {
	switch {
	case (u.File == "") == (u.Content == ""):
		return "", nil, errors.New("give either file or content")
	case u.File == "" && u.Name == "":
		return "", nil, errors.New("content needs a name, such as notes.txt")
	case u.File == "":
		return u.Name, []byte(u.Content), nil
	}
	content, err = kit.ReadFile(ctx, u.File, maxUpload)
	if err == nil && len(content) == 0 {
		err = fmt.Errorf("%q is empty, and Slack takes no empty file", u.File)
	}
	return cmp.Or(u.Name, path.Base(u.File)), content, err
}

func (c *connector) uploadFile(ctx context.Context, in upload) (sdk.Result, error) {
	name, content, err := in.read(ctx)
	if err != nil {
		return sdk.Result{}, err
	}
	id, err := c.destination(ctx, in.Channel)
	if err != nil {
		return sdk.Result{}, err
	}
	slot, err := c.api.GetUploadURLExternalContext(ctx, slack.GetUploadURLExternalParameters{FileName: name, FileSize: len(content)})
	if err != nil {
		return sdk.Result{}, err
	}
	// Until the last step nobody sees the file, so this one is safe to repeat.
	_, err = c.http.Send(ctx, rest.Request{URL: slot.UploadURL, Body: content, Header: http.Header{"Content-Type": {"application/octet-stream"}}, Read: true})
	if err != nil {
		return sdk.Result{}, err
	}
	_, err = c.api.CompleteUploadExternalContext(ctx, slack.CompleteUploadExternalParameters{
		Files: []slack.FileSummary{{ID: slot.FileID, Title: name}}, Channel: id, ThreadTimestamp: in.thread(), InitialComment: escape(in.Comment),
	})
	if err != nil {
		return sdk.Result{}, err
	}
	return sdk.JSON(struct {
		File file `json:"file"`
		sent
	}{file{ID: slot.FileID, Name: name, Size: len(content)}, sent{Channel: id, Thread: in.thread()}})
}

type fileRef struct {
	File string `json:"file" doc:"The Slack file's ID or link."`
}

type file struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	Type string `json:"type,omitzero"`
	Size int    `json:"bytes"`
	User string `json:"user,omitzero"`
	Link string `json:"link,omitzero"`
}

// fileID takes the ID of a file or a canvas out of a link.
func fileID(text string) string {
	id := strings.TrimSpace(text)
	pieces := strings.FieldsFunc(id, func(r rune) bool { return r == '/' || r == '-' || r == '?' })
	if i := slices.IndexFunc(pieces, func(s string) bool { return looksLikeID(s, fileLetters) }); i >= 0 {
		return pieces[i]
	}
	return id
}

func (c *connector) download(ctx context.Context, ref fileRef) (info file, content kit.Download, _ error) {
	// The arguments ask for the fewest comments.
	f, _, _, err := c.api.GetFileInfoContext(ctx, fileID(ref.File), 1, 1)
	if err != nil {
		return info, content, err
	}
	link := cmp.Or(f.URLPrivateDownload, f.URLPrivate)
	if f.IsExternal || link == "" {
		return info, content, fmt.Errorf("%q is kept outside Slack or hidden by its plan: open %s", f.Name, cmp.Or(f.Permalink, "it in Slack"))
	}
	resp, err := c.http.Download(ctx, rest.Request{URL: link}) //nolint:bodyclose // the Download closes it
	if err != nil {
		return info, content, err
	}
	content = kit.Download{Name: f.Name, Body: resp.Body}
	// A token that may not read the file is redirected to a sign-in page.
	if resp.Request.Response != nil {
		content = kit.Receive(resp, f.Name, int64(f.Size), "the token needs the scope files:read, and the app must be in a channel that has the file")
	}
	return file{ID: f.ID, Name: f.Name, Type: f.Mimetype, Size: f.Size, User: f.User, Link: f.Permalink}, content, nil
}

type filePages struct {
	fileRef
	document.Selection
}

func (c *connector) getFile(ctx context.Context, in filePages) (sdk.Result, error) {
	info, content, err := c.download(ctx, in.fileRef)
	if err != nil {
		return sdk.Result{}, err
	}
	shown, err := document.Show(ctx, content, in.Selection, "save_file copies it to the workspace's files")
	if err != nil {
		return sdk.Result{}, err
	}
	// The result is not structured, because a client that prefers structured content would drop the file.
	result, err := sdk.JSON(info)
	return sdk.Result{Content: append(result.Content, shown.Content...)}, err
}

type fileCopy struct {
	fileRef
	As string `json:"save_as,omitzero" doc:"The name to save it under. By default its own."`
}

func (c *connector) saveFile(ctx context.Context, in fileCopy) (sdk.Result, error) {
	_, content, err := c.download(ctx, in.fileRef)
	if err != nil {
		return sdk.Result{}, err
	}
	return content.Save(ctx, in.As)
}
