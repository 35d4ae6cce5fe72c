package mail_test

import (
	"encoding/base64"
	"fmt"
	"maps"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/sdktest"
	"github.com/patchbay-mcp/patchbay/plugins/internal/email"
	"github.com/patchbay-mcp/patchbay/plugins/mail"
	"github.com/patchbay-mcp/patchbay/plugins/mail/mailtest"
)

type (
	args     = sdktest.Args
	list     = []string
	settings = sdktest.Settings
)

// rig is the connector, signed in as mailtest.Me, with a relay before each server.
type rig struct {
	*sdktest.Server
	t          *testing.T
	host       *mailtest.Host
	me         *mailtest.Account
	imap, smtp *mailtest.Relay
}

func start(t *testing.T, options mailtest.Options) *rig {
	t.Parallel()
	return connect(t, startHost(t, options), nil)
}

func connect(t *testing.T, host *mailtest.Host, changes settings) *rig {
	r := &rig{t: t, host: host, me: host.Account(mailtest.Me), imap: mailtest.NewRelay(t, host.IMAPPort), smtp: mailtest.NewRelay(t, host.SMTPPort)}
	all := host.Settings()
	all["imap_port"] = r.imap.Port
	all["smtp_port"] = r.smtp.Port
	maps.Copy(all, changes)
	r.Server = sdktest.Start(t, mail.Plugin(), all)
	return r
}

// result has the fields of every tool's result.
type result struct {
	ID string `json:"id"`
	email.Content
	From     string   `json:"from"`
	Subject  string   `json:"subject"`
	Flags    list     `json:"flags"`
	Files    list     `json:"files"`
	Messages []result `json:"messages"`
	Next     string   `json:"next_cursor"`
	Notes    list     `json:"notes"`
	NewIDs   list     `json:"new_ids"`
	Sent     bool     `json:"sent"`
}

func (r *rig) call(tool string, with args) (got result) {
	require.NoError(r.t, json.Unmarshal(r.OK(tool, with).Structured, &got))
	return got
}

func subjects(page result) list {
	return kit.Each(page.Messages, func(m result) string { return m.Subject })
}

func (r *rig) search(with args) list { return subjects(r.call("search", with)) }

// id returns that of the one message with a subject.
func (r *rig) id(subject string) string {
	found := r.call("search", args{"subject": subject}).Messages
	require.Len(r.t, found, 1, subject)
	return found[0].ID
}

// note is a plain mail from Ada. Each of fields is a whole line of its header.
func note(subject string, fields ...string) string {
	return strings.Join(append(fields, "From: Ada <ada@example.com>", "To: me@example.com", "Subject: "+subject, "", "Text of "+subject, ""), "\n")
}

// withFile is a mail with one attachment, whose Content-Disposition has the given parameters.
func withFile(subject, parameters string, content []byte) string {
	var lines strings.Builder
	for encoded := base64.StdEncoding.EncodeToString(content); encoded != ""; encoded = encoded[min(76, len(encoded)):] {
		lines.WriteString(encoded[:min(76, len(encoded))] + "\n")
	}
	return fmt.Sprintf(`From: Ada <ada@example.com>
To: me@example.com
Subject: %s
MIME-Version: 1.0
Content-Type: multipart/mixed; boundary=b

--b
Content-Type: text/plain

Here it is.
--b
Content-Type: application/octet-stream
Content-Disposition: attachment; %s
Content-Transfer-Encoding: base64

%s--b--
`, subject, parameters, lines.String())
}

func TestDefinition(t *testing.T) { sdktest.Snapshot(t, mail.Plugin()) }

func TestSettingsThatCannotWork(t *testing.T) {
	for want, change := range map[string]settings{
		`"imap_host" must be a name`: {"imap_host": "imaps://127.0.0.1"},
		`"smtp_host" must be a name`: {"smtp_host": "127.0.0.1:587"},
		`"imap_port" must be from`:   {"imap_port": "70000"},
		`"from" must be`:             {"user": "ada", "smtp_host": "127.0.0.1"},
	} {
		all := settings{"imap_host": "127.0.0.1", "user": mailtest.Me, "password": mailtest.Password}
		maps.Copy(all, change)
		assert.ErrorContains(t, sdktest.New(t, mail.Plugin(), all).Open(), want)
	}
}

func TestTheConnectionTest(t *testing.T) {
	r := start(t, mailtest.Options{OnlyLogin: true})
	require.NoError(t, r.Check())
	assert.Zero(t, r.host.Accepted())
	assert.Regexp(t, `IMAP server .* refused to sign in "me@example.com"`, connect(t, r.host, settings{"password": "another-one"}).Check())
	assert.Regexp(t, `SMTP server .* refused to sign in .*535`, connect(t, r.host, settings{"smtp_password": "another-one"}).Check())
	assert.ErrorContains(t, connect(t, r.host, settings{"imap_tls": "implicit"}).Check(), "check imap_port and imap_tls")

	reader := connect(t, r.host, settings{"smtp_host": ""})
	require.NoError(t, reader.Check())
	tools, err := reader.Request(t.Context(), "tools/list", nil)
	require.NoError(t, err)
	assert.Contains(t, string(tools), `"name":"create_draft"`)
	assert.NotContains(t, string(tools), `"name":"send`)
}

func TestThePasswordWaitsForTLS(t *testing.T) {
	t.Parallel()
	host := startHost(t, mailtest.Options{})
	r := connect(t, host, settings{"imap_tls": "starttls", "smtp_tls": "starttls"})
	assert.Contains(t, r.Fails("search", nil), "never sent without TLS")
	assert.Regexp(t, "nothing was sent.*never sent without TLS", r.Fails("send", args{"to": list{mailtest.Ada}, "body": "x"}))
	assert.Equal(t, "T1 STARTTLS\r\n", r.imap.Sent())
	assert.Equal(t, "EHLO [127.0.0.1]\r\n", r.smtp.Sent())
}

func TestAddressRulesHold(t *testing.T) {
	r := start(t, mailtest.Options{})
	r.Allow()
	assert.Contains(t, r.Fails("search", nil), "loopback")
	assert.Contains(t, r.Fails("send", args{"to": list{mailtest.Ada}, "body": "x"}), "loopback")
	assert.Empty(t, r.imap.Sent()+r.smtp.Sent())
}

func TestAConnectionIsReusedUntilItIsDropped(t *testing.T) {
	r := start(t, mailtest.Options{})
	r.me.Put("INBOX", note("One"))
	r.search(nil)
	r.search(nil)
	assert.Equal(t, 1, strings.Count(r.imap.Sent(), " LOGIN "))
	r.imap.DropAll()
	assert.Equal(t, list{"One"}, r.search(nil))
	// A router that has forgotten a connection shows it only when it is used.
	r.imap.CutAfter("NOOP", 0)
	assert.Equal(t, list{"One"}, r.search(nil))
	assert.Equal(t, 3, strings.Count(r.imap.Sent(), " LOGIN "))
}

func TestCallsAtOnceKeepToTheirFolders(t *testing.T) {
	r := start(t, mailtest.Options{})
	folders := list{"A", "B", "C"}
	for _, folder := range folders {
		r.me.Put(folder, note(folder))
	}
	var calls sync.WaitGroup
	for i := range 12 {
		calls.Go(func() { assert.Equal(t, list{folders[i%3]}, r.search(args{"folder": folders[i%3]})) })
	}
	calls.Wait()
}
