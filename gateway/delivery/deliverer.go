// Package delivery sends the audit log to collectors: OTLP, syslog and webhooks.
// It reads the stored log after each destination's cursor, and moves that only
// once the collector has taken a batch. No call waits for it, and it holds no queue that could be lost.
package delivery

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/patchbay-mcp/patchbay/gateway/audit"
	"github.com/patchbay-mcp/patchbay/gateway/ocsf"
	"github.com/patchbay-mcp/patchbay/gateway/outbound"
	"github.com/patchbay-mcp/patchbay/internal/broadcast"
	"github.com/patchbay-mcp/patchbay/workspace"
	"github.com/patchbay-mcp/patchbay/workspace/cluster"
)

const (
	// lookEvery is how often the gateway looks for destinations that are behind, if it has any.
	lookEvery = time.Second
	// lastChance is how long a gateway that is stopping goes on delivering.
	lastChance = 2 * time.Second
)

// Deliverer delivers to all of an installation's destinations. It does nothing until it is started.
type Deliverer struct {
	destinationStore *workspace.DestinationStore
	keyStore         *workspace.KeyStore
	auditLog         *audit.Log
	network          *outbound.Network
	publicURL        func() string

	changed broadcast.Signal
	// turns has a *turn for the id of each destination that is being delivered to.
	turns   sync.Map
	running sync.WaitGroup
}

// turn is a delivery that is under way.
type turn struct {
	revision int64
	cancel   context.CancelFunc
}

// New returns a deliverer that learns of new destinations from the store's changes.
func New(store *workspace.Store, auditLog *audit.Log, network *outbound.Network, publicURL func() string) *Deliverer {
	d := &Deliverer{destinationStore: store.Destinations, keyStore: store.Keys, auditLog: auditLog, network: network, publicURL: publicURL}
	store.Cluster.Watch(func(change cluster.Change) {
		if change.Destinations || change.All {
			d.changed.Raise()
		}
	})
	return d
}

// Start delivers until stop is called, even if ctx ends first. stop gives the last records a moment to go out.
func (d *Deliverer) Start(ctx context.Context) (stop func()) {
	ctx, abort := context.WithCancel(context.WithoutCancel(ctx))
	stopping, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		d.run(ctx, stopping)
	}()
	return func() {
		defer abort()
		defer time.AfterFunc(lastChance, abort).Stop()
		close(stopping)
		<-stopped
	}
}

func (d *Deliverer) run(ctx context.Context, stopping <-chan struct{}) {
	defer d.running.Wait()
	for {
		changed := d.changed.Wait()
		var tick <-chan time.Time
		if idle := d.dispatch(ctx); !idle {
			tick = time.After(lookEvery)
		}
		select {
		case <-changed:
		case <-tick:
		case <-stopping:
			if tick != nil {
				d.finish(ctx)
			}
			return
		}
	}
}

// finish delivers what has been recorded until now. What does not go out waits for the next start, or for another replica.
func (d *Deliverer) finish(ctx context.Context) {
	if d.auditLog.Flush(ctx) != nil {
		return
	}
	d.dispatch(ctx)
	// A turn that was under way may have read the log before the flush.
	d.running.Wait()
	d.dispatch(ctx)
}

// dispatch begins a turn for each destination that is due, and ends the turns of those that were
// changed or removed. It reports whether there are no destinations.
func (d *Deliverer) dispatch(ctx context.Context) (idle bool) {
	marks, err := d.destinationStore.Marks(ctx)
	if err != nil {
		slog.Debug("cannot read the audit log's destinations", "error", err) // The audit log itself reports a store that fails.
		return false
	}
	revisions := make(map[string]int64, len(marks))
	for _, mark := range marks {
		revisions[mark.ID] = mark.Revision
	}
	for id, value := range d.turns.Range {
		if t := value.(*turn); t.revision != revisions[id.(string)] {
			t.cancel()
		}
	}
	for _, mark := range marks {
		if _, underWay := d.turns.Load(mark.ID); mark.Due && !underWay {
			d.begin(ctx, mark)
		}
	}
	return len(marks) == 0
}

func (d *Deliverer) begin(ctx context.Context, mark workspace.DestinationMark) {
	ctx, cancel := context.WithCancel(ctx)
	d.turns.Store(mark.ID, &turn{mark.Revision, cancel})
	d.running.Go(func() {
		defer d.turns.Delete(mark.ID)
		defer cancel()
		d.takeTurn(ctx, mark)
	})
}

// Test sends a destination one event that is no record. The destination need not be saved, and does not move.
func (d *Deliverer) Test(ctx context.Context, to workspace.Destination) error {
	return d.send(ctx, to.Collector, []ocsf.Event{ocsf.OfTest(to)})
}

// Backlogs measures every destination.
func (d *Deliverer) Backlogs(ctx context.Context) ([]workspace.Backlog, error) {
	all, err := d.destinationStore.All(ctx)
	if err != nil {
		return nil, err
	}
	return d.destinationStore.Backlogs(ctx, all...)
}
