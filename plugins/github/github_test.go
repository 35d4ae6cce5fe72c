package github_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/apitest"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/sdktest"
	"github.com/patchbay-mcp/patchbay/plugins/github"
	"github.com/patchbay-mcp/patchbay/plugins/github/githubtest"
)

type (
	args   = sdktest.Args
	object = githubtest.Object
)

func TestMain(m *testing.M) { apitest.Main(m, github.Plugin()) }

// rig is the connector and its fake. Its calls work in acme/app.
type rig struct {
	*apitest.Connector
	t    testing.TB
	fake *githubtest.GitHub
}

func start(t testing.TB) rig {
	fake := githubtest.Start(t)
	return rig{apitest.Start(t, github.Plugin(), sdktest.Settings{"token": githubtest.Token, "base_url": fake.URL}), t, fake}
}

func inApp(more args) args {
	all := args{"repo": "acme/app"}
	maps.Copy(all, more)
	return all
}

// call returns a result's text, with the fake's one time as T and its site as ~.
func (r rig) call(tool string, more args) string {
	r.t.Helper()
	return short(r.OK(tool, inApp(more)).Text)
}

func short(text string) string {
	return strings.NewReplacer("2026-03-31T12:00:00Z", "T", "https://github.com/acme/app", "~").Replace(text)
}

func (r rig) fails(tool string, more args) string {
	r.t.Helper()
	return r.Fails(tool, inApp(more))
}

func (r rig) sent(pattern string) string  { return string(r.fake.Last(pattern).Body) }
func (r rig) query(pattern string) string { return r.fake.Last(pattern).URL.RawQuery }

func (r rig) refuse(pattern string, status int, message string, headers ...string) {
	r.fake.Once(pattern, apitest.JSON(status, object{"message": message, "documentation_url": "https://docs.github.com"}, headers...))
}

func member[T any](t *testing.T, text, name string) (value T) {
	t.Helper()
	var members map[string]any
	require.NoError(t, json.Unmarshal([]byte(text), &members))
	data, err := json.Marshal(members[name])
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &value))
	return value
}

func TestDefinition(t *testing.T) {
	sdktest.Snapshot(t, github.Plugin())
	tools := github.Plugin().Manifest().GetTools()
	average := len(strings.Join(tools, "")) / len(tools)
	t.Logf("%d tools of %d bytes on average", len(tools), average)
	assert.Less(t, average, 900)
}

func TestFailures(t *testing.T) {
	calls := apitest.Calls{"get_me": {}, "search_repos": {"query": "app"}, "search_code": {"query": "App"}, "search_issues": {"query": "crash"},
		"create_repo": {"name": "new"}, "mark_notification": {"id": "71"}}
	for tool, more := range (apitest.Calls{
		"get_repo": {}, "list_branches": {}, "list_releases": {}, "list_commits": {}, "get_commit": {"ref": "docs"}, "get_file": {"path": "README.md"},
		"list_issues": {}, "get_issue": {"number": 1}, "list_pull_requests": {}, "list_workflows": {}, "list_workflow_runs": {"workflow": "CI"},
		"get_pull_request":    {"number": 2, "include": []string{"files", "diff", "reviews", "checks"}},
		"get_workflow_run":    {"run_id": githubtest.FirstRun},
		"get_job_logs":        {"job_id": githubtest.FirstJob},
		"create_issue":        {"title": "New"},
		"add_comment":         {"number": 1, "body": "Hi"},
		"create_branch":       {"branch": "new"},
		"create_pull_request": {"title": "New", "head": "docs"},
		"review_pull_request": {"number": 2, "verdict": "approve"},
		"update_issue":        {"number": 1, "add_labels": []string{"ui"}},
		"update_pull_request": {"number": 2, "title": "New", "add_reviewers": []string{"grace"}},
		"commit_files":        {"branch": "main", "message": "Add", "files": []args{{"path": "a", "content": "a"}}},
		"merge_pull_request":  {"number": 2},
		"get_tree":            {"ref": "main"}, "list_labels": {}, "set_label": {"name": "bug"}, "fork_repo": {}, "update_pull_request_branch": {"number": 2},
		"list_notifications": {}, "list_security_alerts": {"kind": "dependabot"},
		"run_workflow": {"action": "dispatch", "workflow": "CI"},
	}) {
		calls[tool] = inApp(more)
	}
	// A merge needs a run that passes.
	fixed := func(t *testing.T) rig {
		r := start(t)
		r.fake.Push("docs", "Finish", map[string]string{"docs/guide.md": "Done\n"})
		return r
	}
	calls["merge_pull_request"]["head_sha"] = fixed(t).fake.Head("docs")
	apitest.Failures(t, func(t *testing.T) (*apitest.Service, *apitest.Connector) {
		r := fixed(t)
		return r.fake.Service, r.Connector
	}, calls)
}

