package google

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
)

// fileID takes the ID of a Drive file, folder or spreadsheet, or a link to it.
func fileID(ref string) (string, error) {
	id := strings.TrimSpace(ref)
	if link, err := url.Parse(id); err == nil && strings.Contains(id, "/") {
		id = link.Query().Get("id")
		segments := strings.Split(link.Path, "/")
		if i := slices.IndexFunc(segments, func(s string) bool { return s == "d" || s == "folders" }); i >= 0 && i+1 < len(segments) {
			id = segments[i+1]
		}
		if id == "e" {
			return "", fmt.Errorf("%q is the link of a published copy, which does not hold the file's ID: use the link for editing", kit.Clip(ref, 200))
		}
	}
	if id == "" || strings.Trim(id, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_") != "" {
		return "", fmt.Errorf("%q is neither an ID nor a link to a file or folder: drive_search finds one by name", kit.Clip(ref, 200))
	}
	return id, nil
}

// linkedTab returns the ID of the tab that a spreadsheet's link opens, or "".
func linkedTab(ref string) string {
	link, err := url.Parse(strings.TrimSpace(ref))
	if err != nil {
		return ""
	}
	if fragment, _ := url.ParseQuery(link.Fragment); fragment.Has("gid") {
		return fragment.Get("gid")
	}
	return link.Query().Get("gid")
}

// linkedDocTab returns the ID of the tab that a Doc's link opens, or "".
func linkedDocTab(ref string) string {
	link, err := url.Parse(strings.TrimSpace(ref))
	if err != nil {
		return ""
	}
	return link.Query().Get("tab")
}
