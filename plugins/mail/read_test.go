package mail_test

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/emersion/go-imap/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/plugins/internal/email"
	"github.com/patchbay-mcp/patchbay/plugins/mail/mailtest"
)

func march(day, hour int) time.Time { return time.Date(2026, 3, day, hour, 0, 0, 0, time.UTC) }

func TestSearching(t *testing.T) {
	r := start(t, mailtest.Options{})
	r.me.PutAt(march(1, 23), "INBOX", note("Rent is due", "Cc: grace@example.com"), imap.FlagSeen)
	r.me.PutAt(march(2, 1), "INBOX", withFile("Invoice", "filename=invoice.pdf", []byte("x")), imap.FlagFlagged)
	r.me.PutAt(march(3, 12), "Büro & Co/Счета", "From: sam@example.com\nSubject: Size\nContent-Type: text/plain; charset=utf-8\n\nDie Größe\n")
	r.me.Put("INBOX", note("Deleted"), imap.FlagDeleted)
	r.me.Put("Trash", note("Old"))
	for _, test := range []struct {
		with args
		want list
	}{
		{nil, list{"Invoice", "Rent is due", "Size"}},
		{args{"query": "due rent"}, list{"Rent is due"}},
		{args{"query": `"due rent"`}, list{}},
		{args{"query": "Größe"}, list{"Size"}},
		{args{"subject": "x\"\r\nT9 LOGOUT"}, list{}},
		{args{"from": "sam"}, list{"Size"}},
		{args{"to": "grace@"}, list{"Rent is due"}},
		{args{"unread": false}, list{"Rent is due"}},
		{args{"flagged": true, "unread": true}, list{"Invoice"}},
		{args{"has_attachment": true}, list{"Invoice"}},
		{args{"since": "2026-03-02", "until": "2026-03-02"}, list{"Invoice"}},
		{args{"since": "2026-03-02T00:00:00+02:00", "until": "2026-03-02T01:00:00+02:00"}, list{"Rent is due"}},
		{args{"folder": "trash"}, list{"Old"}},
		{args{"folder": "bu\u0308ro & co/счета"}, list{"Size"}},
	} {
		assert.Equal(t, test.want, r.search(test.with), test.with)
	}
	assert.Regexp(t, `^{"messages":\[{"id":"INBOX:\d+:2","date":"2026-03-02T01:00:00Z","from":"Ada <ada@example.com>","to":"me@example.com",`+
		`"subject":"Invoice","flags":\["unread","flagged"\],"files":\["invoice.pdf"\]}\]}$`, r.OK("search", args{"subject": "invoice"}).Text)
	assert.Contains(t, r.Fails("search", args{"query": "from:ada"}), "no operators")
	assert.Contains(t, r.Fails("search", args{"folder": "Büro"}), "Büro & Co/Счета")
	assert.Contains(t, r.Fails("search", args{"since": "last week"}), "since")
	assert.Contains(t, r.OK("list_folders", nil).Text, `{"name":"Trash","role":"trash","messages":1,"unread":1}`)
}

func TestPagesOfASearchSurviveNewMail(t *testing.T) {
	r := start(t, mailtest.Options{})
	for i := range 7 {
		r.me.Put(list{"INBOX", "Work"}[i/4], note(fmt.Sprint(i)))
	}
	var pages []list
	for page := (result{}); pages == nil || page.Next != ""; {
		page = r.call("search", args{"limit": 2, "cursor": page.Next})
		pages = append(pages, subjects(page))
		r.me.Put("INBOX", note("New"))
	}
	assert.Equal(t, []list{{"3", "2"}, {"1", "0"}, {"6", "5"}, {"4"}}, pages)
}

func TestASilentServerDoesNotUseUpTheCall(t *testing.T) {
	r := start(t, mailtest.Options{})
	r.me.Put("INBOX", note("One"))
	r.search(nil)
	r.imap.HangAfter("SEARCH")
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	got, err := r.Call(ctx, "search", nil)
	require.NoError(t, err)
	assert.Contains(t, got.Text, "time ran out")
	assert.Equal(t, list{"One"}, r.search(nil))
}

const nested = `From: =?koi8-r?b?6dfBzg==?= <ivan@example.com>
Subject: Nested
MIME-Version: 1.0
Content-Type: multipart/mixed; boundary=outer

--outer
Content-Type: multipart/alternative; boundary=inner

--inner
Content-Type: text/plain; charset=iso-8859-1
Content-Transfer-Encoding: quoted-printable

Gr=FC=DFe, see be=
low.
--inner
Content-Type: text/html

<p>Gr&uuml;&szlig;e, see below.
--inner--
--outer
Content-Type: message/rfc822

From: Grace <grace@example.com>
Date: Mon, 02 Mar 2026 10:00:00 +0100
Subject: Refund
MIME-Version: 1.0
Content-Type: multipart/mixed; boundary=enclosed

--enclosed
Content-Type: text/plain

I approve
--enclosed
Content-Type: text/csv; name="sums.csv"; charset=iso-8859-1
Content-Transfer-Encoding: quoted-printable

=E4,b
--enclosed--
--outer--
`

