package githubtest

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/apitest"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
)

// issue is also a pull request, if it has a head.
type issue struct {
	number                      int
	title, body, state, reason  string
	labels, assignees, comments []string
	milestone                   bool
	kind                        string
	parent                      *issue
	children                    []*issue

	head, base, mergeSHA    string
	draft                   bool
	reviewers               []string
	reviews, reviewComments []Object
}

// AddIssue opens an issue as someone else would.
func (g *GitHub) AddIssue(title, body string, labels, assignees []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.add(&issue{title: title, body: body, labels: labels, assignees: assignees})
}

func (g *GitHub) add(i *issue) *issue {
	i.number = len(g.issues) + 1
	i.state = "open"
	g.issues = append(g.issues, i)
	return i
}

// common is what issues and pull requests share.
func (i *issue) common(kind string) Object {
	o := resource(fmt.Sprint(kind, "/", i.number)).dated().links("comments").fill(nil, "assignee closed_at milestone").with(Object{
		"number": i.number, "title": i.title, "body": i.body, "state": i.state, "locked": false, "user": user("ada"),
		"author_association": "MEMBER", "labels": kit.Each(i.labels, label), "assignees": kit.Each(i.assignees, user),
	})
	if len(i.assignees) > 0 {
		o["assignee"] = user(i.assignees[0])
	}
	if i.milestone {
		o["milestone"] = milestone()
	}
	return o
}

func (i *issue) object() Object {
	o := i.common("issues").links("events labels timeline").with(Object{"repository_url": api, "comments": len(i.comments),
		"reactions": Object{"url": api + "/reactions"}.fill(0, "total_count +1 -1 laugh hooray confused heart rocket eyes")})
	for _, l := range o["labels"].([]Object) {
		delete(l, "archived_at")
		delete(l, "archived_by")
	}
	o.with(i.family())
	if i.reason != "" {
		o["state_reason"] = i.reason
	}
	if i.head != "" {
		o["pull_request"] = Object{"url": api}.links("diff html patch")
	}
	return o
}

type issueEdit struct {
	Title, State, StateReason, Base, Type string
	Body                                  *string
	Labels, Assignees                     []string
	Milestone                             int
}

func (i *issue) edit(in issueEdit) *issue {
	i.title = cmp.Or(in.Title, i.title)
	i.state = cmp.Or(in.State, i.state)
	i.reason = cmp.Or(in.StateReason, i.reason)
	i.kind = cmp.Or(in.Type, i.kind)
	i.base = cmp.Or(in.Base, i.base)
	i.body = *cmp.Or(in.Body, &i.body)
	i.milestone = i.milestone || in.Milestone == 3
	if in.Labels != nil {
		i.labels = in.Labels
	}
	if in.Assignees != nil {
		i.assignees = assignable(in.Assignees)
	}
	return i
}

// handleIssue adds an endpoint whose path holds an issue's {number}.
func (g *GitHub) handleIssue(pattern string, answer func(*http.Request, *issue) http.HandlerFunc) {
	g.handle(pattern, func(r *http.Request) http.HandlerFunc {
		n := apitest.Int(r.PathValue("number"))
		if n < 1 || n > len(g.issues) || strings.Contains(pattern, "/pulls/") && g.issues[n-1].head == "" {
			return notFound()
		}
		return answer(r, g.issues[n-1])
	})
}

// inState lists newest first.
func (g *GitHub) inState(state string) (issues []*issue) {
	for _, i := range slices.Backward(g.issues) {
		if state == "all" || state == i.state {
			issues = append(issues, i)
		}
	}
	return issues
}

func (i *issue) commentObjects() (comments []Object) {
	for n, body := range i.comments {
		comments = append(comments, resource(fmt.Sprintf("issues/%d#issuecomment-%d", i.number, n+1)).dated().
			with(Object{"id": n + 1, "body": body, "user": user("grace"), "issue_url": api}))
	}
	return comments
}

func (g *GitHub) routeIssues() {
	g.handle("GET ~/milestones", func(r *http.Request) http.HandlerFunc { return paged(r, "", []Object{milestone()}) })
	g.handle("GET ~/issues", func(r *http.Request) http.HandlerFunc {
		return paged(r, "", kit.Each(g.inState(r.FormValue("state")), (*issue).object))
	})
	g.handle("GET /search/issues", func(r *http.Request) http.HandlerFunc {
		word := strings.ToLower(strings.Fields(r.FormValue("q"))[0])
		matches := slices.DeleteFunc(g.inState("all"), func(i *issue) bool { return !strings.Contains(strings.ToLower(i.title), word) })
		return ok(found(kit.Each(matches, (*issue).object)...).fill("lexical", "search_type"))
	})
	g.handle("POST ~/issues", func(r *http.Request) http.HandlerFunc {
		return created(g.add(&issue{}).edit(decode[issueEdit](r)).object())
	})
	g.handleIssue("GET ~/issues/{number}", func(_ *http.Request, i *issue) http.HandlerFunc { return ok(i.object()) })
	g.handleIssue("PATCH ~/issues/{number}", func(r *http.Request, i *issue) http.HandlerFunc { return ok(i.edit(decode[issueEdit](r)).object()) })
	g.handleIssue("GET ~/issues/{number}/comments", func(r *http.Request, i *issue) http.HandlerFunc { return paged(r, "", i.commentObjects()) })
	g.handleIssue("POST ~/issues/{number}/comments", func(r *http.Request, i *issue) http.HandlerFunc {
		i.comments = append(i.comments, decode[struct{ Body string }](r).Body)
		return created(i.commentObjects()[len(i.comments)-1])
	})
}
