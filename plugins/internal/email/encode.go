package email

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"mime"
	"mime/quotedprintable"
	"net/mail"
	"slices"
	"strings"
	"time"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
	"github.com/patchbay-mcp/patchbay/plugins/internal/reply"
)

// entity writes a MIME entity: its headers, an empty line, and its body.
type entity func(*bytes.Buffer)

// Encode writes the mail, with its Bcc field.
func (l *Letter) Encode() []byte {
	var out bytes.Buffer
	header := func(name, separator string, items []string) {
		if value := strings.Join(items, separator+"\r\n "); value != "" {
			fmt.Fprintf(&out, "%s: %s\r\n", name, value)
		}
	}
	if l.From != nil {
		header("From", "", []string{l.From.String()})
	}
	if !l.Date.IsZero() {
		header("Date", "", []string{l.Date.Format(time.RFC1123Z)})
	}
	header("Message-ID", "", []string{l.MessageID})
	header("To", ",", kit.Each(l.To, (*mail.Address).String))
	header("Cc", ",", kit.Each(l.Cc, (*mail.Address).String))
	header("Bcc", ",", kit.Each(l.Bcc, (*mail.Address).String))
	header("Subject", "", subjectLines(l.Subject))
	header("In-Reply-To", "", []string{l.parent})
	header("References", "", l.references)
	out.WriteString("MIME-Version: 1.0\r\n")
	texts := []entity{textEntity("plain", l.text)}
	if l.html != "" {
		texts = append(texts, textEntity("html", l.html))
	}
	parts := []entity{multipartEntity("alternative", texts)}
	for _, file := range l.files {
		parts = append(parts, fileEntity(file))
	}
	if l.enclosed != nil {
		parts = append(parts, mailEntity(l.enclosed))
	}
	if !IsASCII(l.enclosed) {
		out.WriteString("Content-Transfer-Encoding: 8bit\r\n")
	}
	multipartEntity("mixed", parts)(&out)
	return out.Bytes()
}

// subjectLines encodes more than package mime would: also ASCII that is too long
// for a line, or that a reader would take for an encoded word.
func subjectLines(subject string) (lines []string) {
	if len(subject) <= 900 && !strings.Contains(subject, "=?") && mime.BEncoding.Encode("utf-8", subject) == subject {
		return []string{subject}
	}
	for subject != "" {
		// Encoded, 39 bytes make a line of at most 76 characters.
		word := reply.Prefix(subject, 39)
		lines = append(lines, "=?utf-8?b?"+base64.StdEncoding.EncodeToString([]byte(word))+"?=")
		subject = subject[len(word):]
	}
	return lines
}

func textEntity(subtype, text string) entity {
	return func(out *bytes.Buffer) {
		fmt.Fprintf(out, "Content-Type: text/%s; charset=utf-8\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\n", subtype)
		body := quotedprintable.NewWriter(out)
		fmt.Fprint(body, text)
		body.Close()
	}
}

func fileEntity(file file) entity {
	return func(out *bytes.Buffer) {
		mimeType := reply.MediaType(file.name, file.content)
		// MIME does not allow base64 for these types.
		if strings.HasPrefix(mimeType, "message/") || strings.HasPrefix(mimeType, "multipart/") {
			mimeType = "application/octet-stream"
		}
		fmt.Fprintf(out, "Content-Type: %s\r\nContent-Disposition: %s\r\nContent-Transfer-Encoding: base64\r\n\r\n",
			mimeType, mime.FormatMediaType("attachment", map[string]string{"filename": file.name}))
		for line := range slices.Chunk(file.content, 57) {
			out.Write(base64.StdEncoding.AppendEncode(out.AvailableBuffer(), line))
			out.WriteString("\r\n")
		}
	}
}

// mailEntity encloses a mail so that readers show it, or as a file if it needs encoding.
func mailEntity(raw []byte) entity {
	if !FitsSMTP(raw) {
		return fileEntity(file{"forwarded.eml", raw})
	}
	return func(out *bytes.Buffer) {
		out.WriteString("Content-Type: message/rfc822\r\nContent-Disposition: inline; filename=forwarded.eml\r\n")
		if !IsASCII(raw) {
			out.WriteString("Content-Transfer-Encoding: 8bit\r\n")
		}
		out.WriteString("\r\n")
		out.Write(raw)
	}
}

func multipartEntity(subtype string, parts []entity) entity {
	if len(parts) == 1 {
		return parts[0]
	}
	return func(out *bytes.Buffer) {
		boundary := rand.Text()
		fmt.Fprintf(out, "Content-Type: multipart/%s; boundary=%s\r\n", subtype, boundary)
		for _, part := range parts {
			fmt.Fprintf(out, "\r\n--%s\r\n", boundary)
			part(out)
		}
		fmt.Fprintf(out, "\r\n--%s--\r\n", boundary)
	}
}
