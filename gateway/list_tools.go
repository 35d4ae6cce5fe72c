package gateway

import (
	"iter"

	"github.com/patchbay-mcp/patchbay/gateway/listing"
	"github.com/patchbay-mcp/patchbay/gateway/live"
	"github.com/patchbay-mcp/patchbay/gateway/policy"
)

func listTools(c Caller, mounts []*live.Mount, s listing.Style) [][]byte {
	runs := make([][]byte, 0, len(mounts)+1)
	for run := range toolRuns(c, mounts, s) {
		if run != nil {
			runs = append(runs, run)
		}
	}
	return runs
}

// toolRuns yields a caller's list of tools in runs, each with its digest. A run may be empty.
func toolRuns(c Caller, mounts []*live.Mount, s listing.Style) iter.Seq2[[]byte, uint64] {
	return func(yield func([]byte, uint64) bool) {
		var apps listing.Apps
		if c.AppsHost {
			apps = live.AppsAmong(mounts, c.Client)
		}
		// A host lets a page call any tool on its connection that is not marked as the model's.
		appless := s
		if len(apps) > 0 {
			appless |= listing.ModelOnly
		}
		mode := modeTools(c)
		if mode != nil && !yield(mode.All.Encode(listing.Tools, appless)) {
			return
		}
		for _, m := range mounts {
			var run []byte
			var digest uint64
			switch o := m.OfferTo(c.Client); {
			case o == nil:
			case o.HasApp && c.AppsHost:
				run, digest = listing.EncodeWithDigest(listing.Tools, s, appTools(c, mounts, apps, m, o))
			case mode != nil:
			case o.HasApp:
				run, digest = runWithPages(c, mounts, m, o, s)
			default:
				run, digest = o.Encode(listing.Tools, appless)
			}
			if !yield(run, digest) {
				return
			}
		}
		if mode == nil && !yield(localTools(c).All.Encode(listing.Tools, appless)) {
			return
		}
		if reader := policy.Reader(c); reader != nil {
			yield(reader.All.Encode(listing.Tools, appless))
		}
	}
}

// runWithPages encodes an app's tools for a client that did not declare MCP Apps. Some show pages all the same.
func runWithPages(c Caller, mounts []*live.Mount, m *live.Mount, o *listing.Offer, s listing.Style) (run []byte, digest uint64) {
	if tools, changed := withPages(c, mounts, m, o.Items[listing.Tools]); changed {
		return listing.EncodeWithDigest(listing.Tools, s, tools)
	}
	return o.Encode(listing.Tools, s)
}
