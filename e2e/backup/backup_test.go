package backup

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/patchbay-mcp/patchbay/e2e/flows/remote"
	"github.com/patchbay-mcp/patchbay/e2e/harness"
)

func TestARemoteOperatorBacksUpEverything(t *testing.T) {
	t.Parallel()
	old, crm := install(t), remote.Start(t, serverToken)
	g, key := old.furnish(crm)
	old.Run("plugin", "install", harness.Build(t, harness.Module+"/e2e/plugins/probe"), "--yes")
	old.Run("server", "add", "p", "--type", "probe", "--set", "label=from the plugin", "-w", "default")

	laptop := install(t, "PATCHBAY_URL="+g.URL, "PATCHBAY_TOKEN="+old.json("token", "create", "--person", person).Get("token").Str)
	assert.Contains(t, laptop.Fail("backup", "b.zip"), "only the operator")
	assert.Empty(t, contents(t, laptop.Dir))
	laptop = laptop.with("PATCHBAY_TOKEN=" + old.Token())
	assert.Contains(t, laptop.Run("backup", "b.zip"), "The master key is not in the backup")
	path := filepath.Join(laptop.Dir, "b.zip")
	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
	assert.Contains(t, laptop.Fail("backup", "b.zip"), "--overwrite")
	assert.Contains(t, laptop.Fail("restore", "b.zip"), "unset PATCHBAY_URL")
	assert.Equal(t, `["ok","denied"]`, old.json("audit", "--installation", "--search", "backup").Get("#.outcome").Raw)
	for name, content := range unzip(t, path) {
		for _, secret := range []string{serverToken, key, old.Token(), strings.TrimSpace(read(t, old.in("master.key")))} {
			assert.False(t, strings.Contains(content, secret), name)
		}
	}

	restored := install(t)
	restored.Run("restore", path, "--key-file", old.in("master.key"))
	restored.checkFurnished(key)
	assert.Contains(t, restored.Run("call", "p__label"), "from the plugin")
	assert.Contains(t, restored.Run("call", "-w", "team", "crm__echo", "text=after"), "after")
}

func TestABackupIsOneMomentOfABusyGateway(t *testing.T) {
	t.Parallel()
	checkConsistency(t, install(t))
}

// checkConsistency makes organizations, each of which is rows in three tables, during a backup.
func checkConsistency(t *testing.T, old site) {
	g, token := old.Serve(), old.Token()
	var (
		made    atomic.Int64
		stopped atomic.Bool
		making  sync.WaitGroup
	)
	making.Go(func() {
		for !stopped.Load() {
			req, _ := http.NewRequest(http.MethodPost, g.URL+"/api/v1/orgs", strings.NewReader(fmt.Sprintf(`{"name":"o%d"}`, made.Load())))
			req.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
			resp, err := http.DefaultClient.Do(req)
			if !assert.NoError(t, err) || !assert.NoError(t, resp.Body.Close()) || !assert.Equal(t, http.StatusOK, resp.StatusCode) {
				return
			}
			made.Add(1)
		}
	})
	t.Cleanup(func() { stopped.Store(true); making.Wait() })
	harness.Until(t, "calls are being made", func() bool { return made.Load() > 10 })
	acknowledged := made.Load()
	path := old.backup()
	stopped.Store(true)

	entries := unzip(t, path)
	rows := func(table string) int { return strings.Count(entries["tables/"+table+".jsonl"], "\n") }
	assert.Equal(t, rows("organizations"), rows("workspaces"))
	assert.Equal(t, rows("organizations")+1, rows("data_keys"))
	restored := install(t)
	restored.Run("restore", path, "--key-file", old.in("master.key"))
	assert.Greater(t, restored.json("org", "list").Get("#").Int(), acknowledged)
	assert.GreaterOrEqual(t, restored.json("audit", "--installation", "--search", "organization", "-n", "10000").Get("#").Int(), acknowledged)
}

func TestRotationLeavesEarlierBackupsRestorable(t *testing.T) {
	t.Parallel()
	old := install(t)
	old.Run("workspace", "create", "team")
	path := old.backup()
	old.Run("secrets", "rotate", "--master")
	retired, _ := filepath.Glob(old.in("master.key.until-*"))
	require.Len(t, retired, 1)
	install(t).Run("restore", path, "--key-file", retired[0])
}

