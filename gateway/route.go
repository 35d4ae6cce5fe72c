package gateway

import (
	"context"

	"github.com/patchbay-mcp/patchbay/gateway/listing"
	"github.com/patchbay-mcp/patchbay/gateway/live"
	"github.com/patchbay-mcp/patchbay/gateway/policy"
)

// noSuchThing is the audit log's reason for denying a name that leads nowhere.
const noSuchThing = "nothing in the workspace has this name"

// route looks up what a caller names. A name is never split: each server's
// index is asked for it.
func route(ctx context.Context, c Caller, kind listing.Kind, name string) (policy.Target, error) {
	mounts, err := c.Mounts()
	if err != nil {
		return policy.Target{}, err
	}
	if kind.ByURI() && c.Server == "" && listing.IsQualified(name) {
		c.Server, name = listing.SplitURI(name)
		return route(ctx, c, kind, name)
	}
	t, err := find(c, mounts, kind, name)
	if t.Item != nil || err != nil {
		return t, err
	}
	if t := findLocal(c, kind, name); t.Item != nil {
		return t, nil
	}
	if c.AppsHost && kind == listing.Tools && c.Server == "" {
		if t, err := findForPage(c, mounts, name); t.Item != nil || err != nil {
			return t, err
		}
	}
	// The name may be in a list that is on its way.
	for _, m := range mounts {
		in := m.Shared.SeenBy(c.Client)
		certain := c.Server != "" || !kind.ByURI() && listing.MayExpose(in.Server.Name, name)
		switch {
		case certain && in.Server.Unconnected(): // Whatever the name is, the caller is told to connect first.
			connect := &listing.Item{Name: listing.ConnectTool, Exposed: listing.ExposedName(in.Server.Name, listing.ConnectTool)}
			return policy.Target{Mount: m, Item: connect, Denial: m.Denial(listing.Tools, connect)}, nil
		case certain && in.Index() == nil:
			lease, err := m.Shared.Slot.Acquire(ctx)
			if err != nil {
				return policy.Target{Mount: m}, notRun(err)
			}
			lease.Release(false)
		case certain || kind.ByURI():
			in.AwaitRefresh(ctx)
		}
	}
	t, err = find(c, mounts, kind, name)
	if t.Item == nil && err == nil && kind == listing.Resources {
		t, err = placeUnlisted(c, mounts, name)
	}
	return t, err
}

// findLocal looks among the tools that run inside the gateway: read_result, those of the tool mode, and flows.
func findLocal(c Caller, kind listing.Kind, name string) policy.Target {
	if reader := policy.Reader(c); reader != nil && reader.ByName[kind][name] != nil {
		return policy.Target{Item: reader.ByName[kind][name], ReadsKept: true}
	}
	v, err := c.View()
	if err != nil || c.Server != "" {
		return policy.Target{}
	}
	if mode := modeTools(c); mode != nil && mode.ByName[kind][name] != nil {
		return policy.Target{Item: mode.ByName[kind][name], Run: modeFunc(name, v.Local), ListsTools: name == SearchTools}
	}
	return policy.Target{Item: v.LocalTools.ByName[kind][name], Run: v.Run[name]}
}

func find(c Caller, mounts []*live.Mount, kind listing.Kind, name string) (policy.Target, error) {
	if kind == listing.Resources {
		return place(c, mounts, name, listClaims...)
	}
	if kind == listing.Templates {
		return place(c, mounts, name, isTemplate)
	}
	for _, m := range mounts {
		x := m.IndexOf(m.Shared.SeenBy(c.Client))
		if x == nil {
			continue
		}
		it := x.ByExposed[kind][name]
		if c.Server != "" {
			it = x.Called(kind, name)
		}
		if it == nil && c.Server != "" && c.AppsHost && kind == listing.Tools {
			it = renamedForPages(m.OfferTo(c.Client), name)
		}
		if it == nil {
			continue
		}
		denial := m.Denial(kind, it)
		if denial == "" && it.AppOnly && !c.AppsHost {
			denial = onlyForApps
		}
		return policy.Target{Mount: m, Item: it, Denial: denial}, nil
	}
	return policy.Target{Denial: noSuchThing}, nil
}
