package gateway

import (
	"context"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/pbnjay/memory"

	"github.com/patchbay-mcp/patchbay/telemetry"
)

const (
	defaultCommands = 50
	// pluginSize is what an idle plugin takes, with its guard.
	pluginSize = 10 << 20
)

// takeTurn lets only a few of a server's plugins start at once. Hundreds, as
// when everyone's own does after a restart, would share the processors and all
// run out of time. One that hangs loses its turn after a while.
func (s *server) takeTurn(ctx context.Context, longest time.Duration) (done func()) {
	shared, _ := s.gateway.starting.LoadOrStore(s.ID, make(chan struct{}, 2*runtime.GOMAXPROCS(0)))
	turns := shared.(chan struct{})
	select {
	case turns <- struct{}{}:
	case <-ctx.Done():
		return func() {}
	}
	overdue := time.AfterFunc(longest, func() { <-turns })
	return func() {
		if overdue.Stop() {
			<-turns
		}
	}
}

// capacity returns how many processes may run, and how many of them may be
// commands. Unless the operator says, plugins may fill half of the memory.
func (l Limits) capacity() (all, commands int) {
	if l.MaxProcesses > 0 {
		return l.MaxProcesses, l.MaxProcesses
	}
	total := memory.TotalMemory()
	text, _ := os.ReadFile("/sys/fs/cgroup/memory.max") // a container's share, where there is one
	if share, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64); err == nil {
		total = min(total, share)
	}
	return min(max(defaultCommands, int(total/2/pluginSize)), 2000), defaultCommands
}

// Load says what the gateway is carrying.
func (g *Gateway) Load() telemetry.Load {
	use := g.pool.Use()
	return telemetry.Load{
		Processes: use.Processes, MaxProcesses: g.limits.MaxProcesses, Waiting: use.Waiting, Starts: use.Starts, Restarts: use.Restarts,
		AuditBacklog: g.audit.Backlog(), Ready: g.Ready() == nil,
	}
}
