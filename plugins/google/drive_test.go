package google_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/apitest"
	"github.com/patchbay-mcp/patchbay/plugins/google/googletest"
)

const (
	plan    = googletest.Plan
	notes   = googletest.Notes
	finance = googletest.Finance
)

func TestSearchCoversSharedDrives(t *testing.T) {
	fake, c := start(t)
	assert.JSONEq(t, `{"drives":[{"id":"finance","name":"Finance"}]}`, c.OK("drive_list_drives", nil).Text)
	assert.Equal(t, [][]item{{{plan}}, {{notes}}}, pages[item](c, "drive_search", args{"limit": 1}))

	assert.JSONEq(t, `{"files":[{"id":"plan","name":"Plan 1/2","type":"document","folder":"finance","shared_drive":"finance"}],"modified_after":"2026-01-01T00:00:00Z"}`,
		c.OK("drive_search", args{
			"drive": "Finance", "text": `x\' or name != '?`, "name": "Plan", "type": "Document", "modified_after": "2026-01-01",
			"folder": "https://drive.google.com/drive/u/0/folders/finance?usp=sharing",
		}).Text)
	sent := fake.Last("*").Form()
	assert.Equal(t, `trashed = false and fullText contains 'x\\\' or name != \'?' and name contains 'Plan' and mimeType = 'application/vnd.google-apps.document'`+
		` and 'finance' in parents and modifiedTime > '2026-01-01T00:00:00Z'`, sent.Get("q"))
	assert.NotContains(t, sent, "orderBy")

	fake.Once("*", apitest.JSON(http.StatusOK, `{"incompleteSearch":true}`))
	assert.Contains(t, c.OK("drive_search", nil).Text, "may be missing")
	assert.Contains(t, c.Fails("drive_search", args{"type": "pdf"}), "spreadsheet")
}

func TestReadingAndSavingFiles(t *testing.T) {
	fake, c := start(t)
	fake.Files = append(fake.Files,
		&googletest.File{ID: "link", MIMEType: "application/vnd.google-apps.shortcut", Target: notes},
		&googletest.File{ID: "book", Name: "Book", MIMEType: "application/vnd.google-apps.spreadsheet"})
	for file, want := range map[string]string{
		"https://docs.google.com/document/d/plan/edit": "Plan 1/2 as text/markdown", "https://drive.google.com/open?id=notes": "Buy milk",
		"link": "Buy milk", "book": "Book as text/csv\n[This is the first tab only: sheets_read reads the others.]",
	} {
		assert.Equal(t, want, c.OK("drive_read_file", args{"file": file}).Text)
	}
	for file, want := range map[string]string{
		finance: "is a folder", "My plan": "drive_search", "../about": "neither an ID", "https://docs.google.com/document/d/e/2PACX/pub": "published",
	} {
		assert.Contains(t, c.Fails("drive_read_file", args{"file": file}), want)
	}

	assert.JSONEq(t, `{"file":"notes.txt","bytes":8}`, c.OK("drive_save_file", args{"file": notes}).Text)
	assert.Contains(t, c.OK("drive_save_file", args{"file": plan}).Text, "Plan 1-2.docx")
	c.OK("drive_save_file", args{"file": plan, "save_as": "plan.PDF"})
	saved, _ := c.Workspace.File("plan.PDF")
	assert.Equal(t, "Plan 1/2 as application/pdf", string(saved))
	assert.Contains(t, c.Fails("drive_save_file", args{"file": plan, "save_as": "plan.xlsx"}), ".docx")
}

