// Package listing makes what a server lists ready for use: its index, the names
// that clients see, and the part of it that a grant admits.
package listing

import (
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/patchbay-mcp/patchbay/gateway/wire"
	"github.com/patchbay-mcp/patchbay/workspace"
)

// SetAside is something that a server lists but Patchbay does not serve, or
// that a plugin could not make a tool of.
type SetAside struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
	// tool is the server's own name for it, if it is a tool.
	tool string
}

// IsTool reports whether it is the tool that its server lists under a name.
func (s SetAside) IsTool(name string) bool { return name != "" && s.tool == name }

// Index is a listing made ready for lookup. It is immutable.
type Index struct {
	Server       string
	Listing      *workspace.Listing
	Capabilities wire.Object
	ByName       [KindCount]map[string]*Item
	ByExposed    [KindCount]map[string]*Item
	SetAside     []SetAside
	// All is what an unfiltered grant admits.
	All Offer
	resourceIndex
	// renamed has the tools that an owner has renamed, by those names.
	renamed map[string]*Item
}

// Tools returns all the server's tools, the app-only ones among them.
func (x *Index) Tools() []*Item { return x.All.WithAppOnly }

func (x *Index) all(kind Kind) []*Item {
	if kind == Tools {
		return x.Tools()
	}
	return x.All.Items[kind]
}

// NewIndex indexes a server's listing. It returns nil for a nil listing.
func NewIndex(server string, listing *workspace.Listing) *Index {
	if listing == nil {
		return nil
	}
	return newIndex(server, listing, nil)
}

func newIndex(server string, listing *workspace.Listing, settings workspace.SettingsByTool) *Index {
	x := &Index{Server: server, Listing: listing, renamed: map[string]*Item{}}
	adjuster := newAdjuster(server, settings)
	x.All.Index = x
	x.Capabilities, _ = wire.ParseObject(listing.Capabilities)
	_ = json.Unmarshal(listing.SetAside, &x.SetAside) // Most servers report none.
	for i, aside := range x.SetAside {
		x.SetAside[i].tool = aside.Name
	}
	for kind, list := range [KindCount][]jsontext.Value{listing.Tools, listing.Prompts, listing.Resources, listing.Templates} {
		x.ByName[kind] = make(map[string]*Item, len(list))
		x.ByExposed[kind] = make(map[string]*Item, len(list))
		taken := make(map[string]bool, len(list))
		for position, raw := range list {
			it, err := newItem(server, Kind(kind), raw)
			if err == nil && taken[it.Exposed] {
				err = errors.New("an earlier one has the same name")
			}
			if err != nil {
				label := fmt.Sprintf("%s %.128q", kinds[kind].noun, it.Name)
				if it.Name == "" {
					label = fmt.Sprintf("%s number %d", kinds[kind].noun, position+1)
				}
				aside := SetAside{Name: label, Reason: err.Error()}
				if Kind(kind) == Tools {
					aside.tool = it.Name
				}
				x.SetAside = append(x.SetAside, aside)
				continue
			}
			taken[it.Exposed] = true
			if Kind(kind) == Tools {
				it = adjuster.adjust(it)
			}
			x.add(Kind(kind), it)
		}
	}
	x.All.findApp()
	x.indexResources()
	return x
}

func (x *Index) add(kind Kind, it *Item) {
	x.ByName[kind][it.Name] = it
	x.All.Items[kind] = append(x.All.Items[kind], it)
	if !it.displaced || x.ByExposed[kind][it.Exposed] == nil {
		x.ByExposed[kind][it.Exposed] = it
	}
	if it.IsRenamed() {
		x.renamed[it.CalledName()] = it
	}
}

// OfTools indexes tools that belong to no server, under their own names. It leaves out those that are malformed.
func OfTools(definitions []jsontext.Value) *Index {
	x := &Index{}
	x.All.Index = x
	x.ByName[Tools] = map[string]*Item{}
	for _, definition := range definitions {
		it, err := newItem("", Tools, definition)
		if err != nil {
			continue
		}
		it.Exposed = it.Name
		x.ByName[Tools][it.Name] = it
		x.All.Items[Tools] = append(x.All.Items[Tools], it)
	}
	return x
}
