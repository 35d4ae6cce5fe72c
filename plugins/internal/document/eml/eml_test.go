package eml_test

import (
	"encoding/base64"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/patchbay-mcp/patchbay/plugins/internal/document"
	"github.com/patchbay-mcp/patchbay/plugins/internal/document/documenttest"
	"github.com/patchbay-mcp/patchbay/plugins/internal/document/eml"
	"github.com/patchbay-mcp/patchbay/plugins/internal/document/format"
)

func read(t testing.TB, name, content string, selection document.Selection) (document.Excerpt, error) {
	return document.Read(t.Context(), document.File{Name: name, Data: strings.NewReader(content), Size: int64(len(content))}, selection)
}

func order(t testing.TB) string {
	content, err := os.ReadFile("testdata/order.eml")
	require.NoError(t, err)
	return string(content)
}

const orderAsMarkdown = `[Part 1: Message]

- From: Zoë Müller <zoe@example.com>
- To: me@example.com, Grace <grace@example.com>
- Date: Tue, 03 Mar 2026 09:30:00 +0100
- Subject: Order for Köln

Grüße, the order is attached.

An enclosed mail:

> - From: ada@example.com
> - Subject: Approval
> 
> I approve.
> Ada

[Part 2: message/rfc822]

[This is an enclosed mail, which part 1 quotes.]

[Part 3: Größen.csv]

item,price
Café,4 €

[Part 4: raw data.bin]

[This attachment is 4 B of application/octet-stream, which is neither text nor a document.]`

func TestAMailHoweverItWasSaved(t *testing.T) {
	saved := order(t)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(saved)
	require.NoError(t, err)
	for name, content := range map[string]string{
		"LF": saved, "CRLF": strings.ReplaceAll(saved, "\n", "\r\n"), "CR": strings.ReplaceAll(saved, "\n", "\r"),
		"mark": "\ufeff" + saved, "UTF-16": utf16, "empty first line": "\n" + saved,
		"from a mailbox": "From zoe@example.com Tue Mar  3 09:30:00 2026\n" + saved,
	} {
		excerpt, err := read(t, "Order.EML", content, document.Selection{})
		require.NoError(t, err, name)
		assert.Equal(t, orderAsMarkdown, excerpt.Markdown, name)
		assert.Empty(t, excerpt.Notes, name)
	}
}

func TestAnAttachmentIsPickedByName(t *testing.T) {
	excerpt, err := read(t, "a.eml", order(t), document.Selection{Pages: "Größen.csv"})
	require.NoError(t, err)
	assert.Equal(t, "[Part 3: Größen.csv]\n\nitem,price\nCafé,4 €", excerpt.Markdown)
}

func TestHTMLAndAnAttachedPDFAreConverted(t *testing.T) {
	pdf := base64.StdEncoding.EncodeToString([]byte(documenttest.PDF("Invoice 17", "Terms")))
	mail := "Content-Type: multipart/mixed; boundary=b\n\n--b\nContent-Type: text/html\n\n<a href='https://example.com/pay'>Pay</a>\n" +
		"--b\nContent-Type: application/octet-stream; name=invoice\nContent-Transfer-Encoding: base64\n\n" + pdf + "\n--b--\n"
	excerpt, err := read(t, "a.eml", mail, document.Selection{})
	require.NoError(t, err)
	assert.Contains(t, excerpt.Markdown, "[Pay](https://example.com/pay)")
	assert.Regexp(t, `\[Part 2: invoice\]\s+\[Its page 1\]\s+Invoice 17\s+\[Its page 2\]\s+Terms`, excerpt.Markdown)
}

func TestAMailThatIsCutOffSaysSo(t *testing.T) {
	cut, _, _ := strings.Cut(order(t), "0KQ2Fm")
	excerpt, err := read(t, "a.eml", cut, document.Selection{})
	require.NoError(t, err)
	assert.Contains(t, excerpt.Markdown, "the order is attached")
	assert.Contains(t, strings.Join(excerpt.Notes, " "), "cut off")
}

func TestALongTextGoesOnAtTheCursor(t *testing.T) {
	const lines = 20_000
	mail := "Subject: Log\n\n" + strings.Repeat("a line\n", lines)
	found := 0
	for selection := (document.Selection{Pages: "1"}); selection != (document.Selection{}); {
		excerpt, err := read(t, "a.eml", mail, selection)
		require.NoError(t, err)
		found += strings.Count(excerpt.Markdown, "a line")
		selection = document.Selection{Cursor: excerpt.NextCursor}
	}
	assert.Equal(t, lines, found)
}

func TestRefusals(t *testing.T) {
	_, err := read(t, "note.txt", order(t), document.Selection{})
	assert.ErrorIs(t, err, document.ErrNotDocument)
	_, err = read(t, "a.eml", "Just some words.\n", document.Selection{})
	assert.ErrorIs(t, err, format.ErrDamaged)
	for _, mail := range []string{
		strings.Repeat("Content-Type: message/rfc822\n\n", 100_000),
		"Content-Type: multipart/mixed; boundary=b\n\n" + strings.Repeat("--b\n", 1_000_000),
		"Subject: " + strings.Repeat("=?", 1<<20),
	} {
		_, err = read(t, "a.eml", mail, document.Selection{})
		assert.ErrorIs(t, err, format.ErrLimit)
	}
}

func TestADamagedAttachmentSparesTheRest(t *testing.T) {
	pages := format.Format{
		Detect: func(file format.File) bool { return file.HasExtension(".csv") },
		Open: func(format.File) (format.Document, error) {
			return format.Document{Unit: "page", Parts: 2, Write: func(part int, out io.Writer) error {
				_, err := io.WriteString(out, []string{"The only page."}[part])
				return err
			}}, nil
		},
	}
	mail := order(t)
	opened, err := eml.Format(func() []format.Format { return []format.Format{pages} }).Open(format.File{
		Data: io.NewSectionReader(strings.NewReader(mail), 0, int64(len(mail))), Budget: format.NewBudget(t.Context(), int64(len(mail))),
	})
	require.NoError(t, err)
	var text strings.Builder
	require.NoError(t, opened.Write(2, &text))
	assert.Regexp(t, `\[Its page 1\]\s+The only page.\s+\[Its page 2\]\s+\[This attachment is damaged`, text.String())
}
