package filesystem_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/patchbay-mcp/patchbay/plugins/internal/document/documenttest"
)

func TestReadDocument(t *testing.T) {
	pdf := documenttest.PDF("One", "Two")
	server, _ := serve(t, files{"a.pdf": pdf, "cut.pdf": pdf[:20], "a.txt": "text"})
	assert.Equal(t, "[Page 2]\n\nTwo\n[Page 2 of 2.]", server.OK("read_text_file", args{"path": "a.pdf", "pages": "2"}).Text)
	assert.Contains(t, server.OK("read_multiple_files", args{"paths": []string{"a.txt", "a.pdf"}}).Text, "a.pdf:\n[Page 1]\n\nOne")
	assert.Regexp(t, `^"cut.pdf" is damaged`, server.Fails("read_text_file", args{"path": "cut.pdf"}))
	assert.Regexp(t, `^"a.txt" is not a PDF`, server.Fails("read_text_file", args{"path": "a.txt", "pages": "1"}))
	assert.Contains(t, server.Fails("read_text_file", args{"path": "a.pdf", "pages": "1", "head": 1}), "cannot be combined")
}
