package google

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/rest"
	"github.com/patchbay-mcp/patchbay/plugins/internal/email"
)

// maxInline is the largest message that goes inside the JSON request, and not as an upload.
const maxInline = 3 << 20

// letter is a mail to be sent, with Gmail's thread if it is a reply.
type letter struct {
	*email.Letter
	thread string
}

type apiOutgoing struct {
	Thread string `json:"threadId,omitzero"`
	Raw    string `json:"raw,omitzero"`
}

type receipt struct {
	Draft  string `json:"draft_id,omitzero"`
	ID     string `json:"id"`
	Thread string `json:"thread_id"`
	email.Receipt
}

func (l *letter) receipt(draft string, m apiMessage) (sdk.Result, error) {
	return sdk.JSON(receipt{draft, m.ID, m.Thread, l.Receipt(l.Subject)})
}

func (c *connector) sendMail(ctx context.Context, in email.Outgoing) (sdk.Result, error) {
	l, err := c.compose(ctx, in)
	if err != nil {
		return sdk.Result{}, err
	}
	if len(l.All()) == 0 {
		return sdk.Result{}, email.ErrNoRecipient
	}
	sent, err := post[apiMessage](ctx, c.gmail, mailbox+"/messages/send", l, func(m apiOutgoing) any { return m })
	if err != nil {
		return sdk.Result{}, err
	}
	return l.receipt("", sent)
}

func (c *connector) createDraft(ctx context.Context, in email.Outgoing) (sdk.Result, error) {
	l, err := c.compose(ctx, in)
	if err != nil {
		return sdk.Result{}, err
	}
	draft, err := post[apiDraft](ctx, c.gmail, mailbox+"/drafts", l, func(m apiOutgoing) any { return map[string]apiOutgoing{"message": m} })
	if err != nil {
		return sdk.Result{}, err
	}
	return l.receipt(draft.ID, draft.Message)
}

// post hands a letter to Gmail, in the request body that wrap makes.
func post[T any](ctx context.Context, api *rest.Client, path string, l *letter, wrap func(apiOutgoing) any) (T, error) {
	raw := l.Encode()
	if len(raw) <= maxInline {
		return rest.Call[T](ctx, api, rest.Request{Path: path, JSON: wrap(apiOutgoing{l.thread, base64.URLEncoding.EncodeToString(raw)})})
	}
	start := rest.Request{Path: path, Query: rest.Query(), JSON: wrap(apiOutgoing{Thread: l.thread})}
	return upload[T](ctx, api, start, media{bytes.NewReader(raw), int64(len(raw)), "message/rfc822"})
}

func (c *connector) compose(ctx context.Context, in email.Outgoing) (*letter, error) {
	composed, err := email.Compose(ctx, in)
	if err != nil {
		return nil, err
	}
	l := &letter{Letter: composed}
	if in.InReplyTo == "" {
		return l, nil
	}
	return l, c.makeReply(ctx, l, in)
}

// makeReply turns the letter into a reply. Gmail threads one only if its thread, references and subject all fit.
func (c *connector) makeReply(ctx context.Context, l *letter, in email.Outgoing) error {
	original, err := c.fetchMessage(ctx, in.InReplyTo, "From", "Reply-To", "To", "Cc", "Subject", "Message-ID", "References", "In-Reply-To")
	if err != nil {
		return err
	}
	header := original.Payload.header()
	if subject := header.Text("Subject"); in.Subject != "" && !strings.EqualFold(baseSubject(in.Subject), baseSubject(subject)) {
		return fmt.Errorf("a reply keeps the subject %q, or it would leave the thread: leave subject out", subject)
	}
	l.thread = original.Thread
	// The reply takes the original's spelling of the subject.
	l.Subject = ""
	if err := l.Answer(header, slices.Contains(original.Labels, "SENT")); err != nil {
		return err
	}
	if !in.ReplyAll {
		return nil
	}
	own, err := c.ownAddress(ctx)
	if err != nil {
		return err
	}
	return l.CopyAll(header, own)
}

// baseSubject is a subject without its "Re:".
func baseSubject(subject string) string {
	subject = strings.Join(strings.Fields(subject), " ")
	for len(subject) >= 3 && strings.EqualFold(subject[:3], "re:") {
		subject = strings.TrimSpace(subject[3:])
	}
	return subject
}
