package filesystem_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
)

func TestReadTextFile(t *testing.T) {
	server, _ := serve(t, files{"a": "one\ntwo\nthree\n", "open": "one\ntwo", "empty": "", "wide": "ééé\nnext", "latin": "caf\xe9"})
	for _, c := range []struct {
		args args
		want string
	}{
		{args{"path": "a"}, "one\ntwo\nthree\n"},
		{args{"path": "a", "maxBytes": 14}, "one\ntwo\nthree\n"},
		{args{"path": "a", "head": 2}, "one\ntwo\n"},
		{args{"path": "a", "startLine": 2, "head": 1}, "two\n"},
		{args{"path": "a", "tail": 2}, "two\nthree\n"},
		{args{"path": "a", "tail": 9}, "one\ntwo\nthree\n"},
		{args{"path": "a", "tail": 2, "maxBytes": 10}, "two\nthree\n"},
		{args{"path": "a", "tail": 2, "maxBytes": 9}, "three\n\n[Only the last 1 line fit in maxBytes.]"},
		{args{"path": "a", "maxBytes": 10}, "one\ntwo\n\n[Cut at maxBytes. Continue with read_text_file and startLine 3.]"},
		{args{"path": "open", "tail": 1}, "two"},
		{args{"path": "open", "startLine": 2}, "two"},
		{args{"path": "empty"}, ""},
		{args{"path": "empty", "tail": 1}, ""},
		{args{"path": "wide", "maxBytes": 3}, "é\n[Line 1 is longer than maxBytes and was cut. Raise maxBytes, or go on with startLine 2.]"},
		{args{"path": "latin"}, "café\n[The text is not UTF-8, and was read as Windows-1252. If letters look wrong, it has another encoding: ask for a copy in UTF-8.]"},
	} {
		assert.Equal(t, c.want, server.OK("read_text_file", c.args).Text, c.args)
	}
}

func TestReadTextFileErrors(t *testing.T) {
	server, _ := serve(t, files{"a": "one\ntwo\n", "open": "one\ntwo", "dir/": "", "binary": "a\x00\x01"})
	for want, args := range map[string]args{
		`"gone/a" does not exist`:                  {"path": "gone/a"},
		`"dir" is a folder`:                        {"path": "dir"},
		`"a/b" has a file where a folder`:          {"path": "a/b"},
		`"binary" is not text; read_media_file`:    {"path": "binary"},
		`"a" has only 2 lines, so startLine 3`:     {"path": "a", "startLine": 3},
		`"open" has only 2 lines, so startLine 99`: {"path": "open", "startLine": 99},
		`tail cannot be combined`:                  {"path": "a", "head": 1, "tail": 1},
		`the path is empty`:                        {"path": ""},
		`the path is over the limit`:               {"path": strings.Repeat("a/", 3000)},
		`"~/a" starts with ~`:                      {"path": "~/a"},
		`was refused by the system`:                {"path": "a\x00"},
	} {
		assert.Contains(t, server.Fails("read_text_file", args), want)
	}
}

func TestPagesAddUpToTheFile(t *testing.T) {
	text := strings.Repeat(strings.Repeat("x", 70_000)+"\n\nshort\n", 12)
	server, _ := serve(t, files{"a": text})
	joined, pages := "", 0
	for line := 1; line > 0; pages++ {
		result := server.OK("read_text_file", args{"path": "a", "startLine": line})
		joined, line = joined+*result.Content[0].Text, 0
		if len(result.Content) > 1 {
			_, err := fmt.Sscanf(*result.Content[1].Text, "[Cut at maxBytes. Continue with read_text_file and startLine %d", &line)
			require.NoError(t, err)
		}
	}
	assert.True(t, joined == text)
	assert.Equal(t, 4, pages)
}

func TestReadMultipleFiles(t *testing.T) {
	server, _ := serve(t, files{"a": "A", "b": "B", "large": strings.Repeat("x\n", 200_000)})
	assert.Equal(t, "a:\nA\n[\"gone\" does not exist]\nb:\nB", server.OK("read_multiple_files", args{"paths": []string{"a", "gone", "b"}}).Text)
	assert.Contains(t, server.Fails("read_multiple_files", args{"paths": []string{"gone"}}), "does not exist")

	result := server.OK("read_multiple_files", args{"paths": strings.Fields("large large large large a b")})
	assert.Contains(t, *result.Content[1].Text, "startLine 131073")
	assert.Equal(t, sdk.Text("[The result is full. Ask again for the last 2 paths.]"), result.Content[len(result.Content)-1])
}

func TestReadMediaFile(t *testing.T) {
	const png, mp3 = "\x89PNG\r\n\x1a\n", "ID3\x00"
	server, root := serve(t, files{"misnamed.jpg": png, "sound": mp3, "a b": "\x00", "empty": "", "huge": ""})
	read := func(path string) sdk.Content { return server.OK("read_media_file", args{"path": path}).Content[0] }
	assert.Equal(t, sdk.Image("image/png", []byte(png)), read("misnamed.jpg"))
	assert.Equal(t, sdk.Audio("audio/mpeg", []byte(mp3)), read("sound"))
	assert.Equal(t, sdk.Text("[The file is empty.]"), read("empty"))
	assert.Equal(t, []byte{0}, read("a b").Resource.Blob)
	assert.Regexp(t, `^file:///.*/a%20b$`, read("a b").Resource.URI)

	require.NoError(t, os.Truncate(filepath.Join(root, "huge"), 16<<20+1))
	assert.Contains(t, server.Fails("read_media_file", args{"path": "huge"}), "limit of 16 MiB")
}
