package github

import (
	"context"
	"errors"
	"fmt"
	"strings"

	gh "github.com/google/go-github/v93/github"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
)

type pull struct {
	Number    int      `json:"number"`
	Title     string   `json:"title"`
	State     string   `json:"state"`
	Draft     bool     `json:"draft,omitzero"`
	Author    string   `json:"author"`
	Head      string   `json:"head"`
	HeadSHA   string   `json:"head_sha"`
	Base      string   `json:"base"`
	Labels    []string `json:"labels,omitempty"`
	Assignees []string `json:"assignees,omitempty"`
	Reviewers []string `json:"requested_reviewers,omitempty"`
	Updated   string   `json:"updated"`
	URL       string   `json:"url"`
}

func (r repo) pullOf(p *gh.PullRequest) pull {
	head := p.GetHead().GetRef()
	if p.GetHead().GetRepo().GetID() != p.GetBase().GetRepo().GetID() {
		// The label is owner:branch, so a fork's branch is not taken for one of this repository.
		head = p.GetHead().GetLabel()
	}
	teams := kit.Each(p.GetRequestedTeams(), func(t *gh.Team) string { return r.owner + "/" + t.GetSlug() })
	return pull{
		Number: p.GetNumber(), Title: p.GetTitle(), State: stateOf(p.GetState(), p.GetMergedAt()), Draft: p.GetDraft(), Author: p.GetUser().GetLogin(),
		Head: head, HeadSHA: p.GetHead().GetSHA(), Base: p.GetBase().GetRef(),
		Labels: kit.Each(p.GetLabels(), (*gh.Label).GetName), Assignees: logins(p.GetAssignees()), Reviewers: append(logins(p.GetRequestedReviewers()), teams...),
		Updated: stamp(p.GetUpdatedAt()), URL: p.GetHTMLURL(),
	}
}

type pullFilter struct {
	repoRef
	State string `json:"state" default:"open" enum:"open,closed,all" doc:"closed includes merged."`
	Head  string `json:"head,omitzero" doc:"From this branch, or owner:branch of a fork."`
	Base  string `json:"base,omitzero" doc:"Into this branch."`
	paging
}

func (r repo) listPulls(ctx context.Context, in pullFilter) (list[pull], error) {
	if in.Head != "" && !strings.Contains(in.Head, ":") {
		in.Head = r.owner + ":" + in.Head // GitHub ignores the filter without an owner.
	}
	return page(in.paging, r.pullOf, func(at position) ([]*gh.PullRequest, *gh.Response, error) {
		return r.client.PullRequests.List(ctx, r.owner, r.name, &gh.PullRequestListOptions{State: in.State, Head: in.Head, Base: in.Base, ListOptions: at.options()})
	})
}

type newPull struct {
	repoRef
	Title string `json:"title" doc:"The title."`
	Head  string `json:"head" doc:"The branch with the changes, or owner:branch of a fork."`
	Base  string `json:"base,omitzero" doc:"The branch to merge into; else the default branch."`
	Body  string `json:"body,omitzero" doc:"Markdown."`
	Draft bool   `json:"draft,omitzero" doc:"Open it as a draft."`
}

func (r repo) createPull(ctx context.Context, in newPull) (pull, error) {
	base, err := r.orDefaultBranch(ctx, in.Base)
	if err != nil {
		return pull{}, err
	}
	made, _, err := r.client.PullRequests.Create(ctx, r.owner, r.name,
		gh.CreatePullRequest{Title: &in.Title, Head: in.Head, Base: base, Body: kit.Optional(in.Body), Draft: kit.Optional(in.Draft)})
	return r.pullOf(made), err
}

type pullEdit struct {
	itemRef
	Title     string   `json:"title,omitzero" doc:"A new title."`
	Body      *string  `json:"body,omitzero" doc:"Markdown to replace the body."`
	State     string   `json:"state,omitzero" enum:"open,closed" doc:"Closing does not merge."`
	Base      string   `json:"base,omitzero" doc:"Another branch to merge into."`
	Reviewers []string `json:"add_reviewers,omitzero" doc:"Logins, or teams as org/team."`
}

