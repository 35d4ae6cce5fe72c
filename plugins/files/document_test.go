package files_test

import (
	"encoding/base64"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/plugins/internal/document/documenttest"
)

func TestReadDocument(t *testing.T) {
	pdf := documenttest.PDF("One", "Two", "Three")
	server := serve(t, stored{"a.pdf": pdf, "cut.pdf": pdf[:20], "notes.txt": "A file starts with %PDF-1.7."})
	assert.Equal(t, "[Page 1]\n\nOne\n\n[Page 2]\n\nTwo\n\n[Page 3]\n\nThree", server.OK("read_file", args{"name": "a.pdf"}).Text)
	assert.Equal(t, "[Page 2]\n\nTwo\n[Page 2 of 3.]", server.OK("read_file", args{"name": "a.pdf", "pages": "2"}).Text)
	assert.Equal(t, base64.StdEncoding.EncodeToString([]byte(pdf)), server.OK("read_file", args{"name": "a.pdf", "encoding": "base64"}).Text)
	assert.Equal(t, "A file starts with %PDF-1.7.", server.OK("read_file", args{"name": "notes.txt"}).Text)

	assert.Contains(t, server.Fails("read_file", args{"name": "a.pdf", "pages": "2", "offset": 5}), "cannot be combined")
	assert.Contains(t, server.Fails("read_file", args{"name": "notes.txt", "pages": "2"}), `"notes.txt" is not a PDF`)
	assert.Regexp(t, `"cut.pdf" is damaged.*base64`, server.Fails("read_file", args{"name": "cut.pdf"}))
}

func TestReadDocumentOfManyBlocksByCursor(t *testing.T) {
	var pages []string
	for range 1200 {
		pages = append(pages, "A page of its own")
	}
	pdf := documenttest.PDF(pages...)
	require.Greater(t, len(pdf), 256<<10)
	server := serve(t, stored{"a.pdf": pdf})
	cursor := regexp.MustCompile(`cursor "(.*)"`)
	count := 0
	for in := (args{"name": "a.pdf"}); ; {
		text := server.OK("read_file", in).Text
		count += strings.Count(text, pages[0])
		next := cursor.FindStringSubmatch(text)
		if next == nil {
			break
		}
		in["cursor"] = next[1]
	}
	assert.Equal(t, len(pages), count)
}
