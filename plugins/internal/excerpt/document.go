package excerpt

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/patchbay-mcp/patchbay/plugins/internal/document"
)

const (
	blockSize = 256 << 10
	maxBlocks = 64
)

// readDocument reads the file as a document, or returns [document.ErrNotDocument].
// head is the start of the file, which has been fetched already.
func (r Range) readDocument(ctx context.Context, file File, head []byte, size int64) (document.Excerpt, error) {
	data := &blocks{file: file, head: head, fileSize: size, blockSize: blockSize, cached: map[int64][]byte{}}
	if file.Streamed {
		data.blockSize = document.MaxDownload
		if size > document.MaxDownload {
			return document.Excerpt{}, fmt.Errorf("%q %w within the limit of %d MiB", file.Name, document.ErrNotDocument, document.MaxDownload>>20)
		}
	}
	excerpt, err := document.Read(ctx, document.File{Name: file.Name, Data: data, Size: size, KeepSource: true}, r.Selection)
	if err != nil && r.Selection == (document.Selection{}) && !errors.Is(err, document.ErrNotDocument) {
		err = fmt.Errorf("%w (encoding base64 gives its bytes)", err)
	}
	return excerpt, err
}

// blocks turns the many small reads of a document's format into few fetches.
type blocks struct {
	file                File
	head                []byte
	fileSize, blockSize int64
	cached              map[int64][]byte
}

func (b *blocks) ReadAt(p []byte, offset int64) (n int, err error) {
	if offset+int64(len(p)) <= int64(len(b.head)) {
		return copy(p, b.head[offset:]), nil
	}
	for n < len(p) {
		within := offset % b.blockSize
		block, err := b.block(offset - within)
		if err != nil {
			return n, err
		}
		if within >= int64(len(block)) {
			return n, io.EOF
		}
		copied := copy(p[n:], block[within:])
		n += copied
		offset += int64(copied)
	}
	return n, nil
}

func (b *blocks) block(start int64) ([]byte, error) {
	if block, found := b.cached[start]; found || start >= b.fileSize {
		return block, nil
	}
	block, size, err := b.file.Fetch(start, b.blockSize)
	if err != nil {
		return nil, err
	}
	if size != b.fileSize {
		return nil, errors.New("it was changed during the call; try again")
	}
	if len(b.cached) == maxBlocks {
		clear(b.cached)
	}
	b.cached[start] = block
	return block, nil
}