func TestUploads(t *testing.T) {
	fake, c := start(t)
	big := "%PDF-" + strings.Repeat("\x00\xff", 400_000)
	c.Workspace.SetFile("out/big.pdf", []byte(big))
	assert.JSONEq(t, `{"id":"file1","name":"big.pdf","type":"application/pdf","bytes":800005,"folder":"finance","shared_drive":"finance"}`,
		c.OK("drive_upload", args{"workspace_file": "out/big.pdf", "folder": finance}).Text)
	assert.True(t, big == fake.Files[3].Content)
	assert.Contains(t, c.OK("drive_upload", args{"name": "empty.txt", "content": ""}).Text, `"bytes":0`)
	assert.Contains(t, c.OK("drive_upload", args{"name": "a.md", "content": "# A", "convert": true}).Text, `"type":"document"`)
	assert.Equal(t, "text/markdown", fake.Last("PUT *").Header.Get("Content-Type"))

	assert.Contains(t, c.Fails("drive_upload", args{"name": "a.csv", "content": "=1+1", "convert": true}), "sheets_append")
	assert.Contains(t, c.Fails("drive_upload", args{"name": "a.txt"}), "either")
	assert.Contains(t, c.Fails("drive_upload", args{"workspace_file": "missing.txt"}), "missing.txt")
	assert.Len(t, fake.Files, 6)

	fake.Files[3].Content = googletest.InvoicePDF
	assert.Equal(t, "[Page 2]\n\nTotal 40 EUR\n[Page 2 of 2.]", c.OK("drive_read_file", args{"file": "file1", "pages": "2"}).Text)
}

func TestArrangingFiles(t *testing.T) {
	fake, c := start(t)
	assert.JSONEq(t, `{"id":"file1","name":"2026","type":"folder","folder":"finance","shared_drive":"finance"}`, c.OK("drive_create_folder", args{"name": "2026", "folder": finance}).Text)
	assert.JSONEq(t, `{"id":"file2","name":"Old","type":"document","folder":"file1"}`, c.OK("drive_copy", args{"file": plan, "name": "Old", "folder": "file1"}).Text)
	for range 2 { // the second finds it there already
		c.OK("drive_update", args{"file": notes, "name": "todo.txt", "folder": finance})
		assert.Equal(t, list{finance, "todo.txt"}, append(fake.Files[2].Parents, fake.Files[2].Name))
	}
	assert.Contains(t, c.OK("drive_update", args{"file": notes, "trashed": true}).Text, `"trashed":true`)
	c.OK("drive_update", args{"file": notes, "trashed": false})
	assert.JSONEq(t, `{"trashed":false}`, string(fake.Last("PATCH *").Body))
	assert.Contains(t, c.Fails("drive_update", args{"file": notes}), "nothing to change")
}

func TestSharing(t *testing.T) {
	fake, c := start(t)
	assert.JSONEq(t, `{"type":"user","role":"reader","emailAddress":"ada@example.com"}`, c.OK("drive_share", args{"file": plan, "with": "Ada <ada@example.com>", "notify": false}).Text)
	assert.Equal(t, "false", fake.Last("*").Form().Get("sendNotificationEmail"))
	assert.JSONEq(t, `{"type":"domain","role":"writer","domain":"example.com"}`, c.OK("drive_share", args{"file": plan, "type": "domain", "with": "example.com", "role": "writer"}).Text)
	assert.NotContains(t, fake.Last("*").Form(), "sendNotificationEmail")
	assert.Contains(t, c.Fails("drive_share", args{"file": plan}), "give with")
	assert.Contains(t, c.Fails("drive_share", args{"file": plan, "type": "anyone", "with": "ada@example.com"}), "leave it out")
	assert.Len(t, fake.Requests("*"), 2)
}

func TestADocsPicturesDoNotCrowdOutItsText(t *testing.T) {
	fake, c := start(t)
	for size, note := range map[int]string{200_000: "150kB", 6_000_000: "4.5MB"} {
		fake.Once("GET */export", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/markdown")
			fmt.Fprintf(w, "Before ![][image1] after\n\n[image1]: <data:image/png;base64,%s>", strings.Repeat("A", size))
		}))
		text := c.OK("drive_read_file", args{"file": plan}).Text
		assert.Equal(t, "Before ![][image1] after\n\n[image1]: <data:image/png;base64,…"+note+"-left-out>", text[:min(len(text), 200)])
	}
}
