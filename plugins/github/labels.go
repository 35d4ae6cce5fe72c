package github

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	gh "github.com/google/go-github/v93/github"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/rest"
)

type label struct {
	Name        string `json:"name"`
	Color       string `json:"color,omitzero"`
	Description string `json:"description,omitzero"`
}

func labelOf(l *gh.Label) label { return label{l.GetName(), l.GetColor(), l.GetDescription()} }

type labelList struct {
	list[label]
	IssueTypes []string `json:"issue_types,omitempty"`
}

func (r repo) listLabels(ctx context.Context, in repoPage) (found labelList, err error) {
	found.list, err = page(in.paging, labelOf, func(at position) ([]*gh.Label, *gh.Response, error) {
		return r.client.Issues.ListLabels(ctx, r.owner, r.name, new(at.options()))
	})
	if err != nil || in.Cursor != "" {
		return found, err
	}
	types, _, err := r.client.Organizations.ListIssueTypes(ctx, r.owner)
	found.IssueTypes = kit.Each(types, (*gh.IssueType).GetName)
	switch rest.As(err).Status {
	case http.StatusNotFound: // A person's repository has no types.
		return found, nil
	case http.StatusForbidden:
		found.notef("The issue types are left out: reading them takes the organization's permission Issue Types.")
		return found, nil
	}
	return found, err
}

type labelEdit struct {
	repoRef
	Name        string  `json:"name" doc:"The label, which is created if it does not exist."`
	NewName     string  `json:"new_name,omitzero" doc:"Renames it on every issue."`
	Color       string  `json:"color,omitzero" doc:"Six hex digits, such as d73a4a."`
	Description *string `json:"description,omitzero" doc:"Up to 100 characters."`
}

func (r repo) setLabel(ctx context.Context, in labelEdit) (label, error) {
	if err := checkLabel("name", in.Name); err != nil {
		return label{}, err
	}
	color := kit.Optional(strings.TrimPrefix(in.Color, "#"))
	edit := gh.UpdateIssueLabelRequest{NewName: kit.Optional(in.NewName), Color: color, Description: in.Description}
	saved, _, err := r.client.Issues.UpdateLabel(ctx, r.owner, r.name, rest.Path("%s", in.Name), edit)
	if rest.As(err).Status == http.StatusNotFound && in.NewName == "" {
		saved, _, err = r.client.Issues.CreateLabel(ctx, r.owner, r.name, gh.CreateIssueLabelRequest{Name: in.Name, Color: color, Description: in.Description})
	}
	return labelOf(saved), err
}

// checkLabel refuses a name whose path would be that of all labels, or of what has them.
func checkLabel(argument, name string) error {
	if name == "" || name == "." || name == ".." {
		return fmt.Errorf("%q in %s is not a label's name", name, argument)
	}
	return nil
}
