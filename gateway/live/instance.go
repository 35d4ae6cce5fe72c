package live

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/patchbay-mcp/patchbay/gateway/listing"
	"github.com/patchbay-mcp/patchbay/gateway/pool"
	"github.com/patchbay-mcp/patchbay/gateway/upstream"
	"github.com/patchbay-mcp/patchbay/gateway/wire"
	"github.com/patchbay-mcp/patchbay/workspace"
)

// Instance is a server as one workspace has it, or as one client does where
// the server's isolation says so. It has a slot in the pool, and a listing of
// its own once it has reported another than the server's baseline.
type Instance struct {
	Server *Server
	Slot   *pool.Slot
	// Links is used in the workspace's own instance, for its private ones too.
	Links Links

	starter   *Starter
	workspace *Workspace

	// own is nil while the instance goes by its parent's listing or the baseline.
	own atomic.Pointer[listing.Index]
	// These keep what was last worked out from the listing.
	lastIndex atomic.Pointer[mountIndex]
	lastOffer atomic.Pointer[mountOffer]
	lastFit   atomic.Pointer[ruleFit]

	// A private instance has a scope, and the workspace's own instance as its parent.
	scope
	parent *Instance
	// private holds each private *Instance by its scope.
	private sync.Map
	// users is the set of each *Client that has called the instance.
	users   sync.Map
	retired atomic.Bool
	// filesChanged says that the workspace's files have changed since the instance listed them.
	filesChanged atomic.Bool

	// serverReloads is the server's count when the instance last caught up with it, under the view's loading lock.
	serverReloads int64

	relistingFiles sync.Mutex
	// fetching keeps an older listing from replacing a newer one.
	fetching           sync.Mutex
	discovery, refresh job
	// change is a refresh that the server has asked for.
	change job
}

// scope says which callers share an instance.
type scope struct {
	owner  *Client // It is nil for the whole workspace.
	legacy bool
}

func (in *Instance) scopeOf(c *Client) (s scope) {
	config := &in.Server.Config
	switch config.Sharing() {
	case workspace.PerKey:
		s.owner = c.root
	case workspace.PerSession:
		s.owner = c
	default:
	}
	s.legacy = c.answers && in.mayAskInLegacy()
	return s
}

// SeenBy returns the instance whose listing a client sees. It makes none.
func (in *Instance) SeenBy(c *Client) *Instance { return in.find(in.scopeOf(c)) }

// find returns the private instance of a scope, or else this one.
func (in *Instance) find(s scope) *Instance {
	if s != (scope{}) {
		if private, ok := in.private.Load(s); ok {
			return private.(*Instance)
		}
	}
	return in
}

// UsedBy returns the instance that serves a client's calls.
func (in *Instance) UsedBy(c *Client) *Instance { return in.use(c, in.scopeOf(c)) }

// UsedInOwnEraBy is UsedBy for a call that needs the server's newest revision, whatever the client's is.
func (in *Instance) UsedInOwnEraBy(c *Client) *Instance {
	return in.use(c, scope{owner: in.scopeOf(c).owner})
}

func (in *Instance) use(c *Client, s scope) *Instance {
	used := in.find(s)
	if s != (scope{}) && used == in {
		used = in.addPrivate(s)
	}
	if _, noted := used.users.Load(c); !noted {
		used.users.Store(c, struct{}{})
		context.AfterFunc(c.ctx, func() { used.users.Delete(c) })
	}
	return used
}

func (in *Instance) addPrivate(s scope) *Instance {
	private := in.starter.newInstance(in.workspace, in.Server)
	private.scope = s
	private.parent = in
	earlier, raced := in.private.LoadOrStore(s, private)
	if raced {
		return earlier.(*Instance)
	}
	if s.owner != nil {
		context.AfterFunc(s.owner.ctx, func() {
			private.retire()
			in.private.Delete(s)
		})
	}
	if in.retired.Load() {
		private.retire()
	}
	return private
}

// each visits the instance and its private ones.
func (in *Instance) each(visit func(*Instance)) {
	visit(in)
	in.private.Range(func(_, private any) bool {
		visit(private.(*Instance))
		return true
	})
}

func (in *Instance) retire() {
	in.retired.Store(true)
	in.Slot.Retire()
}

// wanted keeps an external server, which may hold state, for a client that
// used it and is still connected. A plugin holds none and restarts in a blink.
func (in *Instance) wanted() (wanted bool) {
	if in.Server.Config.Connector == nil {
		in.users.Range(func(c, _ any) bool {
			wanted = c.(*Client).Connected()
			return !wanted
		})
	}
	return wanted
}

// Index returns what the instance offers, or nil if that is not known yet.
func (in *Instance) Index() *listing.Index {
	if own := in.own.Load(); own != nil {
		return own
	}
	if in.parent != nil {
		return in.parent.Index()
	}
	return in.Server.baseline.Load()
}

// Open counts the processes or sessions that the instance and its private ones have.
func (in *Instance) Open() (open int) {
	in.each(func(one *Instance) {
		if one.Slot.Peek() != nil {
			open++
		}
	})
	return open
}

// RootsChanged passes a client's notice on, if the instance is that client's own and speaks the legacy protocol.
func (in *Instance) RootsChanged(ctx context.Context) {
	client, open := in.Slot.Peek().(*upstream.Client)
	if open && in.owner != nil && client.Greeting().Revision != wire.Modern {
		_ = client.Notify(ctx, wire.RootsChanged, nil) // A server that is gone asks afresh when it starts.
	}
}
