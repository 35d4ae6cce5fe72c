package pdf

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
	utf "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins/internal/reply"
)

// outputOptions are the arguments that every tool has.
type outputOptions struct {
	Name      string `json:"name,omitzero" doc:"The name to save under in Files, such as reports/may.pdf. By default a free one is made from the title."`
	Overwrite bool   `json:"overwrite,omitzero" doc:"Replace an existing file."`
	pageOptions
}

type saved struct {
	Name     string   `json:"name" doc:"The file's name in Files."`
	Pages    int      `json:"pages" doc:"The number of pages."`
	Size     int      `json:"size" doc:"The size in bytes."`
	Warnings []string `json:"warnings,omitzero" doc:"What could not be shown as given."`
}

// maxSameTitle bounds the search for a free name.
const maxSameTitle = 1000

// save renders and stores a document. Only a name that the caller left open is numbered.
func save(d *document, out outputOptions) (saved, error) {
	defer reply.ReleaseWhenIdle()
	file, pages, err := d.render()
	if err != nil {
		return saved{}, err
	}
	name := out.Name
	open := out.Name == "" || strings.HasSuffix(out.Name, "/")
	if open {
		name += fileStem(d.title) + ".pdf"
	} else if !strings.EqualFold(path.Ext(name), ".pdf") {
		name += ".pdf"
	}
	for n := 2; ; n++ {
		switch stored, err := sdk.StoreFile(d.ctx, name, bytes.NewReader(file.Bytes()), out.Overwrite); {
		case err == nil:
			return saved{Name: stored.Name, Pages: pages, Size: file.Len(), Warnings: d.allWarnings()}, nil
		case !errors.Is(err, fs.ErrExist) || out.Overwrite:
			return saved{}, fmt.Errorf("save %s to Files: %w", name, err)
		case !open || n > maxSameTitle:
			return saved{}, fmt.Errorf("%s already exists; give another name, or set overwrite to replace it", name)
		}
		name = fmt.Sprintf("%s%s-%d.pdf", out.Name, fileStem(d.title), n)
	}
}

func fileStem(title string) string {
	words := strings.FieldsFunc(strings.ToLower(title), func(r rune) bool { return !unicode.In(r, unicode.L, unicode.N) })
	return cmp.Or(strings.TrimSuffix(fmt.Sprintf("%.48s", strings.Join(words, "-")), "-"), "document")
}

func readFile(ctx context.Context, name string, limit int) ([]byte, error) {
	file, err := sdk.OpenFile(ctx, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, int64(limit)+1))
	if len(data) > limit {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", name, limit>>20)
	}
	return data, err
}

// readText decodes a file by its byte order mark, or else the given encoding, or else as UTF-8.
func readText(ctx context.Context, name, encoding string, limit int) (string, error) {
	var decoder transform.Transformer = transform.Nop
	if encoding != "" {
		known, err := htmlindex.Get(encoding)
		if err != nil {
			return "", fmt.Errorf("%q is not a known encoding; give one such as windows-1252 or shift_jis", encoding)
		}
		decoder = known.NewDecoder()
	}
	data, err := readFile(ctx, name, limit)
	if err != nil {
		return "", err
	}
	text, _, err := transform.String(utf.BOMOverride(decoder), string(data))
	if err != nil || !utf8.ValidString(text) || strings.ContainsRune(text, 0) {
		return "", fmt.Errorf("%s is not UTF-8 text; save it as that, or give its encoding, such as windows-1252 or windows-1251", name)
	}
	return text, nil
}
