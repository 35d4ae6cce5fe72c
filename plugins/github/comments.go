package github

import (
	"context"
	"fmt"

	gh "github.com/google/go-github/v93/github"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/rest"
)

type comment struct {
	ID      int64  `json:"id"`
	Author  string `json:"author"`
	Created string `json:"created"`
	Body    string `json:"body"`
}

type newComment struct {
	itemRef
	Body    string `json:"body" doc:"Markdown."`
	ReplyTo int64  `json:"reply_to,omitzero" doc:"The id of the review comment that starts a thread."`
}

type posted struct {
	ID    int64  `json:"id"`
	State string `json:"state,omitzero"`
	URL   string `json:"url"`
}

func (r repo) addComment(ctx context.Context, in newComment) (posted, error) {
	body := gh.IssueCommentRequest{Body: in.Body}
	if in.ReplyTo == 0 {
		made, _, err := r.client.Issues.CreateComment(ctx, r.owner, r.name, r.number, body)
		return posted{ID: made.GetID(), URL: made.GetHTMLURL()}, err
	}
	// The library has no method for this endpoint.
	made, err := rest.Call[*gh.PullRequestComment](ctx, r.api, rest.Request{Path: fmt.Sprintf("%s/pulls/%d/comments/%d/replies", r.path(), r.number, in.ReplyTo), JSON: body})
	return posted{ID: made.GetID(), URL: made.GetHTMLURL()}, err
}
