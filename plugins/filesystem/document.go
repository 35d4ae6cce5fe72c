package filesystem

import (
	"context"
	"errors"
	"os"

	"github.com/patchbay-mcp/patchbay/plugins/internal/document"
	"github.com/patchbay-mcp/patchbay/plugins/internal/reply"
)

// byLines reports whether the arguments pick lines, which only a text file has.
func (in readInput) byLines() bool { return in.StartLine > 1 || in.Head > 0 || in.Tail > 0 }

// readDocument reads the file as a document, or returns [document.ErrNotDocument].
func (p *place) readDocument(ctx context.Context, in readInput) (excerpt, error) {
	file, err := p.openFile(os.O_RDONLY)
	if err != nil {
		return excerpt{}, err
	}
	defer file.Close()
	source := document.File{Name: in.Path, Data: file, Size: p.info.Size(), KeepSource: true}
	if in.MaxBytes != reply.MaxText {
		source.Length = in.MaxBytes
	}
	read, err := document.Read(ctx, source, in.Selection)
	// The caller adds the path, which Read has put in front too.
	return excerpt{read.Markdown, read.Notes}, errors.Unwrap(err)
}
