// Package files is the connector for a workspace's own files. It reaches them
// through the host service, like any other plugin.
package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/protocol"
	"github.com/patchbay-mcp/patchbay/plugins/internal/lookalike"
)

type connector struct{}

// Plugin defines the Files connector. The names from package protocol are also
// the grants under which other plugins reach these files.
func Plugin() *sdk.Plugin {
	return sdk.New("files", "Store, find and share the workspace's files, which other connectors reach by name.",
		sdk.UsesFiles[connector](),
		sdk.Resources("Workspace file", uriPrefix, (*connector).listResources, (*connector).readResource),

		sdk.ReadTool(protocol.ToolList, "List the workspace's files with size in bytes and time of change. Folders end in /.", (*connector).list),
		sdk.ReadTool("search_files", "Find files by name, at any depth, ignoring case.", (*connector).searchFiles),
		sdk.ReadTool("search_content", "Find lines in text files. Returns name:line:text.", (*connector).searchContent),
		sdk.ReadTool(protocol.ToolDescribe, "Give a file's size, type, time of change and resource URI.", (*connector).describe),
		sdk.ReadTool(protocol.ToolRead, "Read a file, or a range of its bytes. PDF and Office files come as Markdown, as does HTML with pages \"all\".", (*connector).read),
		sdk.ReadTool(protocol.ToolLink, "Get an expiring URL at which anyone who has it can download a file.", (*connector).link),

		sdk.DestructiveTool(protocol.ToolWrite, "Create or replace a file. Folders need no creating.", (*connector).write),
		sdk.DestructiveTool("write_table", "Save rows as an Excel workbook or CSV. Text is never run as a formula.", (*connector).writeTable),
		sdk.DestructiveTool(protocol.ToolCopy, "Copy a file or folder.", (*connector).copy),
		sdk.DestructiveTool(protocol.ToolMove, "Move or rename a file or folder.", (*connector).move),
		sdk.DestructiveTool(protocol.ToolDelete, "Delete a file or folder for good.", (*connector).delete),
	)
}

// hint adds the next step to the error for a missing file.
func hint(ctx context.Context, name string, err error) error {
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	offer := lookalike.Offer(lookalike.InWorkspace(ctx, name))
	return fmt.Errorf("%w%s", err, cmp.Or(offer, "; letter case matters, and list_files shows what is stored"))
}
