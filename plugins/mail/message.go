package mail

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/emersion/go-imap/v2"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
	"github.com/patchbay-mcp/patchbay/plugins/internal/email"
)

// stored is a message on the server. Its texts and files are fetched only when they are read.
type stored struct {
	id       messageID
	received time.Time
	size     int64
	flags    []imap.Flag
	email.Part
}

func (m stored) has(flag imap.Flag) bool { return hasFlag(m.flags, flag) }

func hasFlag(flags []imap.Flag, wanted imap.Flag) bool {
	return slices.ContainsFunc(flags, func(flag imap.Flag) bool { return strings.EqualFold(string(flag), string(wanted)) })
}

// identity is the same for the copies of one mail in several folders. A Message-ID alone is not, as senders repeat them.
func (m stored) identity() string {
	return strings.Join([]string{cmp.Or(m.Header.MessageID(), m.id.String()), m.Header.Get("From"), m.Header.Get("Date"), m.Header.Get("Subject")}, "\n")
}

// find fetches the message that a caller names.
func (s *session) find(text string) (stored, error) {
	id, err := parseID(text)
	if err != nil {
		return stored{}, err
	}
	if err := s.openAt(id, forReading); err != nil {
		return stored{}, err
	}
	found, err := s.describe(id.uid)
	if err != nil {
		return stored{}, err
	}
	if len(found) == 0 {
		return stored{}, goneError(id)
	}
	return found[0], nil
}

func goneError(id messageID) error {
	return fmt.Errorf("the message %q has been moved or deleted: search for it again", id)
}

// message is what a result shows of a message.
type message struct {
	ID   string `json:"id"`
	Date string `json:"date"`
	email.Heading
	Flags []string `json:"flags,omitempty"`
	// Files names the attachments, where they are not described in full.
	Files []string `json:"files,omitempty"`
	email.Content
}

func (m stored) heading() message {
	shown := message{ID: m.id.String(), Date: kit.Stamp(m.received.UTC()), Heading: m.Header.Heading()}
	if !m.has(imap.FlagSeen) {
		shown.Flags = append(shown.Flags, "unread")
	}
	for _, flag := range m.flags {
		name, isStandard := strings.CutPrefix(string(flag), `\`)
		if isStandard {
			name = strings.ToLower(name)
		}
		if !isStandard || name != "seen" && name != "recent" {
			shown.Flags = append(shown.Flags, name)
		}
	}
	return shown
}

// maxFilesNamed keeps a search's result short.
const maxFilesNamed = 10

func (m stored) summary() message {
	shown := m.heading()
	files := m.Attachments()
	for _, file := range files[:min(len(files), maxFilesNamed)] {
		shown.Files = append(shown.Files, kit.Clip(cmp.Or(file.Name, file.Type), 200))
	}
	if len(files) > maxFilesNamed {
		shown.Files = append(shown.Files, fmt.Sprintf("and %d more", len(files)-maxFilesNamed))
	}
	return shown
}

// read returns the message with its text, cut at limit characters.
func (m stored) read(limit int) (shown message, err error) {
	shown = m.heading()
	shown.Content, err = m.Read(limit)
	return shown, err
}
