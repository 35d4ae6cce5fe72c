package connectors

import (
	"fmt"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
	"github.com/patchbay-mcp/patchbay/plugins/github/githubtest"
)

func TestGitHubTakesAChangeFromBranchToMerge(t *testing.T) {
	t.Parallel()
	fake, p := githubtest.Start(t), harness.Install(t)
	add(p, "github", "github", at(fake.URL, githubtest.Token))
	command := func(tool string, args ...string) []string {
		return append([]string{"call", "github__" + tool, "repo=acme/app"}, args...)
	}
	type result struct {
		SHA    string `json:"sha"`
		Number int    `json:"number"`
		Status string `json:"status"`
		Checks []struct {
			Status string `json:"status"`
			JobID  int    `json:"job_id"`
		} `json:"checks"`
	}
	call := func(tool string, args ...string) (out result) {
		require.NoError(t, json.Unmarshal([]byte(p.Run(command(tool, args...)...)), &out))
		return out
	}

	call("create_branch", "branch=feature/greet")
	first := call("commit_files", "branch=feature/greet", "message=Greet", `files=[{"path":"README.md","content":"# Hello\n"},
		{"path":"src/greet.go","content":"// FIXME\n"},{"path":"scripts/build.sh","content":"make\n"}]`)
	assert.Len(t, fake.Requests("PATCH */git/refs/*"), 1, "three files land at once")
	number := fmt.Sprint("number=", call("create_pull_request", "title=Greet", "head=feature/greet").Number)

	check := call("get_pull_request", number, `include=["checks"]`).Checks[0]
	require.Equal(t, "failure", check.Status)
	assert.Contains(t, p.Run(command("get_job_logs", fmt.Sprint("job_id=", check.JobID))...), "src/greet.go holds a FIXME")
	assert.NotZero(t, p.Try(command("merge_pull_request", number, "head_sha="+first.SHA)...).Code, "a failing check blocks the merge")

	fix := call("commit_files", "branch=feature/greet", "message=Fix", `files=[{"path":"src/greet.go","content":"package app\n"}]`)
	merge := call("merge_pull_request", number, "head_sha="+fix.SHA, "method=squash")
	assert.Equal(t, result{Status: "merged", SHA: fake.Head("main")}, merge)
	assert.Equal(t, map[string]githubtest.File{
		"README.md":        {Mode: "100644", Content: "# Hello\n"},
		"src/old.go":       {Mode: "100644", Content: "package app\n"},
		"src/greet.go":     {Mode: "100644", Content: "package app\n"},
		"scripts/build.sh": {Mode: "100755", Content: "make\n"},
	}, fake.Files("main"))
}
