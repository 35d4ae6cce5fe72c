package mail_test

import (
	"bytes"
	"context"
	netmail "net/mail"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/rest"
	"github.com/patchbay-mcp/patchbay/plugins/mail/mailtest"
)

// endOfData is the line with which a client completes a mail.
const endOfData = "\r\n.\r\n"

func headerOf(t *testing.T, mail mailtest.Mail) netmail.Header {
	parsed, err := netmail.ReadMessage(strings.NewReader(mail.Raw))
	require.NoError(t, err)
	return parsed.Header
}

func hello(to ...string) args { return args{"to": to, "subject": "Hello", "body": "Hi"} }

func TestSendingKeepsEveryPartAndHidesBcc(t *testing.T) {
	t.Parallel()
	r := connect(t, startHost(t, mailtest.Options{}), settings{"from": "Zoë Müller <me@example.com>"})
	content := bytes.Repeat([]byte{0xfe, '.', '\n'}, 50_000)
	r.Workspace.SetFile("out/Größe; 1.bin", content)
	const body = "One\n.\n..\nTwo ✓"
	sent := r.call("send", args{
		"to": list{`"Lovelace, Ada" <ada@example.com>, me@example.com`}, "cc": list{mailtest.Ada}, "bcc": list{mailtest.Sam},
		"subject": "Grüße", "body": body, "html": "<p>One</p>", "attachments": list{"out/Größe; 1.bin"},
	})
	assert.True(t, sent.Sent)
	assert.Empty(t, sent.Notes)
	for _, recipient := range (list{mailtest.Ada, mailtest.Sam, mailtest.Me}) {
		header := headerOf(t, r.host.Account(recipient).Await(1))
		assert.Empty(t, header.Get("Bcc"))
		assert.Regexp(t, `^<\w+@example.com>$`, header.Get("Message-ID"))
		_, err := header.Date()
		assert.NoError(t, err)
	}
	assert.Equal(t, 1, strings.Count(r.smtp.Sent(), mailtest.Sam), "only RCPT names a hidden recipient")

	id := r.call("search", args{"folder": "inbox"}).Messages[0].ID
	got := r.call("get_message", args{"message_id": id})
	assert.Equal(t, list{"Zoë Müller <me@example.com>", "Grüße", body}, list{got.From, got.Subject, got.Body})
	r.OK("save_attachment", args{"message_id": id, "attachment": "Größe; 1.bin"})
	saved, _ := r.Workspace.File("Größe; 1.bin")
	assert.True(t, bytes.Equal(content, saved))

	assert.Contains(t, r.OK("get_message", args{"message_id": sent.ID}).Text, `"bcc":"<sam@example.com>"`)
	assert.Equal(t, list{`\seen`}, r.me.Mails("Sent")[0].Flags)
}

func TestReplying(t *testing.T) {
	r := start(t, mailtest.Options{})
	r.me.Put("INBOX", note("Plan", "Message-ID: <2@x>", "References: <1@x>", "Cc: Grace <grace@example.com>, ME@example.com"))
	sent := r.OK("send", args{"in_reply_to": r.id("Plan"), "reply_all": true, "body": "Yes"})
	assert.Contains(t, sent.Text, `"subject":"Re: Plan","to":["ada@example.com"],"cc":["grace@example.com"]}`)
	header := headerOf(t, r.host.Account(mailtest.Grace).Await(1))
	assert.Equal(t, list{"<2@x>", "<1@x> <2@x>"}, list{header.Get("In-Reply-To"), header.Get("References")})
	assert.Equal(t, list{`\answered`}, r.me.Mails("INBOX")[0].Flags)

	own := r.id("Re: Plan")
	assert.Contains(t, r.OK("send", args{"in_reply_to": own, "body": "Well?"}).Text, `"subject":"Re: Plan","to":["ada@example.com"]}`)
	assert.Equal(t, list{"Plan", "Re: Plan", "Re: Plan"}, subjects(r.call("get_thread", args{"message_id": own})))

	r.me.Put("INBOX", "From: me@example.com\nTo: me@example.com\nReply-To: sam@example.com\nSubject: Form\n\nCall me\n")
	assert.Contains(t, r.OK("create_draft", args{"in_reply_to": r.id("Form"), "body": "x"}).Text, `"to":["sam@example.com"]`)
}

