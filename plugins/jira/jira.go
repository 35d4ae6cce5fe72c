// Package jira is the connector to Jira Cloud and Jira Data Center.
package jira

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/rest"
)

// gatewayHost serves every Cloud site's API, and none of its pages.
const gatewayHost = "api.atlassian.com"

type connector struct {
	BaseURL    string `json:"base_url" doc:"Jira's address, such as https://example.atlassian.net. For a Cloud token with scopes, https://api.atlassian.com/ex/jira/CLOUD_ID."`
	Token      string `json:"token" secret:"true" doc:"A Cloud API token, or a Data Center personal access token or password."`
	User       string `json:"user,omitzero" doc:"On Cloud, the email address of the token's account. On Data Center, the user name for a password, and empty for a token."`
	Deployment string `json:"deployment" default:"auto" enum:"auto,cloud,datacenter" doc:"The kind of Jira. With auto, an address of Atlassian's is Cloud and any other is Data Center."`
	SiteURL    string `json:"site_url,omitzero" doc:"The address for links to issues, where it is not base_url."`

	api    *rest.Client
	cloud  bool
	recent recentWrites
}

// Plugin defines the connector.
func Plugin() *sdk.Plugin {
	return sdk.New("jira", "Searches and changes issues, boards and sprints in Jira Cloud and Data Center.",
		sdk.OwnData[connector]("get_me", "list_projects", "get_project", "get_create_fields", "search_fields", "list_boards", "list_transitions", "*_sprint", "list_sprints", "create_issue", "add_*", "link_issues"),
		sdk.UsesNetwork[connector](),
		sdk.UsesFiles[connector](),
		sdk.OnOpen((*connector).open),
		sdk.OnCheck((*connector).check),

		sdk.ReadTool("get_me", "Show the account that this connection acts as, and its time zone.", (*connector).getMe),
		sdk.ReadTool("find_users", "Find users by name or email address.", (*connector).findUsers),
		sdk.ReadTool("search_issues", "Search issues with JQL. For a sprint's issues use: sprint = ID.", (*connector).searchIssues),
		sdk.ReadTool("get_issue", "Read an issue: its description as Markdown, fields, links, subtasks and attachments. Comments are in list_comments.", (*connector).getIssue),
		sdk.ReadTool("list_remote_links", "List an issue's links to pages outside Jira, such as in Confluence.", (*connector).listRemoteLinks),
		sdk.ReadTool("list_comments", "Read an issue's comments as Markdown, newest first.", (*connector).listComments),
		sdk.ReadTool("list_worklogs", "List the time logged on an issue.", (*connector).listWorklogs),
		sdk.ReadTool("list_transitions", "List the status changes open to an issue, and the fields that each takes.", (*connector).listTransitions),
		sdk.ReadTool("read_attachment", "Show an attachment: text, a picture, or a document as Markdown.", (*connector).readAttachment),
		sdk.ReadTool("list_projects", "List projects.", (*connector).listProjects),
		sdk.ReadTool("get_project", "Show a project with its issue types, components and versions.", (*connector).getProject),
		sdk.ReadTool("get_create_fields", "List the fields that a new issue takes, which are required, and their choices.", (*connector).getCreateFields),
		sdk.ReadTool("search_fields", "Find fields, with their IDs and their names in JQL.", (*connector).searchFields),
		sdk.ReadTool("list_boards", "List boards.", (*connector).listBoards),
		sdk.ReadTool("list_sprints", "List a board's sprints.", (*connector).listSprints),

		sdk.WriteTool("create_issue", "Create an issue or subtask. get_create_fields shows what it takes.", (*connector).createIssue),
		sdk.WriteTool("add_comment", "Comment on an issue.", (*connector).addComment),
		sdk.WriteTool("transition_issue", "Change an issue's status.", (*connector).transitionIssue),
		sdk.WriteTool("add_remote_link", "Link an issue to a page outside Jira.", (*connector).addRemoteLink),
		sdk.WriteTool("link_issues", "Link two issues, read as a sentence: issue, relation, other.", (*connector).linkIssues),
		sdk.WriteTool("add_worklog", "Log time on an issue, which reduces its remaining estimate.", (*connector).addWorklog),
		sdk.WriteTool("attach_file", "Attach a workspace file to an issue.", (*connector).attachFile),
		sdk.WriteTool("save_attachment", "Save an attachment as a new workspace file.", (*connector).saveAttachment),
		sdk.WriteTool("create_sprint", "Create a future sprint.", (*connector).createSprint),
		sdk.WriteTool("move_to_sprint", "Move issues to a sprint or the backlog.", (*connector).moveToSprint),

		sdk.DestructiveTool("update_issue", "Change the given fields of an issue. Blocks of a description that are repeated unchanged keep their pictures and panels. For status use transition_issue.", (*connector).updateIssue),
		sdk.DestructiveTool("update_sprint", "Change, start or close a sprint. Starting needs both dates.", (*connector).updateSprint),
		sdk.DestructiveTool("delete_issue", "Delete an issue for good.", (*connector).deleteIssue),
	)
}

