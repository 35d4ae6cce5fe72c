package filesystem

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins/internal/document"
	"github.com/patchbay-mcp/patchbay/plugins/internal/reply"
	"github.com/patchbay-mcp/patchbay/plugins/internal/text"
)

type readInput struct {
	Path      string `json:"path" doc:"The file."`
	StartLine int    `json:"startLine" default:"1" min:"1" doc:"The first line to return."`
	Head      int    `json:"head,omitzero" min:"0" doc:"Return only this many lines."`
	Tail      int    `json:"tail,omitzero" min:"0" doc:"Return only this many lines from the end."`
	MaxBytes  int    `json:"maxBytes" default:"262144" min:"1" max:"8388608" doc:"Cut the text at this size."`
	document.Selection
}

func (c *connector) readText(ctx context.Context, in readInput) (sdk.Result, error) {
	if in.Tail > 0 && (in.Head > 0 || in.StartLine > 1) {
		return sdk.Result{}, errors.New("tail cannot be combined with head or startLine")
	}
	if in.byLines() && in.Selection != (document.Selection{}) {
		return sdk.Result{}, errors.New("pages and cursor cannot be combined with head, tail or startLine")
	}
	e, err := c.read(ctx, in)
	return reply.Answer(e.text, e.notes...), err
}

type readMultipleInput struct {
	Paths []string `json:"paths" min:"1" max:"100" doc:"The files."`
}

func (c *connector) readMultiple(ctx context.Context, in readMultipleInput) (sdk.Result, error) {
	result := sdk.Result{IsError: true}
	left := 4 * reply.MaxText
	for i, path := range in.Paths {
		if left <= 0 {
			note := fmt.Sprintf("[The result is full. Ask again for the last %s.]", reply.Count(len(in.Paths)-i, "path"))
			result.Content = append(result.Content, sdk.Text(note))
			break
		}
		e, err := c.read(ctx, readInput{Path: path, StartLine: 1, MaxBytes: reply.MaxText})
		if err != nil {
			result.Content = append(result.Content, sdk.Text("["+err.Error()+"]"))
			continue
		}
		result.Content = append(result.Content, reply.Answer(reply.Printable(path)+":\n"+e.text, e.notes...).Content...)
		result.IsError = false
		left -= len(e.text)
	}
	return result, nil
}

// excerpt is part of a file, and what the caller should know about it.
type excerpt struct {
	text  string
	notes []string
}

func (e *excerpt) note(format string, args ...any) {
	e.notes = append(e.notes, fmt.Sprintf(format, args...))
}

func (c *connector) read(ctx context.Context, in readInput) (excerpt, error) {
	return use(ctx, c, in.Path, linkTarget, func(p *place) (e excerpt, err error) {
		if !in.byLines() {
			e, err = p.readDocument(ctx, in)
			if in.Selection != (document.Selection{}) || !errors.Is(err, document.ErrNotDocument) {
				return e, err
			}
		}
		file, err := p.openText()
		padded := errors.Is(err, errPadded)
		if padded {
			file.File, err = p.openFile(os.O_RDONLY)
		}
		if err != nil {
			return e, err
		}
		defer file.Close()
		skipped := int64(0)
		if in.Tail > 0 {
			skipped = max(0, p.info.Size()-int64(in.MaxBytes)-1)
		}
		content := file.from(ctx, skipped)
		if padded {
			content = &text.WithoutNUL{Reader: content}
		}
		if in.Tail > 0 {
			e, err = lastLines(content, in, skipped > int64(len(file.BOM)))
		} else {
			e, err = firstLines(content, in)
		}
		if padded {
			e.note("The file has NUL bytes, which are left out.")
		}
		decoded, guessed := text.Guess([]byte(e.text))
		e.text = text.WithLF(string(decoded))
		if guessed {
			e.notes = append(e.notes, text.GuessNote)
		}
		return e, err
	})
}

func firstLines(r io.Reader, in readInput) (e excerpt, err error) {
	lines := bufio.NewReaderSize(r, 32<<10)
	if err := skipTo(lines, in.StartLine); err != nil {
		return e, err
	}
	data, err := io.ReadAll(io.LimitReader(lines, int64(in.MaxBytes)+1))
	if err != nil {
		return e, err
	}
	text := string(data)
	taken := 0
	end := 0
	for line := range strings.Lines(text) {
		if in.Head > 0 && taken == in.Head {
			break
		}
		if end+len(line) > in.MaxBytes {
			if taken > 0 {
				e.note("Cut at maxBytes. Continue with read_text_file and startLine %d.", in.StartLine+taken)
				break
			}
			e.note("Line %d is longer than maxBytes and was cut. Raise maxBytes, or go on with startLine %d.", in.StartLine, in.StartLine+1)
			end = len(reply.Prefix(line, in.MaxBytes))
			break
		}
		taken++
		end += len(line)
	}
	e.text = text[:end]
	return e, nil
}

// skipTo passes over lines of any length without keeping them.
func skipTo(lines *bufio.Reader, wanted int) error {
	line := 1
	begun := false
	for wanted > 1 {
		if _, err := lines.Peek(1); errors.Is(err, io.EOF) {
			if !begun {
				line--
			}
			return fmt.Errorf("has only %s, so startLine %d is past its end", reply.Count(line, "line"), wanted)
		} else if err != nil || line == wanted {
			return err
		}
		_, err := lines.ReadSlice('\n')
		begun = err != nil
		if !begun {
			line++
		} else if !errors.Is(err, bufio.ErrBufferFull) && !errors.Is(err, io.EOF) {
			return err
		}
	}
	return nil
}

// lastLines reads the end of a file. If r starts midway, its first line is a fragment.
func lastLines(r io.Reader, in readInput, midway bool) (e excerpt, err error) {
	// The limit is there because the file may be growing.
	data, err := io.ReadAll(io.LimitReader(r, 2*int64(in.MaxBytes)+8))
	if err != nil {
		return e, err
	}
	text := string(data)
	start := len(text)
	taken := 0
	for ; taken < in.Tail && start > 0; taken++ {
		previous := strings.LastIndexByte(text[:start-1], '\n') + 1
		if previous == 0 && midway || len(text)-previous > in.MaxBytes {
			break
		}
		start = previous
	}
	if taken < in.Tail && (start > 0 || midway) {
		e.note("Only the last %s fit in maxBytes.", reply.Count(taken, "line"))
	}
	e.text = text[start:]
	return e, nil
}
