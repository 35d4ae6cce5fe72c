package google

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/rest"
)

type label struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

type labelList struct {
	Labels []label `json:"labels"`
}

func (c *connector) labels(ctx context.Context) (labelList, error) {
	return rest.Get[labelList](ctx, c.gmail, mailbox+"/labels", nil)
}

func (c *connector) listLabels(ctx context.Context, _ struct{}) (sdk.Result, error) {
	return kit.Result(c.labels(ctx))
}

type newLabel struct {
	Name string `json:"name" doc:"Its name. Bills/Paid goes below an existing label Bills."`
}

type createdLabel struct {
	label
	Existed bool `json:"already_existed,omitzero"`
}

func (c *connector) createLabel(ctx context.Context, in newLabel) (sdk.Result, error) {
	name := strings.TrimSpace(in.Name)
	if name == "" {
		return sdk.Result{}, errors.New("name is empty: give the label's name")
	}
	body := map[string]string{"name": name, "labelListVisibility": "labelShow", "messageListVisibility": "show"}
	created, createErr := rest.Call[label](ctx, c.gmail, rest.Request{Path: mailbox + "/labels", JSON: body})
	if rest.As(createErr).Status != http.StatusConflict {
		return kit.Result(createdLabel{label: created}, createErr)
	}
	list, err := c.labels(ctx)
	if err != nil {
		return sdk.Result{}, err
	}
	at := slices.IndexFunc(list.Labels, func(l label) bool { return strings.EqualFold(l.Name, name) })
	if at < 0 {
		return sdk.Result{}, createErr
	}
	return sdk.JSON(createdLabel{list.Labels[at], true})
}

// nameLabels replaces the IDs of the user's own labels with their names. Gmail's built-in labels
// have their names as IDs.
func (c *connector) nameLabels(ctx context.Context, messages []message) (err error) {
	var list labelList
	for _, m := range messages {
		for i, id := range m.Labels {
			if list.Labels == nil && strings.HasPrefix(id, "Label_") {
				list, err = c.labels(ctx)
				if err != nil {
					return err
				}
			}
			if at := slices.IndexFunc(list.Labels, func(l label) bool { return l.ID == id }); at >= 0 {
				m.Labels[i] = list.Labels[at].Name
			}
		}
	}
	return nil
}

type labelChange struct {
	Messages []string `json:"message_ids,omitzero" max:"1000" doc:"The messages to change."`
	Thread   string   `json:"thread_id,omitzero" doc:"Or a whole thread."`
	Add      []string `json:"add,omitzero" doc:"Labels to add, by name or ID."`
	Remove   []string `json:"remove,omitzero" doc:"Labels to remove."`
}

func (c *connector) modifyLabels(ctx context.Context, in labelChange) (string, error) {
	if (len(in.Messages) == 0) == (in.Thread == "") || len(in.Add)+len(in.Remove) == 0 {
		return "", errors.New("give either message_ids or thread_id, and labels to add or remove")
	}
	list, err := c.labels(ctx)
	if err != nil {
		return "", err
	}
	var ids []string
	for _, name := range slices.Concat(in.Add, in.Remove) {
		found, err := kit.Pick("label", name, list.Labels, func(l label) kit.Names { return kit.Names{ID: l.ID, Name: l.Name} })
		if err != nil {
			return "", err
		}
		ids = append(ids, found.ID)
	}
	body := struct {
		Messages []string `json:"ids,omitempty"`
		Add      []string `json:"addLabelIds,omitempty"`
		Remove   []string `json:"removeLabelIds,omitempty"`
	}{in.Messages, ids[:len(in.Add)], ids[len(in.Add):]}
	if slices.Contains(body.Add, "TRASH") || slices.Contains(body.Add, "SPAM") {
		return "", errors.New("mail labelled TRASH or SPAM is deleted after 30 days, which this tool may not cause: use gmail_trash")
	}
	path := mailbox + "/messages/batchModify"
	if in.Thread != "" {
		path = rest.Path(mailbox+"/threads/%s/modify", in.Thread)
	}
	_, err = c.gmail.Send(ctx, rest.Request{Path: path, JSON: body})
	return "Changed the labels.", err
}

type mailRef struct {
	Message string `json:"message_id,omitzero" doc:"One message."`
	Thread  string `json:"thread_id,omitzero" doc:"Or a whole thread."`
}

func (c *connector) trashMail(ctx context.Context, in mailRef) (string, error) {
	if (in.Message == "") == (in.Thread == "") {
		return "", errors.New("give either message_id or thread_id")
	}
	path := rest.Path(mailbox+"/messages/%s/trash", in.Message)
	if in.Thread != "" {
		path = rest.Path(mailbox+"/threads/%s/trash", in.Thread)
	}
	_, err := rest.Call[struct{}](ctx, c.gmail, rest.Request{Method: http.MethodPost, Path: path})
	return "Moved it to the trash.", err
}
