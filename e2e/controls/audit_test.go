package controls

import (
	"bufio"
	"database/sql"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
)

// follow starts `audit --follow --json`, and returns a function that waits for its next record.
func follow(t *testing.T, p *harness.Installation, flags ...string) (next func() gjson.Result) {
	cmd := p.Command(append([]string{"audit", "--follow", "--json"}, flags...)...)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	// A follower that misses a record would otherwise leave the test waiting.
	giveUp := time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() })
	t.Cleanup(func() {
		defer giveUp.Stop()
		assert.NoError(t, cmd.Process.Signal(os.Interrupt))
		assert.NoError(t, cmd.Wait())
	})
	lines := bufio.NewScanner(stdout)
	return func() gjson.Result {
		t.Helper()
		require.True(t, lines.Scan(), "the follower has ended")
		return gjson.Parse(lines.Text())
	}
}

func TestFollowingTheLogOutlastsGateways(t *testing.T) {
	t.Parallel()
	p := harness.Install(t)
	p.Run("workspace", "create", "too-early")
	p.Run("workspace", "create", "listed")
	next := follow(t, p, "--changes", "--search", "create a workspace", "-n", "1")
	assert.Contains(t, next().Raw, "listed")
	create := func(name string) {
		p.Run("key", "create") // The filter leaves this out.
		p.Run("workspace", "create", name)
	}

	create("alone")
	assert.Contains(t, next().Raw, "alone")
	gateway := p.Serve()
	create("served")
	assert.Contains(t, next().Raw, "served")
	create("journalled")
	gateway.Kill()
	gateway = p.Serve()
	create("restarted")
	assert.Contains(t, next().Raw, "journalled")
	last := next()
	assert.Contains(t, last.Raw, "restarted")
	assert.JSONEq(t, last.Raw, p.Run("--json", "audit", "show", last.Get("id").Str))
	assert.True(t, gateway.Stop())
}

func TestTheFeedGivesEachPersonWhatTheyMayList(t *testing.T) {
	r := start(t)
	ada, bo := r.person("ada"), r.person("bo")
	feed := func(token, query string) (int, gjson.Result) {
		status, _, body := harness.Fetch(t, http.MethodGet, r.gateway.URL+"/api/v1/orgs/default/audit-feed?"+query, "", "Authorization", "Bearer "+token)
		return status, gjson.Parse(body)
	}
	_, all := feed(r.Token(), "")
	_, own := feed(ada.token, "")
	assert.Contains(t, all.Raw, `"person":"bo@example.com"`)
	assert.NotContains(t, own.Raw, "bo@example.com")
	assert.Contains(t, ada.cli().Run("audit", "show", own.Get("records.0.id").Str), ada.email)
	assert.Contains(t, bo.cli().Fail("audit", "show", own.Get("records.0.id").Str), "there is no audit record")
	assert.Contains(t, r.Fail("audit", "show", "17"), "is not the id of an audit record")
	for _, query := range []string{"cursor=made-up", "wait=31", "outcome=fine"} {
		status, _ := feed(r.Token(), query)
		assert.Equal(t, http.StatusUnprocessableEntity, status, query)
	}
	status, _ := feed(r.Token(), "workspace=mistyped")
	assert.Equal(t, http.StatusNotFound, status)

	began := time.Now().Format(time.RFC3339Nano)
	r.Run("workspace", "create", "later")
	_, page := feed(r.Token(), "wait=30&cursor="+all.Get("cursor").Str)
	assert.Equal(t, `["create a workspace: later"]`, page.Get("records.#.name").Raw)
	_, since := feed(r.Token(), "since="+strings.ReplaceAll(began, "+", "%2B"))
	assert.Equal(t, page.Get("records").Raw, since.Get("records").Raw)

	// A request that waits gets nothing once its token is revoked.
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, r.gateway.URL+"/api/v1/orgs/default/audit-feed?wait=30&cursor=now", nil)
	require.NoError(t, err)
	request.Header.Set("Authorization", "Bearer "+ada.token)
	answer := make(chan string, 1)
	go func() {
		defer close(answer)
		if response, err := http.DefaultClient.Do(request); err == nil {
			defer response.Body.Close()
			body, _ := io.ReadAll(response.Body)
			answer <- string(body)
		}
	}()
	r.Run("token", "revoke", gjson.Get(ada.cli().Run("--json", "token", "list"), "0.id").Str)
	r.client(ada.key, harness.Modern).Call("files__list_files", "{}")
	assert.Contains(t, <-answer, `"status":401`)
}

func TestVerifyingTheLogAsItsUsersDo(t *testing.T) {
	r := start(t)
	r.Run("org", "create", "rival")
	r.Run("--org", "rival", "workspace", "create", "their-secret")
	owner := r.Join(nil, "ada@example.com", "--owner")
	ada := &person{rig: r, token: r.Run("token", "create", "--person", "ada@example.com", "--scope", "audit")}
	r.Run("backup", "earlier.zip")
	r.Run("workspace", "create", "ours")
	kept, key := r.write("kept.txt", r.Run("audit", "checkpoint")), r.Run("audit", "key")
	assert.Contains(t, r.Run("audit", "verify", "--checkpoint", kept, "--public-key", key), "continues from the checkpoint")
	assert.NotContains(t, ada.cli().Run("audit", "checkpoint"), "rival")
	assert.Contains(t, r.Fail("audit", "verify", "--checkpoint", r.write("empty.txt", "")), "is empty")

	restored := harness.Install(t)
	restored.Run("restore", filepath.Join(r.Dir, "earlier.zip"), "--key-file", filepath.Join(r.Data, "master.key"))
	assert.Contains(t, restored.Run("audit", "verify", "--public-key", key), "is intact")
	assert.Equal(t, r.json("--org", "rival", "audit").Raw, restored.Run("--json", "--org", "rival", "audit"))
	rolledBack := restored.Try("audit", "verify", "--checkpoint", kept)
	assert.Equal(t, 1, rolledBack.Code)
	assert.Contains(t, rolledBack.Stdout, "restored from an earlier backup")

	driver, address := "sqlite", "file:"+filepath.Join(r.Data, "patchbay.db")+"?_pragma=busy_timeout(10000)"
	if r.Postgres != "" {
		driver, address = "pgx", r.Postgres
	}
	database, err := sql.Open(driver, address)
	require.NoError(t, err)
	defer database.Close()
	change := func(name string) {
		_, err = database.Exec(`UPDATE audit SET actor = 'someone else' WHERE name = $1`, "create a workspace: "+name)
		require.NoError(t, err)
	}
	change("their-secret")
	damaged := r.Try("--json", "audit", "verify")
	assert.Equal(t, 1, damaged.Code)
	assert.JSONEq(t, `[{"org":"rival","kind":"changed"}]`, gjson.Get(damaged.Stdout, "problems.#.{org,kind}").Raw)
	assert.Contains(t, ada.cli().Run("audit", "verify"), "is intact")

	change("ours")
	page := owner.Submit(r.gateway.URL+"/orgs/default/activity/verify", "checkpoint", ada.cli().Run("audit", "checkpoint"))
	assert.Contains(t, page.Text, "is not intact: 1 problem")
	assert.NotContains(t, page.Text, "rival")
}
