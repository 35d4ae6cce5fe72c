package google_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/apitest"
	"github.com/patchbay-mcp/patchbay/plugins/google/googletest"
)

const planLink = "https://docs.google.com/document/d/plan/edit"

func TestAppendingToADoc(t *testing.T) {
	fake, c := start(t)
	goals, minutes := &fake.Doc.Tabs[0], &fake.Doc.Tabs[1]
	assert.Contains(t, c.OK("drive_append_to_doc", args{"file": planLink, "text": "Party 🎉\r\nRest\n"}).Text, `"Goals"`)
	assert.Equal(t, "Launch 🚀 in March\nHire in March\nParty 🎉\nRest\n", goals.Body)
	const added = "Party 🎉\nRest"
	assert.Equal(t, list{added, added, added}, goals.Restyled, "an emoji counts as two units")

	c.OK("drive_append_to_doc", args{"file": planLink + "?tab=t.1#heading=h.1", "text": "One"})
	c.OK("drive_append_to_doc", args{"file": planLink + "?tab=t.0", "tab": "minutes", "text": "Two"})
	assert.Equal(t, "One\nTwo\n", minutes.Body, "an empty last paragraph is used")
	assert.Equal(t, list{"One", "One", "One", "Two", "Two", "Two"}, minutes.Restyled)

	assert.Contains(t, c.Fails("drive_append_to_doc", args{"file": plan, "tab": "Costs", "text": "a"}), "Minutes")
	assert.Contains(t, c.Fails("drive_append_to_doc", args{"file": plan, "text": " \n"}), "empty")
	assert.Contains(t, c.Fails("drive_append_to_doc", args{"file": plan, "text": "a\uF8FF"}), "U+F8FF")
	assert.Equal(t, 3, fake.Doc.Revision)
}

func TestReplacingInADoc(t *testing.T) {
	fake, c := start(t)
	goals, minutes := &fake.Doc.Tabs[0], &fake.Doc.Tabs[1]
	minutes.Body = "Met in March\nDraft\n"
	for old, want := range map[string]string{
		"March": "3 times", "Draft": "2 times", "march": "not in the document", "": "drive_append_to_doc", "March\nHire": "one paragraph",
	} {
		assert.Contains(t, c.Fails("drive_replace_in_doc", args{"file": plan, "old_text": old, "new_text": "x"}), want)
	}
	assert.Empty(t, fake.Requests("POST *"))

	assert.JSONEq(t, `{"replaced":1,"tabs_searched":["Goals","Minutes"]}`,
		c.OK("drive_replace_in_doc", args{"file": plan, "old_text": "🚀 in March", "new_text": "in $1 May"}).Text)
	assert.Contains(t, string(fake.Last("POST *").Body), `"matchCase":true`)
	c.OK("drive_replace_in_doc", args{"file": planLink + "?tab=t.0", "old_text": "Draft", "new_text": ""})
	assert.Contains(t, c.OK("drive_replace_in_doc", args{"file": plan, "old_text": "March", "new_text": "June", "replace_all": true}).Text, `"replaced":2`)
	assert.Equal(t, list{"Launch in $1 May\nHire in June\n", "\n", "Met in June\nDraft\n"}, list{goals.Body, goals.Footer, minutes.Body})
}

func TestMatchesInTablesCountAndThoseAcrossAPictureDoNot(t *testing.T) {
	fake, c := start(t)
	const match = `{"content":[{"paragraph":{"elements":[{"textRun":{"content":"ab\n"}}]}}]}`
	fake.Once("GET *", apitest.JSON(http.StatusOK, `{"revisionId":"0","tabs":[{"documentTab":{"headers":{"h":`+match+`},"footnotes":{"f":`+match+`},
		"body":{"content":[{"table":{"tableRows":[{"tableCells":[`+match+`]}]}},{"tableOfContents":`+match+`},
		{"paragraph":{"elements":[{"textRun":{"content":"a"}},{"inlineObjectElement":{}},{"textRun":{"content":"b\n"}}]}}]}}}]}`))
	assert.Contains(t, c.Fails("drive_replace_in_doc", args{"file": plan, "old_text": "ab", "new_text": "x"}), "4 times")
}

func TestADocThatChangedIsReadAgain(t *testing.T) {
	fake, c := start(t)
	fake.Once("GET *", apitest.JSON(http.StatusOK, `{"revisionId":"older","tabs":[{"tabProperties":{"tabId":"t.0"},
		"documentTab":{"body":{"content":[{"paragraph":{"elements":[{"textRun":{"content":"March\n"}}]}}]}}}]}`))
	assert.Contains(t, c.Fails("drive_replace_in_doc", args{"file": plan, "old_text": "March", "new_text": "May"}), "2 times")
	assert.Zero(t, fake.Doc.Revision)

	fake.Once("POST *", googletest.Error(http.StatusBadRequest, "badRequest", "Invalid requests[0]"))
	assert.Contains(t, c.Fails("drive_append_to_doc", args{"file": plan, "text": "a"}), "Invalid requests[0]")
	fake.Once("GET *", apitest.JSON(http.StatusOK, `{"documentId":"plan"}`))
	assert.Contains(t, c.Fails("drive_append_to_doc", args{"file": plan, "text": "a"}), "not edit it")
	assert.Len(t, fake.Requests("POST *"), 2)
}

func TestLinesAppendedAtOnceAllStay(t *testing.T) {
	fake, c := start(t)
	var lines list
	var calls sync.WaitGroup
	for n := range 6 {
		line := fmt.Sprint("Line ", n)
		lines = append(lines, line)
		calls.Go(func() { c.OK("drive_append_to_doc", args{"file": plan, "tab": "Minutes", "text": line}) })
	}
	calls.Wait()
	assert.ElementsMatch(t, lines, strings.Split(strings.TrimSuffix(fake.Doc.Tabs[1].Body, "\n"), "\n"))
}
