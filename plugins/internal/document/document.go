// Package document reads documents as Markdown, a few pages or sheets at a
// time. Each format is a package below it, listed in formats.go.
package document

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
	"github.com/patchbay-mcp/patchbay/plugins/internal/document/format"
	"github.com/patchbay-mcp/patchbay/plugins/internal/document/webpage"
	"github.com/patchbay-mcp/patchbay/plugins/internal/reply"
)

// defaultLength is the most bytes of Markdown in an excerpt.
const defaultLength = 40_000

// ErrNotDocument says that a file is of none of the formats.
var ErrNotDocument = errors.New("is not a PDF, Word, Excel, PowerPoint, HTML or mail file")

// readings bounds how many documents a process reads at once, and so its memory.
var readings = make(chan struct{}, 2)

// Selection is the arguments that pick part of a document. Embed it in a tool's input.
type Selection struct {
	Pages  string `json:"pages,omitzero" doc:"A document's pages or sheets, such as 2-5,9 or a sheet's name."`
	Cursor string `json:"cursor,omitzero" doc:"Where to go on in a document."`
}

// isWhole reports whether pages is "all", or was when the cursor was made.
func (s Selection) isWhole() bool {
	if s.Cursor == "" {
		return strings.EqualFold(strings.TrimSpace(s.Pages), "all")
	}
	at, err := kit.Position[position](s.Cursor)
	return err == nil && at.Whole
}

// File is a file that may be a document.
type File struct {
	// Name, MediaType and URL are hints, and may be empty. MediaType is a whole
	// Content-Type, with any charset. Relative links start from URL.
	Name, MediaType, URL string
	Data                 io.ReaderAt
	Size                 int64
	// KeepSource treats HTML as no document unless pages or a cursor are given.
	// It is for tools whose callers may go on to edit the file.
	KeepSource bool
	// Length is the most bytes of Markdown to return; 40,000 if it is zero.
	Length int
}

// Excerpt is part of a document.
type Excerpt struct {
	Markdown string
	// Notes are whole sentences: which parts these are, what was left out, and how to go on.
	Notes []string
	// NextCursor is empty at the end. The notes quote it.
	NextCursor string
}

// Result returns the Markdown, and the notes in a block of their own.
func (e Excerpt) Result() sdk.Result { return reply.Answer(e.Markdown, e.Notes...) }

// Read returns the selected part of a document, or [ErrNotDocument]. Its errors
// put the file's name before the error that they wrap.
func Read(ctx context.Context, file File, selection Selection) (Excerpt, error) {
	return readNamed(ctx, formats(), file, selection)
}

// ReadSource is [Read] for any text, which it decodes and does not convert.
func ReadSource(ctx context.Context, file File, selection Selection) (Excerpt, error) {
	return readNamed(ctx, []format.Format{webpage.Source()}, file, selection)
}

func readNamed(ctx context.Context, known []format.Format, file File, selection Selection) (Excerpt, error) {
	excerpt, err := read(ctx, known, file, selection)
	if err != nil {
		subject := "the file"
		if file.Name != "" {
			subject = strconv.Quote(file.Name)
		}
		return Excerpt{}, fmt.Errorf("%s %w", subject, err)
	}
	return excerpt, nil
}

func read(ctx context.Context, known []format.Format, file File, selection Selection) (excerpt Excerpt, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, format.MaxTime,
		fmt.Errorf("%w: reading it takes more than %d seconds; ask for fewer pages", format.ErrLimit, format.MaxTime/time.Second))
	defer cancel()
	storage := &watchedReader{source: file.Data}
	opened := format.File{
		Name: file.Name, MediaType: file.MediaType, URL: file.URL, Whole: selection.isWhole(),
		Head:   make([]byte, min(file.Size, format.HeadSize)),
		Data:   io.NewSectionReader(storage, 0, file.Size),
		Budget: format.NewBudget(ctx, file.Size),
	}
	defer func() {
		if problem := recover(); problem != nil {
			err = format.Damaged("%v", problem)
		}
		// A format may have taken a failure of the storage or of the budget for damage.
		switch exceeded := opened.Budget.Err(); {
		case storage.failure != nil:
			err = fmt.Errorf("could not be read: %w", storage.failure)
		case err != nil && errors.Is(exceeded, format.ErrLimit):
			err = exceeded
		case err != nil && exceeded != nil:
			err = fmt.Errorf("was not read to the end: %w", exceeded)
		}
	}()

	n, _ := opened.Data.ReadAt(opened.Head, 0) // The storage keeps its failure.
	opened.Head = opened.Head[:n]
	kind, found := detect(known, opened)
	if !found || kind.Editable && file.KeepSource && selection == (Selection{}) {
		return Excerpt{}, ErrNotDocument
	}
	select {
	case readings <- struct{}{}:
		defer func() { <-readings }()
	case <-ctx.Done():
		return Excerpt{}, ctx.Err()
	}
	document, err := kind.Open(opened)
	if err != nil {
		return Excerpt{}, err
	}
	return excerptOf(document, opened.Budget, selection, cmp.Or(file.Length, defaultLength))
}

func detect(known []format.Format, file format.File) (format.Format, bool) {
	for _, kind := range known {
		if kind.Detect(file) {
			return kind, true
		}
	}
	return format.Format{}, false
}

// watchedReader remembers a failure of the storage, which is not the document's fault.
type watchedReader struct {
	source  io.ReaderAt
	failure error
}

func (w *watchedReader) ReadAt(p []byte, offset int64) (int, error) {
	if w.failure != nil {
		return 0, w.failure
	}
	n, err := w.source.ReadAt(p, offset)
	if err != nil && err != io.EOF {
		w.failure = err
	}
	return n, err
}
