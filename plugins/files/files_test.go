package files_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/sdktest"
	"github.com/patchbay-mcp/patchbay/plugins/files"
)

type (
	args   = sdktest.Args
	stored = map[string]string
)

const (
	png   = "\x89PNG\r\n\x1a\n\x00"
	dated = "\t2026-01-01T00:00:00Z"
)

func serve(t *testing.T, s stored) *sdktest.Server {
	server := sdktest.Start(t, files.Plugin(), nil)
	for name, content := range s {
		server.Workspace.SetFile(name, []byte(content))
	}
	return server
}

func holds(server *sdktest.Server) stored {
	all := stored{}
	for line := range strings.Lines(server.OK("list_files", args{"recursive": true}).Text) {
		if name, _, isFile := strings.Cut(line, "\t"); isFile {
			content, _ := server.Workspace.File(name)
			all[name] = string(content)
		}
	}
	return all
}

func TestDefinition(t *testing.T) { sdktest.Snapshot(t, files.Plugin()) }

func TestWrite(t *testing.T) {
	server := serve(t, nil)
	assert.Equal(t, "Wrote a/é.txt (3 bytes)", server.OK("write_file", args{"name": "/a/e\u0301.txt", "content": "a\r\n"}).Text)
	server.OK("write_file", args{"name": "padded", "content": "AP\n8=\n", "encoding": "base64"})
	server.OK("write_file", args{"name": "bare", "content": "AP8", "encoding": "base64"})
	assert.Contains(t, server.Fails("write_file", args{"name": "bare", "content": "no!", "encoding": "base64"}), "not base64")
	assert.Contains(t, server.Fails("write_file", args{"name": "bare", "content": "", "overwrite": false}), "already has")
	assert.Contains(t, server.Fails("write_file", args{"name": "../up", "content": ""}), "from the top of the workspace")
	assert.Equal(t, stored{"a/é.txt": "a\r\n", "padded": "\x00\xff", "bare": "\x00\xff"}, holds(server))
}

func TestRead(t *testing.T) {
	large := png + strings.Repeat("x", 1<<20)
	server := serve(t, stored{"a": "0123456789", "marked": "\ufeffhi", "latin": "caf\xe9", "empty": "", "picture": large, "a b": "\x00\x01\x02"})
	for want, args := range map[string]args{
		"0123456789": {"name": "a"},
		"234\n[The file goes on (10 bytes in all). Continue with offset 5.]": {"name": "a", "offset": 2, "length": 3},
		"89":       {"name": "a", "offset": 8},
		"":         {"name": "empty"},
		"hi":       {"name": "marked"},
		"77u/aGk=": {"name": "marked", "encoding": "base64"},
	} {
		assert.Equal(t, want, server.OK("read_file", args).Text)
	}
	assert.Contains(t, server.OK("read_file", args{"name": "latin"}).Text, "café\n[The text is not UTF-8, and was read as Windows-1252.")
	assert.True(t, assert.ObjectsAreEqual([]sdk.Content{sdk.Image("image/png", []byte(large))}, server.OK("read_file", args{"name": "picture"}).Content))
	assert.Equal(t, []sdk.Content{sdk.Blob("files:///a%20b", "application/octet-stream", []byte{1, 2})}, server.OK("read_file", args{"name": "a b", "offset": 1}).Content)
	assert.Contains(t, server.Fails("read_file", args{"name": "a", "offset": 11}), "has only 10 bytes")
	assert.Contains(t, server.Fails("read_file", args{"name": "A"}), `no file "A"; a name that looks like it is "a"`)
}

func TestRangesAddUpToTheFile(t *testing.T) {
	server := serve(t, nil)
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.StringOfN(rapid.RuneFrom([]rune("a\né€😀")), 0, 12, -1).Draw(t, "text")
		encoder := rapid.SampledFrom([]encoding.Encoding{
			unicode.UTF8, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
		}).Draw(t, "encoding").NewEncoder()
		saved, err := encoder.Bytes([]byte(want))
		require.NoError(t, err)
		server.Workspace.SetFile("a", saved)
		length, as := rapid.IntRange(1, 9).Draw(t, "length"), rapid.SampledFrom([]string{"auto", "base64"}).Draw(t, "as")

		var joined []byte
		for offset, more := 0, true; more; {
			result := server.OK("read_file", args{"name": "a", "offset": offset, "length": length, "encoding": as})
			piece := []byte(*result.Content[0].Text)
			if as == "base64" {
				piece, err = base64.StdEncoding.DecodeString(string(piece))
				require.NoError(t, err)
				want = string(saved)
			}
			joined, more = append(joined, piece...), len(result.Content) > 1
			if more {
				_, err := fmt.Sscanf(*result.Content[1].Text, "[The file goes on (%d bytes in all). Continue with offset %d", new(int), &offset)
				require.NoError(t, err)
			}
		}
		require.Equal(t, want, string(joined))
	})
}

