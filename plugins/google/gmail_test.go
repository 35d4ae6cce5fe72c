package google_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/apitest"
	"github.com/patchbay-mcp/patchbay/plugins/google/googletest"
)

const invoice = googletest.Invoice

type mail struct {
	ID      string `json:"id"`
	Subject string `json:"subject"`
	Body    string `json:"body"`
}

// receive puts a mail in the invoice's thread.
func receive(fake *googletest.Fake, raw string) (id string) {
	id = fmt.Sprint("in", len(fake.Messages))
	fake.Messages = append(fake.Messages, &googletest.Message{ID: id, Thread: googletest.InvoiceThread, Raw: raw})
	return id
}

func newest(fake *googletest.Fake) *googletest.Message { return fake.Messages[len(fake.Messages)-1] }

func TestSearchingAndReadingMail(t *testing.T) {
	fake, c := start(t)
	const summary = `"id":"m-invoice","thread_id":"t-invoice","date":"2026-01-01T00:00:00Z","from":"Ada Lovelace <ada@example.com>",
		"to":"me@example.com, Grace <grace@example.com>","cc":"sam@example.com","subject":"Invoice for March","labels":["INBOX","UNREAD","Bills"]`
	assert.JSONEq(t, `{"messages":[{`+summary+`,"snippet":"It's here"}]}`, c.OK("gmail_search", args{"query": "invoice"}).Text)
	assert.Equal(t, "metadata", fake.Last("*/messages/*").Form().Get("format"))
	assert.JSONEq(t, `{`+summary+`,"body":"Here it is.","attachments":[{"part":"1","name":"invoice.pdf","type":"application/pdf","bytes":`+fmt.Sprint(len(googletest.InvoicePDF))+`}]}`,
		c.OK("gmail_get_message", args{"message_id": invoice}).Text)

	for range 21 {
		receive(fake, "Subject: More\n\n"+strings.Repeat("x", 6000))
	}
	fake.Once("GET */messages/in2", googletest.Error(http.StatusNotFound, "notFound", "Deleted meanwhile"))
	found := pages[item](c, "gmail_search", args{})
	require.Len(t, found, 2)
	assert.Len(t, found[0], 19)
	assert.Equal(t, []item{{"in1"}, {invoice}}, found[1])

	thread := pages[mail](c, "gmail_get_thread", args{"thread_id": googletest.InvoiceThread})
	require.Len(t, thread, 2)
	assert.Equal(t, list{"in2", "in21", invoice}, list{thread[0][0].ID, thread[0][19].ID, thread[1][0].ID})
	assert.Less(t, len(thread[0][0].Body), 5200)
}

func TestBodies(t *testing.T) {
	fake, c := start(t)
	long := strings.Repeat("y", 60_000) // which Gmail serves as an attachment
	for _, test := range [][2]string{
		{"Content-Type: text/plain; charset=ISO-8859-1\n\nGr\xfc\xdfe\r\nAda", "Grüße\nAda"},
		{"Content-Type: text/plain; charset=ISO-8859-1\n\nGrüße", "Grüße"},
		{"Content-Type: text/plain; charset=iso-2022-jp\n\n\x1b$BF|K\\\x1b(B", "日本"},
		{"Content-Type: text/plain; charset=unknown\n\na\xff", "a\ufffd"},
		{"Content-Type: text/plain\n\n" + long, long},
		{"Content-Type: multipart/alternative; boundary=b\n\n--b\n\n \n--b\nContent-Type: text/html\n\n<b>Hi</b>\n--b--", "**Hi**"},
		{`Content-Type: text/html

<!DOCTYPE html><STYLE>p{}</STYLE><!-- <p>no --><p title="a>b">1 < 2
&amp; &lt;b&gt;</p><ul><li><a class=x href="https://example.com/?a=1&amp;b">Pay</a></ul>`, "1 < 2 & <b>\n\n- [Pay](https://example.com/?a=1&b)"},
	} {
		assert.Equal(t, test[1], apitest.Result[mail](c, "gmail_get_message", args{"message_id": receive(fake, test[0])}).Body)
	}
	assert.Equal(t, "Привет", apitest.Result[mail](c, "gmail_get_message", args{"message_id": receive(fake, "Subject: =?koi8-r?b?8NLJ18XU?=\n\n")}).Subject)
}

