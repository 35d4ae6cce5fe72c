package mail

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/emersion/go-imap/v2"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins/internal/email"
	"github.com/patchbay-mcp/patchbay/plugins/internal/reply"
)

// tidyTime bounds each step after a mail is sent, so that a slow IMAP server cannot hold up the news of it.
const tidyTime = 30 * time.Second

type receipt struct {
	Sent bool `json:"sent"`
	// ID is that of the draft, or of the copy in the Sent folder.
	ID string `json:"id,omitzero"`
	email.Receipt
	Notes []string `json:"notes,omitempty"`
}

func (c *connector) send(ctx context.Context, in outgoing) (sdk.Result, error) {
	l, err := c.compose(ctx, in)
	if err != nil {
		return sdk.Result{}, err
	}
	if len(l.All()) == 0 {
		return sdk.Result{}, email.ErrNoRecipient
	}
	raw := l.Encode()
	if err := c.submit(ctx, l.All(), email.WithoutBcc(raw)); err != nil {
		return sdk.Result{}, err
	}
	sent := &receipt{Sent: true, Receipt: l.Receipt(l.Subject)}
	c.fileCopy(ctx, sent, raw)
	if l.mark != "" {
		c.tidy(ctx, sent, "the original was not marked", func(s *session) error { return s.mark(l.original, imap.StoreFlagsAdd, l.mark) })
	}
	return sdk.JSON(sent)
}

// tidy runs a step that follows a send. Its failure is only a note, since a failed call would be repeated.
func (c *connector) tidy(ctx context.Context, sent *receipt, failure string, step func(*session) error) {
	ctx, cancel := reply.InTime(ctx, tidyTime)
	defer cancel()
	if err := c.use(ctx, step); err != nil {
		// The error's own advice, to try again, must not reach the caller.
		sdk.Logf(ctx, sdk.Warning, "a mail was sent, but %s: %v", failure, err)
		if isRefusal(err) {
			failure += ", as " + err.Error()
		}
		sent.Notes = append(sent.Notes, fmt.Sprintf("The mail was sent. Do not send it again. But %s.", strings.TrimSuffix(failure, ".")))
	}
}

// fileCopy keeps a sent mail, with its Bcc field, unless the provider has filed it already.
func (c *connector) fileCopy(ctx context.Context, sent *receipt, raw []byte) {
	if !c.SaveSent {
		return
	}
	c.tidy(ctx, sent, "its copy may be missing from the Sent folder", func(s *session) error {
		folder, err := s.destination(string(roleSent), true)
		if err != nil {
			return err
		}
		sent.ID, err = s.recentCopy(folder, raw)
		if err != nil || sent.ID != "" {
			return err
		}
		sent.ID, err = s.add(folder, raw, imap.FlagSeen)
		return err
	})
}

// add stores a mail in a folder, and returns its ID.
func (s *session) add(folder string, raw []byte, flags ...imap.Flag) (id string, err error) {
	command := s.client.Append(folder, int64(len(raw)), &imap.AppendOptions{Flags: flags})
	// A failure to write also ends the command, whose own error says more.
	_, _ = command.Write(raw)
	_ = command.Close()
	placed, err := command.Wait()
	if err != nil {
		return "", failedChange(fmt.Sprintf("store the mail in %q", folder), err)
	}
	if placed.UID != 0 {
		return messageID{folder, placed.UIDValidity, placed.UID}.String(), nil
	}
	// The mail is stored even if its ID cannot be found. Opening the folder anew makes the server show it.
	s.opened = openFolder{}
	id, _ = s.recentCopy(folder, raw)
	return id, nil
}

// recentCopy returns the ID of a mail if it is among a folder's latest, and otherwise nothing.
func (s *session) recentCopy(folder string, raw []byte) (id string, err error) {
	const latest = 50
	messageID := email.ParseHeader(raw).MessageID()
	opened, err := s.open(folder, forReading)
	if err != nil || opened.NumMessages == 0 || messageID == "" {
		return "", err
	}
	criteria := inField("Message-ID", messageID)
	criteria.SeqNum = []imap.SeqSet{{{Start: max(opened.NumMessages, latest) - latest + 1, Stop: opened.NumMessages}}}
	uids, err := s.matching(criteria)
	if isRefusal(err) {
		// Not every server searches by this field.
		return "", nil
	}
	if err != nil || len(uids) == 0 {
		return "", err
	}
	return opened.idOf(uids[0]).String(), nil
}
