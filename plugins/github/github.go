// Package github is the connector for GitHub and GitHub Enterprise.
package github

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"

	gh "github.com/google/go-github/v93/github"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/rest"
)

type connector struct {
	Token          string `json:"token,omitzero" secret:"true" doc:"A personal access token, fine-grained or classic. Leave it out to act as an App."`
	AppID          string `json:"app_id,omitzero" doc:"A GitHub App's client ID or App ID."`
	InstallationID string `json:"installation_id,omitzero" doc:"The number that ends the address of the App's installation page."`
	PrivateKey     string `json:"private_key,omitzero" secret:"true" doc:"The text of the App's .pem file."`
	BaseURL        string `json:"base_url" default:"https://api.github.com" doc:"The API's address, or that of an Enterprise site."`

	api    *rest.Client
	client *gh.Client
	// site is the host name in links to repositories.
	site string
}

// Plugin defines the GitHub connector.
func Plugin() *sdk.Plugin {
	return sdk.New("github", "Work with repositories, issues, pull requests and Actions on GitHub.",
		sdk.OwnData[connector]("get_me", "create_*", "add_comment", "review_pull_request", "commit_files", "set_label", "mark_notification"),
		sdk.UsesNetwork[connector](),
		sdk.UsesFiles[connector](),
		sdk.OnOpen((*connector).open),
		sdk.OnCheck((*connector).check),

		sdk.ReadTool("get_me", "Show whose account the tools act as, or for an App the repositories it reaches.", tool((*connector).getMe)),
		sdk.ReadTool("search_repos", "Search for repositories.", tool((*connector).searchRepos)),
		sdk.ReadTool("search_code", "Search the files on default branches. GitHub allows 10 searches a minute.", tool((*connector).searchCode)),
		sdk.ReadTool("search_issues", "Search issues or pull requests across repositories.", tool((*connector).searchIssues)),
		sdk.ReadTool("get_repo", "Describe a repository.", inRepo(repo.getRepo)),
		sdk.ReadTool("list_branches", "List a repository's branches.", inRepo(repo.listBranches)),
		sdk.ReadTool("list_releases", "List a repository's releases with their notes.", inRepo(repo.listReleases)),
		sdk.ReadTool("list_commits", "List commits, newest first.", inRepo(repo.listCommits)),
		sdk.ReadTool("get_commit", "Get a commit and a page of its files with their patches.", inRepo(repo.getCommit)),
		sdk.ReadTool("get_file", "Read a file in a repository, or list a directory.", inRepo(repo.getFile)),
		sdk.ReadTool("get_tree", "List the paths of all files in a repository, at any depth.", inRepo(repo.getTree)),
		sdk.ReadTool("list_labels", "List a repository's labels and issue types.", inRepo(repo.listLabels)),
		sdk.ReadTool("list_security_alerts", "List a repository's vulnerable dependencies, code findings or leaked secrets.", inRepo(repo.listAlerts)),
		sdk.ReadTool("list_notifications", "List your notifications, newest first.", tool((*connector).listNotifications)),
		sdk.ReadTool("list_issues", "List issues. Pull requests are left out, so a page can be short and still have a next.", inRepo(repo.listIssues)),
		sdk.ReadTool("get_issue", "Get an issue or pull request with its sub-issues and a page of its comments, oldest first.", inRepo(repo.getIssue)),
		sdk.ReadTool("list_pull_requests", "List pull requests, newest first.", inRepo(repo.listPulls)),
		sdk.ReadTool("get_pull_request", "Get a pull request. limit and cursor page its files; get_issue has its conversation.", inRepo(repo.getPull)),
		sdk.ReadTool("list_workflows", "List a repository's Actions workflows.", inRepo(repo.listWorkflows)),
		sdk.ReadTool("list_workflow_runs", "List Actions runs, newest first.", inRepo(repo.listRuns)),
		sdk.ReadTool("get_workflow_run", "Get a run and a page of its jobs, with the steps that failed.", inRepo(repo.getRun)),
		sdk.ReadTool("get_job_logs", "Read the end of a job's log, and learn which lines report errors.", inRepo(repo.getJobLogs)),

		sdk.WriteTool("create_issue", "Open an issue.", inRepo(repo.createIssue)),
		sdk.WriteTool("create_repo", "Create a repository with a README.", tool((*connector).createRepo)),
		sdk.WriteTool("fork_repo", "Fork a repository.", inRepo(repo.forkRepo)),
		sdk.WriteTool("mark_notification", "Mark a notification as read or done.", tool((*connector).markNotification)),
		sdk.WriteTool("update_pull_request_branch", "Merge a pull request's base into its branch.", inRepo(repo.updatePullBranch)),
		sdk.WriteTool("add_comment", "Comment on an issue or pull request, or reply to a review comment.", inRepo(repo.addComment)),
		sdk.WriteTool("create_branch", "Create a branch.", inRepo(repo.createBranch)),
		sdk.WriteTool("create_pull_request", "Open a pull request.", inRepo(repo.createPull)),
		sdk.WriteTool("review_pull_request", "Submit a review, with comments on lines if you like.", inRepo(repo.reviewPull)),

		sdk.DestructiveTool("update_issue", "Edit, close or reopen an issue, or label or assign a pull request. What is left out stays.", inRepo(repo.updateIssue)),
		sdk.DestructiveTool("update_pull_request", "Edit, close or reopen a pull request, or ask for reviews. What is left out stays.", inRepo(repo.updatePull)),
		sdk.DestructiveTool("set_label", "Create a repository's label, or change one.", inRepo(repo.setLabel)),
		sdk.DestructiveTool("commit_files", "Create, replace and delete files on a branch in one commit: all of them or none.", inRepo(repo.commitFiles)),
		sdk.DestructiveTool("merge_pull_request", "Merge a pull request or put it in the merge queue. Only the status merged means that it is merged.", inRepo(repo.mergePull)),
		sdk.DestructiveTool("run_workflow", "Start a workflow, or rerun or cancel a run.", inRepo(repo.runWorkflow)),
	)
}

