package mail

import (
	"context"
	"fmt"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
	"github.com/patchbay-mcp/patchbay/plugins/internal/document"
	"github.com/patchbay-mcp/patchbay/plugins/internal/email"
)

const maxBody = 100_000

type messageRef struct {
	Message string `json:"message_id" doc:"The message's ID."`
}

func (s *session) getMessage(_ context.Context, in messageRef) (sdk.Result, error) {
	m, err := s.find(in.Message)
	if err != nil {
		return sdk.Result{}, err
	}
	return kit.Result(m.read(maxBody))
}

type attachmentRef struct {
	messageRef
	Attachment string `json:"attachment,omitzero" doc:"Its file name, or its part from get_message. Without it, the whole message as an .eml file."`
}

func (s *session) attachment(in attachmentRef, open email.Opener) (kit.Download, error) {
	m, err := s.find(in.Message)
	if err != nil {
		return kit.Download{}, err
	}
	if in.Attachment != "" {
		return open(m.Part, in.Attachment)
	}
	content, err := s.fetch(m.id, nil)
	return kit.Download{Name: fmt.Sprintf("message-%d.eml", m.id.uid), Body: content}, err
}

type attachmentPages struct {
	attachmentRef
	document.Selection
}

func (s *session) getAttachment(ctx context.Context, in attachmentPages) (sdk.Result, error) {
	file, err := s.attachment(in.attachmentRef, email.Part.Readable)
	if err != nil {
		return sdk.Result{}, err
	}
	return document.Show(ctx, file, in.Selection, "use save_attachment")
}

type attachmentCopy struct {
	attachmentRef
	SaveAs string `json:"save_as,omitzero" doc:"The new file's name; by default the attachment's."`
}

func (s *session) saveAttachment(ctx context.Context, in attachmentCopy) (sdk.Result, error) {
	file, err := s.attachment(in.attachmentRef, email.Part.Download)
	if err != nil {
		return sdk.Result{}, err
	}
	return file.Save(ctx, in.SaveAs)
}