func TestReadingLeavesMailUnread(t *testing.T) {
	r := start(t, mailtest.Options{})
	r.me.Put("INBOX", nested)
	id := r.id("Nested")
	got := r.call("get_message", args{"message_id": id})
	assert.Equal(t, list{"Иван <ivan@example.com>", "Grüße, see below."}, list{got.From, got.Body})
	assert.Equal(t, []email.Forwarded{{Date: "Mon, 02 Mar 2026 10:00:00 +0100", From: "Grace <grace@example.com>", Subject: "Refund", Body: "I approve"}}, got.Forwarded)
	require.Len(t, got.Attachments, 2)
	assert.Equal(t, email.Attachment{Part: "2.2", Name: "sums.csv", Type: "text/csv", Bytes: 5}, got.Attachments[1])
	assert.Equal(t, "ä,b", r.OK("get_attachment", args{"message_id": id, "attachment": "SUMS.csv"}).Text)
	assert.Contains(t, r.Fails("get_attachment", args{"message_id": id, "attachment": "other"}), "sums.csv")
	r.OK("get_thread", args{"message_id": id})

	r.OK("save_attachment", args{"message_id": id})
	saved, _ := r.Workspace.File("message-1.eml")
	assert.Equal(t, []mailtest.Mail{{Raw: string(saved)}}, r.me.Mails("INBOX"))
	assert.NotContains(t, r.imap.Sent(), " SELECT ")
}

func TestSavingAttachments(t *testing.T) {
	r := start(t, mailtest.Options{})
	content := bytes.Repeat([]byte{0, 0xfe, '\n', 7}, 100_000)
	for name, parameters := range map[string]string{
		"Größe 1.bin": "filename*0*=utf-8''Gr%C3%B6%C3%9Fe;\n filename*1=\" 1.bin\"",
		"Счёт.bin":    `filename="=?utf-8?b?0KHRh9GR0YI=?=.bin"`,
		"a.bin":       `filename="../reports/a.bin"`,
	} {
		r.me.Put("INBOX", withFile("File", parameters, content))
		file := args{"message_id": r.call("search", nil).Messages[0].ID, "attachment": "2"}
		r.OK("save_attachment", file)
		saved, _ := r.Workspace.File(name)
		assert.True(t, bytes.Equal(content, saved), name)
		assert.Contains(t, r.Fails("save_attachment", file), "already has")
		assert.Contains(t, r.OK("get_attachment", file).Text, "use save_attachment")
	}

	r.imap.CutAfter("BODY.PEEK[2]", 100_000)
	assert.Contains(t, r.Fails("save_attachment", args{"message_id": r.call("search", nil).Messages[0].ID, "attachment": "2", "save_as": "cut"}), "connection")
	_, exists := r.Workspace.File("cut")
	assert.False(t, exists, "half a file is not saved")

	r.call("get_message", args{"message_id": r.call("search", nil).Messages[0].ID})
	assert.NotContains(t, r.imap.Sent()[strings.LastIndex(r.imap.Sent(), "LOGIN"):], "PEEK[2]", "reading a message leaves its files on the server")
}

func TestAThreadSpansFolders(t *testing.T) {
	r := start(t, mailtest.Options{})
	r.me.PutAt(march(1, 0), "Projects", note("First", "Message-ID: <1@x>"))
	r.me.PutAt(march(2, 0), "Sent", note("Second", "Message-ID: <2@x>", "In-Reply-To: <1@x>"))
	r.me.PutAt(march(2, 0), "INBOX", note("Second", "Message-ID: <2@x>", "In-Reply-To: <1@x>"))
	r.me.PutAt(march(3, 0), "INBOX", note("Third", "Message-ID: <3@x>", "In-Reply-To: <2@x>"))
	r.me.PutAt(march(4, 0), "INBOX", note("Branch", "Message-ID: <4@x>", "References: <0@x>\n <1@x>"))
	r.me.Put("INBOX", note("Other", "Message-ID: <11@x>"))
	r.me.Put("Drafts", note("Unsent", "References: <1@x>"))
	for _, subject := range (list{"First", "Third"}) {
		thread := r.call("get_thread", args{"message_id": r.id(subject)})
		assert.Equal(t, list{"First", "Second", "Third", "Branch"}, subjects(thread))
		assert.Equal(t, "Text of First", thread.Messages[0].Body)
	}

	for i := range 19 {
		r.me.PutAt(march(5, i), "INBOX", note(fmt.Sprint(i), fmt.Sprintf("Message-ID: <more%d@x>", i), "References: <1@x>"))
	}
	latest := r.call("get_thread", args{"message_id": r.id("Third")})
	assert.Equal(t, list{"Branch", "18"}, list{latest.Messages[0].Subject, latest.Messages[19].Subject})
	assert.Equal(t, list{"First", "Second", "Third"}, subjects(r.call("get_thread", args{"message_id": r.id("Third"), "cursor": latest.Next})))
}

func TestAnOldIDNeverLeadsToAnotherMessage(t *testing.T) {
	r := start(t, mailtest.Options{})
	r.me.Put("Work", note("Before"))
	r.me.Put("Work", note("Other"))
	id := r.id("Before")
	cursor := r.call("search", args{"limit": 1}).Next
	require.NoError(t, r.me.Delete("Work").Wait())
	r.me.Put("Work", note("After"))
	assert.Contains(t, r.Fails("get_message", args{"message_id": id}), "out of date")
	assert.Contains(t, r.Fails("move", args{"message_ids": list{id}, "folder": "trash"}), "out of date")
	assert.Contains(t, r.Fails("search", args{"cursor": cursor}), "search again")
	assert.Len(t, r.me.Mails("Work"), 1)

	assert.Contains(t, r.Fails("get_message", args{"message_id": r.id("After") + "0"}), "moved or deleted")
	for _, wrong := range (list{"1", "INBOX:1:0", "INBOX:1:*", "INBOX:1:4294967297", "<1@x>"}) {
		assert.Contains(t, r.Fails("get_message", args{"message_id": wrong}), "not a message's ID")
	}
}
