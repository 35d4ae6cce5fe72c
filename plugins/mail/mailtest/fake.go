package mailtest

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net"
	"net/textproto"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapserver"
	"github.com/emersion/go-imap/v2/imapserver/imapmemserver"
	"github.com/stretchr/testify/require"
)

// Start runs stand-ins that need only Go: the IMAP library's own server, and a small one for SMTP.
func Start(t testing.TB, options Options) *Host {
	store := imapmemserver.New()
	submission := &fakeSMTP{onlyLogin: options.OnlyLogin, users: map[string]*imapmemserver.User{}}
	for _, address := range accounts {
		user := imapmemserver.NewUser(address, Password)
		require.NoError(t, user.Create("INBOX", nil))
		store.AddUser(user)
		submission.users[address] = user
	}
	caps := imap.CapSet{}
	for name := range strings.FieldsSeq(cmp.Or(options.Extensions, "IMAP4rev1 UIDPLUS MOVE NAMESPACE")) {
		caps[imap.Cap(name)] = struct{}{}
	}
	server := imapserver.New(&imapserver.Options{
		Caps: caps, InsecureAuth: true, Logger: log.New(io.Discard, "", 0),
		NewSession: func(*imapserver.Conn) (imapserver.Session, *imapserver.GreetingData, error) {
			return fakeSession{store.NewSession().(imapserver.SessionIMAP4rev2)}, nil, nil
		},
	})
	t.Cleanup(func() { server.Close() })
	imapListener, imapPort := listen(t)
	smtpListener, smtpPort := listen(t)
	go func() { _ = server.Serve(imapListener) }()
	go serve(smtpListener, submission.converse)
	return &Host{IMAPPort: imapPort, SMTPPort: smtpPort, Accepted: func() int { return int(submission.accepted.Load()) }, t: t}
}

// fakeSession announces the standard flags, as real servers do. The library's announces only those in use.
type fakeSession struct{ imapserver.SessionIMAP4rev2 }

func (s fakeSession) Select(folder string, options *imap.SelectOptions) (*imap.SelectData, error) {
	data, err := s.SessionIMAP4rev2.Select(folder, options)
	if err == nil {
		data.PermanentFlags = []imap.Flag{imap.FlagSeen, imap.FlagAnswered, imap.FlagFlagged, imap.FlagDeleted, imap.FlagDraft, imap.FlagWildcard}
	}
	return data, err
}

// fakeSMTP answers as Exim does under the configuration in exim.conf.
type fakeSMTP struct {
	onlyLogin bool
	users     map[string]*imapmemserver.User
	accepted  atomic.Int64
}

// conversation is one client's connection.
type conversation struct {
	*fakeSMTP
	text       *textproto.Conn
	signedIn   bool
	recipients []*imapmemserver.User
}

func (f *fakeSMTP) converse(conn net.Conn) {
	c := conversation{fakeSMTP: f, text: textproto.NewConn(conn)}
	for line := c.ask("220 ready"); line != "" && line != "QUIT"; {
		line = c.ask(c.answer(line))
	}
}

// ask returns the client's next line, which is empty if it has gone.
func (c *conversation) ask(prompt string) string {
	_ = c.text.PrintfLine("%s", prompt)
	line, _ := c.text.ReadLine()
	return line
}

func (c *conversation) answer(line string) string {
	verb, rest, _ := strings.Cut(line, " ")
	switch verb {
	case "EHLO":
		mechanisms := "PLAIN LOGIN"
		if c.onlyLogin {
			mechanisms = "LOGIN"
		}
		return fmt.Sprintf("250-hello\r\n250-SIZE %d\r\n250-8BITMIME\r\n250 AUTH %s", MaxSize, mechanisms)
	case "AUTH":
		return c.signIn(rest)
	case "MAIL":
		return "250 OK"
	case "RCPT":
		user := c.users[strings.Trim(strings.TrimPrefix(rest, "TO:"), "<>")]
		if user == nil || !c.signedIn {
			return "550 Unrouteable address"
		}
		c.recipients = append(c.recipients, user)
		return "250 Accepted"
	case "DATA":
		return c.receive()
	default:
		return "500 unrecognized command"
	}
}

func (c *conversation) signIn(arguments string) string {
	decode := func(encoded string) string {
		answer, _ := base64.StdEncoding.DecodeString(encoded)
		return string(answer)
	}
	var given string
	if first, isPlain := strings.CutPrefix(arguments, "PLAIN "); isPlain && !c.onlyLogin {
		given = decode(first)
	} else if arguments == "LOGIN" {
		given = "\x00" + decode(c.ask("334 VXNlcm5hbWU6")) + "\x00" + decode(c.ask("334 UGFzc3dvcmQ6"))
	}
	c.signedIn = given == "\x00"+Me+"\x00"+Password
	if !c.signedIn {
		return "535 Incorrect authentication data"
	}
	return "235 Authentication succeeded"
}

func (c *conversation) receive() string {
	_ = c.text.PrintfLine("354 Enter message")
	raw, err := c.text.ReadDotBytes()
	if err != nil || bytes.Contains(raw, []byte("\nSubject: Spam\n")) {
		return "550 That looks like spam"
	}
	raw = bytes.ReplaceAll(raw, []byte("\n"), []byte("\r\n"))
	for _, user := range c.recipients {
		if _, err := user.Append("INBOX", bytes.NewReader(raw), &imap.AppendOptions{}); err != nil {
			return "451 " + err.Error()
		}
	}
	c.accepted.Add(1)
	return "250 OK"
}
