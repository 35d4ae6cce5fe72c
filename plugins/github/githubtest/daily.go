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

// LeakedSecret is the value in the repository's one secret scanning alert.
const LeakedSecret = "leaked-value"

// firstIssueID is what an issue's number is added to for its id.
const firstIssueID = 5000

func (g *GitHub) routeLabels() {
	labels := []Object{label("bug")}
	type edit struct{ Name, NewName, Color, Description string }
	apply := func(l Object, in edit) Object {
		return l.with(Object{"name": cmp.Or(in.NewName, l["name"].(string)), "color": cmp.Or(in.Color, l["color"].(string)), "description": in.Description})
	}
	g.handle("GET ~/labels", func(r *http.Request) http.HandlerFunc { return paged(r, "", labels) })
	g.handle("POST ~/labels", func(r *http.Request) http.HandlerFunc {
		in := decode[edit](r)
		labels = append(labels, apply(label(in.Name), in))
		return created(labels[len(labels)-1])
	})
	g.handle("PATCH ~/labels/{name}", func(r *http.Request) http.HandlerFunc {
		i := slices.IndexFunc(labels, func(l Object) bool { return strings.EqualFold(l["name"].(string), r.PathValue("name")) })
		if i < 0 {
			return notFound()
		}
		return ok(apply(labels[i], decode[edit](r)))
	})
	g.handle("GET /orgs/acme/issue-types", func(*http.Request) http.HandlerFunc { return ok([]Object{issueType("Bug"), issueType("Task")}) })
}

func issueType(name string) Object {
	return Object{"id": 410, "node_id": "IT_kwDNAd3NAZo", "name": name, "description": nil}
}

func (g *GitHub) routeSubIssues() {
	child := func(r *http.Request) *issue {
		return g.issues[decode[struct{ SubIssueID int }](r).SubIssueID-firstIssueID-1]
	}
	g.handleIssue("GET ~/issues/{number}/sub_issues", func(r *http.Request, parent *issue) http.HandlerFunc {
		return paged(r, "", kit.Each(parent.children, (*issue).object))
	})
	g.handleIssue("POST ~/issues/{number}/sub_issues", func(r *http.Request, parent *issue) http.HandlerFunc {
		i := child(r)
		i.leaveParent()
		i.parent = parent
		parent.children = append(parent.children, i)
		return created(parent.object())
	})
	g.handleIssue("DELETE ~/issues/{number}/sub_issue", func(r *http.Request, parent *issue) http.HandlerFunc {
		child(r).leaveParent()
		return ok(parent.object())
	})
}

func (i *issue) leaveParent() {
	if i.parent != nil {
		i.parent.children = slices.DeleteFunc(i.parent.children, func(other *issue) bool { return other == i })
	}
	i.parent = nil
}

// family has the members of an issue that concern its type and its sub-issues.
func (i *issue) family() Object {
	o := Object{"id": firstIssueID + i.number, "sub_issues_summary": Object{"total": len(i.children), "completed": 0, "percent_completed": 0}}
	if i.parent != nil {
		o["parent_issue_url"] = fmt.Sprint(api, "/issues/", i.parent.number)
	}
	if i.kind != "" {
		o["type"] = issueType(i.kind)
	}
	return o
}

func (g *GitHub) routeNewRepositories() {
	made := func(status int) func(*http.Request) http.HandlerFunc {
		return func(r *http.Request) http.HandlerFunc {
			in := decode[struct {
				Name, Organization string
				Private            bool
			}](r)
			name := cmp.Or(in.Name, "app")
			owner := cmp.Or(r.PathValue("org"), in.Organization, "ada")
			return apitest.JSON(status, repository().fill(0, "network_count subscribers_count").fill(false, "has_discussions").
				with(Object{"name": name, "full_name": owner + "/" + name, "private": in.Private, "fork": status == http.StatusAccepted}))
		}
	}
	g.handle("POST /user/repos", made(http.StatusCreated))
	g.handle("POST /orgs/{org}/repos", made(http.StatusCreated))
	g.handle("POST ~/forks", made(http.StatusAccepted))
	g.handleIssue("PUT ~/pulls/{number}/update-branch", func(r *http.Request, i *issue) http.HandlerFunc {
		if head := decode[struct{ ExpectedHeadSHA string }](r).ExpectedHeadSHA; head != "" && head != g.branches[i.head] {
			return refuse(http.StatusUnprocessableEntity, "expected head sha didn't match current head ref.")
		}
		return apitest.JSON(http.StatusAccepted, Object{"message": "Updating pull request branch.", "url": site + "/pull/2"})
	})
}

func (g *GitHub) routeNotifications() {
	unread := true
	list := func(r *http.Request) http.HandlerFunc {
		if !unread && r.URL.Query().Get("all") != "true" {
			return ok([]Object{})
		}
		subject := Object{"title": "Add a guide", "type": "PullRequest", "url": api + "/pulls/2"}
		return ok([]Object{{"id": "71", "repository": minimalRepository(), "subject": subject, "reason": "review_requested", "unread": unread, "updated_at": when}})
	}
	mark := func(status int) func(*http.Request) http.HandlerFunc {
		return func(*http.Request) http.HandlerFunc {
			unread = false
			return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }
		}
	}
	g.handle("GET /notifications", list)
	g.handle("GET ~/notifications", list)
	g.handle("PATCH /notifications/threads/71", mark(http.StatusResetContent))
	g.handle("DELETE /notifications/threads/71", mark(http.StatusNoContent))
}

func (g *GitHub) routeAlerts() {
	for scanner, members := range map[string]Object{
		"dependabot": {
			"dependency":             Object{"package": Object{"ecosystem": "npm", "name": "left-pad"}, "manifest_path": "package-lock.json"},
			"security_advisory":      Object{"ghsa_id": "GHSA-aaaa-bbbb-cccc", "cve_id": nil, "summary": "Padding is too slow", "severity": "high"},
			"security_vulnerability": Object{"first_patched_version": Object{"identifier": "1.3.1"}},
		},
		"code-scanning": {
			"rule":                 Object{"id": "go/sql-injection", "severity": "error", "security_severity_level": "high", "description": "Query built from input"},
			"most_recent_instance": Object{"location": Object{"path": "src/old.go", "start_line": 3}},
		},
		"secret-scanning": {
			"secret_type": "acme_key", "secret_type_display_name": "Acme key", "secret": LeakedSecret,
			"first_location_detected": Object{"path": ".env", "start_line": 1},
		},
	} {
		g.handle("GET ~/"+scanner+"/alerts", func(*http.Request) http.HandlerFunc {
			return ok([]Object{members.with(Object{"number": 1, "state": "open", "created_at": when, "html_url": site + "/security/" + scanner + "/1"})})
		})
	}
}
