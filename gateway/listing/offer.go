package listing

import (
	"hash/maphash"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/patchbay-mcp/patchbay/gateway/search"
	"github.com/patchbay-mcp/patchbay/gateway/wire"
	"github.com/patchbay-mcp/patchbay/internal/xslices"
)

// Offer is what one grant admits of one index. Its encodings are made on first use.
type Offer struct {
	Index *Index
	// Items has no app-only tools, so it is what a model may see.
	Items [KindCount][]*Item
	// WithAppOnly has all the tools, in the server's order.
	WithAppOnly []*Item
	// HasApp says that the offer has a page, or a tool for one.
	HasApp bool

	searching sync.Once
	search    *search.Index

	encoded [KindCount][styleCount]atomic.Pointer[encoding]
}

// encoding is an offer's items of one kind, in one style.
type encoding struct {
	sync.Once
	run    []byte
	digest uint64
}

// findApp completes an offer whose Items still have all its tools.
func (o *Offer) findApp() {
	o.WithAppOnly = o.Items[Tools]
	o.Items[Tools] = slices.DeleteFunc(slices.Clone(o.WithAppOnly), func(it *Item) bool { return it.AppOnly })
	isPage := func(it *Item) bool { return strings.HasPrefix(it.Name, pageScheme) }
	o.HasApp = slices.ContainsFunc(o.WithAppOnly, func(it *Item) bool { return it.inApp }) ||
		slices.ContainsFunc(o.Items[Resources], isPage) || slices.ContainsFunc(o.Items[Templates], isPage)
}

// Style is how a list is written for a client.
type Style int

const (
	// Prefixed writes each name with that of its server in front.
	Prefixed Style = 1 << iota
	// Legacy leaves out what the legacy revisions forbid.
	Legacy
	// ModelOnly marks each tool as one that no app's page may call.
	ModelOnly
	// Masked has output schemas admit placeholders in text.
	Masked
	// MaskedNumbers has them admit placeholders in the place of numbers too.
	MaskedNumbers
	styleCount = 1 << iota
)

var digestSeed = maphash.MakeSeed()

// Encode returns the items as JSON with commas between, and a digest of that.
func (o *Offer) Encode(kind Kind, s Style) (run []byte, digest uint64) {
	slot := &o.encoded[kind][s]
	if slot.Load() == nil {
		slot.CompareAndSwap(nil, new(encoding))
	}
	e := slot.Load()
	e.Do(func() { e.run, e.digest = EncodeWithDigest(kind, s, o.Items[kind]) })
	return e.run, e.digest
}

// EncodeWithDigest is Encode, with a digest of what it returns.
func EncodeWithDigest(kind Kind, s Style, items []*Item) (run []byte, digest uint64) {
	run = Encode(kind, s, items)
	return run, maphash.Bytes(digestSeed, run)
}

// Encode returns items as JSON with commas between.
func Encode(kind Kind, s Style, items []*Item) (run []byte) {
	for i, it := range items {
		fields := it.Fields
		if kind == Tools {
			fields = it.mendedFields()
		}
		fields = plainlyCallable(withoutNulls(fields))
		if s&Prefixed != 0 && it.Exposed != it.Name {
			fields = fields.With(kinds[kind].key, wire.Quote(it.Exposed))
		}
		if s&Masked != 0 && kind == Tools {
			fields = withMaskedOutput(fields, s)
		}
		if s&Legacy != 0 && kind == Tools {
			fields = legacyTool(fields)
		}
		if s&ModelOnly != 0 {
			fields = visibleOnlyTo(toModel, fields, fields.Object("_meta").Object("ui"))
		}
		if i > 0 {
			run = append(run, ',')
		}
		run = fields.Append(run)
	}
	return run
}

// Searchable returns the search index of the offer's tools.
func (o *Offer) Searchable() *search.Index {
	o.searching.Do(func() {
		o.search = search.NewIndex(xslices.Map(o.Items[Tools], func(it *Item) search.Document { return search.Document{Server: o.Index.Server, Tool: it.Fields} }))
	})
	return o.search
}
