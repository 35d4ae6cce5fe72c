package gateway

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/patchbay-mcp/patchbay/gateway/rules"
	"github.com/patchbay-mcp/patchbay/gateway/wire"
	"github.com/patchbay-mcp/patchbay/workspace"
)

// space is a workspace in use.
type space struct {
	workspace.Workspace
	ctx      context.Context // ends when the workspace is removed
	end      context.CancelFunc
	operator *Client
	tenant   *tenant
	view     atomic.Pointer[view]
	watches  sync.Map // *Watch → struct{}
	noticing sync.Mutex
	budget   *wire.Budget // of its clients' requests

	// Under the gateway's lock:
	instances map[*server]*instance
	clients   map[string]*Client // by actor
}

// view is a workspace's grants at one moment, in order of server name.
type view struct {
	mounts  []*mount
	local   Local
	own     *index // of the local tools
	mode    *index // of the tools that are listed in place of all others, or nil
	options workspace.Options

	personal bool     // some server uses each person's own credential
	byPerson sync.Map // id → []*mount
}

// mount is a grant in force.
type mount struct {
	terms
	shared *instance
}

// terms are a grant, ready to judge by.
type terms struct {
	grant workspace.Grant
	rules []*rules.Rule
	pins  workspace.Definitions
}

func (g *Gateway) loadTerms(grant workspace.Grant, s *server) (t terms, err error) {
	t.grant = grant
	for _, stored := range grant.Rules {
		r, _ := rules.Compile(stored) // one that no longer compiles denies, and says why
		t.rules = append(t.rules, r)
	}
	if grant.Pinned {
		t.pins, err = g.store.Pins(g.ctx, s.Server, grant.WorkspaceID)
	}
	return t, err
}

func (g *Gateway) view(sp *space) (*view, error) {
	if v := sp.view.Load(); v != nil {
		return v, nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.loadView(sp)
}

// mounts returns the grants that a caller can use.
func (g *Gateway) mounts(c Caller) ([]*mount, error) {
	if c.attached != nil {
		return []*mount{c.attached}, nil
	}
	v, err := g.view(c.space)
	if err != nil {
		return nil, err
	}
	mounts := v.mounts
	if v.personal && c.person != "" {
		mounts, err = g.personalMounts(c.space, v, c.person)
	}
	if c.Server == "" {
		return mounts, err
	}
	for i, m := range mounts {
		if strings.EqualFold(m.shared.server.Name, c.Server) {
			return mounts[i : i+1], nil
		}
	}
	return nil, err
}

// Enabled reports whether the server that a caller names is one of its workspace's.
func (g *Gateway) Enabled(c Caller) (bool, error) {
	mounts, err := g.mounts(c)
	return len(mounts) > 0, err
}

// Loaded finds a workspace that is in memory by its exact name, which saves each call by name a query.
func (g *Gateway) Loaded(org, name string) (w workspace.Workspace, found bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if sp := g.named[[2]string{org, name}]; sp != nil && sp.view.Load() != nil && g.store.CutOff() == nil {
		return sp.Workspace, true
	}
	return w, false
}

// The functions below need the gateway's lock.

func (g *Gateway) loadSpace(id string) (*space, error) {
	if sp := g.spaces[id]; sp != nil {
		return sp, nil
	}
	w, err := g.store.WorkspaceByID(g.ctx, id)
	if err != nil {
		return nil, err
	}
	sp := &space{Workspace: w, budget: wire.NewBudget()}
	if sp.tenant, err = g.loadTenant(w.Org); err != nil {
		return nil, err
	}
	sp.ctx, sp.end = context.WithCancel(g.ctx)
	sp.operator = newClient(sp, &principal{actor: Operator})
	sp.clients = map[string]*Client{Operator: sp.operator}
	g.spaces[id], g.named[[2]string{w.Org.Name, w.Name}] = sp, sp
	return sp, nil
}

func (g *Gateway) loadView(sp *space) (*view, error) {
	if v := sp.view.Load(); v != nil {
		return v, nil
	}
	options, _, err := g.store.Options(g.ctx, sp.Workspace)
	if errors.Is(err, workspace.ErrNotFound) {
		delete(g.spaces, sp.ID)
		delete(g.named, [2]string{sp.Org.Name, sp.Name})
		sp.end()
	} else if err != nil {
		return nil, err
	}
	grants, err := g.store.Grants(g.ctx, sp.Workspace)
	if err != nil {
		return nil, err
	}
	v, instances := &view{options: options}, map[*server]*instance{}
	for _, grant := range grants {
		s, err := g.loadServer(grant.ServerID)
		if errors.Is(err, workspace.ErrNotFound) { // removed this instant
			continue
		} else if err != nil {
			return nil, err
		}
		in := sp.instances[s]
		if in == nil {
			if in, err = g.loadInstance(sp, s); err != nil {
				return nil, err
			}
		}
		t, err := g.loadTerms(grant, s)
		if err != nil {
			return nil, err
		}
		instances[s], v.mounts, v.personal = in, append(v.mounts, &mount{t, in}), v.personal || s.Unconnected()
	}
	if v.local, err = g.loadLocal(g.ctx, sp.Workspace); err != nil {
		return nil, err
	}
	v.own, v.mode = localIndex(v.local.Tools()), g.modeIndex(options.ToolMode, v.local)
	// Swap, then retire: calls that have begun finish on the old process.
	sp.view.Store(v)
	for s, in := range sp.instances {
		if s.PersonID != "" && g.servers[s.Ref()] == s && instances[g.servers[s.ID]] != nil {
			instances[s] = in
		} else if instances[s] == nil {
			in.each((*instance).retire)
		}
	}
	sp.instances = instances
	sp.poke()
	return v, nil
}
