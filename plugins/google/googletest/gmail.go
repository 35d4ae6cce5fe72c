package googletest

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"io"
	"mime"
	"mime/multipart"
	"mime/quotedprintable"
	"net/http"
	"net/mail"
	"net/textproto"
	"slices"
	"strconv"
	"strings"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
	"github.com/patchbay-mcp/patchbay/plugins/internal/document/documenttest"
)

// Invoice is a message from Ada in the thread InvoiceThread, with InvoicePDF attached as invoice.pdf.
const (
	Invoice       = "m-invoice"
	InvoiceThread = "t-invoice"
)

// InvoicePDF has two pages.
var InvoicePDF = documenttest.PDF("Invoice 17", "Total 40 EUR")

// Message is a mail in the mailbox.
type Message struct {
	ID, Thread string
	Labels     []string
	Raw        string
}

// Header returns the mail's headers.
func (m *Message) Header() mail.Header { return m.parse().Header }

func (m *Message) parse() *mail.Message {
	parsed, err := mail.ReadMessage(strings.NewReader(m.Raw))
	if err != nil {
		panic(err)
	}
	return parsed
}

// Subject returns the decoded subject.
func (m *Message) Subject() string {
	subject, _ := new(mime.WordDecoder).DecodeHeader(m.Header().Get("Subject"))
	return subject
}

// resource is the message as Gmail describes it, and the attachments that this leaves out.
func (m *Message) resource() (Object, map[string]string) {
	parsed := m.parse()
	files := map[string]string{}
	return Object{
		"id": m.ID, "threadId": m.Thread, "labelIds": m.Labels, "snippet": "It&#39;s here", "internalDate": "1767225600000",
		"payload": part("", textproto.MIMEHeader(parsed.Header), parsed.Body, files),
	}, files
}

func part(id string, header textproto.MIMEHeader, body io.Reader, files map[string]string) Object {
	mimeType, parameters, _ := mime.ParseMediaType(cmp.Or(header.Get("Content-Type"), "text/plain"))
	_, disposition, _ := mime.ParseMediaType(header.Get("Content-Disposition"))
	var headers, parts []Object
	for name := range header {
		headers = append(headers, Object{"name": name, "value": header.Get(name)})
	}
	if boundary := parameters["boundary"]; boundary != "" {
		for children := multipart.NewReader(body, boundary); ; {
			child, err := children.NextRawPart()
			if err != nil {
				return Object{"partId": id, "mimeType": mimeType, "headers": headers, "body": Object{"size": 0}, "parts": parts}
			}
			parts = append(parts, part(strings.TrimPrefix(id+"."+strconv.Itoa(len(parts)), "."), child.Header, child, files))
		}
	}
	switch header.Get("Content-Transfer-Encoding") {
	case "base64":
		body = base64.NewDecoder(base64.StdEncoding, body)
	case "quoted-printable":
		body = quotedprintable.NewReader(body)
	}
	data, _ := io.ReadAll(body)
	content := Object{"size": len(data), "data": base64.URLEncoding.EncodeToString(data)}
	if disposition["filename"] != "" || len(data) > 50_000 {
		files["file"+id] = base64.RawURLEncoding.EncodeToString(data)
		content = Object{"size": len(data), "attachmentId": "file" + id}
	}
	return Object{"partId": id, "mimeType": mimeType, "filename": disposition["filename"], "headers": headers, "body": content}
}

