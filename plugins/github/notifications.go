package github

import (
	"context"
	"fmt"
	"path"
	"strconv"

	gh "github.com/google/go-github/v93/github"
)

// maxNotifications is the largest page of them that GitHub gives.
const maxNotifications = 50

type notificationFilter struct {
	Repo          string `json:"repo,omitzero" doc:"Only this repository's, as owner/name."`
	IncludeRead   bool   `json:"include_read,omitzero" doc:"Also those that were read."`
	Participating bool   `json:"participating,omitzero" doc:"Only where you take part or are mentioned."`
	paging
}

type notification struct {
	ID      string `json:"id"`
	Repo    string `json:"repo"`
	Type    string `json:"type"`
	Number  int    `json:"number,omitzero"`
	Title   string `json:"title"`
	Reason  string `json:"reason"`
	Unread  bool   `json:"unread,omitzero"`
	Updated string `json:"updated"`
}

func notificationOf(n *gh.Notification) notification {
	subject := n.GetSubject()
	shown := notification{
		ID: n.GetID(), Repo: n.GetRepository().GetFullName(), Type: subject.GetType(), Title: subject.GetTitle(),
		Reason: n.GetReason(), Unread: n.GetUnread(), Updated: stamp(n.GetUpdatedAt()),
	}
	if shown.Type == "Issue" || shown.Type == "PullRequest" {
		shown.Number, _ = strconv.Atoi(path.Base(subject.GetURL())) // With no number, the title still tells.
	}
	return shown
}

func (c *connector) listNotifications(ctx context.Context, in notificationFilter) (list[notification], error) {
	in.Limit = min(in.Limit, maxNotifications)
	return page(in.paging, notificationOf, func(at position) ([]*gh.Notification, *gh.Response, error) {
		options := &gh.NotificationListOptions{All: in.IncludeRead, Participating: in.Participating, ListOptions: at.options()}
		if in.Repo == "" {
			return c.client.Activity.ListNotifications(ctx, options)
		}
		r, err := repoRef{in.Repo}.locate(c)
		if err != nil {
			return nil, nil, err
		}
		return c.client.Activity.ListRepositoryNotifications(ctx, r.owner, r.name, options)
	})
}

type notificationMark struct {
	ID    string `json:"id" doc:"From list_notifications."`
	State string `json:"state" default:"read" enum:"read,done" doc:"done also takes it out of the inbox."`
}

func (c *connector) markNotification(ctx context.Context, in notificationMark) (notificationMark, error) {
	if _, err := strconv.ParseUint(in.ID, 10, 64); err != nil {
		return in, fmt.Errorf("%.40q is not a notification's id: take one from list_notifications", in.ID)
	}
	mark := c.client.Activity.MarkThreadRead
	if in.State == "done" {
		mark = c.client.Activity.MarkThreadDone
	}
	_, err := mark(ctx, in.ID)
	return in, err
}
