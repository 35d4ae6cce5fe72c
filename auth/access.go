package auth

import "github.com/patchbay-mcp/patchbay/workspace"

// Access is who may ask for an operation. Its input says which organization or workspace that refers to.
type Access string

// Each of these includes those after it. An operation may ask more for a part of what it does.
const (
	Anyone    Access = "anyone who is signed in"
	OrgPeople Access = "the organization's members"
	Members   Access = "the workspace's members"
	Admins    Access = "the workspace's admins"
	Owners    Access = "the organization's owners"
	Operators Access = "the operator"
)

// Place names an organization, one of its workspaces, or with neither the installation.
type Place struct{ Org, Workspace string }

// role returns the lowest role that has the access, or workspace.NoRole if no role is enough.
func (access Access) role() workspace.Role {
	switch access {
	case OrgPeople, Members:
		return workspace.Member
	case Admins:
		return workspace.Admin
	case Owners:
		return workspace.Owner
	default:
		return workspace.NoRole
	}
}

// May returns nil if the actor has that access there. To a stranger, an organization or workspace does not exist.
func (a Actor) May(access Access, in Place) error {
	needed := access.role()
	role := a.Role(in.Org, in.Workspace)
	switch {
	case a.ID == "":
		return ErrSignedOut
	case a.IsLimited() && a.Pass.Scope != a.within:
		return ErrOnlyAudit
	case a.Operator || access == Anyone:
		return nil
	case in.Org != "" && a.Role(in.Org, "") == workspace.NoRole:
		return workspace.Refuse(workspace.ErrNotFound, "there is no org %q that you belong to; `patchbay org list` shows yours", in.Org)
	case in.Workspace != "" && role == workspace.NoRole:
		return workspace.Refuse(workspace.ErrNotFound, "there is no workspace %q that you belong to; `patchbay workspace list` shows yours", in.Workspace)
	case needed == workspace.NoRole || !role.AtLeast(needed):
		return workspace.Forbidden("only %s can do this", access)
	}
	return nil
}