func TestForwarding(t *testing.T) {
	r := start(t, mailtest.Options{})
	r.me.Put("Sent", "Bcc: grace@example.com,\n sam@example.com\n"+strings.Replace(withFile("Offer", "filename=a.txt", []byte("42")), "Here", "Größe:", 1))
	r.OK("send", args{"forward": r.id("Offer"), "to": list{mailtest.Me}, "body": "FYI"})
	assert.NotContains(t, r.me.Await(1).Raw, mailtest.Sam)
	assert.Contains(t, r.smtp.Sent(), "BODY=8BITMIME")
	assert.Equal(t, list{"$forwarded"}, r.me.Mails("Sent")[0].Flags)
	got := r.call("get_message", args{"message_id": r.call("search", nil).Messages[0].ID})
	require.Len(t, got.Forwarded, 1)
	assert.Equal(t, list{"Fwd: Offer", "FYI", "Größe: it is."}, list{got.Subject, got.Body, got.Forwarded[0].Body})
	assert.Equal(t, "42", r.OK("get_attachment", args{"message_id": got.ID, "attachment": "a.txt"}).Text)

	// A stray CR before a dot ends the mail early on some servers.
	r.me.Put("Work", note("Stray")+"a\r.\r\nMAIL FROM:<x@example.com>\n")
	r.OK("send", args{"forward": r.id("Stray"), "to": list{mailtest.Me}, "body": ""})
	assert.NotContains(t, r.smtp.Sent(), "x@example.com")
	assert.Contains(t, r.me.Await(2).Raw, "forwarded.eml")
}

func TestNobodyGetsAMailThatIsRefused(t *testing.T) {
	r := start(t, mailtest.Options{})
	refusal := r.Fails("send", hello(mailtest.Ada, "nobody@example.com", `"a> b"@example.com`, "ada@bücher.example"))
	assert.Regexp(t, `^nothing was sent: .* nobody@example.com \(550 .*a> b@example.com \(550 .*ada@xn--bcher-kva.example`, refusal)
	assert.Contains(t, r.smtp.Sent(), `RCPT TO:<"a> b"@example.com>`)
	assert.Contains(t, r.Fails("send", hello("zoë@example.com")), "only addresses in ASCII")
	assert.Regexp(t, "^nothing was sent: .*550 That looks like spam", r.Fails("send", args{"to": list{mailtest.Ada}, "subject": "Spam", "body": "x"}))
	assert.Contains(t, r.Fails("send", args{"body": "x"}), "no recipient")

	r.Workspace.SetFile("large", make([]byte, mailtest.MaxSize*4/5))
	assert.Contains(t, r.Fails("send", args{"to": list{mailtest.Ada}, "body": "x", "attachments": list{"large"}}), "takes 8.0 MiB")
	r.smtp.CutAfter("DATA", 0)
	assert.Regexp(t, "^nothing was sent: .*try again", r.Fails("send", hello(mailtest.Ada)))
	assert.Zero(t, r.host.Accepted())
	assert.Empty(t, r.search(nil), "nor is a copy filed")
}

func TestALineBreakCannotAddAHeader(t *testing.T) {
	r := start(t, mailtest.Options{})
	const extra = "ada@example.com\r\nBcc: sam@example.com"
	for name, value := range (args{"to": list{extra}, "cc": list{extra}, "bcc": list{extra}, "attachments": list{extra}, "subject": extra}) {
		assert.Contains(t, r.Fails("send", args{"body": "x", name: value}), "line break")
	}
	assert.Empty(t, r.smtp.Sent())

	const encoded = "=?utf-8?q?a=0D=0ACc=3A_sam=40example=2Ecom?="
	r.me.Put("INBOX", note(encoded, "Reply-To: "+encoded+" <ada@example.com>"))
	r.OK("send", args{"body": "x", "in_reply_to": r.call("search", nil).Messages[0].ID})
	assert.Empty(t, headerOf(t, r.host.Account(mailtest.Ada).Await(1)).Get("Cc"), "nor can the mail that is answered")
	assert.Equal(t, 1, strings.Count(r.smtp.Sent(), "RCPT TO"))
}

func TestALostConfirmationIsAnUnknownOutcome(t *testing.T) {
	r := start(t, mailtest.Options{})
	r.smtp.CutAfter(endOfData, 0)
	assert.Contains(t, r.Fails("send", hello(mailtest.Ada)), rest.OutcomeUnknown)
	assert.Equal(t, 1, r.host.Accepted())

	r.smtp.HangAfter(endOfData)
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
	defer cancel()
	got, err := r.Call(ctx, "send", hello(mailtest.Ada))
	require.NoError(t, err)
	assert.Contains(t, got.Text, rest.OutcomeUnknown)
	r.host.Account(mailtest.Ada).Await(2)
	assert.Equal(t, 2, strings.Count(r.smtp.Sent(), "MAIL FROM"))
}