func (c *connector) open(context.Context) (err error) {
	service := rest.Service{
		Name:        "GitHub",
		Header:      http.Header{"X-Github-Api-Version": {"2022-11-28"}},
		Explain:     explain,
		MaxDownload: 256 << 20,
	}
	service.BaseURL, c.site = addresses(c.BaseURL)
	switch hasToken := strings.TrimSpace(c.Token) != ""; {
	case hasToken == c.isApp():
		return errors.New(`set either "token", or "app_id", "installation_id" and "private_key" for an App`)
	case hasToken:
		service.Authorize = rest.Bearer(c.Token)
	default:
		app, err := c.newInstallation(service)
		if err != nil {
			return err
		}
		service.Authorize = app.authorize
		service.Explain = app.explain
	}
	c.api, err = rest.New(service)
	if err != nil {
		return err
	}
	c.client, err = gh.NewClient(gh.WithHTTPClient(c.api.HTTP()), gh.WithURLs(new(c.api.BaseURL()+"/"), nil), gh.WithDisableRateLimitCheck())
	return err
}

func (c *connector) isApp() bool {
	return strings.TrimSpace(c.AppID+c.InstallationID+c.PrivateKey) != ""
}

// addresses returns the API's URL and the site's host name, given the URL of either.
func addresses(given string) (api, site string) {
	u, err := url.Parse(strings.TrimRight(strings.TrimSpace(given), "/"))
	if err != nil {
		return given, "" // Package rest reports what is wrong with the address.
	}
	host := strings.ToLower(u.Hostname())
	site = strings.TrimPrefix(strings.TrimPrefix(host, "api."), "www.")
	switch {
	case u.Path != "" || strings.HasPrefix(host, "api."):
	case site == "github.com" || strings.HasSuffix(site, ".ghe.com"):
		u.Host = "api." + site
	default:
		u.Path = "/api/v3"
	}
	return u.String(), site
}

func (c *connector) check(ctx context.Context) error {
	_, err := c.getMe(ctx, struct{}{})
	return err
}

type identity struct {
	Login        string   `json:"login,omitzero"`
	Name         string   `json:"name,omitzero"`
	URL          string   `json:"url,omitzero"`
	Scopes       string   `json:"scopes,omitzero"`
	App          bool     `json:"app,omitzero"`
	Repositories []string `json:"repositories,omitzero"`
	remarks
}

func (c *connector) getMe(ctx context.Context, _ struct{}) (identity, error) {
	// An installation has no user, whether its token is ours or was pasted.
	if c.isApp() || strings.HasPrefix(strings.TrimSpace(c.Token), "ghs_") {
		found, _, err := c.client.Apps.ListRepos(ctx, &gh.ListOptions{PerPage: maxPage})
		if err != nil {
			return identity{}, err
		}
		me := identity{App: true, Repositories: kit.Each(found.Repositories, (*gh.Repository).GetFullName)}
		if found.GetTotalCount() > len(me.Repositories) {
			me.notef("These are the first of %d repositories: search_repos finds the others.", found.GetTotalCount())
		}
		return me, nil
	}
	user, resp, err := c.client.Users.Get(ctx, "")
	if err != nil {
		return identity{}, err
	}
	return identity{Login: user.GetLogin(), Name: user.GetName(), URL: user.GetHTMLURL(), Scopes: resp.Header.Get("X-OAuth-Scopes")}, nil
}