func (c *connector) open(context.Context) (err error) {
	authorize := rest.Bearer(c.Token)
	if c.User != "" {
		authorize = rest.Basic(c.User, c.Token)
	}
	c.api, err = rest.New(rest.Service{
		Name: "Jira", BaseURL: c.BaseURL, Authorize: authorize, Explain: explain,
		Header: http.Header{"Accept": {"application/json"}},
	})
	if err != nil {
		return err
	}
	base, err := url.Parse(c.api.BaseURL())
	if err != nil {
		return err
	}
	host := strings.ToLower(base.Hostname())
	site := strings.HasSuffix(host, ".atlassian.net") || strings.HasSuffix(host, ".jira.com")
	c.cloud = c.Deployment == "cloud" || c.Deployment == "auto" && (site || host == gatewayHost)
	switch {
	case site && base.Path != "":
		return errors.New("base_url must be the site alone: https://" + host)
	case site && c.User == "":
		return errors.New("a Jira Cloud token works only with its account's email address: set user")
	case c.SiteURL == "" && host != gatewayHost:
		c.SiteURL = c.api.BaseURL()
	}
	return nil
}

func (c *connector) check(ctx context.Context) error {
	_, err := c.me(ctx)
	return err
}

// confirmEmpty checks the credential when nothing was found, since Jira
// answers a bad one as it would an anonymous visitor.
func (c *connector) confirmEmpty(ctx context.Context, found int) error {
	if found > 0 {
		return nil
	}
	return c.check(ctx)
}

// path is an address in the platform API, and agile one in the API of boards and sprints.
func (c *connector) path(format string, identifiers ...string) string {
	if c.cloud {
		return rest.Path("/rest/api/3"+format, identifiers...)
	}
	return rest.Path("/rest/api/2"+format, identifiers...)
}

func agile(format string, identifiers ...string) string {
	return rest.Path("/rest/agile/1.0"+format, identifiers...)
}

func explain(reply *rest.Reply) *rest.Error {
	switch login := reply.Header.Get("X-Seraph-LoginReason"); {
	case reply.Status == http.StatusTooManyRequests:
		return &rest.Error{Code: reply.Header.Get("RateLimit-Reason")}
	case reply.Status >= 500:
	case strings.Contains(login, "AUTHENTICATION_DENIED"):
		return &rest.Error{Kind: rest.Unauthorized, Remedy: "The account is locked: the owner must sign in with a browser, and then check the server's settings"}
	case strings.Contains(login, "AUTHENTICATED_FAILED"), reply.Status >= 400 && reply.Header.Get("X-AUSERNAME") == "anonymous":
		return &rest.Error{Kind: rest.Unauthorized, Detail: "it treated the request as anonymous"}
	}
	var body struct {
		Messages []string          `json:"errorMessages"`
		Fields   map[string]string `json:"errors"`
		Message  string            `json:"message"`
	}
	if reply.Status < 400 || reply.Decode(&body) != nil {
		return nil
	}
	// Jira reports a missing scope with status 401.
	if strings.Contains(body.Message, "scope does not match") {
		return &rest.Error{Kind: rest.Forbidden, Detail: body.Message}
	}
	for _, id := range slices.Sorted(maps.Keys(body.Fields)) {
		body.Messages = append(body.Messages, id+": "+body.Fields[id])
	}
	return &rest.Error{Detail: strings.Join(append(body.Messages, body.Message), " ")}
}
