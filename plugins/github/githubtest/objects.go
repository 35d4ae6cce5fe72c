package githubtest

import (
	"maps"
	"strings"
)

const (
	api  = "https://api.github.com/repos/acme/app"
	site = "https://github.com/acme/app"
	when = "2026-03-31T12:00:00Z"
)

// Object is JSON as GitHub sends it, with all the members that its description requires.
type Object map[string]any

func (o Object) with(more Object) Object {
	maps.Copy(o, more)
	return o
}

// fill gives one value to each of the names, which spaces separate.
func (o Object) fill(value any, names string) Object {
	for name := range strings.FieldsSeq(names) {
		o[name] = value
	}
	return o
}

func (o Object) links(names string) Object {
	for name := range strings.FieldsSeq(names) {
		o[name+"_url"] = o["url"].(string) + "/" + name
	}
	return o
}

func (o Object) dated() Object { return o.fill(when, "created_at updated_at") }

func hrefs(names string) Object { return Object{}.fill(Object{"href": api}, names) }

func resource(path string) Object {
	return Object{"id": 1296269, "node_id": "MDU6SXNzdWUx", "url": api + "/" + path, "html_url": site + "/" + path}
}

func user(login string) Object {
	return Object{
		"login": login, "id": 583231, "node_id": "MDQ6VXNlcjE=", "type": "User", "site_admin": false, "gravatar_id": "",
		"url": "https://api.github.com/users/" + login, "html_url": "https://github.com/" + login,
	}.links("avatar events followers following gists organizations received_events repos starred subscriptions")
}

func label(name string) Object {
	return Object{"id": 208045946, "node_id": "MDU6TGFiZWwy", "url": api + "/labels/x", "name": name, "color": "d73a4a", "default": false, "description": ""}.
		fill(nil, "archived_at archived_by")
}

func minimalRepository() Object {
	return resource("").with(Object{"url": api, "html_url": site, "name": "app", "full_name": "acme/app", "owner": user("acme"),
		"description": "The app.", "fork": false, "private": true}).
		links(`archive assignees blobs branches collaborators comments commits compare contents contributors deployments downloads events forks
			git_commits git_refs git_tags hooks issue_comment issue_events issues keys labels languages merges milestones notifications pulls
			releases stargazers statuses subscribers subscription tags teams trees`)
}

func repository() Object {
	return minimalRepository().with(Object{"default_branch": "main", "language": "Go", "pushed_at": when}).dated().links("clone git ssh svn").
		fill(nil, "homepage mirror_url license").fill(false, "has_downloads has_issues has_projects has_wiki has_pages archived disabled").
		fill(2, "forks forks_count open_issues open_issues_count size stargazers_count watchers watchers_count")
}

func milestone() Object {
	return resource("milestone/3").with(Object{"number": 3, "title": "Spring", "state": "open"}).links("labels").dated().
		fill(0, "open_issues closed_issues").fill(nil, "creator description due_on closed_at")
}
