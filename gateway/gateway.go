// Package gateway is the one path that every call takes:
//
//	caller → grant → rules → pool → upstream → audit
//
// The path reads an immutable view of the caller's workspace, which is loaded
// on first use and swapped whenever the store changes.
package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/patchbay-mcp/patchbay/catalog"
	"github.com/patchbay-mcp/patchbay/gateway/audit"
	"github.com/patchbay-mcp/patchbay/gateway/pool"
	"github.com/patchbay-mcp/patchbay/gateway/wire"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/egress"
	"github.com/patchbay-mcp/patchbay/workspace"
	"github.com/patchbay-mcp/patchbay/workspace/files"
)

// Limits are the installation's; a server can set its own timeouts.
type Limits struct {
	MaxProcesses   int           // 0 leaves it to the machine's memory
	ProcessWait    time.Duration // for a place among those
	IdleTimeout    time.Duration
	StartTimeout   time.Duration
	CallTimeout    time.Duration
	ApprovalWait   time.Duration // before a client is told to repeat its call later
	AuditRetention time.Duration
	MessageMemory  int // bytes
}

// DefaultLimits apply unless `patchbay serve` is told otherwise.
var DefaultLimits = Limits{
	ProcessWait:    30 * time.Second,
	IdleTimeout:    5 * time.Minute,
	StartTimeout:   30 * time.Second,
	CallTimeout:    5 * time.Minute,
	ApprovalWait:   50 * time.Second,
	AuditRetention: 90 * 24 * time.Hour,
	MessageMemory:  wire.DefaultMemory,
}

// Gateway routes calls. One process at a time has one for a data folder.
type Gateway struct {
	store    *workspace.Store
	catalog  *catalog.Catalog
	files    *files.Store
	audit    *audit.Log
	pool     *pool.Pool
	limits   Limits
	commands pool.Share
	dataDir  string
	ctx      context.Context // ends on Close
	stop     context.CancelFunc

	maxCommands int

	tokens     sync.Map // crypto.Hash → *known
	tokenEpoch atomic.Int64
	resolve    Resolver

	decisions    signal // of approvers
	draining     chan struct{}
	filesAreHere atomic.Bool
	starting     sync.Map // a server's id → its turns

	parked  parking
	images  sync.Map // SHA-256 → *child.Image
	url     atomic.Pointer[string]
	network atomic.Pointer[egress.Policy]
	routes  sync.Map // trusted URLs, joined → *outbound

	loadLocal func(context.Context, workspace.Workspace) (Local, error)

	// mu orders loading against changes, so that nothing stale is ever cached.
	mu      sync.Mutex
	tenants map[string]*tenant
	spaces  map[string]*space
	named   map[[2]string]*space // by their organization's name and their own
	servers map[string]*server
}

// New returns the gateway of the installation in dataDir. It starts no process.
func New(ctx context.Context, store *workspace.Store, connectors *catalog.Catalog, stored *files.Store, dataDir string, limits Limits) (*Gateway, error) {
	// The sandbox compares real paths.
	dataDir, err := filepath.EvalSymlinks(dataDir)
	if err != nil {
		return nil, err
	}
	wire.SetMemory(limits.MessageMemory)
	var commands int
	limits.MaxProcesses, commands = limits.capacity()
	g := &Gateway{
		draining: make(chan struct{}),
		store:    store, catalog: connectors, files: stored, limits: limits, dataDir: dataDir, maxCommands: commands,
		pool:    pool.New(limits.MaxProcesses, limits.ProcessWait),
		tenants: map[string]*tenant{}, spaces: map[string]*space{}, named: map[[2]string]*space{}, servers: map[string]*server{},
	}
	if commands < limits.MaxProcesses {
		g.pool.Limit(&g.commands, commands, fmt.Errorf("all %d commands that the gateway may run stayed busy; try again, or raise --max-processes", commands))
	}
	if err := errors.Join(os.MkdirAll(filepath.Join(dataDir, "logs"), 0o700), g.loadNetwork(ctx)); err != nil {
		return nil, err
	}
	if g.audit, err = audit.Open(ctx, store, filepath.Join(dataDir, "audit"), limits.AuditRetention); err != nil {
		return nil, err
	}
	g.ctx, g.stop = context.WithCancel(context.WithoutCancel(ctx))
	store.Watch(g.apply)
	g.apply(workspace.Change{Network: store.Shared()}) // another replica may have changed the rules since they were read
	return g, nil
}

