// Package mailtest gives tests an IMAP and an SMTP server on loopback, which deliver
// only to each other: stand-ins in the test's process, or Dovecot and Exim.
package mailtest

import (
	"fmt"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/emersion/go-imap/v2/imapclient"
	"github.com/stretchr/testify/require"
)

// The accounts, which share a password. Mail to any other address is refused.
const (
	Me       = "me@example.com"
	Ada      = "ada@example.com"
	Grace    = "grace@example.com"
	Sam      = "sam@example.com"
	Password = "password-of-the-test"
)

// MaxSize is the largest mail that the SMTP server takes.
const MaxSize = 8 << 20

var accounts = []string{Me, Ada, Grace, Sam}

// Options vary the servers.
type Options struct {
	// Extensions, if not empty, is all that the IMAP server announces, such as "IMAP4rev1 UIDPLUS".
	Extensions string
	// OnlyLogin has the SMTP server offer AUTH LOGIN without PLAIN.
	OnlyLogin bool
}

// Host is a pair of servers.
type Host struct {
	IMAPPort, SMTPPort int
	// Accepted counts the mails that the SMTP server has taken.
	Accepted func() int

	t testing.TB
}

// Settings are the connector's, for the account [Me].
func (h *Host) Settings() map[string]string {
	return map[string]string{
		"imap_host": "127.0.0.1", "imap_port": strconv.Itoa(h.IMAPPort), "user": Me, "password": Password,
		"smtp_host": "127.0.0.1", "smtp_port": strconv.Itoa(h.SMTPPort),
	}
}

// Account is what another mail program sees of an account.
type Account struct {
	*imapclient.Client
	t testing.TB
}

// Account signs in.
func (h *Host) Account(address string) *Account {
	client, err := imapclient.DialInsecure(loopback(h.IMAPPort), nil)
	require.NoError(h.t, err)
	h.t.Cleanup(func() { client.Close() })
	require.NoError(h.t, client.Login(address, Password).Wait())
	return &Account{client, h.t}
}

// Put stores a mail as if it had just arrived, and creates the folder if needed. It turns LF into CRLF.
func (a *Account) Put(folder, raw string, flags ...imap.Flag) {
	a.PutAt(time.Now(), folder, raw, flags...)
}

// PutAt is Put for a mail that arrived at another time.
func (a *Account) PutAt(received time.Time, folder, raw string, flags ...imap.Flag) {
	if folder != "INBOX" {
		_ = a.Create(folder, nil).Wait() // It may exist.
	}
	raw = strings.ReplaceAll(strings.ReplaceAll(raw, "\r\n", "\n"), "\n", "\r\n")
	command := a.Append(folder, int64(len(raw)), &imap.AppendOptions{Time: received, Flags: flags})
	_, err := command.Write([]byte(raw))
	require.NoError(a.t, err)
	require.NoError(a.t, command.Close())
	_, err = command.Wait()
	require.NoError(a.t, err)
}

// Mail is a stored mail.
type Mail struct {
	Raw string
	// Flags are in lower case, without \recent.
	Flags []string
}

// Mails returns all that a folder holds, oldest first.
func (a *Account) Mails(folder string) (mails []Mail) {
	opened, err := a.Select(folder, &imap.SelectOptions{ReadOnly: true}).Wait()
	require.NoError(a.t, err)
	if opened.NumMessages == 0 {
		return nil
	}
	options := &imap.FetchOptions{Flags: true, BodySection: []*imap.FetchItemBodySection{{Peek: true}}}
	fetched, err := a.Fetch(imap.SeqSet{{Start: 1, Stop: opened.NumMessages}}, options).Collect()
	require.NoError(a.t, err)
	for _, found := range fetched {
		mail := Mail{Raw: string(found.BodySection[0].Bytes)}
		for _, flag := range found.Flags {
			if name := strings.ToLower(string(flag)); name != `\recent` {
				mail.Flags = append(mail.Flags, name)
			}
		}
		mails = append(mails, mail)
	}
	return mails
}

// Await waits until the inbox holds count mails, and returns the last.
func (a *Account) Await(count int) Mail {
	var mails []Mail
	until(a.t, fmt.Sprint("mail number ", count), func() bool {
		mails = a.Mails("INBOX")
		return len(mails) >= count
	})
	require.Len(a.t, mails, count)
	return mails[count-1]
}

func until(t testing.TB, what string, isDone func() bool) {
	for deadline := time.Now().Add(30 * time.Second); !isDone(); time.Sleep(10 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "waited in vain for %s", what)
	}
}

func loopback(port int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }

func listen(t testing.TB) (listener net.Listener, port int) {
	listener, err := net.Listen("tcp", loopback(0))
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener, listener.Addr().(*net.TCPAddr).Port
}

// serve handles each connection until the listener is closed.
func serve(listener net.Listener, handle func(net.Conn)) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer conn.Close()
			handle(conn)
		}()
	}
}
