package live

import "github.com/patchbay-mcp/patchbay/gateway/listing"

// Mount is a grant in force: the grant, joined to the workspace's instance of its server.
type Mount struct {
	listing.Grant
	Shared *Instance
}

// Server returns the server that is granted.
func (m *Mount) Server() *Server { return m.Shared.Server }

// Denial says why the grant refuses an item, or returns "" if it admits it.
func (m *Mount) Denial(kind listing.Kind, it *listing.Item) string {
	return m.Grant.Denial(kind, it, m.Server().Unconnected())
}

// mountIndex is an index with a mount's tool settings applied, and the one that it was made from.
type mountIndex struct {
	mount          *Mount
	from, adjusted *listing.Index
}

// IndexOf returns what one of the grant's instances offers, with the grant's tool settings applied, or nil if that is not known yet.
func (m *Mount) IndexOf(in *Instance) *listing.Index {
	x := in.Index()
	if x == nil || len(m.Stored.ToolSettings) == 0 {
		return x
	}
	in = in.holderOfIndex()
	if last := in.lastIndex.Load(); last != nil && last.mount == m && last.from == x {
		return last.adjusted
	}
	adjusted := x.Adjusted(m.Stored.ToolSettings)
	in.lastIndex.Store(&mountIndex{m, x, adjusted})
	return adjusted
}

// holderOfIndex returns the instance that keeps what is worked out from this one's index, so that one copy serves all who see the same.
func (in *Instance) holderOfIndex() *Instance {
	if in.parent != nil && in.own.Load() == nil {
		return in.parent
	}
	return in
}

// mountOffer is an offer with the mount that it was made for.
type mountOffer struct {
	mount *Mount
	offer *listing.Offer
}

// OfferTo returns what a client gets through the grant, or nil while the server's list is unknown.
func (m *Mount) OfferTo(c *Client) *listing.Offer {
	in := m.Shared.SeenBy(c)
	x := m.IndexOf(in)
	if x == nil {
		return nil
	}
	if m.Open() {
		return &x.All
	}
	in = in.holderOfIndex()
	if last := in.lastOffer.Load(); last != nil && last.mount == m && last.offer.Index == x {
		return last.offer
	}
	offer := m.Offer(x, m.Server().Unconnected())
	in.lastOffer.Store(&mountOffer{m, offer})
	return offer
}

// AppsAmong returns the offers that have an app, of those that a client gets through some grants.
func AppsAmong(mounts []*Mount, c *Client) (apps listing.Apps) {
	for _, m := range mounts {
		if o := m.OfferTo(c); o != nil && o.HasApp {
			apps = append(apps, o)
		}
	}
	return apps
}

// Attachment is a server that a caller reaches although its workspace is not granted it.
type Attachment struct{ mount *Mount }

// Close stops the attached server's process or session once it is unused.
func (a Attachment) Close() { a.mount.Shared.retire() }
