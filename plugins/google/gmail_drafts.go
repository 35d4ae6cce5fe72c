package google

import (
	"context"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/rest"
)

type apiDraft struct {
	ID      string     `json:"id"`
	Message apiMessage `json:"message"`
}

func (c *connector) listDrafts(ctx context.Context, in mailFilter) (sdk.Result, error) {
	found, err := rest.Get[struct {
		Drafts []apiDraft `json:"drafts"`
		Next   string     `json:"nextPageToken"`
	}](ctx, c.gmail, mailbox+"/drafts", in.query())
	if err != nil {
		return sdk.Result{}, err
	}
	messages, err := c.summaries(ctx, kit.Each(found.Drafts, func(d apiDraft) apiMessage { return d.Message }))
	if err != nil {
		return sdk.Result{}, err
	}
	draftOf := map[string]string{}
	for _, draft := range found.Drafts {
		draftOf[draft.Message.ID] = draft.ID
	}
	for i := range messages {
		messages[i].Draft = draftOf[messages[i].ID]
	}
	return sdk.JSON(messagePage{messages, found.Next})
}