func TestQueuedAndScheduledWorkSurvives(t *testing.T) {
	t.Parallel()
	checkWorkSurvives(t, install(t))
}

func checkWorkSurvives(t *testing.T, restored site) {
	const workers, waiting = 32, 2
	old, crm := install(t), remote.Start(t, "")
	g := old.Serve()
	old.Run("server", "add", "crm", "--url", crm.URL, "-w", "default")
	old.Run("flow", "deploy", old.write("job.tsl", `node call @patchbay/mcp-trigger { tool_name = "job", tool_description = "Waits.", responseMode = "ack-immediately" }
		node it @patchbay/mcp-action { tool = "crm__wait" }  call.mcp -> it.input`))
	client := harness.Connect(t, g.URL+"/mcp", old.Run("key", "create"), harness.Modern)
	for range workers + waiting {
		require.Contains(t, client.Call("job", `{}`).Text(), "queued")
	}
	harness.Until(t, "every worker has a run", func() bool { return len(crm.Got("wait")) == workers })
	old.Run("flow", "deploy", old.write("clock.tsl", `node clock @patchbay/schedule-trigger { cron = "@every 1s" }
		node it @patchbay/mcp-action { tool = "crm__echo" }  clock.tick -> it.input`))
	path := old.backup()
	g.Kill()
	crm.Release()

	cautious := install(t)
	cautious.Run("restore", path, "--key-file", old.in("master.key"))
	assert.EqualValues(t, workers+waiting, cautious.json("flow", "runs", "job", "--state", "interrupted", "-n", "1000").Get("#").Int(),
		"unless told, a restore runs nothing that the old gateway may have")

	restored.Run("restore", path, "--key-file", old.in("master.key"), "--run-queued")
	restored.Serve()
	runs := func(flow, state string) int64 {
		return restored.json("flow", "runs", flow, "--state", state, "-n", "1000").Get("#").Int()
	}
	harness.Until(t, "the queued runs are done", func() bool { return runs("job", "succeeded") == waiting })
	assert.EqualValues(t, workers, runs("job", "interrupted"))
	assert.Len(t, crm.Got("wait"), workers+waiting)
	ticks := runs("clock", "succeeded")
	harness.Until(t, "the schedule goes on", func() bool { return runs("clock", "succeeded") > ticks && runs("clock", "queued") == 0 })
}

func TestFilesMoveToABucketAndBack(t *testing.T) {
	t.Parallel()
	b := startBucket(t)
	s := install(t, b.variables...)
	for _, name := range []string{"empty", "2027.txt"} { // one of them is written second
		b.refuse(name)
		assert.Contains(t, s.Fail(current.restore()...), "file storage failed")
		assert.Zero(t, b.size())
		assert.Empty(t, contents(t, s.Data))
	}
	b.refuse("")
	s.Run(current.restore()...)
	assert.Equal(t, 2, b.size())

	back := install(t)
	back.Run("restore", back.write("piped.zip", s.Try("backup", "-").Stdout), "--key-file", current.keyFile())
	assert.Equal(t, contents(t, current.path("data/files")), contents(t, back.in("files")))

	// A backup that fails, with or without a gateway, leaves the last one alone.
	s.write("b.zip", "the last one")
	b.refuse("2027.txt")
	assert.Contains(t, s.Fail("backup", "b.zip", "--overwrite"), "file storage failed")
	g := s.Serve()
	assert.NotZero(t, s.Try("backup", "-").Code)
	s.Fail("backup", "b.zip", "--overwrite")
	assert.Contains(t, g.Log(), "a backup failed")
	assert.Equal(t, map[string]string{"/b.zip": "the last one"}, contents(t, s.Dir))
}

func TestAMistypedFolderIsNotBackedUp(t *testing.T) {
	t.Parallel()
	s := install(t)
	assert.Contains(t, s.Fail("backup", "b.zip"), "no installation")
	assert.NoDirExists(t, s.Data)
}
