package controls

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
)

// Limits by the day start afresh at midnight, which the tests that count on them wait out.
func notAtMidnight() {
	if left := time.Until(time.Now().Truncate(24 * time.Hour).Add(24 * time.Hour)); left < 2*time.Minute {
		time.Sleep(left)
	}
}

func TestRateLimits(t *testing.T) {
	r := start(t)
	d := r.desk(harness.Legacy, "--rate", "12/day")
	r.Run("workspace", "set", "default", "--rate", "9/d", "--key-rate", "4/d")
	r.Run("workspace", "create", "other")
	r.Run("workspace", "enable", "other", "desk")
	r.Run("rule", "set", "desk", "never", "--tools", "post")
	notAtMidnight()
	for _, c := range []struct {
		key, limit string
		runs       int
	}{
		{"--rate 2/d", "this key is limited to 2/d", 2},
		{"--rate 5/d", "each key of the workspace is limited to 4/d", 4},
		{"", "the workspace is limited to 9/d", 3},
		{"-w other", "the server is limited to 12/d", 3},
	} {
		client := r.client(r.Run(strings.Fields("key create "+c.key)...), harness.Modern)
		if c.key != "-w other" {
			client.refused("desk__post", `{}`) // what is denied is not counted
		}
		var calls sync.WaitGroup
		for range 20 {
			calls.Go(func() { client.Call("desk__read", `{}`) })
		}
		calls.Wait()
		assert.Regexp(t, c.limit+`; try again in \w+s\.$`, client.refused("desk__read", `{}`))
		assert.Len(t, d.take(), c.runs, c.limit)
	}
	assert.Equal(t, "desk__read limited: the rate limit of the server", r.lastCall())

	admin := r.admin("ada")
	assert.Contains(t, admin.cli().Fail("workspace", "set", "default", "--rate", "none"), "owner")
	admin.cli().Run("workspace", "set", "default", "--tool-mode", "search")
	for _, rate := range []string{"0/m", "-1/s", "5", "5/week", "5/ms"} {
		assert.Contains(t, r.Fail("workspace", "set", "default", "--rate="+rate), "a rate is written as", rate)
	}
	r.Run("server", "edit", "desk", "--rate", "none")
	r.Run("workspace", "set", "default", "--rate", "none", "--key-rate", "1/s")
	c := admin.client()
	harness.Until(r.t, "it is limited", func() bool { return strings.HasSuffix(c.Call("desk__read", `{}`).Text(), "try again in 1s.") })
	time.Sleep(time.Second)
	c.ok("desk__read", `{}`)
}

func TestALimitHoldsWhileTheWorkspaceChanges(t *testing.T) {
	r := start(t)
	d, c := r.desk(harness.Legacy), r.sharedClient()
	r.Run("workspace", "set", "default", "--rate", "1/d")
	notAtMidnight()
	changed := make(chan struct{})
	var calls sync.WaitGroup
	for range 4 {
		calls.Go(func() {
			for {
				select {
				case <-changed:
					return
				default:
					c.Call("desk__read", `{}`)
				}
			}
		})
	}
	for range 10 {
		r.Run("workspace", "enable", "default", "desk")
	}
	close(changed)
	calls.Wait()
	assert.Len(t, d.take(), 1)
}

func TestARateLimitOutlastsTheProcess(t *testing.T) {
	t.Parallel()
	p := harness.Install(t)
	p.Run("server", "add", "files", "--type", "files", "-w", "default")
	p.Run("workspace", "set", "default", "--rate", "2/d")
	notAtMidnight()
	p.Run("call", "files__list_files") // with no gateway, each command is a process of its own
	gateway := p.Serve()
	p.Run("call", "files__list_files")
	gateway.Stop()
	assert.Contains(t, p.Fail("call", "files__list_files"), "limited to 2/d")
}
