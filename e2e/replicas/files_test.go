//go:build services

package replicas

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
	"github.com/patchbay-mcp/patchbay/e2e/harness/seaweed"
)

func TestReplicasShareFilesInABucket(t *testing.T) {
	t.Parallel()
	url, stop, err := seaweed.Start()
	t.Cleanup(stop)
	require.NoError(t, err)
	cluster := harness.NewCluster(t)
	add := func() *harness.Replica {
		return cluster.Add("PATCHBAY_STARTER_SERVERS=on", "PATCHBAY_FILES_URL=s3://files/shared", "AWS_ENDPOINT_URL="+url, "AWS_REGION=us-east-1",
			"AWS_ACCESS_KEY_ID="+seaweed.User, "AWS_SECRET_ACCESS_KEY="+seaweed.Secret).Start()
	}
	a, b := add(), add()
	key := a.Run("key", "create")
	clients := []*harness.Client{harness.Connect(t, a.URL+"/mcp", key, harness.Modern), harness.Connect(t, b.URL+"/mcp", key, harness.Modern)}
	assert.Empty(t, clients[1].List("resources/list", "resources"))

	content := strings.Repeat(rand.Text(), 10_000)
	require.NoError(t, os.WriteFile(filepath.Join(a.Dir, "notes.txt"), []byte(content), 0o644))
	a.Run("file", "upload", "notes.txt")
	assert.Len(t, clients[1].List("resources/list", "resources"), 1, "a replica lists what another stored")
	link := gjson.Get(a.Run("--json", "file", "link", "notes.txt"), "url").Str

	var created atomic.Int64
	var creators sync.WaitGroup
	for i := range 8 {
		creators.Go(func() {
			if !clients[i%2].Call("files__write_file", `{"name":"once.txt","content":"mine","overwrite":false}`).IsError() {
				created.Add(1)
			}
		})
	}
	creators.Wait()
	assert.EqualValues(t, 1, created.Load(), "only one creates a name")

	a.Kill()
	assert.Equal(t, content, harness.NewVisitor(t).Open(b.URL+strings.TrimPrefix(link, cluster.URL)).Text)
	assert.JSONEq(t, `["notes.txt","once.txt"]`, gjson.Get(add().Run("--json", "file", "list"), "#.name").Raw)
}

func TestWithNoBucketOnlyOneReplicaHasFiles(t *testing.T) {
	r := start(t)
	for _, replica := range []*harness.Replica{r.a, r.b} {
		require.NoError(t, os.WriteFile(filepath.Join(replica.Dir, "notes.txt"), []byte("text"), 0o644))
	}
	r.run("server add files --type files -w default")
	r.run("file upload notes.txt")
	assert.Contains(t, r.b.Fail("file", "upload", "notes.txt"), "PATCHBAY_FILES_URL")
	assert.Contains(t, r.b.Fail("file", "list"), "PATCHBAY_FILES_URL")
}
