package notiontest

import (
	"bytes"
	"cmp"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/apitest"
)

// storagePath starts the links to files, which Notion serves from another host.
const storagePath = "/storage/"

type upload struct {
	id, name, mimeType, status string
	// link lacks its signature.
	link  string
	multi bool
	parts [][]byte
}

func (f *Fake) upload(id string) *upload {
	return find(f.uploads, missing("file upload", id), func(u *upload) bool { return u.id == id })
}

func (u *upload) show() object {
	return object{
		"object": "file_upload", "id": u.id, "status": u.status, "filename": u.name, "content_type": u.mimeType, "content_length": nil,
		"created_time": stamp, "last_edited_time": stamp, "expiry_time": stamp, "created_by": object{"id": Bot, "type": "bot"}, "in_trash": false,
	}
}

// hosted is the file as a block or a property shows it.
func (u *upload) hosted() object {
	return object{"type": "file", "file": object{"url": u.link + "?signature=valid", "expiry_time": stamp}}
}

func (f *Fake) createUpload(r request) object {
	u := &upload{id: f.newID(), name: at[string](r.body, "filename"), status: "pending", multi: r.body["mode"] == "multi_part"}
	u.mimeType = map[string]string{".pdf": "application/pdf", ".png": "image/png", ".txt": "text/plain", ".mp4": "video/mp4"}[path.Ext(u.name)]
	if u.mimeType == "" {
		refuse("The extension of %s is not supported.", u.name)
	}
	u.parts = make([][]byte, cmp.Or(int(at[float64](r.body, "number_of_parts")), 1))
	f.keep(u, "http://"+r.Host)
	return u.show()
}

func (f *Fake) keep(u *upload, baseURL string) {
	u.link = baseURL + storagePath + u.id + "/" + url.PathEscape(u.name)
	f.uploads = append(f.uploads, u)
}

// Attach puts a text file on a page of the fake, which is served at baseURL.
func (f *Fake) Attach(baseURL, pageID, name, content string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	u := &upload{id: f.newID(), name: name, mimeType: "text/plain", status: "uploaded", parts: [][]byte{[]byte(content)}}
	f.keep(u, baseURL)
	p := f.page(pageID)
	p.blocks = append(p.blocks, block{id: f.newID(), kind: "file", file: u})
}

func (f *Fake) sendPart(r request) object {
	u := f.upload(r.id)
	file, header, err := r.FormFile("file")
	if err != nil || u.status != "pending" || header.Header.Get("Content-Type") != u.mimeType || u.multi != r.Form.Has("part_number") {
		refuse("The part does not fit the upload.")
	}
	defer file.Close()
	number := cmp.Or(apitest.Int(r.FormValue("part_number")), 1)
	if header.Size > 20<<20 || number < len(u.parts) && header.Size < 5<<20 {
		refuse("A part must have 5 to 20 MiB.")
	}
	u.parts[number-1], _ = io.ReadAll(file)
	if !u.multi {
		u.status = "uploaded"
	}
	return u.show()
}

func (f *Fake) completeUpload(r request) object {
	u := f.upload(r.id)
	if !u.multi || slices.ContainsFunc(u.parts, func(part []byte) bool { return part == nil }) {
		refuse("The upload lacks parts, or was not made in parts.")
	}
	u.status = "uploaded"
	return u.show()
}

// appendBlocks takes only blocks of uploaded files.
func (f *Fake) appendBlocks(r request) object {
	p := f.page(r.id)
	var added []object
	for _, child := range at[[]any](r.body, "children") {
		kind := at[string](child, "type")
		u := f.upload(at[string](child, kind, "file_upload", "id"))
		if u.status != "uploaded" || kind != "file" && !strings.Contains(u.mimeType, kind) {
			refuse("The upload is not complete, or does not fit a block of the type %s.", kind)
		}
		b := block{id: f.newID(), text: plain(at[any](child, kind, "caption")), kind: kind, file: u}
		p.blocks = append(p.blocks, b)
		added = append(added, p.showBlock(b))
	}
	return r.list("block", added)
}

// serveFile refuses a request that has a credential besides its signature, as Amazon S3 does.
func (f *Fake) serveFile(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "" || r.FormValue("signature") != "valid" {
		http.Error(w, "Only a signature is accepted.", http.StatusBadRequest)
		return
	}
	u := f.upload(path.Base(path.Dir(r.URL.Path)))
	w.Header().Set("Content-Type", u.mimeType)
	_, _ = w.Write(bytes.Join(u.parts, nil))
}
