package controls

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/patchbay-mcp/patchbay/admin"
	"github.com/patchbay-mcp/patchbay/admin/servers"
	"github.com/patchbay-mcp/patchbay/auth"
	"github.com/patchbay-mcp/patchbay/gateway"
	"github.com/patchbay-mcp/patchbay/gateway/listing"
	"github.com/patchbay-mcp/patchbay/workspace"
)

// Rules sets the rules on a grant.
type Rules struct {
	grantStore  *workspace.GrantStore
	serverStore *workspace.ServerStore
	find        *admin.Finder
	knownTools  *servers.KnownTools
	reviewer    *Reviewer
}

func newRules(p *admin.Parts) *Rules {
	return &Rules{
		grantStore:  p.Store.Grants,
		serverStore: p.Store.Servers,
		find:        admin.NewFinder(p),
		knownTools:  servers.NewKnownTools(p),
		reviewer:    NewReviewer(p),
	}
}

var rulesOperations admin.Group[*Rules]

// These are the operations of Rules.
var (
	ListRules = admin.Define(&rulesOperations, (*Rules).list, admin.Route{
		ID: "list-rules", Summary: "List rules",
		Access: auth.Admins, Method: http.MethodGet, Path: admin.WorkspacePath + "/rules",
	})
	SetRule = admin.Define(&rulesOperations, (*Rules).set, admin.Route{
		ID: "set-a-rule", Summary: "Set a rule",
		Access: auth.Owners, Method: http.MethodPut, Path: admin.GrantPath + "/rules/{rule}",
		Traits: admin.Recorded,
	})
	RemoveRule = admin.Define(&rulesOperations, (*Rules).remove, admin.Route{
		ID: "remove-a-rule", Summary: "Remove a rule",
		Access: auth.Owners, Method: http.MethodDelete, Path: admin.GrantPath + "/rules/{rule}",
		Traits: admin.Recorded,
	})
)

// MaxRules is the most rules that one grant holds.
const MaxRules = 100

// GrantRule is a grant's rule, and what it comes to.
type GrantRule struct {
	workspace.Rule
	Server    string   `json:"server"`
	Covers    []string `json:"covers" doc:"The server's tools that it looks at."`
	Spares    []string `json:"spares" doc:"Those that it does not."`
	Lacking   []string `json:"lacking,omitempty" doc:"Those that lack an argument of only and are not exempt. It catches all their calls."`
	Unchecked bool     `json:"unchecked,omitzero" doc:"The server's tools are not known yet. It is checked when they are, and denies calls if it proves invalid."`
	Problem   string   `json:"problem,omitzero" doc:"Why it needs an owner's attention."`
}

// OfRule names a rule.
type OfRule struct {
	admin.OfGrant
	Rule string `path:"rule"`
}

// SetRuleInput is a rule to add or replace. The name is that in the path.
type SetRuleInput struct {
	OfRule
	Revision int64 `query:"revision" doc:"The grant's revision that the change is based on; another is a conflict."`
	Body     workspace.Rule
}

func (s *Rules) list(ctx context.Context, in *admin.InWorkspace) ([]GrantRule, error) {
	w, err := s.find.Workspace(ctx, *in)
	if err != nil {
		return nil, err
	}
	grants, err := s.grantStore.All(ctx, w)
	if err != nil {
		return nil, err
	}
	var listed []GrantRule
	for _, grant := range grants {
		described, err := s.reviewer.describeRules(ctx, w.Org, grant)
		if err != nil {
			return nil, err
		}
		listed = append(listed, described...)
	}
	return listed, nil
}

func (s *Rules) set(ctx context.Context, in *SetRuleInput) (GrantRule, error) {
	org, err := s.find.Org(ctx, in.InOrg)
	if err != nil {
		return GrantRule{}, err
	}
	grant, server, err := s.find.Grant(ctx, in.OfGrant)
	if err != nil {
		return GrantRule{}, err
	}
	known, err := s.knownTools.Of(ctx, server)
	if err != nil {
		return GrantRule{}, err
	}
	tools := listing.RuleTools(server.Name, known)
	review := s.reviewer.review(org, grant, tools)
	stored := workspace.StoredRule{Rule: listing.OwnRule(grant, in.Body, known)}
	stored.Name = in.Rule
	if err := CheckRule(stored.Rule, tools); err != nil {
		return GrantRule{}, err
	}
	if err := s.reviewer.FindApprovers(ctx, org, &stored); err != nil {
		return GrantRule{}, err
	}
	if err := review.checkApprovers(ctx, stored); err != nil {
		return GrantRule{}, err
	}
	if err := s.checkNotify(ctx, org, stored.Rule); err != nil {
		return GrantRule{}, err
	}
	before := workspace.Rule{Name: stored.Name}
	if i := RuleIndex(grant, in.Rule); i >= 0 {
		before = grant.Rules[i].Rule
		grant.Rules[i] = stored
	} else {
		grant.Rules = append(grant.Rules, stored)
	}
	if len(grant.Rules) > MaxRules {
		return GrantRule{}, workspace.Invalid("a grant holds at most %d rules", MaxRules)
	}
	grant.Revision = cmp.Or(in.Revision, grant.Revision)
	if err := s.grantStore.SetRules(ctx, grant); err != nil {
		return GrantRule{}, err
	}
	admin.CompareFields(admin.ChangeOf(ctx), before, stored.Rule, "not set")
	return review.describe(ctx, stored)
}

// RuleIndex returns where a grant has the rule of a name, in any letter case, or -1.
func RuleIndex(grant workspace.Grant, name string) int {
	return slices.IndexFunc(grant.Rules, func(r workspace.StoredRule) bool { return strings.EqualFold(r.Name, name) })
}

func (s *Rules) checkNotify(ctx context.Context, org workspace.Organization, r workspace.Rule) error {
	if r.Notify == nil {
		return nil
	}
	server, err := s.serverStore.Find(ctx, org, r.Notify.Server)
	if err != nil {
		return workspace.InField("notify", err)
	}
	return workspace.InField("notify", CheckNotifier(r, server.Config))
}

// CheckNotifier refuses a server through which a rule could not notify its approvers.
func CheckNotifier(r workspace.Rule, config workspace.Config) error {
	if len(r.Approvers) == 0 || r.Notify.To == "" || gateway.NotifyArguments[config.Type()] == "" || config.Personal != nil {
		return workspace.Invalid("to notify, rule %q needs approvers, a Slack or Telegram server with a shared credential, and a channel or chat", r.Name)
	}
	return nil
}

func (s *Rules) remove(ctx context.Context, in *OfRule) (admin.Done, error) {
	grant, _, err := s.find.Grant(ctx, in.OfGrant)
	if err != nil {
		return admin.DoneUnless(err)
	}
	i := RuleIndex(grant, in.Rule)
	if i < 0 {
		return admin.DoneUnless(workspace.Refuse(workspace.ErrNotFound, "the grant has no rule %q; `patchbay rule list` shows those that exist", in.Rule))
	}
	admin.CompareFields(admin.ChangeOf(ctx), grant.Rules[i].Rule, workspace.Rule{Name: grant.Rules[i].Name}, "not set")
	grant.Rules = slices.Delete(grant.Rules, i, i+1)
	return admin.DoneUnless(s.grantStore.SetRules(ctx, grant))
}