func TestErrorsSayWhatToDo(t *testing.T) {
	r, reset := start(t), fmt.Sprint(time.Now().Add(30*time.Minute+30*time.Second).Unix())
	for _, c := range []struct {
		status        int
		message, want string
		headers       []string
	}{
		{403, "API rate limit exceeded", "Try again in 30m", []string{"X-RateLimit-Remaining", "0", "X-RateLimit-Reset", reset}},
		{403, "Slow down", "Try again in 2m0s", []string{"Retry-After", "120", "X-RateLimit-Remaining", "0", "X-RateLimit-Reset", reset}},
		{403, "Resource not accessible by personal access token", "the permission issues=write", []string{"X-Accepted-GitHub-Permissions", "issues=write"}},
		{403, "Protected by SAML", "single sign-on", []string{"X-GitHub-SSO", "required"}},
		{410, "Issues are disabled for this repo", "Issues are disabled", nil},
	} {
		r.refuse("POST */issues", c.status, c.message, c.headers...)
		assert.Contains(t, r.fails("create_issue", args{"title": "x"}), c.want)
	}
	r.refuse("POST */issues", 403, "You have exceeded a secondary rate limit", "Retry-After", "0")
	assert.Contains(t, r.call("create_issue", args{"title": "x"}), `"number":3`, "a throttled write is repeated")

	assert.Contains(t, r.fails("create_pull_request", args{"title": "x", "head": "none"}), "Validation Failed; head invalid")
	r.fake.Once("POST */reviews", apitest.JSON(422, `{"message":"Unprocessable Entity","documentation_url":"","errors":["Can not approve your own pull request"]}`))
	assert.Contains(t, r.fails("review_pull_request", args{"number": 2, "verdict": "approve"}), "Can not approve your own")
	for _, body := range []string{"null", `{"a":1}`} {
		r.fake.Once("GET */branches", apitest.Fault(apitest.JSON(200, body)))
		assert.Contains(t, r.fails("list_branches", nil), "no usable reply", body)
		r.fake.Once("GET */issues", apitest.Fault(apitest.JSON(200, body)))
		assert.Contains(t, r.fails("list_issues", nil), "no usable reply", body)
	}
}

func TestToken(t *testing.T) {
	r := start(t)
	require.NoError(t, r.Check())
	assert.JSONEq(t, `{"login":"ada","name":"Ada","url":"https://github.com/ada","scopes":"repo"}`, r.OK("get_me", nil).Text)
	assert.Equal(t, "2022-11-28", r.fake.Last("GET /api/v3/user").Header.Get("X-GitHub-Api-Version"))
	assert.ErrorContains(t, sdktest.Start(t, github.Plugin(), sdktest.Settings{"token": "old", "base_url": r.fake.URL}).Check(), "did not accept the credential")
	assert.Contains(t, sdktest.Start(t, github.Plugin(), sdktest.Settings{"token": "ghs_test", "base_url": r.fake.URL + "/api/v3/"}).OK("get_me", nil).Text, `"app":true`)
}

