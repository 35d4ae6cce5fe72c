package google

import (
	"context"
	"net/url"
	"strconv"
	"strings"
	"time"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/rest"
)

func driveTools() []sdk.Feature[connector] {
	return []sdk.Feature[connector]{
		sdk.ReadTool("drive_search", "Find files, or list a folder, in My Drive and shared drives.", (*connector).searchFiles),
		sdk.ReadTool("drive_list_drives", "List the shared drives. A drive's ID is also that of its top folder.", (*connector).listDrives),
		sdk.ReadTool("drive_read_file", "Read a Doc, PDF or Office file as Markdown, Slides as text, a Sheet's first tab as CSV, a text file or a picture.", (*connector).readFile),
		sdk.WriteTool("drive_save_file", "Save a Drive file as a new workspace file.", (*connector).saveFile),
		sdk.WriteTool("drive_upload", "Create a Drive file from a workspace file or from text.", (*connector).uploadFile),
		sdk.WriteTool("drive_create_folder", "Create a folder.", (*connector).createFolder),
		sdk.WriteTool("drive_copy", "Copy a file.", (*connector).copyFile),
		sdk.WriteTool("drive_append_to_doc", "Add paragraphs to the end of a Google Doc.", (*connector).appendToDoc),
		sdk.DestructiveTool("drive_replace_in_doc", "Replace text in a Google Doc.", (*connector).replaceInDoc),
		sdk.DestructiveTool("drive_update", "Rename, move, trash or restore a file or folder.", (*connector).updateFile),
		sdk.DestructiveTool("drive_share", "Give access to a file or folder.", (*connector).shareFile),
	}
}

const (
	driveFiles = "/drive/v3/files"
	fileFields = "id,name,mimeType,size,modifiedTime,parents,driveId,trashed,webViewLink,shortcutDetails(targetId)"
	// nativeTypePrefix starts the types of Google's own documents, which have no bytes to download.
	nativeTypePrefix = "application/vnd.google-apps."
)

// apiFileChange is what can be written of a file.
type apiFileChange struct {
	Name     string   `json:"name,omitzero"`
	MIMEType string   `json:"mimeType,omitzero"`
	Parents  []string `json:"parents,omitzero"`
	Trashed  *bool    `json:"trashed,omitzero"`
}

type apiFile struct {
	apiFileChange
	ID       string `json:"id"`
	Size     *int64 `json:"size,string"`
	Modified string `json:"modifiedTime"`
	Drive    string `json:"driveId"`
	URL      string `json:"webViewLink"`
	Shortcut struct {
		Target string `json:"targetId"`
	} `json:"shortcutDetails"`
}

type file struct {
	ID       string `json:"id"`
	Name     string `json:"name"`
	Type     string `json:"type"`
	Bytes    *int64 `json:"bytes,omitzero"`
	Modified string `json:"modified,omitzero"`
	Folder   string `json:"folder,omitzero"`
	Drive    string `json:"shared_drive,omitzero"`
	Target   string `json:"target,omitzero"`
	Trashed  bool   `json:"trashed,omitzero"`
	URL      string `json:"url,omitzero"`
}

func (f apiFile) compact() file {
	return file{
		f.ID, f.Name, strings.TrimPrefix(f.MIMEType, nativeTypePrefix), f.Size, f.Modified,
		strings.Join(f.Parents, ","), f.Drive, f.Shortcut.Target, f.Trashed != nil && *f.Trashed, f.URL,
	}
}

// inAnyDrive is a query under which the files of shared drives exist.
func inAnyDrive(pairs ...string) url.Values {
	return rest.Query(append(pairs, "supportsAllDrives", "true")...)
}

type fileRef struct {
	File string `json:"file" doc:"Its ID or URL."`
}

func (c *connector) file(ctx context.Context, ref string) (apiFile, error) {
	id, err := fileID(ref)
	if err != nil {
		return apiFile{}, err
	}
	return rest.Get[apiFile](ctx, c.drive, rest.Path(driveFiles+"/%s", id), inAnyDrive("fields", fileFields))
}

type sharedDrive struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

func (c *connector) drives(ctx context.Context) ([]sharedDrive, error) {
	return everyPage(func(token string) ([]sharedDrive, string, error) {
		page, err := rest.Get[struct {
			Drives []sharedDrive `json:"drives"`
			Next   string        `json:"nextPageToken"`
		}](ctx, c.drive, "/drive/v3/drives", rest.Query("pageSize", "100", "fields", "nextPageToken,drives(id,name)", "pageToken", token))
		return page.Drives, page.Next, err
	})
}

