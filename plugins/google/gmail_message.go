package google

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"html"
	"io"
	"strings"
	"time"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/rest"
	"github.com/patchbay-mcp/patchbay/plugins/internal/email"
)

type apiMessage struct {
	ID       string   `json:"id"`
	Thread   string   `json:"threadId"`
	Labels   []string `json:"labelIds"`
	Snippet  string   `json:"snippet"`
	Received int64    `json:"internalDate,string"`
	Payload  apiPart  `json:"payload"`
}

type apiPart struct {
	ID       string `json:"partId"`
	MIMEType string `json:"mimeType"`
	Filename string `json:"filename"`
	Headers  []struct {
		Name  string `json:"name"`
		Value string `json:"value"`
	} `json:"headers"`
	Body  apiBody   `json:"body"`
	Parts []apiPart `json:"parts"`
}

type apiBody struct {
	AttachmentID string    `json:"attachmentId"`
	Size         int       `json:"size"`
	Data         base64URL `json:"data"`
}

// base64URL is read with or without padding.
type base64URL []byte

func (b *base64URL) UnmarshalText(encoded []byte) (err error) {
	*b, err = base64.RawURLEncoding.AppendDecode(nil, bytes.TrimRight(encoded, "="))
	return err
}

type message struct {
	Draft  string `json:"draft_id,omitzero"`
	ID     string `json:"id"`
	Thread string `json:"thread_id"`
	Date   string `json:"date,omitzero"`
	email.Heading
	Labels  []string `json:"labels,omitempty"`
	Snippet string   `json:"snippet,omitzero"`
	email.Content
}

func (m apiMessage) summary() message {
	summary := message{ID: m.ID, Thread: m.Thread, Heading: m.Payload.header().Heading(), Labels: m.Labels, Snippet: html.UnescapeString(m.Snippet)}
	if m.Received != 0 {
		summary.Date = kit.Stamp(time.UnixMilli(m.Received).UTC())
	}
	return summary
}

func (p apiPart) header() email.Header {
	header := email.Header{}
	for _, field := range p.Headers {
		header.Add(field.Name, field.Value)
	}
	return header
}

// mailPart converts a part of a message. Gmail has undone its transfer encoding.
func (c *connector) mailPart(ctx context.Context, messageID string, p apiPart) email.Part {
	header := p.header()
	_, parameters := header.Field("Content-Type")
	part := email.Part{
		// Gmail gives an empty ID to a message's only part. Its attachment IDs are long, and differ with each read.
		ID:   cmp.Or(p.ID, "0"),
		Type: strings.ToLower(p.MIMEType), Charset: parameters["charset"], Name: p.Filename, Size: p.Body.Size, Header: header,
		Parts: kit.Each(p.Parts, func(child apiPart) email.Part { return c.mailPart(ctx, messageID, child) }),
	}
	switch {
	case p.Body.AttachmentID != "":
		// Gmail leaves files out of the message, and long texts too.
		part.Fetch = func() (io.ReadCloser, error) {
			body, err := rest.Get[apiBody](ctx, c.gmail, rest.Path(mailbox+"/messages/%s/attachments/%s", messageID, p.Body.AttachmentID), nil)
			return io.NopCloser(bytes.NewReader(body.Data)), err
		}
	case len(p.Body.Data) > 0:
		part.Fetch = email.Fetched(p.Body.Data)
	}
	return part
}