func TestList(t *testing.T) {
	server := serve(t, stored{"a": "1", "d/b": "22", "d/e/c": "", "dz": ""})
	assert.Equal(t, "a\t1"+dated+"\nd/\n[There are more. Continue with cursor \"d/\".]", server.OK("list_files", args{"limit": 2}).Text)
	assert.Equal(t, "dz\t0"+dated, server.OK("list_files", args{"cursor": "d/"}).Text)
	for _, folder := range []string{"d", "d/", "/d", "./d"} {
		assert.Equal(t, "d/b\t2"+dated+"\nd/e/", server.OK("list_files", args{"folder": folder}).Text)
	}
	assert.Equal(t, "[No files.]", server.OK("list_files", args{"folder": "gone"}).Text)
}

func TestSearch(t *testing.T) {
	server := serve(t, stored{"Notes.md": "one\r\nTwo\r\n", "d/wide.txt": "\xff\xfet\x00w\x00o\x00", "d/crashed": "\x00two"})
	assert.Equal(t, "Notes.md\t10"+dated, server.OK("search_files", args{"pattern": "note"}).Text)
	assert.Equal(t, "d/wide.txt\t8"+dated, server.OK("search_files", args{"pattern": "*.{txt,md}", "folder": "d"}).Text)
	assert.Equal(t, "Notes.md:2:Two\nd/crashed:1:two\nd/wide.txt:1:two", server.OK("search_content", args{"pattern": "^two$", "regex": true, "ignore_case": true}).Text)
	assert.Equal(t, "[No matches.]", server.OK("search_content", args{"pattern": "two", "include": []string{"*.md"}}).Text)
	assert.Contains(t, server.OK("search_content", args{"pattern": "o", "limit": 1}).Text, "more matches than the 1 shown")
	assert.Contains(t, server.Fails("search_files", args{"pattern": "["}), "not a valid glob")

	for i := range 1001 {
		server.Workspace.SetFile(fmt.Sprint("a/", i), nil)
	}
	assert.Equal(t, "d/wide.txt:1:two", server.OK("search_content", args{"pattern": "two", "include": []string{"*.txt"}}).Text, "on the second page")
}

func TestMoveCopyDelete(t *testing.T) {
	server := serve(t, stored{"a": "A", "d/b": "B", "d/d/b": "inner", "x/d/b": "X"})
	before := holds(server)
	assert.Contains(t, server.Fails("move_file", args{"from": "a", "to": "d/b"}), "already has")
	assert.Contains(t, server.Fails("move_file", args{"from": "d/", "to": "x"}), `already has a file "x/d/b"`)
	assert.Contains(t, server.Fails("move_file", args{"from": "d/", "to": "d/d/", "overwrite": true}), "in the folder itself")
	assert.Contains(t, server.Fails("delete_file", args{"name": "d"}), "is a folder; end it with /")
	assert.Contains(t, server.Fails("delete_file", args{"name": "/"}), "whole workspace")
	assert.Contains(t, server.Fails("delete_file", args{"name": "gone/"}), "no folder")
	assert.Equal(t, before, holds(server))

	assert.Equal(t, "Copied a to d/a", server.OK("copy_file", args{"from": "a", "to": "d/"}).Text)
	assert.Equal(t, "Moved 3 files", server.OK("move_file", args{"from": "d/", "to": "x", "overwrite": true}).Text)
	assert.Equal(t, stored{"a": "A", "x/a": "A", "x/b": "B", "x/d/b": "inner"}, holds(server))
	assert.Equal(t, "Deleted 3 files", server.OK("delete_file", args{"name": "x/"}).Text)
	server.OK("delete_file", args{"name": "a"})
	assert.Empty(t, holds(server))
}

func TestDescribeAndLink(t *testing.T) {
	server := serve(t, stored{"a b": png})
	assert.JSONEq(t, `{"name": "a b", "size": 9, "type": "image/png", "modified": "2026-01-01T00:00:00Z", "uri": "files:///a%20b"}`,
		server.OK("describe_file", args{"name": "a b"}).Text)

	var link struct {
		URL     string    `json:"url"`
		Expires time.Time `json:"expires"`
	}
	require.NoError(t, json.Unmarshal(server.OK("get_download_link", args{"name": "/a b"}).Structured, &link))
	assert.Equal(t, fmt.Sprint("https://patchbay.invalid/a%20b?expires=", link.Expires.Unix()), link.URL)
	assert.WithinDuration(t, time.Now().Add(time.Hour), link.Expires, 10*time.Minute)
	assert.Contains(t, server.Fails("get_download_link", args{"name": "gone"}), "no file")
}

func TestResources(t *testing.T) {
	server := serve(t, stored{"d/a #1%.json": "{}", "p": png})
	listed, err := server.Request(t.Context(), "resources/list", args{})
	require.NoError(t, err)
	assert.Contains(t, string(listed), `{"uri":"files:///d/a%20%231%25.json","name":"d/a #1%.json","mimeType":"application/json"}`)

	server.Workspace.SetFile("huge", make([]byte, 16<<20+1))
	for name, want := range map[string]string{
		"d/a%20%231%25.json": `"text":"{}"`, "p": `"blob":"iVBORw0KGgoA"`, "gone": "not found", "%": "not found", "huge": "limit of 16 MiB",
	} {
		read, err := server.Request(t.Context(), "resources/read", args{"uri": "files:///" + name})
		assert.Contains(t, fmt.Sprint(read, err), want)
	}
}
