//go:build services && unix

package connectors

import (
	"archive/zip"
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"io/fs"
	"mime"
	"mime/multipart"
	"net/mail"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
	"github.com/patchbay-mcp/patchbay/e2e/harness/postgres"
	"github.com/patchbay-mcp/patchbay/plugins/mail/mailtest"
)

const invoiceMarkdown = `# Invoice 2026-017

Customer number: C-1042

| Item | Amount |
|---|---|
| Pallets | 1200.00 |
| Freight | 34.50 |
| Total | 1234.50 |
`

// invoiceMail is a mail up to the base64 of its attachment.
const invoiceMail = `From: Ada <ada@example.com>
To: me@example.com
Subject: Invoice for March
Message-ID: <march@example.com>
MIME-Version: 1.0
Content-Type: multipart/mixed; boundary=b

--b

Please check it.
--b
Content-Type: application/pdf; name=invoice.pdf
Content-Transfer-Encoding: base64

`

// Each step takes its arguments from the results before it, as an agent would.
func TestAnInvoiceIsAnsweredWithAWorkbook(t *testing.T) {
	t.Parallel()
	host := mailtest.StartSecure(t)
	p := harness.Install(t)
	gateway := p.Serve()
	authority := filepath.Join(p.Dir, "mail.pem")
	require.NoError(t, os.WriteFile(authority, []byte(host.Certificate), 0o600))
	p.Run("ca", "add", authority)
	add(p, "mail", "mail", host.Settings())
	add(p, "crm", "sql", settings{"url": customerDatabase(t)})
	add(p, "files", "files", nil)
	add(p, "pdf", "pdf", nil)
	client := connect(t, p, gateway, "default")
	call := func(tool, arguments string, values ...any) string {
		return succeed(t, client, tool, fmt.Sprintf(arguments, values...))
	}

	call("pdf__markdown_to_pdf", `{"name":"invoice.pdf","markdown":%q}`, invoiceMarkdown)
	pdf := client.Call("files__read_file", `{"name":"invoice.pdf","encoding":"base64"}`).Text()
	call("files__delete_file", `{"name":"invoice.pdf"}`)
	me := host.Account(mailtest.Me)
	me.Put("INBOX", invoiceMail+pdf+"\n--b--\n")
	me.Put("INBOX", "From: grace@example.com\nSubject: Invoice templates\n\nNothing is attached.")

	found := gjson.Get(call("mail__search", `{"query":"invoice","has_attachment":true}`), "messages").Array()
	require.Len(t, found, 1)
	id := found[0].Get("id").Raw
	invoice := call("mail__get_attachment", `{"message_id":%s,"attachment":%s}`, id, found[0].Get("files.0").Raw)
	read := regexp.MustCompile(`(?s)Customer number: (\S+).*Total\W+([\d.]+)`).FindStringSubmatch(invoice)
	require.NotNil(t, read, invoice)

	customer := gjson.Get(call("crm__query", `{"sql":"SELECT name, credit - $2::numeric FROM customers WHERE number = $1","params":[%q,%q]}`, read[1], read[2]), "rows.0")
	call("files__write_table", `{"name":"check.xlsx","rows":[["Customer","Total","Credit left"],[%s,%s,%s]]}`, customer.Get("0").Raw, read[2], customer.Get("1").String())
	call("mail__send", `{"in_reply_to":%s,"body":"It is within the credit.","attachments":["check.xlsx"]}`, id)

	reply, err := mail.ReadMessage(strings.NewReader(host.Account(mailtest.Ada).Await(1).Raw))
	require.NoError(t, err)
	assert.Equal(t, "Re: Invoice for March", reply.Header.Get("Subject"))
	assert.Equal(t, "<march@example.com>", reply.Header.Get("In-Reply-To"))
	cells := workbookXML(t, attachmentOf(t, reply, "check.xlsx"))
	for _, want := range []string{">Müller &amp; Söhne<", "<v>1234.5", "<v>3765.5"} {
		assert.Contains(t, cells, want)
	}
	assert.Equal(t, []string{`\answered`}, me.Mails("INBOX")[0].Flags, "the invoice is still unread")
	assert.Equal(t, 1, host.Accepted())
	assert.NotContains(t, p.Run("server", "show", "mail")+p.Run("server", "logs", "mail")+p.Run("audit", "--json")+gateway.Log(), mailtest.Password)
}

// customerDatabase returns the URL of an account that may only read.
func customerDatabase(t *testing.T) string {
	url := postgres.StartServer(t).URL()
	conn, err := pgx.Connect(t.Context(), url)
	require.NoError(t, err)
	defer conn.Close(t.Context())
	_, err = conn.Exec(t.Context(), `
		CREATE TABLE customers (number text PRIMARY KEY, name text, credit numeric(10, 2));
		INSERT INTO customers VALUES ('C-1041', 'Acme', 100), ('C-1042', 'Müller & Söhne', 5000);
		CREATE ROLE clerk LOGIN;
		GRANT SELECT ON customers TO clerk`)
	require.NoError(t, err)
	return strings.Replace(url, "postgres@", "clerk@", 1)
}

// attachmentOf uses the standard library, so that the connector does not check its own work.
func attachmentOf(t *testing.T, message *mail.Message, name string) []byte {
	_, parameters, err := mime.ParseMediaType(message.Header.Get("Content-Type"))
	require.NoError(t, err)
	parts := multipart.NewReader(message.Body, parameters["boundary"])
	for {
		part, err := parts.NextPart()
		require.NoError(t, err)
		if part.FileName() == name {
			content, err := io.ReadAll(base64.NewDecoder(base64.StdEncoding, part))
			require.NoError(t, err)
			return content
		}
	}
}

// workbookXML returns the first sheet, and the texts that it refers to if they are kept apart.
func workbookXML(t *testing.T, workbook []byte) string {
	archive, err := zip.NewReader(bytes.NewReader(workbook), int64(len(workbook)))
	require.NoError(t, err)
	sheet, err := fs.ReadFile(archive, "xl/worksheets/sheet1.xml")
	require.NoError(t, err)
	texts, _ := fs.ReadFile(archive, "xl/sharedStrings.xml")
	return string(sheet) + string(texts)
}