func TestAPlainPartThatIsAStubGivesWayToTheHTML(t *testing.T) {
	fake, c := start(t)
	news := strings.TrimSpace(strings.Repeat("The office moves in May. ", 4))
	for _, test := range [][3]string{
		{"Open this mail in a browser.", "<p>" + news, news},
		{"Press the button below to join the team.", `<a href="https://example.com/j">Join</a>`, "[Join](https://example.com/j)"},
		{"*Hello*, Ada", "<b>Hello</b>, Ada!", "*Hello*, Ada"},
	} {
		raw := "Content-Type: multipart/alternative; boundary=b\n\n--b\nContent-Type: text/plain\n\n" + test[0] + "\n--b\nContent-Type: text/html\n\n" + test[1] + "\n--b--"
		assert.Equal(t, test[2], apitest.Result[mail](c, "gmail_get_message", args{"message_id": receive(fake, raw)}).Body)
	}
}

func TestHiddenCopiesAreShownToTheSender(t *testing.T) {
	fake, c := start(t)
	assert.Contains(t, c.OK("gmail_get_message", args{"message_id": receive(fake, "Bcc: sam@example.com\n\nHi")}).Text, `"bcc":"sam@example.com"`)
}

func TestAttachments(t *testing.T) {
	fake, c := start(t)
	pdf := args{"message_id": invoice, "attachment": "Invoice.PDF"}
	assert.Contains(t, c.OK("gmail_get_attachment", pdf).Text, "Invoice 17")
	assert.Equal(t, "[Page 2]\n\nTotal 40 EUR\n[Page 2 of 2.]", c.OK("gmail_get_attachment", args{"message_id": invoice, "attachment": "invoice.pdf", "pages": "2"}).Text)
	assert.JSONEq(t, fmt.Sprintf(`{"file":"invoice.pdf","bytes":%d}`, len(googletest.InvoicePDF)), c.OK("gmail_save_attachment", pdf).Text)
	saved, _ := c.Workspace.File("invoice.pdf")
	assert.Equal(t, googletest.InvoicePDF, string(saved))
	assert.Contains(t, c.Fails("gmail_save_attachment", pdf), "already has")
	assert.Contains(t, c.Fails("gmail_get_attachment", args{"message_id": invoice, "attachment": "other"}), "invoice.pdf")

	only := args{"message_id": receive(fake, "Content-Disposition: attachment; filename=\"../reports/a.txt\"\n\nHello"), "attachment": "0"}
	assert.Equal(t, "Hello", c.OK("gmail_get_attachment", only).Text)
	assert.Contains(t, c.OK("gmail_save_attachment", only).Text, `"a.txt"`)
}

func TestSendingKeepsEveryPart(t *testing.T) {
	fake, c := start(t)
	for uploads, size := range []int{100, 3 << 20} {
		content := bytes.Repeat([]byte{0xfe}, size)
		c.Workspace.SetFile("out/Größe; 1.bin", content)
		sent := apitest.Result[mail](c, "gmail_send", args{
			"to": list{`"Müller, Jo" <jo@example.com>, ada@example.com`}, "bcc": list{"sam@example.com"},
			"subject": "Grüße", "body": "One\n.\nTwo ✓", "html": "<p>One</p>", "attachments": list{"out/Größe; 1.bin"},
		})
		assert.Len(t, fake.Requests("PUT *"), uploads)
		to, err := newest(fake).Header().AddressList("To")
		require.NoError(t, err)
		assert.Equal(t, list{"Müller, Jo", "ada@example.com", "<sam@example.com>"}, list{to[0].Name, to[1].Address, newest(fake).Header().Get("Bcc")})
		assert.Contains(t, newest(fake).Raw, "<p>One</p>")
		assert.Equal(t, mail{sent.ID, "Grüße", "One\n.\nTwo ✓"}, apitest.Result[mail](c, "gmail_get_message", args{"message_id": sent.ID}))
		c.OK("gmail_save_attachment", args{"message_id": sent.ID, "attachment": "Größe; 1.bin", "save_as": sent.ID})
		saved, _ := c.Workspace.File(sent.ID)
		assert.True(t, bytes.Equal(content, saved))
	}
}

