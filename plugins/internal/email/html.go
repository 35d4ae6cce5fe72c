package email

import "github.com/patchbay-mcp/patchbay/plugins/internal/document/webpage"

// HTMLText returns HTML as Markdown. If that fails it says why in brackets, so
// that the rest of the mail or event can still be read.
func HTMLText(page string) string {
	markdown, err := webpage.Markdown(page)
	if err != nil {
		return "[This HTML is not shown. It " + err.Error() + ".]"
	}
	return markdown
}
