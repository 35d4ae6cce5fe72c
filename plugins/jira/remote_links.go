package jira

import (
	"context"
	"errors"
	"net/url"
	"strings"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/rest"
)

// remoteLink leads from an issue to something outside Jira.
type remoteLink struct {
	GlobalID     string `json:"globalId,omitzero"`
	Relationship string `json:"relationship,omitzero"`
	Object       struct {
		URL     string `json:"url"`
		Title   string `json:"title"`
		Summary string `json:"summary,omitzero"`
	} `json:"object"`
}

type remoteLinkView struct {
	Relation string `json:"relation,omitzero"`
	Title    string `json:"title"`
	URL      string `json:"url"`
	Summary  string `json:"summary,omitzero"`
}

func (c *connector) listRemoteLinks(ctx context.Context, in issueRef) (sdk.Result, error) {
	_, path, err := c.issuePath(in, "/remotelink")
	if err != nil {
		return sdk.Result{}, err
	}
	found, err := rest.Get[[]remoteLink](ctx, c.api, path, nil)
	views := kit.Each(found, func(l remoteLink) remoteLinkView {
		return remoteLinkView{l.Relationship, l.Object.Title, l.Object.URL, l.Object.Summary}
	})
	return kit.Result(map[string][]remoteLinkView{"items": views}, err)
}

type remoteLinkInput struct {
	issueRef
	URL      string `json:"url" doc:"The page's address."`
	Title    string `json:"title" doc:"What the link shows."`
	Relation string `json:"relation,omitzero" doc:"Such as \"caused by\"."`
}

func (c *connector) addRemoteLink(ctx context.Context, in remoteLinkInput) (string, error) {
	// longestID is Jira's limit on a link's id.
	const longestID = 255
	key, path, err := c.issuePath(in.issueRef, "/remotelink")
	if err != nil {
		return "", err
	}
	in.URL = strings.TrimSpace(in.URL)
	address, err := url.Parse(in.URL)
	if err != nil || address.Host == "" || address.Scheme != "https" && address.Scheme != "http" {
		return "", errors.New("url must start with https:// or http://")
	}
	link := remoteLink{Relationship: in.Relation}
	link.Object.URL = in.URL
	link.Object.Title = in.Title
	if len(in.URL) <= longestID {
		// With an id, linking the same page again changes the link and adds no second one.
		link.GlobalID = in.URL
	}
	return "Linked " + key + " to " + in.URL + ".", c.write(ctx, rest.Request{Path: path, JSON: link}, key)
}
