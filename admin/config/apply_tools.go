package config

import (
	"context"
	"maps"
	"slices"

	"github.com/patchbay-mcp/patchbay/admin/config/configfile"
	"github.com/patchbay-mcp/patchbay/admin/servers"
	"github.com/patchbay-mcp/patchbay/gateway/listing"
	"github.com/patchbay-mcp/patchbay/workspace"
)

// planToolSettings gives a grant the file's tool settings, and those that are kept.
func (gp *grantPlanner) planToolSettings(ctx context.Context, g *plannedGrant, given workspace.SettingsByTool) {
	at := g.at.At("tool_settings")
	g.ToolSettings = nil
	for _, tool := range g.before.ToolSettings.Tools() {
		if _, isGiven := given[tool]; !isGiven && !gp.plan.prune {
			g.ToolSettings = g.ToolSettings.With(tool, g.before.ToolSettings[tool])
			gp.plan.result.Kept = append(gp.plan.result.Kept, at.At(tool))
		}
	}
	for _, tool := range given.Tools() {
		settings := given[tool]
		settings.Fix = maps.Clone(settings.Fix)
		// What the file says of an argument takes the place of what is stored.
		stored := g.before.ToolSettings[tool].Without(settings.Withheld())
		complete(gp.plan, at.At(tool), &settings, &stored)
		g.ToolSettings = g.ToolSettings.With(tool, settings.Replacement().Apply(settings))
	}

	// Settings that have ceased to fit must not stand in the way of other changes.
	named := slices.Concat(g.ToolSettings.Tools(), g.before.ToolSettings.Tools())
	slices.Sort(named)
	for _, tool := range slices.Compact(named) {
		if gp.doc.Sound(at.At(tool)) && !g.ToolSettings[tool].Equal(g.before.ToolSettings[tool]) {
			gp.checkToolSettings(ctx, g, at.At(tool), tool)
		}
	}
}

func (gp *grantPlanner) checkToolSettings(ctx context.Context, g *plannedGrant, at configfile.Path, tool string) {
	known := gp.servers.toolsOf(ctx, g.server)
	gp.faults.check(at, servers.CheckToolSettings(g.server.Config, g.Grant, tool, known))
	if len(known) == 0 && !g.ToolSettings[tool].IsZero() && gp.doc.Sound(g.server.at) {
		gp.doc.Warnf(at, "these settings cannot be checked, since the tools of %s are not known yet; if they prove not to fit, calls of the tool will be refused", g.Server)
	}
}

// useOwnNames lets the file's filters and rules name a renamed tool as clients do.
func (gp *grantPlanner) useOwnNames(ctx context.Context, g *plannedGrant, given *configfile.Grant) {
	if len(g.ToolSettings) == 0 {
		return
	}
	known := gp.servers.toolsOf(ctx, g.server)
	own := func(filter, stored workspace.Filter) workspace.Filter {
		return listing.OwnFilter(g.Grant, filter.Replacement(), stored, known).Apply(filter)
	}
	given.Filter = own(given.Filter, g.before.Filter)
	given.Selection = own(given.Selection, g.before.Selection)
	for i, r := range given.Rules {
		given.Rules[i] = listing.OwnRule(g.Grant, r, known)
	}
}
