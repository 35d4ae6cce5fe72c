package sql

import (
	"fmt"
	"slices"
	"strings"

	sdk "github.com/patchbay-mcp/patchbay/plugins-sdk"
	"github.com/patchbay-mcp/patchbay/plugins-sdk/kit"
	"github.com/patchbay-mcp/patchbay/plugins/sql/engine"
)

// checkRights refuses an account with rights that the owner has not accepted.
// It runs for every call, since the test can be skipped and rights can be granted later.
func (c *connector) checkRights(session engine.Session) error {
	rights, err := session.ExcessRights()
	if err != nil {
		return fmt.Errorf("could not check the account's rights: %w", err)
	}
	// The setting names the account, so that a yes for one does not cover another.
	names, isForAccount := strings.CutPrefix(strings.TrimSpace(c.AcceptedRights), c.account+": ")
	accepted := kit.Each(strings.Split(names, ","), strings.TrimSpace)
	for _, right := range rights {
		if !isForAccount || !slices.Contains(accepted, right.Name) {
			return &rightsError{c.account, rights}
		}
	}
	return nil
}

// rightsError is about an account with which a query could do more than read.
type rightsError struct {
	account string
	rights  []engine.Right
}

func (e *rightsError) problem() string {
	described := kit.Each(e.rights, func(r engine.Right) string { return r.Name + ", which can " + r.Allows })
	return fmt.Sprintf("With the account %s, a query could do more than read. Its rights include %s.", e.account, strings.Join(described, "; "))
}

// acceptance is the value of the setting accepted_rights that admits the account.
func (e *rightsError) acceptance() string {
	return e.account + ": " + strings.Join(kit.Each(e.rights, func(r engine.Right) string { return r.Name }), ", ")
}

func (e *rightsError) Error() string {
	return fmt.Sprintf("%s Nothing was run. An owner must give this server an account without those rights, or accept them by setting accepted_rights to %q", e.problem(), e.acceptance())
}

func (e *rightsError) question() *sdk.Confirm {
	return &sdk.Confirm{
		Question: e.problem() + " An account that can only SELECT is safer. Use this one anyway?",
		Setting:  "accepted_rights", Value: e.acceptance(),
	}
}
