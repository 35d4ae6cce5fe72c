package policy

import (
	"context"
	"fmt"
	"slices"

	"github.com/patchbay-mcp/patchbay/gateway/rules"
	"github.com/patchbay-mcp/patchbay/workspace"
)

// approvers works out who can decide a call.
type approvers struct{ people *workspace.PeopleStore }

// barredFrom returns the ids of those who are behind a call, and so cannot decide it under a rule.
func barredFrom(c *Call, r *rules.Rule) []string {
	if r.Name == workspace.UntrustedRule {
		return nil
	}
	barred := []string{c.PersonID(), c.CreatorID()}
	for i, email := range r.Approvers {
		if slices.Contains(c.Authors, email) {
			barred = append(barred, r.ApproverIDs[i])
		}
	}
	return barred
}

// deciders returns the addresses of those who can decide a call under a rule. With none, the error denies the call.
func (ap approvers) deciders(ctx context.Context, c *Call, r *rules.Rule) ([]string, error) {
	var emails []string
	barred := barredFrom(c, r)
	present := 0
	for i, id := range r.ApproverIDs {
		can, err := ap.people.CanApprove(ctx, id, c.Workspace().ID)
		if err != nil {
			return nil, unchecked(err)
		}
		if !can {
			continue
		}
		present++
		if !slices.Contains(barred, id) {
			emails = append(emails, r.Approvers[i])
		}
	}
	if len(emails) > 0 {
		return emails, nil
	}
	if present == 0 {
		message := fmt.Sprintf("rule %q needs approval, and all its approvers have been removed. An owner has to name another", r.Name)
		return nil, &Refusal{Denied, message, fmt.Sprintf("rule %q has no approver left", r.Name)}
	}
	behind := "the caller and the key's creator"
	if len(c.Authors) > 0 {
		behind = "the caller, the key's creator and whoever has deployed the flow"
	}
	message := fmt.Sprintf("rule %q needs approval by someone other than %s, and names nobody else", r.Name, behind)
	return nil, &Refusal{Denied, message, fmt.Sprintf("rule %q has no other approver", r.Name)}
}

// serves reports whether a stored request was put to the right people for a wanted one. Flows that act for
// nobody share a caller, so one of them could otherwise spend what its author approved for another.
func serves(stored, wanted workspace.StoredApproval) bool {
	if stored.State == workspace.Approved {
		return slices.Contains(wanted.Approvers, stored.DecidedBy)
	}
	return slices.Equal(stored.Deciders(), wanted.Deciders())
}

// allRemoved reports whether all who could decide a request have been removed.
func (ap approvers) allRemoved(ctx context.Context, a workspace.StoredApproval) bool {
	for _, id := range a.Deciders() {
		can, err := ap.people.CanApprove(ctx, id, a.WorkspaceID)
		if can || err != nil {
			return false
		}
	}
	return true
}
