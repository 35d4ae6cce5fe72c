// Package gateway is the one path that every call takes:
//
//	caller → route → policy → pool → upstream → result steps → audit
//
// The path reads an immutable view of the caller's workspace, which is loaded
// on first use, and again on the first use after a change.
package gateway

import (
	"errors"
	"time"

	"github.com/patchbay-mcp/patchbay/gateway/audit"
	"github.com/patchbay-mcp/patchbay/gateway/capture"
	"github.com/patchbay-mcp/patchbay/gateway/live"
	"github.com/patchbay-mcp/patchbay/gateway/policy"
	"github.com/patchbay-mcp/patchbay/workspace"
	"github.com/patchbay-mcp/patchbay/workspace/cluster"
)

// These types are in every use of the call path. They are declared below it, because views hold flows that take them.
type (
	// Caller says who makes a call, and through what.
	Caller = live.Caller
	// Client is one user of a workspace.
	Client = live.Client
	// Request is what a caller asks.
	Request = live.Request
)

// Gateway takes calls along the path.
type Gateway struct {
	policy    *policy.Policy
	approvals *policy.Approvals
	sender    *sender
	rounds    *rounds
	audit     *audit.Log
	captures  *capture.Keeper
	cluster   *cluster.Cluster
	notify    func(*live.Workspace, workspace.Notify, workspace.Approval)
	publicURL func() string
	// subscribeTimeout is how long a server has to take a subscription.
	subscribeTimeout time.Duration
}

func newGateway(c Config, checks *policy.Policy, approvals *policy.Approvals, servers *live.Servers, log *audit.Log, captures *capture.Keeper) *Gateway {
	states := requestStates{keyrings: c.Store.Keyrings, cluster: c.Store.Cluster}
	parked := &parking{states: states}
	sends := &sender{policy: checks, parking: parked, callTimeout: c.Limits.CallTimeout}
	g := &Gateway{
		policy:           checks,
		approvals:        approvals,
		sender:           sends,
		rounds:           &rounds{sender: sends, parking: parked, states: states},
		audit:            log,
		captures:         captures,
		cluster:          c.Store.Cluster,
		publicURL:        c.PublicURL,
		subscribeTimeout: c.Limits.StartTimeout,
	}
	// A notice to approvers is itself a call.
	g.notify = notices{
		call:      g.Call,
		grants:    c.Store.Grants,
		stored:    c.Store.Servers,
		approvals: c.Store.Approvals,
		servers:   servers,
		publicURL: c.PublicURL,
	}.notify
	return g
}

// Ready fails while the gateway refuses all calls.
func (g *Gateway) Ready() error {
	if err := g.cluster.CutOff(); err != nil {
		return err
	}
	return g.audit.Ready()
}

// Record audits something that a caller does besides a call, and withholds its outcome if that fails.
func (g *Gateway) Record(c Caller, method, name string, do func() (_ workspace.Outcome, reason string, _ error)) error {
	if err := g.audit.Ready(); err != nil {
		return err
	}
	began := time.Now()
	subject := c.AuditSubject(method, name)
	outcome, reason, err := do()
	record := workspace.AuditRecord{AuditSubject: subject, Micros: time.Since(began).Microseconds()}
	record.Outcome = outcome
	record.Reason = reason
	recordErr := g.audit.Note(record)
	return errors.Join(err, recordErr)
}