func (r repo) updatePull(ctx context.Context, in pullEdit) (_ pull, err error) {
	if err := kit.RefuseOmitted(in.Body); err != nil {
		return pull{}, err
	}
	edits := in.Title+in.State+in.Base != "" || in.Body != nil
	switch {
	case !edits && len(in.Reviewers) == 0:
		return pull{}, errNoChange
	case in.State == "closed" && in.Base != "":
		// The library would drop the base.
		return pull{}, errors.New("a closed pull request's base cannot change: give base or state, not both")
	}
	var updated *gh.PullRequest
	if edits {
		edit := &gh.PullRequest{Title: kit.Optional(in.Title), Body: in.Body, State: kit.Optional(in.State), Base: &gh.PullRequestBranch{Ref: kit.Optional(in.Base)}}
		updated, _, err = r.client.PullRequests.Edit(ctx, r.owner, r.name, r.number, edit)
		if err != nil {
			return pull{}, err
		}
	}
	if len(in.Reviewers) > 0 {
		updated, _, err = r.client.PullRequests.RequestReviewers(ctx, r.owner, r.name, r.number, reviewersOf(in.Reviewers))
		if err != nil && edits {
			err = fmt.Errorf("the other changes were saved, but asking for reviews failed: %w", err)
		}
	}
	return r.pullOf(updated), err
}

func reviewersOf(names []string) (request gh.ReviewersRequest) {
	for _, name := range names {
		if _, team, ok := strings.Cut(name, "/"); ok {
			request.TeamReviewers = append(request.TeamReviewers, team)
		} else {
			request.Reviewers = append(request.Reviewers, name)
		}
	}
	return request
}

type newReview struct {
	itemRef
	Verdict  string        `json:"verdict" enum:"comment,approve,request_changes" doc:"The review's outcome."`
	Body     string        `json:"body,omitzero" doc:"Markdown. Needed unless approving."`
	HeadSHA  string        `json:"head_sha,omitzero" doc:"The full SHA reviewed; else the latest."`
	Comments []lineComment `json:"comments,omitzero" doc:"Comments on lines of the diff."`
}

type lineComment struct {
	Path      string `json:"path" doc:"The file."`
	Line      int    `json:"line" min:"1" doc:"The line's number in the file."`
	StartLine int    `json:"start_line,omitzero" doc:"Where a range that ends at line starts."`
	Old       bool   `json:"old,omitzero" doc:"The numbers are of the old file."`
	Body      string `json:"body" doc:"Markdown."`
}

func (c lineComment) draft() *gh.DraftReviewComment {
	draft := &gh.DraftReviewComment{Path: &c.Path, Body: &c.Body, Line: &c.Line, Side: new("RIGHT")}
	if c.Old {
		draft.Side = new("LEFT")
	}
	// GitHub refuses a range of one line.
	if c.StartLine != 0 && c.StartLine != c.Line {
		draft.StartLine = &c.StartLine
		draft.StartSide = draft.Side
	}
	return draft
}

func (r repo) reviewPull(ctx context.Context, in newReview) (posted, error) {
	made, _, err := r.client.PullRequests.CreateReview(ctx, r.owner, r.name, r.number, &gh.PullRequestReviewRequest{
		Event: new(strings.ToUpper(in.Verdict)), Body: kit.Optional(in.Body), CommitID: kit.Optional(in.HeadSHA), Comments: kit.Each(in.Comments, lineComment.draft),
	})
	return posted{made.GetID(), strings.ToLower(made.GetState()), made.GetHTMLURL()}, err
}

type branchUpdate struct {
	itemRef
	HeadSHA string `json:"head_sha,omitzero" doc:"Fail if the branch has moved on from this commit."`
}

func (r repo) updatePullBranch(ctx context.Context, in branchUpdate) (started remarks, err error) {
	_, _, err = r.client.PullRequests.UpdateBranch(ctx, r.owner, r.name, r.number, gh.UpdatePullRequestBranchRequest{ExpectedHeadSHA: kit.Optional(in.HeadSHA)})
	started.notef("GitHub merges the base in the background: get_pull_request shows the new head when it is done.")
	return started, unlessAccepted(err)
}
