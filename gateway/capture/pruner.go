package capture

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/patchbay-mcp/patchbay/workspace"
)

const (
	// firstSweep is late enough that a short command does not pay for it.
	firstSweep = 10 * time.Second
	sweepEvery = 10 * time.Minute
	// prunePause lets the growth of many loads be dealt with at once.
	prunePause = time.Second
)

// pruner removes the captures that are too old, or that their workspace has no more space for.
type pruner struct {
	store          *workspace.CaptureStore
	auditRetention time.Duration
	wake           chan struct{}
	// warned has the workspaces whose lack of space was logged since the last sweep.
	warned map[string]bool

	mu  sync.Mutex
	due map[string]bool
}

func newPruner(store *workspace.CaptureStore, auditRetention time.Duration) *pruner {
	return &pruner{store: store, auditRetention: auditRetention, wake: make(chan struct{}, 1), warned: map[string]bool{}, due: map[string]bool{}}
}

// grown has some workspaces looked at soon.
func (p *pruner) grown(workspaceIDs []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, id := range workspaceIDs {
		p.due[id] = true
	}
	signal(p.wake)
}

func (p *pruner) takeDue() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	due := slices.Collect(maps.Keys(p.due))
	clear(p.due)
	return due
}

func (p *pruner) run(ctx context.Context) {
	sweep := time.NewTimer(firstSweep)
	defer sweep.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-p.wake:
			p.prune(ctx, p.takeDue())
		case <-sweep.C:
			all, err := p.store.Workspaces(ctx)
			logFailure(ctx, err)
			p.prune(ctx, all)
			clear(p.warned)
			sweep.Reset(sweepEvery)
		}
		select {
		case <-ctx.Done():
		case <-time.After(prunePause):
		}
	}
}

func (p *pruner) prune(ctx context.Context, workspaceIDs []string) {
	for _, id := range workspaceIDs {
		crowded, err := p.store.Prune(ctx, id, p.auditRetention)
		logFailure(ctx, err)
		if crowded && !p.warned[id] {
			p.warned[id] = true
			slog.Warn("captures are removed early, since their workspace's --capture-space is used up", "workspace", id)
		}
	}
}

func logFailure(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		slog.Error("cannot remove old captures", "error", err)
	}
}
