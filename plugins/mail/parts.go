package mail

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
	"github.com/patchbay-mcp/patchbay/plugins/internal/email"
)

// mailPart converts the structure of a message, or of a mail that is enclosed at path.
func (s *session) mailPart(id messageID, path []int, structure imap.BodyStructure) email.Part {
	if _, isSingle := structure.(*imap.BodyStructureSinglePart); isSingle {
		// IMAP numbers a mail's only part as its first.
		path = slices.Concat(path, []int{1})
	}
	return s.part(id, path, structure)
}

func (s *session) part(id messageID, path []int, structure imap.BodyStructure) email.Part {
	part := email.Part{ID: strings.Join(kit.Each(path, strconv.Itoa), "."), Type: structure.MediaType()}
	switch structure := structure.(type) {
	case *imap.BodyStructureMultiPart:
		for i, child := range structure.Children {
			part.Parts = append(part.Parts, s.part(id, slices.Concat(path, []int{i + 1}), child))
		}
	case *imap.BodyStructureSinglePart:
		var disposition email.Parameters
		if found := structure.Disposition(); found != nil {
			disposition = found.Params
		}
		part.Name = email.FileName(disposition, structure.Params)
		part.Charset = structure.Params["charset"]
		part.Encoding = structure.Encoding
		part.Size = email.DecodedSize(int(structure.Size), structure.Encoding)
		part.Fetch = s.fetcher(id, path)
		// A server cannot see into a mail that is encoded, whatever structure it reports.
		if enclosed := structure.MessageRFC822; enclosed != nil && !strings.EqualFold(structure.Encoding, "base64") {
			mail := s.mailPart(id, path, enclosed.BodyStructure)
			mail.Header = headerOf(enclosed.Envelope)
			part.Parts = []email.Part{mail}
		}
	}
	return part
}

// headerOf returns the fields that a result shows of an enclosed mail.
func headerOf(envelope *imap.Envelope) email.Header {
	header := email.Header{}
	header.Add("Subject", envelope.Subject)
	senders := kit.Each(envelope.From, func(a imap.Address) string { return strings.TrimSpace(a.Name + " <" + a.Addr() + ">") })
	header.Add("From", strings.Join(senders, ", "))
	if !envelope.Date.IsZero() {
		header.Add("Date", envelope.Date.Format(time.RFC1123Z))
	}
	return header
}

func (s *session) fetcher(id messageID, path []int) func() (io.ReadCloser, error) {
	return func() (io.ReadCloser, error) { return s.fetch(id, path) }
}

// fetch streams a part of a message, or with no path all of it. Close it before the next command.
func (s *session) fetch(id messageID, path []int) (io.ReadCloser, error) {
	if err := s.openAt(id, forReading); err != nil {
		return nil, err
	}
	section := &imap.FetchItemBodySection{Part: path, Peek: true}
	command := s.client.Fetch(imap.UIDSetNum(id.uid), &imap.FetchOptions{BodySection: []*imap.FetchItemBodySection{section}})
	if found := command.Next(); found != nil {
		for item := found.Next(); item != nil; item = found.Next() {
			if body, isBody := item.(imapclient.FetchItemDataBodySection); isBody && body.Literal != nil {
				return &download{content: body.Literal, left: body.Literal.Size(), command: command}, nil
			}
		}
	}
	if err := command.Close(); err != nil {
		return nil, failed("read the message", err)
	}
	return nil, goneError(id)
}

// download is content on its way from the server.
type download struct {
	content io.Reader
	left    int64
	command io.Closer
	broken  bool
}

// Close skips what is left. On a broken connection the library would do that while it reads the same buffer itself.
func (d *download) Close() error {
	if d.broken {
		return nil
	}
	return d.command.Close()
}

// Read fails if the content is cut short, which the library would take for its end.
func (d *download) Read(p []byte) (int, error) {
	n, err := d.content.Read(p)
	d.left -= int64(n)
	if err == io.EOF && d.left == 0 {
		return n, io.EOF
	}
	if err == io.EOF {
		err = io.ErrUnexpectedEOF
	}
	d.broken = err != nil
	return n, failed("read the message", err)
}

// maxWhole is the largest message that is forwarded or sent from the drafts, in its encoded size.
const maxWhole = 36 << 20

// whole returns a message as it is stored.
func (s *session) whole(m stored) ([]byte, error) {
	if m.size > maxWhole {
		return nil, fmt.Errorf("the message %q cannot be sent: %w", m.id, email.ErrTooLarge)
	}
	content, err := s.fetch(m.id, nil)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(content)
}
