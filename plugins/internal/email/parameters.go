package email

import (
	"cmp"
	"net/url"
	"strconv"
	"strings"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
)

// Parameters are those of a Content-Type or Content-Disposition, still encoded, by their names in lower case.
type Parameters map[string]string

var (
	parameter = kit.Regexp(`[;\s]\s*([\w*-]+)\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^;]*))`)
	escaped   = kit.Regexp(`\\(["\\])`)
)

// Field splits a field such as Content-Type into its value, in lower case, and its parameters.
// Package mime would lose a file name with a bare space, or in a charset other than UTF-8.
func (h Header) Field(name string) (value string, parameters Parameters) {
	field := h.Get(name)
	end := strings.IndexAny(field, "; \t(")
	if end < 0 {
		return strings.ToLower(field), nil
	}
	parameters = Parameters{}
	for _, found := range parameter().FindAllStringSubmatch(field[end:], 200) {
		parameters[strings.ToLower(found[1])] = cmp.Or(escaped().ReplaceAllString(found[2], "$1"), strings.TrimSpace(found[3]))
	}
	return strings.ToLower(field[:end]), parameters
}

// Text decodes a parameter, which may come in pieces and in any charset (RFC 2231).
func (p Parameters) Text(name string) string {
	var joined strings.Builder
	var charset string
	for i := 0; ; i++ {
		key := name + "*" + strconv.Itoa(i)
		piece := p[key+"*"]
		if i == 0 {
			piece = cmp.Or(p[name+"*"], piece)
			if fields := strings.SplitN(piece, "'", 3); len(fields) == 3 {
				charset, piece = fields[0], fields[2]
			}
		}
		unescaped, _ := url.PathUnescape(piece)
		piece = cmp.Or(unescaped, piece, p[key])
		if piece == "" {
			break
		}
		joined.WriteString(piece)
	}
	return decodeWords(cmp.Or(decodeCharset([]byte(joined.String()), charset), p[name]))
}

// FileName returns the name that a part's Content-Disposition gives, or else its Content-Type.
func FileName(disposition, contentType Parameters) string {
	return cmp.Or(disposition.Text("filename"), contentType.Text("name"))
}
