package mail

import (
	"cmp"
	"slices"
	"strings"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"

	"github.com/patchbay-mcp/patchbay/plugins/internal/email"
)

// describe fetches messages of the open folder, the latest first. It leaves out those that are gone or marked as deleted.
//
// The library drops the connection over a structure that it cannot parse, such as
// Dovecot's for a message/global. One odd mail must not spoil every search, so
// that mail is parsed here instead, on a new connection.
func (s *session) describe(uids ...imap.UID) (messages []stored, err error) {
	for left := slices.Sorted(slices.Values(uids)); len(left) > 0; left = left[1:] {
		fetched, err := s.fetchHeadings(left, &imap.FetchItemBodyStructure{Extended: true})
		isUnparsed := err != nil && strings.Contains(err.Error(), "in body-type-")
		if err != nil && !isUnparsed {
			return nil, failed("read the messages", err)
		}
		for _, found := range fetched {
			if found.BodyStructure != nil && len(found.BodySection) > 0 {
				messages = append(messages, s.stored(found))
				left = slices.DeleteFunc(left, func(uid imap.UID) bool { return uid == found.UID })
			}
		}
		if !isUnparsed || len(left) == 0 {
			break
		}
		odd, err := s.describeOdd(left[0])
		if err != nil {
			return nil, err
		}
		messages = append(messages, odd...)
	}
	slices.SortFunc(messages, func(a, b stored) int { return cmp.Compare(b.id.uid, a.id.uid) })
	return slices.DeleteFunc(messages, func(m stored) bool { return m.has(imap.FlagDeleted) }), nil
}

// fetchHeadings returns what arrived before an error too.
func (s *session) fetchHeadings(uids []imap.UID, structure *imap.FetchItemBodyStructure) ([]*imapclient.FetchMessageBuffer, error) {
	fields := &imap.FetchItemBodySection{Peek: true, Specifier: imap.PartSpecifierHeader, HeaderFields: []string{
		"From", "Reply-To", "To", "Cc", "Bcc", "Subject", "Date", "Message-ID", "References", "In-Reply-To",
	}}
	return s.client.Fetch(imap.UIDSetNum(uids...), &imap.FetchOptions{
		Flags: true, InternalDate: true, RFC822Size: true, BodyStructure: structure, BodySection: []*imap.FetchItemBodySection{fields},
	}).Collect()
}

func (s *session) stored(found *imapclient.FetchMessageBuffer) stored {
	m := stored{id: s.opened.idOf(found.UID), received: found.InternalDate, size: found.RFC822Size, flags: found.Flags}
	if found.BodyStructure != nil {
		m.Part = s.mailPart(m.id, nil, found.BodyStructure)
	}
	m.Header = email.ParseHeader(found.BodySection[0].Bytes)
	return m
}

// maxOdd is the largest odd mail that is parsed here. A page of a search may hold a hundred.
const maxOdd = 1 << 20

// describeOdd returns the message, unless it is gone. One that is too large to parse is shown as a single file.
func (s *session) describeOdd(uid imap.UID) ([]stored, error) {
	if err := s.reconnect(); err != nil {
		return nil, err
	}
	fetched, err := s.fetchHeadings([]imap.UID{uid}, nil)
	if err != nil || len(fetched) == 0 || len(fetched[0].BodySection) == 0 {
		return nil, failed("read the message", err)
	}
	m := s.stored(fetched[0])
	m.Part = s.asFile(m)
	if m.size > maxOdd {
		return []stored{m}, nil
	}
	raw, err := s.whole(m)
	if err != nil {
		return nil, err
	}
	if parsed, err := email.Parse(raw); err == nil {
		m.Part = parsed
	}
	return []stored{m}, nil
}
