package mail_test

import (
	"sync"
	"testing"

	"github.com/emersion/go-imap/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/rest"
	"github.com/patchbay-mcp/patchbay/plugins/mail/mailtest"
)

func TestMovingSparesOtherDeletedMail(t *testing.T) {
	t.Parallel()
	for extensions, leftInInbox := range map[string]int{"IMAP4rev1 MOVE UIDPLUS": 1, "IMAP4rev1 UIDPLUS": 1, "IMAP4rev1": 2} {
		t.Run(extensions, func(t *testing.T) {
			r := start(t, mailtest.Options{Extensions: extensions})
			r.me.Put("INBOX", note("Marked by the user"), imap.FlagDeleted)
			r.me.Put("INBOX", note("One"), imap.FlagFlagged)
			r.me.Put("Work", note("Two"))
			ids := list{r.id("One"), r.id("Two")}
			assert.Contains(t, r.Fails("move", args{"message_ids": ids, "folder": "Счета"}), "set create")
			moved := r.call("move", args{"message_ids": ids, "folder": "Счета", "create": true})
			assert.Equal(t, leftInInbox == 2, moved.Note != "")

			inbox := r.me.Mails("INBOX")
			require.Len(t, inbox, leftInInbox)
			assert.Contains(t, inbox[0].Raw, "Marked by the user")
			assert.Equal(t, list{"Two", "One"}, r.search(nil))
			assert.Contains(t, r.Fails("move", args{"message_ids": ids, "folder": "Счета"}), "moved or deleted")
			require.Len(t, r.me.Mails("Счета"), 2)
			assert.Equal(t, list{`\flagged`}, r.me.Mails("Счета")[0].Flags)
			if leftInInbox == 1 {
				assert.Equal(t, list{r.id("One"), r.id("Two")}, moved.NewIDs)
			}

			draft := r.call("create_draft", args{"to": list{mailtest.Ada}, "body": "x"})
			r.me.Put("Drafts", note("Discarded"), imap.FlagDeleted)
			assert.Empty(t, r.call("send_draft", args{"message_id": draft.ID}).Notes)
			assert.Len(t, r.me.Mails("Drafts"), leftInInbox)
			assert.NotRegexp(t, `T\d+ (EXPUNGE|CLOSE)`, r.imap.Sent())
		})
	}
}

func TestNewIDsAreInTheOrderOfTheOldOnes(t *testing.T) {
	r := start(t, mailtest.Options{})
	r.me.Put("INBOX", note("One"))
	r.me.Put("INBOX", note("Two"))
	r.me.Put("Work", note("Three"))
	ids := func() list { return list{r.id("Two"), r.id("Three"), r.id("One")} }
	moved := r.call("move", args{"message_ids": ids(), "folder": "archive"})
	assert.Equal(t, ids(), moved.NewIDs)
}

func TestACopyThatIsInDoubtErasesNothing(t *testing.T) {
	r := start(t, mailtest.Options{Extensions: "IMAP4rev1 UIDPLUS"})
	r.me.Put("INBOX", note("One"))
	r.imap.CutAfter("UID COPY", 0)
	assert.Contains(t, r.Fails("move", args{"message_ids": list{r.id("One")}, "folder": "archive"}), rest.OutcomeUnknown)
	assert.Empty(t, r.me.Mails("INBOX")[0].Flags)
}

func TestRolesFindTheFoldersThatExist(t *testing.T) {
	r := start(t, mailtest.Options{})
	r.me.Put("Papierkorb", note("Old"))
	r.me.Put("Work/Archive", note("One"))
	assert.Contains(t, r.OK("move", args{"message_ids": list{r.id("One")}, "folder": "Archive"}).Text, `"folder":"Archive"`)
	assert.Contains(t, r.OK("move", args{"message_ids": list{r.id("One")}, "folder": "Trash"}).Text, `"folder":"Papierkorb"`)
}

func TestFlagsAddUp(t *testing.T) {
	r := start(t, mailtest.Options{})
	r.me.Put("INBOX", note("One"), imap.FlagAnswered)
	ids := list{r.id("One")}
	var calls sync.WaitGroup
	for name, value := range (args{"read": true, "flagged": true, "add_keywords": list{"paid"}}) {
		calls.Go(func() { assert.JSONEq(t, `{"changed":1}`, r.OK("flag", args{"message_ids": ids, name: value}).Text) })
	}
	calls.Wait()
	assert.ElementsMatch(t, list{`\answered`, `\seen`, `\flagged`, "paid"}, r.me.Mails("INBOX")[0].Flags)
	r.OK("flag", args{"message_ids": ids, "read": false, "flagged": false, "remove_keywords": list{"paid"}})

	assert.Contains(t, r.Fails("flag", args{"message_ids": append(ids, ids[0]+"0"), "read": true}), "nothing was changed")
	assert.Contains(t, r.Fails("flag", args{"message_ids": ids, "add_keywords": list{`\Deleted`}}), "cannot be a keyword")
	assert.Contains(t, r.Fails("flag", args{"message_ids": ids}), "give read")
	assert.Equal(t, list{"unread", "answered"}, r.call("get_message", args{"message_id": ids[0]}).Flags)
}