func (c *connector) listDrives(ctx context.Context, _ struct{}) (sdk.Result, error) {
	list, err := c.drives(ctx)
	return kit.Result(map[string][]sharedDrive{"drives": list}, err)
}

type fileQuery struct {
	Text    string `json:"text,omitzero" doc:"Words in the name or content."`
	Name    string `json:"name,omitzero" doc:"The start of a word of the name."`
	Type    string `json:"type,omitzero" doc:"folder, document, spreadsheet, presentation or a MIME type."`
	Folder  string `json:"folder,omitzero" doc:"Only directly in this one: ID, URL or root."`
	Drive   string `json:"drive,omitzero" doc:"Only in this shared drive: name or ID."`
	After   string `json:"modified_after,omitzero" doc:"A time or date, in UTC without an offset."`
	Trashed bool   `json:"trashed,omitzero" doc:"Search the trash instead."`
	Limit   int    `json:"limit" default:"25" min:"1" max:"200" doc:"The most files."`
	Cursor  string `json:"cursor,omitzero" doc:"The last page's next_cursor."`
}

type filePage struct {
	Files []file `json:"files"`
	After string `json:"modified_after,omitzero"`
	Next  string `json:"next_cursor,omitzero"`
	Note  string `json:"note,omitzero"`
}

func (c *connector) searchFiles(ctx context.Context, in fileQuery) (_ sdk.Result, err error) {
	var page filePage
	if in.After != "" {
		after, err := kit.Time(in.After, time.UTC)
		if err != nil {
			return sdk.Result{}, err
		}
		page.After = kit.Stamp(after)
	}
	folder, err := folderIDs(in.Folder)
	if err != nil {
		return sdk.Result{}, err
	}
	in.Type = strings.ToLower(strings.TrimSpace(in.Type))
	if in.Type != "" && !strings.Contains(in.Type, "/") {
		kinds := []string{"folder", "document", "spreadsheet", "presentation", "drawing", "form", "shortcut"}
		if _, err := kit.Pick("file type", in.Type, kinds, func(kind string) kit.Names { return kit.Names{Name: kind} }); err != nil {
			return sdk.Result{}, err
		}
		in.Type = nativeTypePrefix + in.Type
	}
	terms := []string{"trashed = " + strconv.FormatBool(in.Trashed)}
	for _, term := range [][2]string{
		{"fullText contains ?", in.Text}, {"name contains ?", in.Name}, {"mimeType = ?", in.Type},
		{"? in parents", strings.Join(folder, "")}, {"modifiedTime > ?", page.After},
	} {
		if term[1] != "" {
			terms = append(terms, strings.Replace(term[0], "?", literal(term[1]), 1))
		}
	}
	options := inAnyDrive("q", strings.Join(terms, " and "), "corpora", "allDrives", "includeItemsFromAllDrives", "true",
		"pageSize", strconv.Itoa(in.Limit), "pageToken", in.Cursor, "fields", "nextPageToken,incompleteSearch,files("+fileFields+")")
	// A search of the content is sorted by relevance, and refuses any other order.
	if in.Text == "" {
		options.Set("orderBy", "modifiedTime desc")
	}
	if in.Drive != "" {
		list, err := c.drives(ctx)
		if err != nil {
			return sdk.Result{}, err
		}
		drive, err := kit.Pick("shared drive", in.Drive, list, func(d sharedDrive) kit.Names { return kit.Names{ID: d.ID, Name: d.Name} })
		if err != nil {
			return sdk.Result{}, err
		}
		options.Set("corpora", "drive")
		options.Set("driveId", drive.ID)
	}
	found, err := rest.Get[struct {
		Files      []apiFile `json:"files"`
		Next       string    `json:"nextPageToken"`
		Incomplete bool      `json:"incompleteSearch"`
	}](ctx, c.drive, driveFiles, options)
	if err != nil {
		return sdk.Result{}, err
	}
	page.Files = kit.Each(found.Files, apiFile.compact)
	page.Next = found.Next
	if found.Incomplete {
		page.Note = "Google did not search every drive, so files may be missing: name one in drive."
	}
	return sdk.JSON(page)
}

// literal quotes text for Drive's query language.
func literal(text string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(text) + "'"
}

// folderIDs is a file's list of parents: the one folder given, or nil.
func folderIDs(ref string) ([]string, error) {
	if ref == "" {
		return nil, nil
	}
	id, err := fileID(ref)
	return []string{id}, err
}