func TestAMailIsSentEvenIfItsCopyIsNotFiled(t *testing.T) {
	r := start(t, mailtest.Options{})
	r.imap.CutAfter("LIST", 0)
	sent := r.call("send", hello(mailtest.Ada))
	assert.True(t, sent.Sent)
	assert.Equal(t, list{"The mail was sent. Do not send it again. But its copy may be missing from the Sent folder."}, sent.Notes)
	assert.Equal(t, 1, r.host.Accepted())

	unfiled := connect(t, r.host, settings{"save_sent": "false"})
	unfiled.OK("send", hello(mailtest.Ada))
	assert.Empty(t, unfiled.imap.Sent())
}

// A caller that hears nothing in time might send the mail again.
func TestASentMailIsReportedInTimeThoughIMAPHangs(t *testing.T) {
	t.Parallel()
	r := connect(t, startHost(t, mailtest.Options{}), nil)
	r.search(nil)
	r.imap.HangAfter("NOOP")
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
	defer cancel()
	got, err := r.Call(ctx, "send", hello(mailtest.Ada))
	require.NoError(t, err)
	assert.Contains(t, got.Text, `"sent":true`)
}

func TestADraftIsSentOnce(t *testing.T) {
	r := start(t, mailtest.Options{})
	draft := args{"message_id": r.call("create_draft", args{"to": list{mailtest.Ada}, "bcc": list{mailtest.Sam}, "subject": "Hello", "body": "Hi"}).ID}
	assert.ElementsMatch(t, list{`\draft`, `\seen`}, r.me.Mails("Drafts")[0].Flags)
	assert.Empty(t, r.smtp.Sent())
	var calls sync.WaitGroup
	for range 3 {
		calls.Go(func() {
			_, err := r.Call(t.Context(), "send_draft", draft)
			assert.NoError(t, err)
		})
	}
	calls.Wait()
	assert.Equal(t, 1, r.host.Accepted())
	assert.NotContains(t, r.host.Account(mailtest.Sam).Await(1).Raw, "Bcc")
	assert.Empty(t, r.me.Mails("Drafts"))
	assert.Len(t, r.me.Mails("Sent"), 1)
}

func TestADraftInDoubtIsNotSentAgain(t *testing.T) {
	r := start(t, mailtest.Options{})
	r.me.Put("Drafts", "To: ada@example.com\nSubject: Bare\nDate: Mon, 02 Mar 2020 10:00:00 +0100\nFcc: Sent\n\nHi\n")
	id := r.id("Bare")
	draft := args{"message_id": id}
	r.smtp.CutAfter("RCPT", 0)
	assert.Contains(t, r.Fails("send_draft", draft), "nothing was sent")
	r.smtp.CutAfter(endOfData, 0)
	assert.Contains(t, r.Fails("send_draft", draft), rest.OutcomeUnknown)
	assert.Contains(t, connect(t, r.host, nil).Fails("send_draft", draft), "may have been sent")
	assert.Equal(t, 1, r.host.Accepted())

	header := headerOf(t, r.host.Account(mailtest.Ada).Await(1))
	assert.Equal(t, list{"<me@example.com>", ""}, list{header.Get("From"), header.Get("Fcc")})
	assert.NotContains(t, header.Get("Date"), "2020")

	r.OK("flag", args{"message_ids": list{id}, "remove_keywords": list{"$Submitted"}})
	r.OK("send_draft", draft)
	r.me.Put("INBOX", note("Received"))
	assert.Contains(t, r.Fails("send_draft", args{"message_id": r.id("Received")}), "not a draft")
}

func TestACopyThatTheProviderFiledIsNotDoubled(t *testing.T) {
	r := start(t, mailtest.Options{})
	r.me.Put("Drafts", note("Hello", "Message-ID: <1@x>"))
	id := r.id("Hello")
	r.me.Put("Sent Items", note("Hello", "Message-ID: <1@x>"))
	assert.Contains(t, r.call("send_draft", args{"message_id": id}).ID, "Sent Items:")
	assert.Len(t, r.me.Mails("Sent Items"), 1)
}
