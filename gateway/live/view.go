package live

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/patchbay-mcp/patchbay/gateway/listing"
	"github.com/patchbay-mcp/patchbay/gateway/mask"
	"github.com/patchbay-mcp/patchbay/gateway/rules"
	"github.com/patchbay-mcp/patchbay/gateway/wire"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/redact"
	"github.com/patchbay-mcp/patchbay/workspace"
)

// View is a workspace's grants, options and flows at one moment. It is immutable.
type View struct {
	// Mounts are in order of server name.
	Mounts  []*Mount
	Options workspace.Options
	// Masker is nil while the workspace masks nothing.
	Masker *mask.Masker
	// OutsideCheck is nil while the workspace has none.
	OutsideCheck *workspace.OutsideCheck
	Local        Local
	// LocalTools indexes the tools of Local, and Run has the function of each by its name.
	LocalTools *listing.Index
	Run        map[string]RunFunc

	// personal says that some server uses each person's own credential.
	personal bool
	// byPerson holds the []*Mount that each person has, by their id.
	byPerson sync.Map
}

// Local is what a workspace runs inside the gateway: its flows. It is part of
// the workspace's view, so it is immutable and replaced on every change.
type Local interface {
	Tools() []LocalTool
	// RunCode is the RunFunc of code mode's tool.
	RunCode(context.Context, Caller, *Request) (wire.Object, error)
	// Secrets hides the workspace's variables, and the credentials in its flows. It is nil if there are none.
	Secrets() *redact.Masker
}

// LocalTool is a tool that no server has. Its name has no "__", so it can clash with none of theirs.
type LocalTool struct {
	Definition jsontext.Value
	Run        RunFunc
}

// RunFunc answers a call that has been authorized, and that will be recorded.
type RunFunc func(context.Context, Caller, *Request) (wire.Object, error)

// LoadLocal loads a workspace's Local. It runs while the workspace's callers wait, so it must not make calls.
type LoadLocal func(context.Context, workspace.Workspace) (Local, error)

// viewLoader prepares views from the store. All its methods need the view's loading lock, unless they say that they take it.
type viewLoader struct {
	workspaces *workspace.WorkspaceStore
	grants     *workspace.GrantStore
	servers    *Servers
	starter    *Starter
	loadLocal  LoadLocal
	// gone is told of a workspace that is no longer in the store.
	gone func(*Workspace)
}

func (l *viewLoader) load(w *Workspace) (*View, error) {
	options, _, err := l.workspaces.Options(w.running, w.Workspace)
	if errors.Is(err, workspace.ErrNotFound) {
		l.gone(w)
	} else if err != nil {
		return nil, err
	}
	grants, err := l.grants.List(w.running, w.Workspace)
	if err != nil {
		return nil, err
	}
	v := &View{Options: options, Run: map[string]RunFunc{}}
	v.Masker, err = mask.New(options.Masking.Kinds, options.Masking.Patterns)
	if err != nil {
		return nil, err
	}
	for _, grant := range grants {
		s, err := l.servers.Get(grant.ServerID)
		if errors.Is(err, workspace.ErrNotFound) { // It was removed this instant.
			continue
		}
		if err != nil {
			return nil, err
		}
		m, err := l.mount(w, s, grant)
		if err != nil {
			return nil, err
		}
		v.Mounts = append(v.Mounts, m)
		v.personal = v.personal || s.Unconnected()
	}
	v.OutsideCheck, err = l.workspaces.OutsideCheck(w.running, w.Workspace)
	if err != nil {
		return nil, err
	}
	v.Local, err = l.loadLocal(w.running, w.Workspace)
	if err != nil {
		return nil, err
	}
	var definitions []jsontext.Value
	for _, tool := range v.Local.Tools() {
		fields, _ := wire.ParseObject(tool.Definition) // The index leaves out a malformed tool.
		v.Run[fields.Text("name")] = tool.Run
		definitions = append(definitions, tool.Definition)
	}
	v.LocalTools = listing.OfTools(definitions)
	l.reviewInstances(w, v)
	w.wakeStreams()
	return v, nil
}

func (l *viewLoader) mount(w *Workspace, s *Server, grant workspace.Grant) (*Mount, error) {
	in, err := l.instanceOf(w, s)
	if err != nil {
		return nil, err
	}
	m := &Mount{Grant: listing.Grant{Stored: grant}, Shared: in}
	for _, stored := range grant.Rules {
		r, _ := rules.Compile(stored) // A rule that no longer compiles denies, and says why.
		m.Rules = append(m.Rules, r)
	}
	if grant.Pinned {
		m.Pins, err = l.grants.Pins(w.running, s.Server, grant.WorkspaceID)
	}
	return m, err
}

// instanceOf finds or makes a workspace's instance of a server.
func (l *viewLoader) instanceOf(w *Workspace, s *Server) (*Instance, error) {
	if in := w.instances.find(s); in != nil {
		return in, nil
	}
	in, err := l.starter.loadInstance(w, s)
	if err != nil {
		return nil, err
	}
	return w.instances.add(s, in), nil
}

// reviewInstances retires those that a new view has no use for. Calls that
// have begun finish on the old process.
func (l *viewLoader) reviewInstances(w *Workspace, v *View) {
	granted := map[string]*Server{}
	for _, m := range v.Mounts {
		granted[m.Server().ID] = m.Server()
	}
	for s, in := range w.instances.snapshot() {
		current := granted[s.ID]
		if current != nil && s.PersonID != "" {
			current, _ = l.servers.Get(s.Ref()) // A connection that cannot be read is not used.
		}
		if current != s {
			in.each((*Instance).retire)
			w.instances.remove(s, in)
			continue
		}
		if reloads := s.reloads.Load(); reloads != in.serverReloads {
			in.serverReloads = reloads
			in.each((*Instance).resetAfterTest)
		}
	}
}

// personalMounts returns a view's grants as one person has them. It takes the view's loading lock.
//
// A server with personal credentials is, for each person who has connected it, a server of its
// own, with its own settings, tokens, processes and lists. The one that is stored is never
// started. Everyone else gets that one, and each of their calls is answered with where to connect.
func (l *viewLoader) personalMounts(w *Workspace, v *View, person string) ([]*Mount, error) {
	if mounts, ok := v.byPerson.Load(person); ok {
		return mounts.([]*Mount), nil
	}
	w.view.loading.Lock()
	defer w.view.loading.Unlock()
	// The view may have been replaced before the lock was free.
	v, err := w.view.getLocked(func() (*View, error) { return l.load(w) })
	if err != nil {
		return nil, err
	}
	mounts := slices.Clone(v.Mounts)
	for i, m := range mounts {
		if !m.Server().Unconnected() {
			continue
		}
		s, err := l.servers.Get(workspace.ServerRef(m.Server().ID, person))
		if errors.Is(err, workspace.ErrNotFound) || err == nil && s.neverSignedIn() {
			continue
		}
		if err != nil {
			return nil, err
		}
		in, err := l.instanceOf(w, s)
		if err != nil {
			return nil, err
		}
		mounts[i] = &Mount{Grant: m.Grant, Shared: in}
	}
	v.byPerson.Store(person, mounts)
	return mounts, nil
}
