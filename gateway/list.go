package gateway

import (
	"context"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/patchbay-mcp/patchbay/gateway/listing"
	"github.com/patchbay-mcp/patchbay/gateway/live"
	"github.com/patchbay-mcp/patchbay/gateway/wire"
)

// List returns all of a kind that a caller is granted, as runs for
// wire.ListFrame. It answers from stored listings, and starts a server only if
// that has never listed.
func List(ctx context.Context, c Caller, kind listing.Kind, revision wire.Revision) ([][]byte, error) {
	s := styleFor(c, revision)
	mounts, err := mountsToList(ctx, c, kind)
	if err != nil {
		return nil, err
	}
	if kind == listing.Tools {
		return listTools(c, mounts, s), nil
	}
	var shared map[string]int
	if kind.ByURI() && len(mounts) > 1 {
		shared = countNames(c, mounts, kind)
	}
	runs := make([][]byte, 0, len(mounts))
	for _, m := range mounts {
		o := m.OfferTo(c.Client)
		switch {
		case o == nil || len(o.Items[kind]) == 0:
		case shared != nil, kind.ByURI() && c.Server == "" && o.Index.HasQualified:
			runs = append(runs, listing.Encode(kind, s, qualifyShared(m, o.Items[kind], shared)))
		default:
			run, _ := o.Encode(kind, s)
			runs = append(runs, run)
		}
	}
	return runs, nil
}

// mountsToList returns no grants if a tool mode takes their place.
func mountsToList(ctx context.Context, c Caller, kind listing.Kind) ([]*live.Mount, error) {
	if kind == listing.Tools && !c.AppsHost && modeTools(c) != nil {
		return nil, nil
	}
	return upToDate(ctx, c, kind)
}

// upToDate returns a caller's grants once their lists of a kind are up to date, or have been waited for.
func upToDate(ctx context.Context, c Caller, kind listing.Kind) ([]*live.Mount, error) {
	mounts, err := c.Discover(ctx)
	for _, m := range mounts {
		// A client may list right after the call that changed the list.
		m.Shared.SeenBy(c.Client).AwaitChange(ctx)
		if kind == listing.Resources {
			m.Shared.RelistFiles(ctx)
		}
	}
	return mounts, err
}

// Tool returns one tool as List would, or nil if the caller is not granted it.
func Tool(ctx context.Context, c Caller, name string) jsontext.Value {
	t, err := route(ctx, c, listing.Tools, name)
	if err != nil || t.Denial != "" {
		return nil
	}
	tools := []*listing.Item{t.Item}
	if mounts, _ := c.Mounts(); t.Mount != nil {
		tools, _ = withPages(c, mounts, t.Mount, tools)
	}
	return listing.Encode(listing.Tools, styleFor(c, wire.Modern), tools)
}

// Items is List for a caller that looks at each item, as a modern client would get it.
func Items(ctx context.Context, c Caller, kind listing.Kind) (items []jsontext.Value, err error) {
	runs, err := List(ctx, c, kind, wire.Modern)
	for i := 0; err == nil && i < len(runs); i++ {
		var more []jsontext.Value
		more, err = wire.ParseArray(wire.Array([]jsontext.Value{runs[i]}))
		items = append(items, more...)
	}
	return items, err
}

func styleFor(c Caller, revision wire.Revision) (s listing.Style) {
	if c.Server == "" {
		s |= listing.Prefixed
	}
	if revision != wire.Modern {
		s |= listing.Legacy
	}
	if v, err := c.View(); err == nil && v.ResultMasker() != nil {
		s |= listing.Masked
		if v.Masker.MasksNumbers() {
			s |= listing.MaskedNumbers
		}
	}
	return s
}

func countNames(c Caller, mounts []*live.Mount, kind listing.Kind) map[string]int {
	counts := map[string]int{}
	for _, m := range mounts {
		if o := m.OfferTo(c.Client); o != nil {
			for _, uri := range o.URIs(kind) {
				counts[uri]++
			}
		}
	}
	return counts
}

// qualifyShared puts the server's name in URIs that another server has too, or that
// seem to name one. All others stay as they are, since tool results link to them.
func qualifyShared(m *live.Mount, items []*listing.Item, counts map[string]int) []*listing.Item {
	qualified := make([]*listing.Item, len(items))
	for i, it := range items {
		qualified[i] = it
		if counts[it.Name] > 1 || listing.IsQualified(it.Name) {
			qualified[i] = &listing.Item{Name: it.Name, Exposed: listing.QualifiedURI(m.Server().Name, it.Name), Fields: it.Fields}
		}
	}
	return qualified
}

var noTools = listing.OfTools(nil)

// localTools returns the flows that a caller sees: none where it is narrowed to one server.
func localTools(c Caller) *listing.Index {
	if v, err := c.View(); err == nil && c.Server == "" {
		return v.LocalTools
	}
	return noTools
}