// Drain answers the calls that wait for approval, which would hold up a shutdown. Call it once.
func (g *Gateway) Drain() { close(g.draining) }

// Interrupt fails the calls in flight and stops every child.
func (g *Gateway) Interrupt() {
	g.stop()
	g.pool.Close()
}

// Close interrupts what is still running and stores the audit log.
func (g *Gateway) Close() error {
	g.Interrupt()
	g.mu.Lock()
	servers := slices.Collect(maps.Values(g.servers))
	g.mu.Unlock()
	for _, s := range servers {
		if s.remote != nil {
			s.remote.close()
		}
	}
	return g.audit.Close()
}

// Ready fails while the gateway refuses all calls.
func (g *Gateway) Ready() error { return cmp.Or(g.store.CutOff(), g.audit.Ready()) }

// Note adds records to the audit log.
func (g *Gateway) Note(records ...workspace.AuditRecord) error { return g.audit.AppendAll(records) }

// Audit returns the matching records, newest first.
func (g *Gateway) Audit(ctx context.Context, q workspace.AuditQuery) ([]workspace.AuditRecord, error) {
	return g.audit.Query(ctx, q)
}

// Replicas returns this gateway's id, and those that are serving. There are none on SQLite.
func (g *Gateway) Replicas() (self string, serving []workspace.Replica) {
	return g.store.Self(), g.store.Peers()
}

// everything is a change to all that is in memory. It needs the lock.
func (g *Gateway) everything() workspace.Change {
	all := workspace.Change{Servers: slices.Collect(maps.Keys(g.servers)), Network: true, Tokens: true, Plans: true, Approvals: true}
	for id, sp := range g.spaces {
		all.Workspaces, all.Keys = append(all.Workspaces, id), slices.AppendSeq(all.Keys, maps.Keys(sp.clients))
	}
	return all
}

// apply brings what is in memory up to a committed change.
func (g *Gateway) apply(change workspace.Change) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if change.All {
		change = g.everything()
	}
	g.reviewClients(change)
	if change.Plans {
		g.reloadPlans()
	}
	if before := g.network.Load(); change.Network {
		if err := g.loadNetwork(g.ctx); err != nil {
			slog.Error("cannot read the network rules; allowing nothing", "error", err)
		}
		if change.Network = !reflect.DeepEqual(before, g.network.Load()); !change.Network {
			g.network.Store(before) // which keeps connections and processes
		}
	}
	if change.Approvals || len(change.Workspaces) > 0 {
		defer g.decisions.raise() // once the views are new
	}
	for _, ref := range change.Servers {
		g.reloadServer(ref)
		for own, s := range g.servers {
			if s.PersonID != "" && s.ID == ref {
				g.reloadServer(own)
			}
		}
	}
	changed := slices.Sorted(slices.Values(change.Workspaces)) // a file can change thousands
	for id, sp := range g.spaces {
		_, touched := slices.BinarySearch(changed, id)
		if touched {
			// Without a view, callers load it themselves and are told what fails.
			sp.view.Store(nil)
			_, _ = g.loadView(sp)
		}
		if change.Network || touched {
			for _, in := range sp.instances {
				if change.Network || slices.Contains(change.Servers, in.server.Ref()) {
					in.each((*instance).forgive)
				}
				if change.Network && in.server.connector.GetUsesNetwork() { // it was given the old rules
					in.each(func(in *instance) { in.slot.Recycle() })
				}
			}
		}
	}
}
