// Package controls has the operations on rules, approvals and plans, and `why`.
package controls

import (
	"slices"

	"github.com/patchbay-mcp/patchbay/admin"
)

// Handlers returns all the operations of the package.
func Handlers(p *admin.Parts) []admin.Handler {
	return slices.Concat(
		rulesOperations.Handlers(newRules(p)),
		approvalsOperations.Handlers(NewApprovals(p)),
		exposuresOperations.Handlers(newExposures(p)),
		explainerOperations.Handlers(newExplainer(p)),
		outsideChecksOperations.Handlers(newOutsideChecks(p)),
		plansOperations.Handlers(newPlans(p)),
	)
}
