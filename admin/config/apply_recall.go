package config

import (
	"maps"
	"slices"

	"github.com/patchbay-mcp/patchbay/admin/config/configfile"
)

// sameAddress reports whether a URL is the stored one, as far as its parts were given.
func sameAddress(given, stored configfile.URL) bool {
	if !slices.ContainsFunc(given, func(part *configfile.Value) bool { return part.Missing }) {
		return given.Reveal() == stored.Reveal()
	}
	return slices.EqualFunc(given, stored, func(a, b *configfile.Value) bool { return a.Missing || a.Text == b.Text })
}

// recallSecrets fills in the references that were not given. stored is nil for a thing that is new or has moved, and what names its kind.
func recallSecrets[Part any](p *plan, at configfile.Path, what string, given, stored *Part) {
	has := maps.Collect(configfile.Values(at, stored))
	for path, v := range configfile.Values(at, given) {
		switch {
		case !v.Missing:
		case has[path] == nil || !has[path].Stored:
			p.doc.Need(path, v, ", and the "+what+" has no stored value for it at this address")
		default:
			v.Text = has[path].Text
			p.result.Recalled = append(p.result.Recalled, v.Reference.String())
		}
	}
}
