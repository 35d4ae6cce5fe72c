//go:build services && unix

package mail_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/sdktest"
	"github.com/patchbay-mcp/patchbay/plugins/mail"
	"github.com/patchbay-mcp/patchbay/plugins/mail/mailtest"
)

func startHost(t *testing.T, options mailtest.Options) *mailtest.Host {
	return &mailtest.StartReal(t, options).Host
}

func TestTLS(t *testing.T) {
	t.Parallel()
	host := mailtest.StartSecure(t)
	r := connect(t, &host.Host, nil)
	assert.Regexp(t, "IMAP server .* is not trusted.*patchbay ca add", r.Check())
	assert.Regexp(t, "SMTP server .* is not trusted", r.Fails("send", hello(mailtest.Ada)))
	r.Trust(host.Certificate)
	assert.Empty(t, r.call("send", hello(mailtest.Ada)).Notes)
	assert.NotRegexp(t, "LOGIN|AUTH|Hello", r.imap.Sent()+r.smtp.Sent())

	implicit := host.Settings()
	implicit["imap_port"] = strconv.Itoa(host.ImplicitIMAPPort)
	implicit["smtp_port"] = strconv.Itoa(host.ImplicitSMTPPort)
	implicit["imap_tls"] = "implicit"
	implicit["smtp_tls"] = "implicit"
	server := sdktest.Start(t, mail.Plugin(), implicit)
	assert.ErrorContains(t, server.Check(), "is not trusted")
	server.Trust(host.Certificate)
	assert.NotContains(t, server.OK("send", hello(mailtest.Ada)).Text, "notes")
	host.Account(mailtest.Ada).Await(2)

	otherName := connect(t, &host.Host, settings{"imap_host": "localhost"})
	otherName.Trust(host.Certificate)
	assert.ErrorContains(t, otherName.Check(), "is not trusted")
}

func TestTheServersWordOnARoleComesBeforeNames(t *testing.T) {
	r := start(t, mailtest.Options{})
	r.me.Put("Sent", note("Old"))
	require.NoError(t, r.me.Create("Postausgang für alle", nil).Wait())
	assert.Contains(t, r.call("send", hello(mailtest.Ada)).ID, "Postausgang für alle:")
	assert.Equal(t, list{"Hello"}, r.search(args{"folder": "sent"}))
	assert.Equal(t, list{"Old"}, r.search(args{"folder": "Sent"}))
}

func TestSearchingInEncodedMail(t *testing.T) {
	r := start(t, mailtest.Options{})
	r.me.Put("INBOX", nested)
	assert.Equal(t, list{"Nested"}, r.search(args{"from": "иван", "query": "grüße"}))
}

func TestALargeFolderIsSearchedFromItsEnd(t *testing.T) {
	t.Parallel()
	host := mailtest.StartReal(t, mailtest.Options{})
	for i := range 3500 {
		name := filepath.Join(host.Dir, "mail", mailtest.Me, "cur", fmt.Sprintf("%d.test:2,", 1_700_000_000+i))
		require.NoError(t, os.WriteFile(name, []byte(note(fmt.Sprintf("%d ends in %03d.", i, i%1000))), 0o600))
	}
	host.HandOver()
	r := connect(t, &host.Host, nil)
	assert.Equal(t, list{"3499 ends in 499."}, r.search(args{"limit": 1}))
	assert.Contains(t, r.imap.Sent(), "SEARCH UID 2501:3500 ")
	assert.Equal(t, 1, strings.Count(r.imap.Sent(), "SEARCH"))
	// These lie on either side of the spans' borders.
	assert.Equal(t, list{"3499 ends in 499.", "2499 ends in 499.", "1499 ends in 499.", "499 ends in 499."}, r.search(args{"subject": "in 499."}))
	assert.Equal(t, list{"2500 ends in 500.", "1500 ends in 500.", "500 ends in 500."}, r.search(args{"subject": "in 500."}))
}

func TestMalformedMailDoesNotSpoilASearch(t *testing.T) {
	r := start(t, mailtest.Options{})
	const multipart = "Content-Type: multipart/mixed; boundary=b\n\n"
	mails := list{
		"\n", "no header at all", "Subject: Gr\xfc\xdfe\nFrom: <>\n\n\xff",
		multipart, multipart + "--b\n\nnever closed", "Content-Type: multipart/mixed\n\nno boundary",
		"Content-Type: message/rfc822\n\n", "Content-Type: ;;=\n\nx", "Content-Type: text/plain; \"\"=x; name=\"\xff\"\n\nx",
		"Content-Transfer-Encoding: base64\n\n!!S", "Content-Transfer-Encoding: quoted-printable\n\n\x01=",
		"Content-Type: message/global\n\nSubject: x\n\nx", "Content-Type: message/rfc822\nContent-Transfer-Encoding: base64\n\nU3ViamVjdDogeAoKeA==",
		strings.Repeat("Content-Type: message/rfc822\n\n", 150) + "deep",
		multipart + strings.Repeat("--b\n\nagain\n", 300),
	}
	for _, raw := range mails {
		r.me.Put("INBOX", raw)
	}
	found := r.call("search", nil).Messages
	require.Len(t, found, len(mails))
	for _, m := range found {
		r.OK("get_thread", args{"message_id": m.ID})
	}
	assert.Contains(t, r.call("get_message", args{"message_id": found[0].ID}).Note, "first 100 texts")
	assert.Equal(t, "x", r.call("get_message", args{"message_id": found[3].ID}).Forwarded[0].Body)
	assert.Equal(t, "Grüße", found[len(mails)-3].Subject)
}