func (f *Fake) serveGmail() {
	f.Messages = []*Message{{Invoice, InvoiceThread, []string{"INBOX", "UNREAD", "Label_1"}, `From: Ada Lovelace <ada@example.com>
To: me@example.com, Grace <grace@example.com>
Cc: sam@example.com
Subject: Invoice for March
Message-Id: <second@example.com>
References: <first@example.com>
Content-Type: multipart/mixed; boundary=outer

--outer
Content-Type: multipart/alternative; boundary=inner

--inner
Content-Type: text/html

<p>The HTML version</p>
--inner
Content-Type: text/plain

Here it is.
--inner--
--outer
Content-Type: application/pdf
Content-Disposition: attachment; filename=invoice.pdf
Content-Transfer-Encoding: base64

` + base64.StdEncoding.EncodeToString([]byte(InvoicePDF)) + "\n--outer--\n"}}
	const me = "/gmail/v1/users/me"
	f.handle("GET "+me+"/profile", func(request) any { return Object{"emailAddress": Me} })
	f.labels = []Object{{"id": "Label_1", "name": "Bills", "type": "user"}}
	f.handle("GET "+me+"/labels", func(request) any {
		labels := slices.Clone(f.labels)
		for _, name := range []string{"INBOX", "UNREAD", "STARRED", "TRASH"} {
			labels = append(labels, Object{"id": name, "name": name, "type": "system"})
		}
		return Object{"labels": labels}
	})
	f.handle("POST "+me+"/labels", f.createLabel)
	f.handle("GET "+me+"/messages", func(r request) any {
		return page(r, "maxResults", "messages", kit.Each(f.search(r.query("q")), (*Message).reference))
	})
	f.handle("GET "+me+"/drafts", func(r request) any {
		var drafts []Object
		for _, m := range f.search(r.query("q")) {
			if slices.Contains(m.Labels, "DRAFT") {
				drafts = append(drafts, m.draft())
			}
		}
		return page(r, "maxResults", "drafts", drafts)
	})
	// on serves the messages that an ID names: one, or those of a thread.
	on := func(pattern string, answer func(request, []*Message) any) {
		f.handle(pattern, func(r request) any {
			if found := f.messages(r.PathValue("id")); len(found) > 0 {
				return answer(r, found)
			}
			return notFound()
		})
	}
	on("GET "+me+"/messages/{id}", func(_ request, found []*Message) any {
		resource, _ := found[0].resource()
		return resource
	})
	on("GET "+me+"/messages/{id}/attachments/{file}", func(r request, found []*Message) any {
		_, files := found[0].resource()
		return Object{"data": files[r.PathValue("file")]}
	})
	on("GET "+me+"/threads/{id}", func(_ request, found []*Message) any {
		resources := make([]Object, len(found))
		for i, m := range found {
			resources[i], _ = m.resource()
		}
		return Object{"messages": resources}
	})
	on("POST "+me+"/{kind}/{id}/trash", func(_ request, found []*Message) any { return labelChange{AddLabelIDs: []string{"TRASH"}}.apply(found) })
	on("POST "+me+"/threads/{id}/modify", func(r request, found []*Message) any { return decode[labelChange](r).apply(found) })
	f.handle("POST "+me+"/messages/batchModify", func(r request) any {
		change := decode[labelChange](r)
		change.apply(f.messages(change.IDs...))
		return nil
	})
	f.handleUpload(me+"/messages/send", func(r request, content []byte) any { return f.store(decode[outgoing](r), content, "SENT").reference() })
	f.handleUpload(me+"/drafts", func(r request, content []byte) any {
		return f.store(decode[struct{ Message outgoing }](r).Message, content, "DRAFT").draft()
	})
}

func (m *Message) reference() Object { return Object{"id": m.ID, "threadId": m.Thread} }

func (m *Message) draft() Object { return Object{"id": "draft-" + m.ID, "message": m.reference()} }

// search returns the messages that hold a text, newest first.
func (f *Fake) search(text string) (found []*Message) {
	for _, m := range slices.Backward(f.Messages) {
		if strings.Contains(strings.ToLower(m.Raw), strings.ToLower(text)) {
			found = append(found, m)
		}
	}
	return found
}

func (f *Fake) createLabel(r request) any {
	name := decode[struct{ Name string }](r).Name
	if slices.ContainsFunc(f.labels, func(l Object) bool { return strings.EqualFold(l["name"].(string), name) }) {
		return Error(http.StatusConflict, "aborted", "Label name exists or conflicts")
	}
	label := Object{"id": "Label_" + strconv.Itoa(len(f.labels)+1), "name": name, "type": "user"}
	f.labels = append(f.labels, label)
	return label
}

func (f *Fake) messages(ids ...string) []*Message {
	return slices.DeleteFunc(slices.Clone(f.Messages), func(m *Message) bool { return !slices.Contains(ids, m.ID) && !slices.Contains(ids, m.Thread) })
}

type labelChange struct{ IDs, AddLabelIDs, RemoveLabelIDs []string }

func (c labelChange) apply(messages []*Message) Object {
	for _, m := range messages {
		m.Labels = slices.DeleteFunc(append(m.Labels, c.AddLabelIDs...), func(id string) bool { return slices.Contains(c.RemoveLabelIDs, id) })
	}
	return Object{"id": "changed"}
}

type outgoing struct{ ThreadID, Raw string }

// store files a mail under its thread only if the references and subject fit too, as Gmail does.
func (f *Fake) store(in outgoing, uploaded []byte, label string) *Message {
	inline, _ := base64.URLEncoding.DecodeString(in.Raw)
	m := &Message{f.newID("m"), f.newID("t"), []string{label}, string(bytes.Join([][]byte{inline, uploaded}, nil))}
	for _, parent := range f.messages(in.ThreadID) {
		if id := parent.Header().Get("Message-Id"); m.Header().Get("In-Reply-To") == id && strings.HasSuffix(m.Header().Get("References"), id) &&
			strings.TrimPrefix(m.Subject(), "Re: ") == strings.TrimPrefix(parent.Subject(), "Re: ") {
			m.Thread = parent.Thread
		}
	}
	f.Messages = append(f.Messages, m)
	return m
}
