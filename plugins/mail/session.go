package mail

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/emersion/go-imap/v2"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/rest"
)

// session is one call's use of a connection.
type session struct {
	connection
	// take gets a connection, which is cut when cutWith ends unless keep is called first.
	take    func() (connection, error)
	cutWith context.Context
	keep    func() bool

	// listed holds the folders, once they have been asked for.
	listed []folder
	// opened is the folder that commands apply to.
	opened openFolder
}

func (s *session) connect() error {
	conn, err := s.take()
	if err != nil {
		return err
	}
	s.connection = conn
	s.keep = context.AfterFunc(s.cutWith, conn.close)
	return nil
}

// reconnect replaces a broken connection, and opens the same folder for reading.
func (s *session) reconnect() error {
	before := s.opened.idOf(0)
	s.opened = openFolder{}
	s.keep()
	s.close()
	if err := s.connect(); err != nil {
		return err
	}
	return s.openAt(before, forReading)
}

// access is how a folder is opened. One that is open for reading cannot be changed, even by mistake.
type access bool

const (
	forReading access = false
	forWriting access = true
)

type openFolder struct {
	name   string
	access access
	*imap.SelectData
}

// open never closes the folder before, since CLOSE would erase what other programs marked as deleted.
func (s *session) open(name string, wanted access) (openFolder, error) {
	if s.opened.name == name && s.opened.access == wanted {
		return s.opened, nil
	}
	s.opened = openFolder{}
	data, err := s.client.Select(name, &imap.SelectOptions{ReadOnly: wanted == forReading}).Wait()
	if err != nil {
		return openFolder{}, failed(fmt.Sprintf("open the folder %q", name), err)
	}
	if wanted == forWriting && data.ReadOnly {
		return openFolder{}, fmt.Errorf("this account may only read the folder %q", name)
	}
	s.opened = openFolder{name, wanted, data}
	return s.opened, nil
}

// openAt opens a message's folder, if the message's number still means what it did.
func (s *session) openAt(id messageID, wanted access) error {
	opened, err := s.open(id.folder, wanted)
	if err != nil {
		return err
	}
	if opened.UIDValidity != id.validity {
		return fmt.Errorf("the ID %q is out of date, as the server has renumbered the folder: search for the message again", id)
	}
	return nil
}

// messageID names a message. A server that renumbers a folder changes its
// validity, so an old ID never leads to another message.
type messageID struct {
	folder   string
	validity uint32
	uid      imap.UID
}

func (id messageID) String() string { return fmt.Sprintf("%s:%d:%d", id.folder, id.validity, id.uid) }

func (f openFolder) idOf(uid imap.UID) messageID { return messageID{f.name, f.UIDValidity, uid} }

var idPattern = kit.Regexp(`^(.+):(\d+):([1-9]\d*)$`)

func parseID(text string) (messageID, error) {
	invalid := fmt.Errorf("%q is not a message's ID: use one that search returned", kit.Clip(text, 200))
	found := idPattern().FindStringSubmatch(strings.TrimSpace(text))
	if found == nil {
		return messageID{}, invalid
	}
	validity, err := strconv.ParseUint(found[2], 10, 32)
	if err != nil {
		return messageID{}, invalid
	}
	uid, err := strconv.ParseUint(found[3], 10, 32)
	if err != nil {
		return messageID{}, invalid
	}
	return messageID{found[1], uint32(validity), imap.UID(uid)}, nil
}

// refusalError is the server's no, after which the connection still works.
type refusalError struct{ action, reason string }

func (e refusalError) Error() string {
	return fmt.Sprintf("the IMAP server refused to %s: %s", e.action, e.reason)
}

func isRefusal(err error) bool {
	_, refused := errors.AsType[refusalError](err)
	return refused
}

// failed words the error, if any, of a command that is safe to repeat.
func failed(action string, err error) error {
	if err == nil {
		return nil
	}
	if refusal, refused := errors.AsType[*imap.Error](err); refused {
		return refusalError{action, refusal.Text}
	}
	return fmt.Errorf("could not %s, as the connection to the IMAP server failed (%w); try again", action, err)
}

// failedChange words the error, if any, of a command that would make a second copy if it were repeated.
func failedChange(action string, err error) error {
	if _, refused := errors.AsType[*imap.Error](err); refused || err == nil {
		return failed(action, err)
	}
	return fmt.Errorf("the IMAP server was asked to %s, and the connection failed (%w). %s: search for it before you try again", action, err, rest.OutcomeUnknown)
}
