package auth

import "github.com/patchbay-mcp/patchbay/workspace"

// ErrOnlyAudit is the refusal that a token of workspace.AuditScope meets everywhere but at the audit log.
var ErrOnlyAudit = workspace.Forbidden("this token can only read the audit log; use one that was made without --scope")

// IsLimited reports whether the actor came with a token that has a scope.
func (a Actor) IsLimited() bool { return a.Pass.Scope != workspace.NoScope }

// Within returns the actor for an operation that belongs to a scope. Only there does a token of that scope have its person's rights.
func (a Actor) Within(scope workspace.Scope) Actor {
	a.within = scope
	return a
}
