package google

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/rest"
	"github.com/patchbay-mcp/patchbay/plugins/internal/document"
	"github.com/patchbay-mcp/patchbay/plugins/internal/reply"
)

// formats are the extensions that a kind of Google document is exported under.
// The first is for reading, and the second the default for saving.
func formats(kind string) []string {
	return map[string][]string{
		"document":     {".md", ".docx", ".pdf", ".txt", ".html"},
		"spreadsheet":  {".csv", ".xlsx", ".pdf"},
		"presentation": {".txt", ".pptx", ".pdf"},
		"drawing":      {".png", ".pdf"},
	}[kind]
}

// format returns an extension's MIME type, and the kind of Google document that such a file converts to.
// CSV converts to none, since Google would make a formula of a cell that starts with "=".
func format(extension string) (mimeType, kind string) {
	const office = "application/vnd.openxmlformats-officedocument."
	found := map[string][2]string{
		".md": {"text/markdown", "document"}, ".txt": {"text/plain", "document"}, ".html": {"text/html", "document"},
		".docx": {office + "wordprocessingml.document", "document"},
		".csv":  {"text/csv"}, ".xlsx": {office + "spreadsheetml.sheet", "spreadsheet"},
		".pptx": {office + "presentationml.presentation", "presentation"},
		".pdf":  {"application/pdf"}, ".png": {"image/png"},
	}[strings.ToLower(extension)]
	return found[0], found[1]
}

// source follows a shortcut, and returns the file with its export formats, which an ordinary file lacks.
func (c *connector) source(ctx context.Context, ref string) (f apiFile, exports []string, err error) {
	f, err = c.file(ctx, ref)
	if err == nil && f.Shortcut.Target != "" {
		f, err = c.file(ctx, f.Shortcut.Target)
	}
	kind, isNative := strings.CutPrefix(f.MIMEType, nativeTypePrefix)
	if isNative && formats(kind) == nil {
		err = fmt.Errorf("%q is a %s, which has no content to fetch; drive_search lists a folder", f.Name, kind)
	}
	return f, formats(kind), err
}

// download exports the file if it is given an extension.
func (c *connector) download(ctx context.Context, f apiFile, extension string) (io.ReadCloser, error) {
	r := rest.Request{Path: rest.Path(driveFiles+"/%s", f.ID), Query: inAnyDrive("alt", "media")}
	if mimeType, _ := format(extension); mimeType != "" {
		r = rest.Request{Path: r.Path + "/export", Query: rest.Query("mimeType", mimeType)}
	}
	resp, err := c.drive.Download(ctx, r)
	if err != nil {
		return nil, err
	}
	return resp.Body, nil
}

type filePages struct {
	fileRef
	document.Selection
}

func (c *connector) readFile(ctx context.Context, in filePages) (sdk.Result, error) {
	f, exports, err := c.source(ctx, in.File)
	if err != nil {
		return sdk.Result{}, err
	}
	content, err := c.download(ctx, f, cmp.Or(exports...))
	if err != nil {
		return sdk.Result{}, err
	}
	if f.MIMEType == nativeTypePrefix+"document" {
		content, err = withoutPictures(content)
		if err != nil {
			return sdk.Result{}, err
		}
	}
	file := kit.Download{Name: f.Name + cmp.Or(exports...), Body: content}
	result, err := document.Show(ctx, file, in.Selection, "use drive_save_file")
	if f.MIMEType == nativeTypePrefix+"spreadsheet" {
		result.Content = append(result.Content, sdk.Text("[This is the first tab only: sheets_read reads the others.]"))
	}
	return result, err
}

// maxExport is well above the 10 MB that Google exports.
const maxExport = 32 << 20

// withoutPictures takes the pictures out of a Doc's Markdown, so that only its words count toward what can be shown.
func withoutPictures(export io.ReadCloser) (io.ReadCloser, error) {
	defer export.Close()
	markdown, err := io.ReadAll(io.LimitReader(export, maxExport+1))
	if err != nil {
		return nil, err
	}
	if len(markdown) > maxExport {
		return nil, errors.New("the document is over 32 MiB as Markdown: use drive_save_file")
	}
	return io.NopCloser(strings.NewReader(kit.OmitEmbedded(string(markdown)))), nil
}

type fileCopy struct {
	fileRef
	SaveAs string `json:"save_as,omitzero" doc:"The new file's name. For a Google document its extension picks the format, such as .pdf; by default Office's."`
}

func (c *connector) saveFile(ctx context.Context, in fileCopy) (sdk.Result, error) {
	f, exports, err := c.source(ctx, in.File)
	if err != nil {
		return sdk.Result{}, err
	}
	name := strings.ReplaceAll(f.Name, "/", "-")
	extension := ""
	if exports != nil {
		name = cmp.Or(in.SaveAs, name+exports[1])
		extension = strings.ToLower(path.Ext(name))
		if !slices.Contains(exports, extension) {
			return sdk.Result{}, fmt.Errorf("to export %q, end save_as with one of %s", f.Name, strings.Join(exports, ", "))
		}
	}
	content, err := c.download(ctx, f, extension)
	if err != nil {
		return sdk.Result{}, err
	}
	return kit.Download{Name: name, Body: content}.Save(ctx, in.SaveAs)
}

type placement struct {
	Folder string `json:"folder,omitzero" doc:"The ID or URL of the folder or shared drive to put it in."`
}

type newFile struct {
	File    string  `json:"workspace_file,omitzero" doc:"The workspace file to upload."`
	Content *string `json:"content,omitzero" doc:"Or the text to upload, which needs a name."`
	Name    string  `json:"name,omitzero" doc:"Its name in Drive."`
	placement
	Convert bool `json:"convert,omitzero" doc:"Make it a Google Doc, Sheet or Slides file."`
}

func (c *connector) uploadFile(ctx context.Context, in newFile) (_ sdk.Result, err error) {
	if in.File != "" && in.Content != nil && *in.Content != "" || in.File == "" && (in.Content == nil || in.Name == "") {
		return sdk.Result{}, errors.New("give either workspace_file, or content and a name")
	}
	change := apiFileChange{Name: cmp.Or(in.Name, path.Base(in.File))}
	change.Parents, err = folderIDs(in.Folder)
	if err != nil {
		return sdk.Result{}, err
	}
	var content media
	original := cmp.Or(in.File, in.Name)
	mimeType, kind := format(path.Ext(original))
	if in.Convert {
		if kind == "" {
			return sdk.Result{}, fmt.Errorf("%q cannot be converted: its name must end in .md, .txt, .html, .docx, .xlsx or .pptx; add the rows of a CSV file with sheets_append", original)
		}
		change.MIMEType = nativeTypePrefix + kind
	}
	if in.File == "" {
		content = media{Reader: strings.NewReader(*in.Content), size: int64(len(*in.Content))}
	} else {
		stream, stored, err := sdk.OpenRange(ctx, in.File, 0, 0)
		if err != nil {
			return sdk.Result{}, err
		}
		defer stream.Close()
		content = media{Reader: stream, size: stored.Size}
	}
	buffered := bufio.NewReader(content.Reader)
	head, err := buffered.Peek(int(min(content.size, 512)))
	if err != nil {
		return sdk.Result{}, err
	}
	content.Reader = buffered
	content.mimeType = cmp.Or(mimeType, reply.MediaType(original, head))
	return fileResult(upload[apiFile](ctx, c.drive, rest.Request{Path: driveFiles, Query: inAnyDrive("fields", fileFields), JSON: change}, content))
}
