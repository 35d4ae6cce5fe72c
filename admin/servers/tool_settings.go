package servers

import (
	"context"
	"fmt"

	"github.com/patchbay-mcp/patchbay/gateway/listing"
	"github.com/patchbay-mcp/patchbay/workspace"
)

// CheckToolSettings refuses the settings that a grant has for one tool, if they do not fit its server.
func CheckToolSettings(server workspace.Config, grant workspace.Grant, tool string, known workspace.Definitions) error {
	if server.Personal != nil && grant.ToolSettings[tool].Name == listing.ConnectTool {
		return workspace.InField("name", workspace.Invalid("people who have yet to connect this server are listed a tool %q; choose another name", listing.ConnectTool))
	}
	return listing.CheckSettings(grant, tool, known)
}

// OwnFilter returns an edit of one of a grant's filters, with the server's own name for each renamed tool that it names.
func (s *KnownTools) OwnFilter(ctx context.Context, server workspace.Server, grant workspace.Grant, edit workspace.FilterEdit, stored workspace.Filter) (workspace.FilterEdit, error) {
	if len(grant.ToolSettings) == 0 {
		return edit, nil
	}
	known, err := s.Of(ctx, server)
	return listing.OwnFilter(grant, edit, stored, known), err
}

// GrantToolEdit is a change to the settings of one of a grant's tools.
type GrantToolEdit struct {
	Server string             `json:"server"`
	Tool   string             `json:"tool"`
	Edit   workspace.ToolEdit `json:"edit"`
}

func (c *GrantToolEdit) applyTo(g *offeredGrant) {
	tool := listing.OwnName(g.Grant, c.Tool, g.tools)
	g.ToolSettings = g.ToolSettings.With(tool, c.Edit.Apply(g.ToolSettings[tool]))
}

// checkToolEdit refuses a change that its operation would refuse too.
func (s *Dependents) checkToolEdit(ctx context.Context, w workspace.Workspace, change *GrantToolEdit) error {
	grant, err := s.grantStore.Find(ctx, w, change.Server)
	if err != nil {
		return err
	}
	offered, err := s.readGrant(ctx, w, grant)
	if err != nil {
		return err
	}
	tool := listing.OwnName(grant, change.Tool, offered.tools)
	change.applyTo(&offered)
	return listing.CheckSettings(offered.Grant, tool, offered.tools)
}

// settingsBreaks says which of a grant's tool settings fit the tools before, and not those after.
func settingsBreaks(grant workspace.Grant, place string, before, after workspace.Definitions) (broken []string) {
	for _, tool := range grant.ToolSettings.Tools() {
		problem := listing.SettingsProblem(grant, tool, after)
		if problem != "" && listing.SettingsProblem(grant, tool, before) == "" {
			broken = append(broken, fmt.Sprintf("the tool settings of %s in workspace %s would need correcting: %s", grant.Server, place, problem))
		}
	}
	return broken
}
