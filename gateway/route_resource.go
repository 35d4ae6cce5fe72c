package gateway

import (
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/gateway/listing"
	"github.com/patchbay-mcp/patchbay/gateway/live"
	"github.com/patchbay-mcp/patchbay/gateway/policy"
	"github.com/patchbay-mcp/patchbay/gateway/wire"
)

// claim is a reason to think that a URI is a server's.
type claim func(m *live.Mount, x *listing.Index, uri string) bool

func named(_ *live.Mount, x *listing.Index, uri string) bool { return x.Names(uri) }

func isTemplate(_ *live.Mount, x *listing.Index, uri string) bool {
	return x.ByName[listing.Templates][uri] != nil
}

func fitsTemplate(_ *live.Mount, x *listing.Index, uri string) bool { return x.HasTemplateFor(uri) }

func handedOut(m *live.Mount, _ *listing.Index, uri string) bool { return m.Shared.Links.Has(uri) }

// commonSchemes say nothing of whose a URI is, since any server may use them.
var commonSchemes = []string{"https", "http", "data", "file"}

func sameScheme(_ *live.Mount, x *listing.Index, uri string) bool {
	return x.HasSchemeOf(uri) && !slices.Contains(commonSchemes, listing.Scheme(uri))
}

// isExternal leaves out connectors, whose templates cover all their resources.
func isExternal(m *live.Mount) bool { return m.Server().Config.Connector == nil }

func mayHaveUnlisted(m *live.Mount, x *listing.Index, _ string) bool {
	return x.HasResources && isExternal(m)
}

func hasResources(_ *live.Mount, x *listing.Index, _ string) bool { return x.HasResources }

// listClaims are in order of strength.
var listClaims = []claim{named, fitsTemplate}

// placeUnlisted places a URI that no list has, such as a link in a tool's result.
func placeUnlisted(c Caller, mounts []*live.Mount, uri string) (policy.Target, error) {
	if t, err := place(c, mounts, uri, handedOut); t.Item != nil || err != nil {
		return t, err
	}
	return guess(c, mounts, uri)
}

// guess places an unlisted URI as every replica would. It picks no server by elimination while another
// could have handed the URI out, even one that has no resources or is not granted them.
func guess(c Caller, mounts []*live.Mount, uri string) (policy.Target, error) {
	if t, err := place(c, mounts, uri, sameScheme); t.Item != nil || err != nil {
		return t, err
	}
	t, err := place(c, mounts, uri, mayHaveUnlisted, hasResources)
	if err != nil || t.Denial != "" || !isExternal(t.Mount) {
		return t, err
	}
	if slices.ContainsFunc(mounts, func(m *live.Mount) bool { return m != t.Mount && isExternal(m) }) {
		server := t.Mount.Server().Name
		return policy.Target{}, wire.Errorf(wire.CodeInvalidParams,
			"no server lists this resource; if it is one of server %q, ask for %s", server, listing.QualifiedURI(server, uri))
	}
	return t, nil
}

// place finds a URI's server by the first of the claims that any server has to it.
func place(c Caller, mounts []*live.Mount, uri string, claims ...claim) (t policy.Target, err error) {
	for _, claim := range claims {
		t, err = onlyServer(c, mounts, uri, claim)
		if t.Item != nil || err != nil {
			break
		}
	}
	return t, err
}

// onlyServer returns the one granted server that claims a URI, and refuses to choose among several.
func onlyServer(c Caller, mounts []*live.Mount, uri string, claims claim) (policy.Target, error) {
	t := policy.Target{Denial: noSuchThing}
	var choices []string
	for _, m := range mounts {
		x := m.IndexOf(m.Shared.SeenBy(c.Client))
		if x == nil || !claims(m, x, uri) {
			continue
		}
		it := x.Resource(uri)
		denial := m.Denial(listing.Resources, it)
		if denial == "" && (m.Stored.Filter.Narrow() || m.Stored.Selection.Narrow()) && listing.Climbs(uri) {
			denial = "the URI has .. in its path, which could lead out of the grant's patterns"
		}
		if denial == "" {
			choices = append(choices, listing.QualifiedURI(m.Server().Name, uri))
		}
		if denial == "" || t.Item == nil {
			t = policy.Target{Mount: m, Item: it, Denial: denial}
		}
	}
	if len(choices) > 1 {
		return policy.Target{}, wire.Errorf(wire.CodeInvalidParams, "several servers may have this resource; ask for one of: %s", strings.Join(choices, ", "))
	}
	return t, nil
}