func TestApp(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	text := string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))
	fake := githubtest.Start(t)
	fake.AppKey = &key.PublicKey
	app := func(name, value string) *sdktest.Server {
		settings := sdktest.Settings{"app_id": githubtest.AppID, "installation_id": githubtest.InstallationID, "private_key": text, "base_url": fake.URL}
		settings[name] = value
		return sdktest.New(t, github.Plugin(), settings)
	}
	opened := func(name, value string) *sdktest.Server {
		server := app(name, value)
		require.NoError(t, server.Open())
		return server
	}
	issued := func() int { return len(fake.Requests("POST */access_tokens")) }

	c := opened("token", "")
	fake.Once("POST */access_tokens", apitest.JSON(201, object{"token": "ghs_test", "expires_at": time.Now().Add(time.Minute).Format(time.RFC3339)}))
	for range 3 {
		assert.JSONEq(t, `{"app":true,"repositories":["acme/app"]}`, c.OK("get_me", nil).Text)
	}
	assert.Equal(t, 2, issued(), "a token near its end is renewed, and a fresh one kept")
	fake.Once("GET */app", apitest.JSON(401, object{"message": "Bad credentials"}))
	assert.Contains(t, c.Fails("get_repo", inApp(nil)), "gets a new token")
	c.OK("get_repo", inApp(nil))
	assert.Equal(t, 3, issued())

	for _, saved := range []string{"\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), strings.ReplaceAll(text, "\n", `\n`), "\n  " + text} {
		assert.NoError(t, opened("private_key", saved).Check())
	}
	assert.ErrorContains(t, opened("app_id", "other").Check(), "check app_id, installation_id and private_key")
	assert.ErrorContains(t, opened("installation_id", "78").Check(), "check app_id, installation_id and private_key")
	assert.ErrorContains(t, app("private_key", "abc").Open(), ".pem")
	assert.ErrorContains(t, app("installation_id", "acme").Open(), "installation_id")
	assert.ErrorContains(t, app("app_id", "").Open(), "app_id")
	assert.ErrorContains(t, app("token", "both").Open(), "either")
	assert.ErrorContains(t, sdktest.New(t, github.Plugin(), sdktest.Settings{"base_url": fake.URL}).Open(), "either")
}

func addRealisticIssues(fake *githubtest.GitHub) {
	for n := range 30 {
		fake.AddIssue(fmt.Sprintf("Export to CSV drops the last row when a filter is active (%d)", n),
			strings.Repeat("Open the report, set a filter and export it. The last row is missing.\n", 8), []string{"bug", "reports"}[:n%3], []string{"grace"}[:n%2])
	}
}

// direct asks the fake without the connector.
func direct(t testing.TB, fake *githubtest.GitHub, path string) []byte {
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, fake.URL+githubtest.Prefix+"/repos/acme/app"+path, nil)
	require.NoError(t, err)
	req.Header.Set("Authorization", "Bearer "+githubtest.Token)
	resp, err := http.DefaultClient.Do(req)
	require.NoError(t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	return body
}

func TestIssueListsAreSmall(t *testing.T) {
	r := start(t)
	addRealisticIssues(r.fake)
	result, sent := r.OK("list_issues", inApp(nil)).Text, direct(t, r.fake, "/issues?state=open")
	require.Len(t, member[[]object](t, result, "items"), 30)
	t.Logf("%d bytes of %d", len(result), len(sent))
	assert.Less(t, len(result), len(sent)/5)
}

// What the connector adds is the difference within each pair.
func BenchmarkCall(b *testing.B) {
	r := start(b)
	addRealisticIssues(r.fake)
	for _, c := range []struct {
		tool, path string
		args       args
	}{{"get_pull_request", "/pulls/2", args{"number": 2}}, {"list_issues", "/issues?state=open", nil}} {
		b.Run(c.tool+"/direct", func(b *testing.B) {
			for b.Loop() {
				direct(b, r.fake, c.path)
			}
		})
		b.Run(c.tool+"/connector", func(b *testing.B) {
			for b.Loop() {
				r.OK(c.tool, inApp(c.args))
			}
		})
	}
}
