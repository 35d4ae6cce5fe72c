// Package filesystem is the connector for folders on the gateway's machine.
//
// Every tool reaches its target through [connector.locate], the one place that
// confines paths, and then works on the open directory handle it returns.
package filesystem

import (
	"sync"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
)

type connector struct {
	Root          string   `json:"root" folder:"write" doc:"The folder to serve. Relative paths start here."`
	ReadOnly      bool     `json:"read_only,omitzero" doc:"Refuse changes in root."`
	ExtraRoots    []string `json:"extra_roots,omitzero" folder:"write" doc:"More folders to read and change."`
	ReadOnlyRoots []string `json:"read_only_roots,omitzero" folder:"read" doc:"More folders to read only. They may lie inside a writable one."`

	// folders starts with the root.
	folders  []folder
	changing sync.Mutex // Calls of this process queue here, instead of competing for a folder's lock.
}

// Plugin defines the Filesystem connector.
func Plugin() *sdk.Plugin {
	return sdk.New("filesystem", "Read, search and edit files in chosen folders of the gateway's machine.",
		sdk.OwnData[connector]("*"),
		sdk.OnOpen((*connector).open),
		sdk.OnCheck((*connector).check),

		sdk.ReadTool("list_allowed_directories", "List the folders these tools can reach. Relative paths start in the first.", (*connector).listAllowed),
		sdk.ReadTool("list_directory", "List one folder by name, with file sizes in bytes. Folders end in /.", (*connector).listDirectory),
		sdk.ReadTool("directory_tree", "Show a folder as an indented tree, as deep as fits in 1000 entries.", (*connector).directoryTree),
		sdk.ReadTool("get_file_info", "Give the type, size, modification time and permissions of a file, folder or link.", (*connector).fileInfo),
		sdk.ReadTool("read_text_file", "Read a text file, or a range of its lines. PDF and Office files come as Markdown, as does HTML with pages \"all\".", (*connector).readText),
		sdk.ReadTool("read_multiple_files", "Read several text files at once. One that fails does not stop the others.", (*connector).readMultiple),
		sdk.ReadTool("read_media_file", "Read an image, sound or other binary file of up to 16 MiB.", (*connector).readMedia),
		sdk.ReadTool("search_files", "Find files and folders by name, at any depth, ignoring case.", (*connector).searchFiles),
		sdk.ReadTool("search_content", "Find lines in text files. Returns path:line:text.", (*connector).searchContent),

		sdk.WriteTool("create_directory", "Create a folder and its parents. One that exists is fine.", (*connector).createDirectory),
		sdk.DestructiveTool("write_file", "Create, replace or append to a text file, creating its folders. An existing file keeps its BOM and CRLF endings.", (*connector).writeFile),
		sdk.DestructiveTool("edit_file", "Replace exact pieces of a text file and return the diff. All edits apply, or none.", (*connector).editFile),
		sdk.DestructiveTool("move_file", "Move or rename a file or folder.", (*connector).moveFile),
		sdk.DestructiveTool("delete_path", "Delete a file, link or folder for good.", (*connector).deletePath),
	)
}
