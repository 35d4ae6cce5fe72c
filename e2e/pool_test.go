package e2e

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/patchbay-mcp/patchbay/e2e/harness"
)

func TestListingStartsNothing(t *testing.T) {
	r := install(t)
	r.add("fake")
	r.addDocs()
	assert.Subset(t, r.serve().connect(harness.Legacy).ToolNames(), []string{"fake__echo", "docs__read_text_file"})
	assert.Equal(t, 1, r.starts("fake"))
	assert.Equal(t, 1, r.starts("docs"))
}

func TestIdleServerClosesUnlessItsClientIsConnected(t *testing.T) {
	fakeEras(t, func(t *testing.T, era, revision string) {
		r := serve(t, "--idle-timeout", "50ms")
		r.add("kept", era)
		r.add("clock --idle-timeout 500ms")
		c := r.connect(revision)
		ctx, leave := context.WithCancel(t.Context())
		defer leave()
		c.Listen(ctx)
		kept := r.report(c, "kept").PID

		stranger := harness.Connect(t, c.URL, r.run("key create -w team"), revision)
		r.untilGone(r.report(stranger, "clock").PID)
		assert.Equal(t, kept, r.report(c, "kept").PID)
		leave()
		r.untilGone(kept)
		assert.NotEqual(t, kept, r.report(c, "kept").PID)
	})
}

func TestAtTheCapTheLongestIdleGoes(t *testing.T) {
	r := install(t)
	for _, name := range []string{"a", "b", "c"} {
		r.add(name)
	}
	c := r.serve("--max-processes", "2").client()
	a, b := r.report(c, "a").PID, r.report(c, "b").PID
	harness.Until(r.t, "a was used last", func() bool { return r.report(c, "a").Counts["tools/list"] > 0 })
	r.report(c, "c")
	assert.False(t, alive(b))
	assert.Equal(t, a, r.report(c, "a").PID)
}

func TestBusyProcessIsNeverKilledAndTheWaitIsBounded(t *testing.T) {
	r := install(t)
	r.add("busy")
	r.add("late")
	c := r.serve("--max-processes", "1", "--process-wait", "100ms").client()
	held := r.hold(t.Context(), c, "busy", "gate")
	assert.Contains(t, c.Call("late__echo", "{}").Text(), "raise --max-processes")
	r.open("gate")
	assert.Equal(t, "gate", held.Last().Text())
	harness.Until(r.t, "there is room", func() bool { return !c.Call("late__echo", "{}").IsError() })
}

func TestEditStartsANewProcessWhileTheOldOneDrains(t *testing.T) {
	r := serve(t)
	r.add("fake --env MODE=old")
	c := r.client()
	old, held := r.report(c, "fake").PID, r.hold(t.Context(), c, "fake", "gate")
	r.fail("server edit fake --", r.fake, "-broken")
	assert.Equal(t, old, r.report(c, "fake").PID, "an edit that fails its test changes nothing")

	r.run("server edit fake --env MODE=new")
	assert.Contains(t, r.report(c, "fake").Env, "MODE=new")
	r.open("gate")
	assert.Equal(t, "gate", held.Last().Text())
	r.untilGone(old)
}

func TestStatefulChildIsSharedOnlyAsItsIsolationSays(t *testing.T) {
	r := serve(t)
	r.run("workspace create other")
	url := r.gateway.URL + "/mcp"
	clients := []*harness.Client{
		r.connect(harness.Legacy), r.connect(harness.Legacy),
		harness.Connect(t, url, r.run("key create -w team"), harness.Legacy),
		harness.Connect(t, url, r.run("key create -w other"), harness.Legacy),
	}
	for isolation, want := range map[string]int{"workspace": 2, "key": 3, "session": 4} {
		r.add(isolation + " -w other --isolation " + isolation)
		processes := map[int]bool{}
		for _, c := range clients {
			processes[r.report(c, isolation).PID] = true
		}
		assert.Len(t, processes, want, isolation)
	}
}

func TestShutdownLetsCallsFinish(t *testing.T) {
	r := serve(t)
	r.add("fake")
	held := r.hold(t.Context(), r.client(), "fake", "gate")
	r.rest("POST", "/stop", r.Token(), "")
	r.open("gate")
	assert.Equal(t, "gate", held.Last().Text())
	assert.Len(t, r.audit("--outcome", "ok"), 1)
}
