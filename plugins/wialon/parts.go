package wialon

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
)

// partKind is something that a resource holds.
type partKind struct {
	noun string
	flag int64
	of   func(item) map[int64]partData
}

var (
	geofenceParts = partKind{"geofence", withGeofences, func(i item) map[int64]partData { return i.Geofences }}
	templateParts = partKind{"report template", withTemplates, func(i item) map[int64]partData { return i.Templates }}
	driverParts   = partKind{"driver", withDrivers, func(i item) map[int64]partData { return i.Drivers }}
)

type partData struct {
	ID    int64  `json:"id"`
	Name  string `json:"n"`
	Shape int    `json:"t"`
	// Class is what a template reports on. In other parts the same key is a time.
	Class jsontext.Value `json:"ct"`
}

type part struct {
	partData
	resource ref
}

type partRef struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

// ref names the resource too, as a part's own ID is unique only there.
func (p part) ref() partRef     { return partRef{fmt.Sprintf("%d/%d", p.resource.ID, p.ID), p.Name} }
func (p part) names() kit.Names { return kit.Names{ID: p.ref().ID, Name: p.Name} }

func (k partKind) in(resources ...item) (parts []part) {
	for _, resource := range resources {
		for _, data := range k.of(resource) {
			parts = append(parts, part{data, resource.ref()})
		}
	}
	slices.SortFunc(parts, func(a, b part) int {
		return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.resource.ID, b.resource.ID), cmp.Compare(a.ID, b.ID))
	})
	return parts
}

// parts returns those of one resource or, if that is "", of all.
func (c *connector) parts(ctx context.Context, k partKind, resource string) ([]part, error) {
	if resource != "" {
		found, err := c.find(ctx, resourceKind, resource, k.flag)
		return k.in(found), err
	}
	resources, err := c.all(ctx, resourceKind, k.flag)
	return k.in(resources...), err
}

func (c *connector) findPart(ctx context.Context, k partKind, wanted string) (part, error) {
	if resource, id, _ := strings.Cut(wanted, "/"); isID(resource) && isID(id) {
		holders, err := c.matching(ctx, resourceKind, "sys_id", resource, k.flag)
		if err != nil {
			return part{}, err
		}
		for _, p := range k.in(holders...) {
			if p.ref().ID == wanted {
				return p, nil
			}
		}
	}
	all, err := c.parts(ctx, k, "")
	if err != nil {
		return part{}, err
	}
	return kit.Pick(k.noun, wanted, all, part.names)
}

type listPartsArgs struct {
	Query    string `json:"query,omitzero" doc:"Plain text that the name holds."`
	Resource string `json:"resource,omitzero" doc:"Only those of this resource, by name or ID."`
	paging
}

func (c *connector) partsPage(ctx context.Context, k partKind, in listPartsArgs) ([]part, extent, error) {
	w, err := in.window()
	if err != nil {
		return nil, extent{}, err
	}
	all, err := c.parts(ctx, k, in.Resource)
	page, more := cut(slices.DeleteFunc(all, func(p part) bool { return !kit.Mentions(in.Query, p.Name) }), w)
	return page, more, err
}
