// Package mail is the connector for one account of any provider: IMAP to read and file mail, SMTP to send it.
package mail

import (
	"cmp"
	"context"
	"errors"
	"net/mail"
	"strings"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins/internal/email"
)

type connector struct {
	IMAPHost string `json:"imap_host" doc:"The IMAP server, such as imap.example.com."`
	IMAPPort int    `json:"imap_port" default:"993" doc:"Its port."`
	IMAPTLS  string `json:"imap_tls" default:"auto" enum:"auto,implicit,starttls" doc:"How TLS starts. With auto it is implicit on port 993, and by STARTTLS on any other."`
	User     string `json:"user" doc:"The account's name, which is usually its address."`
	Password string `json:"password" secret:"true" doc:"Its password. Many providers require an app password."`

	SMTPHost     string `json:"smtp_host,omitzero" doc:"The SMTP server. Without it, the tools that send are off."`
	SMTPPort     int    `json:"smtp_port" default:"587" doc:"Its port."`
	SMTPTLS      string `json:"smtp_tls" default:"auto" enum:"auto,implicit,starttls" doc:"How TLS starts. With auto it is implicit on port 465, and by STARTTLS on any other."`
	SMTPUser     string `json:"smtp_user,omitzero" doc:"The name for SMTP, if it is not user."`
	SMTPPassword string `json:"smtp_password,omitzero" secret:"true" doc:"The password for SMTP, if it is not password."`
	From         string `json:"from,omitzero" doc:"The sender, as Ada Lovelace <ada@example.com>. By default it is user."`
	SaveSent     bool   `json:"save_sent" default:"true" doc:"File a copy of each mail in the Sent folder. Turn it off if the provider does so too, and you see two."`

	imap, smtp endpoint
	sender     *mail.Address
	pool       pool
}

// Plugin defines the mail connector.
func Plugin() *sdk.Plugin {
	return sdk.New("mail", "Search, read, file and send the mail of any IMAP and SMTP account.",
		sdk.OwnData[connector]("move", "flag"),
		sdk.UsesNetwork[connector](),
		sdk.UsesFiles[connector](),
		sdk.OnOpen((*connector).open),
		sdk.OnCheck((*connector).check),
		sdk.Offers((*connector).offers),

		sdk.ReadTool("search", "Find mail: folder by folder, the inbox first, and in each the latest first.", inSession((*session).search)),
		sdk.ReadTool("get_message", "Read a message and list its attachments. It stays unread.", inSession((*session).getMessage)),
		sdk.ReadTool("get_thread", "Read the latest 20 messages of a message's conversation, oldest first. The cursor leads to earlier ones.", inSession((*session).getThread)),
		sdk.ReadTool("get_attachment", "Read an attachment that is a document, text or a picture.", inSession((*session).getAttachment)),
		sdk.ReadTool("list_folders", "List the folders, with their roles and counts.", inSession((*session).listFolders)),

		sdk.WriteTool("save_attachment", "Save an attachment, or a whole message, as a new workspace file.", inSession((*session).saveAttachment)),
		sdk.WriteTool("create_draft", "Save a mail, a reply or a forward as a draft.", (*connector).createDraft),
		sdk.WriteTool("flag", "Mark messages as read or flagged, or take that back.", inSession((*session).flag)),
		sdk.DestructiveTool("move", "Move messages to a folder, such as archive or trash. They get new IDs.", inSession((*session).move)),
		sdk.DestructiveTool("send", "Send a mail, a reply or a forward. If any recipient is refused, nobody gets it.", (*connector).send),
		sdk.DestructiveTool("send_draft", "Send a draft as it is, and remove it from the drafts.", (*connector).sendDraft),
	)
}

func (c *connector) offers(tool string) bool {
	return c.SMTPHost != "" || !strings.HasPrefix(tool, "send")
}

func (c *connector) open(context.Context) (err error) {
	c.pool = newPool()
	c.User = strings.TrimSpace(c.User)
	c.imap, err = newEndpoint(imapProtocol, c.IMAPHost, c.IMAPPort, c.IMAPTLS)
	if err != nil {
		return err
	}
	c.imap.user = c.User
	c.imap.password = c.Password
	if senders, _ := email.ParseAddresses(cmp.Or(c.From, c.User)); len(senders) == 1 {
		c.sender = senders[0]
		encodeDomain(c.sender)
	}
	// An account that does not send needs no address.
	if c.sender == nil && (c.From != "" || c.SMTPHost != "") {
		return errors.New(`setting "from" must be the account's address, as ada@example.com or Ada Lovelace <ada@example.com>`)
	}
	if c.SMTPHost == "" {
		return nil
	}
	c.smtp, err = newEndpoint(smtpProtocol, c.SMTPHost, c.SMTPPort, c.SMTPTLS)
	c.smtp.user = cmp.Or(strings.TrimSpace(c.SMTPUser), c.User)
	c.smtp.password = cmp.Or(c.SMTPPassword, c.Password)
	return err
}

// check signs in to both servers, and sends nothing.
func (c *connector) check(ctx context.Context) error {
	err := c.use(ctx, func(s *session) error {
		_, err := s.open(inbox, forReading)
		return err
	})
	if err != nil || c.SMTPHost == "" {
		return err
	}
	client, err := connectSMTP(ctx, c.smtp)
	if err != nil {
		return err
	}
	client.hangUp()
	return nil
}
