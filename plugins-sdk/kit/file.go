package kit

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
)

const (
	maxShown     = 5 << 20
	maxShownText = 100_000
)

// ReadFile reads a workspace file for an upload, and refuses one of more than limit bytes.
func ReadFile(ctx context.Context, name string, limit int64) ([]byte, error) {
	file, err := sdk.OpenFile(ctx, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err != nil {
		return nil, fmt.Errorf("read %q: %w", name, err)
	}
	if int64(len(content)) > limit {
		return nil, fmt.Errorf("%q is over the limit of %s: send a smaller file", name, humanize.IBytes(uint64(limit)))
	}
	return content, nil
}

// IsText reports whether a file's first bytes are those of a text, in any encoding.
func IsText(head []byte) bool {
	kind := http.DetectContentType(head)
	// The signatures of these are letters with which a table can start, as in "BMI,Age".
	if kind == "image/bmp" || kind == "audio/mpeg" {
		kind = http.DetectContentType(head[1:])
	}
	return strings.HasPrefix(kind, "text/")
}

// Show returns a file as a model can read it: a picture of up to 5 MiB, or text
// after [OmitEmbedded], cut at 100,000 characters. Of anything else it says
// that it is not shown, followed by advice, such as "use save_file".
func Show(file io.Reader, advice string) (sdk.Content, error) {
	content, err := io.ReadAll(io.LimitReader(file, maxShown+1))
	if err != nil {
		return sdk.Content{}, err
	}
	switch mimeType := http.DetectContentType(content); {
	case len(content) > maxShown:
		return sdk.Text("[The file is over 5 MiB and is not shown: " + advice + ".]"), nil
	case mimeType == "image/png", mimeType == "image/jpeg", mimeType == "image/gif", mimeType == "image/webp":
		return sdk.Image(mimeType, content), nil
	case IsText(content):
		text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), content)
		return sdk.Text(Clip(OmitEmbedded(string(text)), maxShownText)), err
	default:
		return sdk.Text("[The file is neither text nor a picture, and is not shown: " + advice + ".]"), nil
	}
}
