package eml

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
	"github.com/patchbay-mcp/patchbay/plugins/internal/document/format"
	"github.com/patchbay-mcp/patchbay/plugins/internal/email"
	"github.com/patchbay-mcp/patchbay/plugins/internal/text"
)

// writeAttachment says why an attachment cannot be read, and lets the rest of the mail be.
func (m *message) writeAttachment(attached email.Attachment, out io.Writer) error {
	watched := &watchedWriter{out: out}
	err := m.convert(attached, watched)
	if watched.failure != nil {
		return watched.failure
	}
	if m.budget.Err() != nil || err == nil {
		return m.budget.Err()
	}
	_, err = fmt.Fprintf(out, "\n[This attachment %v.]\n", err)
	return err
}

func (m *message) convert(attached email.Attachment, out io.Writer) (err error) {
	defer func() {
		if problem := recover(); problem != nil {
			err = format.Damaged("%v", problem)
		}
	}()
	if attached.IsShown {
		_, err := io.WriteString(out, "[This is an enclosed mail, which part 1 quotes.]")
		return err
	}
	part, err := m.Attachment(attached.Part)
	if err != nil {
		return err
	}
	download, err := part.Readable()
	if err != nil {
		return format.Damaged("%w", err)
	}
	content, err := m.budget.ReadAll(download.Body)
	if err != nil {
		return format.Damaged("%w", err)
	}
	defer m.budget.Release(len(content))
	file := format.File{
		Name: attached.Name, MediaType: attached.Type, Budget: m.budget, Whole: true,
		Head: content[:min(len(content), format.HeadSize)], Data: io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content))),
	}
	// A mail that is attached as a file is shown as its source, so mails within mails have an end.
	if i := slices.IndexFunc(m.others, func(other format.Format) bool { return other.Detect(file) }); i >= 0 && !detect(file) {
		return m.writeDocument(m.others[i], file, out)
	}
	if !strings.HasPrefix(http.DetectContentType(content), "text/") {
		return fmt.Errorf("is %s of %s, which is neither text nor a document", humanize.Bytes(uint64(len(content))), attached.Type)
	}
	_, err = io.WriteString(out, kit.OmitEmbedded(text.WithLF(strings.ToValidUTF8(string(content), "\ufffd"))))
	return err
}

func (m *message) writeDocument(kind format.Format, file format.File, out io.Writer) error {
	document, err := kind.Open(file)
	if err != nil {
		return err
	}
	defer m.keepNotes(file.Name, document)
	for part := range document.Parts {
		if _, err := io.WriteString(out, label(document, part)); err != nil {
			return err
		}
		if err := document.Write(part, out); err != nil {
			return err
		}
	}
	return nil
}

func (m *message) keepNotes(name string, document format.Document) {
	if document.Notes == nil {
		return
	}
	for _, note := range document.Notes() {
		m.notes = append(m.notes, fmt.Sprintf("In %q: %s", name, note))
	}
}

// label is the line above one of an attachment's own parts.
func label(document format.Document, part int) string {
	switch {
	case part < len(document.Names) && document.Names[part] != "":
		return fmt.Sprintf("\n[Its %s %d: %q]\n\n", document.Unit, part+1, document.Names[part])
	case document.Parts > 1:
		return fmt.Sprintf("\n[Its %s %d]\n\n", document.Unit, part+1)
	default:
		return ""
	}
}

// watchedWriter tells a full result from an attachment's own failure.
type watchedWriter struct {
	out     io.Writer
	failure error
}

func (w *watchedWriter) Write(p []byte) (int, error) {
	n, err := w.out.Write(p)
	if w.failure == nil {
		w.failure = err
	}
	return n, err
}