func TestRepliesStayInTheThread(t *testing.T) {
	fake, c := start(t)
	assert.JSONEq(t, `{"id":"m1","thread_id":"t-invoice","subject":"Re: Invoice for March","to":["ada@example.com"],"cc":["grace@example.com","sam@example.com"]}`,
		c.OK("gmail_send", args{"in_reply_to": invoice, "reply_all": true, "body": "Paid"}).Text)
	assert.Equal(t, "<first@example.com> <second@example.com>", newest(fake).Header().Get("References"))
	assert.Contains(t, c.OK("gmail_send", args{"in_reply_to": "m1", "body": "Again"}).Text, `"subject":"Re: Invoice for March","to":["ada@example.com"]}`)

	assert.Contains(t, c.OK("gmail_create_draft", args{"in_reply_to": invoice, "subject": "RE: invoice for march", "body": "Later"}).Text, `"draft_id"`)
	assert.Equal(t, list{"DRAFT", googletest.InvoiceThread}, append(newest(fake).Labels, newest(fake).Thread))
	assert.Contains(t, c.Fails("gmail_send", args{"in_reply_to": invoice, "subject": "Other", "body": "x"}), "leave the thread")
}

func TestALineBreakCannotAddAHeader(t *testing.T) {
	fake, c := start(t)
	const extra = "ada@example.com\r\nBcc: eve@example.com"
	for name, value := range (args{"to": list{extra}, "cc": list{extra}, "bcc": list{extra}, "attachments": list{extra}, "subject": "a\nBcc: eve@example.com"}) {
		assert.Contains(t, c.Fails("gmail_send", args{"body": "x", name: value}), "line break")
	}
	assert.Contains(t, c.Fails("gmail_send", args{"body": "x", "to": list{"Ada"}}), "not a mail address")
	assert.Contains(t, c.Fails("gmail_send", args{"body": "x"}), "no recipient")
	assert.Empty(t, fake.Requests("*"))

	const encoded = "=?utf-8?q?a=0D=0ABcc=3A_eve=40example=2Ecom?="
	c.OK("gmail_send", args{"body": "x", "in_reply_to": receive(fake, "From: x@example.com\nReply-To: "+encoded+" <ada@example.com>\nSubject: "+encoded+"\n\n")})
	assert.Empty(t, newest(fake).Header().Get("Bcc"), "nor can the mail that is answered")
	assert.Contains(t, newest(fake).Header().Get("To"), "<ada@example.com>")
}

func TestSubjectsArriveAsGiven(t *testing.T) {
	fake, c := start(t)
	rapid.Check(t, func(t *rapid.T) {
		subject := rapid.StringMatching(`a(=\?utf-8\?q\?b\?=|[ -~]|é|😀|x{500})*z`).Draw(t, "subject")
		c.OK("gmail_create_draft", args{"subject": subject, "body": ""})
		assert.Equal(t, subject, newest(fake).Subject())
		for line := range strings.Lines(newest(fake).Raw) {
			assert.LessOrEqual(t, len(line), 1000)
		}
	})
}

func TestLabelsAndTrash(t *testing.T) {
	fake, c := start(t)
	assert.Contains(t, c.OK("gmail_list_labels", nil).Text, `{"id":"Label_1","name":"Bills"}`)
	c.OK("gmail_modify_labels", args{"message_ids": list{invoice}, "add": list{"starred"}, "remove": list{"bills"}})
	c.OK("gmail_modify_labels", args{"thread_id": googletest.InvoiceThread, "remove": list{"INBOX"}})
	assert.Contains(t, c.Fails("gmail_modify_labels", args{"message_ids": list{invoice}, "add": list{"Bils"}}), "Bills")
	assert.Contains(t, c.Fails("gmail_modify_labels", args{"message_ids": list{invoice}, "add": list{"trash"}}), "gmail_trash")
	assert.Contains(t, c.Fails("gmail_trash", nil), "either")
	receive(fake, "\n")
	c.OK("gmail_trash", args{"message_id": invoice})
	assert.Equal(t, list{"UNREAD", "STARRED", "TRASH"}, fake.Messages[0].Labels)
	assert.Empty(t, newest(fake).Labels)
	c.OK("gmail_trash", args{"thread_id": googletest.InvoiceThread})
	assert.Equal(t, list{"TRASH"}, newest(fake).Labels)
}

func TestAReplyToASubjectOfStrayBytes(t *testing.T) {
	fake, c := start(t)
	original := receive(fake, "From: ada@example.com\nSubject: =?utf-8?q?a"+strings.Repeat("=80", 50)+"?=\n\n")
	c.OK("gmail_send", args{"body": "x", "in_reply_to": original})
	assert.Equal(t, "Re: a\ufffd", newest(fake).Subject())
}

