package gateway

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/patchbay-mcp/patchbay/gateway/listing"
	"github.com/patchbay-mcp/patchbay/gateway/policy"
	"github.com/patchbay-mcp/patchbay/gateway/wire"
	"github.com/patchbay-mcp/patchbay/internal/xslices"
)

// These are the outcomes of a Verdict.
const (
	Allowed       = "allowed"
	Missing       = "missing"
	Denied        = "denied"
	NeedsApproval = "approval"
	Limited       = "limited"
	Unavailable   = "unavailable"
)

// Verdict is what would become of a call.
type Verdict struct {
	Outcome string `json:"outcome" enum:"allowed,missing,denied,approval,limited,unavailable"`
	// Listed says that the caller is offered the tool, in its list or by search.
	Listed bool `json:"listed"`
	// AppOnly says that the verdict is for an app's page, since no other caller has the name.
	AppOnly bool   `json:"app_only,omitzero"`
	Server  string `json:"server,omitzero"`
	Reason  string `json:"reason"`
	// As and AsName are the id and the name of the caller that was asked about, if that was someone else.
	As     string `json:"as,omitzero"`
	AsName string `json:"as_name,omitzero"`
}

// Why takes a call through the policy as a dry run, which neither makes nor counts it.
func (g *Gateway) Why(ctx context.Context, caller Caller, name string, arguments jsontext.Value) (Verdict, error) {
	params := wire.Object{{Name: "name", Value: wire.Quote(name)}}.With("arguments", arguments)
	c := newCall(caller, &Request{Method: wire.CallTool, Params: params})
	c.Purpose = policy.DryRun
	err := c.findTarget(ctx)
	if err != nil || c.wrapped || c.Target.Item != nil && c.Target.Denial != onlyForApps {
		return g.verdict(ctx, c, err)
	}
	c.AppsHost = true
	err = c.findTarget(ctx)
	v, err := g.verdict(ctx, c, err)
	tool := c.Target.Item
	if err != nil || tool == nil || c.Target.Denial != "" {
		return v, err
	}
	v.Listed = false
	v.AppOnly = true
	if tool.AppOnly {
		v.Reason += "; it is app-only: its app's page calls it, in a host that declared MCP Apps, and other clients, search and agents never see it"
	} else {
		v.Reason += "; only its app's page calls it by this name, and its name for all others is " + tool.Exposed
	}
	return v, nil
}

// verdict judges a call whose target has been looked up. err is what that returned.
func (g *Gateway) verdict(ctx context.Context, c *call, err error) (Verdict, error) {
	var v Verdict
	if m := c.Target.Mount; m != nil {
		v.Server = m.Server().Name
	}
	if isUnsent(err) {
		return v.with(Unavailable, "its server has never listed its tools, and cannot be reached now; an owner can see why with `patchbay server test "+v.Server+"`"), nil
	}
	if _, refused := errors.AsType[*policy.Refusal](err); refused {
		return v.with(Denied, err.Error()), nil
	}
	if err != nil {
		return v, err
	}
	if c.Target.Item == nil {
		return whyMissing(c.Caller, c.name)
	}

	v, err = g.dryRun(ctx, c, v)
	if v.Outcome == Allowed || v.Outcome == NeedsApproval {
		v.Reason = strings.Join(slices.Concat([]string{v.Reason}, c.Notes, g.policy.Forecast(&c.Call)), "; ")
	}
	return v, err
}

// dryRun completes the verdict on a call of something that exists.
func (g *Gateway) dryRun(ctx context.Context, c *call, v Verdict) (Verdict, error) {
	m := c.Target.Mount
	err := g.policy.Admit(ctx, &c.Call)
	if errors.Is(err, policy.ErrNotGranted) {
		return v.with(Denied, c.Target.Denial+", so it is neither listed nor callable"), nil
	}
	v.Listed = true
	refusal, refused := errors.AsType[*policy.Refusal](err)
	switch {
	case isUnsent(err), err != nil && !refused:
		return v, err
	case refused && refusal.Ground == policy.Limited:
		return v.with(Limited, err.Error()), nil
	case refused:
		return v.with(Denied, err.Error()), nil
	case len(c.WouldWait) > 0:
		return v.with(NeedsApproval, strings.Join(xslices.Map(c.WouldWait, describeWait), ", and ")), nil
	case m != nil && m.Server().Problem() != nil:
		return v.with(Unavailable, "it is granted, but its server last failed; an owner can see why with `patchbay server show "+v.Server+"`"), nil
	}
	reason := "the workspace is granted it"
	if mode := modeTools(c.Caller); mode != nil && !c.AppsHost && !c.Target.ReadsKept && mode.ByName[listing.Tools][c.name] == nil {
		reason += "; in this tool mode clients find it with " + SearchTools
	}
	return v.with(Allowed, reason), nil
}

func (v Verdict) with(outcome, reason string) Verdict {
	v.Outcome = outcome
	v.Reason = reason
	return v
}

func describeWait(w policy.Wait) string {
	return fmt.Sprintf("rule %q holds it for approval by %s", w.Rule, strings.Join(w.Approvers, " or "))
}

func whyMissing(c Caller, name string) (Verdict, error) {
	mounts, err := c.Mounts()
	v := Verdict{Outcome: Missing, Reason: "no server that is enabled in the workspace has a tool of this name"}
	for _, m := range mounts {
		s := m.Server()
		x := m.IndexOf(m.Shared)
		own, named := strings.CutPrefix(name, s.Name+listing.Separator)
		if x == nil {
			continue
		}
		like := func(it *listing.Item) bool {
			return strings.EqualFold(it.Name, own) || strings.EqualFold(it.CalledName(), own) || strings.EqualFold(it.Exposed, name)
		}
		if i := slices.IndexFunc(x.Tools(), like); i >= 0 {
			v.Server = s.Name
			v.Reason = "its name in the workspace is " + x.Tools()[i].Exposed
			return v, err
		}
		if named {
			v.Server = s.Name
			v.Reason = fmt.Sprintf("server %q does not list a tool %q", s.Name, own)
		}
		for _, aside := range x.SetAside {
			if named && aside.IsTool(own) {
				v.Reason = "its server has it, but it was set aside: " + aside.Reason
			}
		}
	}
	return v, err
}
