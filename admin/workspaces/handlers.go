// Package workspaces has the operations on organizations and workspaces, with their grants, tools, files and keys.
package workspaces

import (
	"slices"

	"github.com/patchbay-mcp/patchbay/admin"
)

// Handlers returns all the operations of the package.
func Handlers(p *admin.Parts) []admin.Handler {
	return slices.Concat(
		orgsOperations.Handlers(newOrgs(p)),
		workspacesOperations.Handlers(newWorkspaces(p)),
		grantsOperations.Handlers(newGrants(p)),
		pinsOperations.Handlers(newPins(p)),
		toolSettingsOperations.Handlers(newToolSettings(p)),
		toolsOperations.Handlers(newTools(p)),
		filesOperations.Handlers(NewFiles(p)),
		keysOperations.Handlers(newKeys(p)),
	)
}
