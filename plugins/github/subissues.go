package github

import (
	"context"
	"errors"
	"strconv"
	"strings"

	gh "github.com/google/go-github/v93/github"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
)

// noParent takes an issue out of its parent.
const noParent = "none"

// referenceOf turns an issue's address in the API into owner/name#number.
func referenceOf(address string) string {
	_, path, _ := strings.Cut(address, "/repos/")
	return strings.Replace(path, "/issues/", "#", 1)
}

// locateIssue finds an issue by its number in this repository, by owner/name#number or by its URL.
func (r repo) locateIssue(text string) (repo, error) {
	other, digits, _ := strings.Cut(strings.TrimSpace(text), "#")
	if number, err := strconv.Atoi(other + digits); err == nil {
		return itemRef{repoRef{r.owner + "/" + r.name}, number}.locate(r.connector)
	}
	number, _ := strconv.Atoi(digits) // A URL has its number in its path.
	return itemRef{repoRef{other}, number}.locate(r.connector)
}

type subIssue struct {
	Issue string `json:"issue"`
	Title string `json:"title"`
	State string `json:"state"`
}

// subIssuesOf returns them all, since an issue has at most 100.
func (r repo) subIssuesOf(ctx context.Context, parent *gh.Issue) ([]subIssue, error) {
	if parent.GetSubIssuesSummary().GetTotal() == 0 {
		return nil, nil
	}
	found, _, err := r.client.SubIssue.ListByIssue(ctx, r.owner, r.name, int64(r.number), &gh.ListOptions{PerPage: maxPage})
	return kit.Each(found, func(s *gh.SubIssue) subIssue {
		i := (*gh.Issue)(s)
		return subIssue{referenceOf(i.GetURL()), i.GetTitle(), i.GetState()}
	}), err
}

// adopt makes an issue a sub-issue of this one, in place of any parent that it had.
func (r repo) adopt(ctx context.Context, child *gh.Issue) (*gh.Response, error) {
	_, resp, err := r.client.SubIssue.Add(ctx, r.owner, r.name, int64(r.number), gh.SubIssueRequest{SubIssueID: child.GetID(), ReplaceParent: new(true)})
	return resp, err
}

// parentSteps checks the new parent at once, and returns the step that moves the issue there.
func (r repo) parentSteps(ctx context.Context, wanted string) ([]issueStep, error) {
	if wanted == "" {
		return nil, nil
	}
	move := r.leaveParent
	if !strings.EqualFold(wanted, noParent) {
		parent, err := r.locateParent(wanted)
		if err != nil {
			return nil, err
		}
		move = parent.adopt
	}
	return []issueStep{{"changing the parent", func() (*gh.Issue, *gh.Response, error) {
		child, resp, err := r.client.Issues.Get(ctx, r.owner, r.name, r.number)
		if err == nil {
			resp, err = move(ctx, child)
		}
		return nil, resp, err
	}}}, nil
}

func (r repo) locateParent(text string) (repo, error) {
	parent, err := r.locateIssue(text)
	if err != nil {
		return parent, errors.New("parent must be an issue's number, owner/name#number, or its URL on this site")
	}
	return parent, nil
}

func (r repo) leaveParent(ctx context.Context, child *gh.Issue) (*gh.Response, error) {
	if child.GetParentIssueURL() == "" {
		return &gh.Response{}, nil
	}
	parent, err := r.locateIssue(referenceOf(child.GetParentIssueURL()))
	if err != nil {
		return nil, misshapenReply()
	}
	_, resp, err := r.client.SubIssue.Remove(ctx, parent.owner, parent.name, int64(parent.number), gh.SubIssueRequest{SubIssueID: child.GetID()})
	return resp, err
}
