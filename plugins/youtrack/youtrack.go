// Package youtrack is the connector for YouTrack Cloud and Server.
package youtrack

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/rest"
)

type connector struct {
	BaseURL string `json:"base_url" doc:"YouTrack's address with any path, such as https://acme.youtrack.cloud or https://acme.example/youtrack."`
	Token   string `json:"token" secret:"true" doc:"A permanent token with the YouTrack scope."`

	api *rest.Client
	// site is the address of the pages that people open.
	site *url.URL
}

// Plugin defines the YouTrack connector.
func Plugin() *sdk.Plugin {
	return sdk.New("youtrack", "Work with YouTrack issues, custom fields, commands, sprints, spent time and articles.",
		sdk.OwnData[connector]("list_projects", "get_project_fields", "list_sprints", "create_*", "add_comment", "log_work"),
		sdk.UsesNetwork[connector](),
		sdk.UsesFiles[connector](),
		sdk.OnOpen((*connector).open),
		sdk.OnCheck((*connector).check),

		sdk.ReadTool("search_issues", "Find issues with a YouTrack query. Fields that are empty are left out.", (*connector).searchIssues),
		sdk.ReadTool("get_issue", "Read an issue with its fields, allowed transitions, links and attachments.", (*connector).getIssue),
		sdk.ReadTool("list_comments", "List an issue's comments, oldest first.", (*connector).listComments),
		sdk.ReadTool("get_issue_history", "List who changed what in an issue, oldest first.", (*connector).getHistory),
		sdk.ReadTool("list_projects", "List projects.", (*connector).listProjects),
		sdk.ReadTool("get_project_fields", "List a project's custom fields with their types and allowed values.", (*connector).getProjectFields),
		sdk.ReadTool("find_users", "Find users and their logins.", (*connector).findUsers),
		sdk.ReadTool("list_sprints", "List a board's sprints or, with no board, the boards and their current sprints.", (*connector).listSprints),
		sdk.ReadTool("list_work_items", "List spent time, on one issue or across issues.", (*connector).listWorkItems),
		sdk.ReadTool("list_articles", "List knowledge base articles.", (*connector).listArticles),
		sdk.ReadTool("get_article", "Read an article as Markdown.", (*connector).getArticle),
		sdk.ReadTool("get_attachment", "Show an issue's attachment: text, a picture, or a document as Markdown.", (*connector).getAttachment),

		sdk.WriteTool("create_issue", "Create an issue. get_project_fields tells which fields it takes.", (*connector).createIssue),
		sdk.WriteTool("add_comment", "Comment on an issue.", (*connector).addComment),
		sdk.WriteTool("link_issues", "Link two issues, so that it reads: issue, link, target.", (*connector).linkIssues),
		sdk.WriteTool("log_work", "Add spent time to an issue.", (*connector).logWork),
		sdk.WriteTool("add_attachment", "Attach a file of the workspace to an issue.", (*connector).addAttachment),
		sdk.WriteTool("save_attachment", "Copy an issue's attachment to a new file of the workspace.", (*connector).saveAttachment),
		sdk.WriteTool("create_article", "Create a knowledge base article.", (*connector).createArticle),

		sdk.DestructiveTool("update_issue", "Change an issue's summary, description or custom fields, such as its state and assignee.", (*connector).updateIssue),
		sdk.DestructiveTool("update_article", "Change an article's title, content or parent.", (*connector).updateArticle),
		sdk.DestructiveTool("apply_command", "Apply a YouTrack command to issues: tags, sprints, unlinking, adding to a field, bulk changes. It cannot delete issues.", (*connector).applyCommand),
		sdk.DestructiveTool("delete_issue", "Delete an issue for good.", (*connector).deleteIssue),
	)
}

func (c *connector) open(context.Context) (err error) {
	site := strings.TrimRight(strings.TrimSpace(c.BaseURL), "/")
	c.site, err = url.Parse(site)
	if err != nil {
		return errors.New(`setting "base_url" must be an address such as https://acme.youtrack.cloud`)
	}
	c.site.Path = strings.TrimSuffix(c.site.Path, "/api")
	c.api, err = rest.New(rest.Service{
		Name:      "YouTrack",
		BaseURL:   c.site.JoinPath("api").String(),
		Authorize: rest.Bearer(c.Token),
		Explain:   explain,
	})
	return err
}

func (c *connector) check(ctx context.Context) error {
	me, err := get[struct {
		Login string `json:"login"`
		Guest bool   `json:"guest"`
	}](ctx, c, "/users/me")
	switch {
	case err != nil:
		return err
	case me.Login == "":
		return errors.New(`the service at "base_url" does not answer as YouTrack does: check the address`)
	case me.Guest:
		return errors.New(`YouTrack took the request for a guest's: check "token", and that no proxy drops the Authorization header`)
	}
	return nil
}

func explain(reply *rest.Reply) *rest.Error {
	var body struct {
		Code        string `json:"error"`
		Description string `json:"error_description"`
		Field       string `json:"error_field"`
		Rule        string `json:"error_rule_name"`
	}
	if reply.Status < http.StatusBadRequest || reply.Decode(&body) != nil {
		return nil
	}
	failure := &rest.Error{Code: body.Code, Detail: body.Description}
	if body.Field != "" {
		failure.Detail += fmt.Sprintf(" (field %q)", body.Field)
	}
	if body.Rule != "" {
		failure.Detail += fmt.Sprintf(" (workflow rule %q)", body.Rule)
	}
	return failure
}
