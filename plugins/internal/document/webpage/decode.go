package webpage

import (
	"bytes"
	"io"
	"mime"
	"unicode/utf8"

	"golang.org/x/net/html"
	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
	"github.com/patchbay-mcp/patchbay/plugins/internal/document/format"
	"github.com/patchbay-mcp/patchbay/plugins/internal/text"
)

// maxGrowth is how many bytes of UTF-8 one byte of another encoding can become.
const maxGrowth = 3

var (
	xmlEncoding = kit.Regexp(`^<\?xml[^>]*\sencoding\s*=\s*["']([\w.:-]+)`)
	metaCharset = kit.Regexp(`(?i)[\s;"']charset\s*=\s*["']?\s*([\w.:-]+)`)
)

// decode returns the file in UTF-8, and a note if its letters may be wrong.
func decode(file format.File) (decoded []byte, notes []string, err error) {
	size := int(file.Data.Size())
	if err := file.Budget.Hold(size); err != nil {
		return nil, nil, err
	}
	source := make([]byte, size)
	n, err := io.ReadFull(file.Reader(), source)
	if n < size && err != io.ErrUnexpectedEOF && err != io.EOF { //nolint:errorlint // ReadFull returns these as they are.
		return nil, nil, err
	}
	source = source[:n]
	if text.IsUTF8(source) {
		return source, nil, nil
	}

	if err := file.Budget.Hold(maxGrowth * size); err != nil {
		return nil, nil, err
	}
	defer func() { file.Budget.Release((maxGrowth+1)*size - len(decoded)) }()
	declared, name := declaredEncoding(source, file.MediaType)
	if declared == nil || name == "utf-8" {
		decoded, guessed := text.Guess(source)
		if guessed {
			notes = append(notes, text.GuessNote)
		}
		return decoded, notes, nil
	}
	decoded, err = declared.NewDecoder().Bytes(source)
	if bytes.ContainsRune(decoded, utf8.RuneError) {
		notes = append(notes, "The text says that it is "+name+", but some bytes are not. They are shown as \ufffd.")
	}
	return decoded, notes, err
}

// declaredEncoding returns nil if nothing names a known encoding.
func declaredEncoding(source []byte, mediaType string) (encoding.Encoding, string) {
	// With no type, only a byte order mark makes the library certain.
	if marked, name, certain := charset.DetermineEncoding(source, ""); certain {
		return marked, name
	}
	_, parameters, _ := mime.ParseMediaType(mediaType) // A type that cannot be read names no charset.
	served, servedName := charset.Lookup(parameters["charset"])
	// Servers call every page UTF-8, even an old one that says otherwise.
	if served != nil && (servedName != "utf-8" || utf8.Valid(source)) {
		return served, servedName
	}
	own, name := charset.Lookup(ownCharset(source))
	// A text whose label could be read as ASCII is not UTF-16.
	if name == "utf-16le" || name == "utf-16be" {
		return nil, ""
	}
	return own, name
}

// ownCharset returns the label in an XML declaration, or in the first meta tag that has one, however late.
func ownCharset(source []byte) string {
	if found := xmlEncoding().FindSubmatch(source); found != nil {
		return string(found[1])
	}
	tokens := html.NewTokenizer(bytes.NewReader(source))
	for kind := tokens.Next(); kind != html.ErrorToken; kind = tokens.Next() {
		if kind != html.StartTagToken && kind != html.SelfClosingTagToken {
			continue
		}
		if name, _ := tokens.TagName(); string(name) != "meta" {
			continue
		}
		if found := metaCharset().FindSubmatch(tokens.Raw()); found != nil {
			return string(found[1])
		}
	}
	return ""
}
