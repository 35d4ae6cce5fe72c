package email

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"io"
	"mime/quotedprintable"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"

	"github.com/patchbay-mcp/patchbay/plugins/internal/text"
)

// decodeCharset applies the declared charset only to what is not UTF-8 already.
func decodeCharset(data []byte, charset string) string {
	encoding, err := htmlindex.Get(cmp.Or(charset, "us-ascii"))
	if err == nil && (!utf8.Valid(data) || charset != "" && !text.IsUTF8(data)) {
		data, _ = encoding.NewDecoder().Bytes(data)
	}
	return strings.ToValidUTF8(strings.TrimPrefix(string(data), "\ufeff"), "\ufffd")
}

// decodeTransfer undoes a Content-Transfer-Encoding.
func decodeTransfer(encoded io.Reader, encoding string) io.Reader {
	switch strings.ToLower(encoding) {
	case "base64":
		return &base64Reader{source: encoded}
	case "quoted-printable":
		// The decoder fails on a line that is longer than its buffer.
		return quotedprintable.NewReader(bufio.NewReaderSize(encoded, 256<<10))
	default:
		return encoded
	}
}

// DecodedSize estimates the size of content from its size in a transfer encoding.
func DecodedSize(size int, encoding string) int {
	if strings.EqualFold(encoding, "base64") {
		// A line of 78 bytes holds 57.
		return size * 57 / 78
	}
	return size
}

// base64Reader decodes as MIME asks and package base64 does not: it skips stray
// characters, and takes padding that is missing or comes in the middle.
type base64Reader struct {
	source  io.Reader
	err     error
	chunk   [16 << 10]byte
	digits  []byte
	decoded bytes.Buffer
}

func (r *base64Reader) Read(p []byte) (int, error) {
	for r.decoded.Len() == 0 {
		if r.err != nil {
			return 0, r.err
		}
		r.fill()
	}
	return r.decoded.Read(p)
}

func (r *base64Reader) fill() {
	var n int
	n, r.err = r.source.Read(r.chunk[:])
	for _, c := range r.chunk[:n] {
		switch {
		case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', '0' <= c && c <= '9', c == '+', c == '/':
			r.digits = append(r.digits, c)
		case c == '=':
			r.decode(len(r.digits))
		}
	}
	if errors.Is(r.err, io.EOF) {
		r.decode(len(r.digits))
	}
	r.decode(len(r.digits) / 4 * 4)
}

// decode takes the first n digits. Only a lone last digit can fail, and it holds no whole byte.
func (r *base64Reader) decode(n int) {
	decoded, _ := base64.RawStdEncoding.AppendDecode(r.decoded.AvailableBuffer(), r.digits[:n])
	r.decoded.Write(decoded)
	r.digits = append(r.digits[:0], r.digits[n:]...)
}
