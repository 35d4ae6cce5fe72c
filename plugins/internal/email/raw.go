package email

import (
	"bytes"
	"slices"
	"strings"
)

// WithoutBcc returns a mail as its recipients may see it.
func WithoutBcc(raw []byte) []byte { return Without(raw, "bcc", "resent-bcc") }

// Without returns a mail less the header fields with the given names, which are in lower case.
func Without(raw []byte, names ...string) []byte {
	header, body := splitHeader(raw)
	kept := make([]byte, 0, len(raw))
	dropping := false
	for line := range bytes.Lines(header) {
		if line[0] != ' ' && line[0] != '\t' {
			name, _, _ := bytes.Cut(line, []byte(":"))
			dropping = slices.Contains(names, strings.ToLower(string(bytes.TrimSpace(name))))
		}
		if !dropping {
			kept = append(kept, line...)
		}
	}
	return append(kept, body...)
}

// splitHeader cuts a mail or a part after its first empty line.
func splitHeader(raw []byte) (header, body []byte) {
	end := 0
	for line := range bytes.Lines(raw) {
		end += len(line)
		if len(bytes.TrimRight(line, "\r\n")) == 0 {
			break
		}
	}
	return raw[:end], raw[end:]
}

// FitsSMTP reports whether a mail can travel unencoded: in lines of at most 1,000 bytes, with
// no NUL and no CR of its own. A server may take a stray CR for the end of a line, or of the mail.
func FitsSMTP(raw []byte) bool {
	for line := range bytes.Lines(raw) {
		line = withoutLineEnd(line)
		if len(line) > 998 || bytes.IndexByte(line, '\r') >= 0 || bytes.IndexByte(line, 0) >= 0 {
			return false
		}
	}
	return true
}

// IsASCII reports whether a mail, or an address, needs no eighth bit.
func IsASCII(raw []byte) bool {
	return !slices.ContainsFunc(raw, func(c byte) bool { return c >= 0x80 })
}
