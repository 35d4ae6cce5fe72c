package mail

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/mail"
	"net/smtp"
	"net/textproto"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/rest"
	"github.com/patchbay-mcp/patchbay/plugins/internal/email"
	"github.com/patchbay-mcp/patchbay/plugins/internal/reply"
)

// errMaybeSent follows the loss of the server's answer to a whole mail.
var errMaybeSent = errors.New(rest.OutcomeUnknown + ": the mail may have been sent, and was not sent again. Ask a recipient before you repeat it") //nolint:staticcheck // It starts with the words that every connector uses.

// submit sends a mail once. Unless its error is [errMaybeSent], a failure means that nobody got it.
func (c *connector) submit(ctx context.Context, recipients []string, raw []byte) error {
	defer reply.ReleaseWhenIdle()
	ctx, cancel := reply.InTime(ctx, callTime)
	defer cancel()
	client, err := connectSMTP(ctx, c.smtp)
	if err != nil {
		return fmt.Errorf("nothing was sent: %w", err)
	}
	defer client.hangUp()
	defer context.AfterFunc(ctx, func() { client.socket.Close() })()
	err = client.send(c.sender.Address, recipients, raw)
	if err != nil && !errors.Is(err, errMaybeSent) {
		return fmt.Errorf("nothing was sent: %w", err)
	}
	return err
}

// smtpClient is signed in to the SMTP server. Each mail gets a new one, so none is sent on a connection that died while idle.
type smtpClient struct {
	*smtp.Client
	socket net.Conn
}

func connectSMTP(ctx context.Context, e endpoint) (client smtpClient, err error) {
	client.socket, err = e.connect(ctx, func(socket net.Conn, config *tls.Config) (err error) {
		client.Client, err = smtp.NewClient(socket, e.host)
		if err != nil {
			return err
		}
		if err := client.Hello(addressLiteral(socket.LocalAddr())); err != nil {
			return err
		}
		if err := client.secure(e, config); err != nil {
			return err
		}
		return client.signIn(e)
	})
	return client, err
}

// addressLiteral is how a client without a name of its own greets. Strict servers refuse "localhost".
func addressLiteral(local net.Addr) string {
	tcp, isTCP := local.(*net.TCPAddr)
	switch {
	case !isTCP:
		return "[127.0.0.1]"
	case tcp.IP.To4() == nil:
		return "[IPv6:" + tcp.IP.String() + "]"
	default:
		return "[" + tcp.IP.String() + "]"
	}
}

func (c smtpClient) secure(e endpoint, config *tls.Config) error {
	offered, _ := c.Extension("STARTTLS")
	switch {
	case e.implicitTLS, !offered && e.tlsOptional:
		return nil
	case !offered:
		return errNoTLS
	default:
		return c.StartTLS(config)
	}
}

// hangUp does not wait for the answer to QUIT, which changes nothing.
func (c smtpClient) hangUp() {
	_ = c.socket.SetWriteDeadline(time.Now().Add(time.Second))
	_ = c.Text.PrintfLine("QUIT")
	c.socket.Close()
}

func (c smtpClient) send(sender string, recipients []string, raw []byte) error {
	options, err := c.mailOptions(sender+strings.Join(recipients, ""), raw)
	if err != nil {
		return err
	}
	if err := c.command("MAIL FROM:" + bracketed(sender) + options); err != nil {
		return smtpFailure("mail from "+sender, err)
	}
	if err := c.addRecipients(recipients); err != nil {
		return err
	}
	data, err := c.Data()
	if err != nil {
		return smtpFailure("the mail", err)
	}
	if _, err := data.Write(raw); err != nil {
		return smtpFailure("the mail", err)
	}
	// Closing writes the final dot. From then on, only the server's refusal shows that the mail was not taken.
	err = data.Close()
	if refusal, answered := errors.AsType[*textproto.Error](err); answered && refusal.Code >= 400 {
		return smtpFailure("the mail", err)
	}
	if err != nil {
		return fmt.Errorf("the SMTP server did not confirm the mail (%w). %w", err, errMaybeSent)
	}
	return nil
}

// mailOptions asks only for what the mail needs. Package smtp always asks for SMTPUTF8,
// with which a server may refuse to pass the mail to one that lacks it.
func (c smtpClient) mailOptions(addresses string, raw []byte) (options string, err error) {
	if offered, stated := c.Extension("SIZE"); offered {
		if limit, _ := strconv.ParseUint(stated, 10, 64); limit > 0 && uint64(len(raw)) > limit {
			return "", fmt.Errorf("the mail is %s once encoded, and the SMTP server takes %s: attach less, or send a link",
				humanize.IBytes(uint64(len(raw))), humanize.IBytes(limit))
		}
		options += " SIZE=" + strconv.Itoa(len(raw))
	}
	if !email.IsASCII([]byte(addresses)) {
		if offered, _ := c.Extension("SMTPUTF8"); !offered {
			return "", errors.New("the SMTP server takes only addresses in ASCII")
		}
		options += " SMTPUTF8"
	}
	if !email.IsASCII(raw) {
		if offered, _ := c.Extension("8BITMIME"); !offered {
			return "", errors.New("the SMTP server takes no 8-bit mail: save the message with save_attachment, and attach that file")
		}
		options += " BODY=8BITMIME"
	}
	return options, nil
}

// addRecipients fails if any is refused. The caller can then mend the list and send again, and nobody gets two.
func (c smtpClient) addRecipients(recipients []string) error {
	var refusals []string
	added := map[string]bool{}
	for _, recipient := range recipients {
		if added[strings.ToLower(recipient)] {
			continue
		}
		added[strings.ToLower(recipient)] = true
		err := c.command("RCPT TO:" + bracketed(recipient))
		if refusal, refused := errors.AsType[*textproto.Error](err); refused {
			refusals = append(refusals, fmt.Sprintf("%s (%s)", recipient, wordsOf(refusal)))
		} else if err != nil && refusals == nil {
			return smtpFailure(recipient, err)
		}
	}
	if refusals != nil {
		return fmt.Errorf("the SMTP server refused %s. Correct or remove each, and send again", strings.Join(refusals, ", "))
	}
	return nil
}

func (c smtpClient) command(line string) error {
	if err := c.Text.PrintfLine("%s", line); err != nil {
		return err
	}
	_, _, err := c.Text.ReadResponse(25)
	return err
}

// bracketed quotes an address whose first half has spaces or brackets, so that it stays one argument.
func bracketed(address string) string { return (&mail.Address{Address: address}).String() }

func smtpFailure(what string, err error) error {
	if refusal, refused := errors.AsType[*textproto.Error](err); refused {
		return fmt.Errorf("the SMTP server refused %s (%s)", what, wordsOf(refusal))
	}
	return fmt.Errorf("the connection to the SMTP server failed (%w); try again", err)
}

func wordsOf(refusal *textproto.Error) string {
	words := fmt.Sprint(refusal.Code, " ", cmp.Or(strings.Join(strings.Fields(refusal.Msg), " "), "no reason"))
	if refusal.Code/100 == 4 {
		return words + "; it may work later"
	}
	return words
}