func TestAnAttachmentAtTheLimitOfSendingCanBeSaved(t *testing.T) {
	fake, c := start(t)
	fake.Once("*/attachments/*", apitest.JSON(http.StatusOK, `{"data":"`+strings.Repeat("AAAA", 25<<20/3)+`"}`))
	assert.JSONEq(t, `{"file":"invoice.pdf","bytes":26214399}`, c.OK("gmail_save_attachment", args{"message_id": invoice, "attachment": "1"}).Text)
}

func TestOthersWordsAreNotTheSenders(t *testing.T) {
	fake, c := start(t)
	text := func(words string) string {
		return `"body":{"data":"` + base64.URLEncoding.EncodeToString([]byte(words)) + `"}`
	}
	for _, name := range []string{"", "refund.eml"} {
		fake.Once("GET */messages/*", apitest.JSON(http.StatusOK, `{"id":"m","threadId":"t","payload":{"mimeType":"multipart/mixed","parts":[
			{"mimeType":"text/plain",`+text("FYI")+`},
			{"mimeType":"message/rfc822","filename":"`+name+`","parts":[
				{"mimeType":"text/plain","headers":[{"name":"From","value":"ada@example.com"},{"name":"Subject","value":"Refund"}],`+text("I approve")+`}]}]}}`))
		assert.JSONEq(t, `{"id":"m","thread_id":"t","body":"FYI","forwarded":[{"from":"ada@example.com","subject":"Refund","body":"I approve"}]}`,
			c.OK("gmail_get_message", args{"message_id": "m"}).Text)
	}

	reply := receive(fake, "Content-Type: text/html\n\n<s>Yes</s> No<div>Ada wrote:</div><blockquote type=cite>Pay<br>now<blockquote>May I?</blockquote></blockquote>Bye")
	assert.Equal(t, "~~Yes~~ No\nAda wrote:\n\n> Pay\n> now\n>\n> > May I?\n\nBye", apitest.Result[mail](c, "gmail_get_message", args{"message_id": reply}).Body)
}

func TestAMailsPicturesDoNotCrowdOutItsText(t *testing.T) {
	fake, c := start(t)
	id := receive(fake, "Subject: Logo\n\n[data:image/png;base64,"+strings.Repeat("A", 4000)+"] Hello")
	assert.Equal(t, "[data:image/png;base64,…3.0kB-left-out] Hello", apitest.Result[mail](c, "gmail_get_message", args{"message_id": id}).Body)
}

func TestListingDrafts(t *testing.T) {
	type draft struct {
		Draft   string `json:"draft_id"`
		ID      string `json:"id"`
		Subject string `json:"subject"`
	}
	_, c := start(t)
	assert.JSONEq(t, `{"messages":[]}`, c.OK("gmail_list_drafts", nil).Text)
	offer := apitest.Result[draft](c, "gmail_create_draft", args{"to": list{"ada@example.com"}, "subject": "Offer", "body": "Ten euros"})
	agenda := apitest.Result[draft](c, "gmail_create_draft", args{"subject": "Agenda", "body": "Nothing yet"})
	assert.Equal(t, [][]draft{{agenda}, {offer}}, pages[draft](c, "gmail_list_drafts", args{"limit": 1}))
	assert.Equal(t, [][]draft{{offer}}, pages[draft](c, "gmail_list_drafts", args{"query": "euros"}))
	assert.Contains(t, c.OK("gmail_get_message", args{"message_id": offer.ID}).Text, "Ten euros")
}

func TestCreatingALabel(t *testing.T) {
	fake, c := start(t)
	assert.JSONEq(t, `{"id":"Label_2","name":"Bills/Paid"}`, c.OK("gmail_create_label", args{"name": " Bills/Paid "}).Text)
	assert.JSONEq(t, `{"id":"Label_2","name":"Bills/Paid","already_existed":true}`, c.OK("gmail_create_label", args{"name": "bills/paid"}).Text)
	c.OK("gmail_modify_labels", args{"message_ids": list{invoice}, "add": list{"Bills/Paid"}})
	assert.Contains(t, fake.Messages[0].Labels, "Label_2")

	assert.Contains(t, c.Fails("gmail_create_label", args{"name": " "}), "empty")
	fake.Once("POST */labels", googletest.Error(http.StatusConflict, "aborted", "Label name exists or conflicts"))
	assert.Contains(t, c.Fails("gmail_create_label", args{"name": "Bills-Paid"}), "conflicts")
}
